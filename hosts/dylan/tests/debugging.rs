//! What debuggers, profilers and backtraces show of the programs in tests/debug.

use milkwood::Target;
use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};
use tempfile::TempDir;

const MWDYLAN: &str = env!("CARGO_BIN_EXE_mwdylan");

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(in_checkout("tests/debug")).stdin(Stdio::null());
    command
}

/// Both streams, one after the other.
fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}\n{}", text(&output));
    text(&output)
}

fn build(folder: &TempDir, options: &[&str]) -> String {
    let path = folder.path().join("walk").display().to_string();
    succeed(command(MWDYLAN).args(["build", "walk.dylan", "-g", "-o", &path]).args(options));
    path
}

fn gdb(commands: &[&str], program: &[&str]) -> String {
    let mut gdb = command("gdb");
    gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off"]);
    gdb.args(["-ex", "set breakpoint pending on", "-x"]);
    gdb.arg(in_checkout("scripts/milkwood_gdb.py"));
    gdb.args(commands.iter().flat_map(|command| ["-ex", command]));
    succeed(gdb.arg("--args").args(program))
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in\n{text}")).1;
    }
}

fn check_unoptimised(program: &[&str]) {
    let commands = [
        ["break walk.dylan:24", "break walk.dylan:27", "break halve", "run"],
        ["backtrace", "print count", "print label", "continue"],
        ["info locals", "next", "continue", "backtrace"],
    ];
    let session = gdb(&[commands.as_flattened(), &["print '*steps*'"]].concat(), program);
    let expected = [
        "#0  method (amount=3) at walk.dylan:24\n",
        r#"inspect (point={<point> x: 1, y: #[2, "two"]}, label="label") at walk.dylan:26"#,
        "top-level () at walk.dylan:36\n",
        "$1 = 3\n$2 = \"label\"\n",
        "bump = {function method}\ncount = 3\ntotal = 5\n",
        r#"mixed = #[-7, 1.5, 1e+300, 2.5, 'a', #t, #f, #"key", <point>, {function halve}, "#,
        "{function inspect}]\nanswer = 42\n",
        "28\t  let late = count;\n",
        "#0  halve (n=84, by=2) at walk.dylan:9\n",
        "descend (depth=0, by=2) at walk.dylan:13\n",
        "descend (depth=3, by=2) at walk.dylan:13\n",
        "$3 = 4\n",
    ];
    assert_in_order(&session, &expected);
    assert!(!session.contains("\nlate = "), "a variable is shown before it exists:\n{session}");
}

#[test]
fn gdb_shows_a_linked_program() {
    let folder = TempDir::new().unwrap();
    check_unoptimised(&[&build(&folder, &["-O0"])]);
}

#[test]
fn gdb_shows_code_in_the_jit() {
    check_unoptimised(&[MWDYLAN, "run", "walk.dylan", "-g", "-O0"]);
}

#[test]
fn gdb_shows_each_tier_of_the_repl() {
    let commands = ["tbreak walk.dylan:12", "break halve", "run", "continue", "backtrace"];
    let frames = [
        "descend (depth=3, by=2) at walk.dylan:12\n",
        "#0  halve (n=84, by=2) at walk.dylan:9\n",
        "descend (",
        "guard (by=2) at walk.dylan:33\n",
        "top-level () at descend.dylan:2\n",
    ];
    for stress in ["", "1"] {
        let setting = format!("set environment MILKWOOD_TIER_STRESS={stress}");
        let commands = [&[&*setting], &commands[..]].concat();
        assert_in_order(
            &gdb(&commands, &[MWDYLAN, "repl", "walk.dylan", "descend.dylan", "-g"]),
            &frames,
        );
    }
}

#[test]
fn gdb_stops_in_code_inlined_from_another_file() {
    let folder = TempDir::new().unwrap();
    let program = folder.path().join("caller").display().to_string();
    succeed(command(MWDYLAN).args(["build", "scale.dylan", "caller.dylan", "-g", "-o", &program]));
    let commands = [
        ["break scale.dylan:7", "run", "continue", "backtrace"].as_slice(),
        &["info frame", "print scaled", "print '*calls*'"],
    ];
    let expected = [
        "#0  scale () at scale.dylan:7\n",
        " at caller.dylan:3\n",
        "inlined into frame",
        "$1 = 24\n$2 = 2\n",
    ];
    assert_in_order(&gdb(&commands.concat(), &[&program]), &expected);
}

