//! Where an object keeps its slots.

use super::WordSize;
use alloc::vec::Vec;

/// How a slot or a repeated element is stored. Narrow integers are words once loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Representation {
    /// The only one that the collector traces.
    Object,
    /// An integer as wide as a pointer.
    Word,
    /// An address.
    Pointer,
    /// A single float.
    F32,
    /// A double float.
    F64,
    /// A signed integer of 8 bits.
    I8,
    /// An unsigned integer of 8 bits.
    U8,
    /// A signed integer of 16 bits.
    I16,
    /// An unsigned integer of 16 bits.
    U16,
    /// A signed integer of 32 bits.
    I32,
    /// An unsigned integer of 32 bits.
    U32,
}

impl Representation {
    /// Every representation, indexed by its code.
    pub const ALL: [Self; 11] = {
        use Representation::*;
        [Object, Word, Pointer, F32, F64, I8, U8, I16, U16, I32, U32]
    };

    /// The size of one element.
    pub const fn bytes(self, word: WordSize) -> u32 {
        match self {
            Self::Object | Self::Word | Self::Pointer => word.bytes(),
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 => 8,
        }
    }
}

/// The header, each fixed slot in whole words, and for a repeated slot the length, as a tagged
/// integer, and the elements. Objects are aligned to a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The word at which each fixed slot starts; the header is word 0.
    pub slot_words: Vec<u32>,
    /// Words before the first element. The length is the last of them.
    pub fixed_words: u32,
    /// The representation of the elements, if there are any.
    pub repeated: Option<Representation>,
}

impl Layout {
    /// Lays out `fixed` slots in order.
    pub fn new(
        word: WordSize,
        fixed: impl IntoIterator<Item = Representation>,
        repeated: Option<Representation>,
    ) -> Self {
        let mut next = 1;
        let mut slot_words = Vec::new();
        for slot in fixed {
            slot_words.push(next);
            next += slot.bytes(word).div_ceil(word.bytes());
        }
        Self { slot_words, fixed_words: next + u32::from(repeated.is_some()), repeated }
    }

    /// The words that `length` elements take. Bytes are followed by a zero, so that C can read
    /// them as a string.
    pub const fn element_words(word: WordSize, element: Representation, length: u64) -> u64 {
        let bytes = element.bytes(word) as u64;
        (length * bytes + (bytes == 1) as u64).div_ceil(word.bytes() as u64)
    }

    /// The greatest length of a repeated slot. No size computed from it overflows a word.
    pub const fn max_length(word: WordSize) -> u64 {
        match word {
            WordSize::Bits32 => (1 << 28) - 1,
            WordSize::Bits64 => (1 << 44) - 1,
        }
    }
}
