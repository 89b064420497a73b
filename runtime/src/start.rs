//! The functions that start a program's modules. One thread runs them, and the others wait.

use crate::abi::module;
use crate::sync::{Condition, Lock};
use crate::{context::Context, module::Module, object::Object, program::NOBODY};
use alloc::collections::VecDeque;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[derive(Default)]
pub(crate) struct Startup {
    /// Those that have yet to run: the ones that change earlier modules, and initialisers.
    pending: Lock<[VecDeque<Object>; 2]>,
    /// The number of the thread that is to run them.
    runner: AtomicUsize,
    has_run: Condition,
}

impl Startup {
    /// # Safety
    /// The module is this program's, and is relocated.
    pub unsafe fn queue(&self, module: Module) {
        let mut pending = self.pending.lock();
        for (queue, index) in pending.iter_mut().zip([module::EXTEND, module::INITIALISE]) {
            let word = Some(module.get(index)).filter(|&word| word != 0);
            // SAFETY: it is one of the module's constants.
            queue.extend(word.map(|word| unsafe { Object::from_word(word) }));
        }
    }

    /// Has the entry that this thread is making into `module` run what is queued.
    ///
    /// # Safety
    /// No other thread can have entered the module yet.
    pub unsafe fn assign(&self, module: Module, thread: usize) {
        // SAFETY: as the caller promises.
        unsafe { module.set(module::IS_DUE, 1) };
        if self.pending.lock().iter().any(|queue| !queue.is_empty()) {
            self.runner.store(thread, Relaxed);
        }
    }

    #[inline]
    pub fn is_run_by_another(&self, thread: usize) -> bool {
        ![NOBODY, thread].contains(&self.runner.load(Acquire))
    }

    pub fn wait(&self) {
        let mut pending = self.pending.lock();
        while self.runner.load(Relaxed) != NOBODY {
            pending.wait(&self.has_run);
        }
    }

    /// The thread has run them all, or has failed.
    pub fn finish(&self, thread: usize) {
        if self.runner.load(Relaxed) == thread {
            let _pending = self.pending.lock();
            self.runner.store(NOBODY, Release);
            self.has_run.wake_all();
        }
    }
}

impl Context {
    /// The next function that starts a module, or `#f`.
    pub fn next_to_start(&mut self) -> Object {
        let startup = &self.program().startup;
        if startup.pending.lock()[0].is_empty() {
            self.arm_guards();
        }
        let next = startup.pending.lock().iter_mut().find_map(VecDeque::pop_front);
        next.unwrap_or_else(|| {
            startup.finish(self.token.number);
            Object::FALSE
        })
    }
}
