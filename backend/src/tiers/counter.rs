//! What the first tier's code records while other threads run it too.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

/// Racing threads may lose a count, which only delays a decision.
#[derive(Default)]
pub(super) struct Counter(AtomicU32);

impl Counter {
    #[inline]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn set(&self, count: u32) {
        self.0.store(count, Relaxed);
    }

    #[inline]
    pub fn increment(&self) {
        self.set(self.get().saturating_add(1));
    }
}

/// The first `N` different numbers that it has been shown, none of which is the greatest.
pub(super) struct Sample<const N: usize>([AtomicUsize; N]);

const VACANT: usize = usize::MAX;

impl<const N: usize> Default for Sample<N> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| VACANT.into()))
    }
}

impl<const N: usize> Sample<N> {
    /// A number that loses a race is added when it is next shown.
    #[inline]
    pub fn add(&self, number: usize) {
        for slot in &self.0 {
            match slot.load(Relaxed) {
                VACANT => return slot.store(number, Relaxed),
                known if known == number => return,
                _ => {}
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|slot| slot.load(Relaxed)).take_while(|&number| number != VACANT)
    }
}
