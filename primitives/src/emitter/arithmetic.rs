//! Short ways to compute with integers.

use super::{Binary, Comparison, Conversion, Emitter, Scalar, Val};

/// A second operand: a value, or a number that takes the type of the first.
pub trait Operand: Copy {
    /// It as a value, which has type `ty` unless it was one already.
    fn value(self, e: &mut dyn Emitter, ty: Scalar) -> Val;
}

impl Operand for Val {
    fn value(self, _: &mut dyn Emitter, _: Scalar) -> Val {
        self
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Operand for $number {
            fn value(self, e: &mut dyn Emitter, ty: Scalar) -> Val {
                e.constant(ty, self as u128 & u128::MAX >> (128 - ty.bits()))
            }
        }
    )*};
}
numbers!(i32, u32, u64, i128);

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident => $method:ident($op:expr);)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, x: Val, y: impl Operand) -> Val {
            let y = self.like(x, y);
            self.$method($op, x, y)
        }
    )*};
}

impl dyn Emitter + '_ {
    /// The type of a word.
    pub fn word_type(&self) -> Scalar {
        Scalar::Int(self.word_size().bits())
    }

    /// The type of two words.
    pub fn double_word_type(&self) -> Scalar {
        Scalar::Int(2 * self.word_size().bits())
    }

    /// A number as a word.
    pub fn word(&mut self, number: impl Operand) -> Val {
        let ty = self.word_type();
        number.value(self, ty)
    }

    /// A number with the type of `model`.
    pub fn like(&mut self, model: Val, number: impl Operand) -> Val {
        let ty = self.type_of(model);
        number.value(self, ty)
    }

    /// A constant bit.
    pub fn bit(&mut self, set: bool) -> Val {
        self.constant(Scalar::Int(1), set.into())
    }

    operations! {
        /// `x + y`, wrapping.
        add => binary(Binary::Add);
        /// `x - y`, wrapping.
        subtract => binary(Binary::Subtract);
        /// `x * y`, wrapping.
        multiply => binary(Binary::Multiply);
        /// The bits that are in both.
        and => binary(Binary::And);
        /// The bits that are in either.
        or => binary(Binary::Or);
        /// The bits that differ.
        xor => binary(Binary::Xor);
        /// Whether `x = y`.
        equal => compare(Comparison::Equal);
        /// Whether `x` differs from `y`.
        not_equal => compare(Comparison::NotEqual);
        /// Whether `x < y`, with signs.
        less => compare(Comparison::SignedLess);
        /// Whether `x < y`, without signs.
        unsigned_less => compare(Comparison::UnsignedLess);
    }

    /// `x` with every bit inverted.
    pub fn not(&mut self, x: Val) -> Val {
        self.xor(x, -1)
    }

    /// `-x`, wrapping.
    pub fn negate(&mut self, x: Val) -> Val {
        let zero = self.like(x, 0);
        self.subtract(zero, x)
    }

    /// The magnitude of a signed integer, as an unsigned one.
    pub fn magnitude(&mut self, x: Val) -> Val {
        let (negative, negated) = (self.less(x, 0), self.negate(x));
        self.select(negative, negated, x)
    }

    /// -1 if `x` is negative, else 0.
    pub fn sign(&mut self, x: Val) -> Val {
        let top = self.type_of(x).bits() - 1;
        self.shift_right(x, top)
    }

    /// Whether `x` has any of the bits of `mask`.
    pub fn has_any(&mut self, x: Val, mask: impl Operand) -> Val {
        let common = self.and(x, mask);
        self.not_equal(common, 0)
    }

    /// The lesser of two unsigned integers.
    pub fn at_most(&mut self, x: Val, limit: impl Operand) -> Val {
        let limit = self.like(x, limit);
        let below = self.unsigned_less(x, limit);
        self.select(below, x, limit)
    }

    /// `x` shifted left by any unsigned word.
    pub fn shift_left(&mut self, x: Val, count: impl Operand) -> Val {
        self.shift_in_zeros(Binary::ShiftLeft, x, count)
    }

    /// Unsigned `x` shifted right by any unsigned word.
    pub fn unsigned_shift_right(&mut self, x: Val, count: impl Operand) -> Val {
        self.shift_in_zeros(Binary::UnsignedShiftRight, x, count)
    }

    /// Signed `x` shifted right by any unsigned word.
    pub fn shift_right(&mut self, x: Val, count: impl Operand) -> Val {
        let (ty, count) = (self.type_of(x), self.word(count));
        let count = match self.known_word(count) {
            Some(count) => self.like(x, count.min(u64::from(ty.bits() - 1))),
            None => {
                let count = self.at_most(count, ty.bits() - 1);
                self.resize(count, ty)
            }
        };
        self.binary(Binary::SignedShiftRight, x, count)
    }

    fn shift_in_zeros(&mut self, op: Binary, x: Val, count: impl Operand) -> Val {
        let (ty, count, zero) = (self.type_of(x), self.word(count), self.like(x, 0));
        let resized = self.resize(count, ty);
        match self.known_word(count) {
            Some(count) if count < ty.bits().into() => self.binary(op, x, resized),
            Some(_) => zero,
            None => {
                let inside = self.unsigned_less(count, ty.bits());
                let shifted = self.binary(op, x, resized);
                self.select(inside, shifted, zero)
            }
        }
    }

    /// The `size` bits of `x` from bit `offset` up, as far as `x` has them.
    pub fn extract(&mut self, x: Val, offset: Val, size: impl Operand) -> Val {
        let (shifted, mask) = (self.unsigned_shift_right(x, offset), self.low_bits(x, size));
        self.and(shifted, mask)
    }

    /// `x` with the low `size` bits of `field` from bit `offset` up, as far as `x` has room.
    pub fn deposit(&mut self, x: Val, offset: Val, size: impl Operand, field: Val) -> Val {
        let mask = self.low_bits(x, size);
        let (mask, field) = (self.shift_left(mask, offset), self.shift_left(field, offset));
        self.blend(mask, field, x)
    }

    /// A value with the type of `model` and its low `count` bits set.
    pub fn low_bits(&mut self, model: Val, count: impl Operand) -> Val {
        let ones = self.like(model, -1);
        let high = self.shift_left(ones, count);
        self.not(high)
    }

    /// The bits of `inside` where `mask` has ones, and those of `outside` elsewhere.
    pub fn blend(&mut self, mask: Val, inside: Val, outside: Val) -> Val {
        let rest = self.not(mask);
        let (inside, outside) = (self.and(inside, mask), self.and(outside, rest));
        self.or(inside, outside)
    }

    /// An integer cut, or extended with zeros.
    pub fn resize(&mut self, x: Val, to: Scalar) -> Val {
        self.convert(Conversion::UnsignedResize, x, to)
    }

    /// An integer cut, or extended with its sign.
    pub fn signed_resize(&mut self, x: Val, to: Scalar) -> Val {
        self.convert(Conversion::SignedResize, x, to)
    }

    /// An integer cut to a word, or extended to one with zeros.
    pub fn to_word(&mut self, x: Val) -> Val {
        self.resize(x, self.word_type())
    }

    /// The same bits as another type.
    pub fn reinterpret(&mut self, x: Val, to: Scalar) -> Val {
        self.convert(Conversion::Reinterpret, x, to)
    }

    /// Two integers of one type as the halves of one.
    pub fn join(&mut self, low: Val, high: Val) -> Val {
        let half = self.type_of(low).bits();
        let whole = Scalar::Int(2 * half);
        let (low, high) = (self.resize(low, whole), self.resize(high, whole));
        let high = self.shift_left(high, half);
        self.or(high, low)
    }

    /// The low and the high half of an integer.
    pub fn split(&mut self, x: Val) -> (Val, Val) {
        let half = self.type_of(x).bits() / 2;
        let high = self.unsigned_shift_right(x, half);
        (self.resize(x, Scalar::Int(half)), self.resize(high, Scalar::Int(half)))
    }

    /// The low and the high word of the product of two words, which `extension` widens.
    pub fn wide_product(&mut self, extension: Conversion, x: Val, y: Val) -> (Val, Val) {
        let wide = self.double_word_type();
        let (x, y) = (self.convert(extension, x, wide), self.convert(extension, y, wide));
        let product = self.multiply(x, y);
        self.split(product)
    }
}
