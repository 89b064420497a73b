//! Errors on their way to the host's error function, and those that it does not handle.

use crate::abi::{Cause, Payload};
use crate::context::Context;
use crate::module::Module;
use crate::{classes, model::Builtin, object::Object, print::Printer, thread::Thread};
use alloc::string::String;
use core::fmt;

/// An error that generated code did not handle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Why it was signalled.
    pub cause: Cause,
    /// All that a program would print: the cause, the values and the place.
    pub message: String,
}

impl Failure {
    pub(crate) fn plain(message: &str) -> Self {
        Self::of_parts(&[message])
    }

    /// Formatting a string would link the code that pads one into every program.
    #[cold]
    pub(crate) fn of_parts(parts: &[&str]) -> Self {
        let mut message = String::from("error: ");
        parts.iter().for_each(|part| message.push_str(part));
        Self { cause: Cause::Failure, message }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl core::error::Error for Failure {}

/// What the host's error function is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub cause: Cause,
    pub value: Object,
    pub detail: Object,
}

pub(crate) type Outcome<T = Object> = Result<T, Fault>;

impl Fault {
    pub const HEAP_EXHAUSTED: Self = Self::of(Cause::HeapExhausted, Object::FALSE);

    pub const fn new(cause: Cause, value: Object, detail: Object) -> Self {
        Self { cause, value, detail }
    }

    pub const fn of(cause: Cause, value: Object) -> Self {
        Self::new(cause, value, Object::FALSE)
    }

    /// Whether the value and the detail are what [`Cause::payloads`] tells the optimiser.
    pub fn is_as_declared(self) -> bool {
        let fits = |((_, payload), object): ((_, Payload), Object)| match payload {
            Payload::Nothing => object == Object::FALSE,
            Payload::Operand | Payload::Method => true,
            Payload::Count => object == Object::FALSE || object.is(Builtin::Integer),
            Payload::Type => classes::is_type(object),
            Payload::Callee => object.is_function(),
            Payload::Arguments => object.is(Builtin::Vector),
        };
        self.cause.payloads().into_iter().zip([self.value, self.detail]).all(fits)
    }
}

/// A place in a module's source.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Site {
    module: Module,
    place: usize,
}

impl Site {
    /// # Safety
    /// `place` is zero, or the index of one of the module's places.
    pub unsafe fn new(module: Module, place: usize) -> Self {
        Self { module, place }
    }

    pub fn module(self) -> Module {
        self.module
    }

    pub fn place(self) -> usize {
        self.place
    }
}

/// How much of the room that is kept for an exhausted stack or heap may be used.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reserve {
    #[default]
    Closed,
    /// For the cleanups of an exit from the error function. They may have no other room, and if
    /// they exhaust this, the error function needs some again.
    Half,
    /// For the error function.
    Open,
}

/// An error whose error function is running, or is being left by an exit.
pub(crate) struct Note {
    cause: Cause,
    site: Site,
    reserve: Reserve,
    /// An exit that gets to a wind record at or above this address leaves the error behind.
    wind: usize,
    /// How many entries from C it is inside.
    pub entries: usize,
}

impl Context {
    /// Leaves a failure for generated code to signal.
    pub fn fail_with(&mut self, fault @ Fault { cause, value, detail }: Fault) {
        debug_assert!(fault.is_as_declared(), "{fault:?}");
        self.failure_cause = cause as usize;
        (self.failure_value, self.failure_detail) = (value.word(), detail.word());
    }

    /// # Safety
    /// As for [`Self::unhandled`].
    pub unsafe fn begin_error(&mut self, fault: Fault, site: Site) {
        let Fault { cause, .. } = fault;
        // If saving frames has failed, no code is left to resume them.
        self.frames = Object::FALSE;
        let has_reserve = matches!(cause, Cause::StackExhausted | Cause::HeapExhausted);
        if has_reserve && self.reserve_for(cause) == Reserve::Open {
            // SAFETY: as the caller promises.
            unsafe { self.unhandled(fault, site) };
        }
        if cause != Cause::Failure {
            let (wind, entries) = (self.wind, self.entries.len());
            self.notes.push(Note { cause, site, reserve: Reserve::Open, wind, entries });
            self.in_error = 1;
            self.set_reserve(cause);
        }
    }

