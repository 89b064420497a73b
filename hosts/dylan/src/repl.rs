//! `mwdylan repl`: reads entries, with line editing at a terminal, and has a session run them.

use crate::{
    ctrl_c,
    session::{Extent, Session, extent},
    with_deep_stack,
};
use milkwood::{
    Error, Level, Options,
    command::{self, Source, report_error},
};
use rustyline::{DefaultEditor, error::ReadlineError};
use std::{
    io::{self, BufRead, IsTerminal},
    path::PathBuf,
    process::ExitCode,
    sync::mpsc::{self, Receiver, Sender},
    thread,
};

/// The arguments of `repl`.
#[derive(Clone, Debug, clap::Args)]
pub struct Repl {
    /// Dylan files to run first
    files: Vec<PathBuf>,
    /// Optimise nothing (0), hot code quickly (1), or hot code as well as can be (2)
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = 0..=2)]
    level: i64,
    /// Describe lines, functions and variables to gdb
    #[arg(short = 'g')]
    debug_info: bool,
    /// Name the code in /tmp/perf-PID.map, for profilers
    #[arg(long)]
    perf_map: bool,
    /// Say what is compiled, and why code is thrown away
    #[arg(long)]
    trace: bool,
    /// Print each optimised unit as this pass leaves it
    #[arg(long, value_name = "PASS")]
    dump_after: Option<String>,
}

/// What the user has typed since the last entry.
struct Typed {
    text: String,
    /// Whether the input has ended, so that nothing can complete the text.
    is_last: bool,
}

impl Repl {
    /// Runs until the input ends.
    ///
    /// # Safety
    ///
    /// The files and the input run in this process, and must be right in their use of primitives
    /// and C functions.
    pub unsafe fn perform(&self) -> ExitCode {
        command::watch_standard_output();
        ctrl_c::install_handler();
        let ((send_typed, typed), (send_taken, taken)) = (mpsc::channel(), mpsc::channel());
        // The prelude is compiled while the user types the first entry.
        let repl = self.clone();
        // SAFETY: as the caller promises.
        let serve = move || unsafe { repl.serve(&typed, &send_taken) };
        let worker = thread::spawn(move || with_deep_stack(serve));
        // What the files print comes before the first prompt.
        let is_ready = self.files.is_empty() || taken.recv().is_ok();
        let outcome = if is_ready { prompt(send_typed, &taken) } else { Ok(()) };
        let served = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        match (served, outcome) {
            (Err(error), _) => report_error(&error),
            (_, Err(error)) => eprintln!("error: cannot read the input: {error}"),
            _ => return ExitCode::SUCCESS,
        }
        ExitCode::FAILURE
    }

    /// Answers each text with whether it was a whole entry, which has then run.
    ///
    /// # Safety
    ///
    /// As for [`Self::perform`].
    unsafe fn serve(&self, typed: &Receiver<Typed>, taken: &Sender<bool>) -> Result<(), Error> {
        let sources = self.files.iter().map(|path| Source::read(path));
        let sources = sources.collect::<Result<Vec<_>, _>>()?;
        let Self { debug_info, perf_map, trace: trace_tiers, .. } = *self;
        let level = [Level::O0, Level::O1, Level::O2][self.level as usize];
        let dump_after = self.dump_after.clone();
        let options =
            Options { level, debug_info, perf_map, trace_tiers, dump_after, ..Options::default() };
        let mut session = Session::new(options)?;
        let interrupter = &*Box::leak(Box::new(session.jit().interrupter()));
        if !sources.is_empty() {
            // SAFETY: as the caller promises.
            ctrl_c::stops(interrupter, || unsafe { session.run(&sources, false) })
                .unwrap_or_else(|error| report_error(&error));
            _ = taken.send(true);
        }
        for Typed { text, is_last } in typed {
            let extent = extent(&text);
            let is_whole = is_last || extent != Extent::Unfinished;
            if is_whole && extent != Extent::Nothing {
                // SAFETY: as the caller promises.
                ctrl_c::stops(interrupter, || unsafe { session.evaluate(text) })
                    .unwrap_or_else(|error| report_error(&error));
            }
            if is_last {
                command::exit_at_once(session.jit());
            }
            _ = taken.send(is_whole);
        }
        Ok(())
    }
}

/// Reads lines until the input or the session ends.
fn prompt(typed: Sender<Typed>, taken: &Receiver<bool>) -> rustyline::Result<()> {
    let mut editor = io::stdin().is_terminal().then(DefaultEditor::new).transpose()?;
    let (mut piped, mut text) = (piped_lines(), String::new());
    loop {
        let line = match &mut editor {
            Some(editor) => editor.readline(if text.is_empty() { "? " } else { "  " }),
            None => piped.next().unwrap_or(Err(ReadlineError::Eof)),
        };
        let is_last = match line {
            Ok(line) => {
                text.extend([&line, "\n"]);
                false
            }
            Err(ReadlineError::Interrupted) => {
                text.clear();
                continue;
            }
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                eprintln!("error: the terminal sent text that is not UTF-8");
                text.clear();
                continue;
            }
            Err(ReadlineError::Eof) => true,
            Err(error) => return Err(error),
        };
        _ = typed.send(Typed { text: text.clone(), is_last });
        match taken.recv() {
            Ok(false) => {}
            Ok(true) if !is_last => {
                let entry = std::mem::take(&mut text);
                editor.as_mut().map(|it| it.add_history_entry(entry.trim_end())).transpose()?;
            }
            _ => return Ok(()),
        }
    }
}

/// The lines of an input that is no terminal, read as those of a file are.
fn piped_lines() -> impl Iterator<Item = rustyline::Result<String>> {
    io::BufReader::new(io::stdin()).split(b'\n').flat_map(|bytes| match bytes {
        Ok(bytes) => {
            let text = milkwood::plain_text(&(Source::decode(&bytes) + "\n"));
            text.lines().map(|line| Ok(line.to_owned())).collect()
        }
        Err(error) => vec![Err(error.into())],
    })
}
