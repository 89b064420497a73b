//! Programs that are large enough to be compiled in parallel units, or that could become so.

use milkwood::{Emit, Options, Target, command::Source};
use std::{fmt::Write, fs, process::Command};
use tempfile::TempDir;

const FUNCTIONS: usize = 130;

/// Its functions call each other across units, and share constants and a variable. The last call
/// fails, so that a backtrace crosses them too.
fn program() -> TempDir {
    let mut text = String::from(
        "define variable *total* = 0;
         define not-inline function f0 (n, items) truncate/(*total*, n) end;\n",
    );
    for i in 1..=FUNCTIONS {
        let previous = i - 1;
        _ = writeln!(
            text,
            r#"define not-inline function f{i} (n, items)
                 for (item in items) *total* := *total* + item.size end;
                 for (x in vector({i}, n * {i}.5d0)) *total* := *total* + truncate(x) end;
                 f{previous}(n, list("text {i}", #[1, 2], #(3))) + 1
               end;"#
        );
    }
    _ = write!(
        text,
        r#"for (n from 1 to application-arguments().size by -1)
             format-out("%d\n", f{FUNCTIONS}(n, #[]))
           end;"#
    );
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("large.dylan"), text).unwrap();
    folder
}

/// The standard output and error.
fn mwdylan(folder: &TempDir, action: &str, options: &[&str]) -> (Vec<u8>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    command.current_dir(folder).args([action, "large.dylan", "--timings"]).args(options);
    let output = command.output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(errors.contains("  units\n"), "it was not cut into units:\n{errors}");
    (output.stdout, errors)
}

#[test]
fn the_object_does_not_depend_on_the_threads() {
    let folder = program();
    for level in ["-O1", "-O2"] {
        let object = |jobs| mwdylan(&folder, "build", &[level, "--emit=obj", "-o-", "-j", jobs]).0;
        let (alone, together) = (object("1"), object("5"));
        assert!(alone.starts_with(b"\x7fELF") && alone == together, "{level}");
    }
}

#[test]
fn the_units_make_one_program_on_every_target() {
    let folder = program();
    let items: usize = (2..=FUNCTIONS).map(|i| format!("text {i}").len() + 3).sum();
    let expected = format!("{}\n", items + FUNCTIONS * (FUNCTIONS + 1) + FUNCTIONS);
    let quick = Target::RUNNABLE.into_iter().flat_map(|it| [(it, "-O0"), (it, "-O1")]);
    for (target, level) in quick.chain([(Target::host(), "-O2")]) {
        let (output, errors) = mwdylan(&folder, "run", &[level, "--target", target.name()]);
        assert_eq!(String::from_utf8_lossy(&output), expected, "{target} {level}\n{errors}");
        assert!(errors.contains("called from large.dylan:96:18 in f19"), "{errors}");
    }
}

#[test]
fn a_loop_does_not_inline_a_tree_of_calls_without_bound() {
    let mut text = String::from("define function f0 (n) n end;\n");
    for i in 1..64 {
        let (a, b) = (i - 1, i / 2);
        let calls = format!("logxor(f{a}(n - 1), f{b}(n - 2) + {i})");
        _ = writeln!(text, "define function f{i} (n) if (n <= 0) {i} else {calls} end end;");
    }
    text += r#"for (n from 0 to application-arguments().size) format-out("%d", f63(n)) end;"#;
    let module = mwdylan::compile(&[Source { name: "tree.dylan".into(), text }]).unwrap();
    let options = Options { verify_each: false, ..Options::default() };
    let lines = module.compile(&options).unwrap().text(Emit::Ir).unwrap().lines().count();
    assert!(lines < 20_000, "{lines} lines");
}
