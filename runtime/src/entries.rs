//! Entries from C, and C that jumps out of them.
//!
//! A `longjmp` leaves wind records behind, in frames that later calls overwrite. So the context
//! keeps what it needs to forget an entry, and reads none of them.

use crate::abi::{CALLER_TESTS_STACK, Cause, wind};
use crate::context::{Context, Home};
use crate::coroutines::Side;
use crate::errors::{Fault, Site};
use crate::module::Module;
use crate::object::{Object, WORD};
use crate::{mutator::Shared, stack, thread::Thread};
use core::{iter, ops::Range, ptr::NonNull, sync::atomic::Ordering::Relaxed};

/// A call from C that has not returned.
pub(crate) struct Entry {
    record: usize,
    /// The innermost wind record before it.
    outer: usize,
    /// The thread's latest mark before it.
    mark: u64,
    /// The stack pointer that the thread was away with, if it was.
    away: Option<usize>,
}

/// Begins an entry from C, and returns the context that `module` uses on this thread. An exhausted
/// stack is an unhandled error at `place`, unless that is [`CALLER_TESTS_STACK`].
#[cfg_attr(milkwood_standalone, unsafe(export_name = crate::abi::enter_symbol!()))]
pub(crate) unsafe extern "C" fn mw_enter(
    record: *mut usize,
    module: Module,
    place: usize,
) -> *mut Context {
    let address = record as usize;
    // SAFETY: generated code calls this, so no service is running, and a failure may abandon its
    // frames. Only this thread uses the context. The record and the place are the caller's.
    unsafe {
        let thread = Thread::current();
        let pointer =
            thread.context_for(thread.mutator(), module).unwrap_or_else(|it| thread.fail(it));
        let away = Home::of(pointer).arrive();
        let context = &mut *pointer.as_ptr();
        let end = address + wind::ENTRY_WORDS as usize * WORD;
        if (1..end).contains(&context.wind) || context.coroutine != Object::FALSE {
            context.forget_entries_below(end);
        }
        let outer = context.wind;
        if outer == 0 {
            context.run_on(&thread.stack(), address);
        }
        record.add(wind::PREVIOUS as usize).write(outer);
        record.add(wind::OBJECT as usize).write(wind::BARRIER as usize);
        context.wind = address;
        context.entries.push(Entry { record: address, outer, mark: thread.latest_mark(), away });
        if away.is_some() && context.program().startup.is_run_by_another(thread.token.number) {
            context.await_start(module);
        }
        if address < context.stack_limit && place != CALLER_TESTS_STACK as usize {
            let fault = Fault::of(Cause::StackExhausted, Object::FALSE);
            context.unhandled(fault, Site::new(module, place));
        }
        pointer.as_ptr()
    }
}

impl Thread {
    /// # Safety
    /// No service is running, and the thread has left those entries' frames.
    pub unsafe fn forget_entries_since(&self, mutator: &Shared, mark: u64) {
        for pointer in self.contexts_of(mutator) {
            // SAFETY: as the caller promises, and the context is this thread's.
            unsafe {
                let away = Home::of(pointer).arrive();
                let context = &mut *pointer.as_ptr();
                let depth = context.entries.partition_point(|entry| entry.mark < mark);
                let away = context.entries.get(depth).map_or(away, |entry| entry.away);
                context.forget_entries(depth);
                // If the compiler has failed, nothing will resume them.
                context.frames = Object::FALSE;
                away.inspect(|&stack| context.depart(stack));
            }
        }
    }
}

impl Context {
    /// Calls `work` with a context of this thread, wherever in C or Rust that is.
    ///
    /// # Safety
    /// No service is running.
    pub unsafe fn visit<T>(mut context: NonNull<Self>, work: impl FnOnce(&mut Self) -> T) -> T {
        // SAFETY: as the caller promises. It goes away again as it was.
        unsafe {
            let away = Home::of(context).arrive();
            let result = work(context.as_mut());
            away.inspect(|&stack| context.as_mut().depart(stack));
            result
        }
    }

    /// A thread that an initialiser has started waits only for a module that has not begun.
    ///
    /// # Safety
    /// As for [`Self::away`].
    #[cold]
    unsafe fn await_start(&mut self, module: Module) {
        let startup = &self.program().startup;
        if !self.token.is_started.load(Relaxed) || module.get(crate::abi::module::IS_DUE) != 0 {
            // SAFETY: as the caller promises.
            unsafe { self.away(|| startup.wait()) };
        }
    }

