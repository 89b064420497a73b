//! Running a program under test, and what came of it.

use std::{
    fmt, io,
    os::unix::process::CommandExt,
    process::{Command, ExitStatus},
};

/// Ends a program that loops. A limit on elapsed time would also end one on a busy machine.
const MAX_CPU_SECONDS: u64 = 60;
/// Ends one that is deadlocked.
pub const MAX_SECONDS: u32 = 300;

/// The surroundings of one run.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The size of the stack in bytes.
    pub stack: Option<u64>,
    /// How many allocations lie between collections.
    pub stress: Option<u64>,
    /// Further environment variables.
    pub environment: Vec<(String, String)>,
}

/// What a program did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub output: String,
    /// Its standard error.
    pub errors: String,
}

impl Setup {
    /// Runs `command` to its end.
    pub fn run(&self, mut command: Command) -> Outcome {
        command.env("MILKWOOD_MAX_HEAP", "64M").env_remove("MILKWOOD_STATS");
        command.env("RUST_BACKTRACE", "0");
        command.env("MILKWOOD_GC_STRESS", self.stress.unwrap_or(0).to_string());
        command.envs(self.environment.iter().cloned());
        let stack = self.stack;
        let set_limits = move || {
            // SAFETY: it only sets a timer, which outlasts `exec`.
            unsafe { libc::alarm(MAX_SECONDS) };
            limit(libc::RLIMIT_CORE, 0)?;
            limit(libc::RLIMIT_CPU, MAX_CPU_SECONDS)?;
            stack.map_or(Ok(()), limit_stack)
        };
        // SAFETY: the closure only makes system calls.
        let ended = unsafe { command.pre_exec(set_limits) }.output();
        let ended = ended.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome { status: ended.status, output: text(&ended.stdout), errors: text(&ended.stderr) }
    }
}

/// Sets the size of this process's main stack.
pub fn limit_stack(bytes: u64) -> io::Result<()> {
    limit(libc::RLIMIT_STACK, bytes)
}

fn limit(resource: libc::__rlimit_resource_t, value: u64) -> io::Result<()> {
    let mut limits = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get the address of a live record.
    let failed = unsafe {
        libc::getrlimit(resource, &mut limits) != 0
            || libc::setrlimit(resource, &libc::rlimit { rlim_cur: value, ..limits }) != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.status)?;
        for (name, text) in [("output", &self.output), ("error", &self.errors)] {
            if !text.is_empty() {
                write!(f, "\n--- standard {name}\n{}", text.trim_end())?;
            }
        }
        Ok(())
    }
}
