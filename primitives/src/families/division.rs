//! Division of one word or two by a word. The remainder is always `n - quotient * d`.

use crate::{
    Cause, Descriptor,
    emitter::{Binary, Emitter, Val},
    primitive,
};

#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Floor,
    Ceiling,
    Nearest,
    Truncate,
    /// Down, with neither operand signed.
    Unsigned,
}

/// What becomes of a quotient that does not fit.
#[derive(Clone, Copy, PartialEq)]
enum Excess {
    Signals,
    /// Only the remainder is wanted, and that always fits.
    Wraps,
}

pub(super) fn primitives() -> Vec<Descriptor> {
    let kinds = [
        ("", "floor/", Rounding::Floor, "rounded down"),
        ("", "ceiling/", Rounding::Ceiling, "rounded up"),
        ("", "round/", Rounding::Nearest, "rounded to the nearest integer, or the even one"),
        ("", "truncate/", Rounding::Truncate, "rounded toward zero"),
        ("", "divide", Rounding::Truncate, "rounded toward zero"),
        ("unsigned-", "divide", Rounding::Unsigned, "without signs, rounded down"),
    ];
    let singles = kinds.iter().flat_map(|&(sign, name, rounding, how)| {
        of_one_word(&format!("machine-word-{sign}{name}"), rounding, &format!("`n / d` {how}"))
    });
    let doubles = kinds.iter().flat_map(|&(sign, name, rounding, how)| {
        let value = format!("a two-word number over `d`, {how}");
        of_two_words(&format!("machine-word-{sign}double-{name}"), rounding, &value)
    });
    singles.chain(doubles).collect()
}

/// Declares the three primitives that return both results of a division, or one.
macro_rules! variants {
    ($name:ident, $value:ident, $divide:ident($rounding:ident, $($parameter:ident),*)) => {
        [
            primitive! {
                #[doc = format!("The quotient of {}, and the remainder.", $value)]
                { $name.to_owned() }($($parameter: Word),*) -> (Word, Word),
                [Stateless, DynamicExtent, CanSignal],
                |e| $divide(e, $rounding, Excess::Signals, $($parameter),*)
            },
            primitive! {
                #[doc = format!("The quotient of {}.", $value)]
                { format!("{}-quotient", $name) }($($parameter: Word),*) -> Word,
                [Stateless, DynamicExtent, CanSignal],
                |e| $divide(e, $rounding, Excess::Signals, $($parameter),*).0
            },
            primitive! {
                #[doc = format!("The remainder of {}. It never overflows.", $value)]
                { format!("{}-remainder", $name) }($($parameter: Word),*) -> Word,
                [Stateless, DynamicExtent, CanSignal],
                |e| $divide(e, $rounding, Excess::Wraps, $($parameter),*).1
            },
        ]
    };
}

fn of_one_word(name: &str, rounding: Rounding, value: &str) -> [Descriptor; 3] {
    variants!(name, value, divide_word(rounding, n, d))
}

fn of_two_words(name: &str, rounding: Rounding, value: &str) -> [Descriptor; 3] {
    variants!(name, value, divide_two_words(rounding, low, high, d))
}

fn divide_word(
    e: &mut dyn Emitter,
    rounding: Rounding,
    excess: Excess,
    n: Val,
    d: Val,
) -> (Val, Val) {
    let positive = 1..1 << (e.word_size().bits() - 1);
    match e.known_word(d).filter(|divisor| positive.contains(divisor)) {
        Some(divisor) if rounding == Rounding::Floor => floor_by_constant(e, n, divisor),
        Some(_) => divide_safely(e, rounding, n, d),
        None => divide(e, rounding, excess, n, d),
    }
}

