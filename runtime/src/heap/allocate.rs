//! Finding room for new objects.

use super::holes::{Lane, MIN_HOLE_BYTES};
use super::space::{BLOCK_BYTES, Space};
use super::{Heap, barrier::Written, stock::Stock, tables::Block};
use crate::{classes::Record, errors::Reserve};
use alloc::{collections::VecDeque, vec::Vec};
use core::{mem, ops::Range};

/// Larger objects get blocks of their own, as long as there are any.
const MAX_MEDIUM_BYTES: usize = BLOCK_BYTES / 2;
/// Larger objects do not make the window give up a hole that they do not fit.
const MAX_SMALL_BYTES: usize = 512;
/// The most that a window holds, which bounds the walk to an object that the stack points into.
const RUN_BYTES: usize = 16 << 10;
/// How many blocks with only too small holes a request visits before it takes a free one.
const MAX_VISITS: usize = 4;
/// Allocation in a block with more holes than this is slowed by refills.
const MANY_HOLES: u32 = 16;

/// Where generated code allocates without a call.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Window {
    pub cursor: usize,
    pub limit: usize,
}

impl Window {
    pub fn room(&self) -> usize {
        self.limit - self.cursor
    }

    #[inline]
    pub fn bump(&mut self, bytes: usize) -> Option<usize> {
        (self.room() >= bytes).then(|| {
            self.cursor += bytes;
            self.cursor - bytes
        })
    }
}

/// The rest of what each thread has of the heap.
#[derive(Default)]
pub(crate) struct Local {
    /// For small objects and for medium ones.
    lanes: [Lane; 2],
    /// Where the objects in the window start.
    window_start: usize,
    stock: Stock,
    /// How far the thread may take the heap past its limit.
    pub reserve: Reserve,
    pub(super) written: Written,
}

impl Local {
    /// For after another thread's collection.
    pub fn start_afresh(&mut self) {
        self.lanes = Default::default();
    }

    /// Room for what does not fit the window, if that takes nothing more from the heap.
    #[inline]
    pub fn allocate(&mut self, window: &mut Window, bytes: usize) -> Option<usize> {
        (bytes <= MAX_SMALL_BYTES)
            .then(|| self.stock.open_next(window, &mut self.window_start, bytes))?
    }

    /// What the heap has handed out and the thread has not used.
    pub fn unused_bytes(&self, window: &Window) -> usize {
        window.room() + self.stock.unused_bytes()
    }
}

/// What has been handed out since the last collection.
#[derive(Default)]
pub(super) struct Usage {
    pub bytes: usize,
    pub runs: usize,
    pub holes: usize,
    /// How many threads have had a window, once they are retired.
    pub threads: usize,
    /// How many more stacks coroutines have taken than they have given back.
    pub stacks: usize,
}

#[derive(Default)]
pub(super) struct Allocator {
    /// Each is filled with young objects from end to end.
    pub runs: Vec<Range<usize>>,
    /// The blocks that may hold young objects.
    visited: Vec<usize>,
    /// Blocks that have old objects and may have holes. The last is used first.
    recyclable: VecDeque<usize>,
    /// Whether room is so short that even the smallest holes are filled.
    pub is_thrifty: bool,
    pub usage: Usage,
}

