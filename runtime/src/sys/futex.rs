//! Sleeping until a word changes.

use core::ffi::c_long;
use core::{ptr, sync::atomic::AtomicU32};

/// The numbers of `futex` and `sched_yield`. On 32-bit targets the first takes a 32-bit time.
const CALLS: (c_long, c_long) = match () {
    () if cfg!(target_arch = "x86_64") => (202, 24),
    () if cfg!(any(target_arch = "x86", target_arch = "arm")) => (240, 158),
    () => (98, 124),
};
const WAIT_PRIVATE: usize = 128;
const WAKE_PRIVATE: usize = 129;
const SECOND: u64 = 1_000_000_000;

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
}

/// A reading of [`nanoseconds`](super::nanoseconds), or `None` for never.
pub(crate) type Deadline = Option<u64>;

/// Sleeps if `word` is `expected`, and may wake for no reason. Returns `false`, at once, if the
/// deadline has passed.
pub(crate) fn wait(word: &AtomicU32, expected: u32, deadline: Deadline) -> bool {
    let left = deadline.map(|it| it.saturating_sub(super::nanoseconds()));
    let time = left.map(|it| [(it / SECOND).min(1 << 30) as c_long, (it % SECOND) as c_long]);
    let time = time.as_ref().map_or(ptr::null(), ptr::from_ref);
    if left != Some(0) {
        // SAFETY: the kernel only reads the word and the time.
        unsafe { syscall(CALLS.0, word.as_ptr(), WAIT_PRIVATE, expected as usize, time) };
    }
    left != Some(0)
}

/// Wakes at most `count` of the threads that sleep on `word`.
pub(crate) fn wake(word: &AtomicU32, count: i32) {
    // SAFETY: the kernel only compares the address.
    unsafe { syscall(CALLS.0, word.as_ptr(), WAKE_PRIVATE, count as usize) };
}

/// Offers the processor to other threads.
pub(crate) fn give_way() {
    // SAFETY: the call has no arguments.
    unsafe { syscall(CALLS.1) };
}
