//! The state that generated code passes around, and the module record that it starts from.

use crate::abi::{Cause, MAX_ARGUMENTS, context, module, place};
use crate::entries::Entry;
use crate::errors::{Fault, Note, Outcome};
use crate::heap::{Heap, Reason, Roots, Window};
use crate::object::{Object, WORD, items};
use crate::stack::{self, Stack};
use crate::{Failure, Settings, classes::Classes, mutator::Shared, shims};
use crate::{parts::Parts, symbols::Symbols, sys};
use alloc::vec::Vec;
use core::ffi::{CStr, c_char};
use core::sync::atomic::AtomicPtr;
use core::{hint, mem::offset_of, ptr::NonNull};

/// The address of a module record, which outlives every use.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(crate) struct Module(pub *mut usize);

impl Module {
    /// Any word but the owner.
    pub fn get(self, index: u32) -> usize {
        // SAFETY: the record has the words that `abi::module` lists.
        unsafe { self.0.add(index as usize).read() }
    }

    pub fn set(self, index: u32, word: usize) {
        // SAFETY: as in `get`, and only the thread that owns the module writes to it.
        unsafe { self.0.add(index as usize).write(word) }
    }

    pub fn owner<'a>(self) -> &'a AtomicPtr<Context> {
        // SAFETY: as in `get`, and this word is only ever accessed atomically.
        unsafe { AtomicPtr::from_ptr(self.0.add(module::OWNER as usize).cast()) }
    }

    pub fn has_objects(self) -> bool {
        self.get(module::CLASSES) != 0
    }

    pub fn symbols<'a>(self) -> &'a [Object] {
        // SAFETY: the record gives the table's address and length.
        unsafe { items(self.get(module::SYMBOLS), self.get(module::SYMBOL_COUNT)) }
    }

    pub fn variables<'a>(self) -> &'a [*mut Object] {
        // SAFETY: as in `symbols`.
        unsafe { items(self.get(module::ROOTS), self.get(module::ROOT_COUNT)) }
    }

    pub fn place(self, index: usize) -> Option<[u32; place::FIELDS as usize]> {
        let places = self.get(module::PLACES) as *const [u32; place::FIELDS as usize];
        // SAFETY: generated code names only places of its own module.
        (index != 0 && !places.is_null()).then(|| unsafe { places.add(index).read() })
    }

    pub fn name<'a>(self, offset: u32) -> &'a [u8] {
        let name = (self.get(module::NAMES) + offset as usize) as *const c_char;
        // SAFETY: a place's offsets lead to C strings.
        unsafe { CStr::from_ptr(name) }.to_bytes()
    }
}

/// Its start is laid out as `abi::context` says.
#[repr(C)]
pub(crate) struct Context {
    pub window: Window,
    pub stack_limit: usize,
    pub wind: usize,
    pub class_records: usize,
    pub failure_cause: usize,
    pub failure_value: Object,
    pub failure_detail: Object,
    pub in_error: usize,
    pub mutator: *const Shared,
    pub module: Module,
    pub stack: Stack,
    /// How many words of the buffer the running service keeps alive.
    pub buffer_roots: usize,
    pub buffer: [Object; MAX_ARGUMENTS],

    pub heap: Heap,
    pub classes: Classes,
    pub symbols: Symbols,
    pub parts: Parts,
    /// Outermost first.
    pub entries: Vec<Entry>,
    /// The errors that are being handled, outermost first.
    pub notes: Vec<Note>,
    pub dispatch_misses: usize,
}

const _: () = {
    const fn is_at(offset: usize, index: u32) -> bool {
        offset == index as usize * WORD
    }
    assert!(is_at(offset_of!(Context, window.cursor), context::CURSOR));
    assert!(is_at(offset_of!(Context, window.limit), context::LIMIT));
    assert!(is_at(offset_of!(Context, stack_limit), context::STACK_LIMIT));
    assert!(is_at(offset_of!(Context, wind), context::WIND));
    assert!(is_at(offset_of!(Context, class_records), context::CLASSES));
    assert!(is_at(offset_of!(Context, failure_cause), context::FAILURE_CAUSE));
    assert!(is_at(offset_of!(Context, failure_value), context::FAILURE_VALUE));
    assert!(is_at(offset_of!(Context, failure_detail), context::FAILURE_DETAIL));
    assert!(is_at(offset_of!(Context, in_error), context::IN_ERROR));
    assert!(is_at(offset_of!(Context, buffer), context::BUFFER));
};

