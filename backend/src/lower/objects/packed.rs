//! The elements of vectors that the optimiser has packed.

use crate::{
    Builtin, SlotId,
    ir::{Hints, Packing, Packings},
    lower::code::{
        Code, Odds,
        memory::{Address, Region},
    },
};
use milkwood_primitives::{
    Role,
    emitter::{Emitter, Results, Scalar, Val},
};
use milkwood_runtime::model::field;

impl<'c> Code<'_, 'c> {
    /// Turns an object into an element, unless it is a raw double already.
    pub fn pack(&mut self, value: Val, packing: Packing) -> Val {
        match packing {
            Packing::Doubles if self.type_of(value) == Scalar::F64 => value,
            Packing::Doubles => self.play(Role::Unboxes(Builtin::DoubleFloat), value),
            Packing::Bytes => self.narrow(value, packing.representation()),
        }
    }

    pub fn box_double(&mut self, raw: Val) -> Val {
        self.play(Role::Boxes(Builtin::DoubleFloat), raw)
    }

    /// An object, or a raw double if that is all that the vector can hold.
    pub fn load_vector_element(&mut self, vector: Val, index: Val, hints: Hints) -> Val {
        self.for_each_kind(vector, hints.packings, |code, packing| {
            let Some(packing) = packing else {
                let from =
                    code.slot_address(vector, SlotId::VECTOR_ELEMENT, Some(index), hints.subject);
                return code.load_slot(SlotId::VECTOR_ELEMENT, from);
            };
            let (from, representation) =
                (code.packed_element(vector, index, packing), packing.representation());
            let stored = code.read(code.unit.stored_type(representation), from);
            if packing == Packing::Doubles && !hints.packings.are_doubles() {
                return code.box_double(stored);
            }
            code.widen(stored, representation)
        })
    }

    pub fn store_vector_element(&mut self, vector: Val, index: Val, value: Val, hints: Hints) {
        self.for_each_kind(vector, hints.packings, |code, packing| match packing {
            Some(packing) => {
                let (stored, to) =
                    (code.pack(value, packing), code.packed_element(vector, index, packing));
                code.write(stored, to);
            }
            None => {
                let to =
                    code.slot_address(vector, SlotId::VECTOR_ELEMENT, Some(index), hints.subject);
                code.store_slot(vector, SlotId::VECTOR_ELEMENT, to, value, hints);
            }
        })
    }

    fn packed_element(&mut self, vector: Val, index: Val, packing: Packing) -> Address {
        let start = self.field(vector, field::ELEMENTS, Region::Packed(packing));
        self.element(start, self.unit.stored_type(packing.representation()), index)
    }

    /// Runs `access` for the packing that `vector` has, if any.
    fn for_each_kind<R: Results>(
        &mut self,
        vector: Val,
        possible: Packings,
        mut access: impl FnMut(&mut Self, Option<Packing>) -> R,
    ) -> R {
        let plain = (!possible.only_packed).then_some(None);
        let kinds: Vec<_> = plain.into_iter().chain(possible.iter().map(Some)).collect();
        self.choose_kind(vector, &kinds, &mut access)
    }

    fn choose_kind<R: Results>(
        &mut self,
        vector: Val,
        kinds: &[Option<Packing>],
        access: &mut impl FnMut(&mut Self, Option<Packing>) -> R,
    ) -> R {
        let &[first, _, ..] = kinds else { return access(self, kinds.first().copied().flatten()) };
        let (id, wanted) = (self.header_class_id(vector), self.unit.classes.vector_id(first));
        let is_first = self.equal(id, wanted);
        let arm = |code: &mut Self, holds| {
            if holds { access(code, first) } else { code.choose_kind(vector, &kinds[1..], access) }
                .into_vals()
        };
        R::from_vals(&self.both_ways(is_first, Odds::Unknown, arm))
    }
}
