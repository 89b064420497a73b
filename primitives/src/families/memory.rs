//! Objects as rows of words, bytes and bits, counted from the header; and raw memory.

use crate::{
    Descriptor,
    emitter::{CEffects, Emitter, Memory, Scalar, Val},
    primitive,
};

const BYTE: Scalar = Scalar::Int(8);

pub(super) fn primitives() -> Vec<Descriptor> {
    [elements(), ranges(), raw()].concat()
}

fn elements() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The object that lies `words` words and `bytes` bytes into `x`, on a word boundary.
            "element"(x: Object, words: Word, bytes: Word) -> Object,
            [SideEffectFree, DynamicExtent, Unchecked], role: Reads { from: 0 },
            |e| {
                let offset = offset(e, words, bytes);
                e.load(e.word_type(), x, offset, Memory::Aligned)
            }
        },
        primitive! {
            /// Stores `value` where `element` reads, and returns it.
            "element-setter"(value: Object, x: Object, words: Word, bytes: Word) -> Object,
            [Unchecked], role: Writes { into: 1, value: 0 },
            |e| {
                let offset = offset(e, words, bytes);
                e.store_object(value, x, offset);
                value
            }
        },
        primitive! {
            /// The unsigned byte that lies `words` words and `bytes` bytes into `x`.
            "byte-element"(x: Object, words: Word, bytes: Word) -> Word,
            [SideEffectFree, DynamicExtent, Unchecked], role: Inspects,
            |e| {
                let offset = offset(e, words, bytes);
                load_byte(e, x, offset)
            }
        },
        primitive! {
            /// Stores the low byte of `value` where `byte-element` reads, and returns `value`.
            "byte-element-setter"(value: Word, x: Object, words: Word, bytes: Word) -> Word,
            [DynamicExtent, Unchecked], role: Exposes { object: 1 },
            |e| {
                let offset = offset(e, words, bytes);
                store_byte(e, value, x, offset);
                value
            }
        },
        primitive! {
            /// One bit of the word that starts `words` words and `bytes` bytes into `x`.
            "bit-element"(x: Object, words: Word, bytes: Word, bit: Word) -> Word,
            [SideEffectFree, DynamicExtent, Unchecked], role: Inspects,
            |e| {
                let offset = offset(e, words, bytes);
                let word = e.load(e.word_type(), x, offset, Memory::Any);
                e.extract(word, bit, 1)
            }
        },
        primitive! {
            /// Stores the low bit of `value` where `bit-element` reads, and returns `value`.
            "bit-element-setter"(value: Word, x: Object, words: Word, bytes: Word, bit: Word)
                -> Word, [DynamicExtent, Unchecked], role: Exposes { object: 1 },
            |e| {
                let offset = offset(e, words, bytes);
                let old = e.load(e.word_type(), x, offset, Memory::Any);
                let new = e.deposit(old, bit, 1, value);
                e.store(new, x, offset, Memory::Any);
                value
            }
        },
    ]
}

fn ranges() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// Stores `value` in `count` words of `x`, from word `base + index`.
            "fill!"(x: Object, base: Word, index: Word, count: Word, value: Object), [Unchecked],
            role: Writes { into: 0, value: 4 },
            |e| {
                let offset = word_offset(e, base, index);
                e.fill_words(value, x, offset, count);
                e.barrier_for(value, x, offset, count)
            }
        },
        primitive! {
            /// Stores the low byte of `value` in `count` bytes of `x`, from `base` words and
            /// `index` bytes in.
            "fill-bytes!"(x: Object, base: Word, index: Word, count: Word, value: Word),
            [DynamicExtent, Unchecked], role: Exposes { object: 0 },
            |e| {
                let (offset, byte) = (offset(e, base, index), e.resize(value, BYTE));
                e.fill_bytes(byte, x, offset, count)
            }
        },
        primitive! {
            /// Copies `count` words between places that `fill!` would name. They may overlap.
            "replace!"(
                to: Object, to_base: Word, to_index: Word,
                from: Object, from_base: Word, from_index: Word, count: Word
            ), [DynamicExtent, Unchecked], role: Copies { into: 0, from: 3 },
            |e| {
                let target = word_offset(e, to_base, to_index);
                let source = word_offset(e, from_base, from_index);
                e.move_objects((to, target), (from, source), count);
                e.write_barrier(to, target, count)
            }
        },
        primitive! {
            /// Copies `count` raw bytes between places that `fill-bytes!` would name. They may
            /// overlap.
            "replace-bytes!"(
                to: Object, to_base: Word, to_index: Word,
                from: Object, from_base: Word, from_index: Word, count: Word
            ), [DynamicExtent, Unchecked], role: Exposes { object: 0 },
            |e| {
                let (target, source) = (offset(e, to_base, to_index), offset(e, from_base, from_index));
                e.move_bytes((to, target), (from, source), count)
            }
        },
    ]
}

