//! Quotients and remainders.
//!
//! Division by a constant follows Granlund and Montgomery, *Division by Invariant Integers using
//! Multiplication*.

use super::Translation;
use crate::low::Val;
use cranelift_codegen::ir::{InstBuilder, Value, types::I64};
use milkwood_primitives::emitter::Binary;

/// A division, and its quotient.
#[derive(Clone, Copy)]
pub(super) struct Quotient {
    division: (Binary, Val, Val),
    value: Value,
}

impl Translation<'_> {
    /// The result of `op`, if that divides words and there is a better way than to do just that.
    pub(super) fn divide(&mut self, op: Binary, x: Val, y: Val) -> Option<Value> {
        let divides = match op {
            _ if self.body[x].ty != self.job.module.word_type() => return None,
            Binary::SignedDivide | Binary::SignedRemainder => Binary::SignedDivide,
            Binary::UnsignedDivide | Binary::UnsignedRemainder => Binary::UnsignedDivide,
            _ => return None,
        };
        let divisor = self.body.bits(y).map(|bits| bits as u64).filter(|&it| it > 1);
        let known = self.quotient.filter(|it| it.division == (divides, x, y));
        let quotient = match (known, divisor) {
            (Some(known), _) => known.value,
            (None, Some(divisor)) => {
                let x = self.value(x);
                match divides {
                    Binary::SignedDivide => self.signed_quotient(x, divisor as i64),
                    _ => self.unsigned_quotient(x, divisor),
                }
            }
            (None, None) if op == divides => self.binary(op, x, y),
            (None, None) => return None,
        };
        self.quotient = Some(Quotient { division: (divides, x, y), value: quotient });
        if op == divides {
            return Some(quotient);
        }
        let (x, y) = (self.value(x), self.value(y));
        let product = self.cursor.ins().imul(quotient, y);
        Some(self.cursor.ins().isub(x, product))
    }

    fn signed_quotient(&mut self, x: Value, divisor: i64) -> Value {
        let magnitude = u128::from(divisor.unsigned_abs());
        let log = magnitude.next_power_of_two().ilog2().max(1);
        // It is taken modulo 2^64, and adding `x` makes up for that.
        let factor = self.number(I64, (1 << (63 + log)) / magnitude + 1);
        let high = self.cursor.ins().smulhi(x, factor);
        let sum = self.cursor.ins().iadd(high, x);
        let floor = self.cursor.ins().sshr_imm_u(sum, i64::from(log - 1));
        let sign = self.cursor.ins().sshr_imm_u(x, 63);
        if divisor < 0 {
            self.cursor.ins().isub(sign, floor)
        } else {
            self.cursor.ins().isub(floor, sign)
        }
    }

    /// The divisor is at least 2.
    fn unsigned_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let (divisor, power) = (u128::from(divisor), u128::from(divisor).next_power_of_two());
        if divisor == power {
            return self.cursor.ins().ushr_imm_u(x, i64::from(power.ilog2()));
        }
        let factor = self.number(I64, ((power - divisor) << 64) / divisor + 1);
        let high = self.cursor.ins().umulhi(x, factor);
        let rest = self.cursor.ins().isub(x, high);
        let half = self.cursor.ins().ushr_imm_u(rest, 1);
        let mean = self.cursor.ins().iadd(high, half);
        self.cursor.ins().ushr_imm_u(mean, i64::from(power.ilog2() - 1))
    }
}
