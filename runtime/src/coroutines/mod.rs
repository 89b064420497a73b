//! Coroutines: stacks with wind records, errors and thread variables of their own.
//!
//! One that has started keeps the *other side* of its switch at the top of its stack: its own state
//! while it is suspended, and its resumer's while it runs. Each switch swaps that with the context's.

mod stacks;
mod switch;

pub(crate) use stacks::{COST_BYTES, Stacks};
pub(crate) use switch::{mw_close, mw_resume, mw_yield};

use crate::abi::{Cause, CoroutineState};
use crate::context::Context;
use crate::errors::{Note, Outcome};
use crate::heap::Heap;
use crate::model::Builtin;
use crate::object::{Object, WORD, field_of, items};
use crate::stack::Stack;
use crate::views::{View, view};
use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;
use core::{iter, mem, ptr::NonNull};

const FUNCTION: usize = field_of(Builtin::Coroutine, "function");
const STATE: usize = field_of(Builtin::Coroutine, "state");
const THREAD: usize = field_of(Builtin::Coroutine, "thread");
const SIDE: usize = field_of(Builtin::Coroutine, "side");

view! {
    /// Only its thread uses its side, or one that has that stopped.
    pub(crate) struct Coroutine: Coroutine
}

pub(crate) struct Side {
    /// What `mw_catch` saved.
    stack_pointer: usize,
    pub stack: Stack,
    stack_limit: usize,
    pub wind: usize,
    notes: Vec<Note>,
    variables: Vec<usize>,

    /// The coroutine that has resumed this one, or `#f`.
    resumer: Object,
    /// How many coroutines and how many entries from C it runs inside.
    depth: usize,
    pub entries: usize,
    /// Where its own stack starts.
    bottom: usize,
    is_closing: bool,
    /// Whether it is among its context's `resumed`, and whether the collector has it on its list.
    has_run: bool,
    is_registered: bool,
}

impl Side {
    /// The words of the other side's frames.
    pub fn frames<'a>(&self) -> &'a [usize] {
        if !self.stack.contains(self.stack_pointer) {
            crate::sys::fatal("cannot collect on a stack that the runtime has not been told of");
        }
        // SAFETY: that stack is mapped from there to its top.
        unsafe { items(self.stack_pointer, (self.stack.top - self.stack_pointer) / WORD) }
    }
}

impl Coroutine {
    fn state(self) -> usize {
        // SAFETY: it has this word.
        unsafe { self.0.atomic(STATE) }.load(Relaxed)
    }

    fn set_state(self, state: CoroutineState) {
        // SAFETY: it has this word.
        unsafe { self.0.atomic(STATE) }.store(state as usize, Relaxed);
    }

    /// Present from its start to its end.
    ///
    /// # Safety
    /// See the type. There is no other reference to it meanwhile.
    pub unsafe fn side<'a>(self) -> Option<&'a mut Side> {
        // SAFETY: as the caller promises.
        unsafe { (self.0.get_word(SIDE) as *mut Side).as_mut() }
    }

    /// All the words that may hold objects of the side that is not running.
    ///
    /// # Safety
    /// All threads are stopped for as long as they are used.
    pub unsafe fn words<'a>(self) -> [&'a [usize]; 2] {
        // SAFETY: as the caller promises.
        let side: Option<&'a Side> = unsafe { (self.0.get_word(SIDE) as *const Side).as_ref() };
        side.map_or([&[]; 2], |side| [side.frames(), &side.variables])
    }

    /// Ends it, and frees its stack.
    ///
    /// # Safety
    /// As for [`Self::side`]. Nothing runs on that stack, which came from `stacks`.
    pub unsafe fn free(self, stacks: &mut Stacks) {
        // SAFETY: as the caller promises.
        unsafe {
            if let Some(side) = self.side().map(NonNull::from) {
                self.0.put_word(SIDE, 0);
                stacks.give_back(side.read().bottom);
            }
        }
        self.set_state(CoroutineState::Finished);
    }
}

