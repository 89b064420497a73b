//! The bounds of a thread's stack, and the limits that generated code tests.

use crate::sys::{self, stack::MappedStack};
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
        sys::stack::bounds(pointer(), MAX_BYTES).map_or_else(Self::default, Self::new)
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
