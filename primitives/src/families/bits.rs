//! Words as rows of bits.

use crate::{Descriptor, emitter::Unary, primitive};

pub(super) fn primitives() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The bits that are set in both.
            "machine-word-logand"(x: Word, y: Word) -> Word, [Pure],
            |e| e.and(x, y)
        },
        primitive! {
            /// The bits that are set in either.
            "machine-word-logior"(x: Word, y: Word) -> Word, [Pure],
            |e| e.or(x, y)
        },
        primitive! {
            /// The bits that are set in just one.
            "machine-word-logxor"(x: Word, y: Word) -> Word, [Pure],
            |e| e.xor(x, y)
        },
        primitive! {
            /// The bits that are clear in `x`.
            "machine-word-lognot"(x: Word) -> Word, [Pure],
            |e| e.not(x)
        },
        primitive! {
            /// Whether `x` has a set bit at `index`.
            "machine-word-logbit?"(index: Word, x: Word) -> Boolean, [Pure],
            |e| {
                let shifted = e.unsigned_shift_right(x, index);
                e.has_any(shifted, 1)
            }
        },
        primitive! {
            /// `x` with the bit at `index` set, if it has one.
            "machine-word-logbit-set"(index: Word, x: Word) -> Word, [Pure],
            |e| {
                let one = e.word(1);
                let bit = e.shift_left(one, index);
                e.or(x, bit)
            }
        },
        primitive! {
            /// `x` with the bit at `index` clear, if it has one.
            "machine-word-logbit-clear"(index: Word, x: Word) -> Word, [Pure],
            |e| {
                let zero = e.word(0);
                e.deposit(x, index, 1, zero)
            }
        },
        primitive! {
            /// `x` with the low `size` bits of `field` written over it, from bit `offset` up.
            "machine-word-bit-field-deposit"(field: Word, offset: Word, size: Word, x: Word)
                -> Word, [Pure],
            |e| e.deposit(x, offset, size, field)
        },
        primitive! {
            /// The unsigned number in `size` bits of `x`, from bit `offset` up.
            "machine-word-bit-field-extract"(offset: Word, size: Word, x: Word) -> Word, [Pure],
            |e| e.extract(x, offset, size)
        },
        primitive! {
            /// How many clear bits lie below the lowest set one; all of them for 0.
            "machine-word-count-low-zeros"(x: Word) -> Word, [Pure],
            |e| e.unary(Unary::TrailingZeros, x)
        },
        primitive! {
            /// How many clear bits lie above the highest set one; all of them for 0.
            "machine-word-count-high-zeros"(x: Word) -> Word, [Pure],
            |e| e.unary(Unary::LeadingZeros, x)
        },
        primitive! {
            /// How many bits are set.
            "machine-word-count-ones"(x: Word) -> Word, [Pure],
            |e| e.unary(Unary::CountOnes, x)
        },
    ]
}
