//! Values on their way to and from C. A struct goes through memory, which LLVM's passes remove.

use super::{
    classify::Passing,
    layout::{Field, Layout},
    prototype::Crossing,
};
use crate::{
    low::{Op, Type},
    lower::code::{
        Code,
        memory::{Address, Region},
    },
};
use milkwood_primitives::emitter::{Scalar, Val, Vals};

impl Code<'_, '_> {
    /// The low arguments or results for one value per field.
    pub(super) fn send_to_c(&mut self, crossing: &Crossing, values: &[Val]) -> Vec<Val> {
        let Crossing { layout, passing } = crossing;
        if !layout.is_struct {
            return vec![self.give_to_c(values[0], layout.fields[0])];
        }
        let copy = self.room_for(layout);
        self.store_fields(copy, layout, values);
        let Passing::Parts(parts) = passing else { return vec![copy] };
        let scalars =
            parts.iter().flat_map(|part| part.offsets().map(|offset| (part.scalar, offset)));
        scalars.map(|(scalar, offset)| self.load_at(scalar, copy, offset)).collect()
    }

    /// The inverse of [`Self::send_to_c`]. It takes as much of `received` as it needs.
    pub(super) fn receive_from_c(
        &mut self,
        crossing: &Crossing,
        received: &mut impl Iterator<Item = Val>,
    ) -> Vals {
        let Crossing { layout, passing } = crossing;
        let mut next = || received.next().expect("the signature has a value for each part");
        let copy = match passing {
            Passing::Scalar => {
                return Vals::from_slice(&[self.take_from_c(next(), layout.fields[0])]);
            }
            Passing::Stack(_) | Passing::Address => next(),
            Passing::Parts(parts) => {
                let copy = self.room_for(layout);
                let offsets = parts.iter().flat_map(|part| part.offsets());
                offsets.for_each(|offset| self.store_at(next(), copy, offset));
                copy
            }
        };
        let load = |&field: &Field| {
            let stored = self.load_at(field.scalar(), copy, field.offset);
            self.widen(stored, field.representation)
        };
        layout.fields.iter().map(load).collect()
    }

    pub(super) fn store_fields(&mut self, base: Val, layout: &Layout, values: &[Val]) {
        for (&field, &value) in layout.fields.iter().zip(values) {
            let stored = self.narrow(value, field.representation);
            self.store_at(stored, base, field.offset);
        }
    }

    /// Whole eights of bytes, since the last part may reach past the end of the struct.
    pub(super) fn room_for(&mut self, layout: &Layout) -> Val {
        self.stack_slot(Scalar::Int(64), layout.size.div_ceil(8))
    }

    fn give_to_c(&mut self, value: Val, field: Field) -> Val {
        match field.ty() {
            Type::Address => self.pointer_of_word(value),
            Type::Scalar(_) => self.narrow(value, field.representation),
        }
    }

    fn take_from_c(&mut self, value: Val, field: Field) -> Val {
        match field.ty() {
            Type::Address => self.word_of_pointer(value),
            Type::Scalar(_) => self.widen(value, field.representation),
        }
    }

    fn load_at(&mut self, ty: Scalar, base: Val, offset: u32) -> Val {
        let from = self.past(base, offset);
        self.read(ty, from)
    }

    fn store_at(&mut self, value: Val, base: Val, offset: u32) {
        let to = self.past(base, offset);
        self.write(value, to);
    }

    /// 32-bit Windows aligns a double to eight bytes in a struct, but the stack only to four. No
    /// access claims more than a word.
    fn past(&mut self, pointer: Val, offset: u32) -> Address {
        let offset = self.word(offset);
        self.step(Op::Offset, Address { pointer, region: Region::Any }, offset)
    }
}
