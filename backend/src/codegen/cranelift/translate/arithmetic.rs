//! Arithmetic, comparisons and conversions.

use super::Translation;
use crate::{
    Architecture,
    codegen::cranelift::{Name, abi::ir_type},
    low::{Extension, Scalar, Type, Val},
};
use cranelift_codegen::ir::{
    self, InstBuilder, Value,
    condcodes::{FloatCC, IntCC},
    types::{F32, F64, I32, I64, I128},
};
use milkwood_primitives::emitter::{Binary, Comparison, Conversion, Overflowing, Unary};

const BIT: Type = Type::Scalar(Scalar::Int(1));

pub(super) fn wrapping(op: Overflowing) -> Binary {
    match op {
        Overflowing::Add => Binary::Add,
        Overflowing::Subtract => Binary::Subtract,
        Overflowing::Multiply => Binary::Multiply,
    }
}

impl Translation<'_> {
    /// As a signed number, a bit that is set is -1.
    fn signed(&mut self, value: Val) -> Value {
        let made = self.value(value);
        if self.body[value].ty == BIT { self.cursor.ins().ineg(made) } else { made }
    }

    /// Drops what a byte has beyond a bit, if `like` is one.
    fn wrap(&mut self, made: Value, like: Val) -> Value {
        if self.body[like].ty == BIT { self.cursor.ins().band_imm_u(made, 1) } else { made }
    }

    pub(super) fn resize(&mut self, value: Value, to: ir::Type, extension: Extension) -> Value {
        let (from, ins) = (self.type_of(value), self.cursor.ins());
        match extension {
            _ if from == to => value,
            _ if from.bits() > to.bits() => ins.ireduce(to, value),
            Extension::Signed => ins.sextend(to, value),
            Extension::Unsigned => ins.uextend(to, value),
        }
    }

    pub(super) fn reinterpret(&mut self, value: Value, to: ir::Type) -> Value {
        match self.type_of(value) == to {
            true => value,
            false => self.cursor.ins().bitcast(to, ir::MemFlagsData::new(), value),
        }
    }

    pub(super) fn unary(&mut self, op: Unary, operand: Val) -> Value {
        let (x, is_bit) = (self.value(operand), self.body[operand].ty == BIT);
        let ins = self.cursor.ins();
        match op {
            Unary::LeadingZeros | Unary::TrailingZeros if is_bit => ins.bxor_imm_u(x, 1),
            Unary::LeadingZeros => ins.clz(x),
            Unary::TrailingZeros => ins.ctz(x),
            Unary::CountOnes => ins.popcnt(x),
            Unary::FloatNegate => ins.fneg(x),
            Unary::FloatSqrt => ins.sqrt(x),
        }
    }

    pub(super) fn binary(&mut self, op: Binary, left: Val, right: Val) -> Value {
        let (x, y) = (self.value(left), self.value(right));
        // A bit may only be shifted by nothing, and turns into itself.
        if op == Binary::RotateLeft && self.body[left].ty == BIT {
            return x;
        }
        let made = self.apply(op, x, y);
        if matches!(op, Binary::Add | Binary::Subtract) { self.wrap(made, left) } else { made }
    }

    fn apply(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let (is_wide, ins) = (self.type_of(x) == I128, self.cursor.ins());
        match op {
            Binary::SignedDivide if is_wide => self.call_wide("__divti3", &[x, y], I128),
            Binary::SignedRemainder if is_wide => self.call_wide("__modti3", &[x, y], I128),
            Binary::UnsignedDivide if is_wide => self.call_wide("__udivti3", &[x, y], I128),
            Binary::UnsignedRemainder if is_wide => self.call_wide("__umodti3", &[x, y], I128),
            Binary::Add => ins.iadd(x, y),
            Binary::Subtract => ins.isub(x, y),
            Binary::Multiply => ins.imul(x, y),
            Binary::SignedDivide => ins.sdiv(x, y),
            Binary::SignedRemainder => ins.srem(x, y),
            Binary::UnsignedDivide => ins.udiv(x, y),
            Binary::UnsignedRemainder => ins.urem(x, y),
            Binary::And => ins.band(x, y),
            Binary::Or => ins.bor(x, y),
            Binary::Xor => ins.bxor(x, y),
            Binary::ShiftLeft => ins.ishl(x, y),
            Binary::SignedShiftRight | Binary::ExactShiftRight => ins.sshr(x, y),
            Binary::UnsignedShiftRight => ins.ushr(x, y),
            Binary::RotateLeft => ins.rotl(x, y),
            Binary::FloatAdd => ins.fadd(x, y),
            Binary::FloatSubtract => ins.fsub(x, y),
            Binary::FloatMultiply => ins.fmul(x, y),
            Binary::FloatDivide => ins.fdiv(x, y),
        }
    }

    /// Calls a function of the compiler's support library, which takes a wide integer as two words.
    fn call_wide(&mut self, name: &'static str, operands: &[Value], result: ir::Type) -> Value {
        let mut arguments = Vec::new();
        for &operand in operands {
            match self.type_of(operand) {
                I128 => arguments.extend(<[_; 2]>::from(self.cursor.ins().isplit(operand))),
                _ => arguments.push(operand),
            }
        }
        let results = if result == I128 { &[I64; 2][..] } else { &[result] };
        match self.call_helper(Name::Library(name), &arguments, results)[..] {
            [low, high] => self.cursor.ins().iconcat(low, high),
            ref only => only[0],
        }
    }

    /// The result, and whether it has wrapped.
    pub(super) fn overflowing(&mut self, op: Overflowing, left: Val, right: Val) -> (Value, Value) {
        let (x, y) = (self.signed(left), self.signed(right));
        let ty = self.type_of(x);
        if self.body[left].ty == BIT {
            let exact = self.apply(wrapping(op), x, y);
            let raised = self.cursor.ins().iadd_imm_s(exact, 1);
            let overflows = self.cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, raised, 1);
            return (self.wrap(exact, left), overflows);
        }
        let has_flags = self.job.target.architecture() != Architecture::RiscV64 && ty != I128;
        let step = self.body.bits(right).filter(|_| op != Overflowing::Multiply);
        if has_flags && step.is_none() {
            return match op {
                Overflowing::Add => self.cursor.ins().sadd_overflow(x, y),
                Overflowing::Subtract => self.cursor.ins().ssub_overflow(x, y),
                Overflowing::Multiply => self.cursor.ins().smul_overflow(x, y),
            };
        }
        let result = self.apply(wrapping(op), x, y);
        if op == Overflowing::Multiply {
            return (result, self.product_has_wrapped(result, x, y));
        }
        // It has wrapped if it has moved the wrong way. Unlike a flag, this joins with a branch.
        let falls = IntCC::SignedLessThan;
        let (for_positive, for_negative) = match op {
            Overflowing::Add => (falls, IntCC::SignedGreaterThan),
            _ => (IntCC::SignedGreaterThan, falls),
        };
        let overflows = match step.map(|bits| bits >> (ty.bits() - 1) == 0) {
            Some(true) => self.cursor.ins().icmp(for_positive, result, x),
            Some(false) => self.cursor.ins().icmp(for_negative, result, x),
            None => {
                let has_moved = self.cursor.ins().icmp(for_positive, result, x);
                let is_negative = self.cursor.ins().icmp_imm_s(falls, y, 0);
                self.cursor.ins().bxor(has_moved, is_negative)
            }
        };
        (result, overflows)
    }

    fn product_has_wrapped(&mut self, product: Value, x: Value, y: Value) -> Value {
        let ty = self.type_of(x);
        if ty != I128 {
            let high = self.cursor.ins().smulhi(x, y);
            let sign = self.cursor.ins().sshr_imm_u(product, i64::from(ty.bits() - 1));
            return self.cursor.ins().icmp(IntCC::NotEqual, high, sign);
        }
        // Dividing undoes a product that fits, but 0 and -1 are no safe divisors.
        let [zero, one, least] = [0, 1, 1 << 127].map(|bits| self.number(ty, bits));
        let raised = self.cursor.ins().iadd(x, one);
        let is_unsafe = self.cursor.ins().icmp(IntCC::UnsignedLessThanOrEqual, raised, one);
        let divisor = self.cursor.ins().select(is_unsafe, one, x);
        let quotient = self.apply(Binary::SignedDivide, product, divisor);
        let differs = self.cursor.ins().icmp(IntCC::NotEqual, quotient, y);
        let negates = self.cursor.ins().icmp(IntCC::Equal, raised, zero);
        let is_least = self.cursor.ins().icmp(IntCC::Equal, y, least);
        let negates_least = self.cursor.ins().band(negates, is_least);
        self.cursor.ins().select(is_unsafe, negates_least, differs)
    }

    pub(super) fn compare(&mut self, op: Comparison, left: Val, right: Val) -> Value {
        let is_signed = matches!(op, Comparison::SignedLess | Comparison::SignedLessOrEqual);
        let [x, y] = self.ordered_like([left, right]).unwrap_or_else(|| {
            [left, right].map(|it| if is_signed { self.signed(it) } else { self.value(it) })
        });
        let ins = self.cursor.ins();
        match op {
            Comparison::Equal => ins.icmp(IntCC::Equal, x, y),
            Comparison::NotEqual => ins.icmp(IntCC::NotEqual, x, y),
            Comparison::SignedLess => ins.icmp(IntCC::SignedLessThan, x, y),
            Comparison::SignedLessOrEqual => ins.icmp(IntCC::SignedLessThanOrEqual, x, y),
            Comparison::UnsignedLess => ins.icmp(IntCC::UnsignedLessThan, x, y),
            Comparison::UnsignedLessOrEqual => ins.icmp(IntCC::UnsignedLessThanOrEqual, x, y),
            Comparison::FloatEqual => ins.fcmp(FloatCC::Equal, x, y),
            Comparison::FloatLess => ins.fcmp(FloatCC::LessThan, x, y),
            Comparison::FloatLessOrEqual => ins.fcmp(FloatCC::LessThanOrEqual, x, y),
        }
    }

    pub(super) fn convert(&mut self, op: Conversion, operand: Val, result: Val) -> Value {
        let is_signed = matches!(op, Conversion::SignedResize | Conversion::IntegerToFloat);
        let x = if is_signed { self.signed(operand) } else { self.value(operand) };
        let (from, to) = (self.type_of(x), ir_type(self.body[result].ty));
        let made = match op {
            Conversion::UnsignedResize => self.resize(x, to, Extension::Unsigned),
            Conversion::SignedResize => self.resize(x, to, Extension::Signed),
            Conversion::Reinterpret => self.reinterpret(x, to),
            Conversion::FloatResize if to == F32 => self.cursor.ins().fdemote(to, x),
            Conversion::FloatResize => self.cursor.ins().fpromote(to, x),
            Conversion::IntegerToFloat if from == I128 => {
                self.call_wide(if to == F32 { "__floattisf" } else { "__floattidf" }, &[x], to)
            }
            Conversion::IntegerToFloat => {
                let word = self.resize(x, I64, Extension::Signed);
                self.cursor.ins().fcvt_from_sint(to, word)
            }
            Conversion::FloatToInteger if to == I128 => self.saturate_wide(x),
            Conversion::FloatToInteger if to.bits() >= 32 => {
                self.cursor.ins().fcvt_to_sint_sat(to, x)
            }
            Conversion::FloatToInteger => {
                let half = if self.body[result].ty == BIT { 1 } else { 1_u128 << (to.bits() - 1) };
                let [least, most] = [half.wrapping_neg(), half - 1].map(|it| self.number(I32, it));
                let whole = self.cursor.ins().fcvt_to_sint_sat(I32, x);
                let whole = self.cursor.ins().smax(whole, least);
                let whole = self.cursor.ins().smin(whole, most);
                self.cursor.ins().ireduce(to, whole)
            }
        };
        self.wrap(made, result)
    }

    /// The library promises nothing for a float that does not fit.
    fn saturate_wide(&mut self, x: Value) -> Value {
        let x = if self.type_of(x) == F32 { self.cursor.ins().fpromote(F64, x) } else { x };
        let mut result = self.call_wide("__fixdfti", &[x], I128);
        let limit = i128::MAX as f64;
        let exceptions = [
            (FloatCC::GreaterThanOrEqual, limit, i128::MAX),
            (FloatCC::LessThanOrEqual, -limit, i128::MIN),
            (FloatCC::Unordered, 0.0, 0),
        ];
        for (test, bound, answer) in exceptions {
            let (bound, answer) =
                (self.cursor.ins().f64const(bound), self.number(I128, answer as u128));
            let applies = self.cursor.ins().fcmp(test, x, bound);
            result = self.cursor.ins().select(applies, answer, result);
        }
        result
    }
}
