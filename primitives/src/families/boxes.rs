//! Between raw values and the objects that stand for them.

use crate::{
    Builtin, Descriptor, WordSize,
    emitter::{Binary, Emitter, Memory, Scalar, Val},
    primitive,
};
use milkwood_runtime::model::{
    field,
    word::{
        BYTE_CHARACTER_TAG, DOUBLE_BIAS, DOUBLE_ROTATION, DOUBLE_TAG, INTEGER_TAG, TAG_BITS,
        UNICODE_CHARACTER_TAG,
    },
};

pub(super) fn primitives() -> Vec<Descriptor> {
    [integers(), characters(), on_the_heap()].concat()
}

fn integers() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// Whether `x` is a tagged integer.
            "integer?"(x: Object) -> Boolean, [Pure], role: Inspects,
            instruction IsInteger
        },
        primitive! {
            /// The word `n << 2 | 1` that the tagged integer `n` is.
            "cast-integer-as-raw"(n: Object) -> Word, [Pure, Unchecked], role: Unboxes(Integer),
            |_| n
        },
        primitive! {
            /// The tagged integer that a word is, if its low bits are `01`.
            "cast-raw-as-integer"(bits: Word) -> Object, [Pure, Unchecked],
            role: Boxes(Integer), classes: [Integer],
            |_| bits
        },
        primitive! {
            /// `x` as a tagged integer, which has no room for its top two bits.
            "box-integer"(x: Word) -> Object, [Pure], role: Inspects, classes: [Integer],
            |e| e.box_integer(x)
        },
        primitive! {
            /// The value of a tagged integer.
            "unbox-integer"(n: Object) -> Word, [Pure, Unchecked], role: Inspects,
            |e| e.unbox_integer(n)
        },
        primitive! {
            /// `x` as a tagged integer if it fits one, else as a two-word integer.
            "wrap-abstract-integer"(x: Word) -> Object, [SideEffectFree, DynamicExtent],
            role: Inspects, classes: [Integer, DoubleInteger],
            |e| {
                let shifted = e.shift_left(x, TAG_BITS);
                let restored = e.shift_right(shifted, TAG_BITS);
                let fits = e.equal(restored, x);
                wrap_integer(e, fits, x, |e| e.sign(x))
            }
        },
        primitive! {
            /// Unsigned `x` as a tagged integer if it fits one, else as a two-word integer.
            "wrap-unsigned-abstract-integer"(x: Word) -> Object, [SideEffectFree, DynamicExtent],
            role: Inspects, classes: [Integer, DoubleInteger],
            |e| {
                let fits = e.unsigned_less(x, e.word_size().max_integer() as u64 + 1);
                wrap_integer(e, fits, x, |e| e.word(0))
            }
        },
        primitive! {
            /// The low word of a tagged or two-word integer.
            "unwrap-abstract-integer"(n: Object) -> Word, [Pure, Unchecked], role: Inspects,
            |e| unwrap_integer(e, n)
        },
    ]
}

fn wrap_integer(
    e: &mut dyn Emitter,
    fits: Val,
    low: Val,
    high: impl Fn(&mut dyn Emitter) -> Val,
) -> Val {
    let in_two_words = |e: &mut dyn Emitter| {
        let high = high(e);
        e.allocate(Builtin::DoubleInteger, &[low, high])
    };
    e.if_likely(fits, |e| e.box_integer(low), in_two_words)
}

pub(super) fn unwrap_integer(e: &mut dyn Emitter, n: Val) -> Val {
    let tagged = e.has_any(n, INTEGER_TAG);
    e.if_likely(tagged, |e| e.unbox_integer(n), |e| first_word(e, n))
}

fn characters() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The code of a byte character.
            "byte-character-as-raw"(character: Object) -> Word, [Pure, Unchecked], role: Inspects,
            |e| e.unsigned_shift_right(character, TAG_BITS)
        },
        primitive! {
            /// The byte character whose code is the low byte of `code`.
            "raw-as-byte-character"(code: Word) -> Object, [Pure],
            role: Inspects, classes: [ByteCharacter],
            |e| {
                // The booleans have this tag too, and lie beyond the last byte.
                let byte = e.and(code, 0xff);
                e.tag(byte, BYTE_CHARACTER_TAG)
            }
        },
        primitive! {
            /// The code of a Unicode character, or of a byte character.
            "unicode-character-as-raw"(character: Object) -> Word, [Pure, Unchecked], role: Inspects,
            |e| e.unsigned_shift_right(character, TAG_BITS)
        },
        primitive! {
            /// The Unicode character with this code, whether or not Unicode assigns it.
            "raw-as-unicode-character"(code: Word) -> Object, [Pure],
            role: Inspects, classes: [UnicodeCharacter],
            |e| e.tag(code, UNICODE_CHARACTER_TAG)
        },
    ]
}

