//! A heap's addresses, cut into blocks.

use super::bitmap::{BITS, Marks};
use super::limit;
use super::segments::{FIRST_BYTES, HUGE_PAGE_BYTES, Segments, blocks_of};
use super::tables::{Block, Tables};
use crate::errors::Reserve;
use crate::object::{Object, WORD};
use alloc::vec::Vec;
use core::{marker::PhantomData, ops::Range};

pub(super) const BLOCK_BYTES: usize = 32 << 10;
pub(super) const BLOCK_WORDS: usize = BLOCK_BYTES / WORD;

/// What the error function may allocate once the heap is exhausted.
const RESERVE_BLOCKS: usize = (1 << 20) / BLOCK_BYTES;
/// The default limit takes some files to find, so a heap asks for it only beyond this size.
const SURE_BLOCKS: usize = (4 << 20) / BLOCK_BYTES;
/// Fewer addresses are not worth giving up.
const MIN_SURPLUS_BLOCKS: usize = (32 << 20) / BLOCK_BYTES;
const MAX_BYTES: usize = if WORD == 8 { (1_u64 << 42) as usize } else { 7 << 28 };

/// The marks of a space. It is small enough to live in registers. The tables cover all of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent<'a> {
    /// The index of the first word, negated.
    offset: usize,
    /// Words from the start of the first segment to the end of the last.
    words: usize,
    /// A bit per word, set at the start of each old object, and everywhere between segments.
    /// The barrier borrows those inside large objects.
    pub marks: Marks,
    space: PhantomData<&'a Tables>,
}

impl Extent<'_> {
    /// The word index of an object in the extent. Rotation sends tagged words out of range too.
    #[inline]
    pub fn index(self, word: usize) -> Option<usize> {
        let index = word.rotate_right(WORD.ilog2());
        (index.wrapping_add(self.offset) < self.words).then_some(index)
    }

    /// Whether `address` is in the extent or in the word just past it.
    #[inline]
    pub fn is_near(self, address: usize) -> bool {
        (address / WORD).wrapping_add(self.offset) <= self.words
    }

    /// Marks an object, and returns whether it is in this space and was not marked.
    ///
    /// # Safety
    /// A collection is running, which will scan the object. Other threads mark only if it is `SHARED`.
    #[inline]
    pub unsafe fn mark<const SHARED: bool>(self, object: Object) -> bool {
        // SAFETY: the index is in the extent.
        self.index(object.word()).is_some_and(|index| unsafe {
            if SHARED { self.marks.insert_atomically(index) } else { self.marks.insert(index) }
        })
    }

    /// Whether it is in this space and not marked: young, or after marking, dead.
    #[inline]
    pub fn is_unmarked(self, object: Object) -> bool {
        // SAFETY: the index is in the extent.
        self.index(object.word()).is_some_and(|index| !unsafe { self.marks.get(index) })
    }
}

/// The tables cover every segment and the block after it, and the extent is up to date with both.
#[derive(Default)]
pub(super) struct Space {
    segments: Segments,
    extent: Extent<'static>,
    pub blocks: Tables,
    /// How many blocks may be in use, besides the reserve, once that is known.
    limit: Option<usize>,
    /// How many blocks of the reserve may be used.
    opened: usize,
    /// How many blocks the segments have, how many of those take memory, and how many are in use.
    capacity: usize,
    resident: usize,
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

fn limit_for(bytes: usize) -> usize {
    bytes.min(MAX_BYTES).div_ceil(BLOCK_BYTES)
}

impl Space {
    pub fn new(max_bytes: Option<usize>) -> Self {
        Self { limit: max_bytes.map(limit_for), ..Self::default() }
    }

    #[inline]
    pub fn extent(&self) -> Extent<'_> {
        self.extent
    }

    pub fn set_reserve(&mut self, reserve: Reserve) {
        self.opened = match reserve {
            Reserve::Closed => 0,
            Reserve::Half => RESERVE_BLOCKS / 2,
            Reserve::Open => RESERVE_BLOCKS,
        };
    }

    pub fn used_bytes(&self) -> usize {
        self.used * BLOCK_BYTES
    }

    pub fn peak_bytes(&self) -> usize {
        self.peak * BLOCK_BYTES
    }

    /// Finds the limit, unless it is known.
    pub fn settle_limit(&mut self) -> usize {
        self.limit.get_or_insert_with(|| limit_for(limit::default_bytes()).max(SURE_BLOCKS));
        self.limit_bytes()
    }

    pub fn limit_bytes(&self) -> usize {
        self.limit.map_or(MAX_BYTES, |limit| limit * BLOCK_BYTES)
    }

