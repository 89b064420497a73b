//! Triples, and the objects that are made for them.

use milkwood::{
    Architecture, Emit, Error, Level, Module, Options, Signature, System, Target,
    Type::{F64, Object, Word},
    Value,
    command::Source,
};
use object::{BinaryFormat, Object as _, ObjectSymbol};

/// Exports `fused(x, y, z)`, and `count(n)`, which needs the runtime.
fn sample() -> Module {
    let mut module = Module::new();
    let fused = module.export("fused", Signature::new([F64; 3], [F64]));
    module.define(fused, |b, p| {
        let product = b.op("double-float-multiply", &p[..2]);
        b.op("double-float-add", &[product, p[2]])
    });
    let make = module.export("make", Signature::new([Word], [Object]));
    module.define(make, |b, n| b.op("make-vector", &[n[0], Value::FALSE]));
    let size = module.export("size", Signature::new([Object], [Word]));
    module.define(size, |b, vector| b.length(vector[0], milkwood::SlotId::VECTOR_ELEMENT));
    module
}

fn all_targets() -> impl Iterator<Item = Target> {
    Target::RUNNABLE.into_iter().chain(Target::OBJECTS_ONLY)
}

#[test]
fn the_usual_spellings_name_the_targets() {
    for target in all_targets() {
        assert_eq!(target.name().parse::<Target>().unwrap(), target);
    }
    for (spelling, name) in [
        ("x86_64-unknown-linux-gnu", "x86_64-linux-gnu"),
        ("x86_64-pc-linux-gnu", "x86_64-linux-gnu"),
        ("i386-linux-gnu", "i686-linux-gnu"),
        ("i686-pc-linux-gnu", "i686-linux-gnu"),
        ("aarch64-unknown-linux-gnu", "aarch64-linux-gnu"),
        ("armv7-linux-gnueabihf", "arm-linux-gnueabihf"),
        ("armv7a-unknown-linux-gnueabihf", "arm-linux-gnueabihf"),
        ("armv7l-unknown-linux-gnueabihf", "arm-linux-gnueabihf"),
        ("riscv64gc-unknown-linux-gnu", "riscv64-linux-gnu"),
        ("arm64-apple-macosx", "aarch64-apple-darwin"),
        ("arm64-apple-macos", "aarch64-apple-darwin"),
        ("x86_64-apple-darwin23.1.0", "x86_64-apple-darwin"),
        ("x86_64-unknown-freebsd14.0", "x86_64-unknown-freebsd"),
    ] {
        assert_eq!(spelling.parse::<Target>().ok().map(Target::name), Some(name), "{spelling}");
    }
}

#[test]
fn any_other_triple_gets_the_list() {
    for name in [
        "",
        "x86_64",
        "mips-linux-gnu",
        "arm-linux-gnueabi",
        "x86_64-linux-musl",
        "x86_64-linux-gnux32",
        "aarch64_be-linux-gnu",
        "wasm32-unknown-unknown",
    ] {
        let message = name.parse::<Target>().expect_err(name).to_string();
        assert!(all_targets().all(|target| message.contains(target.name())), "{message}");
    }
}

#[test]
fn objects_read_back_with_their_format_and_symbols() {
    read_back(&sample(), "fused", all_targets());
}

/// It has tail calls, exits, dispatch and constant objects. Other tests run it on Linux.
#[test]
fn a_dylan_program_has_objects_for_the_other_systems() {
    let text = include_str!("../dylan/programs/handlers.dylan").into();
    let module = mwdylan::compile(&[Source { name: "handlers.dylan".into(), text }]).unwrap();
    read_back(&module, "main", Target::OBJECTS_ONLY.into_iter());
}

fn read_back(module: &Module, export: &str, targets: impl Iterator<Item = Target>) {
    for (target, level) in targets.flat_map(|t| milkwood_tests::LEVELS.map(|level| (t, level))) {
        let bytes = module.compile(&Options::new(target, level)).unwrap().emit(Emit::Object);
        let bytes = bytes.unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let (format, prefix) = match (target.system(), target.architecture()) {
            (System::MacOs, _) => (BinaryFormat::MachO, "_"),
            (System::Windows, Architecture::X86) => (BinaryFormat::Coff, "_"),
            (System::Windows, _) => (BinaryFormat::Coff, ""),
            _ => (BinaryFormat::Elf, ""),
        };
        let architecture = match target.architecture() {
            Architecture::X86_64 => object::Architecture::X86_64,
            Architecture::X86 => object::Architecture::I386,
            Architecture::AArch64 => object::Architecture::Aarch64,
            Architecture::Arm => object::Architecture::Arm,
            _ => object::Architecture::Riscv64,
        };
        assert_eq!((file.format(), file.architecture()), (format, architecture), "{target}");
        let symbol = |name| file.symbol_by_name(&format!("{prefix}{name}")).expect(name);
        assert!(symbol(export).is_global() && symbol(export).is_definition(), "{target}");
        assert!(symbol(milkwood_runtime::abi::ENTER).is_undefined(), "{target}");
    }
}

#[test]
fn other_systems_get_the_frames_that_their_abis_require() {
    let emit = |triple: &str, form| {
        let options = Options::new(triple.parse().unwrap(), Level::O2);
        sample().compile(&options).unwrap().emit(form).unwrap()
    };
    let windows = emit("x86_64-pc-windows-msvc", Emit::Object);
    assert!(object::File::parse(&*windows).unwrap().section_by_name(".pdata").is_some());

    let apple = String::from_utf8(emit("aarch64-apple-darwin", Emit::Assembly)).unwrap();
    let callers = apple.split("-- Begin function").filter(|code| code.contains("\tbl\t"));
    let sets_x29 = |code: &str| code.contains("mov\tx29, sp") || code.contains("add\tx29, sp");
    assert_eq!(callers.map(sets_x29).reduce(|a, b| a && b), Some(true), "{apple}");
}

#[test]
fn other_systems_get_no_programs() {
    for target in Target::OBJECTS_ONLY {
        let compilation = sample().compile(&Options::new(target, Level::O0)).unwrap();
        for form in [Emit::Executable, Emit::SharedLibrary, Emit::StaticLibrary] {
            assert!(matches!(compilation.emit(form), Err(Error::ObjectsOnly(_))));
        }
    }
}

#[test]
fn floats_use_the_baseline_unit_and_are_never_fused() {
    let expected = [
        ("x86-64-v3", "mulsd", "fmadd"),
        ("haswell", "mulsd", "fmadd"),
        ("neoverse-v2", "fmul\t", "fmadd"),
        ("cortex-a15", "vm", "vfma"),
        ("sifive-u74", "fmul.d", "fmadd"),
    ];
    for (target, (newer, multiply, fused)) in Target::RUNNABLE.into_iter().zip(expected) {
        for cpu in [None, Some(newer.to_owned())] {
            let options = Options { cpu, ..Options::new(target, Level::O2) };
            let assembly = sample().compile(&options).unwrap().text(Emit::Assembly).unwrap();
            assert!(assembly.contains(multiply) && !assembly.contains(fused), "{assembly}");
        }
    }
}

#[test]
fn only_llvm_19_refuses_arm() {
    let outcome =
        sample().compile(&Options::new("arm-linux-gnueabihf".parse().unwrap(), Level::O0));
    assert_eq!(matches!(outcome, Err(Error::Unsupported(_))), cfg!(feature = "llvm19"));
}
