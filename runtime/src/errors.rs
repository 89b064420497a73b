//! Errors on their way to the host's error function, and those that it does not handle.

use crate::abi::{Cause, place};
use crate::context::{Context, Module};
use crate::{backtrace, object::Object, print::Printer, stack, thread::Thread};
use alloc::{format, string::String};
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
        Self { cause: Cause::Failure, message: format!("error: {message}") }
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
}

/// A place in a module's source.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub module: Module,
    pub place: usize,
}

/// An error whose error function is running.
pub(crate) struct Note {
    cause: Cause,
    site: Site,
    /// An exit to a block above this address leaves the error behind.
    stack: usize,
}

impl Context {
    pub fn begin_error(&mut self, fault: Fault, site: Site) {
        let Fault { cause, .. } = fault;
        let has_reserve = matches!(cause, Cause::StackExhausted | Cause::HeapExhausted);
        if has_reserve && self.is_handling(cause) {
            self.unhandled(fault, site);
        }
        if cause != Cause::Failure {
            self.notes.push(Note { cause, site, stack: stack::pointer() });
            self.in_error = 1;
            self.set_reserve(cause, true);
        }
    }

    fn is_handling(&self, cause: Cause) -> bool {
        self.notes.iter().any(|note| note.cause == cause)
    }

    /// Forgets the errors that were signalled below `stack`.
    pub fn recover(&mut self, stack: usize) {
        while let Some(note) = self.notes.pop_if(|note| note.stack < stack) {
            self.set_reserve(note.cause, false);
        }
        self.in_error = usize::from(!self.notes.is_empty());
    }

    fn set_reserve(&mut self, cause: Cause, open: bool) {
        match cause {
            Cause::StackExhausted if open => self.stack_limit = self.stack.reserve_limit,
            Cause::StackExhausted => self.stack_limit = self.stack.limit,
            Cause::HeapExhausted => self.heap.set_reserve(open),
            _ => {}
        }
    }

    pub fn unhandled(&mut self, fault: Fault, site: Site) -> ! {
        let failure = Failure { cause: fault.cause, message: self.describe(fault, site) };
        Thread::current().fail(failure)
    }

    fn describe(&self, Fault { cause, value, detail }: Fault, site: Site) -> String {
        let mut printer = Printer::new(&self.classes);
        printer.text("error: ");
        if cause == Cause::Failure {
            printer.message(value);
        } else {
            printer.text(cause.message());
            let (value_label, detail_label) = labels(cause);
            for (label, usual, object) in
                [(value_label, "value", value), (detail_label, "detail", detail)]
            {
                // `#f` stands for nothing, except where it can be the offender.
                if object != Object::FALSE || label == Some("value") {
                    printer.line(label.unwrap_or(usual));
                    printer.text(": ");
                    printer.object(object);
                }
            }
        }
        let function = print_site(&mut printer, site);
        let modules = [&self.parts.later[..], &[site.module.first()]].concat();
        backtrace::print(&mut printer, &modules, function, &self.stack);
        let is_this = |note: &&Note| note.cause == cause && note.site.place == site.place;
        if let Some(note) = self.notes.iter().rev().take(2).find(|note| !is_this(note)) {
            printer.text("\nwhile handling: ");
            printer.text(note.cause.message());
            print_site(&mut printer, note.site);
        }
        printer.finish()
    }
}

/// What a cause's value and detail are, where it says.
fn labels(cause: Cause) -> (Option<&'static str>, Option<&'static str>) {
    use Cause::*;
    match cause {
        WrongType => (Some("value"), Some("expected")),
        OutOfBounds => (Some("value"), Some("index")),
        UnboundSlot => (Some("value"), Some("slot")),
        UnboundVariable => (None, Some("name")),
        NotAFunction => (Some("value"), None),
        ArgumentCount => (Some("function"), Some("count")),
        UnknownKeyword | OddKeywords => (Some("function"), Some("keyword")),
        NoApplicableMethod | AmbiguousMethods => (Some("function"), Some("arguments")),
        IncongruentMethod => (Some("function"), Some("method")),
        _ => (None, None),
    }
}

/// Returns the name of the function whose frame the site is in.
fn print_site<'a>(printer: &mut Printer, Site { module, place }: Site) -> &'a [u8] {
    let (mut next, mut label, mut function) = (place, "at ", &[][..]);
    while let Some(fields) = module.place(next) {
        let field = |index: u32| fields[index as usize];
        printer.line(label);
        printer.bytes(module.name(field(place::FILE)));
        printer.format(format_args!(":{}:{}", field(place::LINE), field(place::COLUMN)));
        function = module.name(field(place::FUNCTION));
        if !function.is_empty() {
            printer.text(" in ");
            printer.bytes(function);
        }
        (next, label) = (field(place::CALLER) as usize, "inlined at ");
    }
    function
}
