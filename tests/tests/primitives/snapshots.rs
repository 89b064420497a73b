//! The LLVM IR of each primitive, as the lowering makes it at `-O0`.

use milkwood::{
    Constant, Emit, FuncId, Level, Module, Options, Signature, Target, Type, Value,
    primitives::{Descriptor, Kind, Table},
};

/// Words of the IR that belong to the calling convention.
const CONVENTION: [&str; 3] = ["fastcc", "swiftself", "preserve_mostcc"];

/// A function that only calls `primitive`, with two arguments for any number of them. The result is
/// a caller of that, which keeps it apart from the code of an entry.
fn wrapper(module: &mut Module, primitive: &Descriptor) -> FuncId {
    let spread = |&(name, kind): &(_, Kind)| match kind {
        Kind::Rest => vec![("first", kind), ("second", kind)],
        _ => vec![(name, kind)],
    };
    let parameters: Vec<_> = primitive.parameters.iter().flat_map(spread).collect();
    let signature = Signature::taking(parameters.iter().map(|&(_, kind)| Type::from(kind)));
    let signature = match primitive.results[..] {
        [Kind::Rest] => signature,
        _ => signature.returning(primitive.results.iter().map(|&kind| Type::from(kind))),
    };
    let function = module.function(&format!("primitive-{}", primitive.name), signature.clone());
    module.define(function, |b, arguments| {
        for (&argument, (name, _)) in arguments.iter().zip(&parameters) {
            b.name(argument, name);
        }
        let results = b.op_results(&primitive.name, arguments);
        b.ret(&results);
    });
    let caller = module.function(&format!("caller-{}", primitive.name), signature);
    module.define(caller, |b, arguments| b.tail_call(function, arguments));
    caller
}

/// A module that reaches the wrapper of each primitive.
fn wrappers(family: &[&Descriptor]) -> Module {
    let mut module = Module::new();
    let functions = family.iter().map(|primitive| {
        let function = wrapper(&mut module, primitive);
        module.constant(Constant::Function(function))
    });
    let functions: Vec<_> = functions.collect();
    let all = Value::from(module.vector(&functions));
    let root = module.export("all", Signature::objects(0));
    module.define(root, |_, _| all);
    module
}

fn lowered(module: &Module, target: Target) -> String {
    let compilation = module.compile(&Options::new(target, Level::O0));
    compilation.and_then(|it| it.text(Emit::LoweredLlvm)).unwrap_or_else(|error| panic!("{error}"))
}

/// The code of the function that the IR calls `name`.
fn body(text: &str, name: &str) -> String {
    let heads = [format!("@mw.{name}("), format!("@\"mw.{name}\"(")];
    let is_head =
        |line: &str| line.starts_with("define") && heads.iter().any(|head| line.contains(head));
    let body = text.lines().skip_while(|line| !is_head(line)).skip(1);
    let body = body.take_while(|&line| line != "}").filter(|line| !matches!(*line, "" | "entry:"));
    let body: String = body.map(|line| essence(line) + "\n").collect();
    assert!(!body.is_empty(), "no code for {name}");
    body
}

/// A line without its comment, metadata, attribute group and calling convention.
fn essence(line: &str) -> String {
    let line = [" ; ", ", !", " #"].iter().fold(line, |line, end| line.split(end).next().unwrap());
    let words = line.trim_end().split(' ').filter(|word| !CONVENTION.contains(word));
    words.collect::<Vec<_>>().join(" ")
}

fn assert_snapshots(name: &str, module: &Module, excerpt: impl Fn(&str) -> String) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../../snapshots/primitives");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for target in [Target::I686_LINUX, Target::X86_64_LINUX] {
        let name = format!("{name}-{}", target.word_size().bits());
        settings.bind(|| insta::assert_snapshot!(name, excerpt(&lowered(module, target))));
    }
}

#[test]
fn every_family() {
    let table = Table::standard();
    let primitives: Vec<_> = table.iter().map(|(_, primitive)| primitive).collect();
    for family in primitives.chunk_by(|a, b| a.family == b.family) {
        assert_snapshots(family[0].family, &wrappers(family), |text| {
            let entries = family.iter().map(|primitive @ Descriptor { name, .. }| {
                let code = body(text, &format!("primitive-{name}"));
                format!("; {name}{}\n{code}", primitive.signature())
            });
            entries.collect::<Vec<_>>().join("\n")
        });
    }
}

#[test]
fn a_test_for_booleans() {
    let text = "func @is-boolean(%x) -> object {
      %answer = instance? %x, <boolean>
      return %answer
    }
    export func @root(%x) -> object {
      tail call @is-boolean(%x)
    }";
    let module = Module::parse("boolean.mw", text).unwrap();
    assert_snapshots("instance-boolean", &module, |text| body(text, "is-boolean"));
}
