//! Instances, their slots, and types. Every access here is checked.

use super::{Builder, Value};
use crate::{
    Cause, ClassId, ConstId, Constant, Problem, SlotId, Type,
    ir::{Op, display_name},
};

impl Builder<'_> {
    /// Whether `object` belongs to the type `ty`.
    pub fn is(&mut self, object: Value, ty: impl Into<Value>) -> Value {
        self.emit_one(Op::Is, &[object, ty.into()], Type::Object)
    }

    /// Signals unless `object` belongs to the type `ty`, and returns it.
    pub fn check(&mut self, object: Value, ty: impl Into<Value>) -> Value {
        let object = self.first(object);
        self.emit(Op::Check, &[object, ty.into()], &[]);
        object
    }

    /// Whether a keyword parameter was given: whether `value` is not the unbound marker.
    pub fn is_bound(&mut self, value: Value) -> Value {
        self.op("not-id?", &[value, Value::UNBOUND])
    }

    /// A new instance with these slots and, if it has a repeated slot, these elements. Other
    /// slots are unbound, or zero if they are raw.
    pub fn make(
        &mut self,
        class: impl Into<ClassId>,
        slots: &[(SlotId, Value)],
        elements: &[Value],
    ) -> Value {
        let class = class.into();
        let mut operands = self.initial_slots(class, slots);
        operands.extend(elements);
        self.emit_one(Op::New(class), &operands, Type::Object)
    }

    /// The same with a raw `length` of elements that are all `fill`.
    pub fn make_filled(
        &mut self,
        class: impl Into<ClassId>,
        slots: &[(SlotId, Value)],
        length: Value,
        fill: Value,
    ) -> Value {
        let class = class.into();
        let mut operands = self.initial_slots(class, slots);
        operands.extend([length, fill]);
        self.emit_one(Op::NewFilled(class), &operands, Type::Object)
    }

    /// The value of a slot. Signals if it is unbound.
    pub fn load(&mut self, object: Value, slot: SlotId) -> Value {
        let value = self.load_unbound(object, slot);
        if self.type_of(value) == Type::Object {
            let name = self.slots[slot].name.clone();
            self.check_bound(value, Cause::UnboundSlot, object, &name);
        }
        value
    }

    /// The value of a slot, or the unbound marker.
    pub fn load_unbound(&mut self, object: Value, slot: SlotId) -> Value {
        let object = self.check_owner(object, slot);
        self.emit_one(Op::Load(slot), &[object], self.slots[slot].representation.into())
    }

    /// Assigns to a slot.
    pub fn store(&mut self, object: Value, slot: SlotId, value: Value) {
        let object = self.check_owner(object, slot);
        self.emit(Op::Store(slot), &[object, value], &[]);
    }

    /// The raw number of elements in a repeated slot.
    pub fn length(&mut self, object: Value, slot: SlotId) -> Value {
        let object = self.check_owner(object, slot);
        self.emit_one(Op::Length(slot), &[object], Type::Word)
    }

    /// The element at a raw `index`.
    pub fn load_element(&mut self, object: Value, slot: SlotId, index: Value) -> Value {
        self.check_index(object, slot, index);
        let ty = self.slots[slot].representation.into();
        self.emit_one(Op::LoadElement(slot), &[object, index], ty)
    }

    /// Assigns to the element at a raw `index`.
    pub fn store_element(&mut self, object: Value, slot: SlotId, index: Value, value: Value) {
        self.check_index(object, slot, index);
        self.emit(Op::StoreElement(slot), &[object, index, value], &[]);
    }

    pub(super) fn check_bound(&mut self, value: Value, cause: Cause, holder: Value, name: &str) {
        let name = self.symbol(display_name(name));
        self.emit(Op::CheckBound(cause), &[value, holder, name.into()], &[]);
    }

    fn check_owner(&mut self, object: Value, slot: SlotId) -> Value {
        let owner = self.slots[slot].owner;
        let owner = self.class_type(owner);
        self.check(object, owner)
    }

    fn check_index(&mut self, object: Value, slot: SlotId, index: Value) {
        let length = self.length(object, slot);
        self.op("check-index", &[object, index, length]);
    }

    fn initial_slots(&mut self, class: ClassId, given: &[(SlotId, Value)]) -> Vec<Value> {
        let slots = self.slots_of(class);
        if let Some(&(stray, _)) = given.iter().find(|(slot, _)| !slots.contains(slot)) {
            let (class, slot) = (&self.classes[class].name, &self.slots[stray].name);
            let message = format!("`{class}` has no fixed slot `{slot}`");
            self.mistake(Problem::Undefined, message);
        }
        let value = |slot| {
            let given = given.iter().find(|(other, _)| *other == slot);
            given.map_or_else(|| self.blank(slot).into(), |&(_, value)| value)
        };
        slots.into_iter().map(value).collect()
    }

    fn blank(&mut self, slot: SlotId) -> ConstId {
        let blank = Constant::blank(self.slots[slot].representation.into());
        self.constant(blank)
    }
}
