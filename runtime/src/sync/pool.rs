//! Work that threads divide among themselves, and that is done when none has any left.

use super::lock::{Condition, Lock};
use alloc::vec::Vec;

pub(crate) struct Pool<T> {
    state: Lock<State<T>>,
    changed: Condition,
    threads: usize,
}

struct State<T> {
    offered: Vec<T>,
    busy: usize,
}

impl<T> Pool<T> {
    /// At most `threads` will [work](Self::work) on it.
    pub fn new(offered: Vec<T>, threads: usize) -> Self {
        let state = Lock::new(State { offered, busy: 0 });
        Self { state, changed: Condition::default(), threads }
    }

    /// Has `finish` do one share after another, until all the work is done.
    pub fn work(&self, mut finish: impl FnMut(T)) {
        let mut state = self.state.lock();
        while state.busy > 0 || !state.offered.is_empty() {
            let Some(share) = state.offered.pop() else {
                state.wait(&self.changed);
                continue;
            };
            state.busy += 1;
            drop(state);
            finish(share);
            state = self.state.lock();
            state.busy -= 1;
        }
        self.changed.wake_all();
    }

    /// For a thread that is busy. If another is idle, that gets what `split` gives up.
    pub fn offer(&self, split: impl FnOnce() -> Option<T>) {
        let mut state = self.state.lock();
        if state.busy + state.offered.len() < self.threads
            && let Some(share) = split()
        {
            state.offered.push(share);
            self.changed.wake_one();
        }
    }
}
