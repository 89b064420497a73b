//! Collected raw memory, and control over when objects die.

use crate::{
    Builtin, Descriptor,
    emitter::{Emitter, Memory, Service, Val},
    primitive,
};
use milkwood_runtime::model::{field, word};

/// The key of a broken ephemeron.
const BROKEN: u64 = 0;

fn checked_key(e: &mut dyn Emitter, ephemeron: Val) -> Val {
    e.check_instance(ephemeron, Builtin::Ephemeron);
    e.load_field(ephemeron, Builtin::Ephemeron, "key", Memory::Aligned)
}

pub(super) fn primitives() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The address of `count` zeroed words of collected memory. They keep alive whatever
            /// they point into.
            "allocate"(count: Word) -> Pointer, [SideEffectFree],
            |e| e.call_service(Service::AllocateTraced, &[count])
        },
        primitive! {
            /// The address of `count` zeroed bytes of collected memory that keep nothing alive.
            "untraced-allocate"(count: Word) -> Pointer, [SideEffectFree],
            |e| e.call_service(Service::AllocateUntraced, &[count])
        },
        primitive! {
            /// Keeps `x` alive until a matching `unpin-object`, and returns it.
            "pin-object"(x: Object) -> Object, [],
            role: Escapes,
            |e| {
                e.call_service(Service::Pin, &[x]);
                x
            }
        },
        primitive! {
            /// Undoes one `pin-object`.
            "unpin-object"(x: Object), [DynamicExtent], role: Inspects,
            |e| {
                e.call_service(Service::Unpin, &[x]);
            }
        },
        primitive! {
            /// Keeps `x` alive up to this point.
            "keep-alive"(x: Object), [DynamicExtent], role: Inspects,
            |e| e.keep_alive(x)
        },
        primitive! {
            /// Collects the whole heap now.
            "collect-garbage"(), [DynamicExtent],
            |e| {
                let full = e.word(1);
                e.call_service(Service::Collect, &[full]);
            }
        },
        primitive! {
            /// A reference to `target` that does not keep it alive.
            "make-weak-reference"(target: Object) -> Object, [SideEffectFree],
            role: Escapes, classes: [Weak],
            |e| e.call_service(Service::MakeWeak, &[target])
        },
        primitive! {
            /// The target of a weak reference, or `#f` once that has been collected.
            "weak-reference-target"(reference: Object) -> Object, [CanSignal],
            role: Escapes,
            |e| {
                e.check_instance(reference, Builtin::Weak);
                e.load_field(reference, Builtin::Weak, "target", Memory::Aligned)
            }
        },
        primitive! {
            /// An ephemeron, which keeps `value` alive only while something else reaches `key`.
            "make-ephemeron"(key: Object, value: Object) -> Object, [SideEffectFree],
            role: Escapes, classes: [Ephemeron],
            |e| e.call_service(Service::MakeEphemeron, &[key, value])
        },
        primitive! {
            /// The key of an ephemeron, or `#f` once that has been collected.
            "ephemeron-key"(ephemeron: Object) -> Object, [CanSignal],
            role: Escapes,
            |e| {
                let key = checked_key(e, ephemeron);
                let (broken, none) = (e.equal(key, BROKEN), e.word(word::FALSE));
                e.select(broken, none, key)
            }
        },
        primitive! {
            /// The value of an ephemeron, or `#f` once its key has been collected.
            "ephemeron-value"(ephemeron: Object) -> Object, [CanSignal],
            role: Escapes,
            |e| {
                e.check_instance(ephemeron, Builtin::Ephemeron);
                e.load_field(ephemeron, Builtin::Ephemeron, "value", Memory::Aligned)
            }
        },
        primitive! {
            /// Replaces the value of an ephemeron, unless that is broken, and returns `value`.
            "ephemeron-value-setter"(value: Object, ephemeron: Object) -> Object, [CanSignal],
            role: Escapes,
            |e| {
                let key = checked_key(e, ephemeron);
                let (whole, offset) = (e.not_equal(key, BROKEN), e.words_to_bytes(field::FIRST + 1));
                e.if_else(whole, |e| e.store_object(value, ephemeron, offset), |_| ());
                value
            }
        },
        primitive! {
            /// Whether the key of an ephemeron has been collected.
            "ephemeron-broken?"(ephemeron: Object) -> Boolean, [CanSignal, DynamicExtent],
            role: Inspects,
            |e| {
                let key = checked_key(e, ephemeron);
                e.equal(key, BROKEN)
            }
        },
        primitive! {
            /// Has `next-finalisable` return `x` once a collection finds that nothing reaches it.
            "finalise-when-unreachable"(x: Object), [],
            role: Escapes,
            |e| {
                e.call_service(Service::Finalise, &[x]);
            }
        },
        primitive! {
            /// An object that awaits finalisation, and now no longer does, or `#f`.
            "next-finalisable"() -> Object, [],
            |e| e.call_service(Service::NextFinalisable, &[])
        },
    ]
}
