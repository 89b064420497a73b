//! A program that grows while it runs. To the rest of the runtime it is one module.

use crate::abi::{MAX_THREAD_VARIABLES, class_record, module, place};
use crate::classes::{MAX_CLASSES, Record};
use crate::context::{Context, NO_FRAMES};
use crate::coroutines::Coroutine;
use crate::module::{Module, ThreadVariable};
use crate::object::{Object, WORD};
use crate::program::{ANYBODY, NOBODY, Program};
use crate::sys::stack::MappedStack;
use crate::views::{Symbol, View};
use crate::{Failure, Mutator, dispatch, shims, stack, thread::Thread};
use alloc::{boxed::Box, vec, vec::Vec};
use core::cell::Cell;
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::{mem::transmute, ops::Range, ptr::NonNull};

type RecordWords = [usize; class_record::WORDS as usize];

/// The tables of such a program, for the compiler that adds to it.
///
/// Its methods are for the work that [`Exclusive::run`] does. None allocates on the heap, so none
/// collects.
pub struct Resident {
    record: Box<[Cell<usize>; module::WORDS as usize]>,
    program: NonNull<Program>,
    roots: Vec<usize>,
    /// It ends with a zero.
    call_sites: Vec<usize>,
    places: Vec<[u32; place::FIELDS as usize]>,
    names: Vec<u8>,
}

/// The way to a [`Resident`]'s program for any thread, until the mutator is dropped.
#[derive(Clone, Copy)]
pub struct Exclusive(NonNull<Program>);

