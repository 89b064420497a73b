//! What is particular to the quick code generator. The other tests run its code at `-O1`.

use milkwood::{Emit, Level, Module, Options, Target, WordSize};
use milkwood_tests::{CLANG, FileTest, Runner, Setup};
use object::{Object, ObjectSymbol};
use std::{fmt::Write, fs, process::Command};

const CROSSING: &str = include_str!("../files/calls/two-generators.mw");

fn linked() -> impl Iterator<Item = Target> {
    Runner::selected().into_iter().filter(|&runner| runner != Runner::Jit).map(Runner::target)
}

/// The linked targets that Cranelift has a back end for.
fn targets() -> impl Iterator<Item = Target> {
    linked().filter(|target| target.word_size() == WordSize::Bits64)
}

fn crossing(target: Target) -> Module {
    let program = FileTest::new("crossing.mw", CROSSING).program(target.word_size()).unwrap();
    Module::parse("crossing.mw", &program).unwrap()
}

#[test]
fn only_a_module_with_both_generators_has_bridges_and_adapters() {
    let target = Target::X86_64_LINUX;
    for (level, is_mixed) in [(Level::O1, false), (Level::O2, true)] {
        let compilation = crossing(target).compile(&Options::new(target, level)).unwrap();
        let bytes = compilation.emit(Emit::Object).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let names = Vec::from_iter(file.symbols().filter_map(|symbol| symbol.name().ok()));
        let has =
            |start: &str, end| names.iter().any(|it| it.starts_with(start) && it.ends_with(end));
        let found =
            [("mw.cold-wide", ".bridge"), ("mw.hot-wide", ".bridge"), ("mw_enter_quick", "")];
        assert_eq!(found.map(|(start, end)| has(start, end)), [is_mixed; 3], "{names:?}");
    }
}

#[test]
fn its_assembly_makes_a_program() {
    let folder = tempfile::tempdir().unwrap();
    let [text, object] = ["quick.s", "quick.o"].map(|name| folder.path().join(name));
    for target in targets() {
        let options = Options { debug_info: true, ..Options::new(target, Level::O1) };
        crossing(target).compile(&options).unwrap().write(Emit::Assembly, &text).unwrap();
        assert!(fs::read_to_string(&text).unwrap().contains("\n#\tblock0:\n"), "it has a listing");
        let mut clang = Command::new(CLANG);
        clang.arg(format!("--target={target}")).arg("-c").arg(&text).arg("-o").arg(&object);
        assert!(clang.status().unwrap().success(), "{target}");
        let program =
            Module::new().compile(&options.linking([&object])).unwrap().program().unwrap();
        let outcome = Setup::default().run(program.command().unwrap());
        assert!(outcome.status.success(), "{target}: {outcome}");
    }
}

#[test]
fn it_uses_the_features_that_it_is_given() {
    let text = "export func @f(%n: word) -> word {
          %ones = machine-word-count-ones %n
          return %ones
        }";
    let choices = [
        (None, None, false),
        (Some("haswell"), None, true),
        (None, Some("+popcnt,+avx"), true),
        (Some("haswell"), Some("-popcnt"), false),
    ];
    for (cpu, features, is_used) in choices {
        let (cpu, features) = (cpu.map(Into::into), features.map(Into::into));
        let options = Options { cpu, features, ..Options::new(Target::X86_64_LINUX, Level::O1) };
        let compilation = Module::parse("ones.mw", text).unwrap().compile(&options).unwrap();
        assert_eq!(
            compilation.text(Emit::Assembly).unwrap().contains("popcnt"),
            is_used,
            "{options:?}"
        );
    }
}

#[test]
fn it_divides_by_constants() {
    const DIVISORS: [i64; 12] =
        [2, 3, 7, 10, 64, 641, 1_000_000_007, i64::MAX, -2, -7, -(1 << 40), i64::MIN];
    let mut text = String::new();
    for (index, d) in DIVISORS.into_iter().enumerate() {
        let multiple = i64::MAX / d * d;
        for n in [
            0,
            1,
            -1,
            d,
            d.wrapping_sub(1),
            multiple,
            multiple - 1,
            1 - multiple,
            i64::MAX,
            i64::MIN,
        ] {
            let (quotient, rest) = (n as u64 / d as u64, n as u64 % d as u64);
            let results = [n / d, n % d, quotient as i64, rest as i64].map(|it| it.to_string());
            _ = writeln!(text, "; run64: @by{index}({n}) => {}", results.join(", "));
        }
        _ = writeln!(
            text,
            "noinline func @by{index}(%n: word) -> word, word, word, word {{
               %a, %b = machine-word-divide %n, {d}
               %c, %d = machine-word-unsigned-divide %n, {d}
               return %a, %b, %c, %d
             }}"
        );
    }
    let runners = Vec::from_iter(targets().map(Runner::Linked));
    FileTest::new("divisors.mw", text).run(&runners).unwrap_or_else(|message| panic!("{message}"));
}

/// The two objects are allocated at once. The address of the first would not keep the second alive.
#[test]
fn it_does_not_reach_an_object_from_its_neighbour() {
    let text = "class <cell> { @held }
        extern func @collects()
        export func @f(%x) -> object {
          %first = new <cell>(%x)
          %second = new <cell>(%first)
          keep-alive %second
          call @collects()
          %held = load %second, @held
          return %held
        }";
    let options = Options::new(Target::X86_64_LINUX, Level::O1);
    let compilation = Module::parse("cells.mw", text).unwrap().compile(&options).unwrap();
    assert!(compilation.text(Emit::Low).unwrap().contains(" = opaque "));
    let assembly = compilation.text(Emit::Assembly).unwrap();
    let body = assembly.split_once("\"mw.f\":\n").unwrap().1;
    let after_call = body.lines().skip_while(|line| !line.contains(" call ")).nth(1).unwrap();
    assert!(after_call.contains("movq 8(%"), "{assembly}");
}

/// There LLVM stands in, function by function.
#[test]
fn cold_functions_work_with_debugging_information() {
    for target in linked() {
        let options = Options { debug_info: true, ..Options::new(target, Level::O2) };
        let program = crossing(target).compile(&options).unwrap().program().unwrap();
        let setup = Setup { stack: Some(256 << 10), stress: Some(1009), ..Setup::default() };
        let outcome = setup.run(program.command().unwrap());
        assert!(outcome.status.success(), "{target}: {outcome}");
    }
}
