//! The slow path of the write barrier.

use super::space::{BLOCK_BYTES, CARD_WORDS};
use super::{Heap, tables::Block};
use crate::model::word::{STATIC, WATCHED};
use crate::object::{Object, WORD};
use alloc::vec::Vec;

/// Header flag: this constant is in `Remembered::constants`.
const ROOTED: u8 = 16;

#[derive(Default)]
pub(super) struct Remembered {
    /// Old objects and constants that were written since the last collection. They are not
    /// watched until the next, so each is here once.
    pub objects: Vec<Object>,
    /// Large objects stay watched, and are remembered in parts: each with a card's index.
    pub cards: Vec<(Object, usize)>,
    /// The constants that have ever been written.
    pub constants: Vec<Object>,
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
            } else if !self.space.blocks.cards().get(address / WORD / CARD_WORDS)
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
    /// The object is large, and has `count` words from word index `first`.
    #[inline(never)]
    unsafe fn remember_cards(&mut self, object: Object, first: usize, count: usize) {
        for card in first / CARD_WORDS..(first + count).div_ceil(CARD_WORDS) {
            // SAFETY: the tables cover a large object.
            if unsafe { self.space.blocks.cards().insert(card) } {
                self.remembered.cards.push((object, card));
            }
        }
    }
}
