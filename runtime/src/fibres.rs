//! Stacks that the embedder switches between. To the runtime, each is a thread.

use crate::{stack::Stack, thread::Thread};
use alloc::boxed::Box;
use core::ffi::c_void;

type Fibre = Thread;

/// Tells the runtime of a fibre whose stack has these bytes, from `stack` up.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_fibre_new(stack: *mut c_void, bytes: usize) -> Box<Fibre> {
    let bounds = stack as usize..stack as usize + bytes;
    // SAFETY: C frees the fibre before the mutator that it runs in.
    Box::new(Thread::new(Some(Stack::new(bounds)), Some(unsafe { Thread::current().mutator() })))
}

/// Says that this thread now runs `fibre`, or with a null pointer its own stack. Call it just before
/// or after each switch. Code that a fibre calls must be compiled for threads.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_fibre_switch(fibre: Option<&Fibre>) {
    // SAFETY: C switches away from a fibre before it frees it, and runs it on one thread at a time.
    unsafe { Thread::switch_to(fibre) }
}

/// Forgets a fibre that no thread runs. Calls that it has not finished are dropped, and their
/// cleanups never run. Call it before the stack is freed.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_fibre_free(fibre: Box<Fibre>) {
    // SAFETY: it is in C, so no service is running. The mutator outlasts it.
    unsafe { fibre.forget_entries_since(fibre.mutator(), 0) };
}
