//! The coroutines that have stacks. A stack is read only if its coroutine is reachable, and by a
//! minor collection only if that has run since the last.

use super::{Heap, space::Extent};
use crate::coroutines::{COST_BYTES, Coroutine, Stacks};
use crate::views::View;
use alloc::vec::Vec;
use core::ops::Range;

/// So many stacks are granted without asking how much memory there is.
const SURE_STACKS: usize = 16;

pub(super) struct Coroutines {
    stacks: Stacks,
    /// Those that had a stack at a collection. The first `old` have survived one.
    all: Vec<Coroutine>,
    old: usize,
    /// For the collection that is running, those that have run since the last.
    resumed: Vec<Coroutine>,
}

impl Coroutines {
    pub fn new(stack_bytes: Option<usize>) -> Self {
        Self { stacks: Stacks::new(stack_bytes), all: Vec::new(), old: 0, resumed: Vec::new() }
    }

    /// Those whose stacks a collection may read.
    pub fn due(&self, full: bool) -> &[Coroutine] {
        if full { &self.all } else { &self.resumed }
    }

    /// Frees the stacks of those that are not marked, and returns how many of those that it has
    /// looked at keep theirs.
    ///
    /// # Safety
    /// Marking has just ended, and the extent is their heap's.
    pub unsafe fn sweep(&mut self, extent: Extent, full: bool) -> usize {
        let start = if full { 0 } else { self.old };
        // SAFETY: all threads are stopped, and one that runs is marked.
        let has_ended = |coroutine: &mut Coroutine| unsafe {
            if extent.is_unmarked(coroutine.object()) {
                coroutine.free(&mut self.stacks);
            }
            coroutine.side().is_none()
        };
        self.all.extract_if(start.., has_ended).for_each(drop);
        self.resumed.clear();
        self.old = self.all.len();
        self.old - start
    }
}

impl Heap {
    /// `None` if the stacks alone would take the heap past its limit, or there are no addresses.
    pub fn take_stack(&mut self) -> Option<Range<usize>> {
        let in_use = self.coroutines.stacks.in_use;
        if in_use >= SURE_STACKS && in_use >= self.space.settle_limit() / COST_BYTES {
            return None;
        }
        self.allocator.usage.stacks += 1;
        self.coroutines.stacks.take()
    }

    /// # Safety
    /// As for [`Coroutine::free`], and it is this heap's.
    pub unsafe fn free_coroutine(&mut self, coroutine: Coroutine) {
        self.allocator.usage.stacks = self.allocator.usage.stacks.saturating_sub(1);
        // SAFETY: as the caller promises.
        unsafe { coroutine.free(&mut self.coroutines.stacks) }
    }

    /// Those that have had a stack at a collection.
    #[cfg(not(milkwood_standalone))]
    pub fn started_coroutines(&self) -> Vec<crate::object::Object> {
        self.coroutines.all.iter().map(|it| it.object()).collect()
    }

    /// # Safety
    /// A collection follows at once. It `is_new` unless this has been called for it before.
    pub unsafe fn note_resumed(&mut self, coroutine: Coroutine, is_new: bool) {
        self.coroutines.resumed.push(coroutine);
        self.coroutines.all.extend(is_new.then_some(coroutine));
    }
}

impl Drop for Coroutines {
    fn drop(&mut self) {
        // SAFETY: the heap's blocks are still there, and its program has ended.
        self.all.iter().for_each(|coroutine| unsafe { coroutine.free(&mut self.stacks) });
    }
}
