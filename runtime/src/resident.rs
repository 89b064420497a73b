//! A program that grows while it runs. To the rest of the runtime it is one module.

use crate::abi::{class_record, module, place};
use crate::classes::{MAX_CLASSES, Record};
use crate::context::Context;
use crate::module::Module;
use crate::object::{Object, WORD, items};
use crate::sys::stack::MappedStack;
use crate::views::{Symbol, View};
use crate::{Failure, Mutator, dispatch, shims, stack, thread::Thread};
use alloc::{boxed::Box, vec, vec::Vec};
use core::cell::Cell;
use core::{mem::transmute, ptr::NonNull};

type RecordWords = [usize; class_record::WORDS as usize];

/// The tables of such a program, for the compiler that adds to it.
///
/// No method may be called while a service runs, nor once the mutator has been dropped. None
/// allocates on the heap, so none collects.
pub struct Resident {
    record: Box<[Cell<usize>; module::WORDS as usize]>,
    context: NonNull<Context>,
    roots: Vec<usize>,
    /// It ends with a zero.
    call_sites: Vec<usize>,
    places: Vec<[u32; place::FIELDS as usize]>,
    names: Vec<u8>,
}

/// A stack to compile on, since the program's own may be nearly used up.
pub struct SpareStack(MappedStack);

impl SpareStack {
    /// It takes memory only as far as it is used.
    ///
    /// # Errors
    /// If the process has too few addresses left.
    pub fn new(bytes: u64) -> Result<Self, Failure> {
        stack::allocate(bytes).map(Self)
    }

    /// Calls `work` on this stack. It must run no generated code, and a panic in it aborts.
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let (mut work, mut result) = (Some(work), None);
        // SAFETY: the stack is mapped, and borrowed for as long as it is in use.
        unsafe {
            shims::call_on_stack(self.0.bounds().end, &mut || result = work.take().map(|it| it()))
        };
        result.expect("the work has been done")
    }
}

impl Resident {
    /// A program with a heap of its own, and no classes so far.
    ///
    /// # Errors
    /// If the heap cannot be set up.
    ///
    /// # Safety
    /// The result and `mutator` are used as this type describes, and the mutator does not run the
    /// program once the result is dropped.
    pub unsafe fn new(mutator: &Mutator) -> Result<Self, Failure> {
        let record = Box::new([const { Cell::new(0) }; _]);
        let (roots, names, places) = (Vec::new(), Vec::new(), vec![[0; _]]);
        let context = NonNull::dangling();
        let mut this = Self { record, context, roots, call_sites: vec![0], places, names };
        this.set(module::CLASSES, WORD);
        // SAFETY: the record describes a module with objects and empty tables.
        this.context = unsafe { mutator.0.adopt(Module::at(this.record()).expect("it is boxed")) }?;
        Ok(this)
    }

    /// The address of its module record.
    pub fn record(&self) -> usize {
        self.record.as_ptr() as usize
    }

    fn set(&self, index: u32, word: usize) {
        self.record[index as usize].set(word);
    }

    fn context(&mut self) -> &mut Context {
        // SAFETY: no service is running, and the mutator is alive.
        unsafe { self.context.as_mut() }
    }

    /// Gives it the shared empty vector, the resolve entry and the entries that probe.
    ///
    /// # Safety
    /// They are what `abi::module` says, and last as long as the program.
    pub unsafe fn provide(&mut self, empty_vector: usize, dispatch_entries: &[usize]) {
        self.set(module::EMPTY_VECTOR, empty_vector);
        const { assert!(module::DISPATCH_ENTRIES == module::RESOLVE_ENTRY + 1) };
        (module::RESOLVE_ENTRY..).zip(dispatch_entries).for_each(|(at, &it)| self.set(at, it));
    }

    /// The id for a class that has yet to be described.
    ///
    /// # Errors
    /// If there are none left.
    pub fn add_class(&mut self) -> Result<u32, Failure> {
        let context = self.context();
        let id = context.classes.records().len();
        if id == MAX_CLASSES {
            return Err(Failure::plain("the program has too many classes"));
        }
        // SAFETY: the record of an id that is not in use has zeros.
        unsafe { context.classes.append(&[transmute::<RecordWords, Record>([0; _])]) };
        context.class_records = context.classes.records().as_ptr() as usize;
        Ok(id as u32)
    }