/// A context in a mapping of its own, so that its buffer costs nothing until it is used.
pub(crate) struct OwnedContext(sys::memory::Mapping);

impl OwnedContext {
    pub fn new(mutator: &Shared, module: Module, settings: Settings) -> Result<Self, Failure> {
        let mapping = sys::memory::Mapping::new(size_of::<Context>())
            .ok_or_else(|| Failure::plain("heap exhausted: no room for a context"))?;
        let context = mapping.start() as *mut Context;
        let records = module.get(module::CLASSES);
        let count = if records == 0 { 0 } else { module.get(module::CLASS_COUNT) };
        // SAFETY: the mapping is large enough, and zero suits the fields that are not written.
        unsafe {
            (&raw mut (*context).class_records).write(records);
            (&raw mut (*context).mutator).write(mutator);
            (&raw mut (*context).module).write(module);
            (&raw mut (*context).heap).write(Heap::new(settings));
            (&raw mut (*context).classes).write(Classes::new(items(records, count)));
            (&raw mut (*context).symbols).write(Symbols::default());
            (&raw mut (*context).parts).write(Parts::default());
            (&raw mut (*context).entries).write(Vec::new());
            (&raw mut (*context).notes).write(Vec::new());
        }
        Ok(Self(mapping))
    }

    pub fn pointer(&self) -> NonNull<Context> {
        NonNull::new(self.0.start() as *mut Context).expect("nothing is mapped at zero")
    }
}

impl Drop for OwnedContext {
    fn drop(&mut self) {
        // SAFETY: `new` initialised it, and the mapping goes next.
        unsafe { self.pointer().drop_in_place() }
    }
}

impl Context {
    pub fn mutator<'a>(&self) -> &'a Shared {
        // SAFETY: the mutator owns this context.
        unsafe { &*self.mutator }
    }

    /// Prepares for an outermost entry, whose frame is at `frame`. The bounds of a coroutine's
    /// stack are unknown, so it gets no limit.
    #[inline]
    pub fn run_on(&mut self, stack: &Stack, frame: usize) {
        self.stack = if stack.contains(frame) { *stack } else { Stack::default() };
        self.stack_limit = self.stack.limit;
    }

    /// Runs `make`, which may allocate. Collections come only before it, so it can keep objects
    /// anywhere. If it exhausts the heap it runs again, so it must allocate before it changes
    /// anything.
    #[inline]
    pub fn build<T>(&mut self, make: impl Fn(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.heap.is_due() {
            self.collect(Reason::Due);
        }
        let mut collected_all = false;
        loop {
            match make(self) {
                Err(Fault { cause: Cause::HeapExhausted, .. }) if !collected_all => {
                    collected_all = self.collect(Reason::NoRoom);
                }
                outcome => {
                    // What it captures must stay where the collector looks.
                    hint::black_box(&make);
                    return outcome;
                }
            }
        }
    }

    /// Like [`Self::build`], with the first `count` words of the buffer as roots.
    pub fn build_from_buffer(
        &mut self,
        count: usize,
        make: impl Fn(&mut Self) -> Outcome,
    ) -> Outcome {
        self.buffer_roots = count;
        let outcome = self.build(make);
        self.buffer_roots = 0;
        outcome
    }

    /// Returns whether the collection was a full one.
    #[inline(never)]
    pub fn collect(&mut self, reason: Reason) -> bool {
        let mut full = false;
        shims::with_saved_registers(&mut |stack| full = self.collect_above(stack, reason));
        stack::scrub();
        full
    }

    fn collect_above(&mut self, stack: usize, reason: Reason) -> bool {
        if !self.stack.contains(stack) {
            sys::fatal("cannot collect on a stack that is not the thread's own");
        }
        // SAFETY: the thread's stack is mapped from here to its top.
        let stack = unsafe { items(stack, (self.stack.top - stack) / WORD) };
        let handles = self.mutator().roots.borrow();
        let modules = self.parts.later.iter().chain([&self.module]);
        let variables = modules.flat_map(|module| module.variables());
        // SAFETY: a module's variables last as long as it does.
        let variables = variables.map(|&variable| unsafe { *variable });
        let roots = Roots {
            ambiguous: [stack, &self.buffer[..self.buffer_roots]],
            exact: &mut variables.chain(handles.objects()),
        };
        self.heap.collect(&mut self.window, self.classes.records(), roots, reason)
    }
}
