//! Values on their way to and from C. A struct goes through memory, which LLVM's passes remove.

use super::{
    classify::Passing,
    layout::{Field, Layout},
    prototype::Crossing,
};
use crate::{
    Representation,
    lower::code::{Code, built},
};
use inkwell::{
    types::BasicTypeEnum,
    values::{BasicValue, BasicValueEnum, PointerValue},
};
use milkwood_primitives::emitter::{Val, Vals};

impl<'c> Code<'_, 'c> {
    /// The LLVM arguments or results for one value per field.
    pub(super) fn send_to_c(
        &mut self,
        crossing: &Crossing,
        values: &[Val],
    ) -> Vec<BasicValueEnum<'c>> {
        let Crossing { layout, passing } = crossing;
        if !layout.is_struct {
            return vec![self.give_to_c(values[0], layout.fields[0])];
        }
        let copy = self.room_for(layout);
        self.store_fields(copy, layout, values);
        let Passing::Parts(parts) = passing else { return vec![copy.into()] };
        parts.iter().map(|&it| self.load_at(self.unit.part_type(it), copy, it.offset)).collect()
    }

    /// The inverse of [`Self::send_to_c`]. It takes as much of `received` as it needs.
    pub(super) fn receive_from_c(
        &mut self,
        crossing: &Crossing,
        received: &mut impl Iterator<Item = BasicValueEnum<'c>>,
    ) -> Vals {
        let Crossing { layout, passing } = crossing;
        let mut next = || received.next().expect("the prototype has a value for each part");
        let copy = match passing {
            Passing::Scalar => {
                return [self.take_from_c(next(), layout.fields[0])].into_iter().collect();
            }
            Passing::Stack(_) | Passing::Address => next().into_pointer_value(),
            Passing::Parts(parts) => {
                let copy = self.room_for(layout);
                parts.iter().for_each(|part| self.store_at(next(), copy, part.offset));
                copy
            }
        };
        let load = |&field: &Field| {
            let stored = self.load_at(self.unit.field_type(field), copy, field.offset);
            self.take_from_c(stored, field)
        };
        layout.fields.iter().map(load).collect()
    }

    pub(super) fn store_fields(&mut self, base: PointerValue<'c>, layout: &Layout, values: &[Val]) {
        for (&field, &value) in layout.fields.iter().zip(values) {
            let stored = self.give_to_c(value, field);
            self.store_at(stored, base, field.offset);
        }
    }

    /// Whole eights of bytes, since the last part may reach past the end of the struct.
    pub(super) fn room_for(&mut self, layout: &Layout) -> PointerValue<'c> {
        let ty = self.unit.context.i64_type().array_type(layout.size.div_ceil(8));
        let room = self.stack_slot(ty.into(), "struct");
        let instruction = room.as_instruction().expect("it is an instruction");
        instruction.set_alignment(8).expect("it has an alignment");
        room
    }

    fn give_to_c(&mut self, value: Val, field: Field) -> BasicValueEnum<'c> {
        if field.representation == Representation::Pointer {
            return self.pointer_of_word(value).into();
        }
        let stored = self.narrow(value, field.representation);
        self.llvm(stored)
    }

    fn take_from_c(&mut self, value: BasicValueEnum<'c>, field: Field) -> Val {
        if let BasicValueEnum::PointerValue(pointer) = value {
            return self.word_of_pointer(pointer);
        }
        let stored = self.val(value);
        self.widen(stored, field.representation)
    }

    fn load_at(
        &self,
        ty: BasicTypeEnum<'c>,
        base: PointerValue<'c>,
        offset: u32,
    ) -> BasicValueEnum<'c> {
        let value = built(self.unit.builder.build_load(ty, self.past(base, offset), ""));
        // 32-bit Windows aligns a double to eight bytes in a struct, but the stack only to four.
        let load = value.as_instruction_value().expect("it is an instruction");
        let usual = load.get_alignment().expect("it has an alignment");
        load.set_alignment(usual.min(self.unit.word.bytes())).expect("it has an alignment");
        value
    }

    fn store_at(&self, value: BasicValueEnum<'c>, base: PointerValue<'c>, offset: u32) {
        let store = built(self.unit.builder.build_store(self.past(base, offset), value));
        let usual = store.get_alignment().expect("it has an alignment");
        store.set_alignment(usual.min(self.unit.word.bytes())).expect("it has an alignment");
    }

    fn past(&self, base: PointerValue<'c>, offset: u32) -> PointerValue<'c> {
        let (byte, offset) = (self.unit.context.i8_type(), self.unit.word(offset));
        // SAFETY: a byte takes one index.
        built(unsafe { self.unit.builder.build_gep(byte, base, &[offset], "") })
    }
}
