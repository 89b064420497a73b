//! Where a thread lets others collect, and how one stops all the others.
//!
//! A thread that goes away *lends* its context, with a stack pointer above which all its objects
//! are. That is sound wherever it could [collect](Context::collect) itself.

use crate::context::{Context, Home, OwnedContext};
use crate::program::{Program, Sharing};
use crate::shims;
use core::ptr::{self, NonNull};

impl Home {
    /// Returns the stack pointer that the thread left with, if it was away.
    #[inline]
    pub fn arrive(&self) -> Option<usize> {
        let was_away = self.is_threaded && self.presence.arrive();
        // Another thread may have loaded code meanwhile. Only here does the system not see to that.
        #[cfg(all(target_arch = "aarch64", not(milkwood_standalone)))]
        // SAFETY: it only empties the pipeline.
        unsafe {
            core::arch::asm!("isb", options(nomem, nostack, preserves_flags));
        }
        was_away.then(|| self.lent.get().1)
    }
}

impl Context {
    /// # Safety
    /// The context is not used until the thread has arrived again. Meanwhile its objects stay above
    /// `stack`, and are all filled in.
    #[inline]
    pub unsafe fn depart(&mut self, stack: usize) {
        let home = self.home();
        if home.is_threaded {
            home.lent.set((self.into(), stack));
            home.presence.depart();
        }
    }

    /// Calls `wait`, during which other threads may collect.
    ///
    /// # Safety
    /// As for [`Self::collect`]. `wait` touches no object slot, and nothing that needs presence.
    pub unsafe fn away<T>(&mut self, wait: impl FnOnce() -> T) -> T {
        let (home, mut wait, mut result) = (self.home(), Some(wait), None);
        shims::with_saved_registers(&mut |stack| {
            // SAFETY: as the caller promises, and the registers are stored above `stack`.
            unsafe { self.depart(stack) };
            result = wait.take().map(|wait| wait());
            home.arrive();
        });
        result.expect("it has been called")
    }

    /// Stops here if another thread has asked for that.
    ///
    /// # Safety
    /// As for [`Self::collect`].
    pub unsafe fn stop_if_asked(&mut self) {
        if self.home().presence.is_asked_to_stop() {
            // SAFETY: as the caller promises.
            unsafe { self.away(|| ()) }
        }
    }

    /// Calls `work` with all other threads stopped. Calls may nest.
    ///
    /// # Safety
    /// As for [`Self::collect`], since another thread may be first.
    pub unsafe fn alone<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        // SAFETY: as the caller promises.
        unsafe { self.alone_while(&|| true, work) }.expect("it is always needed")
    }

    /// The same, unless it turns out while waiting for its turn that the work is not `needed`.
    ///
    /// # Safety
    /// As for [`Self::alone`].
    #[inline]
    pub unsafe fn alone_while<T>(
        &mut self,
        needed: &dyn Fn() -> bool,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        let stops = self.home().is_threaded && !self.is_alone;
        // SAFETY: as the caller promises.
        if stops && !unsafe { self.stop_others(needed) } {
            return None;
        }
        let result = work(self);
        if stops {
            self.is_alone = false;
            // SAFETY: it has stopped them.
            unsafe { self.program().resume_all(Some(self.home())) };
        }
        Some(result)
    }

    /// # Safety
    /// As for [`Self::alone`].
    #[inline(never)]
    unsafe fn stop_others(&mut self, needed: &dyn Fn() -> bool) -> bool {
        let (program, home) = (self.program(), self.home());
        // Whoever has the lock is about to ask. To wait for that, and not for the lock, lets all the
        // threads that wanted the same collection go on at once.
        while !program.stopping.try_acquire() {
            // SAFETY: as the caller promises.
            unsafe { self.away(crate::sys::futex::give_way) };
            if !needed() {
                return false;
            }
        }
        // SAFETY: it holds the lock.
        unsafe { program.stop_all(Some(home)) };
        self.is_alone = true;
        true
    }

    /// Each other context, with the stack pointer that its thread has left with.
    ///
    /// # Safety
    /// It is [alone](Self::alone) for as long as they are used, and makes no second such list meanwhile.
    pub unsafe fn others<'a>(&self) -> impl Iterator<Item = (&'a mut Self, usize)> + use<'a> {
        // SAFETY: their threads have lent them.
        unsafe { self.program().homes(Some(self.home())).map(|home| home.borrow()) }
    }
}

impl Home {
    /// # Safety
    /// Its thread is stopped for as long as the result is used.
    pub unsafe fn borrow<'a>(&self) -> (&'a mut Context, usize) {
        let (mut context, stack): (NonNull<Context>, _) = self.lent.get();
        // SAFETY: as the caller promises.
        (unsafe { context.as_mut() }, stack)
    }
}

impl Program {
    /// # Safety
    /// The list of contexts does not change while the result is used.
    pub unsafe fn homes<'a>(&'a self, but: Option<&'a Home>) -> impl Iterator<Item = &'a Home> {
        // SAFETY: as the caller promises.
        let homes = unsafe { &*self.contexts.get() }.iter().map(OwnedContext::home);
        homes.filter(move |&home| !but.is_some_and(|own| ptr::eq(own, home)))
    }

    /// # Safety
    /// The caller holds `stopping`, and is present in no context but `own`.
    pub unsafe fn stop_all(&self, own: Option<&Home>) {
        // SAFETY: the lock keeps the list as it is.
        let homes = || unsafe { self.homes(own) }.filter(|_| self.sharing == Sharing::Threaded);
        for home in homes() {
            home.presence.ask_to_stop();
            home.poll.poison();
        }
        homes().for_each(|home| home.presence.wait_until_stopped());
    }

    /// Also releases `stopping`.
    ///
    /// # Safety
    /// It follows [`Self::stop_all`].
    pub unsafe fn resume_all(&self, own: Option<&Home>) {
        // SAFETY: the lock keeps the list as it is.
        let homes = unsafe { self.homes(own) }.filter(|_| self.sharing == Sharing::Threaded);
        homes.for_each(|home| home.presence.resume());
        self.stopping.release();
    }
}
