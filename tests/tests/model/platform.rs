//! What the runtime's locks need of the machine, made of loom's parts.

use loom::sync::{Condvar, Mutex, atomic};
use std::{ops::Deref, sync::atomic::Ordering::Relaxed};

pub use loom::sync::atomic::AtomicUsize;

/// One that is there has passed.
pub type Deadline = Option<()>;

/// A word, with the queue that the kernel has for it.
#[derive(Default)]
pub struct AtomicU32 {
    word: atomic::AtomicU32,
    queue: Mutex<()>,
    sleepers: Condvar,
}

impl AtomicU32 {
    pub fn new(value: u32) -> Self {
        Self { word: value.into(), queue: Mutex::default(), sleepers: Condvar::new() }
    }
}

impl Deref for AtomicU32 {
    type Target = atomic::AtomicU32;

    fn deref(&self) -> &Self::Target {
        &self.word
    }
}

pub fn wait(word: &AtomicU32, expected: u32, deadline: Deadline) -> bool {
    let queue = word.queue.lock().unwrap();
    // The kernel reads the latest value, as only an update does here.
    if word.fetch_add(0, Relaxed) != expected {
        return true;
    }
    deadline.is_none() && word.sleepers.wait(queue).is_ok()
}

pub fn wake(word: &AtomicU32, count: i32) {
    let _queue = word.queue.lock().unwrap();
    if count == 1 { word.sleepers.notify_one() } else { word.sleepers.notify_all() }
}

pub fn spin(_yields: u32, mut is_done: impl FnMut() -> bool) -> bool {
    is_done()
}
