//! The slow path of the write barrier.

use super::bitmap::{BITS, Marks};
use super::{Heap, mark::Marker, space::BLOCK_BYTES, tables::Block, worklist::prefetch};
use crate::context::Context;
use crate::model::word::{STATIC, WATCHED};
use crate::object::{Object, WORD};
use alloc::vec::Vec;
use core::{iter, ops::Range};

/// Header flag: this constant is in `Remembered::constants`.
const ROOTED: u8 = 16;
/// Cards are scattered, so their slots are fetched this many cards ahead, and their marks twice that.
const LOOKAHEAD: usize = 16;
/// A thread that has company takes the heap's lock once for this many stores.
const BATCH: usize = 256;

/// The stores that a thread has not told the heap of: an object, an address in it and a count of words.
pub(super) type Written = Vec<(Object, usize, usize)>;

#[derive(Default)]
pub(super) struct Remembered {
    /// Old objects and constants that were written since the last collection. They are not
    /// watched until the next, so each is here once, unless threads raced for it.
    pub objects: Vec<Object>,
    /// Large objects stay watched, and are remembered in parts.
    cards: Vec<Card>,
    /// The constants that have ever been written.
    pub constants: Vec<Object>,
}

/// The words of a large object that share a word of marks. No other object starts there, so until
/// the next collection those marks say which slots were written.
#[derive(Clone, Copy)]
struct Card {
    object: Object,
    /// Of that word in the bitmap.
    index: usize,
}

impl Card {
    /// The object's own mark, if it is among the card's.
    fn own_mark(self) -> usize {
        usize::from(self.index * BITS == self.object.word() / WORD)
    }

    /// A bit for each word that was written.
    ///
    /// # Safety
    /// The marks are those of the object's heap.
    unsafe fn written(self, marks: Marks) -> usize {
        // SAFETY: they cover a large object.
        unsafe { marks.word(self.index) & !self.own_mark() }
    }

    /// Forgets which of the object's words were written, and returns them.
    ///
    /// # Safety
    /// As for [`Self::written`].
    unsafe fn take_written(self, marks: Marks) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: as the caller promises.
        let mut written = unsafe { self.written(marks) };
        // SAFETY: they cover a large object.
        unsafe { marks.set_word(self.index, marks.word(self.index) & !written) };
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

impl Remembered {
    /// Makes roots of the constants that have been written for the first time.
    ///
    /// # Safety
    /// All threads are stopped.
    pub unsafe fn root_constants(&mut self) {
        for &object in &self.objects {
            // SAFETY: it is not immediate, and the list makes up for the flag.
            unsafe {
                if object.has_flag(STATIC) && !object.has_flag(ROOTED) {
                    object.set_flag(ROOTED, true);
                    self.constants.push(object);
                }
            }
        }
    }

    /// A full collection has no use for them, and clears only the marks where objects start.
    ///
    /// # Safety
    /// The marks are those of their heap.
    pub unsafe fn forget_cards(&mut self, marks: Marks) {
        // SAFETY: as the caller promises.
        self.cards.drain(..).for_each(|card| _ = unsafe { card.take_written(marks) });
    }

    /// Reads and forgets the written slots of large objects.
    ///
    /// # Safety
    /// The marker is of their heap.
    pub unsafe fn visit_cards(&mut self, marker: &mut Marker) {
        let marks = marker.tracer.extent.marks;
        // SAFETY: as the caller promises.
        unsafe {
            for (position, card) in self.cards.iter().enumerate() {
                if let Some(far) = self.cards.get(position + 2 * LOOKAHEAD) {
                    marks.prefetch_word(far.index);
                }
                if let Some(near) = self.cards.get(position + LOOKAHEAD) {
                    let mut written = near.written(marks);
                    while written != 0 {
                        prefetch((near.index * BITS + written.trailing_zeros() as usize) * WORD);
                        written &= written - 1;
                    }
                }
                card.take_written(marks).for_each(|words| marker.visit_slots(card.object, words));
            }
        }
        self.cards.clear();
    }
}

impl Context {
    /// Notes that `count` words at `address` in a watched object have changed.
    ///
    /// # Safety
    /// The object is not immediate, and has those words.
    #[inline(never)]
    pub unsafe fn remember(&mut self, object: Object, address: usize, count: usize) {
        // SAFETY: as the caller promises. The next collection takes what is written.
        unsafe {
            if !may_be_large(object) {
                object.stop_watching();
            }
            self.local.written.push((object, address, count));
            if self.local.written.len() >= BATCH {
                self.program().heap().take_written(&mut self.local.written);
            }
        }
    }

    /// The same for one word, which now holds `value`.
    ///
    /// # Safety
    /// As for [`Self::remember`].
    #[inline]
    pub unsafe fn remember_word(&mut self, object: Object, address: usize, value: Object) {
        // SAFETY: as the caller promises.
        unsafe {
            match self.has_company() {
                true => self.remember(object, address, 1),
                false => self.heap().remember_word(object, address, value),
            }
        }
    }
}

#[inline]
fn may_be_large(object: Object) -> bool {
    object.word().is_multiple_of(BLOCK_BYTES)
}

impl Heap {
    /// # Safety
    /// There has been no collection since the stores.
    pub(super) unsafe fn take_written(&mut self, written: &mut Written) {
        for (object, address, count) in written.drain(..) {
            // SAFETY: as the caller promises.
            unsafe {
                if !may_be_large(object) {
                    self.remembered.objects.push(object);
                } else if !self.is_large(object) {
                    self.remember_whole(object);
                } else if count > 0 {
                    self.remember_cards(object, address / WORD, count);
                }
            }
        }
    }

    /// # Safety
    /// As for [`Context::remember`].
    #[inline]
    unsafe fn remember_word(&mut self, object: Object, address: usize, value: Object) {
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
        may_be_large(object) && matches!(self.space.block_of(object), Block::Large { .. })
    }

    /// # Safety
    /// The object is not immediate.
    #[inline(never)]
    unsafe fn remember_whole(&mut self, object: Object) {
        // SAFETY: as the caller promises, and the lists make up for the flags.
        unsafe {
            if object.has_flag(WATCHED) {
                object.stop_watching();
                self.remembered.objects.push(object);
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
