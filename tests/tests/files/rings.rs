//! Mutual tail calls between functions of 1 to 20 parameters.

use crate::list;
use milkwood_tests::FileTest;

const WIDEST: usize = 20;

/// Ten million calls round one ring in which the arity grows and shrinks, and whose calls are in turn direct, through a
/// variable and through dispatch. Each parameter after the first must hold its own position.
pub fn test() -> FileTest {
    let arity = |step: usize| step * 7 % WIDEST + 1;
    let mut text = String::from(START);
    for step in 0..3 * WIDEST {
        let next = step + 1;
        let checked = (1..arity(step)).map(|i| format!("%a{i}: singleton({i})"));
        let parameters = list(["%n: <integer>".into()].into_iter().chain(checked));
        let arguments =
            list(["%n".into()].into_iter().chain((1..arity(next)).map(|i| i.to_string())));
        let objects = list(vec!["object"; arity(next)]);
        let (definition, call) = match step % 3 {
            0 => (String::new(), format!("tail call @step-{next}")),
            1 => (
                format!("var @unknown-{next} = @step-{next}"),
                format!("%callee = read @unknown-{next}\n  tail invoke %callee"),
            ),
            _ => (
                format!("generic @generic-{next}({objects}) {{ @step-{next} }}"),
                format!("tail invoke @generic-{next}"),
            ),
        };
        text += &format!(
            "{definition}\nfunc @step-{step}({parameters}) -> values {{\n  {call}({arguments})\n}}\n"
        );
    }
    FileTest::new("generated/rings.mw", text)
}

const START: &str = "\
; stack: 256K
; run: @step-60(166667) => \"done\"
func @step-60(%n) -> values {
entry:
  %raw = unbox-integer %n
  switch %raw, 0: done, else: more
done:
  return \"done\"
more:
  %difference = machine-word-subtract %raw, 1
  %less = box-integer %difference
  tail call @step-0(%less)
}
";
