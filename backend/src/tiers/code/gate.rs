//! Keeps a process from ending under a worker's feet.
//!
//! `exit` destroys LLVM's globals, whatever other threads are doing. Before that it runs the
//! destructors of its own thread's variables, so one of those closes the gates. That is the
//! thread which has made the session, or one that the program has started.

use milkwood_runtime::Resident;
use std::{
    cell::{Cell, RefCell},
    sync::{Arc, PoisonError, RwLock, Weak},
};

/// It holds whether it is closed. The workers read it for as long as they work.
#[derive(Clone)]
pub(super) struct Gate(Arc<RwLock<bool>>);

#[derive(Default)]
struct ThreadsGates {
    gates: RefCell<Vec<Weak<RwLock<bool>>>>,
    /// Whether the program has started the thread. Its usual end then closes nothing.
    is_started: Cell<bool>,
}

thread_local! {
    static GATES: ThreadsGates = ThreadsGates::default();
}

impl Default for Gate {
    /// It closes by itself when this thread ends, or ends the process.
    fn default() -> Self {
        let gate = Self(Arc::default());
        gate.close_with_this_thread();
        gate
    }
}

impl Gate {
    pub fn close_with_this_thread(&self) {
        _ = GATES.try_with(|own| {
            let (mut gates, gate) = (own.gates.borrow_mut(), Arc::downgrade(&self.0));
            own.is_started.set(Resident::is_in_started_thread());
            gates.retain(|it| it.strong_count() > 0 && !it.ptr_eq(&gate));
            gates.push(gate);
        });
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
        if !self.is_started.get() || Resident::is_in_started_thread() {
            self.gates
                .get_mut()
                .iter()
                .filter_map(Weak::upgrade)
                .for_each(|gate| Gate(gate).close());
        }
    }
}