#[test]
fn gdb_stops_at_a_line_of_quick_code() {
    let folder = TempDir::new().unwrap();
    let program = folder.path().join("caller").display().to_string();
    let options = ["scale.dylan", "caller.dylan", "-g", "-O1"];
    succeed(command(MWDYLAN).arg("build").args(options).args(["-o", &program]));
    for program in [vec![&*program], [&[MWDYLAN, "run"], &options[..]].concat()] {
        let session = gdb(&["break scale.dylan:7", "run", "backtrace"], &program);
        assert_in_order(&session, &["#0  ", " () at scale.dylan:7\n", "#1  "]);
    }
}

#[test]
fn the_dwarf_is_well_formed_on_every_target() {
    let folder = TempDir::new().unwrap();
    let quick = Target::RUNNABLE.into_iter().flat_map(|it| [(it, "-O0"), (it, "-O1")]);
    for (target, level) in quick.chain([(Target::host(), "-O2")]) {
        let object = build(&folder, &[level, "--emit", "obj", "--target", target.name()]);
        let dump = |option: &str| succeed(command("llvm-dwarfdump-22").args([option, &object]));
        assert_in_order(&dump("--verify"), &["No errors."]);
        // The rows of the line table start with an address, a line and a column.
        let is_of_the_call = |row: &str| row.split_whitespace().skip(1).take(2).eq(["13", "18"]);
        assert!(level != "-O0" || dump("--debug-line").lines().any(is_of_the_call), "{target}");
    }
}

#[test]
fn an_unhandled_error_names_its_callers() {
    let run = |options: &[&str]| {
        let mut run = command(MWDYLAN);
        run.args(["run", "walk.dylan"]).args(options).args(["--", "divide", "by-zero"]);
        let output = run.output().unwrap();
        assert_eq!(output.status.code(), Some(70), "{}", text(&output));
        text(&output)
    };
    let callers = [
        "error: division by zero\n",
        "  called from walk.dylan:13:18 in descend\n",
        "  called from walk.dylan:13:44 in descend (3 frames)\n",
        "  called from walk.dylan:33:57 in guard.block\n",
        "  called from walk.dylan:33:10 in guard\n",
        "  called from walk.dylan:37:20 in top-level\n",
        "  called from main\n",
    ];
    for target in Target::RUNNABLE {
        assert_in_order(&run(&["-O0", "--target", target.name()]), &callers);
    }
    let inlined = ["inlined at walk.dylan:9:", " in halve\n", "  called from main\n"];
    assert_in_order(&run(&["-O1"]), &inlined);
    assert_in_order(&run(&["-O2"]), &inlined);
}

fn perf_map(run: &mut Command) -> String {
    let mut child = run.arg("--perf-map").stdout(Stdio::null()).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    map
}

#[test]
fn the_repl_names_the_code_of_each_tier_for_profilers() {
    let map = perf_map(
        command(MWDYLAN)
            .args(["repl", "walk.dylan", "descend.dylan"])
            .env("MILKWOOD_TIER_STRESS", "1"),
    );
    let versions: Vec<_> = map.lines().filter(|line| line.contains("descend")).collect();
    let is_optimised = |line: &&str| line.ends_with("[optimised]") || line.ends_with("[final]");
    assert!(versions.iter().any(is_optimised) && !versions.iter().all(is_optimised), "{map}");
}

#[test]
fn the_jit_names_its_code_for_profilers() {
    let map = perf_map(command(MWDYLAN).args(["run", "-O0", "walk.dylan"]));
    let extent = |name| {
        let line = map.lines().find_map(|line| line.strip_suffix(name)).expect(name);
        let mut numbers = line.split(' ').map(|it| u64::from_str_radix(it, 16).unwrap());
        let start = numbers.next().unwrap();
        start..start + numbers.next().unwrap()
    };
    let (descend, halve) = (extent(" mw.descend"), extent(" mw.halve"));
    assert!(!descend.is_empty() && (descend.end <= halve.start || halve.end <= descend.start));
}