    /// The block that `object` starts in, which is foreign for an immediate or a constant.
    #[inline]
    pub fn block_of(&self, object: Object) -> Block {
        self.extent
            .index(object.word())
            .map_or(Block::Foreign, |index| self.blocks[index / BLOCK_WORDS])
    }

    /// Every block's number, in order.
    pub fn numbers(&self) -> impl Iterator<Item = usize> + use<> {
        self.segments.blocks().collect::<Vec<_>>().into_iter().flatten()
    }

    /// Takes the lowest `count` free blocks in a row, which keeps the heap compact and the
    /// nursery in the cache. The first becomes `kind`.
    ///
    /// # Safety
    /// `kind` is `Small` for one block, or `Large` for `count`, which is not zero.
    pub unsafe fn take(&mut self, count: usize, kind: Block) -> Option<usize> {
        let used = self.used + count;
        if used > SURE_BLOCKS {
            self.settle_limit();
        }
        let most = self.limit.unwrap_or(SURE_BLOCKS) + RESERVE_BLOCKS;
        let spare = RESERVE_BLOCKS - self.opened;
        if used + spare > most {
            return None;
        }
        // The reserve gets its addresses in advance, in case the system has none left by then.
        let has_room = used + spare <= self.capacity || used <= FIRST_BYTES / BLOCK_BYTES;
        let first = match self.find_free(count) {
            Some(first) if has_room => first,
            _ => {
                self.grow(count, if has_room { 0 } else { spare }, most)?;
                self.find_free(count)?
            }
        };
        for (back, block) in (0..).zip(first..first + count) {
            // SAFETY: a free block is in a segment.
            unsafe { self.blocks.free().remove(block) };
            self.resident += usize::from(self.blocks[block] == Block::Released);
            self.blocks[block] = Block::Tail { back };
        }
        self.blocks[first] = kind;
        (self.used, self.peak) = (used, self.peak.max(used));
        // Gaps that are too small for a large object must not take the heap past its limit.
        if self.resident > most {
            self.release(0);
        }
        Some(first)
    }

    #[inline]
    fn next_free(&self, from: usize) -> Option<usize> {
        let (free, segments) = (self.blocks.free(), self.segments.blocks());
        let mut segments = segments.filter(|blocks| blocks.end > from);
        // SAFETY: the tables cover the segments, in whole words.
        segments
            .find_map(|it| unsafe { free.first(from.max(it.start)..it.end.next_multiple_of(BITS)) })
    }

    fn is_free(&self, block: usize) -> bool {
        matches!(self.blocks[block], Block::Free | Block::Released)
    }

    fn find_free(&mut self, count: usize) -> Option<usize> {
        self.lowest_free = self.next_free(self.lowest_free)?;
        if count == 1 { Some(self.lowest_free) } else { self.find_run(count) }
    }

    #[inline(never)]
    fn find_run(&mut self, count: usize) -> Option<usize> {
        let mut first = self.next_free(
            if count >= self.searched.0 { self.searched.1 } else { 0 }.max(self.lowest_free),
        )?;
        while let Some(taken) = (first..first + count).find(|&block| !self.is_free(block)) {
            first = self.next_free(taken)?;
        }
        self.searched = (count, first);
        Some(first)
    }

    /// Makes room for `count` blocks in a row and `spare` more. If it can, it grows by a quarter,
    /// up to `most` blocks.
    #[cold]
    fn grow(&mut self, count: usize, spare: usize, most: usize) -> Option<()> {
        let at_end = self.last_blocks(|block| self.is_free(block)).len();
        let needed = [(count + spare).saturating_sub(at_end), count + spare];
        let generous = (self.capacity / 4).min(most.saturating_sub(self.capacity));
        let mapping = [generous, 0].into_iter().find_map(|least| {
            let [in_place, apart] = needed.map(|blocks| blocks.max(least) * BLOCK_BYTES);
            let mapping = self.segments.find_room(in_place, apart)?;
            let new = blocks_of(&mapping);
            let old = self.segments.span().unwrap_or(new.clone());
            let span = old.start.min(new.start)..old.end.max(new.end);
            // SAFETY: the segments are covered, and in the span.
            unsafe { self.blocks.cover(span, self.segments.blocks()) }.map(|()| mapping)
        })?;
        let new = blocks_of(&mapping);
        self.segments.add(mapping);
        self.capacity += new.len();
        // SAFETY: the new blocks are covered, and hold nothing.
        unsafe {
            self.blocks.marks().clear(new.start * BLOCK_WORDS..new.end * BLOCK_WORDS);
            self.set_free(new, Block::Released);
        }
        self.update_extent();
        Some(())
    }

