//! Entries from C, and C that jumps out of them.
//!
//! A `longjmp` leaves wind records behind, in frames that later calls overwrite. So the context
//! keeps what it needs to forget an entry, and reads none of them.

use crate::abi::{CALLER_TESTS_STACK, Cause, wind};
use crate::context::Context;
use crate::errors::{Fault, Site};
use crate::module::Module;
use crate::object::{Object, WORD};
use crate::{stack, thread::Thread};
use core::iter;

/// A call from C that has not returned.
pub(crate) struct Entry {
    record: usize,
    /// The innermost wind record before it.
    outer: usize,
    /// The thread's latest mark before it.
    mark: u64,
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
        let mutator = thread.mutator();
        let pointer = match mutator.context_for(module) {
            Some(context) => context,
            None => mutator.adopt(module).unwrap_or_else(|failure| thread.fail(failure)),
        };
        let context = &mut *pointer.as_ptr();
        let end = address + wind::ENTRY_WORDS as usize * WORD;
        if (1..end).contains(&context.wind) {
            context.forget_entries_below(end);
        }
        let outer = context.wind;
        if outer == 0 {
            context.run_on(&thread.stack(), address);
        }
        record.add(wind::PREVIOUS as usize).write(outer);
        record.add(wind::OBJECT as usize).write(wind::BARRIER as usize);
        context.wind = address;
        context.entries.push(Entry { record: address, outer, mark: thread.latest_mark() });
        if address < context.stack_limit && place != CALLER_TESTS_STACK as usize {
            let fault = Fault::of(Cause::StackExhausted, Object::FALSE);
            context.unhandled(fault, Site::new(module, place));
        }
        pointer.as_ptr()
    }
}

impl Context {
    /// Ends the entry with this record.
    #[inline]
    pub fn leave(&mut self, record: usize) {
        match self.entries.pop_if(|entry| entry.record == record) {
            Some(entry) => self.wind = entry.outer,
            None => self.leave_after_jump(record),
        }
    }

    #[cold]
    fn leave_after_jump(&mut self, record: usize) {
        let depth = self.entries.iter().rposition(|entry| entry.record == record);
        self.forget_entries(depth.unwrap_or(self.entries.len()));
    }

    /// Forgets the entries with a wind record below `address`, which is in the running frame.
    #[cold]
    pub fn forget_entries_below(&mut self, address: usize) {
        // Addresses on two stacks say nothing of each other.
        while self.wind < address
            && self.stack.contains(self.wind)
            && self.stack.contains(address)
            && let Some(depth) = self.entries.len().checked_sub(1)
        {
            self.forget_entries(depth);
        }
    }

    pub fn forget_entries_since(&mut self, mark: u64) {
        self.forget_entries(self.entries.partition_point(|entry| entry.mark < mark));
    }

    /// Keeps the outermost `depth`.
    fn forget_entries(&mut self, depth: usize) {
        if let Some(entry) = self.entries.get(depth) {
            self.wind = entry.outer;
            self.entries.truncate(depth);
            self.forget_errors(|note| note.entries > depth);
        }
    }

    /// Whether a wind record holds `object`. It trusts none, since C may have jumped over them.
    ///
    /// # Safety
    /// Generated code is running. On a stack that is not the thread's, C has jumped over none.
    pub unsafe fn has_record(&self, object: usize) -> bool {
        let is_known = self.stack.contains(self.wind);
        let frames = if is_known { stack::pointer()..self.stack.top } else { 1..usize::MAX };
        let starts = frames.start..frames.end - wind::WORDS as usize * WORD;
        let is_readable = |record: &usize| record.is_multiple_of(WORD) && starts.contains(record);
        // SAFETY: the record is the innermost, or lies among the running frames.
        let field =
            |record: usize, index: u32| unsafe { *(record as *const usize).add(index as usize) };
        let outward = |&record: &usize| Some(field(record, wind::PREVIOUS)).filter(is_readable);
        let innermost = Some(self.wind).filter(|&record| record != 0);
        let mut records = iter::successors(innermost, outward).take(frames.len() / WORD);
        records.any(|record| field(record, wind::OBJECT) == object)
    }
}
