//! Sums, differences and products of words, with each way to treat an overflow.

use crate::{
    Cause, Descriptor,
    emitter::{Binary, Conversion, Emitter, Overflowing, Val},
    primitive,
};

pub(super) fn primitives() -> Vec<Descriptor> {
    let mut all = Vec::new();
    all.extend(of_two("add", "`x + y`", Binary::Add, Overflowing::Add));
    all.extend(of_two("subtract", "`x - y`", Binary::Subtract, Overflowing::Subtract));
    all.extend(of_one("negative", "`-x`", |e, x| e.negate(x)));
    all.extend(of_one("abs", "the magnitude of `x`", |e, x| e.magnitude(x)));
    all.extend(products());
    all.extend(unsigned());
    all
}

/// A result, after signalling if its overflow bit is set.
pub(super) fn or_signal(e: &mut dyn Emitter, (result, overflow): (Val, Val)) -> Val {
    e.signal_when(overflow, Cause::Overflow);
    result
}

fn of_two(name: &str, value: &str, wrapping: Binary, op: Overflowing) -> [Descriptor; 3] {
    let named = |suffix| format!("machine-word-{name}{suffix}");
    [
        primitive! {
            #[doc = format!("The low word of {value}.")]
            { named("") }(x: Word, y: Word) -> Word, [Pure],
            |e| e.binary(wrapping, x, y)
        },
        primitive! {
            #[doc = format!("The low word of {value}, and whether it overflowed.")]
            { named("-with-overflow") }(x: Word, y: Word) -> (Word, Boolean), [Pure],
            |e| e.overflowing(op, x, y)
        },
        primitive! {
            #[doc = format!("Returns {value}, or signals `overflow`.")]
            { named("-signal-overflow") }(x: Word, y: Word) -> Word,
            [Stateless, DynamicExtent, CanSignal],
            |e| {
                let flagged = e.overflowing(op, x, y);
                or_signal(e, flagged)
            }
        },
    ]
}

/// An operation that overflows only for the least word.
fn of_one(name: &str, value: &str, wrapping: fn(&mut dyn Emitter, Val) -> Val) -> [Descriptor; 3] {
    let named = |suffix| format!("machine-word-{name}{suffix}");
    let flagged = move |e: &mut dyn Emitter, x| {
        (wrapping(e, x), e.equal(x, 1_u64 << (e.word_size().bits() - 1)))
    };
    [
        primitive! {
            #[doc = format!("The low word of {value}.")]
            { named("") }(x: Word) -> Word, [Pure],
            |e| wrapping(e, x)
        },
        primitive! {
            #[doc = format!("The low word of {value}, and whether it overflowed.")]
            { named("-with-overflow") }(x: Word) -> (Word, Boolean), [Pure],
            |e| flagged(e, x)
        },
        primitive! {
            #[doc = format!("Returns {value}, or signals `overflow`.")]
            { named("-signal-overflow") }(x: Word) -> Word, [Stateless, DynamicExtent, CanSignal],
            |e| {
                let flagged = flagged(e, x);
                or_signal(e, flagged)
            }
        },
    ]
}

fn products() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The low word of `x * y`.
            "machine-word-multiply-low"(x: Word, y: Word) -> Word, [Pure],
            |e| e.multiply(x, y)
        },
        primitive! {
            /// The high word of `x * y`.
            "machine-word-multiply-high"(x: Word, y: Word) -> Word, [Pure],
            |e| e.wide_product(Conversion::SignedResize, x, y).1
        },
        primitive! {
            /// The low and the high word of `x * y`.
            "machine-word-multiply-low/high"(x: Word, y: Word) -> (Word, Word), [Pure],
            |e| e.wide_product(Conversion::SignedResize, x, y)
        },
        primitive! {
            /// The low word of `x * y`, and whether it overflowed.
            "machine-word-multiply-low-with-overflow"(x: Word, y: Word) -> (Word, Boolean), [Pure],
            |e| e.overflowing(Overflowing::Multiply, x, y)
        },
        primitive! {
            /// The low and the high word of `x * y`, and whether one word cannot hold it.
            "machine-word-multiply-with-overflow"(x: Word, y: Word) -> (Word, Word, Boolean), [Pure],
            |e| {
                let (low, high) = e.wide_product(Conversion::SignedResize, x, y);
                let sign = e.sign(low);
                (low, high, e.not_equal(high, sign))
            }
        },
        primitive! {
            /// Returns `x * y`, or signals `overflow`.
            "machine-word-multiply-signal-overflow"(x: Word, y: Word) -> Word,
            [Stateless, DynamicExtent, CanSignal],
            |e| {
                let flagged = e.overflowing(Overflowing::Multiply, x, y);
                or_signal(e, flagged)
            }
        },
    ]
}

fn unsigned() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The low word of unsigned `x + y`, and the carry: 0 or 1.
            "machine-word-unsigned-add-with-carry"(x: Word, y: Word) -> (Word, Word), [Pure],
            |e| {
                let sum = e.add(x, y);
                let carry = e.unsigned_less(sum, x);
                (sum, e.to_word(carry))
            }
        },
        primitive! {
            /// The low word of unsigned `x - y`, and the borrow: 0 or 1.
            "machine-word-unsigned-subtract-with-borrow"(x: Word, y: Word) -> (Word, Word), [Pure],
            |e| {
                let borrow = e.unsigned_less(x, y);
                (e.subtract(x, y), e.to_word(borrow))
            }
        },
        primitive! {
            /// The low and the high word of unsigned `x * y`.
            "machine-word-unsigned-multiply"(x: Word, y: Word) -> (Word, Word), [Pure],
            |e| e.wide_product(Conversion::UnsignedResize, x, y)
        },
        primitive! {
            /// The high word of unsigned `x * y`.
            "machine-word-unsigned-multiply-high"(x: Word, y: Word) -> Word, [Pure],
            |e| e.wide_product(Conversion::UnsignedResize, x, y).1
        },
    ]
}
