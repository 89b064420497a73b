//! IEEE 754 arithmetic at both widths, and conversions. Nothing here signals.

use crate::{
    Descriptor,
    emitter::{Binary, Comparison, Conversion, Scalar, Unary},
    primitive,
};

pub(super) fn primitives() -> Vec<Descriptor> {
    let mut all = singles();
    all.extend(doubles());
    all.extend(casts());
    all
}

/// Defines a function that declares everything that exists at both widths.
macro_rules! width {
    ($function:ident, $float:literal, $F:ident) => {
        fn $function() -> Vec<Descriptor> {
            let named = |name| format!("{}-{name}", $float);
            let mut all = Vec::new();
            for (name, symbol, op) in [
                ("add", '+', Binary::FloatAdd),
                ("subtract", '-', Binary::FloatSubtract),
                ("multiply", '*', Binary::FloatMultiply),
                ("divide", '/', Binary::FloatDivide),
            ] {
                all.push(primitive! {
                    #[doc = format!("The float nearest to `x {symbol} y`.")]
                    { named(name) }(x: $F, y: $F) -> $F, [Pure],
                    |e| e.binary(op, x, y)
                });
            }
            for (name, symbol, op) in [
                ("equals?", "=", Comparison::FloatEqual),
                ("less-than?", "<", Comparison::FloatLess),
                ("not-greater-than?", "<=", Comparison::FloatLessOrEqual),
            ] {
                all.push(primitive! {
                    #[doc = format!("Whether `x {symbol} y`, which is never so for a NaN.")]
                    { named(name) }(x: $F, y: $F) -> Boolean, [Pure],
                    |e| e.compare(op, x, y)
                });
            }
            for (name, summary, op) in [
                ("negate", "`x` with the other sign, even if zero or a NaN.", Unary::FloatNegate),
                ("sqrt", "The float nearest to the square root of `x`.", Unary::FloatSqrt),
            ] {
                all.push(primitive! {
                    #[doc = summary]
                    { named(name) }(x: $F) -> $F, [Pure],
                    |e| e.unary(op, x)
                });
            }
            for (name, summary) in [
                ("log", "The natural logarithm of `x`."),
                ("exp", "The exponential of `x`."),
                ("sin", "The sine of an angle in radians."),
                ("cos", "The cosine of an angle in radians."),
                ("tan", "The tangent of an angle in radians."),
                ("asin", "The angle in radians whose sine is `x`."),
                ("acos", "The angle in radians whose cosine is `x`."),
                ("atan", "The angle in radians whose tangent is `x`."),
            ] {
                all.push(primitive! {
                    #[doc = summary]
                    { named(name) }(x: $F) -> $F, [Pure],
                    |e| e.call_math(name, &[x])
                });
            }
            all.extend([
                primitive! {
                    /// The angle in radians from the x axis to the point (`x`, `y`).
                    { named("atan2") }(y: $F, x: $F) -> $F, [Pure],
                    |e| e.call_math("atan2", &[y, x])
                },
                primitive! {
                    /// `x` to the power `y`, as C's `pow` has it.
                    { named("expt") }(x: $F, y: $F) -> $F, [Pure],
                    |e| e.call_math("pow", &[x, y])
                },
                primitive! {
                    /// The word nearest to the whole part of `x`, or 0 for a NaN.
                    { named("as-integer") }(x: $F) -> Word, [Pure],
                    |e| e.convert(Conversion::FloatToInteger, x, e.word_type())
                },
                primitive! {
                    /// The two-word number nearest to the whole part of `x`, or 0 for a NaN.
                    { named("as-double-integer") }(x: $F) -> (Word, Word), [Pure],
                    |e| {
                        let whole = e.convert(Conversion::FloatToInteger, x, e.double_word_type());
                        e.split(whole)
                    }
                },
                primitive! {
                    /// The float nearest to `x`.
                    { concat!("integer-as-", $float) }(x: Word) -> $F, [Pure],
                    |e| e.convert(Conversion::IntegerToFloat, x, Scalar::$F)
                },
                primitive! {
                    /// The float nearest to a two-word number.
                    { concat!("double-integer-as-", $float) }(low: Word, high: Word) -> $F, [Pure],
                    |e| {
                        let whole = e.join(low, high);
                        e.convert(Conversion::IntegerToFloat, whole, Scalar::$F)
                    }
                },
            ]);
            all
        }
    };
}
width!(singles, "single-float", F32);
width!(doubles, "double-float", F64);

fn casts() -> Vec<Descriptor> {
    const HALF: Scalar = Scalar::Int(32);
    vec![
        primitive! {
            /// The same number as a double.
            "single-float-as-double"(x: F32) -> F64, [Pure],
            |e| e.convert(Conversion::FloatResize, x, Scalar::F64)
        },
        primitive! {
            /// The single nearest to `x`.
            "double-float-as-single"(x: F64) -> F32, [Pure],
            |e| e.convert(Conversion::FloatResize, x, Scalar::F32)
        },
        primitive! {
            /// The bits of a single, in the low 32 of a word.
            "cast-single-float-as-machine-word"(x: F32) -> Word, [Pure],
            |e| {
                let bits = e.reinterpret(x, HALF);
                e.to_word(bits)
            }
        },
        primitive! {
            /// The single whose bits are the low 32 of a word.
            "cast-machine-word-as-single-float"(bits: Word) -> F32, [Pure],
            |e| {
                let low = e.resize(bits, HALF);
                e.reinterpret(low, Scalar::F32)
            }
        },
        primitive! {
            /// The low and the high 32 bits of a double, at either word size.
            "cast-double-float-as-machine-words"(x: F64) -> (Word, Word), [Pure],
            |e| {
                let bits = e.reinterpret(x, Scalar::Int(64));
                let (low, high) = e.split(bits);
                (e.to_word(low), e.to_word(high))
            }
        },
        primitive! {
            /// The double made of the low 32 bits of each word, at either word size.
            "cast-machine-words-as-double-float"(low: Word, high: Word) -> F64, [Pure],
            |e| {
                let (low, high) = (e.resize(low, HALF), e.resize(high, HALF));
                let bits = e.join(low, high);
                e.reinterpret(bits, Scalar::F64)
            }
        },
    ]
}
