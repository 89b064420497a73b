//! The compact ways to store the elements of a vector.

use milkwood_runtime::model::{Representation, word::TAG_BITS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Packing {
    /// The low byte of each object word.
    Bytes,
    Doubles,
}

/// What some vectors are. By default all are plain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Packings {
    /// For each [`Packing`], whether any has it.
    pub packed: [bool; 2],
    pub only_packed: bool,
}

impl Packing {
    pub const ALL: [Self; 2] = [Self::Bytes, Self::Doubles];
    /// The inclusive bounds of the integers that fit.
    pub const BYTES: (i64, i64) = (0, u8::MAX as i64 >> TAG_BITS);

    pub fn representation(self) -> Representation {
        match self {
            Self::Bytes => Representation::U8,
            Self::Doubles => Representation::F64,
        }
    }
}

impl Packings {
    pub fn iter(self) -> impl Iterator<Item = Packing> {
        Packing::ALL.into_iter().filter(move |&packing| self.packed[packing as usize])
    }

    pub fn are_doubles(self) -> bool {
        self.only_packed && self.iter().eq([Packing::Doubles])
    }
}
