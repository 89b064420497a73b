//! Runs the programs in tests/dylan on every target, at every level, and in the JIT.
//! `DYLAN_TEST=word` keeps only those whose path contains the word.

use milkwood::{Level, Options, Target, command::Source};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

struct Program {
    files: Vec<PathBuf>,
    expected: String,
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn dylan_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension() == Some("dylan".as_ref())).collect();
    paths.sort();
    paths
}

/// One in programs/ prints its `.out` file, and one in features/ its `// =>` comments.
fn programs() -> Vec<Program> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/dylan");
    let whole = dylan_files(&root.join("programs"))
        .into_iter()
        .map(|path| Program { expected: read(&path.with_extension("out")), files: vec![path] });
    let features = dylan_files(&root.join("features")).into_iter().map(|path| {
        let text = read(&path);
        let lines = text.lines().filter_map(|line| line.rsplit_once("// => "));
        let expected = lines.map(|(_, output)| format!("{output}\n")).collect();
        Program { files: vec![root.join("show.dylan"), path], expected }
    });
    let word = std::env::var("DYLAN_TEST").unwrap_or_default();
    let programs: Vec<_> = whole.chain(features).filter(|p| p.name().contains(&word)).collect();
    assert!(!programs.is_empty());
    programs
}

impl Program {
    fn name(&self) -> String {
        self.files[self.files.len() - 1].display().to_string()
    }

    fn link(&self, target: &Target, level: Level) -> Result<milkwood::Program, milkwood::Error> {
        let source = |path: &PathBuf| Source { name: path.display().to_string(), text: read(path) };
        let module = mwdylan::compile(&self.files.iter().map(source).collect::<Vec<_>>())?;
        module.compile(&Options::new(*target, level))?.program()
    }

    /// How the run of `command` differs from what is expected.
    fn fault(&self, command: &mut Command, how: &str) -> Option<String> {
        let output = command.output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        (!output.status.success() || printed != self.expected).then(|| {
            let wrong = self.expected.lines().zip(printed.lines()).filter(|(a, b)| a != b);
            let wrong: String = wrong.take(8).map(|(a, b)| format!("- {a}\n+ {b}\n")).collect();
            let errors = String::from_utf8_lossy(&output.stderr);
            format!("{} {how}: {}\n{wrong}{errors}", self.name(), output.status)
        })
    }

    /// Collections are as frequent as the program's live data allows in a test.
    fn stress(&self) -> &'static str {
        let name = self.name();
        if name.contains("/gc-") {
            "100003"
        } else if name.contains("/features/") {
            "7"
        } else {
            "211"
        }
    }
}

fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// Runs every program, and on the targets that run natively again under collector stress.
fn run_linked(target: &str, level: Level) {
    let stressed = target.starts_with("x86_64") || target.starts_with("i686");
    let target: Target = target.parse().unwrap();
    let mut faults = Vec::new();
    // There LLVM stands in for the quick generator, and a sample will do.
    let is_sampled = level == Level::O1 && target.word_size().bits() == 32;
    for program in programs().into_iter().step_by(if is_sampled { 8 } else { 1 }) {
        match program.link(&target, level) {
            Err(error) => faults.push(format!("{}: {error}", program.name())),
            Ok(linked) => {
                let mut command = linked.command().unwrap();
                let fault = program.fault(&mut command, "linked").or_else(|| {
                    command.env("MILKWOOD_GC_STRESS", program.stress());
                    stressed.then(|| program.fault(&mut command, "under stress")).flatten()
                });
                faults.extend(fault);
            }
        }
    }
    assert_none(&faults);
}

macro_rules! targets {
    ($($name:ident $triple:literal)*) => {$(
        mod $name {
            #[test]
            fn unoptimised() {
                super::run_linked($triple, milkwood::Level::O0);
            }

            #[test]
            fn quick() {
                super::run_linked($triple, milkwood::Level::O1);
            }

            #[test]
            fn optimised() {
                super::run_linked($triple, milkwood::Level::O2);
            }
        }
    )*};
}

targets! {
    x86_64 "x86_64-linux-gnu"
    i686 "i686-linux-gnu"
    aarch64 "aarch64-linux-gnu"
    arm "arm-linux-gnueabihf"
    riscv64 "riscv64-linux-gnu"
}

fn run_in_jit(level: &str) {
    let run = |program: &Program| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
        program.fault(command.args(["run", level]).args(&program.files), "in the JIT")
    };
    assert_none(&programs().iter().filter_map(run).collect::<Vec<_>>());
}

#[test]
fn jit() {
    run_in_jit("-O2");
}

#[test]
fn unoptimised_jit() {
    run_in_jit("-O0");
}

#[test]
fn separately() {
    let folder = tempfile::tempdir().unwrap();
    let [prelude, linked] = ["prelude.o", "program"].map(|name| folder.path().join(name));
    let mwdylan = || Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    assert!(mwdylan().args(["prelude", "-o"]).arg(&prelude).status().unwrap().success());
    let run = |program: &Program| {
        let mut build = mwdylan();
        build.args(["build", "--separate"]).args(&program.files).arg(&prelude);
        if !build.arg("-o").arg(&linked).status().unwrap().success() {
            return Some(format!("{} does not compile separately", program.name()));
        }
        let mut command = Command::new(&linked);
        program.fault(command.env("MILKWOOD_GC_STRESS", program.stress()), "compiled separately")
    };
    assert_none(&programs().iter().filter_map(run).collect::<Vec<_>>());
}

/// The prelude is an open module there, and the program another.
fn run_in_repl(environment: impl Fn(usize, &Program) -> (&'static str, String)) {
    let run = |(index, program): (usize, &Program)| {
        let (name, value) = environment(index, program);
        let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
        command.arg("repl").args(&program.files).env(name, &value);
        program.fault(&mut command, &format!("in the REPL with {name}={value}"))
    };
    assert_none(&programs().iter().enumerate().filter_map(run).collect::<Vec<_>>());
}

#[test]
fn repl() {
    run_in_repl(|_, program| ("MILKWOOD_GC_STRESS", program.stress().into()));
}

#[test]
fn repl_with_the_tiers_under_stress() {
    run_in_repl(|index, _| ("MILKWOOD_TIER_STRESS", index.to_string()));
}
