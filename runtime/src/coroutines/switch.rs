//! Resuming, yielding and closing.
//!
//! Generated code calls each of these through `mw_catch`, with a record as `abi::switch` describes.
//! Each ends with `mw_throw`, to that call or to the one that the other side has made. The first
//! value travels in a register, and the others stay in the buffer.

use super::{Coroutine, FUNCTION, SIDE, Side, THREAD};
use crate::abi::{Cause, CoroutineState as State, MAX_ARGUMENTS, switch, wind};
use crate::context::Context;
use crate::errors::{Fault, Outcome};
use crate::model::Builtin;
use crate::object::{Object, WORD};
use crate::shims::{self, Pair, mw_throw};
use crate::{stack::Stack, views::View};
use alloc::vec::Vec;
use core::mem::{self, offset_of};
use core::sync::atomic::Ordering::Relaxed;

/// Coroutines that resume each other without end get an error, as calls do.
const MAX_DEPTH: usize = 10_000;
const DIVERTED: usize = switch::DIVERTED as usize;

#[repr(C)]
pub(crate) struct Record {
    previous: usize,
    object: usize,
    stack: usize,
    context: *mut Context,
    subject: Object,
    first: usize,
    count: usize,
    body: usize,
}

const _: () = {
    assert!(offset_of!(Record, object) == wind::OBJECT as usize * WORD);
    assert!(offset_of!(Record, stack) == wind::STACK as usize * WORD);
    assert!(offset_of!(Record, context) == switch::CONTEXT as usize * WORD);
    assert!(offset_of!(Record, subject) == switch::SUBJECT as usize * WORD);
    assert!(offset_of!(Record, first) == switch::FIRST as usize * WORD);
    assert!(offset_of!(Record, count) == switch::COUNT as usize * WORD);
    assert!(offset_of!(Record, body) == switch::BODY as usize * WORD);
    assert!(size_of::<Record>() == switch::WORDS as usize * WORD);
};

impl Record {
    /// Has the caller signal.
    ///
    /// # Safety
    /// Its call of `mw_catch` is the innermost.
    #[cold]
    unsafe fn refuse(&self, fault: Fault) -> ! {
        // SAFETY: as the caller promises.
        unsafe {
            (*self.context).fail_with(fault);
            mw_throw(self.stack, 0, DIVERTED)
        }
    }
}

/// The three functions take generated code at its word, as a service does.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_resume(record: &Record) -> ! {
    // SAFETY: see above.
    unsafe {
        let context = &mut *record.context;
        if let Some(coroutine) = Coroutine::of(record.subject)
            && coroutine.state() == State::Suspended as usize
            && coroutine.0.atomic(THREAD).load(Relaxed) == context.token.number
            && let Ok(stack) = context.run(coroutine, record.stack)
        {
            mw_throw(stack, record.first, record.count)
        }
        start(record)
    }
}

#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_yield(record: &Record) -> ! {
    // SAFETY: see above. The running coroutine is this thread's, and has started.
    unsafe {
        let context = &mut *record.context;
        if context.coroutine == Object::FALSE {
            record.refuse(Fault::of(Cause::InvalidYield, Object::FALSE));
        }
        let coroutine = Coroutine::unchecked(context.coroutine);
        let side = coroutine.side().unwrap_unchecked();
        if side.is_closing || side.entries != context.entries.len() {
            let cause = if side.is_closing { Cause::InvalidYield } else { Cause::YieldAcrossC };
            record.refuse(Fault::of(cause, coroutine.0));
        }
        coroutine.set_state(State::Suspended);
        mw_throw(context.suspend(side, record.stack), record.first, record.count)
    }
}

/// The coroutine's `yield` takes the exit to its base.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_close(record: &Record) -> ! {
    // SAFETY: see above.
    unsafe {
        let context = &mut *record.context;
        let coroutine = match context.claim(record.subject) {
            Ok(coroutine) if coroutine.side().is_some() => coroutine,
            Ok(Coroutine(object))
            | Err(Fault { cause: Cause::CoroutineEnded, value: object, .. }) => {
                Coroutine(object).set_state(State::Finished);
                mw_throw(record.stack, Object::FALSE.word(), 0)
            }
            Err(fault) => record.refuse(fault),
        };
        let stack = context.run(coroutine, record.stack).unwrap_or_else(|it| record.refuse(it));
        coroutine.side().unwrap_unchecked().is_closing = true;
        context.buffer[0] = Object::FALSE.word();
        mw_throw(stack, coroutine.0.word(), 1 | DIVERTED)
    }
}

/// Resumes a fresh coroutine, or says why one cannot be resumed.
///
/// # Safety
/// As for [`mw_resume`].
#[inline(never)]
unsafe fn start(record: &Record) -> ! {
    /// To an unwinder, the caller of a coroutine has the return address zero.
    static NO_CALLER: [usize; 32] = [0; _];
    // SAFETY: as the caller promises. The record is on the stack, and so is the first value.
    unsafe {
        let context = &mut *record.context;
        let started = context.claim(record.subject).and_then(|coroutine| {
            if coroutine.side().is_none() {
                context.check_depth()?;
                context.build_from_buffer(record.count, |context| context.give_stack(coroutine))?;
            }
            context.run(coroutine, record.stack)
        });
        let top = started.unwrap_or_else(|fault| record.refuse(fault));
        shims::continue_on(&raw const *record as usize, base, top, NO_CALLER.as_ptr() as usize)
    }
}

