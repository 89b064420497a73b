//! Keeps a process from ending under a worker's feet.
//!
//! `exit` destroys LLVM's globals, whatever other threads are doing. Before that it runs the
//! destructors of its own thread's variables, so one of those closes the gates.

use std::{
    cell::RefCell,
    sync::{Arc, PoisonError, RwLock, Weak},
};

/// It holds whether it is closed. The workers read it for as long as they work.
#[derive(Clone)]
pub(super) struct Gate(Arc<RwLock<bool>>);

#[derive(Default)]
struct ThreadsGates(RefCell<Vec<Weak<RwLock<bool>>>>);

thread_local! {
    static GATES: ThreadsGates = ThreadsGates::default();
}

impl Gate {
    /// It closes by itself when this thread ends, or ends the process.
    pub fn new() -> Self {
        let gate = Self(Arc::default());
        _ = GATES.try_with(|gates| {
            let mut gates = gates.0.borrow_mut();
            gates.retain(|it| it.strong_count() > 0);
            gates.push(Arc::downgrade(&gate.0));
        });
        gate
    }

    /// Does `work` unless the gate is closed.
    pub fn pass<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let is_closed = self.0.read().unwrap_or_else(PoisonError::into_inner);
        (!*is_closed).then(work)
    }

    /// Waits for the work that is under way.
    pub fn close(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = true;
    }
}

impl Drop for ThreadsGates {
    fn drop(&mut self) {
        self.0.get_mut().iter().filter_map(Weak::upgrade).for_each(|gate| Gate(gate).close());
    }
}
