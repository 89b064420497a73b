//! Calls, multiple values and generic functions.

use super::vector::copy;
use crate::{
    Builtin, Descriptor,
    emitter::{Emitter, Memory, Service, Val},
    primitive,
};
use milkwood_runtime::{
    abi::{
        class_record,
        signature_flags::{ALL_KEYS, KEYS, REST},
    },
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
            |e| with_signature(e, function, |e, it| field_of(e, it, "name"), |e| e.word(word::FALSE))
        },
        primitive! {
            /// A new vector of the types of a function's required parameters.
            "function-parameter-types"(function: Object) -> Object, [CanSignal],
            role: Escapes, classes: [Vector],
            |e| signature_vector(e, function, "required")
        },
        primitive! {
            /// A new vector of the keywords that a function names.
            "function-keywords"(function: Object) -> Object, [CanSignal],
            role: Escapes, classes: [Vector],
            |e| signature_vector(e, function, "keywords")
        },
        primitive! {
            /// What a function takes after its required arguments, as the flags of `make-generic`.
            "function-flags"(function: Object) -> Word, [CanSignal],
            role: Escapes,
            |e| {
                let read = |e: &mut dyn Emitter, signature| {
                    let flags = field_of(e, signature, "flags");
                    let flags = e.unbox_integer(flags);
                    e.and(flags, (REST | KEYS | ALL_KEYS) as u64)
                };
                with_signature(e, function, read, |e| e.word(REST as u64))
            }
        },
        primitive! {
            /// A new open generic function with no methods. In `flags`, 1 allows further arguments,
            /// 2 keywords, and 4 with it any keyword.
            "make-generic"(name: Object, required: Word, flags: Word) -> Object, [CanSignal],
            role: Escapes, classes: [Generic],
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

/// What `read` makes of a function's signature. An exit function has none, and takes anything.
fn with_signature(
    e: &mut dyn Emitter,
    function: Val,
    read: impl Fn(&mut dyn Emitter, Val) -> Val,
    absent: impl Fn(&mut dyn Emitter) -> Val,
) -> Val {
    e.check_instance(function, Builtin::Function);
    let generic = e.is_instance(function, Builtin::Generic);
    let signature = e.if_else(
        generic,
        |e| e.load_field(function, Builtin::Generic, "signature", Memory::Immutable),
        |e| e.class_word(function, class_record::SIGNATURE),
    );
    let present = e.not_equal(signature, 0);
    e.if_else(present, |e| read(e, signature), |e| absent(e))
}

fn field_of(e: &mut dyn Emitter, signature: Val, name: &str) -> Val {
    e.load_field(signature, Builtin::Signature, name, Memory::Immutable)
}

fn signature_vector(e: &mut dyn Emitter, function: Val, name: &str) -> Val {
    let read = |e: &mut dyn Emitter, signature| {
        let vector = field_of(e, signature, name);
        copy(e, vector)
    };
    with_signature(e, function, read, |e| {
        let none = e.word(0);
        e.call_service(Service::MakeVector, &[none, none])
    })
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
