//! Comparisons of words and objects, truth, and hashes that agree with equivalence.

use crate::{
    Builtin, Descriptor, WordSize,
    emitter::{Comparison, Conversion, Emitter, Memory, Val},
    primitive,
};
use milkwood_runtime::model::{field, word};

pub(super) fn primitives() -> Vec<Descriptor> {
    let mut all = words();
    all.extend(objects());
    all
}

fn words() -> Vec<Descriptor> {
    use Comparison::*;
    let mut all = vec![
        primitive! {
            /// Whether `x = y`.
            "machine-word-equal?"(x: Word, y: Word) -> Boolean, [Pure],
            |e| e.equal(x, y)
        },
        primitive! {
            /// Whether `x` and `y` differ.
            "machine-word-not-equal?"(x: Word, y: Word) -> Boolean, [Pure],
            |e| e.not_equal(x, y)
        },
    ];
    for (prefix, signs, less, less_or_equal) in [
        ("", "with", SignedLess, SignedLessOrEqual),
        ("unsigned-", "without", UnsignedLess, UnsignedLessOrEqual),
    ] {
        for (name, symbol, op, swapped) in [
            ("less-than?", "<", less, false),
            ("not-less-than?", ">=", less_or_equal, true),
            ("greater-than?", ">", less, true),
            ("not-greater-than?", "<=", less_or_equal, false),
        ] {
            let name = format!("machine-word-{prefix}{name}");
            all.push(primitive! {
                #[doc = format!("Whether `x {symbol} y`, {signs} signs.")]
                { name }(x: Word, y: Word) -> Boolean, [Pure],
                |e| if swapped { e.compare(op, y, x) } else { e.compare(op, x, y) }
            });
        }
    }
    all.push(primitive! {
        /// Whether `low <= index < high`, with signs.
        "range-check"(index: Word, low: Word, high: Word) -> Boolean, [Pure],
        |e| {
            let (above, below) = (e.compare(SignedLessOrEqual, low, index), e.less(index, high));
            e.and(above, below)
        }
    });
    all
}

fn objects() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// Whether `x` and `y` are the same word. Two boxes of one number are not.
            "id?"(x: Object, y: Object) -> Boolean, [Pure], role: Identical,
            |e| e.equal(x, y)
        },
        primitive! {
            /// The opposite of `id?`.
            "not-id?"(x: Object, y: Object) -> Boolean, [Pure], role: Distinct,
            |e| e.not_equal(x, y)
        },
        primitive! {
            /// Whether `x` and `y` are the same object, or numbers of one class with the same bits.
            "equivalent?"(x: Object, y: Object) -> Boolean, [Pure], role: Equivalent,
            |e| {
                let (same, either) = (e.equal(x, y), e.or(x, y));
                let immediate = e.has_any(either, e.word_size().pointer_mask());
                let settled = e.or(same, immediate);
                e.if_else(settled, |_| same, |e| boxes_match(e, x, y))
            }
        },
        primitive! {
            /// A hash that never changes, is equal for equivalent objects, and has well-mixed low
            /// bits.
            "identity-hash"(x: Object) -> Word, [Pure], role: Inspects,
            |e| {
                let on_heap = e.is_on_heap(x);
                let key = e.if_else(on_heap, |e| hash_key(e, x), |_| x);
                // One round leaves evenly spaced keys, such as addresses, on a coarse lattice.
                let once = mix(e, key);
                mix(e, once)
            }
        },
        primitive! {
            /// Whether `x` is `#f`.
            "not"(x: Object) -> Boolean, [Pure], role: Not,
            |e| e.equal(x, word::FALSE)
        },
        primitive! {
            /// Whether `x` is anything but `#f`.
            "as-boolean"(x: Object) -> Boolean, [Pure], role: Truth,
            |e| e.is_true(x)
        },
        primitive! {
            /// Whether `x` is anything but 0.
            "raw-as-boolean"(x: RawBoolean) -> Boolean, [Pure],
            |e| e.not_equal(x, 0)
        },
        primitive! {
            /// 0 for `#f`, and 1 for any other object.
            "boolean-as-raw"(x: Object) -> RawBoolean, [Pure], role: Inspects,
            |e| {
                let truth = e.is_true(x);
                e.to_word(truth)
            }
        },
    ]
}

/// Whether two objects on the heap are boxes of one number.
fn boxes_match(e: &mut dyn Emitter, x: Val, y: Val) -> Val {
    let (class, other_class) = (e.class_id(x), e.class_id(y));
    let (number, same_class) = (is_number(e, class), e.equal(class, other_class));
    let comparable = e.and(number, same_class);
    let compare = |e: &mut dyn Emitter| {
        let (x, y) = (contents(e, x, class), contents(e, y, class));
        let (first, last) = (e.equal(x.0, y.0), e.equal(x.1, y.1));
        e.and(first, last)
    };
    let other = e.not(comparable);
    e.if_likely(other, |e| e.bit(false), compare)
}

/// What identifies an object on the heap. The collector moves nothing, so mostly its address does.
fn hash_key(e: &mut dyn Emitter, object: Val) -> Val {
    let class = e.class_id(object);
    let number = is_number(e, class);
    let of_number = |e: &mut dyn Emitter| {
        let (first, last) = contents(e, object, class);
        let last = mix(e, last);
        e.add(first, last)
    };
    e.if_else(number, of_number, |_| object)
}

fn mix(e: &mut dyn Emitter, key: Val) -> Val {
    let golden_ratio = e.word(0x9e37_79b9_7f4a_7c15_u64 >> (64 - e.word_size().bits()));
    let (low, high) = e.wide_product(Conversion::UnsignedResize, key, golden_ratio);
    e.xor(low, high)
}

fn is_number(e: &mut dyn Emitter, class: Val) -> Val {
    const FIRST: u32 = Builtin::DoubleFloat.id();
    const _: () = assert!(
        Builtin::SingleFloat.id() == FIRST + 1
            && Builtin::MachineWord.id() == FIRST + 2
            && Builtin::DoubleInteger.id() == FIRST + 3
    );
    let rank = e.subtract(class, FIRST);
    e.unsigned_less(rank, 4)
}

/// The first and the last word of a boxed number, without padding. They may be the same word.
fn contents(e: &mut dyn Emitter, number: Val, class: Val) -> (Val, Val) {
    let mut long = e.equal(class, Builtin::DoubleInteger.id());
    let mut mask = e.word(-1);
    if e.word_size() == WordSize::Bits32 {
        let double = e.equal(class, Builtin::DoubleFloat.id());
        long = e.or(long, double);
    } else {
        let (single, half) = (e.equal(class, Builtin::SingleFloat.id()), e.word(u32::MAX));
        mask = e.select(single, half, mask);
    }
    let further = e.to_word(long);
    let last = e.add(further, field::FIRST);
    let first = e.load_word(number, field::FIRST, Memory::Immutable);
    let last = e.load_word(number, last, Memory::Immutable);
    (e.and(first, mask), e.and(last, mask))
}
