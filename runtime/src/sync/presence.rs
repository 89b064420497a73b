//! The protocol that stops one thread.
//!
//! A thread is *present* while it may touch the heap, and else *away*. It is stopped once it is away
//! and has been asked to stop, since it then cannot come back. One thread at a time does the asking.

use super::platform::{AtomicU32, spin, wait, wake};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const AWAY: u32 = 1;
const ASKED: u32 = 2;
/// The thread waits to come back. Resuming then makes it present, so that it gets to run however
/// soon it is asked again.
const WAITING: u32 = 4;
/// One of the two may be asleep on this word.
const ASLEEP: u32 = 8;

/// Most stops are shorter than it takes to sleep and be woken.
const YIELDS: u32 = 400;

pub(crate) struct Presence(AtomicU32);

impl Presence {
    pub fn away() -> Self {
        Self(AtomicU32::new(AWAY))
    }

    /// For the thread itself, which is present.
    #[inline]
    pub fn depart(&self) {
        if self.0.fetch_add(AWAY, Release) & ASLEEP != 0 {
            wake(&self.0, i32::MAX);
        }
    }

    /// For the thread itself. Returns whether it was away.
    #[inline]
    pub fn arrive(&self) -> bool {
        self.0.compare_exchange(AWAY, 0, Acquire, Relaxed).is_ok() || self.arrive_slowly()
    }

    #[cold]
    fn arrive_slowly(&self) -> bool {
        let next = |state| match state & (AWAY | ASKED) {
            AWAY => Some(0),
            0 | ASKED => None,
            _ => Some(state | WAITING),
        };
        let was_away = self.0.fetch_update(Acquire, Relaxed, next).is_ok();
        self.wait_until(|state| state & AWAY == 0);
        was_away
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.0.load(Relaxed) & ASKED != 0
    }

    pub fn ask_to_stop(&self) {
        self.0.fetch_or(ASKED, Relaxed);
    }

    /// For the thread that has asked.
    pub fn wait_until_stopped(&self) {
        self.wait_until(|state| state & AWAY != 0);
    }

    /// For the thread that has stopped it.
    pub fn resume(&self) {
        let next = |state| Some(if state & WAITING != 0 { 0 } else { AWAY });
        if self.0.fetch_update(Release, Relaxed, next).is_ok_and(|state| state & ASLEEP != 0) {
            wake(&self.0, i32::MAX);
        }
    }

    fn wait_until(&self, holds: impl Fn(u32) -> bool) {
        let is_done = || holds(self.0.load(Acquire));
        if is_done() || spin(YIELDS, is_done) {
            return;
        }
        loop {
            let state = self.0.fetch_or(ASLEEP, Acquire) | ASLEEP;
            if holds(state) {
                return;
            }
            wait(&self.0, state, None);
        }
    }
}
