//! Heaps in a process that is short of addresses, or has very many of them.

use milkwood::{Handle, Jit, Level, Module, Options, Signature, Target, Type::Object, Value};
use milkwood_tests::Setup;
use std::process::Command;

/// Fills the heap twice. Each handler allocates, and prints how many vectors there were.
const FILL: &str = r#"
extern func @printf(pointer, ...) -> i32
var @exit
var @kept
var @count: word
on-error @handler

func @handler(%cause, %value, %detail) {
  %name = symbol-name %cause
  %bytes = string-as-raw %name
  %count = read @count
  call @printf("%s %ld\n", %bytes, %count)
  %report = make-vector 50000, #f
  %exit = read @exit
  invoke %exit(%report)
  return
}

func @fill(%exit) {
entry:
  write @exit, %exit
  jump loop(0)
loop(%count: word):
  write @count, %count
  %vector = make-vector LENGTH, %exit
  %kept = read @kept
  vector-element-setter %vector, %kept, %count
  %next = machine-word-add %count, 1
  jump loop(%next)
}

export func @main() -> i32 {
  %kept = make-vector 200000, #f
  write @kept, %kept
  %first = catch @fill
  keep-alive %first
  fill! %kept, 2, 0, 200000, #f
  catch @fill
  return 0
}
"#;

#[test]
fn under_ulimit_a_program_gets_most_of_what_is_left_and_then_an_error() {
    for (length, setting) in [(200, ""), (1 << 19, ""), (200, "4G")] {
        let module = Module::parse("fill.mw", &FILL.replace("LENGTH", &length.to_string()));
        let program = module.unwrap().compile(&Options::default()).unwrap().program().unwrap();
        for limit in ["-v", "-d"] {
            let mut command = Command::new("sh");
            command.args(["-c", &format!("ulimit {limit} {} && exec \"$0\"", 128 << 10)]);
            command.arg(program.command().unwrap().get_program());
            let environment = vec![("MILKWOOD_MAX_HEAP".into(), setting.into())];
            let outcome = Setup { environment, ..Setup::default() }.run(command);
            assert!(outcome.status.success(), "{limit}, {length}, {setting:?}: {outcome}");
            let expected = if setting.is_empty() { 72..97 } else { 97..128 };
            let is_expected = |line: &str| {
                let count = line.strip_prefix("heap-exhausted ").map(|it| it.parse().unwrap());
                expected.contains(&((count.unwrap_or(0_usize) * length * size_of::<usize>()) >> 20))
            };
            let rounds = outcome.output.lines().filter(|line| is_expected(line)).count();
            assert_eq!(rounds, 2, "{limit}, {length}, {setting:?}: {outcome}");
        }
    }
}

#[test]
fn ten_thousand_modules_with_objects_live_in_one_jit() {
    let (jit, options) = (Jit::new(), Options::new(Target::host(), Level::O0));
    for number in 0..10_000 {
        let (mut module, name) = (Module::new(), format!("wrap{number}"));
        let wrap = module.export(&name, Signature::new([Object], [Object]));
        module.define(wrap, |b, object| b.op("make-vector", &[Value::word(1), object[0]]));
        jit.load(&module.compile(&options).unwrap()).unwrap();
        let wrap = jit.function::<fn(Handle) -> Handle>(&name).unwrap();
        // SAFETY: `wrap` takes any object.
        unsafe { wrap.call(Handle::TRUE) }.unwrap();
    }
}
