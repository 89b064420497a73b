//! Collects mistakes, and gives each its place.

use super::Scope;
use crate::{
    Diagnostic, Error, FuncId, Place, Problem, Type,
    diagnostic::MAX_DIAGNOSTICS,
    ir::{Block, Body, Module},
    print::{Global, Printer},
};
use std::cell::OnceCell;

/// What is wrong, before it has a place.
#[derive(Clone)]
pub(super) struct Flaw(pub Problem, pub String);

pub(super) type Check<T = ()> = Result<T, Flaw>;

/// Refuses with a [`Problem`] and a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $problem:ident, $($message:tt)*) => {
        if !$condition {
            return Err($crate::verify::Flaw($crate::Problem::$problem, format!($($message)*)));
        }
    };
}
pub(super) use require;

/// An instruction, or with the index after the last one, the end of its block.
#[derive(Clone, Copy)]
pub(super) struct Site<'m> {
    pub function: FuncId,
    pub body: &'m Body,
    pub block: Block,
    pub index: usize,
}

/// The mistakes found so far.
pub(super) struct Report<'m> {
    pub module: &'m Module,
    pub scope: &'m Scope,
    diagnostics: Vec<Diagnostic>,
    printer: OnceCell<Printer<'m>>,
}

impl<'m> Report<'m> {
    pub fn new(module: &'m Module, scope: &'m Scope) -> Self {
        Self { module, scope, diagnostics: Vec::new(), printer: OnceCell::new() }
    }

    pub fn printer(&self) -> &Printer<'m> {
        self.printer.get_or_init(|| Printer::new(self.module))
    }

    pub fn is_full(&self) -> bool {
        self.diagnostics.len() >= MAX_DIAGNOSTICS
    }

    pub fn note(&mut self, place: Place, check: impl FnOnce() -> Check) {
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
    pub fn note_code(&mut self, site: Site, check: impl FnOnce() -> Check) {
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

    pub fn end_phase(&mut self) -> Result<(), Error> {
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

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
