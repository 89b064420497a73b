//! Endless recursion is an error under any limits, and a host can choose the size of the stack.

mod support;

use milkwood::Target;
use support::Folder;

const EXHAUSTED: &str = "error: stack exhausted";

/// Recurs as often as `DEPTH` says, with an object that the collector must find on the stack.
const RECURSION: &str = "
var @sink
noinline func @deep(%n: word) -> word {
entry:
  switch %n, 0: bottom, else: deeper
bottom:
  collect-garbage
  return 0
deeper:
  %less = machine-word-subtract %n, 1
  %below = call @deep(%less)
  %result = machine-word-divide-quotient %below, %n
  return %result
}

export func @main() -> i32 {
  %vector = make-vector 10, 7
  write @sink, %vector
  write @sink, #f
  %result = call @deep(DEPTH)
  keep-alive %vector
  return %result
}";

fn folder() -> Folder {
    let folder = Folder::with(&[]);
    folder.write("endless.mw", RECURSION.replace("DEPTH", "-1"));
    folder.write("deep.mw", RECURSION.replace("DEPTH", "3000000"));
    folder.write("shallow.mw", RECURSION.replace("DEPTH", "40000"));
    folder
}

#[test]
fn limits_on_the_stack_and_the_addresses_end_in_an_error() {
    let folder = folder();
    folder.run("build endless.mw -o endless").printed();
    folder.run("build shallow.mw -o shallow").printed();
    for (stack, addresses) in [
        ("unlimited", "900000"),
        ("unlimited", "100000"),
        ("800000", "700000"),
        ("60000", "50000"),
        ("200000", "unlimited"),
    ] {
        let run = |program| {
            let script = format!("ulimit -s {stack} && ulimit -v {addresses} && {program}");
            folder.script(&script)
        };
        run("./endless").fails(70, EXHAUSTED);
        run("./shallow").printed();
    }
    let script = r#"ulimit -s unlimited && ulimit -v 900000 && "$MILKWOOD" run endless.mw"#;
    folder.script(script).fails(70, EXHAUSTED);
}

/// Other targets start through their loader or an emulator.
#[test]
fn arguments_and_the_environment_take_their_share_of_the_stack() {
    let folder = folder();
    let (arguments, value) = ((0..100_000).map(|n| n.to_string()), "x".repeat(100_000));
    for target in Target::RUNNABLE {
        let mut command = folder.command(&format!("run endless.mw --target {target} --"));
        command.args(arguments.clone()).envs((0..3).map(|n| (format!("FILLER{n}"), &value)));
        folder.finish(&mut command).fails(70, EXHAUSTED);
    }
}

#[test]
fn an_emulator_has_its_own_idea_of_the_stack() {
    let folder = folder();
    for setting in ["ulimit -s unlimited", "export QEMU_STACK_SIZE=1048576"] {
        let script =
            format!(r#"{setting} && "$MILKWOOD" run endless.mw --target riscv64-linux-gnu"#);
        folder.script(&script).fails(70, EXHAUSTED);
    }
}

#[test]
fn the_size_can_be_chosen() {
    let folder = folder();
    for target in Target::RUNNABLE {
        let run = |line| folder.run(&format!("run {line} --target {target}"));
        run("deep.mw").fails(70, EXHAUSTED);
        run("deep.mw --stack-size 300M").printed();
        run("shallow.mw --stack-size 256k").fails(70, EXHAUSTED);
        run("endless.mw --stack-size 1").fails(70, EXHAUSTED);
    }
    folder.run("build deep.mw --stack-size 300M -o deep").printed();
    folder.script("ulimit -s 256 && ./deep").printed();
    folder.script("ulimit -v 200000 && ./deep").fails(70, "no room for a stack");

    folder.run("run deep.mw --stack-size 9000000G").fails(70, "no room for a stack");
    folder.run("run deep.mw --stack-size 1.5M").fails(2, "expected a size");
    folder.run("build deep.mw --stack-size 1M --emit lib -o a").fails(1, "is for programs");
}

#[test]
fn a_backtrace_from_a_cleanup_goes_on_at_the_block() {
    let folder = Folder::with(&[]);
    let module = "
        func @descend(%exit, %n: word) {
        entry:
          switch %n, 0: bottom, else: deeper
        bottom:
          invoke %exit()
          return
        deeper:
          %less = machine-word-subtract %n, 1
          call @descend(%exit, %less)
          return
        }
        func @cleanup() { signal overflow, #f, #f }
        func @body(%exit) {
          wind @cleanup
          call @descend(%exit, 1000)
          unwind
          return
        }
        func @has-block() {
          catch @body
          return
        }
        export func @main() {
          call @has-block()
          return
        }";
    folder.write("cleanup.mw", module);
    for (target, stack) in Target::RUNNABLE.into_iter().zip(["--stack-size 1M", ""].iter().cycle())
    {
        let outcome = folder.run(&format!("run cleanup.mw -O0 --target {target} {stack}"));
        assert!(!outcome.stderr.contains("descend"), "{outcome:#?}");
        outcome.fails(70, "called from cleanup.mw:21:11 in has-block");
    }
}
