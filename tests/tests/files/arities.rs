//! Calls with 0 to 64 arguments, and as many results.

use crate::list;
use milkwood_tests::FileTest;

/// Each step reverses what it is given, so no argument can stay where it arrived.
pub fn test() -> FileTest {
    let mut text = String::from(SUPPORT);
    for count in 0..=64 {
        let forward = list((0..count).map(|i| format!("%a{i}")));
        let backward = list((0..count).rev().map(|i| format!("%a{i}")));
        let with_callee =
            list(["%callee".into()].into_iter().chain((0..count).map(|i| format!("%a{i}"))));
        let numbers = format!("#[{}]", list(0..count));
        text += &format!(
            "
; run: @each-way(@reverse-{count}, @unknown-{count}, @known-{count}, {numbers}) => {numbers}, {numbers}, {numbers}
func @reverse-{count}({forward}) -> values {{
  return {backward}
}}

func @unknown-{count}({with_callee}) -> values {{
  tail invoke %callee({backward})
}}

func @known-{count}({forward}) -> values {{
  tail call @reverse-{count}({backward})
}}
"
        );
    }
    FileTest::new("generated/arities.mw", text)
}

/// Calls that give the first 0 to 32 keywords of a function, last first.
pub fn keywords() -> FileTest {
    let all = |prefix: &str| list((0..32).map(|i| format!("{prefix}{i}")));
    let calls = (0..=32).map(|count| {
        let given = list((0..count).rev().map(|i| format!("#\"k{i}\", {i}")));
        let found =
            list((0..32).map(|i| if i < count { i.to_string() } else { "#unbound".into() }));
        format!("; run: @keywords({given}) => {found}\n")
    });
    let calls: String = calls.collect();
    let (parameters, results) = (all("key %k"), all("%k"));
    let function = format!("func @keywords({parameters}) -> values {{\n  return {results}\n}}\n");
    FileTest::new("generated/keywords.mw", calls + &function)
}

const SUPPORT: &str = "\
; run: @apply(@reverse-4, #[1, 2, 3]) signals argument-count, @reverse-4, 3
; run: @apply(@reverse-4, #[1, 2, 3, 4, 5]) signals argument-count, @reverse-4, 5
; run: @apply(@unknown-5, #[@reverse-64, 1, 2, 3, 4, 5]) signals argument-count, @reverse-64, 5
func @apply(%function, %arguments) -> values {
  tail invoke %function(...%arguments)
}

func @each-way(%reverse, %unknown, %known, %arguments) -> values {
  %first: values = invoke %unknown(%reverse, ...%arguments)
  %second: values = invoke %known(...%arguments)
  %reversed = invoke %unknown(@list, ...%arguments)
  %third: values = invoke %reverse(...%reversed)
  %a = rest %first, 0
  %b = rest %second, 0
  %c = rest %third, 0
  return %a, %b, %c
}

func @list(...%all) -> object {
  return %all
}
";
