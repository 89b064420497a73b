//! Calls, multiple values and generic functions.

use crate::{
    Builtin, Descriptor,
    emitter::{Emitter, Memory, Service, Val},
    primitive,
};
use milkwood_runtime::{
    abi::class_record,
    model::{field, word},
};

pub(super) fn primitives() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// Calls `function` with the elements of the vector `arguments`, of which the last is a
            /// vector of further ones.
            "apply"(function: Object, arguments: Object) -> Rest, [CanSignal],
            instruction Apply
        },
        primitive! {
            /// Each element of a vector as a value of its own.
            "values"(vector: Object) -> Rest, [SideEffectFree, DynamicExtent],
            instruction Values
        },
        primitive! {
            /// The name of a function: its own string, which must not be changed, or `#f`.
            "function-name"(function: Object) -> Object, [Stateless, CanSignal],
            role: Inspects, classes: [String, False],
            |e| {
                e.check_instance(function, Builtin::Function);
                let generic = e.is_instance(function, Builtin::Generic);
                e.if_else(
                    generic,
                    |e| e.load_field(function, Builtin::Generic, "name", Memory::Immutable),
                    |e| signature_name(e, function),
                )
            }
        },
        primitive! {
            /// A new open generic function with no methods. In `flags`, 1 allows further arguments,
            /// 2 keywords, and 4 with it any keyword.
            "make-generic"(name: Object, required: Word, flags: Word) -> Object, [CanSignal],
            classes: [Generic],
            |e| e.call_service(Service::MakeGeneric, &[name, required, flags])
        },
        primitive! {
            /// Makes `function` the method for a vector of types or, given `#f`, for those of its
            /// parameters. Returns the method that it replaces, or `#f`.
            "add-method"(generic: Object, function: Object, specialisers: Object) -> Object,
            [CanSignal], role: AddsMethod,
            |e| e.call_service(Service::AddMethod, &[generic, function, specialisers])
        },
        primitive! {
            /// Takes `function` out of a generic function, and returns whether it was there.
            "remove-method"(generic: Object, function: Object) -> Boolean, [CanSignal],
            role: RemovesMethod,
            |e| {
                let removed = e.call_service(Service::RemoveMethod, &[generic, function]);
                e.is_true(removed)
            }
        },
        primitive! {
            /// A new vector of the methods of a generic function.
            "generic-methods"(generic: Object) -> Object, [CanSignal], classes: [Vector],
            |e| methods(e, generic)
        },
        primitive! {
            /// How many calls so far have missed the dispatch caches and sorted methods.
            "dispatch-misses"() -> Word, [DynamicExtent],
            |e| e.call_service(Service::DispatchMisses, &[])
        },
    ]
}

fn signature_name(e: &mut dyn Emitter, function: Val) -> Val {
    let signature = e.class_word(function, class_record::SIGNATURE);
    let present = e.not_equal(signature, 0);
    e.if_else(
        present,
        |e| e.load_field(signature, Builtin::Signature, "name", Memory::Immutable),
        |e| e.word(word::FALSE),
    )
}

/// The generic function's own vector alternates methods and their specialisers.
fn methods(e: &mut dyn Emitter, generic: Val) -> Val {
    e.check_instance(generic, Builtin::Generic);
    let pairs = e.load_field(generic, Builtin::Generic, "methods", Memory::Aligned);
    let (elements, length) = (e.elements(pairs), e.length(pairs));
    let count = e.unsigned_shift_right(length, 1);
    let methods = e.call_service(Service::MakeVector, &[elements, count]);
    e.count_up(count, (), |e, index, ()| {
        let to = e.add(index, field::ELEMENTS);
        let from = e.add(to, index);
        let (method, offset) = (e.load_word(pairs, from, Memory::Aligned), e.words_to_bytes(to));
        e.store_object(method, methods, offset);
    });
    e.keep_alive(pairs);
    methods
}
