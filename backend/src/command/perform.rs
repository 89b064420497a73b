//! Carrying out an action, and reporting how it went.

use super::{
    Action, Build, Common, Run, Source, progress::Progress, run::in_child, timings::Timings,
};
use crate::{Compilation, Emit, Error, Module, Options, driver::emit::header};
use milkwood_runtime::abi::UNHANDLED_STATUS;
use std::{
    fs,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};
use tracing::info_span;
use tracing_subscriber::{Registry, layer::SubscriberExt};

impl Action {
    /// Reads the source files, has `translate` make a module of them, and does the rest. Errors
    /// go to standard error. `run` gives the program a process of its own.
    pub fn perform(&self, translate: impl FnOnce(&[Source]) -> Result<Module, Error>) -> ExitCode {
        // SAFETY: whatever the program does, it does to another process.
        let run = |run: &Run, compilation: &_, watchers: &_| unsafe {
            in_child(|| conclude(run.perform(compilation, watchers)))
        };
        conclude(self.try_perform(translate, run)).into()
    }

    /// Like [`Self::perform`], but `run` hands this very process over to the program, which is
    /// where a debugger or a profiler expects it. It is meant to be the last thing that `main` does.
    ///
    /// # Safety
    ///
    /// The program may do anything that C can, so it must be right in its use of unchecked
    /// primitives and C functions.
    pub unsafe fn perform_in_process(
        &self,
        translate: impl FnOnce(&[Source]) -> Result<Module, Error>,
    ) -> ExitCode {
        // SAFETY: as the caller promises.
        let run = |run: &Run, compilation: &_, watchers: &_| unsafe {
            run.perform(compilation, watchers)
        };
        conclude(self.try_perform(translate, run)).into()
    }

    fn try_perform(
        &self,
        translate: impl FnOnce(&[Source]) -> Result<Module, Error>,
        execute: impl FnOnce(&Run, &Compilation, &Watchers) -> Result<u8, Error>,
    ) -> Result<u8, Error> {
        watch_standard_output();
        let common = self.common();
        let options = match self {
            Self::Run(run) => run.options()?,
            _ => common.options()?,
        };
        let watchers = Watchers::start(common.timings);
        let translate = || info_span!("translate").in_scope(|| translate(&read(common)?));
        let mut module = watchers.during(translate)?;
        match self {
            Self::Run(run) => {
                return execute(run, &compile(module, &options, &watchers)?, &watchers);
            }
            Self::Build(build) => {
                build.perform(&compile(module, &options, &watchers)?, &watchers)?
            }
            Self::Check(_) => watchers.during(|| module.check(&options))?,
        }
        watchers.finish();
        Ok(0)
    }
}

/// What follows the compiler's work for the user.
pub(super) struct Watchers {
    timings: Option<Timings>,
    progress: Option<Progress>,
}

impl Watchers {
    /// They learn nothing if the host has a subscriber of its own.
    fn start(with_timings: bool) -> Self {
        let (timings, progress) = (with_timings.then(Timings::default), Progress::on_terminal());
        if timings.is_some() || progress.is_some() {
            let subscriber = Registry::default().with(timings.clone()).with(progress.clone());
            _ = tracing::subscriber::set_global_default(subscriber);
        }
        Self { timings, progress }
    }

    /// Shows the progress of `work`, which should print nothing.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.progress {
            Some(progress) => progress.during(work),
            None => work(),
        }
    }

    pub fn finish(&self) {
        self.timings.iter().for_each(|timings| report(timings));
    }
}

/// Reports an error, and returns the exit status.
fn conclude(outcome: Result<u8, Error>) -> u8 {
    outcome.unwrap_or_else(|error| {
        report_error(&error);
        if matches!(error, Error::Unhandled { .. }) { UNHANDLED_STATUS as u8 } else { 1 }
    })
}

