//! Checks a module before anything relies on it.
//!
//! Whatever passes here must compile. Each phase may rely on those before it, so the first phase
//! that finds mistakes is the last to run.

mod classes;
mod constants;
mod data;
mod flow;
mod functions;
mod ids;
mod operations;
mod parts;
mod shape;
mod symbols;
mod target;

pub(crate) use shape::{Further, Shape, Yields};
pub(crate) use target::fits_target;

use crate::{
    Diagnostic, Error, FuncId, Module, Place, Problem, Type,
    diagnostic::MAX_DIAGNOSTICS,
    ir::{Block, Body, Hierarchy},
    text::{Global, Printer},
};
use std::cell::OnceCell;

/// What is wrong, before it has a place.
#[derive(Clone)]
struct Flaw(Problem, String);

type Check<T = ()> = Result<T, Flaw>;

/// Refuses with a [`Problem`] and a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $problem:ident, $($message:tt)*) => {
        if !$condition {
            return Err($crate::verify::Flaw($crate::Problem::$problem, format!($($message)*)));
        }
    };
}
use require;

impl Module {
    /// Reports what is ill-formed or ill-typed on every target, and the mistakes that were made
    /// while building. [`Module::compile`] does this first.
    ///
    /// ```
    /// use milkwood::{Error, Module, Problem, Signature, Type::Word, Value};
    ///
    /// let mut module = Module::new();
    /// let f = module.function("f", Signature::new([Word], [Word]));
    /// module.define(f, |b, n| b.op("machine-word-add", &[n[0], Value::TRUE]));
    ///
    /// let Err(Error::Invalid(mistakes)) = module.verify() else { panic!("`#t` is no word") };
    /// assert_eq!(mistakes[0].problem, Problem::Type);
    /// ```
    pub fn verify(&self) -> Result<(), Error> {
        self.with_all_bodies().verify_fetched()
    }

    /// Leaves out the functions of earlier parts that have not been fetched.
    pub(crate) fn verify_fetched(&self) -> Result<(), Error> {
        let mut report = Report::new(self);
        report.diagnostics.extend(self.mistakes.iter().take(MAX_DIAGNOSTICS).cloned());
        report.end_phase()?;
        ids::check(&mut report);
        report.end_phase()?;
        let verifier = Verifier::new(self, Author::Host)?;
        verifier.classes(&mut report);
        parts::check(&mut report);
        constants::check(&mut report);
        report.end_phase()?;
        verifier.functions(&mut report);
        verifier.data(&mut report);
        report.end_phase()?;
        verifier.generics(&mut report);
        for function in self.functions.keys() {
            verifier.body(function, &mut report);
        }
        report.end_phase()
    }
}

/// Checks what an optimiser's pass has left. A failure is a bug in that pass.
pub(crate) fn after_pass(module: &Module, pass: &str) -> Result<(), Error> {
    let blame = |error: Error| format!("the pass `{pass}` left a module that is wrong:\n{error}");
    let verifier = Verifier::new(module, Author::Optimiser).map_err(blame);
    let verifier = verifier.map_err(Error::Internal)?;
    let mut report = Report::new(module);
    verifier.data(&mut report);
    report.end_phase().map_err(blame).map_err(Error::Internal)?;
    for (function, data) in &module.functions {
        verifier.body(function, &mut report);
        if let (Err(error), Some(body)) = (report.end_phase(), &data.body) {
            let (name, code) = (Global(&data.name), report.printer().code(function, body));
            return Err(Error::Internal(format!("{}\n{name}:\n{code}", blame(error))));
        }
    }
    Ok(())
}

/// Who wrote the module. The optimiser leaves debris in what can never run.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Host,
    Optimiser,
}

struct Verifier<'m> {
    module: &'m Module,
    hierarchy: Hierarchy,
    author: Author,
}

impl<'m> Verifier<'m> {
    fn new(module: &'m Module, author: Author) -> Result<Self, Error> {
        Ok(Self { module, hierarchy: Hierarchy::new(module)?, author })
    }
}

/// An instruction, or with the index after the last one, the end of its block.
#[derive(Clone, Copy)]
struct Site<'m> {
    function: FuncId,
    body: &'m Body,
    block: Block,
    index: usize,
}

/// The mistakes found so far.
struct Report<'m> {
    module: &'m Module,
    diagnostics: Vec<Diagnostic>,
    printer: OnceCell<Printer<'m>>,
}

impl<'m> Report<'m> {
    fn new(module: &'m Module) -> Self {
        Self { module, diagnostics: Vec::new(), printer: OnceCell::new() }
    }

    fn printer(&self) -> &Printer<'m> {
        self.printer.get_or_init(|| Printer::new(self.module))
    }

    fn is_full(&self) -> bool {
        self.diagnostics.len() >= MAX_DIAGNOSTICS
    }

    fn note(&mut self, place: Place, check: impl FnOnce() -> Check) {
        if !self.is_full()
            && let Err(Flaw(problem, message)) = check()
        {
            let diagnostic = self.module.diagnostic(problem, place, message);
            if self.diagnostics.last() != Some(&diagnostic) {
                self.diagnostics.push(diagnostic);
            }
        }
    }

    /// Unless the diagnostic quotes the text form, its message shows the instruction.
    fn note_code(&mut self, site: Site, check: impl FnOnce() -> Check) {
        const LONGEST: usize = 200;
        if self.is_full() {
            return;
        }
        let Err(Flaw(problem, mut message)) = check() else { return };
        let (module, block) = (self.module, &site.body.blocks[site.block]);
        let inst = block.insts.get(site.index);
        let place = inst.map_or(block.terminator.place, |inst| inst.place);
        if !module.place_data(place).is_some_and(|data| module.files[data.file].is_ir) {
            let code = self.printer().code(site.function, site.body);
            let text = inst.map_or_else(|| code.terminator(&block.terminator), |i| code.inst(i));
            let text: String = text.chars().take(LONGEST).collect();
            let function = Global(&module.functions[site.function].name);
            message = format!("{message}\n  in {function}: {text}");
        }
        self.note(place, || Err(Flaw(problem, message)));
    }

    fn end_phase(&mut self) -> Result<(), Error> {
        let diagnostics = std::mem::take(&mut self.diagnostics);
        if diagnostics.is_empty() { Ok(()) } else { Err(Error::Invalid(diagnostics)) }
    }
}

/// A type as a message names it.
pub(crate) fn described(ty: Type) -> &'static str {
    match ty {
        Type::Object => "an object",
        Type::Word => "a word",
        Type::Pointer => "a pointer",
        Type::F32 => "an f32",
        Type::F64 => "an f64",
        Type::Values => "multiple values",
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
