//! `run`: in this process, or as a program of its own.

use super::Run;
use crate::{Compilation, Error, Jit, Options, Program};
use std::{
    ffi::OsString,
    process::{ExitCode, ExitStatus},
};

enum Ready {
    Loaded(Jit),
    Linked(Box<Program>),
}

impl Run {
    pub(super) fn options(&self) -> Result<Options, Error> {
        let mut options = Options { perf_map: self.perf_map, ..self.common.options()? };
        if options.target.is_host() && prefers_linking(&options) {
            options.cpu.get_or_insert_with(|| "native".into());
        }
        Ok(options)
    }

    pub(super) fn perform(
        &self,
        compilation: &Compilation,
        when_ready: impl FnOnce(),
    ) -> Result<ExitCode, Error> {
        let name = self.common.sources().next().map(|path| path.as_os_str()).unwrap_or_default();
        let ready = prepare(compilation)?;
        when_ready();
        match ready {
            Ready::Loaded(jit) => {
                compilation.options.stack_size.map_or(Ok(()), |size| jit.set_stack_size(size))?;
                let arguments = self.arguments.iter().map(OsString::as_os_str);
                // SAFETY: the user asked for this program to run, and the process is its own now.
                let status = unsafe { jit.run_main([name].into_iter().chain(arguments)) };
                jit.leave_code();
                Ok(ExitCode::from(status? as u8))
            }
            Ready::Linked(program) => {
                let mut command = program.command_named(name)?;
                let status = command.args(&self.arguments).status();
                Ok(exit_code(status.map_err(Error::running(command.get_program().as_ref()))?))
            }
        }
    }
}

/// Code that is not ours may rely on all that a linker and a loader do, of which the JIT does only
/// a part. Debuggers and profilers, though, are watching this process.
fn prefers_linking(Options { link, debug_info, perf_map, .. }: &Options) -> bool {
    let is_alone = link.inputs.is_empty() && link.libraries.is_empty();
    !(is_alone || *debug_info || *perf_map)
}

/// Tries both ways, since one needs tools and the other lacks the static parts of libraries.
fn prepare(compilation: &Compilation) -> Result<Ready, Error> {
    let link = || compilation.program().map(|program| Ready::Linked(program.into()));
    let load = || {
        let jit = Jit::new();
        jit.load(compilation).map(|()| Ready::Loaded(jit))
    };
    if prefers_linking(&compilation.options) {
        return link().or_else(|error| load().map_err(|_| error));
    }
    load().or_else(|error| match error {
        Error::NeedsLinking(_) => link(),
        Error::Undefined(_) | Error::Tool { .. } => link()
            .map_err(|other| if matches!(other, Error::Missing { .. }) { error } else { other }),
        _ => Err(error),
    })
}

/// A program that a signal ended is reported as a shell would.
fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}
