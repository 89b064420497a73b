//! Threads with deep stacks, within a limit on the address space.

use crate::Error;
use std::{ops::RangeInclusive, panic, thread};

/// Calls `work` on a thread with a deep stack, as a recursive parser or translator needs.
///
/// The stack has the greatest of these sizes, or less where addresses are short, as under
/// `ulimit -v`. It is an error if there is no room for the least.
///
/// ```
/// fn depth(n: u32) -> u32 {
///     if n == 0 { 0 } else { 1 + depth(std::hint::black_box(n - 1)) }
/// }
/// assert_eq!(milkwood::with_stack(64 << 20..=256 << 20, || depth(500_000))?, 500_000);
/// # Ok::<(), milkwood::Error>(())
/// ```
pub fn with_stack<T: Send>(
    bytes: RangeInclusive<usize>,
    work: impl FnOnce() -> T + Send,
) -> Result<T, Error> {
    let (least, most) = bytes.into_inner();
    let (mut bytes, mut work) = (most.min(room_for_stacks()).max(least), Some(work));
    loop {
        let outcome = thread::scope(|scope| {
            let run = || work.take().expect("only one thread starts")();
            thread::Builder::new().stack_size(bytes).spawn_scoped(scope, run).map(join)
        });
        match outcome {
            Ok(result) => return Ok(result),
            Err(_) if bytes > least => bytes = least.max(bytes / 2),
            Err(reason) => {
                let size = least.div_ceil(1 << 20);
                let message = format!("cannot start a thread with {size} MiB of stack: {reason}");
                return Err(Error::Unsupported(message));
            }
        }
    }
}

/// The bytes that the stacks of our threads may take together. The rest is for their work.
pub(crate) fn room_for_stacks() -> usize {
    #[cfg(unix)]
    {
        let mut limits = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: it gets the address of a live record.
        unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limits) };
        usize::try_from(limits.rlim_cur).unwrap_or(usize::MAX) / 8
    }
    #[cfg(not(unix))]
    usize::MAX
}

/// Has the system prefer other threads to this one, where threads have priorities of their own.
pub(crate) fn give_way() {
    // SAFETY: it touches no memory, and on Linux concerns only this thread.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::nice(5)
    };
}

/// A thread's result, or its panic.
pub(crate) fn join<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
}
