//! Seeded sessions of the Dylan REPL print the same in the first tier alone, by default, and under
//! stress. They change what hot code relies on, between entries and while it runs.

mod changes;
mod entries;
mod expressions;

pub use entries::generate;

use crate::{Fault, agree};
use milkwood_tests::{Outcome, Setup, built_program};
use std::{
    io::{Seek, Write},
    process::Command,
};

pub fn compare(text: &str, seed: u64, stress: Option<u64>) -> Result<(), Fault> {
    let plain = run(text, "-O0", &["-O0"], &Setup::default())?;
    let printed = plain.output.lines().filter(|line| line.starts_with(entries::RESULT)).count();
    if printed != text.matches(entries::RESULT).count() {
        return Err(Fault { kind: "an entry has no result".into(), detail: plain.output });
    }
    agree(&plain, &run(text, "the default", &[], &Setup::default())?, "the default")?;
    let environment = vec![("MILKWOOD_TIER_STRESS".into(), seed.to_string())];
    let setup = Setup { environment, stress, ..Setup::default() };
    let name = format!("MILKWOOD_TIER_STRESS={seed}");
    agree(&plain, &run(text, &name, &[], &setup)?, &name)
}

/// Every entry must compile, and handle its own errors.
fn run(text: &str, name: &str, options: &[&str], setup: &Setup) -> Result<Outcome, Fault> {
    let mut input = tempfile::tempfile().expect("a temporary file");
    input.write_all(text.as_bytes()).and_then(|()| input.rewind()).expect("room for the input");
    let mut command = Command::new(built_program("mwdylan"));
    command.arg("repl").args(options).env_remove("MILKWOOD_TIER_STRESS").stdin(input);
    let outcome = setup.run(command);
    let what = match (outcome.status.success(), outcome.errors.is_empty()) {
        (true, true) => return Ok(outcome),
        (true, false) => "an error".into(),
        (false, _) => outcome.status.to_string(),
    };
    Err(Fault { kind: format!("{what} with {name}"), detail: outcome.errors })
}
