//! Interrupts: how another thread or a signal handler gets the attention of running code.
//!
//! Interruptible code tests the stack against the *poll word*, which lies just before its context.
//! That is the stack limit, unless an interrupt is pending or the thread is asked to stop: then it is
//! above every stack pointer.

use crate::abi::{Cause, wind};
use crate::context::Context;
use crate::{stack, sync::PollWord, sys::memory::Mapping, thread::Thread};
use alloc::{boxed::Box, sync::Arc};
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};
use core::{iter, ptr};

/// Interrupts the code of one JIT or [`Mutator`](crate::Mutator), if that was compiled to be
/// interruptible. Its methods take no lock and allocate nothing, so a signal handler may call them.
/// They do no harm once the code is gone.
#[derive(Clone)]
pub struct Interrupter(Arc<Interrupts>);

#[derive(Default)]
struct Interrupts {
    is_pending: AtomicBool,
    /// A list that only grows.
    homes: AtomicPtr<Home>,
}

/// The memory of a context, which stays for as long as anything may write its poll word.
struct Home {
    _mapping: Mapping,
    poll: *const PollWord,
    next: *mut Home,
}

impl Interrupter {
    /// Has the code signal [`Cause::Interrupted`] at its next poll outside a mask. If none is
    /// running, that is in a later call. Requests that are pending together count as one.
    pub fn interrupt(&self) {
        self.0.is_pending.store(true, SeqCst);
        // SAFETY: the homes last as long as `self`, and do not change once they are in the list.
        unsafe {
            let first = self.0.homes.load(SeqCst).as_ref();
            for home in iter::successors(first, |home| home.next.as_ref()) {
                (*home.poll).poison();
            }
        }
    }

    /// Withdraws the interrupt that is pending, and returns whether there was one.
    pub fn cancel(&self) -> bool {
        self.0.is_pending.swap(false, SeqCst)
    }

    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// # Safety
    /// `poll` lies in `mapping`.
    pub(crate) unsafe fn keep(&self, mapping: Mapping, poll: *const PollWord) {
        let home = Box::into_raw(Box::new(Home { _mapping: mapping, poll, next: ptr::null_mut() }));
        _ = self.0.homes.try_update(SeqCst, SeqCst, |first| {
            // SAFETY: it is not in the list yet.
            unsafe { (*home).next = first };
            Some(home)
        });
    }

    fn is_pending(&self) -> bool {
        self.0.is_pending.load(SeqCst)
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        let mut home = self.homes.swap(ptr::null_mut(), SeqCst);
        while !home.is_null() {
            // SAFETY: `keep` made the box, and nothing else is left to read it.
            home = unsafe { Box::from_raw(home) }.next;
        }
    }
}

impl Context {
    #[inline]
    pub fn set_stack_limit(&mut self, limit: usize) {
        if limit != self.stack_limit {
            self.stack_limit = limit;
            self.reset_poll_word();
        }
    }

    #[inline]
    pub fn reset_poll_word(&self) {
        let home = self.home();
        home.poll
            .reset(self.stack_limit, || self.is_interrupted() || home.presence.is_asked_to_stop());
    }

    fn is_interrupted(&self) -> bool {
        self.program().mutator().interrupter.is_pending() && !self.token.is_started.load(SeqCst)
    }

    /// The cause to signal, if any, for code whose poll has failed. Under a mask the word stays
    /// poisoned, so that leaving the mask takes no code.
    ///
    /// # Safety
    /// As for [`Self::has_record`].
    pub unsafe fn poll(&self, margin: usize, is_interruptible: bool) -> Option<Cause> {
        if stack::pointer().saturating_sub(margin) < self.stack_limit {
            return Some(Cause::StackExhausted);
        }
        // SAFETY: as the caller promises.
        let is_taken = is_interruptible
            && self.is_interrupted()
            && !unsafe { self.is_masked() }
            && self.program().mutator().interrupter.cancel();
        self.reset_poll_word();
        is_taken.then_some(Cause::Interrupted)
    }

    /// The call may have come through any of the thread's contexts.
    ///
    /// # Safety
    /// As for [`Self::has_record`].
    unsafe fn is_masked(&self) -> bool {
        // SAFETY: as the caller promises. No service borrows the others, and another thread changes
        // neither their stacks nor their wind records.
        unsafe {
            let has_mask = |context: &Self| context.has_record(wind::MASK as usize);
            let others = || Thread::current().contexts_of(self.program().mutator()).into_iter();
            has_mask(self)
                || others().any(|it| !ptr::eq(it.as_ptr(), self) && has_mask(it.as_ref()))
        }
    }
}
