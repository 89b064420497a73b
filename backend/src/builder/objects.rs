//! Instances, their slots, and types. Every access here is checked.

use super::{Builder, Value};
use crate::{
    Cause, ClassId, ConstId, Constant, Problem, SlotId, Type,
    ir::{Op, display_name},
    print::Global,
};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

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
    ///
    /// ```
    /// # use milkwood::{Module, Representation::Object, Signature};
    /// # let mut module = Module::new();
    /// let pair = module.class("<pair>", &[]);
    /// let [head, tail] = ["head", "tail"].map(|name| module.slot(pair, name, Object));
    /// let flip = module.function("flip", Signature::objects(1));
    /// module.define(flip, |b, old| {
    ///     let [x, y] = [head, tail].map(|slot| b.load(old[0], slot));
    ///     b.make(pair, &[(head, y), (tail, x)], &[])
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn make(
        &mut self,
        class: impl Into<ClassId>,
        slots: &[(SlotId, Value)],
        elements: &[Value],
    ) -> Value {
        let class = class.into();
        let Some(mut operands) = self.initial_slots(class, slots) else { return Value::FALSE };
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
        let Some(mut operands) = self.initial_slots(class, slots) else { return Value::FALSE };
        operands.extend([length, fill]);
        self.emit_one(Op::NewFilled(class), &operands, Type::Object)
    }

    /// The value of a slot. Signals if it is unbound.
    pub fn load(&mut self, object: Value, slot: SlotId) -> Value {
        let value = self.load_unbound(object, slot);
        if let (Some(data), Type::Object) = (self.slots.get(slot), self.type_of(value)) {
            let name = data.name.clone();
            self.check_bound(value, Cause::UnboundSlot, object, &name);
        }
        value
    }

    /// The value of a slot, or the unbound marker.
    pub fn load_unbound(&mut self, object: Value, slot: SlotId) -> Value {
        let Some(object) = self.check_owner(object, slot) else { return Value::FALSE };
        self.emit_one(Op::Load(slot), &[object], self.slots[slot].representation.into())
    }

    /// Assigns to a slot.
    pub fn store(&mut self, object: Value, slot: SlotId, value: Value) {
        if let Some(object) = self.check_owner(object, slot) {
            self.emit(Op::Store(slot), &[object, value], &[]);
        }
    }

    /// The raw number of elements in a repeated slot.
    pub fn length(&mut self, object: Value, slot: SlotId) -> Value {
        let Some(object) = self.check_owner(object, slot) else { return Value::word(0) };
        self.emit_one(Op::Length(slot), &[object], Type::Word)
    }

    /// The element at a raw `index`.
    pub fn load_element(&mut self, object: Value, slot: SlotId, index: Value) -> Value {
        let Some(object) = self.check_index(object, slot, index) else { return Value::FALSE };
        let ty = self.slots[slot].representation.into();
        self.emit_one(Op::LoadElement(slot), &[object, index], ty)
    }

    /// Assigns to the element at a raw `index`.
    pub fn store_element(&mut self, object: Value, slot: SlotId, index: Value, value: Value) {
        if let Some(object) = self.check_index(object, slot, index) {
            self.emit(Op::StoreElement(slot), &[object, index, value], &[]);
        }
    }

    pub(super) fn check_bound(&mut self, value: Value, cause: Cause, holder: Value, name: &str) {
        let name = self.symbol(display_name(name));
        self.emit(Op::CheckBound(cause), &[value, holder, name.into()], &[]);
    }

    /// The checked object, unless the slot is another module's.
    pub(super) fn check_owner(&mut self, object: Value, slot: SlotId) -> Option<Value> {
        let owner = self.owns(slot).then(|| self.slots[slot].owner)?;
        let owner = self.class_type(owner);
        Some(self.check(object, owner))
    }

    pub(super) fn check_index(
        &mut self,
        object: Value,
        slot: SlotId,
        index: Value,
    ) -> Option<Value> {
        let object = self.check_owner(object, slot)?;
        let length = self.emit_one(Op::Length(slot), &[object], Type::Word);
        self.op("check-index", &[object, index, length]);
        Some(object)
    }

    fn initial_slots(&mut self, class: ClassId, given: &[(SlotId, Value)]) -> Option<Vec<Value>> {
        let slots = self.owns(class).then(|| self.slots_of(class))?;
        let mut values: IndexMap<_, _, FxBuildHasher> =
            slots.into_iter().map(|slot| (slot, None)).collect();
        for &(slot, value) in given {
            let (problem, complaint) = match values.get_mut(&slot).map(|old| old.replace(value)) {
                Some(None) => continue,
                Some(Some(_)) => (Problem::Duplicate, "gets two values for"),
                None => (Problem::Undefined, "has no fixed slot"),
            };
            let slot = self.owns(slot).then(|| Global(&self.slots[slot].name))?;
            let class = Global(&self.classes[class].name);
            self.misuse(problem, &format!("`{class}` {complaint} `{slot}`"));
        }
        let or_blank =
            |(slot, value): (_, Option<_>)| value.unwrap_or_else(|| self.blank(slot).into());
        Some(values.into_iter().map(or_blank).collect())
    }

    fn blank(&mut self, slot: SlotId) -> ConstId {
        let blank = Constant::blank(self.slots[slot].representation.into());
        self.constant(blank)
    }
}
