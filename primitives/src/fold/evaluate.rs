//! The emitter's operations on plain numbers. The caller cuts each result to its type.

use crate::emitter::{Binary, Comparison, Conversion, Overflowing, Scalar, Unary};

/// For the compiler's own folding of the same operations.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Number {
    pub ty: Scalar,
    /// Zero above the type's size.
    pub bits: u128,
}

/// The bits of an expression over floats, computed at the width of the first.
macro_rules! at_own_width {
    ($x:ident $(, $y:ident)? => $expression:expr) => {
        if $x.ty == Scalar::F32 {
            let $x = f32::from_bits($x.bits as u32);
            $(let $y = f32::from_bits($y.bits as u32);)?
            u128::from($expression.to_bits())
        } else {
            let $x = f64::from_bits($x.bits as u64);
            $(let $y = f64::from_bits($y.bits as u64);)?
            u128::from($expression.to_bits())
        }
    };
}

impl Number {
    pub fn new(ty: Scalar, bits: u128) -> Self {
        Self { ty, bits: bits & u128::MAX >> (128 - ty.bits()) }
    }

    fn signed(self) -> i128 {
        let spare = 128 - self.ty.bits();
        (self.bits << spare) as i128 >> spare
    }

    /// A float of either width, exactly.
    fn real(self) -> f64 {
        match self.ty {
            Scalar::F32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits as u64),
        }
    }

    pub fn unary(self, op: Unary) -> u128 {
        let (x, width) = (self, self.ty.bits());
        match op {
            Unary::LeadingZeros => (x.bits.leading_zeros() - (128 - width)).into(),
            Unary::TrailingZeros => x.bits.trailing_zeros().min(width).into(),
            Unary::CountOnes => x.bits.count_ones().into(),
            Unary::FloatNegate => x.bits ^ 1 << (width - 1),
            Unary::FloatSqrt => at_own_width!(x => x.sqrt()),
        }
    }

    /// `None` where the operation has no defined result.
    pub fn binary(self, op: Binary, y: Self) -> Option<u128> {
        let (x, width) = (self, u128::from(self.ty.bits()));
        let count = (y.bits < width).then_some(y.bits);
        let quotient_fits = (y.signed() != -1 || x.bits != 1 << (width - 1)).then_some(());
        Some(match op {
            Binary::Add => x.bits.wrapping_add(y.bits),
            Binary::Subtract => x.bits.wrapping_sub(y.bits),
            Binary::Multiply => x.bits.wrapping_mul(y.bits),
            Binary::SignedDivide => quotient_fits.and(x.signed().checked_div(y.signed()))? as u128,
            Binary::SignedRemainder => {
                quotient_fits.and(x.signed().checked_rem(y.signed()))? as u128
            }
            Binary::UnsignedDivide => x.bits.checked_div(y.bits)?,
            Binary::UnsignedRemainder => x.bits.checked_rem(y.bits)?,
            Binary::And => x.bits & y.bits,
            Binary::Or => x.bits | y.bits,
            Binary::Xor => x.bits ^ y.bits,
            Binary::ShiftLeft => x.bits << count?,
            Binary::SignedShiftRight => (x.signed() >> count?) as u128,
            Binary::UnsignedShiftRight => x.bits >> count?,
            Binary::ExactShiftRight => {
                let exact = count.filter(|&count| count <= x.bits.trailing_zeros().into());
                (x.signed() >> exact?) as u128
            }
            Binary::RotateLeft => {
                x.bits << (y.bits % width) | x.bits >> ((width - y.bits % width) % width)
            }
            Binary::FloatAdd => at_own_width!(x, y => x + y),
            Binary::FloatSubtract => at_own_width!(x, y => x - y),
            Binary::FloatMultiply => at_own_width!(x, y => x * y),
            Binary::FloatDivide => at_own_width!(x, y => x / y),
        })
    }

    pub fn overflowing(self, op: Overflowing, y: Self) -> (u128, bool) {
        let (result, wrapped) = match op {
            Overflowing::Add => self.signed().overflowing_add(y.signed()),
            Overflowing::Subtract => self.signed().overflowing_sub(y.signed()),
            Overflowing::Multiply => self.signed().overflowing_mul(y.signed()),
        };
        (result as u128, wrapped || Self::new(self.ty, result as u128).signed() != result)
    }

    pub fn compare(self, op: Comparison, y: Self) -> bool {
        match op {
            Comparison::Equal => self.bits == y.bits,
            Comparison::NotEqual => self.bits != y.bits,
            Comparison::SignedLess => self.signed() < y.signed(),
            Comparison::SignedLessOrEqual => self.signed() <= y.signed(),
            Comparison::UnsignedLess => self.bits < y.bits,
            Comparison::UnsignedLessOrEqual => self.bits <= y.bits,
            Comparison::FloatEqual => self.real() == y.real(),
            Comparison::FloatLess => self.real() < y.real(),
            Comparison::FloatLessOrEqual => self.real() <= y.real(),
        }
    }

    pub fn convert(self, op: Conversion, to: Scalar) -> u128 {
        match (op, to) {
            _ if self.ty == to => self.bits,
            (Conversion::UnsignedResize | Conversion::Reinterpret, _) => self.bits,
            (Conversion::SignedResize, _) => self.signed() as u128,
            (Conversion::IntegerToFloat, Scalar::F32) => (self.signed() as f32).to_bits().into(),
            (Conversion::IntegerToFloat, _) => (self.signed() as f64).to_bits().into(),
            (Conversion::FloatToInteger, _) => {
                let max = i128::MAX >> (128 - to.bits());
                (self.real() as i128).clamp(!max, max) as u128
            }
            (Conversion::FloatResize, Scalar::F32) => (self.real() as f32).to_bits().into(),
            (Conversion::FloatResize, _) => self.real().to_bits().into(),
        }
    }
}

/// A function of C's mathematics library, if it is one that Rust has too.
pub(super) fn libm(symbol: &str, arguments: &[Number]) -> Option<u128> {
    let name = match arguments.first()?.ty {
        Scalar::F32 => symbol.strip_suffix('f')?,
        Scalar::F64 => symbol,
        Scalar::Int(_) => return None,
    };
    Some(match (name, arguments) {
        ("log", &[x]) => at_own_width!(x => x.ln()),
        ("exp", &[x]) => at_own_width!(x => x.exp()),
        ("sin", &[x]) => at_own_width!(x => x.sin()),
        ("cos", &[x]) => at_own_width!(x => x.cos()),
        ("tan", &[x]) => at_own_width!(x => x.tan()),
        ("asin", &[x]) => at_own_width!(x => x.asin()),
        ("acos", &[x]) => at_own_width!(x => x.acos()),
        ("atan", &[x]) => at_own_width!(x => x.atan()),
        ("pow", &[x, y]) => at_own_width!(x, y => x.powf(y)),
        ("atan2", &[x, y]) => at_own_width!(x, y => x.atan2(y)),
        _ => return None,
    })
}
