//! Compiles the units of a large module on several threads.

use crate::threads::{join, room_for_stacks};
use std::{
    num::NonZeroUsize,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

/// Some of LLVM's passes recurse through a function.
const STACK_BYTES: usize = 64 << 20;
/// Beyond this many, the steps that run on one thread take nearly all the time.
const MOST_THREADS: usize = 32;

/// What `compile` makes of each number below `count`, in order.
pub(super) fn map<T: Send + Sync>(
    threads: Option<NonZeroUsize>,
    count: usize,
    compile: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let threads = threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let threads = threads.min(count).min(MOST_THREADS).min(1 + room_for_stacks() / STACK_BYTES);
    let results = Vec::from_iter((0..count).map(|_| OnceLock::new()));
    let (next, span) = (AtomicUsize::new(0), tracing::info_span!("units"));
    let work = || {
        let _span = span.enter();
        let units = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for unit in units.take_while(|&unit| unit < count) {
            tracing::info!(name: "unit", "unit {} of {count}", unit + 1);
            results[unit].get_or_init(|| compile(unit));
        }
    };
    thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let helpers: Vec<_> = (1..threads).flat_map(start).collect();
        work();
        helpers.into_iter().for_each(join);
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
