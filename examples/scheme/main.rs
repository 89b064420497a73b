//! A compiler for a small Scheme. `docs/tutorial.md` builds it step by step.

mod fixnum;
mod read;
#[cfg(test)]
mod tests;
mod translate;

use milkwood::{
    Error, Module,
    command::{Action, Source},
};
use std::process::ExitCode;

fn compile(sources: &[Source]) -> Result<Module, Error> {
    let mut module = Module::new();
    let mut forms = read::file(&mut module, "prelude.scm", include_str!("prelude.scm"))?;
    for source in sources {
        forms.extend(read::file(&mut module, &source.name, &source.text)?);
    }
    fixnum::register(&mut module);
    translate::program(&mut module, &forms);
    Ok(module)
}

fn main() -> ExitCode {
    Action::from_command_line().perform(compile)
}