impl Heap {
    /// Room for what does not fit the window. It never collects, and gives `None` if the heap would
    /// have to grow past its limit.
    ///
    /// # Safety
    /// The heap's terms hold.
    pub unsafe fn allocate(
        &mut self,
        (window, local): (&mut Window, &mut Local),
        records: &[Record],
        bytes: usize,
    ) -> Option<usize> {
        let Self { allocator, space, .. } = self;
        space.set_reserve(local.reserve);
        if bytes > MAX_MEDIUM_BYTES {
            // SAFETY: as the caller promises.
            let own_blocks = unsafe { allocator.allocate_large(space, bytes) };
            if own_blocks.is_some() || bytes > BLOCK_BYTES {
                return own_blocks;
            }
        }
        // SAFETY: as the caller promises.
        unsafe { allocator.close(window, local) };
        let is_medium = bytes > MAX_SMALL_BYTES && bytes > local.lanes[0].hole.len();
        if local.lanes[usize::from(is_medium)].hole.len() < bytes {
            // SAFETY: as the caller promises.
            unsafe {
                allocator.find_hole(space, records, &mut local.lanes[usize::from(is_medium)], bytes)
            }?;
        }
        let hole = &mut local.lanes[usize::from(is_medium)].hole;
        let start = hole.start;
        // Under stress there is no window, so that every allocation comes here.
        if is_medium || self.policy.is_stressed() {
            hole.start += bytes;
            // SAFETY: as the caller promises.
            unsafe { allocator.add_run(start..start + bytes) };
        } else {
            hole.start = hole.end.min(start + bytes.max(RUN_BYTES));
            *window = Window { cursor: start + bytes, limit: hole.start };
            local.window_start = start;
            allocator.usage.bytes += window.limit - start;
        }
        Some(start)
    }

    /// Gives a thread its next few windows, unless room is short.
    ///
    /// # Safety
    /// The heap's terms hold.
    pub unsafe fn stock_up(&mut self, local: &mut Local, records: &[Record]) {
        let Self { allocator, space, .. } = self;
        let Local { lanes: [lane, _], stock, reserve, .. } = local;
        let is_short = allocator.is_thrifty || *reserve != Reserve::Closed;
        if is_short || self.policy.is_stressed() || !stock.ready.is_empty() {
            return;
        }
        for _ in 0..stock.next_amount() {
            // SAFETY: as the caller promises.
            let has_hole = lane.hole.len() >= MIN_HOLE_BYTES
                || unsafe { allocator.find_hole(space, records, lane, MIN_HOLE_BYTES) }.is_some();
            if !has_hole {
                break;
            }
            let window = lane.hole.start..lane.hole.end.min(lane.hole.start + RUN_BYTES);
            lane.hole.start = window.end;
            allocator.usage.bytes += window.len();
            stock.ready.push(window);
        }
        stock.ready.reverse();
    }

    /// Takes in what a thread has done since the last collection, for the next.
    ///
    /// # Safety
    /// The heap's terms hold.
    pub unsafe fn retire(&mut self, window: &mut Window, local: &mut Local) {
        self.allocator.usage.threads += usize::from(window.limit != 0);
        // SAFETY: as the caller promises.
        unsafe {
            self.allocator.close(window, local);
            local.stock.give_up();
            self.allocator.usage.bytes -= mem::take(&mut local.stock.wasted);
            self.take_written(&mut local.written);
        }
    }
}

/// The collecting thread's part, and whether it is to go on where it was.
type Onward<'a> = (&'a mut Local, bool);

impl Allocator {
    /// # Safety
    /// The heap's terms hold.
    unsafe fn add_run(&mut self, run: Range<usize>) {
        self.usage.bytes += run.len();
        self.usage.runs += 1;
        self.runs.push(run);
    }

    /// Records the thread's objects as runs, and returns the rest of its window to where it came from.
    ///
    /// # Safety
    /// The heap's terms hold.
    unsafe fn close(&mut self, window: &mut Window, local: &mut Local) {
        let (Window { cursor, limit }, stock) = (mem::take(window), &mut local.stock);
        self.usage.runs += stock.filled.len();
        self.runs.append(&mut stock.filled);
        if limit == 0 {
            return;
        }
        self.usage.runs += 1;
        self.runs.push(local.window_start..cursor);
        let hole = &mut local.lanes[0].hole;
        // The end of one block is the start of the next, which a run must not cross.
        if hole.start == limit && (hole.end == limit || !limit.is_multiple_of(BLOCK_BYTES)) {
            self.usage.bytes -= limit - cursor;
            hole.start = cursor;
        } else {
            stock.ready.push(cursor..limit);
        }
    }

