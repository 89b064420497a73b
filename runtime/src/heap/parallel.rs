//! Marking on several threads.
//!
//! The helpers last for one collection, so a `fork` or a `dlclose` never meets one. An object is
//! scanned by the marker that set its mark, and a marker gives half its work to one that has none.

use super::mark::{Marker, Unscanned};
use crate::object::WORD;
use crate::sys::memory::{self, Resource};
use crate::sys::threads::{self, Monitor};
use alloc::vec::Vec;
use core::mem;

/// A collection that reads less than this would hardly repay starting a thread.
const SOLO_WORDS: usize = (4 << 20) / WORD;
/// How much a marker reads between looking for one that is idle.
const SLICE_WORDS: usize = (64 << 10) / WORD;
/// By default. Memory would hardly keep more threads busy.
const MAX_THREADS: usize = 8;

/// Marking has ended when nothing is offered and nobody is busy.
struct Pool<'a> {
    offered: Vec<Unscanned<'a>>,
    busy: usize,
    /// What the markers that have ended have added to their counts.
    marked_words: usize,
    root_words: usize,
}

/// [`Marker::finish`], on up to `threads` threads if there is much to mark.
pub(super) fn finish(marker: &mut Marker, threads: Option<usize>) {
    if marker.advance(SOLO_WORDS) {
        return;
    }
    let threads = threads.unwrap_or_else(default_threads);
    // A list cannot be divided, and is marked faster without atomic operations.
    let half = loop {
        if let Some(half) = (threads > 1).then(|| marker.unscanned.split()).flatten() {
            break half;
        } else if marker.advance(SOLO_WORDS) {
            return;
        }
    };
    let offered = Vec::from([half, mem::take(&mut marker.unscanned)]);
    let pool = Monitor::new(Pool { offered, busy: 0, marked_words: 0, root_words: 0 });
    let tracer = marker.tracer;
    // SAFETY: they are all shared, and carry on for `marker`, which waits for them.
    threads::run_on(threads, &|| work(unsafe { Marker::new(tracer, Vec::new()) }, &pool, threads));
    let pool = pool.lock();
    marker.marked_words += pool.marked_words;
    marker.root_words += pool.root_words;
}

/// A thread takes many addresses for its stack and for `malloc`, which the heap may count on.
fn default_threads() -> usize {
    let limits = [Resource::Addresses, Resource::Data].map(memory::limit_on);
    if limits == [usize::MAX; 2] { threads::processors().min(MAX_THREADS) } else { 1 }
}

fn work<'a>(mut marker: Marker<'a, true>, monitor: &Monitor<Pool<'a>>, threads: usize) {
    let mut pool = monitor.lock();
    while pool.busy > 0 || !pool.offered.is_empty() {
        let Some(unscanned) = pool.offered.pop() else {
            pool.wait();
            continue;
        };
        pool.busy += 1;
        drop(pool);
        marker.unscanned = unscanned;
        while !marker.advance(SLICE_WORDS) {
            let mut pool = monitor.lock();
            if pool.busy + pool.offered.len() < threads
                && let Some(half) = marker.unscanned.split()
            {
                pool.offered.push(half);
                pool.wake_one();
            }
        }
        pool = monitor.lock();
        pool.busy -= 1;
    }
    pool.marked_words += marker.marked_words;
    pool.root_words += marker.root_words;
    // That one ends too, and wakes the next.
    pool.wake_one();
}
