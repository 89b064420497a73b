//! The state that generated code passes around.

use crate::abi::{Cause, MAX_ARGUMENTS, context};
use crate::entries::Entry;
use crate::errors::{Fault, Note, Outcome};
use crate::heap::{Heap, Reason, Roots, Window};
use crate::object::{Object, WORD, items};
use crate::stack::{self, Stack};
use crate::{Failure, Settings, classes::Classes, mutator::Shared, shims};
use crate::{module::Module, parts::Parts, symbols::Symbols, sys};
use alloc::vec::Vec;
use core::{hint, mem::offset_of, ptr::NonNull, slice, sync::atomic::AtomicUsize};

/// Its start is laid out as `abi::context` says. The window is the heap's, and the classes describe
/// every object. A service borrows it mutably, and never calls generated code while it does.
#[repr(C)]
pub(crate) struct Context {
    pub window: Window,
    pub stack_limit: usize,
    pub wind: usize,
    pub class_records: usize,
    pub failure_cause: usize,
    pub failure_value: usize,
    pub failure_detail: usize,
    pub in_error: usize,
    pub frames: Object,
    mutator: *const Shared,
    pub module: Module,
    pub stack: Stack,
    /// Stale, except for what a service is told about.
    pub buffer: [usize; MAX_ARGUMENTS],

    /// How many words of the buffer the running service keeps alive.
    buffer_roots: usize,
    pub heap: Heap,
    pub classes: Classes,
    pub symbols: Symbols,
    pub parts: Parts,
    /// Outermost first.
    pub entries: Vec<Entry>,
    /// The errors that are being handled, outermost first.
    pub notes: Vec<Note>,
    pub dispatch_misses: usize,
    poll: *const AtomicUsize,
}

const _: () = {
    const fn is_at(offset: usize, index: u32) -> bool {
        offset == index as usize * WORD
    }
    assert!(is_at(offset_of!(Context, window.cursor), context::CURSOR));
    assert!(is_at(offset_of!(Context, window.limit), context::LIMIT));
    assert!(is_at(offset_of!(Context, stack_limit), context::STACK_LIMIT));
    assert!(is_at(offset_of!(Context, wind), context::WIND));
    assert!(is_at(offset_of!(Context, frames), context::FRAMES));
    assert!(is_at(offset_of!(Context, class_records), context::CLASSES));
    assert!(is_at(offset_of!(Context, failure_cause), context::FAILURE_CAUSE));
    assert!(is_at(offset_of!(Context, failure_value), context::FAILURE_VALUE));
    assert!(is_at(offset_of!(Context, failure_detail), context::FAILURE_DETAIL));
    assert!(is_at(offset_of!(Context, in_error), context::IN_ERROR));
    assert!(is_at(offset_of!(Context, buffer), context::BUFFER));
    assert!(offset_of!(Home, poll) + WORD == offset_of!(Home, context));
};

/// What other threads use lies outside what a service borrows.
#[repr(C)]
struct Home {
    owner: *const Shared,
    /// Has the context start a cache line.
    padding: [usize; 64 / WORD - 2],
    poll: AtomicUsize,
    context: Context,
}

/// A context in a mapping of its own, so that its buffer costs nothing until it is used. The
/// mutator's interrupter keeps the mapping.
pub(crate) struct OwnedContext(NonNull<Context>);

impl OwnedContext {
    /// # Safety
    /// `mutator` keeps the result and outlasts it, and `module` does not run once that is dropped.
    pub unsafe fn new(
        mutator: &Shared,
        module: Module,
        settings: Settings,
    ) -> Result<Self, Failure> {
        let mapping = sys::memory::Mapping::new(size_of::<Home>())
            .ok_or_else(|| Failure::plain("heap exhausted: no room for a context"))?;
        let home = mapping.start() as *mut Home;
        let records = module.class_records();
        // SAFETY: the mapping is large enough, and zero suits the fields that are not written.
        unsafe {
            let (context, poll) = (&raw mut (*home).context, &raw const (*home).poll);
            (&raw mut (*context).poll).write(poll);
            (&raw mut (*context).class_records).write(module.get(crate::abi::module::CLASSES));
            (&raw mut (*context).frames).write(Object::FALSE);
            (&raw mut (*context).mutator).write(mutator);
            (&raw mut (*home).owner).write(mutator);
            (&raw mut (*context).module).write(module);
            (&raw mut (*context).heap).write(Heap::new(settings));
            (&raw mut (*context).classes).write(Classes::new(records));
            (&raw mut (*context).symbols).write(Symbols::default());
            (&raw mut (*context).parts).write(Parts::default());
            (&raw mut (*context).entries).write(Vec::new());
            (&raw mut (*context).notes).write(Vec::new());
            mutator.interrupter.keep(mapping, poll);
            (*context).reset_poll_word();
            Ok(Self(NonNull::new_unchecked(context)))
        }
    }

    pub fn pointer(&self) -> NonNull<Context> {
        self.0
    }
}