impl Context {
    pub fn make_coroutine(&mut self, function: Object) -> Outcome {
        if !function.is_function() {
            return Err(crate::errors::Fault::of(Cause::NotAFunction, function));
        }
        // SAFETY: those are its fields.
        unsafe {
            self.record(
                Builtin::Coroutine,
                &[function.word(), CoroutineState::Fresh as usize, 0, 0],
            )
        }
    }

    /// The coroutines that are running, innermost first, each with its resumer's side.
    pub fn running_coroutines<'a>(&self) -> impl Iterator<Item = (Coroutine, &'a Side)> + use<'a> {
        // SAFETY: they are this thread's, and no side changes while the context is borrowed.
        let with_side =
            |it: Object| Coroutine::of(it).and_then(|it| Some((it, &*unsafe { it.side() }?)));
        iter::successors(with_side(self.coroutine), move |(_, side)| with_side(side.resumer))
    }

    /// Swaps the context's state with `side`, and returns the stack pointer to go on with.
    #[inline(always)]
    fn swap_sides(&mut self, side: &mut Side, stack_pointer: usize) -> usize {
        mem::swap(&mut self.wind, &mut side.wind);
        mem::swap(&mut self.stack, &mut side.stack);
        let limit = mem::replace(&mut side.stack_limit, self.stack_limit);
        self.set_stack_limit(limit);
        let count = self.parts.thread_variables.len();
        if self.in_error != 0 || !side.notes.is_empty() || side.variables.len() != count {
            self.swap_rare_parts(side);
        }
        for (own, other) in self.thread_variables.iter_mut().zip(&mut side.variables) {
            mem::swap(own, other);
        }
        mem::replace(&mut side.stack_pointer, stack_pointer)
    }

    #[cold]
    fn swap_rare_parts(&mut self, side: &mut Side) {
        mem::swap(&mut self.notes, &mut side.notes);
        self.in_error = usize::from(!self.notes.is_empty());
        self.set_reserve(Cause::HeapExhausted);
        let newer = &self.parts.thread_variables[side.variables.len()..];
        side.variables.extend(newer.iter().map(|variable| variable.initial().word()));
    }

    /// Goes back to the resumer of the running coroutine, and returns its stack pointer.
    #[inline(always)]
    fn suspend(&mut self, side: &mut Side, stack_pointer: usize) -> usize {
        self.coroutine = mem::replace(&mut side.resumer, Object::FALSE);
        self.swap_sides(side, stack_pointer)
    }

    /// Ends the running coroutines for as long as the test holds, which gets the resumer's side. C
    /// or an unhandled error has jumped out of them.
    ///
    /// # Safety
    /// Nothing runs on their stacks.
    #[cold]
    pub unsafe fn abandon_coroutines(&mut self, is_left: impl Fn(&Self, &Side) -> bool) {
        while let Some(coroutine) = Coroutine::of(self.coroutine) {
            // SAFETY: it is running, on this thread, and the caller promises the rest.
            unsafe {
                let side = coroutine.side().expect("it has started");
                if !is_left(self, side) {
                    return;
                }
                self.suspend(side, 0);
                self.heap().free_coroutine(coroutine);
            }
        }
    }

    /// Tells a collection which coroutines have run since the last.
    ///
    /// # Safety
    /// All threads are stopped, and the heap is the context's.
    pub unsafe fn report_coroutines(&mut self, heap: &mut Heap) {
        // SAFETY: as the caller promises. The last collection has kept them, or they are newer.
        unsafe {
            self.resumed.retain(|&object| {
                let coroutine = Coroutine::unchecked(object);
                let Some(side) = coroutine.side() else { return false };
                heap.note_resumed(coroutine, !mem::replace(&mut side.is_registered, true));
                side.has_run = coroutine.state() == CoroutineState::Running as usize;
                side.has_run
            });
        }
    }
}
