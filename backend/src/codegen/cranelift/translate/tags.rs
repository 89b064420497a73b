//! Uses a tagged word in place of the number in it, where that saves taking the tag off.
//!
//! Cranelift cannot be told that a shift is exact, so it would find none of these.

use super::Translation;
use crate::low::{Inst, Op, Val};
use cranelift_codegen::ir::{InstBuilder, Value, types::I64};
use milkwood_primitives::emitter::Binary;

/// No tag is wider.
const MOST_TAG_BITS: u64 = 8;

/// A word that is exactly `number << shift | tag`.
#[derive(Clone, Copy)]
pub(super) struct Tagged {
    pub word: Val,
    pub shift: u8,
    pub tag: u64,
}

impl Translation<'_> {
    /// `x` and `constant`, if `value` is the word `x op constant`.
    fn operation(&self, value: Val, op: Binary) -> Option<(Val, u64)> {
        let inst = self.definitions[value.0 as usize]?;
        match inst.op {
            Op::Integer => self.operation(inst.operands[0], op),
            _ => self.with_constant(inst, op),
        }
    }

    fn with_constant(&self, inst: &Inst, op: Binary) -> Option<(Val, u64)> {
        let is_word = || self.body[inst.results[0]].ty == self.job.module.word_type();
        (inst.op == Op::Binary(op) && is_word()).then_some(())?;
        Some((inst.operands[0], self.body.bits(inst.operands[1])? as u64))
    }

    /// The word that `number` was taken from.
    pub(super) fn tagged(&self, number: Val) -> Option<Tagged> {
        let shifted = self.operation(number, Binary::ExactShiftRight);
        let (scaled, shift) = shifted.filter(|&(_, shift)| shift <= MOST_TAG_BITS)?;
        let untagged = self.operation(scaled, Binary::Subtract).filter(|it| it.1 >> shift == 0);
        let (word, tag) = untagged.unwrap_or((scaled, 0));
        Some(Tagged { word, shift: shift as u8, tag })
    }

    /// Words that are in the same order as two numbers, with signs and without.
    pub(super) fn ordered_like(&mut self, numbers: [Val; 2]) -> Option<[Value; 2]> {
        let [x, y] = numbers.map(|it| self.tagged(it));
        let Tagged { shift, tag, .. } = x.or(y)?;
        let mut word = |number: Val, tagged: Option<Tagged>| match tagged {
            Some(it) => ((it.shift, it.tag) == (shift, tag)).then(|| self.value(it.word)),
            None => {
                let scaled = (self.body.bits(number)? as i64).checked_mul(1 << shift)?;
                Some(self.cursor.ins().iconst(I64, scaled | tag as i64))
            }
        };
        Some([word(numbers[0], x)?, word(numbers[1], y)?])
    }

    /// The result of `inst`, if it takes a tag off or puts one on and there is a shorter way.
    pub(super) fn shortcut(&mut self, inst: &Inst) -> Option<Value> {
        let Op::Binary(op) = inst.op else { return None };
        let (x, constant) = self.with_constant(inst, op)?;
        match op {
            // The shift drops the tag by itself.
            Binary::ExactShiftRight => {
                let Tagged { word, shift, .. } = self.tagged(inst.results[0])?;
                let word = self.value(word);
                Some(self.cursor.ins().sshr_imm_u(word, i64::from(shift)))
            }
            Binary::ShiftLeft => {
                let (scaled, shift) = self.operation(x, Binary::ExactShiftRight)?;
                (shift == constant).then(|| self.value(scaled))
            }
            Binary::Or => {
                let (number, shift) = self.operation(x, Binary::ShiftLeft)?;
                let it = self.tagged(number)?;
                ((it.shift.into(), it.tag) == (shift, constant)).then(|| self.value(it.word))
            }
            Binary::Subtract => {
                let (scaled, tag) = self.operation(x, Binary::Or)?;
                let (_, shift) = self.operation(scaled, Binary::ShiftLeft)?;
                let cancels = tag == constant && shift <= MOST_TAG_BITS && tag >> shift == 0;
                cancels.then(|| self.value(scaled))
            }
            _ => None,
        }
    }
}
