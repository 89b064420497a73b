//! The state that generated code passes around: one thread's, in one program.

use crate::abi::{MAX_ARGUMENTS, MAX_THREAD_VARIABLES, context};
use crate::entries::Entry;
use crate::errors::Note;
use crate::heap::{Heap, Local, Window};
use crate::object::{Object, WORD};
use crate::program::{Program, Sharing, Stable};
use crate::sync::{Locked, PollWord, Presence};
use crate::thread::Token;
use crate::{Failure, classes::Classes, module::Module, parts::Parts, stack::Stack, sys};
use alloc::{sync::Arc, vec::Vec};
use core::cell::Cell;
use core::sync::atomic::Ordering;
use core::{mem::offset_of, ptr::NonNull, slice};

/// Its start is laid out as `abi::context` says. The window is the heap's, and the classes describe
/// every object. A service borrows it mutably, and never calls generated code while it does. Its
/// thread is present for as long as it does, but for the time that it lends the context out.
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
    program: NonNull<Program>,
    pub module: Module,
    pub stack: Stack,
    /// Stale, except for what a service is told about.
    pub buffer: [usize; MAX_ARGUMENTS],
    /// Those that the program has so far hold objects.
    pub thread_variables: [usize; MAX_THREAD_VARIABLES],

    home: NonNull<Home>,
    pub classes: Stable<Classes>,
    pub parts: Stable<Parts>,
    /// How many words of the buffer the running service keeps alive.
    pub buffer_roots: usize,
    pub local: Local,
    /// Outermost first.
    pub entries: Vec<Entry>,
    /// The errors that are being handled, outermost first.
    pub notes: Vec<Note>,
    /// Its thread, or the last one that it had.
    pub token: Arc<Token>,
    /// Whether it has all other threads stopped.
    pub is_alone: bool,
    /// The one that is running, or `#f`.
    pub coroutine: Object,
    /// The coroutines that have run since the last collection.
    pub resumed: Vec<Object>,
    pub thread: crate::threads::PerThread,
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
    assert!(is_at(offset_of!(Context, thread_variables), context::THREAD_VARIABLES));
    assert!(offset_of!(Home, poll) + WORD == size_of::<Home>());
};

/// The cache line before a context. What other threads use lies here, outside what a service borrows.
#[repr(C)]
pub(crate) struct Home {
    /// While the thread is away: its context, and the stack pointer above which it has all its objects.
    pub lent: Cell<(NonNull<Context>, usize)>,
    /// Only a threaded program keeps it up to date.
    pub presence: Presence,
    pub is_threaded: bool,
    padding: [usize; (64 - 8) / WORD - 3],
    pub poll: PollWord,
}

/// In place of a stack pointer, for a thread that is in none of the program's code.
pub(crate) const NO_FRAMES: usize = usize::MAX;

impl Home {
    /// # Safety
    /// The pointer is that of an [`OwnedContext`] that outlasts the result.
    #[inline]
    pub unsafe fn of<'a>(context: NonNull<Context>) -> &'a Self {
        // SAFETY: as the caller promises.
        unsafe { context.cast::<Self>().sub(1).as_ref() }
    }
}

/// A context in a mapping of its own, so that its buffer costs nothing until it is used. The
/// mutator's interrupter keeps the mapping.
pub(crate) struct OwnedContext(NonNull<Context>);

impl OwnedContext {
    /// It starts away, and must be [reset](Context::reset) before it is used.
    ///
    /// # Safety
    /// `program` keeps the result.
    pub unsafe fn new(program: &Program, token: Arc<Token>) -> Result<Self, Failure> {
        let mapping = sys::memory::Mapping::new(size_of::<Home>() + size_of::<Context>())
            .ok_or_else(|| Failure::plain("heap exhausted: no room for a context"))?;
        // SAFETY: the mapping is large enough, and zero suits the fields that are not written.
        unsafe {
            let home = NonNull::new_unchecked(mapping.start() as *mut Home);
            let pointer = home.add(1).cast::<Context>();
            home.write(Home {
                lent: Cell::new((pointer, NO_FRAMES)),
                presence: Presence::away(),
                is_threaded: program.sharing == Sharing::Threaded,
                padding: [0; _],
                poll: PollWord::default(),
            });
            let context = pointer.as_ptr();
            (&raw mut (*context).home).write(home);
            (&raw mut (*context).program).write(program.into());
            (&raw mut (*context).module).write(program.module);
            (&raw mut (*context).classes).write(Stable::new(&program.classes));
            (&raw mut (*context).parts).write(Stable::new(&program.parts));
            (&raw mut (*context).local).write(Local::default());
            (&raw mut (*context).entries).write(Vec::new());
            (&raw mut (*context).notes).write(Vec::new());
            (&raw mut (*context).token).write(token);
            (&raw mut (*context).resumed).write(Vec::new());
            (&raw mut (*context).thread).write(Default::default());
            program.mutator().interrupter.keep(mapping, &raw const (*home.as_ptr()).poll);
            Ok(Self(pointer))
        }
    }

    pub fn pointer(&self) -> NonNull<Context> {
        self.0
    }

    pub fn home(&self) -> &Home {
        // SAFETY: it is this one's.
        unsafe { Home::of(self.0) }
    }
}

impl Drop for OwnedContext {
    fn drop(&mut self) {
        // SAFETY: `new` initialised it, and the mapping is still there.
        unsafe { self.pointer().drop_in_place() }
    }
}

impl Context {
    /// It outlasts the context.
    #[inline]
    pub fn program<'a>(&self) -> &'a Program {
        // SAFETY: it owns this context.
        unsafe { self.program.as_ref() }
    }

    #[inline]
    pub fn home<'a>(&self) -> &'a Home {
        // SAFETY: it is in the same mapping.
        unsafe { self.home.as_ref() }
    }

    #[inline]
    pub fn heap(&mut self) -> Locked<'_, Heap> {
        // SAFETY: the thread is present, and can neither stop nor ask again while this borrows it.
        unsafe { self.program().heap() }
    }

    /// Whether other threads may be running.
    #[inline]
    pub fn has_company(&self) -> bool {
        self.program().has_company.load(Ordering::Relaxed)
    }

    /// Makes it that of a thread which has run nothing yet.
    pub fn reset(&mut self, token: Arc<Token>) {
        (self.token, self.thread) = (token, Default::default());
        (self.frames, self.coroutine, self.wind) = (Object::FALSE, Object::FALSE, 0);
        self.entries.clear();
        self.forget_errors(|_| true);
        self.class_records = self.classes.records().as_ptr() as usize;
        self.initialise_thread_variables(0);
        self.home().lent.set((NonNull::from(&mut *self), NO_FRAMES));
        self.reset_poll_word();
    }

    /// Gives those from `start` on their initial values.
    pub fn initialise_thread_variables(&mut self, start: usize) {
        for (index, variable) in self.parts.thread_variables.iter().enumerate().skip(start) {
            self.thread_variables[index] = variable.initial().word();
        }
    }

    /// # Safety
    /// The first `count` words of the buffer are objects.
    #[inline]
    pub unsafe fn buffered(&self, count: usize) -> &[Object] {
        // SAFETY: as the caller promises.
        unsafe { slice::from_raw_parts(self.buffer[..count].as_ptr().cast(), count) }
    }

    /// Prepares for an outermost entry, whose frame is at `frame`. A stack that the runtime has not
    /// been told of gets no limit.
    #[inline]
    pub fn run_on(&mut self, stack: &Stack, frame: usize) {
        self.stack = if stack.contains(frame) { *stack } else { Stack::default() };
        self.set_stack_limit(self.stack.limit);
    }
}
