//! Finding the room between the old objects of a block.

use super::space::{self, BLOCK_BYTES, BLOCK_WORDS, Space};
use super::{bitmap::Marks, end_of, tables::Block};
use crate::classes::Record;
use crate::object::{Object, WORD};
use core::ops::Range;

/// Smaller holes are worth a refill only when room is short.
pub(super) const MIN_HOLE_BYTES: usize = 16 * WORD;

/// Goes through the holes of one block after another.
#[derive(Default)]
pub(super) struct Lane {
    /// The addresses that are left of the current hole.
    pub hole: Range<usize>,
    /// The word indices of the block that come after the hole. They start in no old object.
    rest: Range<usize>,
}

impl Lane {
    pub fn in_free_block(block: usize) -> Self {
        Self { hole: block * BLOCK_BYTES..(block + 1) * BLOCK_BYTES, rest: 0..0 }
    }

    pub fn in_used_block(block: usize) -> Self {
        Self { hole: 0..0, rest: space::words_of(block) }
    }

    /// Moves to the block's next hole, if there is one. Unless it `is_exact`, it passes small ones.
    ///
    /// # Safety
    /// The heap's terms hold.
    pub unsafe fn next_hole(
        &mut self,
        space: &mut Space,
        records: &[Record],
        is_exact: bool,
    ) -> bool {
        let (marks, end) = (space.extent().marks, self.rest.end);
        let least = if is_exact { 2 * WORD } else { MIN_HOLE_BYTES };
        // SAFETY: the lane is in one of the space's blocks.
        unsafe {
            while let Some(start) = match is_exact {
                true => self.step_over_objects(marks, records),
                false => self.skip_to_gap(marks, records),
            } {
                self.rest.start = marks.first(start..end).unwrap_or(end);
                self.hole = start * WORD..self.rest.start * WORD;
                if self.hole.len() >= least {
                    if let Block::Small { holes } = &mut space.blocks[end / BLOCK_WORDS - 1] {
                        *holes += 1;
                    }
                    return true;
                }
            }
        }
        *self = Self::default();
        false
    }

    /// The word index of the next hole. This reads every object on the way.
    ///
    /// # Safety
    /// The heap's terms hold, and the marks are its own.
    unsafe fn step_over_objects(&self, marks: Marks, records: &[Record]) -> Option<usize> {
        let mut next = self.rest.start;
        while next < self.rest.end {
            // SAFETY: the block is covered, and a mark is the start of an object.
            unsafe {
                if !marks.get(next) {
                    return Some(next);
                }
                next = end_of(records, Object::from_word(next * WORD)) / WORD;
            }
        }
        None
    }

    /// The same, for a hole that shows as a gap in the marks. They tell only where objects start, so
    /// the hole begins where the object before the gap ends.
    ///
    /// # Safety
    /// As for [`Self::step_over_objects`].
    unsafe fn skip_to_gap(&self, marks: Marks, records: &[Record]) -> Option<usize> {
        // SAFETY: the block is covered, and a mark is the start of an object.
        unsafe {
            let gap = marks.first_gap(self.rest.clone())?;
            let before = marks.last(self.rest.end - BLOCK_WORDS, gap);
            let start = before.map_or(0, |it| end_of(records, Object::from_word(it * WORD)) / WORD);
            // Under stress, a collection may have cleared marks among what this lane has passed.
            Some(start.max(self.rest.start))
        }
    }
}