    /// # Safety
    /// The words are as `abi::class_record` says, and the class has no instances so far.
    pub unsafe fn describe_class(&mut self, id: u32, words: RecordWords) {
        // SAFETY: as the caller promises.
        unsafe { self.context().classes.describe(id, transmute::<RecordWords, Record>(words)) }
    }

    /// The word of the symbol with this name, if there is one.
    pub fn find_symbol(&mut self, name: &str) -> Option<usize> {
        self.context().find_symbol(name.as_bytes(), false).map(|it| it.object().word())
    }

    /// # Safety
    /// It is a symbol in static data, and the first of its name.
    pub unsafe fn add_symbol(&mut self, symbol: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.context().intern_constant(Symbol::unchecked(Object::from_word(symbol))) };
    }

    /// # Safety
    /// The word at this address holds an object for as long as the program lasts.
    pub unsafe fn add_variable(&mut self, address: usize) {
        self.roots.push(address);
        self.set(module::ROOTS, self.roots.as_ptr() as usize);
        self.set(module::ROOT_COUNT, self.roots.len());
    }

    /// # Safety
    /// They are as `abi::place` says, and follow those that it has.
    pub unsafe fn add_places(&mut self, rows: &[[u32; place::FIELDS as usize]], names: &[u8]) {
        self.places.extend(rows);
        self.names.extend(names);
        self.set(module::PLACES, self.places.as_ptr() as usize);
        self.set(module::NAMES, self.names.as_ptr() as usize);
    }

    /// # Safety
    /// It is a table as `abi::call_sites` says, and lasts until it is removed.
    pub unsafe fn add_call_sites(&mut self, table: usize) {
        self.call_sites.insert(self.call_sites.len() - 1, table);
        self.set(module::CALL_SITES, self.call_sites.as_ptr() as usize);
    }

    /// Forgets the tables of call sites that are `gone`.
    pub fn remove_call_sites(&mut self, gone: impl Fn(usize) -> bool) {
        self.call_sites.retain(|&table| table == 0 || !gone(table));
    }

    /// The functions that a generic function has as methods, unless one of them was added for
    /// other types than its parameters have.
    ///
    /// # Safety
    /// `generic` is an object of this program.
    pub unsafe fn methods(&mut self, generic: usize) -> Option<Vec<usize>> {
        // SAFETY: as the caller promises.
        let generic = unsafe { Object::from_word(generic) };
        let methods = dispatch::plain_methods(&self.context().classes, generic)?;
        Some(methods.into_iter().map(Object::word).collect())
    }

    /// The id of an object's class, hidden or not.
    ///
    /// # Safety
    /// The word is that of an object which is alive.
    #[inline]
    pub unsafe fn class_of(object: usize) -> u32 {
        // SAFETY: as the caller promises.
        unsafe { Object::from_word(object) }.class()
    }

    /// The elements of a vector.
    ///
    /// # Safety
    /// It is one, and stays alive and unchanged while they are used.
    pub unsafe fn elements<'a>(vector: usize) -> &'a [usize] {
        // SAFETY: as the caller promises.
        unsafe { Object::from_word(vector).traced_words() }
    }

    /// Whether any of the program's code is running.
    pub fn is_running(&mut self) -> bool {
        !self.context().entries.is_empty()
    }

    /// Shows `visit` all that may be a return address into the program's code. Returns `false` if
    /// that is not known, since this is not the program's stack.
    #[inline(never)]
    pub fn scan_stack(&mut self, visit: &mut dyn FnMut(usize)) -> bool {
        let (is_running, here) = (self.is_running(), stack::pointer().next_multiple_of(WORD));
        let stack = self.context().stack;
        if is_running && stack.contains(here) {
            // SAFETY: the stack is mapped from here to its top.
            let words: &[Cell<usize>] = unsafe { items(here, (stack.top - here) / WORD) };
            words.iter().for_each(|word| visit(word.get()));
        }
        !is_running || stack.contains(here)
    }

    /// Drops the saved frames, which nothing will resume.
    pub fn forget_frames(&mut self) {
        self.context().frames = Object::FALSE;
    }

    /// Ends the innermost [`Mutator::run`] with an error.
    ///
    /// # Safety
    /// Generated code has called the caller, whose frames hold nothing that needs dropping.
    pub unsafe fn fail(failure: Failure) -> ! {
        // SAFETY: as the caller promises.
        unsafe { Thread::current().fail(failure) }
    }
}
