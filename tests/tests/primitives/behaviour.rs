//! That each primitive has a test of what it does.

use milkwood::{Level, primitives::Table};
use milkwood_tests::{Runner, Setup, Source};
use std::{collections::HashSet, fs, os::unix::process::ExitStatusExt, process::Command};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// These are about when objects die, and `tests/files/collector` is where they belong.
const COLLECTOR_FILES: [&str; 3] = ["ephemerons.mw", "keep-alive.mw", "weak-and-final.mw"];

/// The first word of each instruction.
fn operations(text: &str) -> impl Iterator<Item = &str> {
    let instructions = text.lines().filter(|line| line.starts_with("  "));
    instructions
        .filter_map(|line| line.split_once(" = ").map_or(line, |it| it.1).split_whitespace().next())
}

#[test]
fn none_is_missed() {
    let oracle = Command::new("python3")
        .arg(format!("{ROOT}/oracle/oracle.py"))
        .args(["--word-bits", "32", "--random", "0"])
        .output();
    let vectors = String::from_utf8(oracle.expect("the oracle needs python3").stdout).unwrap();
    let own = fs::read_dir(format!("{ROOT}/files/primitives")).unwrap().map(|e| e.unwrap().path());
    let others = COLLECTOR_FILES.map(|name| format!("{ROOT}/files/collector/{name}").into());
    let texts: Vec<_> = own.chain(others).map(|path| fs::read_to_string(path).unwrap()).collect();

    let scalar =
        vectors.lines().filter_map(|line| line.strip_prefix("primitive-")?.split('\t').next());
    let in_files = texts.iter().flat_map(|text| operations(text));
    let tested: HashSet<_> = scalar.chain(in_files).chain(operations(BREAK)).collect();
    let table = Table::standard();
    let names = table.iter().map(|(_, primitive)| &*primitive.name);
    assert_eq!(names.filter(|name| !tested.contains(name)).collect::<Vec<_>>(), [""; 0]);
}

const BREAK: &str = "export func @main() -> i32 {
  break
  return 0
}";

#[test]
fn break_traps() {
    for runner in Runner::selected() {
        let runnable = runner.prepare(&Source::new("break.mw", BREAK), Level::O2).unwrap();
        let outcome = runnable.run(&Setup::default()).unwrap();
        assert_eq!(outcome.status.signal(), Some(libc::SIGTRAP), "{runner}: {outcome}");
    }
}
