//! Atomic operations. All are sequentially consistent, and checked as other accesses are.

use super::{Builder, Value};
use crate::{SlotId, VarId, ir::Op};

/// What an atomic operation works on. It holds an object, a word or a pointer.
#[derive(Clone, Copy, Debug)]
pub enum Location {
    /// A fixed slot of an object.
    Slot(Value, SlotId),
    /// The element of an object's repeated slot at a raw index.
    Element(Value, SlotId, Value),
    /// A module variable.
    Variable(VarId),
}

impl Builder<'_> {
    /// What `location` holds.
    pub fn atomic_load(&mut self, location: Location) -> Value {
        let value = match location {
            Location::Slot(object, slot) => self.load(object, slot),
            Location::Element(object, slot, index) => self.load_element(object, slot, index),
            Location::Variable(variable) => self.read(variable),
        };
        self.op("acquire-fence", &[]);
        value
    }

    /// Assigns to `location`.
    pub fn atomic_store(&mut self, location: Location, value: Value) {
        self.op("synchronize-side-effects", &[]);
        match location {
            Location::Slot(object, slot) => self.store(object, slot, value),
            Location::Element(object, slot, index) => {
                self.store_element(object, slot, index, value)
            }
            Location::Variable(variable) => self.write(variable, value),
        }
        self.op("synchronize-side-effects", &[]);
    }

    /// Assigns `new` to `location` if that holds `old`, and returns whether it did. Objects are
    /// compared as by `equivalent?`.
    pub fn compare_and_swap(&mut self, location: Location, old: Value, new: Value) -> Value {
        let old = self.first(old);
        let (ty, mut operands) = (self.type_of(old), Vec::new());
        let op = match location {
            Location::Slot(object, slot) => self.check_owner(object, slot).map(|object| {
                operands.push(object);
                Op::CompareAndSwap(slot)
            }),
            Location::Element(object, slot, index) => {
                self.check_index(object, slot, index).map(|object| {
                    operands.extend([object, index]);
                    Op::CompareAndSwapElement(slot)
                })
            }
            Location::Variable(variable) => {
                self.owns(variable).then_some(Op::CompareAndSwapVariable(variable))
            }
        };
        let Some(op) = op else { return Value::FALSE };
        operands.extend([old, new]);
        let mut pair = [self.emit_one(op, &operands, ty), old];
        if ty == crate::Type::Pointer {
            pair = pair.map(|pointer| self.op("cast-pointer-as-raw", &[pointer]));
        }
        self.op(
            if ty == crate::Type::Object { "equivalent?" } else { "machine-word-equal?" },
            &pair,
        )
    }

    /// Replaces what `location` holds by what `change` makes of it, and returns the new value. If
    /// another thread comes between, `change` runs again.
    ///
    /// ```
    /// # use milkwood::{Constant, Location, Module, Signature, Type::Word, Value};
    /// # let mut module = Module::new();
    /// let zero = module.constant(Constant::Word(0));
    /// let tickets = module.variable("tickets", zero);
    /// let take = module.export("take_ticket", Signature::new([Word; 0], [Word]));
    /// module.define(take, |b, _| {
    ///     b.atomic_update(Location::Variable(tickets), |b, n| {
    ///         b.op("machine-word-add", &[n, Value::word(1)])
    ///     })
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn atomic_update(
        &mut self,
        location: Location,
        change: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let [again, done] = [(); 2].map(|()| self.label());
        self.jump(again, ());
        self.enter::<()>(again);
        let old = self.atomic_load(location);
        let new = change(self, old);
        let new = self.first(new);
        let has_swapped = self.compare_and_swap(location, old, new);
        self.branch(has_swapped, done, again);
        self.enter::<()>(done);
        new
    }
}
