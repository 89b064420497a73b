//! Objects of the running program, at its own word size.
//!
//! # The invariant
//!
//! An [`Object`] is an immediate, or the address of an object of the running context that is alive
//! and laid out as its class says. That makes its safe methods sound, and those of the
//! [views](crate::views). A slice of an object's contents counts as that object.
//!
//! Only these can break the invariant, so each is unsafe:
//!
//! - Making one from a word. Generated code and C do so when they call the runtime, and none is
//!   used after that call unless it is stored where the collector looks.
//! - Storing into an object, or allocating one without filling it.
//! - Collecting. Objects never move, so one that the roots reach stays valid; the caller uses no
//!   other afterwards. Allocation never collects, so safe code may hold objects anywhere.
//!
//! The collector and the relocation of a module suspend the invariant while they work. Raw words,
//! and words that may be stale, are `usize`.

use crate::model::{Builtin, WordSize, field, word};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use core::{ptr, slice};

/// Bytes in a word.
pub(crate) const WORD: usize = size_of::<usize>();
pub(crate) const NATIVE: WordSize = WordSize::NATIVE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Object(usize);

/// Equal exactly for objects that a singleton type does not tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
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

    /// # Safety
    /// The word keeps the module's invariant for as long as the result is used.
    pub const unsafe fn from_word(word: usize) -> Self {
        Self(word)
    }

    pub const fn word(self) -> usize {
        self.0
    }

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
            // SAFETY: it is not immediate.
            return unsafe { self.header_class() };
        }
        match self.0 as u64 & word::TAG_MASK {
            word::INTEGER_TAG => Builtin::Integer.id(),
            word::BYTE_CHARACTER_TAG => (self.0 >> word::SPECIAL_SHIFT) as u32,
            word::UNICODE_CHARACTER_TAG => Builtin::UnicodeCharacter.id(),
            _ => Builtin::DoubleFloat.id(),
        }
    }

    pub fn is(self, class: Builtin) -> bool {
        self.class() == class.id()
    }

    pub fn builtin(self) -> Option<Builtin> {
        Builtin::ALL.get(self.class() as usize).copied()
    }

    pub fn is_function(self) -> bool {
        // SAFETY: it is not immediate.
        self.is_pointer() && unsafe { self.has_flag(word::CALLABLE) }
    }

    pub fn address_of(self, index: usize) -> usize {
        self.0 + index * WORD
    }

    pub fn as_single(self) -> Option<f32> {
        // SAFETY: a boxed single has these bytes.
        self.is(Builtin::SingleFloat).then(|| unsafe { self.contents() })
    }

    pub fn as_double(self) -> Option<f64> {
        self.is(Builtin::DoubleFloat).then(|| match self.is_pointer() {
            // SAFETY: a boxed double has these bytes.
            true => unsafe { self.contents() },
            false => f64::from_bits(word::untag_double(self.0 as u64)),
        })
    }

    /// Whether it is a number in a box. The box is not its identity, so a program may still have
    /// the number when nothing reaches the box.
    pub fn is_boxed_number(self) -> bool {
        self.identity().boxed != 0
    }

    pub fn identity(self) -> Identity {
        // SAFETY: each of these classes has the bytes that are read.
        let words = unsafe {
            match self.is_pointer().then(|| self.builtin()).flatten() {
                Some(Builtin::SingleFloat) => [self.contents::<u32>() as usize, 0],
                Some(Builtin::DoubleFloat) if WORD == 8 => [self.contents(), 0],
                Some(Builtin::MachineWord) => [self.contents(), 0],
                Some(Builtin::DoubleFloat | Builtin::DoubleInteger) => self.contents(),
                _ => return Identity { boxed: 0, words: [self.0, 0] },
            }
        };
        Identity { boxed: self.class(), words }
    }
}

/// Unchecked access to an object's memory. No store here has a write barrier.
impl Object {
    /// # Safety
    /// It is not immediate, and has this word.
    pub unsafe fn get_word(self, index: usize) -> usize {
        // SAFETY: as the caller promises.
        unsafe { *(self.address_of(index) as *const usize) }
    }

    /// # Safety
    /// It has this word, which no slice borrows, and `word` is what its class expects there.
    pub unsafe fn put_word(self, index: usize, word: usize) {
        // SAFETY: as the caller promises.
        unsafe { *(self.address_of(index) as *mut usize) = word }
    }

    /// A word that threads may race for.
    ///
    /// # Safety
    /// As for [`Self::get_word`], for as long as the result is used.
    pub unsafe fn atomic<'a>(self, index: usize) -> &'a AtomicUsize {
        // SAFETY: as the caller promises.
        unsafe { AtomicUsize::from_ptr(self.address_of(index) as *mut usize) }
    }

    /// # Safety
    /// It has an object slot at `index`.
    pub unsafe fn get(self, index: usize) -> Self {
        // SAFETY: as the caller promises.
        Self(unsafe { self.atomic(index) }.load(Ordering::Relaxed))
    }

