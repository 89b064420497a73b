//! What the REPL's trace says of the tiers, beside what the program prints.

use std::{
    io::{Seek, Write},
    process::Command,
};

/// The output and the trace.
fn run(entries: &str, options: &[&str]) -> (String, String) {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(entries.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    command.args(["repl", "--trace"]).args(options).stdin(input);
    let output = command.env_remove("MILKWOOD_TIER_STRESS").output().unwrap();
    let [printed, trace] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{trace}");
    (printed, trace)
}

fn count(trace: &str, event: &str) -> usize {
    trace.lines().filter(|line| line.contains(event)).count()
}

const SUM: &str = "define function step (n) n + 1 end;
define function sum (n) let s = 0; for (i from 0 below n) s := step(s) end; s end;
";

#[test]
fn a_function_is_compiled_when_it_is_first_called() {
    let (_, trace) = run(&format!("{SUM}step(1)"), &[]);
    assert_eq!([count(&trace, "compiled step"), count(&trace, "compiled sum")], [1, 0], "{trace}");
}

#[test]
fn a_running_loop_is_optimised_unless_the_level_forbids_it() {
    for (level, is_optimised) in [("-O0", false), ("-O1", true), ("-O2", true)] {
        let (printed, trace) = run(&format!("{SUM}sum(3000000)"), &[level]);
        assert_eq!(printed, "3000000\n");
        assert_eq!(count(&trace, "optimising sum") > 0, is_optimised, "{trace}");
    }
}

#[test]
fn a_redefinition_discards_the_code_that_relied_on_it() {
    let entries = format!("{SUM}sum(3000000)\ndefine function step (n) n + 2 end;\nsum(99)");
    let (printed, trace) = run(&entries, &[]);
    assert_eq!(printed, "3000000\n198\n");
    let is_for_step = |line: &str| line.contains("discarded sum") && line.contains("step");
    assert!(trace.lines().any(is_for_step), "{trace}");
}

#[test]
fn a_variable_that_keeps_changing_is_no_longer_assumed() {
    let entries = "define variable *n* = 0;
        define function get () *n* end;
        define function sum () let s = 0; for (i from 0 below 100000) s := s + get() end; s end;
        begin let s = 0; for (n from 1 to 200) *n* := n; s := s + sum() end; s end";
    let (printed, trace) = run(entries, &[]);
    assert_eq!(printed, "2010000000\n");
    assert!(count(&trace, "discarded") < 16, "{trace}");
}

#[test]
fn replaced_code_is_freed() {
    let entries: String =
        (0..1500).map(|n| format!("define function f () {n} end;\nf()\n")).collect();
    let (printed, trace) = run(&entries, &[]);
    assert!(printed.lines().eq((0..1500).map(|n| n.to_string())));
    let last = trace.lines().rev().find_map(|line| line.split_once("and kept ")).unwrap().1;
    assert!(count(&trace, "compiled") > 3000 && last.parse::<u32>().unwrap() < 1200, "{last}");
}

#[test]
fn a_large_working_set_is_not_compiled_again_and_again() {
    const COUNT: usize = 1500;
    let functions: String =
        (0..COUNT).map(|n| format!("define function f{n} () {n} end; ")).collect();
    let names: Vec<_> = (0..COUNT).map(|n| format!("f{n}")).collect();
    let calls =
        format!("for (round from 0 below 9) for (f in vector({})) f() end end", names.join(", "));
    let (_, trace) = run(&format!("{functions}\n{calls}"), &[]);
    assert!((COUNT..3 * COUNT).contains(&count(&trace, "compiled f")), "{trace}");
}

#[test]
fn a_site_that_keeps_failing_is_no_longer_guarded() {
    let classes: String = (0..12)
        .map(|n| {
            format!(
                "define class <c{n}> (<object>) end; define method weight (x :: <c{n}>) {n} end; "
            )
        })
        .collect();
    let sum = "define function sum (x) let s = 0; for (i from 0 below 300000) s := s + weight(x) end; s end;";
    let calls: String = (0..12).map(|n| format!("sum(make(<c{n}>))\n")).collect();
    let (printed, trace) = run(&format!("{classes}{sum}\n{calls}"), &["-O1"]);
    assert!(printed.lines().eq((0..12).map(|n| (n * 300_000).to_string())));
    assert!((1..12).contains(&count(&trace, "replacing sum")), "{trace}");
}