impl Drop for OwnedContext {
    fn drop(&mut self) {
        // SAFETY: `new` initialised it, and the mapping is still there.
        unsafe { self.pointer().drop_in_place() }
    }
}

impl Context {
    pub fn mutator(&self) -> &Shared {
        // SAFETY: the mutator owns this context.
        unsafe { &*self.mutator }
    }

    pub fn poll_word(&self) -> &AtomicUsize {
        // SAFETY: it is in the same mapping.
        unsafe { &*self.poll }
    }

    /// The owner of a context that another thread may be using.
    ///
    /// # Safety
    /// The pointer is that of an [`OwnedContext`] that has not been dropped.
    #[inline]
    pub unsafe fn mutator_of(context: NonNull<Self>) -> *const Shared {
        // SAFETY: as the caller promises, and this field never changes.
        unsafe { (*context.byte_sub(offset_of!(Home, context)).cast::<Home>().as_ptr()).owner }
    }

    /// # Safety
    /// The first `count` words of the buffer are objects.
    #[inline]
    pub unsafe fn buffered(&self, count: usize) -> &[Object] {
        // SAFETY: as the caller promises.
        unsafe { slice::from_raw_parts(self.buffer[..count].as_ptr().cast(), count) }
    }

    /// Prepares for an outermost entry, whose frame is at `frame`. The bounds of a coroutine's
    /// stack are unknown, so it gets no limit.
    #[inline]
    pub fn run_on(&mut self, stack: &Stack, frame: usize) {
        self.stack = if stack.contains(frame) { *stack } else { Stack::default() };
        self.set_stack_limit(self.stack.limit);
    }

    /// Runs `make`, which may allocate. Collections come only before it, so it can keep objects
    /// anywhere. If it exhausts the heap it runs again, so it must allocate before it changes
    /// anything.
    ///
    /// # Safety
    /// As for [`Self::collect`]. What `make` captures counts as being on the stack.
    #[inline]
    pub unsafe fn build<T>(&mut self, make: impl Fn(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.heap.is_due() {
            // SAFETY: as the caller promises.
            unsafe { self.collect(Reason::Due) };
        }
        let is_full = |outcome: &Outcome<T>| {
            matches!(outcome, Err(Fault { cause: Cause::HeapExhausted, .. }))
        };
        let mut collected_all = false;
        let outcome = loop {
            let outcome = make(self);
            if !is_full(&outcome) {
                break outcome;
            }
            hint::cold_path();
            if collected_all {
                break outcome;
            }
            // SAFETY: as the caller promises.
            collected_all = unsafe { self.collect(Reason::NoRoom) };
        };
        // What it captures must stay where the collector looks.
        hint::black_box(&make);
        outcome
    }

    /// Like [`Self::build`], with the first `count` words of the buffer as roots.
    ///
    /// # Safety
    /// As for [`Self::build`].
    pub unsafe fn build_from_buffer(
        &mut self,
        count: usize,
        make: impl Fn(&mut Self) -> Outcome,
    ) -> Outcome {
        self.buffer_roots = count;
        // SAFETY: as the caller promises.
        let outcome = unsafe { self.build(make) };
        self.buffer_roots = 0;
        outcome
    }

    /// Returns whether the collection was a full one.
    ///
    /// # Safety
    /// Every object is filled in. Of those that exist now, only the ones that the stack, the
    /// registers or the other roots reach are used afterwards.
    #[inline(never)]
    pub unsafe fn collect(&mut self, reason: Reason) -> bool {
        let mut full = false;
        shims::with_saved_registers(&mut |stack| {
            // SAFETY: as the caller promises, and the registers are stored above `stack`.
            full = unsafe { self.collect_above(stack, reason) }
        });
        stack::scrub();
        full
    }

    /// # Safety
    /// As for [`Self::collect`], with all that is live in the stack above `stack`.
    unsafe fn collect_above(&mut self, stack: usize, reason: Reason) -> bool {
        if !self.stack.contains(stack) {
            sys::fatal("cannot collect on a stack that is not the thread's own");
        }
        // SAFETY: the thread's stack is mapped from here to its top.
        let stack = unsafe { items(stack, (self.stack.top - stack) / WORD) };
        // SAFETY: the mutator owns this context.
        let handles = unsafe { &*self.mutator }.roots.borrow();
        let modules = self.parts.later.iter().chain([&self.module]);
        let variables = modules.flat_map(|module| module.variables());
        // SAFETY: a module's variables last as long as it does.
        let variables = variables.map(|&variable| unsafe { *variable });
        let roots = Roots {
            ambiguous: [stack, &self.buffer[..self.buffer_roots]],
            exact: &mut variables.chain(handles.objects()).chain([self.frames]),
        };
        // SAFETY: these are all the roots, and the window and the classes are this heap's.
        unsafe { self.heap.collect(&mut self.window, self.classes.records(), roots, reason) }
    }
}