    /// The same, for a slot that the runtime reads without a lock and goes by.
    ///
    /// # Safety
    /// As for [`Self::get`].
    pub unsafe fn acquire(self, index: usize) -> Self {
        // SAFETY: as the caller promises.
        Self(unsafe { self.atomic(index) }.load(Ordering::Acquire))
    }

    /// # Safety
    /// As for [`Self::put_word`], and it is new or the collector learns of the store otherwise.
    pub unsafe fn put(self, index: usize, value: Self) {
        // SAFETY: as the caller promises.
        unsafe { self.put_word(index, value.0) }
    }

    /// # Safety
    /// It is not immediate.
    pub unsafe fn header_class(self) -> u32 {
        // SAFETY: so it has a header.
        (unsafe { self.get(0) }.0 >> NATIVE.class_shift()) as u32
    }

    /// # Safety
    /// It is not immediate.
    pub unsafe fn has_flag(self, flag: u8) -> bool {
        // SAFETY: so it has a header.
        unsafe { self.flags() }.load(Ordering::Relaxed) & flag != 0
    }

    /// # Safety
    /// It is not immediate.
    unsafe fn flags<'a>(self) -> &'a AtomicU8 {
        // SAFETY: so it has a header, which starts with them.
        unsafe { AtomicU8::from_ptr(self.0 as *mut u8) }
    }

    /// Threads may race to do this, since no other flag changes while they run.
    ///
    /// # Safety
    /// It is not immediate, and the next collection learns of it.
    pub unsafe fn stop_watching(self) {
        // SAFETY: as the caller promises.
        let flags = unsafe { self.flags() };
        flags.store(flags.load(Ordering::Relaxed) & !word::WATCHED, Ordering::Relaxed);
    }

    /// # Safety
    /// It is not immediate, and what the flag says of it is true.
    pub unsafe fn set_flag(self, flag: u8, on: bool) {
        let (mask, bit) = (usize::from(flag), if on { usize::from(flag) } else { 0 });
        // SAFETY: so it has a header.
        unsafe { self.put_word(0, self.get_word(0) & !mask | bit) }
    }

    /// # Safety
    /// A `T` follows its header.
    pub unsafe fn contents<T>(self) -> T {
        // SAFETY: as the caller promises.
        unsafe { (self.address_of(field::FIRST as usize) as *const T).read_unaligned() }
    }

    /// # Safety
    /// It has `count` of `T` from word `start`, which do not change while the slice is used.
    pub unsafe fn slice<'a, T>(self, start: usize, count: usize) -> &'a [T] {
        // SAFETY: as the caller promises.
        unsafe { slice::from_raw_parts(self.address_of(start) as *const T, count) }
    }

    /// # Safety
    /// As for [`Self::put`], for `count` words.
    pub unsafe fn fill(self, start: usize, count: usize, word: usize) {
        // SAFETY: as the caller promises.
        unsafe { slice::from_raw_parts_mut(self.address_of(start) as *mut usize, count) }.fill(word)
    }

    /// # Safety
    /// It is new, and its class expects these items from word `start` on.
    pub unsafe fn put_all<T: Copy>(self, start: usize, items: &[T]) {
        let to = self.address_of(start) as *mut T;
        // SAFETY: as the caller promises; a new object overlaps nothing.
        unsafe { ptr::copy_nonoverlapping(items.as_ptr(), to, items.len()) }
    }

    /// # Safety
    /// It is a vector, a string or a traced block.
    pub unsafe fn length(self) -> usize {
        // SAFETY: so it has a length.
        unsafe { self.get(field::LENGTH as usize) }.untagged() as usize
    }

    /// # Safety
    /// It is a vector that has this element.
    pub unsafe fn element(self, index: usize) -> Self {
        // SAFETY: as the caller promises.
        unsafe { self.acquire(field::ELEMENTS as usize + index) }
    }

    /// # Safety
    /// It is a vector, which does not change while the slice is used.
    pub unsafe fn elements<'a>(self) -> &'a [Self] {
        // SAFETY: as the caller promises.
        unsafe { self.slice(field::ELEMENTS as usize, self.length()) }
    }

    /// # Safety
    /// It is a traced block, which does not change while the slice is used.
    pub unsafe fn traced_words<'a>(self) -> &'a [usize] {
        // SAFETY: as the caller promises.
        unsafe { self.slice(field::ELEMENTS as usize, self.length()) }
    }

    /// # Safety
    /// Its first slot holds an object, as that of a weak reference or a singleton type does.
    pub unsafe fn first(self) -> Self {
        // SAFETY: as the caller promises.
        unsafe { self.get(field::FIRST as usize) }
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

/// Sorts words and drops the repeats. Each further type that is sorted would add kilobytes to
/// every program.
#[inline(never)]
pub(crate) fn sort_distinct(words: &mut Vec<usize>) {
    words.sort_unstable();
    words.dedup();
}