    /// An exit is about to run the cleanup with this wind record, on the stack below `frame`.
    pub fn begin_cleanup(&mut self, record: usize, frame: usize) {
        let inner = self.notes.iter().rev().take_while(|note| note.wind <= record).count();
        let (start, mut seen) = (self.notes.len() - inner, 0_u64);
        // One of each cause will do, or a long run of failing cleanups would take quadratic time.
        let is_repeat = |note: &mut Note| {
            let bit = 1 << note.cause as u32;
            let is_repeat = seen & bit != 0;
            seen |= bit;
            is_repeat
        };
        self.notes.extract_if(start.., is_repeat).for_each(drop);
        for index in start..self.notes.len() {
            let note = &mut self.notes[index];
            (note.reserve, note.wind) = (Reserve::Half, frame);
            self.set_reserve(self.notes[index].cause);
        }
    }

    /// Forgets the errors that an exit to the block with this wind record leaves behind.
    pub fn recover(&mut self, record: usize) {
        self.forget_errors(|note| note.wind <= record);
    }

    /// Forgets the innermost errors, for as long as they are over.
    pub fn forget_errors(&mut self, is_over: impl Fn(&Note) -> bool) {
        while let Some(note) = self.notes.pop_if(|note| is_over(note)) {
            self.set_reserve(note.cause);
        }
        self.in_error = usize::from(!self.notes.is_empty());
    }

    fn reserve_for(&self, cause: Cause) -> Reserve {
        let notes = self.notes.iter().filter(|note| note.cause == cause);
        notes.map(|note| note.reserve).max().unwrap_or(Reserve::Closed)
    }

    pub(crate) fn set_reserve(&mut self, cause: Cause) {
        match cause {
            Cause::StackExhausted => {
                self.set_stack_limit(self.stack.limit_with(self.reserve_for(cause)));
            }
            Cause::HeapExhausted => self.local.reserve = self.reserve_for(cause),
            _ => {}
        }
    }

    /// The site of each error whose error function is running, innermost first.
    pub fn errors_being_handled(&self) -> impl Iterator<Item = Site> {
        self.notes.iter().rev().filter(|note| note.reserve == Reserve::Open).map(|note| note.site)
    }

    /// # Safety
    /// As for [`Thread::fail`].
    pub unsafe fn unhandled(&mut self, fault: Fault, site: Site) -> ! {
        self.frames = Object::FALSE;
        let failure = Failure { cause: fault.cause, message: self.describe(fault, site) };
        // SAFETY: as the caller promises.
        unsafe { Thread::current().fail(failure) }
    }

    fn describe(&self, Fault { cause, value, detail }: Fault, site: Site) -> String {
        let mut printer = Printer::new(&self.classes);
        printer.text("error: ");
        if cause == Cause::Failure {
            printer.message(value);
        } else {
            printer.text(cause.message());
            let parts = cause.payloads().into_iter().zip([("value", value), ("detail", detail)]);
            for ((label, _), (usual, object)) in parts {
                // `#f` stands for nothing, except where it can be the offender.
                if object != Object::FALSE || label == "value" {
                    printer.line(if label.is_empty() { usual } else { label });
                    printer.text(": ");
                    printer.object(object);
                }
            }
        }
        site.print(&mut printer, "at ");
        self.print_callers(&mut printer, site);
        let is_this = |note: &&Note| note.cause == cause && note.site.place == site.place;
        if let Some(note) = self.notes.iter().rev().take(2).find(|note| !is_this(note)) {
            printer.text("\nwhile handling: ");
            printer.text(note.cause.message());
            note.site.print(&mut printer, "at ");
        }
        printer.finish()
    }
}
