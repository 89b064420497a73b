//! What holds for all the code and data that the lowering emits.

use milkwood::{Emit, Jit, Level, Module, Options, Target};
use milkwood_tests::{FileTest, LEVELS};
use object::{Object, ObjectSection, SectionKind};
use std::fs;

const TARGETS: [Target; 2] = [Target::X86_64_LINUX, Target::I686_LINUX];

/// Between them these have every kind of call, exit, cleanup and binding.
const FILES: [&str; 5] = [
    "calls/apply.mw",
    "calls/long-loop.mw",
    "calls/rest-and-keywords.mw",
    "control/bindings.mw",
    "control/exits.mw",
];

#[test]
fn no_function_is_variadic_returns_twice_or_grows_its_frame() {
    let mut frames = 0;
    for (name, target) in FILES.into_iter().flat_map(|name| TARGETS.map(|it| (name, it))) {
        let text = fs::read_to_string(format!("{}/files/{name}", env!("CARGO_MANIFEST_DIR")));
        let program = FileTest::new(name, text.unwrap()).program(target.word_size()).unwrap();
        let module = Module::parse(name, &program).unwrap();
        for level in LEVELS {
            let compilation = module.compile(&Options::new(target, level)).unwrap();
            let llvm = compilation.text(Emit::LoweredLlvm).unwrap();
            assert!(!llvm.contains("returns_twice"), "{name}");
            for function in llvm.split("\ndefine ").skip(1) {
                let (head, body) = function.split_once('\n').unwrap();
                let (entry, others) = body.split_once("\n\n").unwrap_or((body, ""));
                assert!(!head.contains("...)"), "{name}: {head}");
                assert!(!others.contains(" = alloca "), "{name}: {head}");
                frames += usize::from(entry.contains(" = alloca "));
            }
        }
    }
    assert!(frames > 0);
}

/// LLVM's inliner would put a callee's address arithmetic in a caller that keeps no base for it.
#[test]
fn any_pipeline_is_told_only_what_is_true() {
    let text = "extern func @round(f64) -> f64
        export func @f(%v, %x, %n: word, %y: f64) -> f64 {
          vector-element-setter %x, %v, %n
          %sum = machine-word-add-signal-overflow %n, 1
          %sine = double-float-sin %y
          %rounded = call @round(%sine)
          return %rounded
        }";
    let compilation = Module::parse("claims.mw", text).unwrap().compile(&Options::default());
    let llvm = compilation.unwrap().text(Emit::LoweredLlvm).unwrap();
    let attributes = |line: &str| {
        let Some((_, group)) = line.rsplit_once(" #") else { return "" };
        let head = format!("attributes #{} = ", group.split([' ', ',']).next().unwrap());
        llvm.lines().find_map(|line| line.strip_prefix(&head)).unwrap()
    };
    let of = |start: &str, name: &str| {
        let mut lines = llvm.lines().filter(|it| it.contains(start) && it.contains(name));
        attributes(lines.next().expect(name))
    };
    for writer in ["@mw_unhandled(", "@mw..remember("] {
        assert!(!of("call ", writer).contains("memory("), "{writer}");
    }
    assert!(of("call ", "@sinf64(").contains(": write"), "it may set errno");
    assert!(of("declare ", "@round(").contains("nobuiltin"));
    for line in llvm.lines().filter(|line| line.starts_with("define ")) {
        let inlining = if line.contains("@mw.f(") { "alwaysinline" } else { "noinline" };
        assert!(attributes(line).contains(inlining), "{line}");
    }
}

/// A ring of `count` vectors, each with its number and the next, and a walk round it.
fn ring(count: usize) -> String {
    let links = (0..count).map(|n| format!("const @n{n} = #[{n}, @n{}]\n", (n + 1) % count));
    links.collect::<String>()
        + "
export func @walk(%steps: word) -> word {
entry:
  jump loop(@n0, %steps)
loop(%node, %left: word):
  switch %left, 0: done, else: more
more:
  %next = vector-element %node, 1
  %less = machine-word-subtract %left, 1
  jump loop(%next, %less)
done:
  %number = vector-element %node, 0
  %raw = unbox-integer %number
  return %raw
}
"
}

#[test]
fn a_cyclic_constant_of_100_000_objects_needs_no_code() {
    let code_size = |module: &Module| {
        let compilation = module.compile(&Options::new(Target::I686_LINUX, Level::O2)).unwrap();
        let bytes = compilation.emit(Emit::Object).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
        code.map(|section| section.size()).sum::<u64>()
    };
    let [small, large] = [10, 100_000].map(|count| Module::parse("ring", &ring(count)).unwrap());
    assert_eq!(code_size(&large), code_size(&small));

    let jit = Jit::new();
    jit.load(&large.compile(&Options::new(Target::host(), Level::O0)).unwrap()).unwrap();
    let walk = jit.function::<fn(isize) -> isize>("walk").unwrap();
    // SAFETY: every object in the ring is a vector of an integer and the next one.
    assert_eq!(unsafe { walk.call(299_999) }.unwrap(), 99_999);
}