    /// Ends the entry with this record.
    ///
    /// # Safety
    /// The caller returns to C, and does not use the context again.
    #[inline]
    pub unsafe fn leave(&mut self, record: usize) {
        let away = match self.entries.pop_if(|entry| entry.record == record) {
            Some(entry) => {
                self.wind = entry.outer;
                entry.away
            }
            None => self.leave_after_jump(record),
        };
        // SAFETY: as the caller promises, and the outer frames are as they were.
        away.inspect(|&stack| unsafe { self.depart(stack) });
    }

    #[cold]
    fn leave_after_jump(&mut self, record: usize) -> Option<usize> {
        let depth = self.entries.iter().rposition(|entry| entry.record == record)?;
        let away = self.entries[depth].away;
        self.forget_entries(depth);
        away
    }

    /// Forgets the entries with a wind record below `address`, which is in the running frame.
    #[cold]
    pub fn forget_entries_below(&mut self, address: usize) {
        let is_outside = |context: &Self, _: &Side| {
            context.running_coroutines().any(|(_, resumer)| resumer.stack.contains(address))
        };
        // SAFETY: the running frame is on the stack of a resumer.
        unsafe { self.abandon_coroutines(is_outside) };
        // Addresses on two stacks say nothing of each other.
        while self.wind < address
            && self.stack.contains(self.wind)
            && self.stack.contains(address)
            && let Some(depth) = self.entries.len().checked_sub(1)
        {
            self.forget_entries(depth);
        }
    }

    /// Keeps the outermost `depth`.
    fn forget_entries(&mut self, depth: usize) {
        if let Some(&Entry { outer, .. }) = self.entries.get(depth) {
            // SAFETY: they were resumed inside an entry that has been left.
            unsafe { self.abandon_coroutines(|_, resumer| resumer.entries > depth) };
            self.wind = outer;
            self.entries.truncate(depth);
            self.forget_errors(|note| note.entries > depth);
            if depth == 0 {
                self.program().startup.finish(self.token.number);
            }
        }
    }

    /// Whether a wind record holds `object`. It trusts none, since C may have jumped over them.
    ///
    /// # Safety
    /// Generated code is running. On a stack that is not the thread's, C has jumped over none.
    pub unsafe fn has_record(&self, object: usize) -> bool {
        // SAFETY: as the caller promises.
        unsafe { self.find_record(object) }.is_some()
    }

    /// The same, and if so whether there are C frames on the way there. The records of a coroutine
    /// are followed by its resumer's.
    ///
    /// # Safety
    /// As for [`Self::has_record`].
    pub unsafe fn find_record(&self, object: usize) -> Option<bool> {
        let here = Some(stack::pointer()).filter(|&it| self.stack.contains(it));
        let own = (self.wind, here.unwrap_or(self.wind)..self.stack.top);
        let resumers = self.running_coroutines().map(|(_, it)| (it.wind, it.wind..it.stack.top));
        // SAFETY: as the caller promises.
        let records = iter::once(own).chain(resumers).flat_map(|it| unsafe { records(it) });
        let mut is_beyond_c = false;
        for [previous, held] in records {
            if held == object {
                return Some(is_beyond_c);
            }
            // A coroutine's barrier is the last of its records.
            is_beyond_c |= held == wind::BARRIER as usize && previous != 0;
        }
        None
    }
}

/// The link and the object of each wind record, from the innermost one of some frames.
///
/// # Safety
/// If that lies outside the frames, C has jumped over no record.
unsafe fn records((innermost, frames): (usize, Range<usize>)) -> impl Iterator<Item = [usize; 2]> {
    const { assert!(wind::PREVIOUS == 0 && wind::OBJECT == 1) };
    let frames = if innermost < frames.end { frames } else { 1..usize::MAX };
    let starts = frames.start..frames.end.saturating_sub(wind::WORDS as usize * WORD);
    // SAFETY: the record is the innermost, or lies among the frames.
    let read = |record: usize| unsafe { *(record as *const [usize; 2]) };
    let outward = move |&[record, _]: &[usize; 2]| {
        (record.is_multiple_of(WORD) && starts.contains(&record)).then(|| read(record))
    };
    iter::successors((innermost != 0).then(|| read(innermost)), outward).take(frames.len() / WORD)
}
