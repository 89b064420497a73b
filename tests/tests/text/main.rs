//! The text form, the verifier and the builder.

mod graphs;
mod limits;
mod mistakes;
mod misuse;
mod names;
mod odd;
mod printing;
mod saved;

use milkwood::{Diagnostic, Error, Level, Module, Options, Target};

const EVERYTHING: &str = include_str!("everything.mw");

fn parse(text: &str) -> Module {
    Module::parse("test.mw", text).unwrap_or_else(|error| panic!("{error}"))
}

fn diagnostics<T>(outcome: Result<T, Error>) -> Vec<Diagnostic> {
    match outcome {
        Ok(_) => Vec::new(),
        Err(Error::Invalid(diagnostics)) => diagnostics,
        Err(other) => panic!("{other}"),
    }
}

/// What reading and compiling `text` finds wrong with it.
fn mistakes_in(text: &str, target: Target) -> Vec<Diagnostic> {
    let compile = |module: Module| module.compile(&Options::new(target, Level::O0));
    diagnostics(Module::parse("test.mw", text).and_then(compile))
}
