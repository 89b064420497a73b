//! Static data. Every target is little-endian.

use super::Symbol;
use crate::WordSize;

pub(crate) struct Data {
    pub contents: Option<Contents>,
    pub alignment: u32,
    pub is_constant: bool,
    /// Whether it may share its address with equal data.
    pub is_mergeable: bool,
}

/// A number or an address that is known when the program is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    Bits(u64),
    Address(Symbol),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Contents {
    /// These have zeros where the addresses go.
    pub bytes: Vec<u8>,
    /// In the order of their offsets.
    pub addresses: Vec<Relocation>,
    /// How many zero bytes follow.
    pub zeros: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Relocation {
    pub offset: usize,
    pub symbol: Symbol,
}

impl Data {
    /// Writable, and without contents so far.
    pub fn new(alignment: u32) -> Self {
        Self { contents: None, alignment, is_constant: false, is_mergeable: false }
    }
}

impl Word {
    pub const ZERO: Self = Self::Bits(0);
}

impl From<Symbol> for Word {
    fn from(symbol: Symbol) -> Self {
        Self::Address(symbol)
    }
}

impl Contents {
    pub fn of_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), ..Self::default() }
    }

    pub fn of_words(words: &[Word], size: WordSize) -> Self {
        let mut contents = Self::default();
        words.iter().for_each(|&word| contents.push(word, size.bytes()));
        contents
    }

    /// Appends the low `bytes` bytes of a number, or a whole address.
    pub fn push(&mut self, word: Word, bytes: u32) {
        let bits = match word {
            Word::Bits(bits) => bits,
            Word::Address(symbol) => {
                self.addresses.push(Relocation { offset: self.bytes.len(), symbol });
                0
            }
        };
        self.bytes.extend(&bits.to_le_bytes()[..bytes as usize]);
    }

    pub fn append(&mut self, other: &Self) {
        let start = self.bytes.len();
        let moved = |it: &Relocation| Relocation { offset: start + it.offset, ..*it };
        self.addresses.extend(other.addresses.iter().map(moved));
        self.bytes.extend(&other.bytes);
    }

    /// Each run of bytes, with the address that follows it, if any.
    pub fn runs(&self, size: WordSize) -> impl Iterator<Item = (&[u8], Option<Symbol>)> {
        let (mut start, end) = (0, self.bytes.len());
        let stops = self.addresses.iter().map(|it| (it.offset, Some(it.symbol)));
        stops.chain([(end, None)]).map(move |(offset, symbol)| {
            let run = &self.bytes[start..offset];
            start = offset + size.bytes() as usize;
            (run, symbol)
        })
    }
}
