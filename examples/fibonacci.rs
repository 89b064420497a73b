//! Builds recursive Fibonacci, and calls it in the JIT: `cargo run --example fibonacci -- 30`.

use milkwood::{Error, Jit, Module, Options, Signature, Type::Word, Value};

pub fn fibonacci() -> Module {
    let mut module = Module::new();
    let fib = module.export("fib", Signature::new([Word], [Word]));
    module.define(fib, |b, parameters| {
        let n = parameters[0];
        let small = b.op("machine-word-not-greater-than?", &[n, Value::word(1)]);
        b.if_else(
            small,
            |_| Value::word(1),
            |b| {
                let [x, y] = [1, 2].map(|step| {
                    let earlier = b.op("machine-word-subtract", &[n, Value::word(step)]);
                    b.call(fib, &[earlier])
                });
                b.op("machine-word-add", &[x, y])
            },
        )
    });
    module
}

fn compute(n: isize) -> Result<isize, Error> {
    let jit = Jit::new();
    jit.load(&fibonacci().compile(&Options::default())?)?;
    let fib = jit.function::<fn(isize) -> isize>("fib")?;
    // SAFETY: the module uses no unchecked primitive and no C function.
    unsafe { fib.call(n) }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let n = std::env::args().nth(1).map_or(Ok(30), |text| text.parse())?;
    println!("fib({n}) = {}", compute(n)?);
    Ok(())
}

#[test]
fn computes_fibonacci_numbers() {
    assert_eq!([0, 1, 2, 30].map(|n| compute(n).unwrap()), [1, 1, 2, 1_346_269]);
}
