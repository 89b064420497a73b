//! An exit from code that has changed more locals and cells than there are registers.

use crate::list;
use milkwood_tests::FileTest;

const COUNT: usize = 24;

/// The body adds one to each of its captured cells three times, and leaves in the third round.
/// The words and floats that wait outside it must be as they were.
pub fn test() -> FileTest {
    let each = |line: &dyn Fn(usize) -> String| (0..COUNT).map(line).collect::<String>();
    let before = each(&|i| {
        format!(
            "  %w{i} = machine-word-multiply-low %n, {i}
  %f{i} = double-float-multiply %x, {i}.0
  %c{i} = new <cell>(%w{i})\n"
        )
    });
    let after = each(&|i| {
        format!(
            "  %v{i} = load %c{i}, @count
  %d{i} = machine-word-subtract %v{i}, %w{i}
  %r{i} = double-float-as-integer %f{i}
  %s{i} = machine-word-add %d{i}, %r{i}\n"
        )
    });
    let change = each(&|i| {
        format!(
            "  %c{i} = load %self, @c{i}
  %old{i} = load %c{i}, @count
  %new{i} = machine-word-add %old{i}, 1
  store %c{i}, @count, %new{i}\n"
        )
    });
    let numbered = |prefix: &str| list((0..COUNT).map(|i| format!("{prefix}{i}")));
    let [cells, captures, sums] = ["%c", "@c", "%s"].map(numbered);
    let expected = list((0..COUNT).map(|i| 2 * i + 3));
    let types = list(["word"; COUNT]);
    let text = format!(
        "\
class <cell> {{ @count: word }}

; run: @probe(7, 2.0, @leave-at-2) => {expected}
func @probe(%n: word, %x: f64, %unknown) -> {types} {{
{before}  %body = new @body(%unknown, {cells})
  %ignored = catch %body
{after}  return {sums}
}}

func @body[@unknown, {captures}](%self, %exit) -> object {{
entry:
  jump loop(0)
loop(%round: word):
{change}  %unknown = load %self, @unknown
  %boxed = box-integer %round
  invoke %unknown(%exit, %boxed)
  %next = machine-word-add %round, 1
  jump loop(%next)
}}

func @leave-at-2(%exit, %round) -> values {{
entry:
  %is-last = id? %round, 2
  if %is-last, leave, stay
leave:
  tail invoke %exit(#f)
stay:
  return
}}
"
    );
    FileTest::new("generated/pressure.mw", text)
}
