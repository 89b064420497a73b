//! The slow path of the write barrier.

use super::bitmap::{BITS, Marks};
use super::{Heap, space::BLOCK_BYTES, tables::Block};
use crate::model::word::{STATIC, WATCHED};
use crate::object::{Object, WORD};
use alloc::vec::Vec;
use core::{iter, ops::Range};

/// Header flag: this constant is in `Remembered::constants`.
const ROOTED: u8 = 16;

#[derive(Default)]
pub(super) struct Remembered {
    /// Old objects and constants that were written since the last collection. They are not
    /// watched until the next, so each is here once.
    pub objects: Vec<Object>,
    /// Large objects stay watched, and are remembered in parts.
    pub cards: Vec<Card>,
    /// The constants that have ever been written.
    pub constants: Vec<Object>,
}

/// The words of a large object that share a word of marks. No other object starts there, so until
/// the next collection those marks say which slots were written.
#[derive(Clone, Copy)]
pub(super) struct Card {
    pub object: Object,
    /// Of that word in the bitmap.
    index: usize,
}

impl Card {
    /// The object's own mark, if it is among the card's.
    fn own_mark(self) -> usize {
        usize::from(self.index * BITS == self.object.word() / WORD)
    }

    /// Forgets which of the object's words were written, and returns them.
    ///
    /// # Safety
    /// The marks are those of the object's heap.
    pub unsafe fn take_written(self, marks: Marks) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: they cover a large object.
        let mut written = unsafe { marks.word(self.index) };
        // SAFETY: as above.
        unsafe { marks.set_word(self.index, written & self.own_mark()) };
        written &= !self.own_mark();
        let first = self.index * BITS - self.object.word() / WORD;
        iter::from_fn(move || {
            let start = (written != 0).then(|| written.trailing_zeros())?;
            let count = (written >> start).trailing_ones();
            // The carry clears the lowest run of ones.
            written &= written.wrapping_add(1 << start);
            Some(first + start as usize..first + (start + count) as usize)
        })
    }
}

impl Heap {
    /// Notes that `count` words at `address` in a watched object have changed.
    ///
    /// # Safety
    /// The object is not immediate, and has those words.
    pub unsafe fn remember(&mut self, object: Object, address: usize, count: usize) {
        // SAFETY: as the caller promises.
        unsafe {
            if !self.is_large(object) {
                self.remember_whole(object);
            } else if count > 0 {
                self.remember_cards(object, address / WORD, count);
            }
        }
    }

    /// The same for one word, which now holds `value`.
    ///
    /// # Safety
    /// As for [`Self::remember`].
    #[inline]
    pub unsafe fn remember_word(&mut self, object: Object, address: usize, value: Object) {
        // SAFETY: as the caller promises, and the tables cover a large object.
        unsafe {
            if !self.is_large(object) {
                self.remember_whole(object);
            } else if !self.space.extent().marks.get(address / WORD)
                && self.space.extent().is_unmarked(value)
            {
                self.remember_cards(object, address / WORD, 1);
            }
        }
    }

    #[inline]
    fn is_large(&self, object: Object) -> bool {
        object.word().is_multiple_of(BLOCK_BYTES)
            && matches!(self.space.block_of(object), Block::Large { .. })
    }

    /// # Safety
    /// The object is not immediate.
    #[inline(never)]
    unsafe fn remember_whole(&mut self, object: Object) {
        // SAFETY: as the caller promises, and the lists make up for the flags.
        unsafe {
            if !object.has_flag(WATCHED) {
                return;
            }
            object.set_flag(WATCHED, false);
            self.remembered.objects.push(object);
            if object.has_flag(STATIC) && !object.has_flag(ROOTED) {
                object.set_flag(ROOTED, true);
                self.remembered.constants.push(object);
            }
        }
    }

    /// # Safety
    /// The object is large, and has `count` words, at least one, from word index `first`.
    #[inline(never)]
    unsafe fn remember_cards(&mut self, object: Object, first: usize, count: usize) {
        let (marks, last) = (self.space.extent().marks, first + count - 1);
        for index in first / BITS..=last / BITS {
            let (card, start) = (Card { object, index }, index * BITS);
            let (low, high) = (first.saturating_sub(start), (last - start).min(BITS - 1));
            let written = usize::MAX << low & usize::MAX >> (BITS - 1 - high);
            // SAFETY: the tables cover a large object.
            let known = unsafe { marks.word(index) };
            if known == card.own_mark() {
                self.remembered.cards.push(card);
            }
            // SAFETY: as above.
            unsafe { marks.set_word(index, known | written) };
        }
    }
}
