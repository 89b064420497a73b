//! Side tables of bits.

// Every method is unsafe on the same terms, and only passes them on.
#![allow(unsafe_op_in_unsafe_fn)]

use super::worklist::prefetch;
use core::sync::atomic::{AtomicUsize, Ordering};
use core::{iter, ops::Range};

pub(super) const BITS: usize = usize::BITS as usize;

/// A view of one of the space's tables, which checks nothing.
/// Ranges end on a multiple of [`BITS`]. Memory that was never written reads as `BLANK`.
///
/// # Safety
/// For every method: the table is still mapped, and covers the bits that are named.
#[derive(Clone, Copy, Default)]
pub(super) struct Bitmap<const BLANK: usize = 0> {
    pub address: usize,
}

pub(super) type Marks = Bitmap<{ usize::MAX }>;

impl Marks {
    /// [`Self::insert`], while other threads do the same. Just one of them finds the bit clear.
    #[inline]
    pub unsafe fn insert_atomically(self, bit: usize) -> bool {
        let word = AtomicUsize::from_ptr((self.address as *mut usize).wrapping_add(bit / BITS));
        let mask = 1 << (bit % BITS);
        // Marks are stored inverted. Nothing is published by one, so no order is needed.
        word.load(Ordering::Relaxed) & mask != 0
            && word.fetch_and(!mask, Ordering::Relaxed) & mask != 0
    }
}

impl<const BLANK: usize> Bitmap<BLANK> {
    #[inline]
    pub fn prefetch_word(self, index: usize) {
        prefetch(self.address.wrapping_add(index * size_of::<usize>()));
    }

    #[inline]
    pub unsafe fn word(self, index: usize) -> usize {
        // SAFETY: as the caller promises.
        unsafe { *(self.address as *const usize).wrapping_add(index) ^ BLANK }
    }

    #[inline]
    pub unsafe fn set_word(self, index: usize, bits: usize) {
        // SAFETY: as in `word`.
        unsafe { *(self.address as *mut usize).wrapping_add(index) = bits ^ BLANK }
    }

    #[inline]
    pub unsafe fn get(self, bit: usize) -> bool {
        self.word(bit / BITS) >> (bit % BITS) & 1 != 0
    }

    /// Sets a bit, and returns whether it was clear.
    #[inline]
    pub unsafe fn insert(self, bit: usize) -> bool {
        let (word, mask) = (self.word(bit / BITS), 1 << (bit % BITS));
        if word & mask != 0 {
            return false;
        }
        self.set_word(bit / BITS, word ^ mask);
        true
    }

    pub unsafe fn remove(self, bit: usize) {
        self.set_word(bit / BITS, self.word(bit / BITS) & !(1 << (bit % BITS)));
    }

    pub unsafe fn clear(self, bits: Range<usize>) {
        (bits.start / BITS..bits.end / BITS).for_each(|index| self.set_word(index, 0));
    }

    pub unsafe fn fill(self, bits: Range<usize>) {
        (bits.start / BITS..bits.end / BITS).for_each(|index| self.set_word(index, usize::MAX));
    }

    pub unsafe fn is_clear(self, bits: Range<usize>) -> bool {
        (bits.start / BITS..bits.end / BITS).fold(0, |all, index| all | self.word(index)) == 0
    }

    /// The first set bit.
    pub unsafe fn first(self, bits: Range<usize>) -> Option<usize> {
        let mut unwanted = bits.start % BITS;
        (bits.start / BITS..bits.end / BITS).find_map(|index| {
            let word = self.word(index) >> unwanted << unwanted;
            unwanted = 0;
            (word != 0).then(|| index * BITS + word.trailing_zeros() as usize)
        })
    }

    /// The last set bit from `start`, a multiple of [`BITS`], up to and including `last`.
    pub unsafe fn last(self, start: usize, last: usize) -> Option<usize> {
        let mut unwanted = BITS - 1 - last % BITS;
        (start / BITS..=last / BITS).rev().find_map(|index| {
            let word = self.word(index) << unwanted >> unwanted;
            unwanted = 0;
            (word != 0).then(|| index * BITS + word.ilog2() as usize)
        })
    }

    pub unsafe fn ones(self, bits: Range<usize>) -> impl Iterator<Item = usize> {
        iter::successors(self.first(bits.clone()), move |bit| self.first(bit + 1..bits.end))
    }

    /// The start of the first aligned group of 16 clear bits.
    pub unsafe fn first_gap(self, bits: Range<usize>) -> Option<usize> {
        const LOW: usize = usize::MAX / 0xffff;
        let mut unwanted = (1 << (bits.start % BITS)) - 1;
        (bits.start / BITS..bits.end / BITS).find_map(|index| {
            let word = self.word(index) | unwanted;
            unwanted = 0;
            // Subtracting one borrows from the top of a group only if the group is zero.
            let gaps = word.wrapping_sub(LOW) & !word & (LOW << 15);
            (gaps != 0).then(|| index * BITS + gaps.trailing_zeros() as usize - 15)
        })
    }
}
