//! Byte strings and symbols.

use crate::{
    Builtin, Descriptor,
    emitter::{CEffects, Emitter, Memory, Results, Scalar, Service, Val},
    primitive,
};

pub(super) fn primitives() -> Vec<Descriptor> {
    [strings(), symbols()].concat()
}

fn strings() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// A string with the low byte of `fill` in each of `length` places.
            "make-string"(length: Word, fill: Word) -> Object, [DynamicExtent, CanSignal],
            role: Inspects, classes: [String],
            instruction MakeString
        },
        primitive! {
            /// How many bytes a string has.
            "string-size"(string: Object) -> Word, [Pure, Unchecked], role: Inspects,
            instruction StringSize
        },
        primitive! {
            /// The unsigned byte at `index`.
            "string-byte"(string: Object, index: Word) -> Word,
            [SideEffectFree, DynamicExtent, Unchecked], role: Inspects,
            instruction StringByte
        },
        primitive! {
            /// Stores the low byte of `byte` at `index`, and returns `byte`.
            "string-byte-setter"(byte: Word, string: Object, index: Word) -> Word,
            [DynamicExtent, Unchecked], role: Exposes { object: 1 },
            instruction SetStringByte
        },
        primitive! {
            /// The address of a string's bytes, which a zero follows.
            "string-as-raw"(string: Object) -> Pointer, [SideEffectFree, Stateless, Unchecked],
            role: Exposes { object: 0 },
            |e| e.elements(string)
        },
        primitive! {
            /// A string of the bytes from `address` up to the first zero.
            "raw-as-string"(address: Pointer) -> Object, [SideEffectFree, Unchecked],
            role: Inspects, classes: [String],
            |e| {
                let count = strlen(e, address);
                e.call_service(Service::MakeString, &[address, count])
            }
        },
        primitive! {
            /// A string of the `count` bytes at `address`.
            "bytes-as-string"(address: Pointer, count: Word) -> Object,
            [SideEffectFree, DynamicExtent, Unchecked], role: Inspects, classes: [String],
            |e| e.call_service(Service::MakeString, &[address, count])
        },
        primitive! {
            /// How many bytes lie between `address` and the first zero.
            "strlen"(address: Pointer) -> Word, [SideEffectFree, DynamicExtent, Unchecked],
            |e| strlen(e, address)
        },
        primitive! {
            /// `p[i] - q[i]` where the first `count` bytes first differ, or 0. ASCII capitals count
            /// as small letters, and a zero ends nothing.
            "strncasecmp"(p: Pointer, q: Pointer, count: Word) -> Word,
            [SideEffectFree, DynamicExtent, Unchecked],
            |e| {
                let any = e.not_equal(count, 0);
                e.if_else(any, |e| first_difference(e, p, q, count), |e| e.word(0))
            }
        },
    ]
}

fn strlen(e: &mut dyn Emitter, address: Val) -> Val {
    e.call_for("strlen", CEffects::Reads, &[address], e.word_type())
}

fn first_difference(e: &mut dyn Emitter, p: Val, q: Val, count: Val) -> Val {
    let zero = e.word(0);
    let last = e.repeat(&[zero, zero], &mut |e, values| {
        let (x, y) = (small_letter(e, p, values[0]), small_letter(e, q, values[0]));
        let (next, difference) = (e.add(values[0], 1), e.subtract(x, y));
        let (same, more) = (e.equal(x, y), e.unsigned_less(next, count));
        (e.and(same, more), (next, difference).into_vals())
    });
    last[1]
}

fn small_letter(e: &mut dyn Emitter, address: Val, index: Val) -> Val {
    let byte = e.load(Scalar::Int(8), address, index, Memory::Any);
    let rank = e.subtract(byte, u32::from(b'A'));
    let (capital, small) = (e.unsigned_less(rank, 26), e.or(byte, u32::from(b'a' - b'A')));
    let letter = e.select(capital, small, byte);
    e.to_word(letter)
}

fn symbols() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The symbol with exactly this name.
            "intern"(name: Object) -> Object, [CanSignal], role: Inspects, classes: [Symbol],
            |e| {
                let keep_case = e.word(0);
                e.call_service(Service::Intern, &[name, keep_case])
            }
        },
        primitive! {
            /// The symbol whose name is this string but for ASCII case, or else a new one.
            "string-as-symbol"(name: Object) -> Object, [Unchecked],
            role: Inspects, classes: [Symbol],
            |e| {
                let fold_case = e.word(1);
                e.call_service(Service::Intern, &[name, fold_case])
            }
        },
        primitive! {
            /// The interned symbol whose name is that of `symbol` but for ASCII case, or else
            /// `symbol`, now interned.
            "resolve-symbol"(symbol: Object) -> Object, [Unchecked],
            role: Escapes, classes: [Symbol],
            |e| e.call_service(Service::ResolveSymbol, &[symbol])
        },
        primitive! {
            /// The name of a symbol: its own string, which must not be changed.
            "symbol-name"(symbol: Object) -> Object, [Stateless, CanSignal],
            role: Inspects, classes: [String],
            |e| {
                e.check_instance(symbol, Builtin::Symbol);
                e.load_field(symbol, Builtin::Symbol, "name", Memory::Immutable)
            }
        },
        primitive! {
            /// A new vector of every interned symbol, in the order of interning.
            "preboot-symbols"() -> Object, [SideEffectFree, DynamicExtent], classes: [Vector],
            |e| e.call_service(Service::Symbols, &[])
        },
    ]
}
