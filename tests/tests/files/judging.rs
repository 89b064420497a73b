//! The harness fails a test whose comments are wrong.

use libtest_mimic::{Failed, Trial};
use milkwood::Target;
use milkwood_tests::{FileTest, Runner};

const MODULE: &str = r#"
extern func @puts(pointer) -> i32

export func @same(%x) -> object {
  return %x
}

func @halve(%n: word, %d: word, %x: f64) -> word, f64 {
  %quotient = machine-word-divide-quotient %n, %d
  %half = double-float-divide %x, 2
  return %quotient, %half
}

func @quit(%status: word) {
  call @puts("bye")
  exit-application %status
  return
}
"#;

/// Comments, and what the harness says about them.
const WRONG: &[(&str, &str)] = &[
    ("run: @same(1) => 2", "the results differ"),
    ("run: @same(1) => 1, #f", "the results differ"),
    (r#"run: @same(#["a,b", #t]) => #["a,c", #t]"#, "the results differ"),
    ("run: @halve(4, 2, 3) => 2, 1.25", "the results differ"),
    ("run: @halve(4, 0, 3) signals overflow", "the results differ"),
    ("run: @same(1) signals overflow", "the results differ"),
    ("run: @halve(4, 0, 3)", "the status should be 0"),
    ("run: @quit(0)\n; output: bye", "ended early"),
    ("run: @quit(3)\n; status: 3", "line 1 of the output should be absent"),
    ("run: @same(1)\n; error: oops", "should contain `oops`"),
    ("run: @same(1)\n; check: return\n; check: func @same", "`func @same` is missing"),
    ("run: @same(1)\n; check: func @same\n; check-not: return", "`return` is still there"),
    ("runs: @same(1) => 2", "close to `run:`"),
    ("run: @same(1)\n; closed:", "takes a reason"),
    ("It has neither calls nor a `main`.", "undefined symbol: `main`"),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    let wrong = (1..).zip(WRONG).map(|(number, &(comments, complaint))| {
        Trial::test(format!("harness/wrong-{number}"), move || {
            match FileTest::new("wrong.mw", format!("; {comments}{MODULE}")).run(&[Runner::Jit]) {
                Err(message) if message.contains(complaint) => Ok(()),
                other => Err(format!("`{comments}` should get `{complaint}`: {other:?}").into()),
            }
        })
    });
    wrong.chain([Trial::test("harness/variants", every_variant_is_judged)])
}

fn every_variant_is_judged() -> Result<(), Failed> {
    let runners = [Runner::Jit, Runner::Linked(Target::host())].map(Runner::with_variants).concat();
    for (comment, has_parts) in [("", true), ("; closed: for this test\n", false)] {
        let test = FileTest::new("wrong.mw", format!("{comment}; run: @same(1) => 2{MODULE}"));
        let message = test.run(&runners).expect_err("the results differ");
        assert!(message.ends_with("llvm -O0, llvm -O2, bc -O0, bc -O2"), "{message}");
        assert_eq!(message.contains("parts -O0, parts -O1, parts -O2"), has_parts, "{message}");
    }
    Ok(())
}
