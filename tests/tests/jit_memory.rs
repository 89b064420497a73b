//! A JIT gives its memory back. This test has a process to itself, since it measures the process.

use milkwood::{Handle, Jit, Level, Module, Options, Signature, Target, Type::Object, Value};
use std::fs;

/// Resident kilobytes, and the number of mappings.
fn footprint() -> (usize, usize) {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
    (resident.trim_end_matches("kB").trim().parse().unwrap(), mappings)
}

#[test]
fn ten_thousand_cycles_level_off() {
    let mut module = Module::new();
    let wrap = module.export("wrap", Signature::new([Object], [Object]));
    module.define(wrap, |b, object| b.op("make-vector", &[Value::word(1), object[0]]));
    let options = Options::new(Target::host(), Level::O0);

    // Every hundredth program has two parts, of which the second redefines a function of the first.
    let mut first = module.clone();
    first.begin_part("first");
    let text = "open func @f() {\n  return\n}\non-start @f";
    first.parse_more("first.mw", text).unwrap();
    let mut second = first.clone();
    let text = "part @second\nclass <c>\nredefine func @f() -> object {\n  return <c>()\n}";
    second.parse_more("second.mw", text).unwrap();
    let separately = Options { separate: true, ..options.clone() };
    let parts = [first, second].map(|part| part.compile(&separately).unwrap());

    let after = |cycles| {
        for cycle in 0..cycles {
            let jit = Jit::new();
            if cycle % 100 == 0 {
                parts.iter().for_each(|part| jit.load(part).unwrap());
            } else {
                jit.load(&module.compile(&options).unwrap()).unwrap();
            }
            let wrap = jit.function::<fn(Handle) -> Handle>("wrap").unwrap();
            // SAFETY: `wrap` takes any object.
            unsafe { wrap.call(Handle::TRUE) }.unwrap();
        }
        footprint()
    };
    let (early, late) = (after(1000), after(9000));
    assert!(late.0 < early.0 + 1024 && late.1 < early.1 + 16, "from {early:?} to {late:?}");
}
