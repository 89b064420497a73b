//! `run`: in this process, or as a program of its own.

use super::{Run, perform::Watchers};
use crate::{Compilation, Error, Jit, Options, Program};
use std::{
    ffi::OsString,
    io::{self, Write},
    os::unix::process::ExitStatusExt,
    process::{self, ExitStatus},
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

    /// Returns the program's exit status.
    ///
    /// # Safety
    ///
    /// The program and its libraries may run in this process.
    pub(super) unsafe fn perform(
        &self,
        compilation: &Compilation,
        watchers: &Watchers,
    ) -> Result<u8, Error> {
        let name = self.common.sources().next().map(|path| path.as_os_str()).unwrap_or_default();
        // SAFETY: as the caller promises.
        let ready = watchers.during(|| unsafe { prepare(compilation) })?;
        watchers.finish();
        match ready {
            Ready::Loaded(jit) => {
                match compilation.options.stack_size {
                    Some(size) => jit.set_stack_size(size)?,
                    // If there is no room for it, the thread's stack will do.
                    None => {
                        _ = stack_for_large_frames(compilation).map(|it| jit.set_stack_size(it))
                    }
                }
                let arguments = self.arguments.iter().map(OsString::as_os_str);
                // SAFETY: as the caller promises.
                let status = unsafe { jit.run_main([name].into_iter().chain(arguments)) };
                jit.leave_code();
                Ok(status? as u8)
            }
            Ready::Linked(program) => {
                let mut command = program.command_named(name)?;
                let status = command.args(&self.arguments).status();
                Ok(exit_code(status.map_err(Error::running(command.get_program().as_ref()))?))
            }
        }
    }
}

/// A stack on which code with large frames recurs as deeply as a linked program does on the usual one.
fn stack_for_large_frames(compilation: &Compilation) -> Option<u64> {
    const USUAL_BYTES: u64 = 8 << 20;
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: it writes that one struct.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    let bytes = usize::try_from(limit.rlim_cur).ok()? as u64;
    (compilation.has_large_frames_in_jit() && bytes <= USUAL_BYTES).then(|| 3 * bytes)
}

/// Code that is not ours may rely on all that a linker and a loader do, of which the JIT does only
/// a part. Debuggers and profilers, though, are watching this process.
fn prefers_linking(Options { link, debug_info, perf_map, .. }: &Options) -> bool {
    let is_alone = link.inputs.is_empty() && link.libraries.is_empty();
    !(is_alone || *debug_info || *perf_map)
}

/// Tries both ways, since one needs tools and the other lacks the static parts of libraries.
///
/// # Safety
///
/// The constructors of its libraries may run.
unsafe fn prepare(compilation: &Compilation) -> Result<Ready, Error> {
    let link = || compilation.program().map(|program| Ready::Linked(program.into()));
    let load = || {
        let jit = Jit::new();
        jit.own_process();
        // SAFETY: as the caller promises.
        unsafe { jit.load_with_libraries(compilation) }.map(|()| Ready::Loaded(jit))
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

/// Does `work` in a copy of this process, and returns the status that it ends with.
pub(super) fn in_child(work: impl FnOnce() -> u8) -> Result<u8, Error> {
    let failure = || Error::running("the program".as_ref())(io::Error::last_os_error());
    _ = io::stdout().flush();
    milkwood_runtime::flush_output();
    // SAFETY: the child has only this thread, so at worst it waits for a lock that another held.
    let child = unsafe { libc::fork() };
    if child == 0 {
        process::exit(work().into());
    }
    let mut status = 0;
    // SAFETY: `waitpid` writes one integer.
    while child == -1 || unsafe { libc::waitpid(child, &mut status, 0) } == -1 {
        if child == -1 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return Err(failure());
        }
    }
    Ok(exit_code(ExitStatus::from_raw(status)))
}

/// A program that a signal ended is reported as a shell would.
fn exit_code(status: ExitStatus) -> u8 {
    status.signal().map_or(status.code().unwrap_or(1), |signal| 128 + signal) as u8
}
