//! Shifts and rotations. A count is any unsigned word, and a shift gives the exact result.

use super::arithmetic::or_signal;
use crate::{
    Descriptor,
    emitter::{Binary, Emitter, Overflowing, Val},
    primitive,
};

pub(super) fn primitives() -> Vec<Descriptor> {
    let mut all = signed();
    all.extend(unsigned());
    all
}

fn signed() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The low word of `x * 2^count`.
            "machine-word-shift-left-low"(x: Word, count: Word) -> Word, [Pure],
            |e| e.shift_left(x, count)
        },
        primitive! {
            /// The second word of `x * 2^count`.
            "machine-word-shift-left-high"(x: Word, count: Word) -> Word, [Pure],
            |e| signed_second_word(e, x, count)
        },
        primitive! {
            /// The low and the second word of `x * 2^count`.
            "machine-word-shift-left-low/high"(x: Word, count: Word) -> (Word, Word), [Pure],
            |e| (e.shift_left(x, count), signed_second_word(e, x, count))
        },
        primitive! {
            /// The low word of `x * 2^count`, and whether it overflowed.
            "machine-word-shift-left-low-with-overflow"(x: Word, count: Word) -> (Word, Boolean),
            [Pure],
            |e| flagged(e, x, count)
        },
        primitive! {
            /// The low and the second word of `x * 2^count`, and whether one word cannot hold it.
            "machine-word-shift-left-with-overflow"(x: Word, count: Word) -> (Word, Word, Boolean),
            [Pure],
            |e| {
                let (low, overflow) = flagged(e, x, count);
                (low, signed_second_word(e, x, count), overflow)
            }
        },
        primitive! {
            /// Returns `x * 2^count`, or signals `overflow`.
            "machine-word-shift-left-signal-overflow"(x: Word, count: Word) -> Word,
            [Stateless, DynamicExtent, CanSignal],
            |e| {
                let flagged = flagged(e, x, count);
                or_signal(e, flagged)
            }
        },
        primitive! {
            /// `x / 2^count`, rounded down.
            "machine-word-shift-right"(x: Word, count: Word) -> Word, [Pure],
            |e| e.shift_right(x, count)
        },
    ]
}

fn unsigned() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// Unsigned `x / 2^count`, rounded down.
            "machine-word-unsigned-shift-right"(x: Word, count: Word) -> Word, [Pure],
            |e| e.unsigned_shift_right(x, count)
        },
        primitive! {
            /// The second word of unsigned `x * 2^count`.
            "machine-word-unsigned-shift-left-high"(x: Word, count: Word) -> Word, [Pure],
            |e| second_word(e, x, count, |e, by| e.unsigned_shift_right(x, by))
        },
        primitive! {
            /// `x` with its top bit moved to the bottom, `count` times.
            "machine-word-unsigned-rotate-left"(x: Word, count: Word) -> Word, [Pure],
            |e| e.binary(Binary::RotateLeft, x, count)
        },
        primitive! {
            /// `x` with its bottom bit moved to the top, `count` times.
            "machine-word-unsigned-rotate-right"(x: Word, count: Word) -> Word, [Pure],
            |e| {
                let count = e.negate(count);
                e.binary(Binary::RotateLeft, x, count)
            }
        },
        primitive! {
            /// Both words of a two-word number after a shift to the left.
            "machine-word-unsigned-double-shift-left"(low: Word, high: Word, count: Word)
                -> (Word, Word), [Pure],
            |e| double_left(e, low, high, count)
        },
        primitive! {
            /// The high word of a two-word number after a shift to the left.
            "machine-word-unsigned-double-shift-left-high"(low: Word, high: Word, count: Word)
                -> Word, [Pure],
            |e| double_left(e, low, high, count).1
        },
        primitive! {
            /// Both words of an unsigned two-word number after a shift to the right.
            "machine-word-unsigned-double-shift-right"(low: Word, high: Word, count: Word)
                -> (Word, Word), [Pure],
            |e| double_right(e, low, high, count)
        },
        primitive! {
            /// The low word of an unsigned two-word number after a shift to the right.
            "machine-word-unsigned-double-shift-right-low"(low: Word, high: Word, count: Word)
                -> Word, [Pure],
            |e| double_right(e, low, high, count).0
        },
        primitive! {
            /// The high word of an unsigned two-word number after a shift to the right.
            "machine-word-unsigned-double-shift-right-high"(low: Word, high: Word, count: Word)
                -> Word, [Pure],
            |e| {
                let _ = low;
                e.unsigned_shift_right(high, count)
            }
        },
    ]
}

/// The low word of a signed shift to the left, and whether it overflowed.
fn flagged(e: &mut dyn Emitter, x: Val, count: Val) -> (Val, Val) {
    match e.known_word(count) {
        // x86 has a flag for this, and LLVM turns it back into shifts elsewhere.
        Some(count @ ..31) => {
            let factor = e.word(1_u64 << count);
            e.overflowing(Overflowing::Multiply, x, factor)
        }
        _ => {
            let low = e.shift_left(x, count);
            let restored = e.shift_right(low, count);
            (low, e.not_equal(restored, x))
        }
    }
}

fn signed_second_word(e: &mut dyn Emitter, x: Val, count: Val) -> Val {
    second_word(e, x, count, |e, by| e.shift_right(x, by))
}

/// The second word of `x * 2^count`, given the way to shift `x` right.
fn second_word(
    e: &mut dyn Emitter,
    x: Val,
    count: Val,
    right: impl Fn(&mut dyn Emitter, Val) -> Val,
) -> Val {
    let width = e.word(e.word_size().bits());
    let (short, beyond) = (e.subtract(width, count), e.subtract(count, width));
    let (entering, leaving) = (right(e, short), e.shift_left(x, beyond));
    let is_short = e.unsigned_less(count, width);
    e.select(is_short, entering, leaving)
}

fn double_left(e: &mut dyn Emitter, low: Val, high: Val, count: Val) -> (Val, Val) {
    let whole = e.join(low, high);
    let shifted = e.shift_left(whole, count);
    e.split(shifted)
}

fn double_right(e: &mut dyn Emitter, low: Val, high: Val, count: Val) -> (Val, Val) {
    let whole = e.join(low, high);
    let shifted = e.unsigned_shift_right(whole, count);
    e.split(shifted)
}
