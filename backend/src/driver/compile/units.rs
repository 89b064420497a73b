//! Compiles the units of a large module on several threads.

use crate::threads::{join, room_for_stacks};
use std::{num::NonZeroUsize, thread};

/// Some of LLVM's passes recurse through a function.
const STACK_BYTES: usize = 64 << 20;
/// Any more would only wait for their turn to lower a unit.
const MOST_THREADS: usize = 32;

/// All that the threads get from calling `next` until it has nothing more, in any order.
pub(super) fn drain<T: Send>(
    threads: Option<NonZeroUsize>,
    next: impl Fn() -> Option<T> + Sync,
) -> Vec<T> {
    let threads = threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let threads = threads.min(MOST_THREADS).min(1 + room_for_stacks() / STACK_BYTES);
    let span = tracing::info_span!("units");
    let work = || span.in_scope(|| Vec::from_iter(std::iter::from_fn(&next)));
    thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let helpers: Vec<_> = (1..threads).flat_map(start).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(join(helper));
        }
        results
    })
}