fn on_the_heap() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// A `<machine-word>` that holds `x`.
            "wrap-machine-word"(x: Word) -> Object, [SideEffectFree, DynamicExtent],
            role: Boxes(MachineWord), classes: [MachineWord],
            |e| e.allocate(Builtin::MachineWord, &[x])
        },
        primitive! {
            /// What a `<machine-word>` holds.
            "unwrap-machine-word"(boxed: Object) -> Word, [Pure, Unchecked],
            role: Unboxes(MachineWord),
            |e| first_word(e, boxed)
        },
        primitive! {
            /// A `<single-float>` that holds `x`.
            "raw-as-single-float"(x: F32) -> Object, [SideEffectFree, DynamicExtent],
            role: Boxes(SingleFloat), classes: [SingleFloat],
            |e| e.allocate(Builtin::SingleFloat, &[x])
        },
        primitive! {
            /// What a `<single-float>` holds.
            "single-float-as-raw"(boxed: Object) -> F32, [Pure, Unchecked],
            role: Unboxes(SingleFloat),
            |e| contents(e, boxed, Scalar::F32)
        },
        primitive! {
            /// A `<double-float>` that holds `x`. On 64-bit targets, most need no allocation.
            "raw-as-double-float"(x: F64) -> Object, [SideEffectFree, DynamicExtent],
            role: Boxes(DoubleFloat), classes: [DoubleFloat],
            |e| box_double(e, x)
        },
        primitive! {
            /// What a `<double-float>` holds.
            "double-float-as-raw"(boxed: Object) -> F64, [Pure, Unchecked],
            role: Unboxes(DoubleFloat),
            |e| unbox_double(e, boxed)
        },
        primitive! {
            /// A `<c-pointer>` that holds `address`.
            "wrap-c-pointer"(address: Pointer) -> Object, [SideEffectFree],
            role: Boxes(CPointer), classes: [CPointer],
            |e| e.allocate(Builtin::CPointer, &[address])
        },
        primitive! {
            /// What a `<c-pointer>` holds.
            "unwrap-c-pointer"(boxed: Object) -> Pointer, [SideEffectFree, DynamicExtent, Unchecked],
            role: Unboxes(CPointer),
            |e| first_word(e, boxed)
        },
    ]
}

pub(super) fn first_word(e: &mut dyn Emitter, boxed: Val) -> Val {
    e.load_word(boxed, field::FIRST, Memory::Immutable)
}

fn contents(e: &mut dyn Emitter, boxed: Val, ty: Scalar) -> Val {
    let offset = e.words_to_bytes(field::FIRST);
    e.load(ty, boxed, offset, Memory::Immutable)
}

/// Follows `word::tag_double`.
fn box_double(e: &mut dyn Emitter, x: Val) -> Val {
    let allocate = |e: &mut dyn Emitter| e.allocate(Builtin::DoubleFloat, &[x]);
    if e.word_size() == WordSize::Bits32 {
        return allocate(e);
    }
    let bits = e.reinterpret(x, e.word_type());
    let (biased, rotation) = (e.add(bits, DOUBLE_BIAS), e.word(DOUBLE_ROTATION));
    let rotated = e.binary(Binary::RotateLeft, biased, rotation);
    let tag = e.and(rotated, e.word_size().pointer_mask());
    let tagged = e.equal(tag, DOUBLE_TAG);
    e.if_likely(tagged, |_| rotated, allocate)
}

/// Follows `word::untag_double`.
fn unbox_double(e: &mut dyn Emitter, double: Val) -> Val {
    let load = |e: &mut dyn Emitter| contents(e, double, Scalar::F64);
    if e.word_size() == WordSize::Bits32 {
        return load(e);
    }
    let untag = |e: &mut dyn Emitter| {
        let rotation = e.word(64 - DOUBLE_ROTATION);
        let biased = e.binary(Binary::RotateLeft, double, rotation);
        let bits = e.subtract(biased, DOUBLE_BIAS);
        e.reinterpret(bits, Scalar::F64)
    };
    let tagged = e.has_any(double, DOUBLE_TAG);
    e.if_likely(tagged, untag, load)
}
