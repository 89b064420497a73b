//! What C calls if it jumps over generated code.

use crate::thread::Thread;

/// Marks the calls of exports that are under way on this thread. Call it before `setjmp`.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) extern "C" fn mw_mark() -> u64 {
    // SAFETY: the record is not kept.
    unsafe { Thread::current() }.mark()
}

/// Forgets the calls that began after `mark`, once `longjmp` has left them all. Their blocks
/// have then ended. Their cleanups never run, so their dynamic bindings are not undone.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_reset(mark: u64) {
    // SAFETY: C calls this, so no service is running.
    unsafe {
        let thread = Thread::current();
        thread.forget_entries_since(thread.mutator(), mark);
    }
}
