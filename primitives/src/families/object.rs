//! The classes and slots of objects. Slots are counted from 0, after the header.

use super::types::id_of_class;
use crate::{
    Cause, Descriptor,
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
            /// The class of any object.
            "object-class"(x: Object) -> Object, [Pure], role: ClassOf, classes: [Class],
            |e| e.class_word(x, class_record::CLASS)
        },
        primitive! {
            /// A new instance of a host's class, with object slots unbound and raw ones zero.
            /// `length` is that of its repeated slot.
            "allocate-instance"(class: Object, length: Word) -> Object, [CanSignal],
            role: ExtendsClasses,
            |e| e.call_service(Service::AllocateInstance, &[class, length])
        },
        primitive! {
            /// Where `x` keeps the slot that is number `index` among those that the class `owner`
            /// adds, as an index for `slot-value`.
            "slot-position"(x: Object, owner: Object, index: Word) -> Word, [Stateless, CanSignal],
            role: Inspects,
            |e| slot_position(e, x, owner, index)
        },
        primitive! {
            /// The object in a slot of `x`. Signals `unbound-slot` if there is none.
            "slot-value"(x: Object, index: Word) -> Object, [CanSignal, Unchecked],
            role: Reads { from: 0 },
            |e| {
                let value = read(e, x, index);
                let (unbound, detail) = (e.equal(value, word::UNBOUND), e.box_integer(index));
                e.signal_if(unbound, Cause::UnboundSlot, x, detail);
                value
            }
        },
        primitive! {
            /// The object in a slot of `x`, or the unbound marker.
            "initialized-slot-value"(x: Object, index: Word) -> Object,
            [SideEffectFree, DynamicExtent, Unchecked], role: Reads { from: 0 },
            |e| read(e, x, index)
        },
        primitive! {
            /// Stores `value` in a slot of `x`, and returns it.
            "slot-value-setter"(value: Object, x: Object, index: Word) -> Object, [Unchecked],
            role: Writes { into: 1, value: 0 },
            |e| write(e, value, x, index)
        },
        primitive! {
            /// The object in slot `base + index` of `x`.
            "repeated-slot-value"(x: Object, base: Word, index: Word) -> Object,
            [SideEffectFree, DynamicExtent, Unchecked], role: Reads { from: 0 },
            |e| {
                let index = e.add(base, index);
                read(e, x, index)
            }
        },
        primitive! {
            /// Stores `value` in slot `base + index` of `x`, and returns it.
            "repeated-slot-value-setter"(value: Object, x: Object, base: Word, index: Word)
                -> Object, [Unchecked], role: Writes { into: 1, value: 0 },
            |e| {
                let index = e.add(base, index);
                write(e, value, x, index)
            }
        },
        primitive! {
            /// How many words of `x`, the header among them, precede its repeated elements.
            "repeated-slot-offset"(x: Object) -> Word, [SideEffectFree, Stateless, Unchecked],
            role: Inspects,
            |e| e.class_word(x, class_record::FIXED_WORDS)
        },
        primitive! {
            /// The address of word `index` of `x`, where the header is word 0.
            "repeated-slot-as-raw"(x: Object, index: Word) -> Pointer,
            [SideEffectFree, Stateless, Unchecked], role: Exposes { object: 0 },
            |e| {
                let offset = e.words_to_bytes(index);
                e.add(x, offset)
            }
        },
    ]
}

fn read(e: &mut dyn Emitter, object: Val, index: Val) -> Val {
    let word = e.add(index, field::FIRST);
    e.load_word(object, word, Memory::Aligned)
}

fn write(e: &mut dyn Emitter, value: Val, object: Val, index: Val) -> Val {
    let word = e.add(index, field::FIRST);
    let offset = e.words_to_bytes(word);
    e.store_object(value, object, offset);
    value
}

fn slot_position(e: &mut dyn Emitter, object: Val, owner: Val, index: Val) -> Val {
    let (owner_id, class) = (id_of_class(e, owner), e.class_id(object));
    let word = e.call_service(Service::SlotWord, &[class, owner_id, index]);
    let explain = |e: &mut dyn Emitter| {
        let inherits = e.call_service(Service::IsSubclass, &[class, owner_id]);
        let stranger = e.equal(inherits, 0);
        e.signal_if(stranger, Cause::WrongType, object, owner);
        let (always, detail) = (e.bit(true), e.box_integer(index));
        e.signal_if(always, Cause::OutOfBounds, owner, detail);
    };
    let found = e.not_equal(word, 0);
    e.if_likely(found, |_| (), explain);
    e.subtract(word, field::FIRST)
}
