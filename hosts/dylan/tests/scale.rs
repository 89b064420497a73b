//! Programs so large that the optimiser shares work, widens types and runs out of budget.

use milkwood::{Emit, Level, Options, command::Source};
use std::{fs, process::Command};
use tempfile::TempDir;

const GENERATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../benches/compile/programs.py");

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn generate(shape: &str, size: usize) -> String {
    output(Command::new("python3").args(["-B", GENERATOR, shape, &size.to_string()]))
}

fn run(text: &str, level: &str) -> String {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("program.dylan"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    output(command.current_dir(&folder).args(["run", "program.dylan", level]))
}

fn emit(text: String, level: Level, form: Emit) -> String {
    let module = mwdylan::compile(&[Source { name: "program.dylan".into(), text }]).unwrap();
    let options = Options { level, verify_each: false, ..Options::default() };
    module.compile(&options).unwrap().text(form).unwrap()
}

#[test]
fn every_unkind_shape_gives_the_same_when_optimised() {
    let shapes = [
        ("lists", 140),
        ("defaults", 140),
        ("mixins", 280),
        ("closures", 70),
        ("vectors", 140),
        ("relay", 400),
        ("successors", 140),
        ("loops", 50),
        ("collections", 40),
        ("added-methods", 300),
        ("long-list", 300),
    ];
    for (shape, size) in shapes {
        let text = generate(shape, size);
        let expected = run(&text, "-O0");
        assert!(expected.trim().parse::<u32>().is_ok_and(|sum| sum > 0), "{shape}: {expected}");
        assert_eq!(run(&text, "-O1"), expected, "{shape}");
    }
}

#[test]
fn an_application_runs_on_the_code_of_both_generators() {
    // Its twin in Common Lisp prints this.
    assert_eq!(run(&generate("application", 50), "-O2"), "3311\n");
}

#[test]
fn a_large_program_grows_little() {
    let lines = |level| emit(generate("application", 100), level, Emit::Ir).lines().count();
    let (before, after) = (lines(Level::O0), lines(Level::O2));
    assert!(2 * after < 3 * before, "{before} lines have become {after}");
}

#[test]
fn each_of_many_allocation_sites_has_its_own_type() {
    let mut text = String::new();
    for i in 0..300 {
        let fill = if i == 290 { "0.5d0" } else { "#\"symbol\"" };
        text += &format!(
            "define not-inline function f{i} (n) make(<vector>, size: n, fill: {fill}) end;
             f{i}(application-arguments().size)[0];\n"
        );
    }
    assert!(emit(text, Level::O2, Emit::Ir).contains("; packed as doubles"));
}

#[test]
fn a_kernel_stays_hot_in_a_large_program() {
    let kernel = "define function fib (n) if (n < 2) n else fib(n - 1) + fib(n - 2) end end;
                  define not-inline function set-up () format-out(\"ready\") end;
                  set-up();
                  for (i from 0 below 100000) format-out(\"%d\", fib(i)) end;";
    let low = emit(generate("application", 100) + kernel, Level::O2, Emit::Low);
    let is_cold = |name: &str| {
        let mut heads = low.lines().filter(|line| line.ends_with('{') && line.contains(name));
        heads.next().expect(name).contains(" cold")
    };
    assert_eq!([is_cold("fib"), is_cold("set-up")], [false, true]);
}
