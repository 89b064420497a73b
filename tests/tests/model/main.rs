//! The runtime's protocols between threads, under loom. That tries the orders in which threads can
//! run and the stale values that a weak memory lets them read, and fails on a race or a deadlock.
//!
//! The four files of the runtime are compiled as they are, on a `platform` that loom controls.

extern crate alloc;

#[path = "../../../runtime/src/sync/lock.rs"]
mod lock;
#[path = "../../../runtime/src/sync/poll_word.rs"]
mod poll_word;
#[path = "../../../runtime/src/sync/pool.rs"]
mod pool;
#[path = "../../../runtime/src/sync/presence.rs"]
mod presence;

mod locks;
mod platform;
mod publication;
mod stopping;

use loom::{cell::UnsafeCell, thread};
use std::sync::Arc;

/// Memory that no two threads may use at once.
#[derive(Default)]
struct Plain(UnsafeCell<u32>);

// SAFETY: loom fails the test before it makes an access that races.
unsafe impl Sync for Plain {}

impl Plain {
    fn get(&self) -> u32 {
        // SAFETY: as above.
        self.0.with(|it| unsafe { *it })
    }

    fn add(&self, amount: u32) {
        // SAFETY: as above.
        self.0.with_mut(|it| unsafe { *it += amount });
    }
}

/// Checks the runs of `threads` on a new state, with at most so many preemptions, and then the state.
/// `LOOM_MAX_PREEMPTIONS` overrides the bound.
fn check<S: Send + Sync + 'static>(
    preemptions: usize,
    new: fn() -> S,
    threads: &[fn(&S)],
    finally: fn(&S),
) {
    let (mut model, threads) = (loom::model::Builder::new(), threads.to_vec());
    model.preemption_bound.get_or_insert(preemptions);
    model.check(move || {
        let state = Arc::new(new());
        let start = |&run: &fn(&S)| {
            let state = Arc::clone(&state);
            thread::spawn(move || run(&state))
        };
        let others = Vec::from_iter(threads[1..].iter().map(start));
        threads[0](&state);
        others.into_iter().for_each(|it| it.join().unwrap());
        finally(&state);
    });
}
