//! Testing, making and examining types. Only `the` trusts its arguments.

use super::vector::copy;
use crate::{
    Builtin, Descriptor,
    emitter::{Emitter, Memory, Service, Val},
    primitive,
};
use milkwood_runtime::abi::class_flags;

pub(super) fn primitives() -> Vec<Descriptor> {
    [predicates(), constructors(), classes()].concat()
}

fn predicates() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// Whether `x` belongs to the type `ty`.
            "instance?"(x: Object, ty: Object) -> Boolean, [Pure], role: Inspects,
            instruction InstanceOf
        },
        primitive! {
            /// Returns `#t` if `x` belongs to the type `ty`, and signals `wrong-type` if not.
            "type-check"(x: Object, ty: Object) -> Boolean, [Stateless, CanSignal], role: Inspects,
            instruction TypeCheck
        },
        primitive! {
            /// Returns `x`, and lets the optimiser take it to belong to the type `ty`.
            "the"(ty: Object, x: Object) -> Object, [SideEffectFree, Stateless, Unchecked],
            instruction The
        },
        primitive! {
            /// Whether everything that belongs to the type `narrow` belongs to the type `wide`.
            "subtype?"(narrow: Object, wide: Object) -> Boolean, [CanSignal], role: Inspects,
            |e| {
                let answer = e.call_service(Service::IsSubtype, &[narrow, wide]);
                e.is_true(answer)
            }
        },
    ]
}

fn constructors() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The type of the objects that are equivalent to `x`.
            "make-singleton"(x: Object) -> Object, [SideEffectFree],
            role: Escapes, classes: [Singleton],
            |e| e.allocate(Builtin::Singleton, &[x])
        },
        primitive! {
            /// The type of the objects that belong to any type in the vector `members`.
            "make-union"(members: Object) -> Object, [CanSignal],
            role: Escapes, classes: [Union],
            |e| e.call_service(Service::MakeUnion, &[members])
        },
        primitive! {
            /// The type of the integers from `min` to `max`. Each is a tagged integer, or `#f` for
            /// no bound.
            "make-integer-range"(min: Object, max: Object) -> Object, [CanSignal],
            role: Inspects, classes: [IntegerRange],
            |e| {
                for bound in [min, max] {
                    let given = e.is_true(bound);
                    e.if_else(given, |e| e.check_instance(bound, Builtin::Integer), |_| ());
                }
                e.allocate(Builtin::IntegerRange, &[min, max])
            }
        },
        primitive! {
            /// The type that `class` and its subclasses belong to.
            "make-subclass-type"(class: Object) -> Object, [CanSignal],
            role: Escapes, classes: [Subclass],
            |e| {
                e.check_instance(class, Builtin::Class);
                e.allocate(Builtin::Subclass, &[class])
            }
        },
        primitive! {
            /// A new open class, from a string, a vector of classes, and a string with the
            /// representation code of each slot that it adds.
            "make-class"(name: Object, superclasses: Object, slots: Object) -> Object, [CanSignal],
            role: ExtendsClasses, classes: [Class],
            |e| e.call_service(Service::MakeClass, &[name, superclasses, slots])
        },
    ]
}

fn classes() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The name of a class: its own string, which must not be changed.
            "class-name"(class: Object) -> Object, [Stateless, CanSignal],
            role: Inspects, classes: [String],
            |e| class_field(e, class, "name")
        },
        primitive! {
            /// A new vector of the direct superclasses of a class.
            "class-superclasses"(class: Object) -> Object, [CanSignal],
            role: Escapes, classes: [Vector],
            |e| {
                let superclasses = class_field(e, class, "superclasses");
                copy(e, superclasses)
            }
        },
        primitive! {
            /// A new vector of a class and all its superclasses, the most specific first.
            "class-precedence-list"(class: Object) -> Object, [CanSignal],
            role: Escapes, classes: [Vector],
            |e| e.call_service(Service::Precedence, &[class])
        },
        primitive! {
            /// Whether a class can have no direct instances.
            "class-abstract?"(class: Object) -> Boolean, [Stateless, CanSignal], role: Inspects,
            |e| {
                let flags = class_field(e, class, "flags");
                let flags = e.unbox_integer(flags);
                e.has_any(flags, class_flags::ABSTRACT as u64)
            }
        },
    ]
}

/// A slot of something that is checked to be a class.
fn class_field(e: &mut dyn Emitter, class: Val, name: &str) -> Val {
    e.check_instance(class, Builtin::Class);
    e.load_field(class, Builtin::Class, name, Memory::Immutable)
}

/// The id of something that is checked to be a class.
pub(super) fn id_of_class(e: &mut dyn Emitter, class: Val) -> Val {
    let id = class_field(e, class, "id");
    e.unbox_integer(id)
}
