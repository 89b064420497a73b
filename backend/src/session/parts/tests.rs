//! Verifying one entry must refuse just what compiling it as a part does.

use crate::{Builtin, ConstId, Constant, Error, Level, Module, Options, Signature, Target};

const FIRST: &str = "class <node> { @next }
sealed class <leaf>
var @count = 1
generic @size(object) { @size-any }
func @size-any(%x) -> object {\n return 0\n}
generic @twice(object) { @twice-integer }
func @twice-integer(%x: <integer>) -> object {\n return %x\n}
func @handle(%cause, %value, %detail) {\n return\n}";

/// What the entries can use of the first one.
#[derive(Clone, Copy)]
struct Earlier {
    too_large: ConstId,
    no_type: ConstId,
}

type Build = fn(&mut Module, Earlier);

fn function(module: &Module, name: &str) -> crate::FuncId {
    let crate::ir::Definition::Function(id) = module.names[name] else { panic!("{name}") };
    id
}

fn add_method(module: &mut Module, generic: &str, types: &[Builtin]) -> crate::FuncId {
    let crate::ir::Definition::Generic(generic) = module.names[generic] else { panic!() };
    let types = Vec::from_iter(types.iter().map(|&it| module.class_type(it)));
    let name = module.fresh_name("method");
    let method = module.function(&name, Signature::taking(types));
    module.define(method, |_, arguments| arguments[0]);
    module.add_method(generic, method);
    method
}

fn parse(module: &mut Module, text: &str) {
    module.parse_more("entry.mw", text).unwrap();
}

const SOUND: [Build; 6] = [
    |_, _| {},
    |m, _| parse(m, "class <branch>(<node>)\nfunc @f() -> object {\n return <branch>(1)\n}"),
    |m, _| _ = add_method(m, "size", &[Builtin::Object]),
    |m, _| _ = add_method(m, "twice", &[Builtin::String]),
    |m, _| m.forbid_inlining(function(m, "size-any")),
    |m, _| {
        m.forget_top_level("x");
        m.define_top_level("x", ConstId::TRUE);
    },
];

const FLAWED: [Build; 13] = [
    |m, _| _ = m.function("bodiless", Signature::objects(0)),
    |m, _| parse(m, "class <twig>(<leaf>)"),
    |m, _| {
        let class = m.class("<circle>", &[]);
        m.set_superclasses(class, &[class]);
    },
    |m, earlier| _ = m.define_top_level("x", earlier.too_large),
    |m, earlier| {
        let union = m.constant(Constant::Union([earlier.no_type].into()));
        m.variable("v", union);
    },
    |m, _| {
        let word = m.constant(Constant::Word(1));
        m.define_top_level("x", word);
    },
    |m, _| _ = add_method(m, "size", &[Builtin::Object; 2]),
    |m, _| _ = [(); 2].map(|()| add_method(m, "size", &[Builtin::String])),
    |m, _| _ = add_method(m, "twice", &[Builtin::Integer]),
    |m, _| m.add_initialiser(function(m, "size-any")),
    |m, _| m.set_error_function(function(m, "handle")),
    |m, _| m.make_abstract(Builtin::Vector.into()),
    |m, _| m.seal_method(function(m, "size-any")),
];

#[test]
fn an_entry_is_judged_as_a_part_is() {
    let options = Options { separate: true, ..Options::new(Target::X86_64_LINUX, Level::O1) };
    let text = |outcome: Result<(), Error>| outcome.map_err(|error| error.to_string());
    let judge = |module: &mut Module| {
        let verdict = text(module.verify_entry(options.target.word_size()));
        assert_eq!(verdict, text(module.compile(&options).map(drop)));
        verdict
    };
    let mut module = Module::new();
    module.set_checkpoint();
    module.begin_part("first");
    parse(&mut module, FIRST);
    module.seal_method(function(&module, "twice-integer"));
    module.top_level("x");
    let too_large = module.constant(Constant::Integer(i64::MAX));
    let no_type = module.constant(Constant::Union([ConstId::TRUE].into()));
    judge(&mut module).unwrap();
    module.commit();
    module.end_part();

    for (number, sound) in SOUND.into_iter().enumerate() {
        for (index, build) in FLAWED.into_iter().chain([sound]).enumerate() {
            module.set_checkpoint();
            module.begin_part(&format!("entry-{number}"));
            build(&mut module, Earlier { too_large, no_type });
            let verdict = judge(&mut module);
            assert_eq!(verdict.is_ok(), index == FLAWED.len(), "{number}, {index}: {verdict:?}");
            if verdict.is_err() {
                module.roll_back();
            }
        }
        module.commit();
        module.end_part();
    }
}
