//! What the bits of an object word and of a header mean.

/// The width of a target's pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WordSize {
    /// Four bytes.
    Bits32,
    /// Eight bytes.
    Bits64,
}

/// How many low bits of an object word are its tag.
pub const TAG_BITS: u32 = 2;
/// Selects the tag.
pub const TAG_MASK: u64 = 3;
/// An integer is `n << 2 | 1`.
pub const INTEGER_TAG: u64 = 1;
/// A byte character is `code << 2 | 2`. The booleans and the unbound marker share this tag.
pub const BYTE_CHARACTER_TAG: u64 = 2;
/// A Unicode character is `code << 2 | 3`.
pub const UNICODE_CHARACTER_TAG: u64 = 3;

/// A word with [`BYTE_CHARACTER_TAG`], shifted right by this much, is its class id.
pub const SPECIAL_SHIFT: u32 = 10;
/// The object `#f`. As an immediate, it is tested without an address, and is a constant to C.
pub const FALSE: u64 = 1 << SPECIAL_SHIFT | BYTE_CHARACTER_TAG;
/// The object `#t`.
pub const TRUE: u64 = 2 << SPECIAL_SHIFT | BYTE_CHARACTER_TAG;
/// Marks a slot, variable or keyword parameter that has no value.
pub const UNBOUND: u64 = 3 << SPECIAL_SHIFT | BYTE_CHARACTER_TAG;

/// The low three bits of a double that is its own object, on 64-bit targets.
pub const DOUBLE_TAG: u64 = 4;
/// Added to a double's bits, turns three exponent bits into [`DOUBLE_TAG`] for the usual values.
pub const DOUBLE_BIAS: u64 = (1 + 2 * DOUBLE_TAG) << 58;
/// Rotating left by this much brings those three bits to the bottom.
pub const DOUBLE_ROTATION: u32 = 5;

/// The object word of a double that needs no box on a 64-bit target: zero, a magnitude from
/// 2^-63 up to 2^65, an infinity or a NaN. Such a double is never boxed there, so in a general
/// vector or an untyped variable it costs a rotation, not an allocation.
pub const fn tag_double(bits: u64) -> Option<u64> {
    let word = bits.wrapping_add(DOUBLE_BIAS).rotate_left(DOUBLE_ROTATION);
    if word & 7 == DOUBLE_TAG { Some(word) } else { None }
}

/// The bits of the double that [`tag_double`] turned into `word`.
pub const fn untag_double(word: u64) -> u64 {
    word.rotate_right(DOUBLE_ROTATION).wrapping_sub(DOUBLE_BIAS)
}

/// Header flag: a store of a heap object into this one must be reported to the collector.
/// Objects emitted as data start with it; new objects start without.
pub const WATCHED: u8 = 1;
/// Header flag: word 1 is the address of a uniform entry.
pub const CALLABLE: u8 = 2;
/// Header flag: a method in a dispatch chain, which ignores keywords that it does not know.
pub const LENIENT: u8 = 4;
/// Header flag: emitted as data. The other bits of the flag byte belong to the collector.
pub const STATIC: u8 = 8;

impl WordSize {
    /// The word size of the machine that runs this code.
    pub const NATIVE: Self = if usize::BITS == 64 { Self::Bits64 } else { Self::Bits32 };

    /// Bits in a word.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bits32 => 32,
            Self::Bits64 => 64,
        }
    }

    /// Bytes in a word.
    pub const fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// The bits of a `u64` that a word has.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The bits that are all zero exactly in the address of an object.
    pub const fn pointer_mask(self) -> u64 {
        self.bytes() as u64 - 1
    }

    /// The greatest tagged integer.
    pub const fn max_integer(self) -> i64 {
        (1 << (self.bits() - TAG_BITS - 1)) - 1
    }

    /// The least tagged integer.
    pub const fn min_integer(self) -> i64 {
        -self.max_integer() - 1
    }

    /// A header shifted right by this much is a class id. Its low byte holds the flags.
    pub const fn class_shift(self) -> u32 {
        match self {
            Self::Bits32 => 8,
            Self::Bits64 => 32,
        }
    }

    /// The first word of an object.
    pub const fn header(self, class_id: u32, flags: u8) -> u64 {
        (class_id as u64) << self.class_shift() | flags as u64
    }
}
