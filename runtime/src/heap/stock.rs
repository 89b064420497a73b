//! The windows that a thread has been given ahead of need, so that it seldom takes the heap's lock.

use super::allocate::Window;
use alloc::vec::Vec;
use core::ops::Range;

/// A thread gets one more each time that it runs out, up to this many.
const MOST_WINDOWS: usize = 16;

#[derive(Default)]
pub(super) struct Stock {
    /// The last is used first.
    pub ready: Vec<Range<usize>>,
    /// The runs of objects that the heap has yet to hear of.
    pub filled: Vec<Range<usize>>,
    /// The bytes beside those that were too few to use.
    pub wasted: usize,
    /// How many it was last given.
    given: usize,
}

impl Stock {
    /// How many to give it now.
    pub fn next_amount(&mut self) -> usize {
        self.given = MOST_WINDOWS.min(self.given + 1);
        self.given
    }

    /// Replaces the window, whose objects begin at `start`, by one whose first object has `bytes`.
    #[inline]
    pub fn open_next(
        &mut self,
        window: &mut Window,
        start: &mut usize,
        bytes: usize,
    ) -> Option<usize> {
        let mut next = self.ready.pop()?;
        while next.len() < bytes {
            self.wasted += next.len();
            next = self.ready.pop()?;
        }
        if window.limit != 0 {
            self.filled.push(*start..window.cursor);
            self.wasted += window.room();
        }
        (*window, *start) = (Window { cursor: next.start + bytes, limit: next.end }, next.start);
        Some(next.start)
    }

    pub fn unused_bytes(&self) -> usize {
        self.wasted + self.ready.iter().map(Range::len).sum::<usize>()
    }

    /// For a collection.
    pub fn give_up(&mut self) {
        self.wasted = self.unused_bytes();
        self.ready.clear();
        self.given /= 2;
    }
}
