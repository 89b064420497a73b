//! Marking on several threads.
//!
//! The helpers last for one collection, so a `fork` or a `dlclose` never meets one. An object is
//! scanned by the marker that set its mark, and a marker gives half its work to one that has none.

use super::mark::Marker;
use crate::object::WORD;
use crate::sync::{Lock, Pool};
use crate::sys::memory::{self, Resource};
use crate::sys::threads;
use alloc::vec::Vec;
use core::mem;

/// A collection that reads less than this would hardly repay starting a thread.
const SOLO_WORDS: usize = (4 << 20) / WORD;
/// How much a marker reads between looking for one that is idle.
const SLICE_WORDS: usize = (64 << 10) / WORD;
/// By default. Memory would hardly keep more threads busy.
const MAX_THREADS: usize = 8;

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
    let pool = Pool::new(Vec::from([half, mem::take(&mut marker.unscanned)]), threads);
    let (tracer, first) = (marker.tracer, Lock::new(marker));
    threads::run_on(threads, &|| {
        // SAFETY: they are all shared, and carry on for the first, which waits for them.
        let mut marker = unsafe { Marker::<true>::new(tracer, Vec::new()) };
        pool.work(|unscanned| {
            marker.unscanned = unscanned;
            while !marker.advance(SLICE_WORDS) {
                pool.offer(|| marker.unscanned.split());
            }
        });
        let mut first = first.lock();
        first.marked_words += marker.marked_words;
        first.root_words += marker.root_words;
    });
}

/// A thread takes many addresses for its stack and for `malloc`, which the heap may count on.
fn default_threads() -> usize {
    let limits = [Resource::Addresses, Resource::Data].map(memory::limit_on);
    if limits == [usize::MAX; 2] { threads::processors().min(MAX_THREADS) } else { 1 }
}
