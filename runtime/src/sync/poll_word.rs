//! The word that code tests its stack against: the limit, unless the thread's attention is wanted.
//!
//! Whoever wants it sets a flag and then poisons the word. Every change is an exchange, so one that
//! overwrites the poison also gets to see the flag.

use super::platform::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Release};

/// Above every stack pointer.
pub(crate) const POISON: usize = usize::MAX;

#[derive(Default)]
#[repr(transparent)]
pub(crate) struct PollWord(pub(super) AtomicUsize);

impl PollWord {
    pub fn poison(&self) {
        self.0.swap(POISON, Release);
    }

    /// For the thread itself.
    #[inline]
    pub fn reset(&self, limit: usize, is_wanted: impl FnOnce() -> bool) {
        self.0.swap(limit, Acquire);
        if is_wanted() {
            self.poison();
        }
    }
}
