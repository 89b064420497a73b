//! Finding the context that a thread has in a program, and the rules for which threads get one.

use crate::context::{Context, OwnedContext};
use crate::module::Module;
use crate::mutator::Shared;
use crate::program::{ANYBODY, NOBODY, Program, Sharing};
use crate::{Failure, thread::Thread};
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[derive(Default)]
pub(crate) struct Attachments {
    /// The one that the thread used last, unless it has to claim that again.
    latest: Cell<Option<Attachment>>,
    /// Each keeps its program's address from being used for another.
    all: RefCell<Vec<(Attachment, Weak<Program>)>>,
    /// The programs for one thread that it has, until the call of their mutator ends.
    claims: RefCell<Vec<NonNull<Program>>>,
}

#[derive(Clone, Copy)]
struct Attachment {
    program: *const Program,
    /// The one that the thread came through.
    mutator: *const Shared,
    context: NonNull<Context>,
}

fn refusal() -> Failure {
    Failure::plain(
        "entry into a module whose heap belongs to another thread\n  \
         to share it, compile it with `--shared-heap` or `Options::shared_heap`",
    )
}

impl Thread {
    /// Finds or makes the context for an entry into `module`.
    ///
    /// # Safety
    /// The mutator that the module belongs to, if any, has not been dropped. No service is running.
    #[inline]
    pub unsafe fn context_for(
        &self,
        mutator: &Shared,
        module: Module,
    ) -> Result<NonNull<Context>, Failure> {
        let program = mutator.home_of(module).load(Acquire);
        match self.attachments.latest.get() {
            Some(it) if it.program == program && ptr::eq(it.mutator, mutator) => Ok(it.context),
            // SAFETY: as the caller promises.
            _ => unsafe { self.find_context(mutator, module) },
        }
    }

    /// # Safety
    /// As for [`Self::context_for`].
    #[inline(never)]
    unsafe fn find_context(
        &self,
        mutator: &Shared,
        module: Module,
    ) -> Result<NonNull<Context>, Failure> {
        let (first, owner) = (module.first(), mutator);
        #[cfg(not(milkwood_standalone))]
        let owner = owner.owner_of(first);
        // SAFETY: as the caller promises.
        unsafe {
            let program = owner.program_for(first, self.token.number)?;
            let context = self.attach(mutator, program)?;
            if module != first && !module.has_joined() {
                Context::visit(context, |context| context.join(module))?;
            }
            Ok(context)
        }
    }

    /// The thread's context in a program, which it may use until the call of `mutator` ends.
    ///
    /// # Safety
    /// No service is running, and the program is one that a mutator keeps.
    pub unsafe fn attach(
        &self,
        mutator: &Shared,
        program: &Program,
    ) -> Result<NonNull<Context>, Failure> {
        let is_welcome = ptr::eq(program.mutator(), mutator)
            || (program.sharing == Sharing::Threaded && !mutator.is_jit);
        if !is_welcome || !self.claim(program) {
            return Err(refusal());
        }
        let all = &mut *self.attachments.all.borrow_mut();
        let is_it = |it: &Attachment| ptr::eq(it.program, program) && ptr::eq(it.mutator, mutator);
        let attachment = match all.iter().rposition(|(it, _)| is_it(it)) {
            Some(index) => {
                let last = all.len() - 1;
                all.swap(index, last);
                all[last].0
            }
            None => {
                if all.len() == all.capacity() {
                    all.retain(|(_, program)| program.strong_count() > 0);
                }
                let known = all.iter().find(|(it, _)| ptr::eq(it.program, program));
                // SAFETY: the thread has no other context there, and programs are kept in an `Arc`.
                let (context, shared) = unsafe {
                    Arc::increment_strong_count(program);
                    let shared = Arc::from_raw(program);
                    (
                        known.map_or_else(|| self.new_context(program), |it| Ok(it.0.context))?,
                        Arc::downgrade(&shared),
                    )
                };
                all.push_mut((Attachment { program, mutator, context }, shared)).0
            }
        };
        self.attachments.latest.set(Some(attachment));
        Ok(attachment.context)
    }

    /// Returns whether the thread may run the program.
    fn claim(&self, program: &Program) -> bool {
        match program.user.compare_exchange(NOBODY, self.token.number, Acquire, Acquire) {
            Ok(_) if program.mutator().is_jit => {
                self.attachments.claims.borrow_mut().push(program.into());
                true
            }
            Ok(_) => true,
            Err(user) => user == ANYBODY || user == self.token.number,
        }
    }

    /// A thread that has ended leaves its context to the next.
    ///
    /// # Safety
    /// The thread may run the program, and has no context in it.
    unsafe fn new_context(&self, program: &Program) -> Result<NonNull<Context>, Failure> {
        program.stopping.acquire();
        // SAFETY: the list changes with the lock held and the others stopped. A context that is not
        // stopped is one of another thread, which has no use for it again once it has ended.
        unsafe {
            program.stop_all(None);
            let contexts = &mut *program.contexts.get();
            let token = |it: &OwnedContext| &(*it.pointer().as_ptr()).token;
            let is_single = program.sharing == Sharing::Single;
            let known = contexts.iter().find(|it| is_single || token(it).has_ended());
            let is_in_use = is_single && known.is_some();
            let context = match known {
                Some(context) => Ok(context.pointer()),
                None => OwnedContext::new(program, self.token.clone()).map(|context| {
                    program.has_company.store(!contexts.is_empty(), Relaxed);
                    contexts.push_mut(context).pointer()
                }),
            };
            if let (Ok(mut context), false) = (context.clone(), is_in_use) {
                context.as_mut().reset(self.token.clone());
            }
            program.resume_all(None);
            context
        }
    }

    /// The contexts that the thread has come to through `mutator`, and may use.
    pub fn contexts_of(&self, mutator: &Shared) -> Vec<NonNull<Context>> {
        let all = self.attachments.all.borrow();
        let is_usable = |it: &Attachment, program: &Weak<Program>| {
            ptr::eq(it.mutator, mutator)
                && program.strong_count() > 0
                // SAFETY: it is alive, and stays so for as long as the mutator does.
                && [ANYBODY, self.token.number].contains(&unsafe { &*it.program }.user.load(Relaxed))
        };
        all.iter().filter(|(it, program)| is_usable(it, program)).map(|it| it.0.context).collect()
    }

    pub fn claim_count(&self) -> usize {
        self.attachments.claims.borrow().len()
    }

    /// Leaves all but the first `kept` of the programs that it has claimed to other threads.
    ///
    /// # Safety
    /// Those are alive, and the thread is in none of their code.
    #[inline]
    pub unsafe fn release_claims(&self, kept: usize) {
        for program in self.attachments.claims.borrow_mut().drain(kept..) {
            self.attachments.latest.set(None);
            // SAFETY: as the caller promises. One that now admits all threads stays so.
            let user = &unsafe { program.as_ref() }.user;
            if user.load(Relaxed) != ANYBODY {
                user.store(NOBODY, Release);
            }
        }
    }
}
