//! Prints the median milliseconds from an empty module to a callable Fibonacci, at both levels.

use milkwood::{Error, Jit, Level, Module, Options, Signature, Target, Type::Word, Value};
use std::time::Instant;

const ROUNDS: usize = 101;

fn fibonacci() -> Module {
    let mut module = Module::new();
    let fib = module.export("fib", Signature::new([Word], [Word]));
    module.define(fib, |b, parameters| {
        let n = parameters[0];
        let small = b.op("machine-word-not-greater-than?", &[n, Value::word(1)]);
        b.when(small, |b| b.ret(&[Value::word(1)]));
        let [x, y] = [1, 2].map(|step| {
            let earlier = b.op("machine-word-subtract", &[n, Value::word(step)]);
            b.call(fib, &[earlier])
        });
        b.op("machine-word-add", &[x, y])
    });
    module
}

fn milliseconds(level: Level) -> Result<f64, Error> {
    let start = Instant::now();
    let jit = Jit::new();
    jit.load(&fibonacci().compile(&Options::new(Target::host(), level))?)?;
    let fib = jit.function::<fn(isize) -> isize>("fib")?;
    let time = start.elapsed();
    // SAFETY: the module uses no unchecked primitive and no C function.
    assert_eq!(unsafe { fib.call(10) }?, 89);
    Ok(time.as_secs_f64() * 1e3)
}

fn main() -> Result<(), Error> {
    for level in [Level::O0, Level::O2] {
        let mut times = (0..ROUNDS).map(|_| milliseconds(level)).collect::<Result<Vec<_>, _>>()?;
        times.sort_by(f64::total_cmp);
        println!("{}", times[ROUNDS / 2]);
    }
    Ok(())
}
