//! Objects of the running program, at its own word size.
//!
//! Every access to an object's memory is here. The accessors trust their callers as generated code
//! does: an [`Object`] is a live object word, and its class is tested before its fields are read.

use crate::model::{Builtin, WordSize, field, word};
use core::{ptr, slice};

/// Bytes in a word.
pub(crate) const WORD: usize = size_of::<usize>();
pub(crate) const NATIVE: WordSize = WordSize::NATIVE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Object(pub usize);

/// Equal exactly for objects that a singleton type does not tell apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity {
    /// The class of a boxed number, or zero.
    boxed: u32,
    words: [usize; 2],
}

/// The `count` items at `address`, which may be null if there are none.
///
/// # Safety
/// They must be readable and unchanged for as long as the slice is used.
pub(crate) unsafe fn items<'a, T>(address: usize, count: usize) -> &'a [T] {
    // SAFETY: the caller promises it.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(address as *const T, count) } }
}

/// The word of a built-in class's instances that holds the field `name`. Use it in constants.
pub(crate) const fn field_of(class: Builtin, name: &str) -> usize {
    let mut index = 0;
    while !class.fields()[index].name.eq_ignore_ascii_case(name) {
        index += 1;
    }
    index + 1
}

impl Object {
    pub const FALSE: Self = Self(word::FALSE as usize);
    pub const TRUE: Self = Self(word::TRUE as usize);
    pub const UNBOUND: Self = Self(word::UNBOUND as usize);

    pub const fn boolean(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }

    pub const fn integer(n: isize) -> Self {
        Self((n << word::TAG_BITS) as usize | word::INTEGER_TAG as usize)
    }

    pub const fn count(n: usize) -> Self {
        Self::integer(n as isize)
    }

    /// The value of a tagged integer, or the code of a character.
    pub const fn untagged(self) -> isize {
        self.0 as isize >> word::TAG_BITS
    }

    pub fn as_integer(self) -> Option<isize> {
        (self.0 as u64 & word::TAG_MASK == word::INTEGER_TAG).then(|| self.untagged())
    }

    /// `None` for `#f`.
    pub fn present(self) -> Option<Self> {
        (self != Self::FALSE).then_some(self)
    }

    pub fn is_pointer(self) -> bool {
        self.0 as u64 & NATIVE.pointer_mask() == 0
    }

    /// The id of its class, hidden or not.
    pub fn class(self) -> u32 {
        if self.is_pointer() {
            return self.header_class();
        }
        match self.0 as u64 & word::TAG_MASK {
            word::INTEGER_TAG => Builtin::Integer.id(),
            word::BYTE_CHARACTER_TAG => (self.0 >> word::SPECIAL_SHIFT) as u32,
            word::UNICODE_CHARACTER_TAG => Builtin::UnicodeCharacter.id(),
            _ => Builtin::DoubleFloat.id(),
        }
    }

    pub fn header_class(self) -> u32 {
        (self.get(0).0 >> NATIVE.class_shift()) as u32
    }

    pub fn is(self, class: Builtin) -> bool {
        self.class() == class.id()
    }

    pub fn builtin(self) -> Option<Builtin> {
        Builtin::ALL.get(self.class() as usize).copied()
    }

    pub fn is_function(self) -> bool {
        self.is_pointer() && self.has_flag(word::CALLABLE)
    }

    pub fn has_flag(self, flag: u8) -> bool {
        self.get(0).0 & usize::from(flag) != 0
    }

    pub fn set_flag(self, flag: u8, on: bool) {
        let others = self.get(0).0 & !usize::from(flag);
        self.put(0, Self(others | if on { usize::from(flag) } else { 0 }));
    }

    pub fn address_of(self, index: usize) -> usize {
        self.0 + index * WORD
    }

    pub fn get(self, index: usize) -> Self {
        // SAFETY: the object has this word; see the module's comment.
        unsafe { *(self.address_of(index) as *const Self) }
    }

    /// Stores without the write barrier, so it suits only new objects and raw words.
    pub fn put(self, index: usize, value: Self) {
        // SAFETY: as in `get`.
        unsafe { *(self.address_of(index) as *mut Self) = value }
    }

    /// `count` words from word `start`, valid until the next store or collection.
    pub fn words<'a>(self, start: usize, count: usize) -> &'a [Self] {
        // SAFETY: as in `get`.
        unsafe { slice::from_raw_parts(self.address_of(start) as *const Self, count) }
    }

    /// Like [`Self::put`], for `count` words.
    pub fn fill(self, start: usize, count: usize, value: Self) {
        // SAFETY: as in `get`.
        unsafe { slice::from_raw_parts_mut(self.address_of(start) as *mut Self, count) }.fill(value)
    }

    /// Like [`Self::put`], for items from elsewhere.
    pub fn put_all<T: Copy>(self, start: usize, items: &[T]) {
        let to = self.address_of(start) as *mut T;
        // SAFETY: as in `get`; a new object overlaps nothing.
        unsafe { ptr::copy_nonoverlapping(items.as_ptr(), to, items.len()) }
    }

    /// The length of a vector or string.
    pub fn length(self) -> usize {
        self.get(field::LENGTH as usize).untagged() as usize
    }

    pub fn element(self, index: usize) -> Self {
        debug_assert!(index < self.length());
        self.get(field::ELEMENTS as usize + index)
    }

    pub fn elements<'a>(self) -> &'a [Self] {
        self.words(field::ELEMENTS as usize, self.length())
    }

    pub fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: a string has that many bytes.
        unsafe { items(self.address_of(field::ELEMENTS as usize), self.length()) }
    }

    /// The contents of a box, the name of a symbol, or the first field of a type.
    pub fn first(self) -> Self {
        self.get(field::FIRST as usize)
    }

    pub fn as_single(self) -> f32 {
        // Every target is little-endian, and the rest of the word is not initialised.
        f32::from_bits(self.first().0 as u32)
    }

    pub fn as_double(self) -> f64 {
        if !self.is_pointer() {
            return f64::from_bits(word::untag_double(self.0 as u64));
        }
        // SAFETY: a boxed double has these bytes.
        unsafe { (self.address_of(field::FIRST as usize) as *const f64).read_unaligned() }
    }

    /// Whether an object that is not immediate is a number. Its box is not its identity, so a
    /// program may still have the number when nothing reaches the box.
    pub fn is_boxed_number(self) -> bool {
        self.identity().boxed != 0
    }

    pub fn identity(self) -> Identity {
        let boxed = |words| Identity { boxed: self.header_class(), words };
        match self.is_pointer().then(|| self.builtin()).flatten() {
            Some(Builtin::SingleFloat) => boxed([self.first().0 as u32 as usize, 0]),
            Some(Builtin::DoubleFloat) if WORD == 8 => boxed([self.first().0, 0]),
            Some(Builtin::MachineWord) => boxed([self.first().0, 0]),
            Some(Builtin::DoubleFloat | Builtin::DoubleInteger) => {
                boxed([self.first().0, self.get(field::FIRST as usize + 1).0])
            }
            _ => Identity { boxed: 0, words: [self.0, 0] },
        }
    }
}

impl Identity {
    pub fn hash(self) -> usize {
        scatter(self.words[0] as u64 ^ (self.words[1] as u64).rotate_left(32))
    }
}

/// A hash whose low bits depend on all of `bits`.
pub(crate) fn scatter(bits: u64) -> usize {
    ((bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize
}