    /// # Safety
    /// The heap's terms hold.
    unsafe fn allocate_large(&mut self, space: &mut Space, bytes: usize) -> Option<usize> {
        let count = bytes.div_ceil(BLOCK_BYTES);
        // SAFETY: the kind has the count.
        let block =
            unsafe { space.take(count, Block::Large { blocks: u32::try_from(count).ok()? }) }?;
        let start = block * BLOCK_BYTES;
        self.visited.push(block);
        // SAFETY: as the caller promises.
        unsafe { self.add_run(start..start + bytes) };
        Some(start)
    }

    /// # Safety
    /// The heap's terms hold.
    unsafe fn find_hole(
        &mut self,
        space: &mut Space,
        records: &[Record],
        lane: &mut Lane,
        bytes: usize,
    ) -> Option<()> {
        // The marks alone are sure to show a hole only from this size on.
        let is_exact = self.is_thrifty && bytes < 2 * MIN_HOLE_BYTES;
        let mut visits = 0;
        loop {
            let mut has_holes = false;
            // SAFETY: as the caller promises.
            while unsafe { lane.next_hole(space, records, is_exact) } {
                self.usage.holes += 1;
                has_holes = true;
                if lane.hole.len() >= bytes {
                    return Some(());
                }
            }
            visits += usize::from(has_holes);
            let wants_free = visits >= MAX_VISITS || self.recyclable.is_empty();
            // SAFETY: it is one block.
            if wants_free && let Some(block) = unsafe { space.take(1, Block::Small { holes: 1 }) } {
                *lane = Lane::in_free_block(block);
                self.visited.push(block);
                return Some(());
            }
            let block = self.recyclable.pop_back()?;
            space.blocks[block] = Block::Small { holes: 0 };
            *lane = Lane::in_used_block(block);
            self.visited.push(block);
        }
    }

    /// Starts a new cycle after marking, and returns the block that must stay as it is.
    ///
    /// With `go_on`, the collecting thread continues where it was, so that poison is not overwritten at once.
    ///
    /// # Safety
    /// The heap's terms hold. Marking has just ended.
    unsafe fn restart(&mut self, (local, go_on): Onward) -> Option<usize> {
        self.runs.clear();
        self.usage = Usage::default();
        let [small, _] = mem::take(&mut local.lanes);
        if !go_on || small.hole.is_empty() {
            return None;
        }
        let block = small.hole.start / BLOCK_BYTES;
        local.lanes[0] = small;
        Some(block)
    }

    /// Sorts the blocks that a minor collection has looked at. With `room_to_spare`, those with
    /// many holes rest until the next full one.
    ///
    /// # Safety
    /// The heap's terms hold. Marking has just ended.
    pub unsafe fn sweep_young(&mut self, space: &mut Space, onward: Onward, room_to_spare: bool) {
        // SAFETY: as the caller promises.
        let current = unsafe { self.restart(onward) };
        for block in self.visited.drain(..).rev() {
            // SAFETY: marking has ended, and no lane is in this block.
            if Some(block) == current || unsafe { space.free_if_unmarked(block) } {
                continue;
            }
            match space.blocks[block] {
                Block::Small { holes: 1..=MANY_HOLES } => self.recyclable.push_back(block),
                Block::Small { holes: 1.. } if !room_to_spare => self.recyclable.push_front(block),
                _ => {}
            }
        }
        self.visited.extend(current);
    }

    /// # Safety
    /// The heap's terms hold. Marking has just ended.
    pub unsafe fn sweep_all(&mut self, space: &mut Space, onward: Onward) {
        // SAFETY: as the caller promises.
        let current = unsafe { self.restart(onward) };
        self.recyclable.clear();
        for block in space.numbers().filter(|&block| Some(block) != current) {
            // SAFETY: marking has ended, and no lane is in this block.
            if !unsafe { space.free_if_unmarked(block) }
                && matches!(space.blocks[block], Block::Small { .. })
            {
                self.recyclable.push_front(block);
            }
        }
        self.visited.clear();
        self.visited.extend(current);
    }
}
