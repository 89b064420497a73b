//! The addresses that a heap has reserved, and where it looks for more.
//!
//! A heap starts far below the addresses that the kernel hands out, where it can usually grow in
//! place. It steps over whatever is in its way, and as a last resort takes any addresses at all.

use super::space::BLOCK_BYTES;
use crate::object::scatter;
use crate::sys::memory::{self, Mapping};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicUsize, Ordering};
use core::{iter, ops::Range};

pub(super) const HUGE_PAGE_BYTES: usize = 2 << 20;
/// A heap starts with this much in small pages, so that a short program does not clear a huge one.
pub(super) const FIRST_BYTES: usize = 256 << 10;

/// Runs of whole blocks, in order, of which no two touch.
#[derive(Default)]
pub(super) struct Segments(Vec<Mapping>);

pub(super) fn blocks_of(mapping: &Mapping) -> Range<usize> {
    mapping.start() / BLOCK_BYTES..mapping.end() / BLOCK_BYTES
}

impl Segments {
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + Clone {
        self.0.iter().map(blocks_of)
    }

    /// From the first block to the last, with whatever lies between the segments.
    pub fn span(&self) -> Option<Range<usize>> {
        Some(self.blocks().next()?.start..self.blocks().next_back()?.end)
    }

    /// New addresses: at least `in_place` bytes that continue the last segment, or else at least
    /// `apart` bytes.
    pub fn find_room(&self, in_place: usize, apart: usize) -> Option<Mapping> {
        let small = if self.0.is_empty() { FIRST_BYTES } else { 0 };
        let round =
            |bytes: usize| small + bytes.saturating_sub(small).next_multiple_of(HUGE_PAGE_BYTES);
        // Above this lies the room that the main stack grows into.
        let ceiling = memory::usual_address()?;
        let start = self.0.last().map_or_else(|| first_address(ceiling), Mapping::end);
        let gaps = iter::successors(Some(HUGE_PAGE_BYTES), |gap| gap.checked_mul(2));
        let mapping = iter::once((0, round(in_place)))
            .chain(gaps.map(|gap| (gap, round(apart))))
            .take_while(|&(gap, bytes)| gap.saturating_add(bytes) <= ceiling.saturating_sub(start))
            .find_map(|(gap, bytes)| Mapping::at(start + gap, bytes))
            .or_else(|| Mapping::aligned(round(apart), BLOCK_BYTES))?;
        if mapping.start() + small < mapping.end() {
            mapping.prefer_huge_pages(mapping.start() + small..mapping.end());
        }
        Some(mapping)
    }

    pub fn add(&mut self, mapping: Mapping) {
        let index = self.0.partition_point(|other| other.start() < mapping.start());
        self.0.insert(index, mapping);
        self.0.dedup_by(|next, before| before.absorb(next));
    }

    /// Gives the memory of some blocks of one segment back to the system.
    ///
    /// # Safety
    /// They are free.
    pub unsafe fn release(&mut self, blocks: Range<usize>) {
        let index = self.0.partition_point(|segment| blocks_of(segment).end <= blocks.start);
        // SAFETY: as the caller promises.
        unsafe { self.0[index].release(blocks.start * BLOCK_BYTES..blocks.end * BLOCK_BYTES) };
    }

    /// Gives up the addresses of the last segment from `block` on.
    ///
    /// # Safety
    /// They are free, and will not be handed out.
    pub unsafe fn truncate(&mut self, block: usize) {
        self.0.last_mut().into_iter().for_each(|last| drop(last.split_off(block * BLOCK_BYTES)));
    }
}

/// Heaps are scattered, so that each has room above it. So are those of other copies of this code.
/// They start above half way, where on a 32-bit target no ASCII text on the stack points into them.
fn first_address(ceiling: usize) -> usize {
    static HEAPS: AtomicUsize = AtomicUsize::new(0);
    let seed = (&raw const HEAPS).addr().wrapping_add(HEAPS.fetch_add(1, Ordering::Relaxed));
    let pages = (ceiling / 16 / HUGE_PAGE_BYTES).max(1);
    (9 * pages + scatter(seed as u64) % pages) * HUGE_PAGE_BYTES - FIRST_BYTES
}
