//! Starting threads, and waiting for their end.

use super::locks::{Status, Synchroniser, reply};
use crate::abi::{Cause, Synchroniser as Kind, UNHANDLED_STATUS, status};
use crate::context::Context;
use crate::errors::{Fault, Outcome};
use crate::mutator::Keeper;
use crate::program::{ANYBODY, Program, Sharing};
use crate::roots::Slot;
use crate::views::{Vector, View};
use crate::{Failure, object::Object, sys, thread::Thread};
use alloc::{boxed::Box, vec::Vec};
use core::ptr::NonNull;
use core::sync::atomic::Ordering::Relaxed;

/// The state of a thread's handle.
const ENDED: usize = 1;
/// It is joined, being joined or detached.
const CLAIMED: usize = 2;
const FAILED: usize = 4;

/// Generated code that enters the program and calls a function object.
pub(crate) type Entry = unsafe extern "C" fn(usize);

/// What a new thread is given.
struct Errand {
    program: NonNull<Program>,
    entry: Entry,
    /// They hold the thread's object, its function and its handle.
    roots: [NonNull<Slot>; 3],
    _keeper: Option<Keeper>,
}

// SAFETY: the keeper keeps the program and the roots, which any thread may use.
unsafe impl Send for Errand {}

impl Errand {
    /// # Safety
    /// This is a new thread, and the entry is the program's.
    unsafe fn run(self) {
        // SAFETY: as the caller promises. The roots keep their objects.
        unsafe {
            let (thread, program) = (Thread::current(), self.program.as_ref());
            let [object, function, handle] = self.roots.map(|slot| slot.as_ref().get());
            thread.token.is_started.store(true, Relaxed);
            let mut call = || {
                let context = thread.attach(thread.mutator(), program);
                Context::visit(context.unwrap_or_else(|it| thread.fail(it)), |context| {
                    context.thread.object = object;
                });
                (self.entry)(function.word());
            };
            let failure = match program.mutator() {
                mutator if mutator.is_jit => thread.catch(mutator, &mut call),
                _ => {
                    call();
                    None
                }
            };
            failure.as_ref().inspect(|failure| report(program, failure));
            thread.token.end();
            let endings = program.threads.endings.lock();
            let state = ENDED | if failure.is_some() { FAILED } else { 0 };
            Synchroniser::of(handle).count.fetch_or(state, Relaxed);
            program.threads.has_ended.wake_all();
            drop(endings);
        }
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        // SAFETY: the keeper is still there.
        self.roots.iter().for_each(|slot| unsafe { slot.as_ref() }.free(None));
    }
}

fn report(program: &Program, failure: &Failure) {
    sys::write_error(&[failure.message.as_bytes(), b"\n"].concat());
    if program.mutator().owns_process.load(Relaxed) {
        sys::end_process(UNHANDLED_STATUS);
    }
}

impl Context {
    fn failure(&mut self, message: &str) -> Fault {
        self.string(message.as_bytes()).map_or_else(|it| it, |it| Fault::of(Cause::Failure, it))
    }

    /// # Safety
    /// `entry` is the program's.
    pub unsafe fn start_thread(
        &mut self,
        object: Object,
        function: Object,
        entry: Entry,
    ) -> Outcome {
        let program = self.program();
        if program.sharing != Sharing::Threaded || program.user.load(Relaxed) != ANYBODY {
            return Err(self.failure(
                "a program in parts can start a thread only if each is compiled with `--shared-heap`",
            ));
        } else if !self.can_hold(object) || !function.is_function() {
            return Ok(reply(Err(status::FAILURE)));
        }
        // SAFETY: it can hold one.
        let handle = unsafe { self.new_synchroniser(object, Kind::Thread, [0; 2]) }?;
        #[cfg(milkwood_standalone)]
        sys::loader::keep_runtime_loaded();
        let mutator = program.mutator();
        let roots = [object, function, handle].map(|object| mutator.roots().add(object, None));
        let errand = Errand { program: program.into(), entry, roots, _keeper: mutator.keeper() };
        // SAFETY: as the caller promises.
        if sys::threads::spawn(Box::new(move || unsafe { errand.run() })) {
            return Ok(reply(Ok(())));
        }
        // SAFETY: it is of that class.
        unsafe { Synchroniser::of(handle) }.count.store(ENDED | CLAIMED, Relaxed);
        Ok(reply(Err(status::CANNOT_START)))
    }

    pub fn detach_thread(&self, object: Object) -> Status {
        let _endings = self.program().threads.endings.lock();
        self.synchroniser(object, Kind::Thread).map(|it| _ = it.count.fetch_or(CLAIMED, Relaxed))
    }

    pub fn destroy_thread(&self, object: Object) -> Status {
        match self.synchroniser(object, Kind::Thread)?.count.load(Relaxed) & ENDED {
            0 => Err(status::FAILURE),
            _ => self.destroy_synchroniser(object, Kind::Thread),
        }
    }

    /// Waits for a thread and returns a status, or for `any` in a vector and returns that.
    ///
    /// # Safety
    /// As for [`Self::away`].
    pub unsafe fn join_thread(&mut self, threads: Object, any: bool) -> Outcome {
        let refusal = Ok(reply(Err(status::FAILURE)));
        let objects = match Vector::of(threads) {
            _ if !any => Vec::from([threads]),
            Some(vector) if vector.len() > 0 => vector.to_vec(),
            _ => return refusal,
        };
        let handle = |&it: &Object| self.handle_of(it).filter(|_| it != self.thread.object);
        let Some(handles) = objects.iter().map(handle).collect::<Option<Vec<_>>>() else {
            return refusal;
        };
        // Other threads may change the vector and the slots meanwhile.
        let kept = [&objects[..], &handles].concat();
        kept.iter().for_each(|&object| self.heap().pin(object));
        let program = self.program();
        // SAFETY: as the caller promises, and the handles are pinned.
        let ended = unsafe { self.away(|| program.join(&handles)) };
        kept.iter().for_each(|&object| self.heap().unpin(object));
        match ended {
            None => refusal,
            Some((_, true)) => Err(self.failure("the thread that was joined has failed")),
            Some((index, _)) => Ok(if any { objects[index] } else { reply(Ok(())) }),
        }
    }

    fn handle_of(&self, thread: Object) -> Option<Object> {
        let fields = core::ptr::from_ref(self.synchroniser(thread, Kind::Thread).ok()?);
        // SAFETY: they follow its header.
        Some(unsafe { Object::from_word(fields.cast::<usize>().sub(1) as usize) })
    }
}

impl Program {
    /// The index of one that has ended, and whether it has failed, unless any is claimed.
    ///
    /// # Safety
    /// They are handles, and stay alive.
    unsafe fn join(&self, handles: &[Object]) -> Option<(usize, bool)> {
        // SAFETY: as the caller promises.
        let states = || handles.iter().map(|&it| &unsafe { Synchroniser::of(it) }.count);
        let mut endings = self.threads.endings.lock();
        if states().any(|state| state.load(Relaxed) & CLAIMED != 0) {
            return None;
        }
        states().for_each(|state| _ = state.fetch_or(CLAIMED, Relaxed));
        loop {
            if let Some((index, ended)) =
                states().enumerate().find(|it| it.1.load(Relaxed) & ENDED != 0)
            {
                states().for_each(|state| _ = state.fetch_and(!CLAIMED, Relaxed));
                return Some((index, ended.fetch_or(CLAIMED, Relaxed) & FAILED != 0));
            }
            endings.wait(&self.threads.has_ended);
        }
    }
}
