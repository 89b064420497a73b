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
mod scope;
mod startup;
mod symbols;
mod target;

pub(crate) use ids::owns_its_ids;
pub(crate) use report::described;
pub(crate) use scope::{Extenders, Scope};
pub(crate) use symbols::is_library_name;
pub(crate) use target::fits_target;

use crate::{
    Error,
    ir::{Hierarchy, Module},
    print::Global,
};
use report::{Check, Flaw, Report, Site, counted, require};

/// Reports what is ill-formed or ill-typed on every target. `hierarchy` is brought up to date, or
/// emptied if the classes are in disorder.
pub(crate) fn module(
    module: &Module,
    scope: &Scope,
    hierarchy: &mut Hierarchy,
) -> Result<(), Error> {
    let mut report = Report::new(module, scope);
    owns_its_ids(module, scope)?;
    hierarchy.extend(module).inspect_err(|_| *hierarchy = Hierarchy::default())?;
    let verifier = Verifier { module, hierarchy, author: Author::Host };
    verifier.classes(&mut report);
    startup::check(&mut report);
    constants::check(&mut report);
    report.end_phase()?;
    verifier.functions(&mut report);
    verifier.data(&mut report);
    report.end_phase()?;
    verifier.methods(&mut report);
    for function in scope.ids(module) {
        verifier.body(function, &mut report);
    }
    report.end_phase()
}

/// Checks what an optimiser's pass has left. A failure is a bug in that pass.
pub(crate) fn after_pass(module: &Module, pass: &str) -> Result<(), Error> {
    let blame = |error: Error| format!("the pass `{pass}` left a module that is wrong:\n{error}");
    let hierarchy = &Hierarchy::new(module).map_err(|it| Error::Internal(blame(it.into())))?;
    let (verifier, scope) =
        (Verifier { module, hierarchy, author: Author::Optimiser }, Scope::default());
    let mut report = Report::new(module, &scope);
    // A resident unit knows its data only by address.
    if !module.is_resident() {
        verifier.data(&mut report);
    }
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
    hierarchy: &'m Hierarchy,
    author: Author,
}
