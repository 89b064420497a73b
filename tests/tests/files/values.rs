//! Every way to produce multiple values, with every way to consume them.

use crate::list;
use milkwood_tests::FileTest;

/// Around the edges of registers, and of the counts that the optimiser keeps track of.
const COUNTS: [usize; 8] = [0, 1, 2, 3, 4, 5, 9, 17];

/// Each is the rest of the head and the body of a function of `%unknown` that returns `VALUES`.
/// A comma before `VALUES` goes when there are none.
const PRODUCERS: &[(&str, &str)] = &[
    ("return", "-> values {\n  MAKE\n  return VALUES"),
    ("fixed", "FIXED {\n  MAKE\n  return VALUES"),
    ("pack", "-> values {\n  MAKE\n  %all: values = pack VALUES\n  call @clobber()\n  return %all"),
    (
        "spread",
        "-> values {\n  MAKE\n  %vector = new <vector>(VALUES)\n  %all: values = spread %vector\n  return %all",
    ),
    (
        "primitive",
        "-> values {\n  MAKE\n  %vector = new <vector>(VALUES)\n  %all: values = values %vector\n  return %all",
    ),
    ("unknown", "-> values {\n  MAKE\n  tail invoke %unknown(VALUES)"),
    ("generic", "-> values {\n  MAKE\n  tail invoke @generic(%unknown, VALUES)"),
    (
        "exit",
        "-> values {\n  %all: values = catch @NAME-body\n  return %all\n}\n\n\
         func @NAME-body(%exit) -> values {\n  MAKE\n  wind @clobber\n  invoke %exit(VALUES)\n  unwind\n  return",
    ),
    (
        "distant-exit",
        "-> values {\n  %all: values = catch @NAME-body\n  return %all\n}\n\n\
         func @NAME-body(%exit) -> values {\n  MAKE\n  %far = read @far\n  invoke %far(%exit, VALUES)\n  return",
    ),
    (
        "either",
        "-> values {\nentry:\n  MAKE\n  if %unknown, yes, no\nyes:\n  %these: values = pack VALUES\n  \
         jump done(%these)\nno:\n  %those: values = call @clobber()\n  jump done(%those)\n\
         done(%all: values):\n  return %all",
    ),
];

pub fn test() -> FileTest {
    let mut text = String::from(SUPPORT);
    for (index, &(kind, template)) in PRODUCERS.iter().enumerate() {
        // The plainest meets every count, and the others share them out.
        let step = if index == 0 { 1 } else { 3 };
        for &count in COUNTS.iter().skip(index % step).step_by(step) {
            let name = format!("{kind}-{count}");
            text += &(producer(&name, template, count) + &consumers(&name, count));
        }
    }
    FileTest::new("generated/values.mw", text)
}

/// The values are new strings of 1, 2, 3… bytes, which nothing else keeps alive.
fn producer(name: &str, template: &str, count: usize) -> String {
    let make: String = (1..=count).map(|i| format!("  %v{i} = call @text({i})\n")).collect();
    let values = list((1..=count).map(|i| format!("%v{i}")));
    let fixed =
        if count == 0 { String::new() } else { format!("-> {}", list(vec!["object"; count])) };
    let template = if count == 0 { &template.replace(", VALUES", "") } else { template };
    let rest = template.replace("  MAKE\n", &make).replace("VALUES", &values);
    format!(
        "\nfunc @{name}(%unknown) {}\n}}\n",
        rest.replace("FIXED", &fixed).replace("NAME", name)
    )
}

fn consumers(name: &str, count: usize) -> String {
    let nth =
        |index| if index < count { format!("\"{}\"", "x".repeat(index + 1)) } else { "#f".into() };
    let vector = |range: std::ops::Range<usize>| format!("#[{}]", list(range.map(nth)));
    let (one, three, two) = (nth(0), list((0..3).map(nth)), vector(0..2));
    let (fifth, later, all) = (nth(4), vector(2..count), vector(0..count));
    format!(
        "
; run: @known-{name}(@all) => {one}, {three}, {fifth}, {later}, {two}, {all}
; run: @unknown(@{name}, @all) => {one}, {three}, {all}
func @known-{name}(%unknown) -> values {{
  %one = call @{name}(%unknown)
  %a, %b, %c = call @{name}(%unknown)
  %kept: values = call @{name}(%unknown)
  call @{name}(%unknown)
  %fifth = nth %kept, 4
  %later = rest %kept, 2
  %cut: values = call @two-of-{name}(%unknown)
  %two = rest %cut, 0
  %passed: values = call @past-a-cleanup-{name}(%unknown)
  %all = rest %passed, 0
  return %one, %a, %b, %c, %fifth, %later, %two, %all
}}

func @two-of-{name}(%unknown) -> object, object {{
  tail call @{name}(%unknown)
}}

func @past-a-cleanup-{name}(%unknown) -> values {{
  wind @clobber
  %all: values = call @{name}(%unknown)
  unwind
  call @clobber()
  return %all
}}
"
    )
}

const SUPPORT: &str = "\
; run: @start(@all, @call-past-a-cleanup)
var @all-unknown = #f
var @far = #f

func @start(%all, %far) {
  write @all-unknown, %all
  write @far, %far
  return
}

func @text(%length: word) -> object {
  %text = make-string %length, 'x'
  return %text
}

func @all(...%all) -> values {
  %values: values = spread %all
  return %values
}

func @clobber() -> values {
  %all = read @all-unknown
  tail invoke %all(1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
}

generic @generic(object, ...) { @method }

func @method(%first: <function>, ...%others) -> values {
  tail invoke @all(...%others)
}

func @call-past-a-cleanup(%exit, ...%arguments) {
  wind @clobber
  invoke %exit(...%arguments)
  unwind
  return
}

; The values go round a loop, where the previous round's are still wanted after the next call.
func @unknown(%producer, %unknown) -> values {
entry:
  %one = invoke %producer(%unknown)
  %a, %b, %c = invoke %producer(%unknown)
  %none: values = call @clobber()
  jump loop(0, %none)
loop(%i: word, %previous: values):
  %current: values = invoke %producer(%unknown)
  %other: values = call @clobber()
  switch %i, 0: loop(1, %other), 1: loop(2, %current), else: done
done:
  %all = rest %previous, 0
  return %one, %a, %b, %c, %all
}
";
