//! What SIGINT does in the REPL.

use milkwood::Interrupter;
use std::{
    ffi::c_int,
    io::{self, IsTerminal},
    ptr,
    sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst},
};

/// Null between entries. What it points to is never freed, since a handler may be reading it.
static RUNNING: AtomicPtr<Interrupter> = AtomicPtr::new(ptr::null_mut());
static AT_TERMINAL: AtomicBool = AtomicBool::new(false);

/// Call it before the line editor starts, which puts back the handler that it finds.
pub fn install_handler() {
    AT_TERMINAL.store(io::stdin().is_terminal(), SeqCst);
    // SAFETY: the handler is async-signal-safe.
    unsafe { libc::signal(libc::SIGINT, handle as *const () as libc::sighandler_t) };
}

/// Between entries it ends the process as usual, but not at a terminal: there it was meant for the
/// entry that has just ended.
extern "C" fn handle(signal: c_int) {
    // SAFETY: the pointer is null or lasts, and these calls are async-signal-safe.
    unsafe {
        if let Some(interrupter) = RUNNING.load(SeqCst).as_ref() {
            interrupter.interrupt();
        } else if !AT_TERMINAL.load(SeqCst) {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

/// Has SIGINT interrupt `entry`, and no later one.
pub fn stops<T>(interrupter: &'static Interrupter, entry: impl FnOnce() -> T) -> T {
    interrupter.cancel();
    RUNNING.store(ptr::from_ref(interrupter).cast_mut(), SeqCst);
    let result = entry();
    RUNNING.store(ptr::null_mut(), SeqCst);
    result
}
