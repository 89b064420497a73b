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
mod methods;
mod operations;
mod parts;
mod report;
mod symbols;
mod target;

pub(crate) use ids::owns_its_ids;
pub(crate) use report::described;
pub(crate) use symbols::is_library_name;
pub(crate) use target::fits_target;

use crate::{
    Error,
    ir::{Hierarchy, Module},
    text::Global,
};
use report::{Check, Flaw, Report, Site, counted, require};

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
        let mut report = Report::of_building(self);
        report.end_phase()?;
        owns_its_ids(self)?;
        let verifier = Verifier::new(self, Author::Host)?;
        verifier.classes(&mut report);
        parts::check(&mut report);
        constants::check(&mut report);
        report.end_phase()?;
        verifier.functions(&mut report);
        verifier.data(&mut report);
        report.end_phase()?;
        verifier.methods(&mut report);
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
