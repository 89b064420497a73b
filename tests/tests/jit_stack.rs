//! Calls through the JIT on a stack of a chosen size.

use milkwood::{Cause, Error, Handle, Jit, JitFunction, Module, Options};
use std::{cell::OnceCell, thread};

const MODULE: &str = "
extern func @at_bottom() -> word

export noinline func @descend(%x, %n: word) -> object {
entry:
  switch %n, 0: bottom, else: deeper
bottom:
  call @at_bottom()
  collect-garbage
  return %x
deeper:
  %less = machine-word-subtract %n, 1
  %own = new <vector>(%x)
  %below = call @descend(%own, %less)
  check %below, <vector>
  %result = vector-element %below, 0
  return %result
}";

type Descend = JitFunction<fn(Handle, isize) -> Handle>;

fn load(jit: &Jit, at_bottom: extern "C" fn() -> isize) -> Descend {
    jit.register("at_bottom", at_bottom);
    let module = Module::parse("descend.mw", MODULE).unwrap();
    jit.load(&module.compile(&Options::default()).unwrap()).unwrap();
    jit.function("descend").unwrap()
}

fn fits(descend: &Descend, depth: isize) -> bool {
    // SAFETY: the module checks what it does.
    match unsafe { descend.call(Handle::TRUE, depth) } {
        Ok(result) if result == Handle::TRUE => true,
        Err(Error::Unhandled { cause: Cause::StackExhausted, .. }) => false,
        other => panic!("{other:?}"),
    }
}

extern "C" fn nothing() -> isize {
    0
}

#[test]
fn the_size_decides_the_depth() {
    let thread = thread::Builder::new().stack_size(1 << 20);
    thread.spawn(try_sizes).unwrap().join().unwrap();
}

fn try_sizes() {
    let jit = Jit::new();
    let descend = load(&jit, nothing);
    assert!(fits(&descend, 10_000) && !fits(&descend, 200_000));
    jit.set_stack_size(32 << 20).unwrap();
    assert!(fits(&descend, 200_000) && !fits(&descend, -1) && fits(&descend, 10_000));
    jit.set_stack_size(1).unwrap();
    assert!(jit.set_stack_size(u64::MAX).unwrap_err().to_string().contains("no room"));
    assert!(fits(&descend, 100) && !fits(&descend, 10_000));
}

#[test]
fn a_nested_call_stays_on_its_stack_even_if_that_is_replaced() {
    thread_local! {
        static OUTER: Jit = Jit::new();
        static INNER: OnceCell<Descend> = const { OnceCell::new() };
    }
    extern "C" fn call_again() -> isize {
        OUTER.with(|jit| jit.set_stack_size(1).unwrap());
        INNER.with(|inner| assert!(fits(inner.get().unwrap(), 200_000)));
        0
    }
    let test = || {
        OUTER.with(|jit| {
            INNER.with(|inner| inner.set(load(jit, nothing)).unwrap());
            jit.set_stack_size(32 << 20).unwrap();
            assert!(fits(&load(jit, call_again), 1000));
        })
    };
    thread::spawn(test).join().unwrap();
}
