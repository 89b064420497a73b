//! Integers and floats.

use super::{Outcome, Position};
use crate::Problem;
use std::num::IntErrorKind::{NegOverflow, PosOverflow};

pub(super) fn is_integer(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '+']);
    digits.starts_with("0x") || digits.chars().all(|c| c.is_ascii_digit() || c == '_')
}

/// An integer that some target's word can hold, signed or unsigned.
pub(super) fn integer(text: &str, at: Position) -> Outcome<i128> {
    let unsigned = text.trim_start_matches(['-', '+']).replace('_', "");
    let (digits, radix) = unsigned.strip_prefix("0x").map_or((&*unsigned, 10), |hex| (hex, 16));
    let sign = if text.starts_with('-') { '-' } else { '+' };
    match i128::from_str_radix(&format!("{sign}{digits}"), radix) {
        Ok(n) if (i64::MIN.into()..=u64::MAX.into()).contains(&n) => Ok(n),
        Err(error) if !matches!(error.kind(), PosOverflow | NegOverflow) => {
            at.refuse(Problem::Syntax, format!("`{text}` is not an integer"))
        }
        _ => at.refuse(Problem::Limit, "this integer does not fit 64 bits"),
    }
}

/// The bits of the nearest single or double float.
pub(super) fn float(text: &str, single: bool, at: Position) -> Outcome<u64> {
    let decimal =
        if text.contains("0x") { integer(text, at)?.to_string() } else { text.replace('_', "") };
    let parsed = match single {
        true => decimal.parse().map(|x: f32| (x.to_bits().into(), x.is_infinite())),
        false => decimal.parse().map(|x: f64| (x.to_bits(), x.is_infinite())),
    };
    match parsed {
        // The bits of Rust's NaN are not promised.
        Ok(_) if text == "nan" => Ok(if single { 0x7fc0 << 16 } else { 0x7ff8 << 48 }),
        Ok((_, true)) if !text.ends_with("inf") => {
            at.refuse(Problem::Limit, "this number is too large for its type of float")
        }
        Ok((bits, _)) => Ok(bits),
        Err(_) => at.refuse(Problem::Syntax, format!("`{text}` is not a number")),
    }
}

/// The bits that `nan(bits)` gives.
pub(super) fn nan(text: &str, single: bool, at: Position) -> Outcome<u64> {
    let is_nan = |&bits: &u64| match single {
        true => u32::try_from(bits).is_ok_and(|bits| f32::from_bits(bits).is_nan()),
        false => f64::from_bits(bits).is_nan(),
    };
    let bits = u64::try_from(integer(text, at)?).ok().filter(is_nan);
    bits.map_or_else(|| at.refuse(Problem::Type, "these are not the bits of such a NaN"), Ok)
}
