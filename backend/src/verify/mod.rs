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
mod report;
mod startup;
mod symbols;
mod target;

pub(crate) use ids::owns_its_ids;
pub(crate) use report::described;
pub(crate) use symbols::is_library_name;
pub(crate) use target::fits_target;

use crate::{
    Error, GenericId,
    ir::{Hierarchy, Module},
    print::Global,
};
use report::{Check, Flaw, Report, Site, counted, require};
use rustc_hash::FxHashMap;

/// For each generic function, a number for each method that another object added, in order. Methods
/// from one object have one number, and those of the generic function's own have zero.
pub(crate) type Extenders = FxHashMap<GenericId, Vec<usize>>;

/// Reports what is ill-formed or ill-typed on every target.
pub(crate) fn module(module: &Module, extenders: Extenders) -> Result<(), Error> {
    let mut report = Report::new(module);
    owns_its_ids(module)?;
    let verifier = Verifier::new(module, Author::Host)?;
    verifier.classes(&mut report);
    startup::check(&mut report);
    constants::check(&mut report);
    report.end_phase()?;
    verifier.functions(&mut report);
    verifier.data(&mut report);
    report.end_phase()?;
    verifier.methods(&mut report, extenders);
    for function in module.functions.keys() {
        verifier.body(function, &mut report);
    }
    report.end_phase()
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