impl Exclusive {
    /// Calls `work` with all other threads of the program stopped. Calls may nest.
    ///
    /// # Errors
    /// If the program admits one thread, and another is using it.
    ///
    /// # Safety
    /// No service is running, and the mutator is alive. Others may collect first, so the thread has
    /// its objects on its stack, in its registers or in the first `buffered` words of its buffer.
    /// `work` runs no generated code, and returns.
    pub unsafe fn run<T>(self, buffered: usize, work: impl FnOnce() -> T) -> Result<T, Failure> {
        // SAFETY: as the caller promises.
        unsafe {
            let (program, thread) = (self.0.as_ref(), Thread::current());
            let claims = thread.claim_count();
            let result = thread.attach(program.mutator(), program).map(|context| {
                Context::visit(context, |context| {
                    context.buffer_roots = buffered;
                    let result = context.alone(|context| {
                        // The work finds the context there.
                        context.home().lent.set((context.into(), NO_FRAMES));
                        work()
                    });
                    context.buffer_roots = 0;
                    result
                })
            });
            thread.release_claims(claims);
            result
        }
    }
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
    /// A program with a heap of its own, and no classes so far. It admits one thread at a time.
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
        let program = NonNull::dangling();
        let mut this = Self { record, program, roots, call_sites: vec![0], places, names };
        this.set(module::CLASSES, WORD);
        this.set(module::IS_THREADED, 1);
        // SAFETY: the record describes a module with objects and empty tables.
        let program = unsafe {
            mutator.0.program_for(Module::at(this.record()).expect("it is boxed"), NOBODY)
        }?;
        program.user.store(NOBODY, Release);
        this.program = program.into();
        Ok(this)
    }

    /// The way in.
    pub fn exclusive(&self) -> Exclusive {
        Exclusive(self.program)
    }

    /// # Safety
    /// All code that runs from now on, or is returned to, lets threads share the heap.
    pub unsafe fn admit_threads(&mut self) {
        self.program().user.store(ANYBODY, Release);
    }

    /// The address of its module record.
    pub fn record(&self) -> usize {
        self.record.as_ptr() as usize
    }

    fn set(&self, index: u32, word: usize) {
        self.record[index as usize].set(word);
    }

    fn program(&self) -> &Program {
        // SAFETY: the mutator is alive.
        unsafe { self.program.as_ref() }
    }

    /// Each with the stack pointer that its thread has left with, which the caller's has not.
    fn contexts(&mut self) -> impl Iterator<Item = (&mut Context, usize)> {
        // SAFETY: the other threads are stopped, and the caller's has lent its context to the work.
        unsafe { self.program().homes(None).map(|home| home.borrow()) }
    }

    fn context(&mut self) -> &mut Context {
        self.contexts().find(|it| it.0.is_alone).expect("the work is exclusive").0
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
        unsafe {
            context.classes.get_mut().append(&[transmute::<RecordWords, Record>([0; _])]);
            context.announce_tables(usize::MAX);
        }
        Ok(id as u32)
    }

    /// # Safety
    /// The words are as `abi::class_record` says, and the class has no instances so far.
    pub unsafe fn describe_class(&mut self, id: u32, words: RecordWords) {
        // SAFETY: as the caller promises.
        unsafe {
            self.context().classes.get_mut().describe(id, transmute::<RecordWords, Record>(words))
        }
    }

    /// The word of the symbol with this name, if there is one.
    pub fn find_symbol(&mut self, name: &str) -> Option<usize> {
        self.program().symbol_table().find(name.as_bytes(), false).map(|it| it.object().word())
    }

    /// # Safety
    /// It is a symbol in static data, and the first of its name.
    pub unsafe fn add_symbol(&mut self, symbol: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.program().intern_constant(Symbol::unchecked(Object::from_word(symbol))) };
    }

    /// # Safety
    /// The word at this address holds an object for as long as the program lasts.
    pub unsafe fn add_variable(&mut self, address: usize) {
        self.roots.push(address);
        self.set(module::ROOTS, self.roots.as_ptr() as usize);
        self.set(module::ROOT_COUNT, self.roots.len());
    }

    /// # Errors
    /// If the program has too many.
    ///
    /// # Safety
    /// The data at this address is as `abi::thread_variable` says, and has been added as a variable.
    pub unsafe fn add_thread_variable(&mut self, address: usize) -> Result<(), Failure> {
        let context = self.context();
        let known = context.parts.thread_variables.len();
        if known == MAX_THREAD_VARIABLES {
            return Err(Failure::plain("the program has too many thread variables"));
        }
        // SAFETY: as the caller promises, and the other threads are stopped.
        unsafe {
            context.program().add_thread_variables(&[ThreadVariable(address as *mut usize)]);
            context.announce_tables(known);
        }
        Ok(())
    }

    /// Gives this thread's copy of such a variable its initial value, which has changed.
    pub fn reset_thread_variable(&mut self, address: usize) {
        let context = self.context();
        let all = &context.parts.thread_variables;
        if let Some(index) = all.iter().position(|it| it.0 as usize == address) {
            context.thread_variables[index] = all[index].initial().word();
        }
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

    /// Whether the calling thread is one that a program has started, and has yet to finish its work.
    pub fn is_in_started_thread() -> bool {
        // SAFETY: the record is not kept.
        let token = &unsafe { Thread::current() }.token;
        token.is_started.load(Relaxed) && !token.has_ended()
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
        self.contexts().any(|(context, _)| !context.entries.is_empty())
    }

    /// Shows `visit` all that may be a return address into the program's code. Returns `false` if
    /// that is not known, since this is not the program's stack.
    #[inline(never)]
    pub fn scan_stacks(&mut self, visit: &mut dyn FnMut(usize)) -> bool {
        let here = stack::pointer().next_multiple_of(WORD);
        let mut stacks = Vec::new();
        for (context, left) in self.contexts().filter(|it| !it.0.token.has_ended() || it.0.is_alone)
        {
            let start = if context.is_alone { here } else { left };
            if !context.entries.is_empty() && start != NO_FRAMES && !context.stack.contains(start) {
                return false;
            }
            stacks.push(context.frames_above(start).as_ptr_range());
        }
        // SAFETY: the other threads are stopped, and these frames are this one's callers.
        unsafe {
            let mut coroutines = self.context().heap().started_coroutines();
            self.contexts().for_each(|it| coroutines.extend(&it.0.resumed));
            let frames = coroutines.into_iter().map(|it| Coroutine::unchecked(it).words()[0]);
            for Range { start, end } in stacks.into_iter().chain(frames.map(<[_]>::as_ptr_range)) {
                (0..end.offset_from_unsigned(start))
                    .for_each(|it| visit(start.add(it).read_volatile()));
            }
        }
        true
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
