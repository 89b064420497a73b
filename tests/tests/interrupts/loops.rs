//! Which loops poll.

use crate::{ENDLESS, LEVELS, load, options, parse};
use milkwood::{Emit, Level, Module, Options, Target};

/// It adds up the elements at `index`, until that is out of bounds.
fn walk(index: &str, next: &str, reads: &str) -> Module {
    parse(&format!(
        "export noinline func @walk(%v: <vector>, %step: word, %flag) -> word {{
        entry:
          %size = length %v, @<vector>.element
          jump loop(0, 0)
        loop(%i: word, %sum: word):
          %at = {index}
          %inside = machine-word-unsigned-less-than? %at, %size
          if %inside, choose, done
        choose:
          {reads}
        read:
          %x = load-element %v, @<vector>.element, %at
          %raw = unbox-integer %x
          %more = machine-word-add %sum, %raw
          jump onward(%more)
        onward(%total: word):
          %next = {next}
          jump loop(%next, %total)
        done:
          return %sum
        }}

        export func @sum() -> word {{
          %sum = call @walk(#[1, 2, 3, 4, 5], 0, #t)
          return %sum
        }}"
    ))
}

#[test]
fn only_a_loop_that_is_sure_to_run_out_of_elements_goes_without_a_poll() {
    let (own, step, always) = ("machine-word-add %i, 2", "machine-word-add %i, 1", "jump read");
    for (index, next, reads, polls) in [
        (own, step, always, false),
        ("machine-word-subtract %step, %i", "machine-word-subtract %i, 3", always, false),
        ("machine-word-shift-right %i, 2", "machine-word-add %i, 4", always, false),
        (own, "machine-word-add %i, 0", always, true),
        (own, "machine-word-add %i, %step", always, true),
        (own, "machine-word-logxor %i, 1", always, true),
        (own, "machine-word-subtract 1, %i", always, true),
        (own, "machine-word-add %i, -0x8000000000000000", always, true),
        ("machine-word-logand %i, 3", step, always, true),
        ("machine-word-logior %i, -4", step, always, true),
        ("machine-word-subtract %i, %i", step, always, true),
        ("machine-word-multiply-low %i, %step", step, always, true),
        ("machine-word-shift-left-low %i, 62", step, always, true),
        (own, step, "if %flag, read, onward(%sum)", true),
    ] {
        let compilation = walk(index, next, reads).compile(&options(Level::O2)).unwrap();
        let has_poll = compilation.text(Emit::Low).unwrap().contains("volatile");
        assert_eq!(has_poll, polls, "{index}; {next}; {reads}");
        for level in LEVELS.into_iter().filter(|_| index == own && !polls) {
            let jit = load(&walk(index, next, reads), &options(level));
            let sum = jit.function::<fn() -> isize>("sum").unwrap();
            // SAFETY: the module tests its bounds, and the elements are integers.
            assert_eq!(unsafe { sum.call() }.unwrap(), 3 + 4 + 5);
        }
    }
}

#[test]
fn every_target_keeps_the_poll_in_the_loop() {
    let module = parse(ENDLESS);
    for target in Target::RUNNABLE {
        let options = Options { target, ..options(Level::O2) };
        let compilation = module.compile(&options).unwrap();
        assert!(compilation.text(Emit::Llvm).unwrap().contains("load volatile"), "{target}");
        compilation.emit(Emit::Object).unwrap();
    }
}
