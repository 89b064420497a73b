//! The bounds of a thread's stack, and the limits that generated code tests.

use crate::sys::stack::{MappedStack, USUAL_BYTES};
use crate::sys::{self, cgroup, memory};
use crate::{Failure, errors::Reserve};
use alloc::format;
use core::ops::Range;

/// The most that is used of a thread's stack, so that endless recursion still ends in an error.
const MAX_BYTES: usize = if usize::BITS == 64 { 1 << 30 } else { 1 << 28 };
/// Below every limit, for leaf frames, the runtime and the C library.
const SLACK_BYTES: Range<usize> = 32 << 10..128 << 10;
/// Between the two limits, for the error function and the cleanups that its exit runs.
const MAX_RESERVE_BYTES: usize = 256 << 10;
/// Leaves room for the slack.
const MIN_CHOSEN_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Default)]
pub(crate) struct Stack {
    bottom: usize,
    pub top: usize,
    /// The usual limit.
    pub limit: usize,
    /// The limit while an exhaustion is being handled.
    reserve_limit: usize,
}

impl Stack {
    /// That of the calling thread. If it is unknown, it contains nothing and limits nothing.
    pub fn current() -> Self {
        let here = pointer();
        let Some(bounds) = sys::stack::bounds(here, MAX_BYTES) else { return Self::default() };
        let memory = || memory::physical_bytes().min(cgroup::memory_limit(b""));
        Self::new(affordable(bounds, here, memory))
    }

    pub fn new(bounds: Range<usize>) -> Self {
        let bytes = bounds.len();
        let slack = (bytes / 64).clamp(SLACK_BYTES.start, SLACK_BYTES.end).min(bytes / 3);
        let reserve_limit = bounds.start + slack;
        let limit = reserve_limit + (bytes / 8).min(MAX_RESERVE_BYTES);
        Self { bottom: bounds.start, top: bounds.end, limit, reserve_limit }
    }

    pub fn limit_with(&self, reserve: Reserve) -> usize {
        match reserve {
            Reserve::Closed => self.limit,
            Reserve::Half => self.limit.midpoint(self.reserve_limit),
            Reserve::Open => self.reserve_limit,
        }
    }

    /// The bytes that are left below the caller's frame, or zero if that is on another stack.
    pub fn room(&self) -> usize {
        Some(pointer()).filter(|&here| self.contains(here)).map_or(0, |here| here - self.bottom)
    }

    pub fn contains(&self, address: usize) -> bool {
        (self.bottom..self.top).contains(&address)
    }
}

/// Cuts a large stack down to an eighth of `memory` below `here`, which is half of what the heap
/// leaves. Finding that takes some files, so a stack of the usual size does not ask.
fn affordable(bounds: Range<usize>, here: usize, memory: impl FnOnce() -> usize) -> Range<usize> {
    if bounds.len() <= USUAL_BYTES {
        return bounds;
    }
    let bytes = (memory() / 8).max(USUAL_BYTES);
    bounds.start.max(here.min(bounds.end).saturating_sub(bytes))..bounds.end
}

/// A stack of the size that a host has chosen.
pub(crate) fn allocate(bytes: u64) -> Result<MappedStack, Failure> {
    let size = usize::try_from(bytes).ok().map(|bytes| bytes.max(MIN_CHOSEN_BYTES));
    let refusal = || Failure::plain(&format!("there is no room for a stack of {bytes} bytes"));
    size.and_then(MappedStack::new).ok_or_else(refusal)
}

/// Clears the frames that a collection has just left. Later frames need not overwrite every word,
/// and the addresses that marking handled would keep their objects alive.
#[inline(never)]
pub(crate) fn scrub() {
    core::hint::black_box(&mut [0_u8; 2048]);
}

/// An address in the caller's frame.
#[inline(always)]
pub(crate) fn pointer() -> usize {
    let local = 0_u8;
    core::hint::black_box(&raw const local) as usize
}

#[cfg(test)]
mod tests {
    use super::affordable;

    const M: usize = 1 << 20;

    #[test]
    fn a_large_stack_gets_a_share_of_the_memory() {
        let cut = |memory| affordable(M..1025 * M, 1024 * M, || memory);
        assert_eq!(cut(256 * M), 992 * M..1025 * M);
        assert_eq!(cut(16 * M), 1016 * M..1025 * M);
        assert_eq!(affordable(M..65 * M, 64 * M, || usize::MAX), M..65 * M);
    }

    #[test]
    fn a_usual_stack_does_not_ask() {
        assert_eq!(affordable(M..9 * M, 8 * M, || unreachable!()), M..9 * M);
    }
}