    /// The blocks at the end of the last segment that pass `test`.
    fn last_blocks(&self, test: impl Fn(usize) -> bool) -> Range<usize> {
        let last = self.segments.blocks().next_back().unwrap_or_default();
        last.end - last.clone().rev().take_while(|&block| test(block)).count()..last.end
    }

    fn update_extent(&mut self) {
        let span = self.segments.span().unwrap_or_default();
        let (offset, words) = ((span.start * BLOCK_WORDS).wrapping_neg(), span.len() * BLOCK_WORDS);
        self.extent = Extent { offset, words, marks: self.blocks.marks(), space: PhantomData };
    }

    /// # Safety
    /// The blocks are in a segment, and hold nothing that is alive.
    unsafe fn set_free(&mut self, blocks: Range<usize>, kind: Block) {
        self.lowest_free = self.lowest_free.min(blocks.start);
        self.searched = (0, 0);
        for block in blocks {
            self.blocks[block] = kind;
            // SAFETY: as the caller promises.
            unsafe { self.blocks.free().insert(block) };
        }
    }

    /// Frees a small block or a large object's blocks if nothing there is marked.
    ///
    /// # Safety
    /// Marking has just ended, and the allocator will not go on in this block.
    pub unsafe fn free_if_unmarked(&mut self, block: usize) -> bool {
        // SAFETY: as the caller promises, and a block that is in use is covered.
        unsafe {
            let count = match self.blocks[block] {
                Block::Small { .. } if self.extent.marks.is_clear(words_of(block)) => 1,
                Block::Large { blocks } if !self.extent.marks.get(block * BLOCK_WORDS) => {
                    blocks as usize
                }
                _ => return false,
            };
            self.set_free(block..block + count, Block::Free);
            self.used -= count;
            true
        }
    }

    /// The word indices at which old objects may start.
    pub fn marked_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.segments.blocks().flatten().filter_map(|block| match self.blocks[block] {
            Block::Small { .. } => Some(words_of(block)),
            Block::Large { .. } => Some(block * BLOCK_WORDS..block * BLOCK_WORDS + BITS),
            _ => None,
        })
    }

    /// The last old object that starts at or before `address`, if it could reach that far.
    pub fn old_object_before(&self, address: usize) -> Option<Object> {
        let index = self.extent.index(address / WORD * WORD)?;
        let block = index / BLOCK_WORDS;
        let head = |back: u32| (block - back as usize) * BLOCK_WORDS;
        let (start, last) = match self.blocks[block] {
            Block::Small { .. } => (head(0), index),
            Block::Large { .. } => (head(0), head(0)),
            Block::Tail { back } => (head(back), head(back)),
            Block::Foreign | Block::Free | Block::Released => return None,
        };
        // SAFETY: the block is covered, and a mark there is the start of an object.
        unsafe { Some(Object::from_word(self.extent.marks.last(start, last)? * WORD)) }
    }

    /// Gives the memory of free blocks back to the system, except for the first `keep_bytes`.
    pub fn release(&mut self, keep_bytes: usize) {
        let (mut from, mut to_keep) = (0, keep_bytes / BLOCK_BYTES);
        while let Some(start) = self.next_free(from) {
            from = start + (start..).take_while(|&block| self.is_free(block)).count();
            let kept = to_keep.min(from - start);
            let run = start + kept..from;
            to_keep -= kept;
            let resident = run.clone().filter(|&block| self.blocks[block] == Block::Free).count();
            if resident > 0 {
                self.resident -= resident;
                run.clone().for_each(|block| self.blocks[block] = Block::Released);
                // SAFETY: the blocks are free.
                unsafe { self.segments.release(run) };
            }
        }
    }

    /// Gives up the released addresses at the end, if they are most of the space.
    pub fn shrink(&mut self) {
        let idle = self.last_blocks(|block| self.blocks[block] == Block::Released);
        let kept = (idle.start + RESERVE_BLOCKS).next_multiple_of(HUGE_PAGE_BYTES / BLOCK_BYTES);
        let surplus = kept..idle.end;
        if surplus.len() > MIN_SURPLUS_BLOCKS.max(self.capacity / 2) {
            self.capacity -= surplus.len();
            // SAFETY: the blocks are free, and become foreign below.
            unsafe { self.segments.truncate(kept) };
            self.update_extent();
            // SAFETY: the tables still cover them.
            unsafe {
                self.extent.marks.fill(surplus.start * BLOCK_WORDS..surplus.end * BLOCK_WORDS)
            };
            for block in surplus {
                self.blocks[block] = Block::Foreign;
                // SAFETY: as above.
                unsafe { self.blocks.free().remove(block) };
            }
        }
    }
}
