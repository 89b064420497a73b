//! One stretch of address space, cut into blocks.

use super::bitmap::{BITS, Bitmap};
use crate::object::{Object, WORD};
use crate::sys::memory::{self, Mapping};
use alloc::vec::Vec;
use core::ops::Range;

pub(super) const BLOCK_BYTES: usize = 32 << 10;
pub(super) const BLOCK_WORDS: usize = BLOCK_BYTES / WORD;
/// The words that one dirty bit of a large object stands for.
pub(super) const CARD_WORDS: usize = 32;

const HUGE_PAGE_BYTES: usize = 2 << 20;
/// The start of the space has small pages, so that a short program does not clear a huge one.
const SMALL_PAGE_BYTES: usize = 256 << 10;
/// What the error function may allocate once the heap is exhausted.
const RESERVE_BLOCKS: usize = (1 << 20) / BLOCK_BYTES;
const DEFAULT_MAX_BYTES: usize = if WORD == 8 { MAX_SPACE_BYTES } else { 1 << 30 };
const MAX_SPACE_BYTES: usize = if WORD == 8 { (1_u64 << 42) as usize } else { 7 << 28 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Block {
    /// It may still take memory.
    Free,
    /// Free, and given back to the system.
    Released,
    /// It holds small objects, and the allocator found this many holes on its last visit.
    Small { holes: u32 },
    /// One object starts here and takes this many blocks.
    Large { blocks: u32 },
    /// Part of the large object that starts in block `head`.
    Tail { head: u32 },
}

/// Maps addresses to word indices and marks. It is small enough to live in registers.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    base: usize,
    /// Words in the blocks that have ever been used.
    words: usize,
    /// A bit per word, set at the start of each old object.
    pub marks: Bitmap,
}

impl Extent {
    /// The word index of an object in this space. Rotation sends tagged words out of range too.
    #[inline]
    pub fn index(self, object: Object) -> Option<usize> {
        let index = object.0.wrapping_sub(self.base).rotate_right(WORD.ilog2());
        (index < self.words).then_some(index)
    }

    #[inline]
    pub fn address(self, index: usize) -> usize {
        self.base + index * WORD
    }

    /// The index of the word that holds the byte at `address`, which is not below the space.
    #[inline]
    pub fn index_of_byte(self, address: usize) -> usize {
        (address - self.base) / WORD
    }

    /// Whether `address` is in the space or just past it.
    #[inline]
    pub fn is_near(self, address: usize) -> bool {
        address.wrapping_sub(self.base) <= self.words * WORD
    }

    /// Marks an object, and returns whether it is in this space and was not marked.
    #[inline]
    pub fn mark(self, object: Object) -> bool {
        self.index(object).is_some_and(|index| self.marks.insert(index))
    }

    /// Whether it is in this space and not marked: young, or after marking, dead.
    #[inline]
    pub fn is_unmarked(self, object: Object) -> bool {
        self.index(object).is_some_and(|index| !self.marks.get(index))
    }
}

pub(super) struct Space {
    mapping: Option<Mapping>,
    pub extent: Extent,
    /// A bit per card, set while the card is remembered.
    pub cards: Bitmap,
    /// A bit per block, set if it is free.
    free: Bitmap,
    pub blocks: Vec<Block>,
    capacity: usize,
    max_bytes: Option<usize>,
    /// How many blocks may be in use, besides the reserve.
    limit: usize,
    pub reserve_is_open: bool,
    used: usize,
    peak: usize,
    /// No block below this is free.
    lowest_free: usize,
    /// No run of at least `.0` free blocks starts below block `.1`.
    searched: (usize, usize),
}

/// The word indices of a block.
pub(super) fn words_of(block: usize) -> Range<usize> {
    block * BLOCK_WORDS..(block + 1) * BLOCK_WORDS
}

impl Space {
    pub fn new(max_bytes: Option<usize>) -> Self {
        Self {
            mapping: None,
            extent: Extent::default(),
            cards: Bitmap::default(),
            free: Bitmap::default(),
            blocks: Vec::new(),
            capacity: 0,
            max_bytes,
            limit: 0,
            reserve_is_open: false,
            used: 0,
            peak: 0,
            lowest_free: 0,
            searched: (0, 0),
        }
    }

    pub fn used_bytes(&self) -> usize {
        self.used * BLOCK_BYTES
    }

    pub fn peak_bytes(&self) -> usize {
        self.peak * BLOCK_BYTES
    }

    pub fn limit_bytes(&self) -> usize {
        self.limit * BLOCK_BYTES
    }