/// The outermost frame of a coroutine. It has a barrier, and a block whose exit is the coroutine. The
/// last value of that exit is the one with which the resumer goes on, or `#f`.
unsafe extern "C" fn base(resumption: usize) -> ! {
    // SAFETY: it gets the record of the first resumption, whose frame is waiting. No service runs
    // while the body does.
    unsafe {
        let &Record { context, subject, first, count, body, .. } = &*(resumption as *const Record);
        let (coroutine, barrier) = (Coroutine::unchecked(subject), [0, wind::BARRIER as usize, 0]);
        let (previous, object) = (barrier.as_ptr() as usize, subject.word());
        let subject = coroutine.field::<FUNCTION>();
        let mut block = Record { previous, object, stack: 0, context, subject, first, count, body };
        (*context).wind = &raw mut block as usize;
        let Pair([first, count]) = shims::catch_values((&raw mut block).cast(), body).into();
        core::hint::black_box(&barrier);

        let context = &mut *context;
        let values = match count & DIVERTED {
            0 => context.pass_on(first, count),
            _ => [first, count & !DIVERTED],
        };
        let stack = context.suspend(coroutine.side().unwrap_unchecked(), 0);
        let mut ending = (context, coroutine, stack, values);
        // The stack cannot be freed from on top of it.
        shims::continue_on(&raw mut ending as usize, end, stack, stack)
    }
}

unsafe extern "C" fn end(ending: usize) -> ! {
    // SAFETY: it gets what `base` has left, and runs below the resumer's frames.
    unsafe {
        let (context, coroutine, stack, [first, count]) =
            (ending as *const (&mut Context, Coroutine, usize, [usize; 2])).read();
        context.heap().free_coroutine(coroutine);
        mw_throw(stack, first, count)
    }
}

impl Context {
    /// Makes a fresh coroutine this thread's. It succeeds if the coroutine can be resumed.
    fn claim(&self, object: Object) -> Outcome<Coroutine> {
        let (coroutine, own) = (self.expect::<Coroutine>(object)?, self.token.number);
        // SAFETY: it has this word.
        let thread = unsafe { object.atomic(THREAD) }.compare_exchange(0, own, Relaxed, Relaxed);
        let cause = match coroutine.state() {
            state if state == State::Finished as usize => Cause::CoroutineEnded,
            _ if thread.is_err_and(|thread| thread != own) => Cause::CoroutineElsewhere,
            state if state == State::Running as usize => Cause::CoroutineRunning,
            _ => return Ok(coroutine),
        };
        Err(Fault::of(cause, object))
    }

    /// How many coroutines are running.
    #[inline(always)]
    fn check_depth(&self) -> Outcome<usize> {
        match self.running_coroutines().next().map_or(0, |(_, side)| side.depth) {
            MAX_DEPTH.. if self.in_error == 0 => {
                Err(Fault::of(Cause::StackExhausted, Object::FALSE))
            }
            depth => Ok(depth),
        }
    }

    /// Its thread variables start as the resumer's are.
    fn give_stack(&mut self, coroutine: Coroutine) -> Outcome<()> {
        let bounds = self.with_room(|heap| heap.take_stack()).ok_or(Fault::HEAP_EXHAUSTED)?;
        let top = (bounds.end - size_of::<Side>()) / 16 * 16;
        let stack = Stack::new(bounds.start..top);
        let side = Side {
            stack_pointer: top,
            stack,
            stack_limit: stack.limit,
            wind: 0,
            notes: Vec::new(),
            variables: self.thread_variables[..self.parts.thread_variables.len()].to_vec(),
            resumer: Object::FALSE,
            depth: 0,
            entries: 0,
            bottom: bounds.start,
            is_closing: false,
            has_run: false,
            is_registered: false,
        };
        // SAFETY: the stack is new, and the coroutine is this thread's.
        unsafe {
            (top as *mut Side).write(side);
            coroutine.0.put_word(SIDE, top);
        }
        Ok(())
    }

    /// Makes it the running coroutine, and returns its stack pointer.
    ///
    /// # Safety
    /// It is this thread's, has a stack, and is not running.
    #[inline(always)]
    unsafe fn run(&mut self, coroutine: Coroutine, stack_pointer: usize) -> Outcome<usize> {
        // SAFETY: as the caller promises.
        let side = unsafe { coroutine.side().unwrap_unchecked() };
        (side.depth, side.entries) = (self.check_depth()? + 1, self.entries.len());
        side.resumer = mem::replace(&mut self.coroutine, coroutine.0);
        if !mem::replace(&mut side.has_run, true) {
            self.resumed.push(coroutine.0);
        }
        coroutine.set_state(State::Running);
        Ok(self.swap_sides(side, stack_pointer))
    }

    /// What the resumer gets for the values of an exit to a coroutine's base.
    fn pass_on(&mut self, first: usize, count: usize) -> [usize; 2] {
        self.buffer[0] = first;
        match self.buffer[count - 1] {
            exit if exit == Object::FALSE.word() => [exit, 0],
            exit => [exit, (count - 1) | DIVERTED],
        }
    }

    /// For an exit that has come to a barrier, with its `count` values in the buffer. If its block is
    /// one of a resumer's, it becomes their last, and this returns the coroutine to leave first.
    ///
    /// # Safety
    /// As for [`Self::has_record`].
    pub unsafe fn leave_coroutine(&mut self, exit: Object, count: usize) -> Outcome {
        // SAFETY: as the caller promises.
        let cause = match unsafe { self.find_record(exit.word()) } {
            None => Cause::StaleExit,
            Some(is_beyond_c) if is_beyond_c || !self.coroutine.is(Builtin::Coroutine) => {
                Cause::ExitAcrossC
            }
            Some(_) if count == MAX_ARGUMENTS => {
                return Err(Fault::of(Cause::TooManyValues, Object::FALSE));
            }
            Some(_) => {
                self.buffer[count] = exit.word();
                return Ok(self.coroutine);
            }
        };
        Err(Fault::of(cause, exit))
    }
}
