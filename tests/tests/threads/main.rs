//! Threads and coroutines, beyond what a file test can say.

mod dylan;
mod jit;
mod sessions;

use std::{sync::mpsc, thread, time::Duration};

/// Runs a test whose failure may be a deadlock.
fn within_time(test: impl FnOnce() + Send + 'static) {
    let (done, waiting) = mpsc::channel();
    let running = thread::spawn(move || {
        test();
        done.send(())
    });
    let outcome = waiting.recv_timeout(Duration::from_secs(milkwood_tests::MAX_SECONDS.into()));
    assert_ne!(outcome, Err(mpsc::RecvTimeoutError::Timeout), "it has not ended");
    running.join().unwrap().unwrap();
}