fn raw() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// An address as a word.
            "cast-pointer-as-raw"(address: Pointer) -> Word, [SideEffectFree, Stateless],
            |_| address
        },
        primitive! {
            /// A word as an address.
            "cast-raw-as-pointer"(x: Word) -> Pointer, [SideEffectFree, Stateless],
            |_| x
        },
        primitive! {
            /// Whether two runs of `count` bytes are equal. Each starts some bytes past an address.
            "compare-bytes"(p: Pointer, p_offset: Word, q: Pointer, q_offset: Word, count: Word)
                -> Boolean, [SideEffectFree, DynamicExtent, Unchecked],
            |e| same_bytes(e, (p, p_offset), (q, q_offset), count)
        },
        primitive! {
            /// Whether two runs of `count` words are equal. Each starts some bytes past an address.
            "compare-words"(p: Pointer, p_offset: Word, q: Pointer, q_offset: Word, count: Word)
                -> Boolean, [SideEffectFree, DynamicExtent, Unchecked],
            |e| {
                let bytes = e.words_to_bytes(count);
                same_bytes(e, (p, p_offset), (q, q_offset), bytes)
            }
        },
        primitive! {
            /// The unsigned number in `size` bits, a word at most, from `offset` bits past
            /// `address`. Low bits come first, and no other byte is touched.
            "bit-field"(address: Pointer, offset: Word, size: Word) -> Word,
            [SideEffectFree, DynamicExtent, Unchecked],
            |e| BitField::new(e, offset, size).read(e, address)
        },
        primitive! {
            /// Stores the low bits of `value` where `bit-field` reads, and returns `value`.
            "bit-field-setter"(value: Word, address: Pointer, offset: Word, size: Word) -> Word,
            [DynamicExtent, Unchecked],
            |e| {
                BitField::new(e, offset, size).write(e, address, value);
                value
            }
        },
    ]
}

fn offset(e: &mut dyn Emitter, words: Val, bytes: Val) -> Val {
    let base = e.words_to_bytes(words);
    e.add(base, bytes)
}

fn word_offset(e: &mut dyn Emitter, base: Val, index: Val) -> Val {
    let words = e.add(base, index);
    e.words_to_bytes(words)
}

fn load_byte(e: &mut dyn Emitter, base: Val, offset: Val) -> Val {
    let byte = e.load(BYTE, base, offset, Memory::Any);
    e.to_word(byte)
}

fn store_byte(e: &mut dyn Emitter, value: Val, base: Val, offset: Val) {
    let byte = e.resize(value, BYTE);
    e.store(byte, base, offset, Memory::Any);
}

fn same_bytes(e: &mut dyn Emitter, p: (Val, Val), q: (Val, Val), count: Val) -> Val {
    let arguments = [e.add(p.0, p.1), e.add(q.0, q.1), count];
    let order = e.call_for("memcmp", CEffects::Reads, &arguments, Scalar::Int(32));
    e.equal(order, 0)
}

/// A run of bits, visited a byte at a time. LLVM unrolls the loops when the size is a constant.
#[derive(Clone, Copy)]
struct BitField {
    first_byte: Val,
    bytes: Val,
    /// How many bits of the first byte lie below the field.
    skipped: Val,
    /// As many low bits as the field has.
    mask: Val,
}

impl BitField {
    fn new(e: &mut dyn Emitter, offset: Val, size: Val) -> Self {
        let size = e.at_most(size, e.word_size().bits());
        let skipped = e.and(offset, 7);
        let end = e.add(skipped, size);
        let end = e.add(end, 7);
        let (bytes, empty) = (e.unsigned_shift_right(end, 3), e.equal(size, 0));
        Self {
            first_byte: e.unsigned_shift_right(offset, 3),
            bytes: e.select(empty, size, bytes),
            skipped,
            mask: e.low_bits(size, size),
        }
    }

    /// Which bit of the field the lowest of byte `index` is, and how many to pass over first.
    fn position(self, e: &mut dyn Emitter, index: Val) -> (Val, Val) {
        let (first, zero, bit) = (e.equal(index, 0), e.word(0), e.shift_left(index, 3));
        let bit = e.subtract(bit, self.skipped);
        (e.select(first, zero, bit), e.select(first, self.skipped, zero))
    }

    fn read(self, e: &mut dyn Emitter, address: Val) -> Val {
        let zero = e.word(0);
        let bits = e.count_up(self.bytes, zero, |e, index, bits| {
            let (at, (bit, skipped)) = (e.add(self.first_byte, index), self.position(e, index));
            let byte = load_byte(e, address, at);
            let part = e.unsigned_shift_right(byte, skipped);
            let part = e.shift_left(part, bit);
            e.or(bits, part)
        });
        e.and(bits, self.mask)
    }

    fn write(self, e: &mut dyn Emitter, address: Val, value: Val) {
        e.count_up(self.bytes, (), |e, index, ()| {
            let (at, (bit, skipped)) = (e.add(self.first_byte, index), self.position(e, index));
            let [mask, part] = [self.mask, value].map(|whole| {
                let part = e.unsigned_shift_right(whole, bit);
                e.shift_left(part, skipped)
            });
            let old = load_byte(e, address, at);
            let new = e.blend(mask, part, old);
            store_byte(e, new, address, at);
        });
    }
}