fn divide_two_words(
    e: &mut dyn Emitter,
    rounding: Rounding,
    excess: Excess,
    low: Val,
    high: Val,
    d: Val,
) -> (Val, Val) {
    let signed = rounding != Rounding::Unsigned;
    let widen = |e: &mut dyn Emitter, x| {
        let wide = e.double_word_type();
        if signed { e.signed_resize(x, wide) } else { e.resize(x, wide) }
    };
    let in_full = |e: &mut dyn Emitter| {
        let (n, d) = (e.join(low, high), widen(e, d));
        let (exact, remainder) = divide(e, rounding, excess, n, d);
        let quotient = e.to_word(exact);
        if excess == Excess::Signals {
            let kept = widen(e, quotient);
            let overflow = e.not_equal(kept, exact);
            e.signal_when(overflow, Cause::Overflow);
        }
        (quotient, e.to_word(remainder))
    };
    let extension = if signed { e.sign(low) } else { e.word(0) };
    let one_word = e.equal(high, extension);
    e.if_else(one_word, |e| divide_word(e, rounding, excess, low, d), in_full)
}

/// Divides integers of any one type.
fn divide(e: &mut dyn Emitter, rounding: Rounding, excess: Excess, n: Val, d: Val) -> (Val, Val) {
    let refuse_zero = |e: &mut dyn Emitter| {
        let zero = e.equal(d, 0);
        e.signal_when(zero, Cause::DivisionByZero);
    };
    if rounding == Rounding::Unsigned {
        refuse_zero(e);
        return divide_safely(e, rounding, n, d);
    }
    let by_zero_or_minus_one = |e: &mut dyn Emitter| {
        refuse_zero(e);
        if excess == Excess::Signals {
            let least = e.equal(n, -1_i128 << (e.type_of(n).bits() - 1));
            e.signal_when(least, Cause::Overflow);
        }
        (e.negate(n), e.like(n, 0))
    };
    // One test sets aside both divisors on which a machine's division can trap.
    let (next, one) = (e.add(d, 1), e.like(d, 1));
    let ordinary = e.unsigned_less(one, next);
    e.if_likely(ordinary, |e| divide_safely(e, rounding, n, d), by_zero_or_minus_one)
}

/// Divides by something that is neither 0 nor, if signed, -1.
fn divide_safely(e: &mut dyn Emitter, rounding: Rounding, n: Val, d: Val) -> (Val, Val) {
    if rounding == Rounding::Unsigned {
        return (e.binary(Binary::UnsignedDivide, n, d), e.binary(Binary::UnsignedRemainder, n, d));
    }
    let quotient = e.binary(Binary::SignedDivide, n, d);
    let remainder = e.binary(Binary::SignedRemainder, n, d);
    if rounding == Rounding::Truncate {
        return (quotient, remainder);
    }
    // The truncated quotient may have to take one step away from zero.
    let signs = e.xor(remainder, d);
    let negative = e.less(signs, 0);
    let (away, step) = match rounding {
        Rounding::Floor => {
            let inexact = e.not_equal(remainder, 0);
            (e.and(inexact, negative), e.like(n, -1))
        }
        Rounding::Ceiling => {
            let (inexact, positive) = (e.not_equal(remainder, 0), e.not(negative));
            (e.and(inexact, positive), e.like(n, 1))
        }
        _ => {
            let (behind, whole) = (e.magnitude(remainder), e.magnitude(d));
            let (ahead, odd) = (e.subtract(whole, behind), e.and(quotient, 1));
            let (behind, sign) = (e.add(behind, odd), e.sign(signs));
            (e.unsigned_less(ahead, behind), e.or(sign, 1))
        }
    };
    let (zero, stride) = (e.like(n, 0), e.multiply(step, d));
    let (step, stride) = (e.select(away, step, zero), e.select(away, stride, zero));
    (e.add(quotient, step), e.subtract(remainder, stride))
}

/// Rounds down without a correction afterwards. The divisor is positive.
fn floor_by_constant(e: &mut dyn Emitter, n: Val, divisor: u64) -> (Val, Val) {
    if divisor.is_power_of_two() {
        return (e.shift_right(n, divisor.ilog2()), e.and(n, divisor - 1));
    }
    // For a negative n, floor(n / d) = !(!n / d), and !n is not negative.
    let (sign, d) = (e.sign(n), e.word(divisor));
    let flipped = e.xor(n, sign);
    let quotient = e.binary(Binary::UnsignedDivide, flipped, d);
    let quotient = e.xor(quotient, sign);
    let product = e.multiply(quotient, d);
    (quotient, e.subtract(n, product))
}
