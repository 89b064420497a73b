//! Prints the median milliseconds from an empty module to a callable Fibonacci, at `-O0` or `-O2`.

#[path = "../../examples/fibonacci.rs"]
#[expect(dead_code, reason = "only its module is wanted")]
mod example;

use milkwood::{Error, Jit, Level, Options, Target};
use std::time::Instant;

const ROUNDS: usize = 101;

fn milliseconds(level: Level) -> Result<f64, Error> {
    let start = Instant::now();
    let jit = Jit::new();
    jit.load(&example::fibonacci().compile(&Options::new(Target::host(), level))?)?;
    let fib = jit.function::<fn(isize) -> isize>("fib")?;
    let time = start.elapsed();
    // SAFETY: the module uses no unchecked primitive and no C function.
    assert_eq!(unsafe { fib.call(10) }?, 89);
    Ok(time.as_secs_f64() * 1e3)
}

fn main() -> Result<(), Error> {
    let level = if std::env::args().any(|it| it == "-O0") { Level::O0 } else { Level::O2 };
    let mut times = (0..ROUNDS).map(|_| milliseconds(level)).collect::<Result<Vec<_>, _>>()?;
    times.sort_by(f64::total_cmp);
    println!("{}", times[ROUNDS / 2]);
    Ok(())
}
