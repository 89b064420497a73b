//! The ways to run a module: in the JIT, linked for a target, or built by clang.

use crate::{LEVELS, Outcome, Setup, clang};
use milkwood::{Emit, Error, Level, Module, Options, Program, Target, WordSize};
use std::{env, fmt, fs, path::PathBuf, process::Command};
use tempfile::NamedTempFile;

/// Where LLVM stands in for the quick generator, one test in this many runs at `-O1`.
const SAMPLE: usize = 8;

const TIER_STRESS: &str = "MILKWOOD_TIER_STRESS";

/// Where a module runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    /// In the JIT of a child process, so that its output, limits and crashes are its own.
    Jit,
    /// As a program, under qemu if it has to.
    Linked(Target),
    /// In the JIT as an open module, with the `main` that the harness gave it as another.
    Parts,
    /// As an entry of a session: in the first tier at `-O0`, and under the tiers' stress at `-O2`.
    Session,
    /// As a program that clang builds from LLVM IR, at the other level than milkwood's.
    Llvm,
    /// As a program that clang builds from bitcode, at the same level as milkwood's.
    Bitcode,
}

/// A module that exports `main`, in the text form.
#[derive(Clone, Debug)]
pub struct Source {
    /// The file name that its errors give.
    pub name: String,
    /// The module.
    pub text: String,
    /// The C files that it needs.
    pub links: Vec<PathBuf>,
    /// Whether it is compiled with `Options::shared_heap`.
    pub shared_heap: bool,
}

/// A module that is ready to run any number of times.
pub struct Runnable(Form);

enum Form {
    Jit {
        text: NamedTempFile,
        name: String,
        links: Vec<PathBuf>,
        level: Level,
        runner: Runner,
        shared_heap: bool,
    },
    Linked(Box<Program>),
}

impl Runner {
    /// The JIT and the five targets, or those of them that `MILKWOOD_TEST_TARGETS` names.
    pub fn selected() -> Vec<Self> {
        let all = [Self::Jit].into_iter().chain(Target::RUNNABLE.map(Self::Linked));
        let mut all: Vec<_> = all.collect();
        let wanted = env::var("MILKWOOD_TEST_TARGETS").unwrap_or_default();
        let prefixes: Vec<_> = wanted.split(',').map(str::trim).collect();
        for prefix in &prefixes {
            let is_known = all.iter().any(|runner| runner.name().starts_with(prefix));
            assert!(is_known, "MILKWOOD_TEST_TARGETS: no target starts with `{prefix}`");
        }
        all.retain(|runner| prefixes.iter().any(|prefix| runner.name().starts_with(prefix)));
        all
    }

    /// This, and the other ways to run a module in the same place.
    pub fn with_variants(self) -> Vec<Self> {
        match self {
            Self::Jit => vec![self, Self::Parts, Self::Session],
            Self::Linked(target) if target.is_host() => vec![self, Self::Llvm, Self::Bitcode],
            _ => vec![self],
        }
    }

    /// The levels at which it runs the test with this name, of those that `MILKWOOD_TEST_LEVELS` has.
    pub fn levels(self, name: &str) -> impl Iterator<Item = Level> {
        let is_llvm = matches!(self, Self::Llvm | Self::Bitcode)
            || self.target().word_size() == WordSize::Bits32;
        let is_sampled = name.bytes().map(usize::from).sum::<usize>().is_multiple_of(SAMPLE);
        let wanted = env::var("MILKWOOD_TEST_LEVELS").unwrap_or_else(|_| format!("{LEVELS:?}"));
        let levels = LEVELS.map(|level| wanted.contains(&format!("{level:?}")).then_some(level));
        assert!(levels != [None; _], "MILKWOOD_TEST_LEVELS: `{wanted}` has none of {LEVELS:?}");
        let has_quick = self != Self::Session && (!is_llvm || is_sampled);
        levels.into_iter().flatten().filter(move |&it| it != Level::O1 || has_quick)
    }

    /// The target's name, if it is linked for one.
    pub fn name(self) -> &'static str {
        match self {
            Self::Jit => "jit",
            Self::Linked(target) => target.name(),
            Self::Parts => "parts",
            Self::Session => "session",
            Self::Llvm => "llvm",
            Self::Bitcode => "bc",
        }
    }

    /// The machine that it compiles for.
    pub fn target(self) -> Target {
        match self {
            Self::Linked(target) => target,
            _ => Target::host(),
        }
    }

    /// Compiles and links. The JIT does both when it runs, and reports mistakes with status 1.
    pub fn prepare(self, source: &Source, level: Level) -> Result<Runnable, Error> {
        let &Source { ref name, ref text, ref links, shared_heap } = source;
        let options = Options { shared_heap, ..Options::new(self.target(), level).linking(links) };
        let compile = || Module::parse(name, text)?.compile(&options);
        let through_clang = |form, level| clang::program(&compile()?.emit(form)?, level, &options);
        let other_level = if level == Level::O0 { Level::O2 } else { Level::O0 };
        Ok(Runnable(match self {
            Self::Jit | Self::Parts | Self::Session => {
                let file = NamedTempFile::new().expect("a temporary file");
                fs::write(&file, text).expect("room for a temporary file");
                let (name, links) = (name.clone(), links.clone());
                Form::Jit { text: file, name, links, level, runner: self, shared_heap }
            }
            Self::Linked(_) => Form::Linked(compile()?.program()?.into()),
            Self::Llvm => Form::Linked(through_clang(Emit::Llvm, other_level)?.into()),
            Self::Bitcode => Form::Linked(through_clang(Emit::Bitcode, level)?.into()),
        }))
    }
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Source {
    /// A module that needs no C file. With `MILKWOOD_TEST_SHARED_HEAP` set, it is compiled for threads.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
            links: Vec::new(),
            shared_heap: env::var_os("MILKWOOD_TEST_SHARED_HEAP").is_some(),
        }
    }
}

impl Runnable {
    /// Runs it to its end. It is an error if this machine cannot run the target's programs.
    pub fn run(&self, setup: &Setup) -> Result<Outcome, Error> {
        Ok(match &self.0 {
            Form::Linked(program) => setup.run(program.command()?),
            Form::Jit { text, name, links, level, runner, shared_heap } => {
                let mut command = Command::new(built_program("run-in-jit"));
                command.arg(runner.name()).arg(text.path()).arg(name).arg(format!("{level:?}"));
                command
                    .arg(setup.stack.unwrap_or(0).to_string())
                    .arg(shared_heap.to_string())
                    .args(links);
                if *runner == Runner::Session && *level != Level::O0 {
                    let seed = setup.stress.unwrap_or(0) + name.len() as u64;
                    let seed = env::var(TIER_STRESS).unwrap_or_else(|_| seed.to_string());
                    command.env(TIER_STRESS, seed);
                }
                Setup { stack: None, ..setup.clone() }.run(command)
            }
        })
    }
}

/// One of the workspace's programs, which cargo puts in the folder above the test's own.
pub fn built_program(name: &str) -> PathBuf {
    let test = env::current_exe().expect("the path of the test");
    let program = test.ancestors().nth(2).expect("cargo's folder").join(name);
    assert!(program.exists(), "`{name}` is not built; run the tests with `--workspace`");
    program
}
