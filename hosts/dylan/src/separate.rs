//! The prelude and the program as two parts, which are compiled apart.

use crate::{PRELUDE, read_library, read_program, translate, with_deep_stack};
use milkwood::{Emit, Error, Level, Module, Options, Target, command::Source};
use std::{path::PathBuf, process::ExitCode};

/// The arguments of `mwdylan prelude`.
#[derive(clap::Args)]
pub struct Prelude {
    /// The object file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The machine that runs the code [default: this one]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Let the program start threads
    #[arg(long)]
    shared_heap: bool,
}

impl Prelude {
    /// Writes the object, or reports why it cannot.
    pub fn perform(&self) -> ExitCode {
        let write = || {
            let target = self.target.as_deref().map_or(Ok(Target::host()), str::parse)?;
            let mut options = Options::new(target, Level::O2);
            (options.separate, options.shared_heap) = (true, self.shared_heap);
            compile_in_parts(&[])?.compile(&options)?.write(Emit::Object, &self.output)
        };
        let outcome = write().inspect_err(milkwood::command::report_error);
        if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// A module whose first part is the prelude. Any `sources` are its second, with `main`.
pub fn compile_in_parts(sources: &[Source]) -> Result<Module, Error> {
    with_deep_stack(|| {
        let mut module = Module::new();
        let prelude = read_library(&mut module, PRELUDE)?;
        let program = read_program(&mut module, sources)?;
        let program = (!sources.is_empty()).then_some(&program[..]);
        translate::translate_in_parts(&mut module, &prelude, program).map_err(Error::Invalid)?;
        Ok(module)
    })
}
