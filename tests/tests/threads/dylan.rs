//! Runs the programs in tests/dylan/threads, which print their `// =>` comments.
//! `MILKWOOD_THREAD_ROUNDS=N` runs each `N` times, with a longer loop where that is fast.

use milkwood::{Level, Options, Target, command::Source};
use milkwood_tests::{LEVELS, Runner, Setup, built_program};
use std::{env, fs, process::Command};

const PROGRAMS: [&str; 2] = ["library", "races"];

fn path(name: &str) -> String {
    format!("{}/dylan/threads/{name}.dylan", env!("CARGO_MANIFEST_DIR"))
}

fn rounds() -> u64 {
    env::var("MILKWOOD_THREAD_ROUNDS").map_or(1, |it| it.parse().expect("a count"))
}

/// `command` gets the round.
fn check(name: &str, how: &str, command: impl Fn(u64) -> Command) {
    let text = fs::read_to_string(path(name)).unwrap();
    let lines = text.lines().filter_map(|line| line.rsplit_once("// => "));
    let expected: String = lines.map(|(_, output)| format!("{output}\n")).collect();
    for (round, stress) in
        (0..rounds()).flat_map(|round| [(round, None), (round, Some(101 + round))])
    {
        let outcome = Setup { stress, ..Setup::default() }.run(command(round));
        let is_right = outcome.status.success() && outcome.output == expected;
        assert!(is_right, "{name}, {how}, round {round}, stress {stress:?}: {outcome}");
    }
}

fn mwdylan(arguments: &[&str]) -> Command {
    let mut command = Command::new(built_program("mwdylan"));
    command.args(arguments);
    command
}

#[test]
fn linked() {
    let targets =
        Runner::selected().into_iter().filter(|it| *it != Runner::Jit).map(Runner::target);
    for (target, name) in targets.flat_map(|target| PROGRAMS.map(|name| (target, name))) {
        let source = Source { name: name.into(), text: fs::read_to_string(path(name)).unwrap() };
        let module = mwdylan::compile(&[source]).unwrap();
        let has_quick = |target: Target| target.word_size().bits() == 64;
        for level in LEVELS.into_iter().filter(|&it| it != Level::O1 || has_quick(target)) {
            let program = module.compile(&Options::new(target, level)).unwrap().program().unwrap();
            check(name, &format!("{target} {level:?}"), |round| {
                let mut command = program.command().unwrap();
                command.arg((1 + round % 10).to_string());
                command
            });
        }
    }
}

#[test]
fn in_the_jit() {
    PROGRAMS.into_iter().for_each(|name| check(name, "JIT", |_| mwdylan(&["run", &path(name)])));
}

#[test]
fn in_the_repl() {
    for name in PROGRAMS {
        check(name, "REPL", |_| mwdylan(&["repl", &path(name)]));
        check(name, "REPL under the tiers' stress", |round| {
            let mut command = mwdylan(&["repl", &path(name)]);
            command.env("MILKWOOD_TIER_STRESS", round.to_string());
            command
        });
    }
}

#[test]
fn apart_from_the_prelude() {
    let folder = tempfile::tempdir().unwrap();
    let [prelude, program] =
        ["prelude.o", "program"].map(|it| folder.path().join(it).display().to_string());
    let build = |arguments: &[&str]| assert!(mwdylan(arguments).status().unwrap().success());
    build(&["prelude", "--shared-heap", "-o", &prelude]);
    for name in PROGRAMS {
        build(&["build", "--separate", "--shared-heap", &path(name), &prelude, "-o", &program]);
        check(name, "in parts", |_| Command::new(&program));
    }
    build(&["build", "--separate", "-O0", &path("library"), &prelude, "-o", &program]);
    let outcome = Setup::default().run(Command::new(&program));
    assert!(outcome.errors.contains("with `--shared-heap`, and another is not"), "{outcome}");
}
