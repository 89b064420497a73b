//! Making and inspecting coroutines. Resuming, yielding and closing are instructions.

use crate::{
    Builtin, Descriptor,
    emitter::{Memory, Service},
    primitive,
};

pub(super) fn primitives() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// A coroutine that calls `function` when it is first resumed.
            "make-coroutine"(function: Object) -> Object, [CanSignal],
            role: Escapes, classes: [Coroutine],
            |e| e.call_service(Service::MakeCoroutine, &[function])
        },
        primitive! {
            /// The innermost coroutine that this thread is running, or `#f`.
            "current-coroutine"() -> Object, [SideEffectFree], classes: [Coroutine, False],
            |e| e.call_service(Service::CurrentCoroutine, &[])
        },
        primitive! {
            /// 0 before it is first resumed, 1 while it is suspended, 2 while it runs or waits for
            /// another, and 3 once it has ended.
            "coroutine-state"(coroutine: Object) -> Word, [CanSignal, DynamicExtent], role: Inspects,
            |e| {
                e.check_instance(coroutine, Builtin::Coroutine);
                e.load_field(coroutine, Builtin::Coroutine, "state", Memory::Aligned)
            }
        },
    ]
}
