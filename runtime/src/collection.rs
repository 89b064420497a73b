//! When a service collects, and the roots of a collection.

use crate::abi::Cause;
use crate::context::{Context, NO_FRAMES};
use crate::errors::{Fault, Outcome, Reserve};
use crate::heap::{Reason, Roots};
use crate::object::{Object, WORD, items};
use crate::{program::Sharing, roots::RootTable};
use crate::{shims, stack, sys};
use alloc::vec::Vec;
use core::{hint, sync::atomic::Ordering::Relaxed};

fn is_full<T>(outcome: &Outcome<T>) -> bool {
    matches!(outcome, Err(Fault { cause: Cause::HeapExhausted, .. }))
}

impl Context {
    /// Runs `make`, which may allocate. Collections come only before it, so it can keep objects
    /// anywhere. If it exhausts the heap it runs again, so it must allocate before it changes
    /// anything.
    ///
    /// # Safety
    /// As for [`Self::collect`]. What `make` captures counts as being on the stack.
    #[inline]
    pub unsafe fn build<T>(&mut self, make: impl Fn(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.program().is_due.load(Relaxed) {
            // SAFETY: as the caller promises.
            unsafe { self.collect(Reason::Due) };
        }
        let mut outcome = make(self);
        if is_full(&outcome) {
            // SAFETY: as the caller promises.
            unsafe {
                self.make_room(&mut |context| {
                    outcome = make(context);
                    !is_full(&outcome)
                });
            }
        }
        // What it captures must stay where the collector looks.
        hint::black_box(&make);
        outcome
    }

    /// The same for a change that a session has just been told of. No other thread may get to look
    /// at the program before it is made, so with company this collects afterwards.
    ///
    /// # Safety
    /// As for [`Self::build`].
    pub unsafe fn build_at_once<T>(
        &mut self,
        make: impl Fn(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        // SAFETY: as the caller promises, and the outcome is on the stack.
        unsafe {
            if !self.has_company() {
                return self.build(make);
            }
            self.local.reserve = Reserve::Open;
            let outcome = make(self);
            self.set_reserve(Cause::HeapExhausted);
            self.collect(if is_full(&outcome) { Reason::NoRoom } else { Reason::Due });
            hint::black_box(outcome)
        }
    }

    /// Collects until an attempt succeeds or nothing more can be freed. No other thread gets to take
    /// the room.
    ///
    /// # Safety
    /// As for [`Self::collect`].
    #[cold]
    unsafe fn make_room(&mut self, attempt: &mut dyn FnMut(&mut Self) -> bool) {
        // SAFETY: as the caller promises.
        unsafe {
            self.alone(|context| {
                let mut collected_all = false;
                while !collected_all {
                    collected_all = context.collect(Reason::NoRoom);
                    collected_all |= attempt(context);
                }
            });
        }
    }

    /// Like [`Self::build`], with the first `count` words of the buffer as roots.
    ///
    /// # Safety
    /// As for [`Self::build`].
    pub unsafe fn build_from_buffer<T>(
        &mut self,
        count: usize,
        make: impl Fn(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        self.buffer_roots = count;
        // SAFETY: as the caller promises.
        let outcome = unsafe { self.build(make) };
        self.buffer_roots = 0;
        outcome
    }

    /// Returns whether there was a full collection.
    ///
    /// # Safety
    /// Every object is filled in. Of those that exist now, only the ones that the stack, the
    /// registers or the other roots reach are used afterwards. The thread holds none of the
    /// program's locks.
    #[inline(never)]
    pub unsafe fn collect(&mut self, reason: Reason) -> bool {
        let (program, mut full) = (self.program(), false);
        let needed = || reason != Reason::Due || program.is_due.load(Relaxed);
        let collect = |context: &mut Self| {
            shims::with_saved_registers(&mut |stack| {
                // SAFETY: as the caller promises, and the registers are stored above `stack`.
                full = needed() && unsafe { context.collect_above(stack, reason) }
            });
        };
        // SAFETY: as the caller promises.
        needed().then(|| unsafe { self.alone_while(&needed, collect) });
        stack::scrub();
        full
    }

    /// # Safety
    /// As for [`Self::collect`], with all that is live in the stack above `stack`. It is alone.
    unsafe fn collect_above(&mut self, stack: usize, reason: Reason) -> bool {
        let (program, mut roots) = (self.program(), Roots::default());
        // SAFETY: the other threads have lent their contexts, and have all their objects there.
        // These are all the roots, and the windows and the classes are this heap's.
        unsafe {
            let (handles, mut heap) = (program.mutator().roots().lock(), program.heap());
            // A thread that C has started inside a JIT has the roots of a linked program.
            let has_guests = self.home().is_threaded && program.mutator().is_jit;
            let guests = has_guests.then(|| RootTable::common().lock());
            let mut recent =
                Vec::from_iter(guests.iter().flat_map(|it| it.objects()).map(Object::word));
            for (context, stack) in self.others().chain([(&mut *self, stack)]) {
                heap.retire(&mut context.window, &mut context.local);
                context.report_coroutines(&mut heap);
                if program.sharing != Sharing::Threaded || !context.token.has_ended() {
                    context.add_roots(stack, &mut roots);
                    // The frames of the C that has called this thread's code are on its stack.
                    recent.extend(
                        context
                            .token
                            .recent()
                            .filter(|_| !context.is_alone && context.home().is_threaded),
                    );
                }
            }
            roots.ambiguous.push(&recent);
            let modules = self.parts.later.iter().chain([&self.module]);
            let variables = modules.flat_map(|module| module.variables());
            let variables = variables.map(|&variable| *variable);
            let initial_values = program.threads.initial_values.lock();
            let exact =
                &mut variables.chain(handles.objects()).chain(initial_values.iter().copied());
            let full =
                heap.collect(&mut self.local, self.classes.records(), (roots, exact), reason);
            self.others().for_each(|(context, _)| context.local.start_afresh());
            program.is_due.store(false, Relaxed);
            full
        }
    }

    /// # Safety
    /// Its thread has all its objects above `stack`, and none of these changes while they are used.
    unsafe fn add_roots(&self, stack: usize, roots: &mut Roots) {
        let variables = &self.thread_variables[..self.parts.thread_variables.len()];
        for words in [self.frames_above(stack), &self.buffer[..self.buffer_roots], variables] {
            // SAFETY: as the caller promises.
            roots.ambiguous.push(unsafe { items(words.as_ptr() as usize, words.len()) });
        }
        roots.exact.extend([self.frames, self.coroutine, self.thread.object]);
        roots.exact.extend(&self.thread.values);
    }

    /// The words of the stack that is in use, from a stack pointer in it or [`NO_FRAMES`].
    pub fn frames_above(&self, stack: usize) -> &[usize] {
        if stack == NO_FRAMES || self.entries.is_empty() {
            return &[];
        } else if !self.stack.contains(stack) {
            sys::fatal("cannot collect on a stack that the runtime has not been told of");
        }
        // SAFETY: the stack is mapped from here to its top.
        unsafe { items(stack, (self.stack.top - stack) / WORD) }
    }
}
