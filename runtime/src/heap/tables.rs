//! What a heap knows about each of its blocks and words.
//!
//! Each is numbered by its address over its size. The tables also cover the addresses between a
//! heap's segments, where they are never written and so take no memory: zero reads as a foreign
//! block that is not free, with every mark set. So the marker passes over whatever lives there.

use super::bitmap::{BITS, Bitmap, Marks};
use super::space::BLOCK_WORDS;
use crate::{object::WORD, sys::memory::Mapping};
use core::ops::{Index, IndexMut, Range};
use core::ptr;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum Block {
    /// Not this heap's.
    Foreign = 0,
    /// It may still take memory.
    Free,
    /// Free, and takes no memory.
    Released,
    /// It holds small objects, and the allocator found this many holes on its last visit.
    Small { holes: u32 },
    /// One object starts here and takes this many blocks.
    Large { blocks: u32 },
    /// Part of the large object that starts this many blocks earlier.
    Tail { back: u32 },
}

/// The bytes that each table has for a group of [`BITS`] blocks.
const GROUP_BYTES: [usize; 3] = [BITS * size_of::<Block>(), WORD, BLOCK_WORDS * WORD];

#[derive(Default)]
pub(super) struct Tables {
    _mapping: Option<Mapping>,
    covered: Range<usize>,
    /// Where each table would start if it covered address zero.
    origins: [usize; 3],
}

impl Tables {
    /// Makes sure that `span` and the block after it are covered, and keeps what is known about
    /// the blocks in `known`. Earlier views of the bitmaps are then void.
    ///
    /// # Safety
    /// `known` is covered already, and lies in `span`.
    pub unsafe fn cover(
        &mut self,
        span: Range<usize>,
        known: impl Iterator<Item = Range<usize>>,
    ) -> Option<()> {
        if self.covered.start <= span.start && span.end < self.covered.end {
            return Some(());
        }
        // With as much again to grow into.
        let first = span.start / BITS;
        let groups = 2 * (span.end.div_ceil(BITS) - first) + 1;
        let mapping = Mapping::new(groups * GROUP_BYTES.iter().sum::<usize>())?;
        let mut next = mapping.start();
        let origins = GROUP_BYTES.map(|bytes| {
            next += groups * bytes;
            next.wrapping_sub((first + groups) * bytes)
        });
        for blocks in known {
            let groups = blocks.start / BITS..blocks.end.div_ceil(BITS);
            for (table, bytes) in GROUP_BYTES.into_iter().enumerate() {
                let [from, to] = [self.origins[table], origins[table]]
                    .map(|origin| origin.wrapping_add(groups.start * bytes) as *mut u8);
                // SAFETY: the old tables and the new ones both cover these blocks.
                unsafe { ptr::copy_nonoverlapping(from, to, groups.len() * bytes) };
            }
        }
        let covered = first * BITS..(first + groups) * BITS;
        *self = Self { _mapping: Some(mapping), covered, origins };
        Some(())
    }

    /// A bit per block, set if it is free.
    pub fn free(&self) -> Bitmap {
        Bitmap { address: self.origins[1] }
    }

    pub fn marks(&self) -> Marks {
        Marks { address: self.origins[2] }
    }

    #[inline]
    fn entry(&self, block: usize) -> *mut Block {
        assert!(self.covered.contains(&block));
        self.origins[0].wrapping_add(block * size_of::<Block>()) as *mut Block
    }
}

impl Index<usize> for Tables {
    type Output = Block;

    #[inline]
    fn index(&self, block: usize) -> &Block {
        // SAFETY: the entry is in the mapping, and zeros are a `Block`.
        unsafe { &*self.entry(block) }
    }
}

impl IndexMut<usize> for Tables {
    #[inline]
    fn index_mut(&mut self, block: usize) -> &mut Block {
        // SAFETY: as in `index`.
        unsafe { &mut *self.entry(block) }
    }
}