impl Build {
    fn perform(&self, compilation: &Compilation, watchers: &Watchers) -> Result<(), Error> {
        if compilation.options.stack_size.is_some() && self.emit != Emit::Executable {
            let reason = "--stack-size is for programs; other code runs on its caller's stack";
            return Err(Error::Unsupported(reason.into()));
        }
        if self.output == Path::new("-") {
            let (bytes, mut stream) =
                (watchers.during(|| compilation.emit(self.emit))?, io::stdout());
            let written = stream.write_all(&bytes).and_then(|()| stream.flush());
            return written.map_err(Error::writing("standard output".as_ref()));
        }
        let refuse = |path: &Path, reason: &str| {
            Err(Error::Unsupported(format!("will not overwrite {}: {reason}", path.display())))
        };
        if let Ok(output) = fs::canonicalize(&self.output)
            && self.common.files.iter().flat_map(fs::canonicalize).any(|input| input == output)
        {
            return refuse(&self.output, "it is an input");
        }
        let is_library = matches!(self.emit, Emit::StaticLibrary | Emit::SharedLibrary);
        let is_device = fs::metadata(&self.output).is_ok_and(|data| !data.is_file());
        let header = (is_library && !is_device).then(|| self.output.with_extension("h"));
        if let Some(header) = &header {
            if *header == self.output {
                return refuse(header, "the library's header goes there");
            }
            if fs::read(header).is_ok_and(|text| !text.starts_with(header::MARK.as_bytes())) {
                return refuse(header, "milkwood did not write it");
            }
        }
        watchers.during(|| compilation.write(self.emit, &self.output))?;
        header.map_or(Ok(()), |header| compilation.write(Emit::Header, header))
    }
}

fn read(common: &Common) -> Result<Vec<Source>, Error> {
    let sources = common.sources().map(|path| Source::read(path));
    let sources: Vec<_> = sources.collect::<Result<_, Error>>()?;
    if sources.is_empty() {
        return Err(Error::Unsupported("there is no source file, only files to link".into()));
    }
    Ok(sources)
}

fn compile(module: Module, options: &Options, watchers: &Watchers) -> Result<Compilation, Error> {
    let compilation = watchers.during(|| module.into_compilation(options))?;
    compilation.dumps().iter().for_each(|dump| report(dump));
    for remark in compilation.remarks() {
        let place =
            remark.place.as_ref().map(|at| format!("{}:{}:{}: ", at.file, at.line, at.column));
        let others = match remark.other_places.len() {
            0 => String::new(),
            1 => " (also at 1 other place)".into(),
            count => format!(" (also at {count} other places)"),
        };
        report(&format_args!("{}remark: {}{others}", place.unwrap_or_default(), remark.message));
    }
    Ok(compilation)
}

/// Prints an error to standard error, as [`Action::perform`] does.
pub fn report_error(error: &Error) {
    match error {
        Error::Unhandled { message, .. } => report(message),
        Error::Invalid(_) => report(error),
        _ => report(&format_args!("error: {error}")),
    }
}

fn report(message: &dyn std::fmt::Display) {
    _ = writeln!(io::stderr(), "{}", message.to_string().trim_end());
}

/// Has the process treat standard output as a linked program does: it ends without a word when
/// that is no longer read, and fails at its end if what generated code printed could not be
/// written. [`Action::perform`] calls this itself.
pub fn watch_standard_output() {
    // SAFETY: the signal's default action involves no handler, and the check may run twice.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::atexit(milkwood_runtime::check_output);
    }
}

/// Ends the process with success, as dropping `jit` and then `exit` would after
/// [`watch_standard_output`]. It does not wait for a session's threads to finish code that will
/// never run.
pub fn exit_at_once(jit: &crate::Jit) -> ! {
    jit.report_statistics();
    _ = std::io::Write::flush(&mut std::io::stdout());
    milkwood_runtime::check_output();
    // SAFETY: a null stream stands for all of them.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(0)
    }
}
