//! Seeded random programs do the same at every level, errors and side effects included.
//!
//! `MILKWOOD_SEEDS=1000..5000` chooses other programs, and `MILKWOOD_SEEDS=1234` one. A program
//! that fails is shrunk and written to a file.

mod addresses;
mod calls;
mod choices;
mod control;
mod data;
mod handlers;
mod identity;
mod numbers;
mod program;
mod scope;
mod sessions;
mod shrink;
mod support;
mod world;

use choices::Parts;
use libtest_mimic::{Arguments, Trial};
use milkwood::{Level, Target};
use milkwood_tests::{Outcome, Runner, Setup, Source};
use std::{env, fs, ops::Range, path::Path, process::ExitCode};

const QUICK: Range<u64> = 0..16;
const QUICK_SESSIONS: Range<u64> = 0..6;
/// As a part, 17 leaves calls to the dispatch cache on both sides of a `wind`. 646 unboxes one
/// object as a single and as a double, on a path that never runs.
const ONCE_WRONG: [u64; 2] = [17, 646];

fn main() -> ExitCode {
    let mut runners = Runner::selected();
    if env::var_os("MILKWOOD_TEST_TARGETS").is_none() {
        runners =
            vec![Runner::Jit, Runner::Parts, Runner::Session, Runner::Linked(Target::I686_LINUX)];
    }
    let trial =
        |seed, runner| Trial::test(format!("{seed}-{runner}"), move || Ok(test(seed, runner)?));
    let programs = seeds(QUICK.chain(ONCE_WRONG)).into_iter();
    let programs = programs.flat_map(|seed| runners.iter().map(move |&runner| trial(seed, runner)));
    let session =
        |seed| Trial::test(format!("{seed}-repl-session"), move || Ok(test_session(seed)?));
    let has_repl = runners.contains(&Runner::Jit);
    let sessions = seeds(QUICK_SESSIONS).into_iter().filter(|_| has_repl).map(session);
    libtest_mimic::run(&Arguments::from_args(), programs.chain(sessions).collect()).exit_code()
}

fn seeds(usual: impl Iterator<Item = u64>) -> Vec<u64> {
    let Ok(text) = env::var("MILKWOOD_SEEDS") else { return usual.collect() };
    let number = |text: &str| text.parse::<u64>().expect("MILKWOOD_SEEDS is `N` or `N..M`");
    match text.split_once("..") {
        Some((start, end)) => (number(start)..number(end)).collect(),
        None => vec![number(&text)],
    }
}

fn test(seed: u64, runner: Runner) -> Result<(), String> {
    let text =
        |parts: &Parts| program::generate(seed, runner.target().word_size(), parts).to_string();
    let stress = seed.is_multiple_of(2).then_some(1 + seed / 2 % 3);
    check(&format!("{seed}-{runner}.mw"), stress, text, |text| compare(text, runner, stress))
}

fn test_session(seed: u64) -> Result<(), String> {
    let stress = seed.is_multiple_of(2).then_some(1009);
    let text = |parts: &Parts| sessions::generate(seed, parts);
    check(&format!("{seed}-session.txt"), stress, text, |text| {
        sessions::compare(text, seed, stress)
    })
}

/// If the text has a fault, keeps what is left of it after shrinking in a file.
fn check(
    name: &str,
    stress: Option<u64>,
    text: impl Fn(&Parts) -> String,
    compare: impl Fn(&str) -> Result<(), Fault>,
) -> Result<(), String> {
    let fault = |parts: &Parts| compare(&text(parts)).err();
    let Some(mut found) = fault(&Parts::default()) else { return Ok(()) };
    let mut parts = Parts::default();
    if env::var_os("MILKWOOD_NO_SHRINKING").is_none() {
        parts = shrink::shrink(
            |parts| drop(text(parts)),
            |parts| {
                fault(parts).filter(|new| new.kind == found.kind).map(|new| found = new).is_some()
            },
        );
    }
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("generated-{name}"));
    fs::write(&path, text(&parts)).map_err(|error| error.to_string())?;
    let stress = stress.unwrap_or(0);
    Err(format!(
        "{}\n{}\n--- {}, with MILKWOOD_GC_STRESS={stress}",
        found.kind,
        found.detail,
        path.display()
    ))
}

struct Fault {
    /// Shrinking keeps to one kind.
    kind: String,
    detail: String,
}

fn compare(text: &str, runner: Runner, stress: Option<u64>) -> Result<(), Fault> {
    let source = Source::new("generated.mw", text);
    let plain = run(&source, runner, Level::O0, None)?;
    let mut levels = [Level::O1, Level::O2].into_iter();
    levels.try_for_each(|level| {
        agree(&plain, &run(&source, runner, level, stress)?, &format!("-{level:?}"))
    })
}

fn agree(plain: &Outcome, optimised: &Outcome, name: &str) -> Result<(), Fault> {
    let (expected, actual) = (observed(plain), observed(optimised));
    let same = expected.iter().zip(&actual).take_while(|(a, b)| a == b).count();
    if expected == actual {
        return Ok(());
    }
    let [expected, actual] =
        [expected, actual].map(|lines| lines.get(same).copied().unwrap_or("(the end)"));
    let detail = format!("line {}\n-O0: {expected}\n{name}: {actual}", same + 1);
    Err(Fault { kind: format!("{name} differs from -O0"), detail })
}

/// A program may end well or with an unhandled error.
fn run(
    source: &Source,
    runner: Runner,
    level: Level,
    stress: Option<u64>,
) -> Result<Outcome, Fault> {
    let setup = Setup { stress, ..Setup::default() };
    let outcome = std::panic::catch_unwind(|| runner.prepare(source, level)?.run(&setup));
    let (kind, detail) = match outcome {
        Ok(Ok(outcome)) if matches!(outcome.status.code(), Some(0 | 70)) => return Ok(outcome),
        Ok(Ok(outcome)) => (outcome.status.to_string(), outcome.errors),
        Ok(Err(error)) => ("no program".into(), error.to_string()),
        Err(_) => ("a panic".into(), String::new()),
    };
    Err(Fault { kind: format!("{kind} at -{level:?}"), detail })
}

/// The output, and the cause of any unhandled error.
fn observed(outcome: &Outcome) -> Vec<&str> {
    outcome.output.lines().chain(outcome.errors.lines().next()).collect()
}
