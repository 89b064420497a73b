//! C's types in raw memory, at any alignment.

use super::boxes::{first_word, unwrap_integer};
use crate::{
    Builtin, Descriptor,
    emitter::{CEffects, Conversion, Emitter, Memory, Scalar, Service, Val},
    primitive,
};
use Conversion::{Reinterpret, SignedResize, UnsignedResize};

/// A C type, on the emitter's target.
type CType = fn(&dyn Emitter) -> Scalar;

const CHAR: CType = |_| Scalar::Int(8);
const SHORT: CType = |_| Scalar::Int(16);
const INT: CType = |_| Scalar::Int(32);
const LONG: CType = |e| e.c_long();
const WORD: CType = |e| e.word_type();

/// Declares the getter and the setter of a C type that travels as `$Kind`.
macro_rules! accessors {
    ($name:expr, $spelling:expr, $Kind:ident, $ty:expr, $widen:expr, [$($extent:ident)?]) => {{
        let (name, spelling, ty, widen): (&str, &str, CType, _) = ($name, $spelling, $ty, $widen);
        [
            primitive! {
                #[doc = format!("Element `index` of the array of `{spelling}` at `address + bytes`.")]
                { format!("c-{name}-at") }(address: Pointer, index: Word, bytes: Word) -> $Kind,
                [SideEffectFree, DynamicExtent, Unchecked],
                |e| {
                    let ty = ty(e);
                    let offset = offset(e, ty, index, bytes);
                    let value = e.load(ty, address, offset, Memory::Any);
                    if widen == Reinterpret { value } else { e.convert(widen, value, e.word_type()) }
                }
            },
            primitive! {
                #[doc = format!("Stores `value` where `c-{name}-at` reads, and returns it.")]
                { format!("c-{name}-at-setter") }(
                    value: $Kind, address: Pointer, index: Word, bytes: Word
                ) -> $Kind, [$($extent,)? Unchecked],
                |e| {
                    let ty = ty(e);
                    let (offset, narrow) = (offset(e, ty, index, bytes), e.convert(widen, value, ty));
                    e.store(narrow, address, offset, Memory::Any);
                    value
                }
            },
        ]
    }};
}

pub(super) fn primitives() -> Vec<Descriptor> {
    let mut all = Vec::new();
    for (name, spelling, ty, widen) in [
        ("signed-char", "signed char", CHAR, SignedResize),
        ("unsigned-char", "unsigned char", CHAR, UnsignedResize),
        ("signed-short", "short", SHORT, SignedResize),
        ("unsigned-short", "unsigned short", SHORT, UnsignedResize),
        ("signed-int", "int", INT, SignedResize),
        ("unsigned-int", "unsigned int", INT, UnsignedResize),
        ("signed-long", "long", LONG, SignedResize),
        ("unsigned-long", "unsigned long", LONG, UnsignedResize),
        ("ssize-t", "ssize_t", WORD, SignedResize),
        ("size-t", "size_t", WORD, UnsignedResize),
    ] {
        all.extend(accessors!(name, spelling, Word, ty, widen, [DynamicExtent]));
    }
    all.extend(accessors!("float", "float", F32, |_| Scalar::F32, Reinterpret, [DynamicExtent]));
    all.extend(accessors!("double", "double", F64, |_| Scalar::F64, Reinterpret, [DynamicExtent]));
    all.extend(accessors!("pointer", "void *", Pointer, WORD, Reinterpret, []));
    all.extend(bit_fields("unsigned", "unsigned long", LONG, UnsignedResize));
    all.extend(bit_fields("signed", "long", LONG, SignedResize));
    all.extend(bit_fields("int", "unsigned int", INT, UnsignedResize));
    all.extend(manual_memory());
    all
}

fn offset(e: &mut dyn Emitter, element: Scalar, index: Val, bytes: Val) -> Val {
    let scaled = e.shift_left(index, (element.bits() / 8).ilog2());
    e.add(scaled, bytes)
}

fn bit_fields(name: &str, spelling: &str, ty: CType, widen: Conversion) -> [Descriptor; 2] {
    let sign = if widen == SignedResize { "signed" } else { "unsigned" };
    [
        primitive! {
            #[doc = format!("The {sign} number in `size` bits, from bit `offset` up, of the")]
            #[doc = format!("`{spelling}` at `address + bytes`.")]
            { format!("c-{name}-field") }(address: Pointer, bytes: Word, offset: Word, size: Word)
                -> Word, [SideEffectFree, DynamicExtent, Unchecked],
            |e| {
                let unit = e.load(ty(e), address, bytes, Memory::Any);
                let field = if widen == SignedResize {
                    extract_signed(e, unit, offset, size)
                } else {
                    e.extract(unit, offset, size)
                };
                e.convert(widen, field, e.word_type())
            }
        },
        primitive! {
            #[doc = format!("Stores the low bits of `value` where `c-{name}-field` reads, and")]
            /// returns `value`.
            { format!("c-{name}-field-setter") }(
                value: Word, address: Pointer, bytes: Word, offset: Word, size: Word
            ) -> Word, [DynamicExtent, Unchecked],
            |e| {
                let ty = ty(e);
                let (old, field) = (e.load(ty, address, bytes, Memory::Any), e.resize(value, ty));
                let new = e.deposit(old, offset, size, field);
                e.store(new, address, bytes, Memory::Any);
                value
            }
        },
    ]
}

/// Moves the field, cut at the top of `unit`, up there and back down.
fn extract_signed(e: &mut dyn Emitter, unit: Val, offset: Val, size: Val) -> Val {
    let width = e.word(e.type_of(unit).bits());
    let offset = e.at_most(offset, width);
    let room = e.subtract(width, offset);
    let size = e.at_most(size, room);
    let (above, spare) = (e.subtract(room, size), e.subtract(width, size));
    let at_top = e.shift_left(unit, above);
    let (field, empty, zero) = (e.shift_right(at_top, spare), e.equal(size, 0), e.like(unit, 0));
    e.select(empty, zero, field)
}

fn manual_memory() -> [Descriptor; 2] {
    [
        primitive! {
            /// A `<machine-word>` with the address of a block from `malloc`. `bytes` is a tagged or
            /// two-word integer.
            "manual-allocate"(bytes: Object) -> Object, [SideEffectFree, Unchecked],
            role: Inspects, classes: [MachineWord],
            |e| {
                let bytes = unwrap_integer(e, bytes);
                let address = e.call_service(Service::AllocateManual, &[bytes]);
                e.allocate(Builtin::MachineWord, &[address])
            }
        },
        primitive! {
            /// Frees the block whose address `manual-allocate` returned.
            "manual-free"(block: Object), [Unchecked], role: Inspects,
            |e| {
                let address = first_word(e, block);
                e.call_c("free", CEffects::Writes, &[address], None);
            }
        },
    ]
}