    /// Settles for less address space if the system refuses.
    #[cold]
    fn map(&mut self) -> Option<()> {
        // Some memory is left over, so that the program hears of exhaustion before the kernel acts.
        let default = || (memory::physical_bytes() / 4 * 3).min(DEFAULT_MAX_BYTES);
        let max = self.max_bytes.unwrap_or_else(default);
        // Under a set limit, spare addresses keep gaps from standing in a large object's way.
        let wanted = if self.max_bytes.is_some() { max.saturating_mul(2) } else { max };
        let mut capacity = wanted.min(MAX_SPACE_BYTES).div_ceil(BLOCK_BYTES) + 2 * RESERVE_BLOCKS;
        let table_bytes = |bits: usize| bits.div_ceil(BITS) * WORD;
        let (mapping, [marks, cards, _]) = loop {
            let words = capacity * BLOCK_WORDS;
            let tables = [words, words / CARD_WORDS, capacity].map(table_bytes);
            let bytes = tables.iter().sum::<usize>() + HUGE_PAGE_BYTES + words * WORD;
            match Mapping::new(bytes) {
                Some(mapping) => break (mapping, tables),
                None if capacity > 4 * RESERVE_BLOCKS => capacity /= 2,
                None => return None,
            }
        };
        let huge = (mapping.start() + SMALL_PAGE_BYTES).next_multiple_of(HUGE_PAGE_BYTES);
        let base = huge - SMALL_PAGE_BYTES;
        let end = base + capacity * BLOCK_BYTES;
        mapping.prefer_huge_pages(huge..end);
        self.extent = Extent { base, words: 0, marks: Bitmap { address: end } };
        self.cards = Bitmap { address: end + marks };
        self.free = Bitmap { address: end + marks + cards };
        self.limit = max.div_ceil(BLOCK_BYTES).min(capacity - RESERVE_BLOCKS);
        (self.mapping, self.capacity) = (Some(mapping), capacity);
        Some(())
    }

    /// Takes the lowest `count` free blocks in a row, which keeps the heap compact and the
    /// nursery in the cache. The first becomes `kind`.
    pub fn take(&mut self, count: usize, kind: Block) -> Option<usize> {
        if self.mapping.is_none() {
            self.map()?;
        }
        if self.used + count > self.limit + if self.reserve_is_open { RESERVE_BLOCKS } else { 0 } {
            return None;
        }
        let first = self.find_free(count);
        if first + count > self.blocks.len() {
            if first + count > self.capacity {
                return None;
            }
            self.blocks.resize(first + count, Block::Released);
            self.extent.words = self.blocks.len() * BLOCK_WORDS;
        }
        for block in first..first + count {
            self.free.remove(block);
            self.blocks[block] = Block::Tail { head: first as u32 };
        }
        self.blocks[first] = kind;
        self.used += count;
        self.peak = self.peak.max(self.used);
        Some(first)
    }

    /// The run may reach past the blocks that have been used so far.
    fn find_free(&mut self, count: usize) -> usize {
        let (free, end) = (self.free, self.blocks.len());
        let next_free = |from| free.first(from..end.next_multiple_of(BITS)).unwrap_or(end);
        self.lowest_free = next_free(self.lowest_free);
        if count == 1 {
            return self.lowest_free;
        }
        let mut first = next_free(
            if count >= self.searched.0 { self.searched.1 } else { 0 }.max(self.lowest_free),
        );
        while let Some(taken) = (first..end.min(first + count)).find(|&block| !free.get(block)) {
            first = next_free(taken);
        }
        self.searched = (count, first);
        first
    }

    /// Frees a small block or a large object's blocks if nothing there is marked.
    pub fn free_if_unmarked(&mut self, block: usize) -> bool {
        let count = match self.blocks[block] {
            Block::Small { .. } if self.extent.marks.is_clear(words_of(block)) => 1,
            Block::Large { blocks } if !self.extent.marks.get(block * BLOCK_WORDS) => {
                blocks as usize
            }
            _ => return false,
        };
        for block in block..block + count {
            self.blocks[block] = Block::Free;
            self.free.insert(block);
        }
        self.used -= count;
        self.lowest_free = self.lowest_free.min(block);
        self.searched = (0, 0);
        true
    }

    /// The word indices at which old objects may start.
    pub fn marked_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.blocks.iter().enumerate().filter_map(|(block, kind)| match kind {
            Block::Small { .. } => Some(words_of(block)),
            Block::Large { .. } => Some(block * BLOCK_WORDS..block * BLOCK_WORDS + BITS),
            _ => None,
        })
    }

    /// The last old object that starts at or before `address`, if it could reach that far.
    pub fn old_object_before(&self, address: usize) -> Option<Object> {
        let index = self.extent.index(Object(address / WORD * WORD))?;
        let block = index / BLOCK_WORDS;
        let (start, last) = match self.blocks[block] {
            Block::Small { .. } => (block * BLOCK_WORDS, index),
            Block::Large { .. } => (block * BLOCK_WORDS, block * BLOCK_WORDS),
            Block::Tail { head } => (head as usize * BLOCK_WORDS, head as usize * BLOCK_WORDS),
            Block::Free | Block::Released => return None,
        };
        Some(Object(self.extent.address(self.extent.marks.last(start, last)?)))
    }

    /// Gives free blocks back to the system, except for the first `keep_bytes` of them.
    pub fn release(&mut self, keep_bytes: usize) {
        let Some(mapping) = &mut self.mapping else { return };
        let is_free = |kind: &Block| matches!(kind, Block::Free | Block::Released);
        let mut free = (0..self.blocks.len()).filter(|&block| is_free(&self.blocks[block]));
        let Some(mut block) = free.nth(keep_bytes / BLOCK_BYTES) else { return };
        for run in self.blocks[block..].chunk_by_mut(|a, b| is_free(a) == is_free(b)) {
            if run.contains(&Block::Free) {
                let start = self.extent.address(block * BLOCK_WORDS);
                mapping.release(start..start + run.len() * BLOCK_BYTES);
                run.fill(Block::Released);
            }
            block += run.len();
        }
    }
}
