//! A host's names stay data, all the way to a running program.

use crate::{diagnostics, parse};
use milkwood::{
    Builder, Cause, Constant, Emit, FuncId, Level, Module, Narrow, Options, Representation,
    Signature, Target,
    Type::{Pointer, Word},
    Value,
};
use milkwood_tests::{Runner, Setup, Source};
use object::{Object, ObjectSymbol, read::archive::ArchiveFile};

#[rustfmt::skip]
const SYMBOLS: &[&str] = &[
    "+", "<point>", "a\"b", "a\\b", "a_b", "a b", "a,b", "a;b", "a#2", "-o", "$x", "%s", "*/", "1", "é",
    "e\u{301}", "日本", "name", "Name", "NAME", "rax", "mw.+", "mw..signal", "mw.a_b.1", "int",
];

/// Names that only a module's own definitions can have.
#[rustfmt::skip]
const PRIVATE: &[&str] = &[
    "", "a\0b", "a\nb", "a@b", "\u{1}a", ".text", ".L0", ".signal", "+.entry", "malloc", "memcpy",
    "mw_enter", "llvm.trap", "_start",
];

/// A program and its output. `define` stores a number under each name, and fetches it back.
fn program(
    names: &[&str],
    define: impl Fn(&mut Builder, &str, Value) -> Value,
) -> (Source, String) {
    let mut module = Module::new();
    let printf = Signature::new([Pointer], [Narrow::I32]).with_rest();
    let printf = module.c_function("printf", printf);
    let main = module.export("main", Signature::objects(0).returning_nothing());
    module.define(main, |b, _| {
        let format = b.c_string("%ld ").into();
        for (number, name) in (0..).zip(names) {
            let found = define(b, name, Value::word(number));
            b.call(printf, &[format, found]);
        }
    });
    let output = (0..names.len()).map(|number| format!("{number} ")).collect();
    (Source::new("names.mw", module.to_string()), output)
}

fn assert_runs((source, output): (Source, String), runners: Vec<Runner>) {
    for runner in runners {
        // The optimiser would leave no names to collide.
        let program = runner.prepare(&source, Level::O0).unwrap_or_else(|error| panic!("{error}"));
        let outcome = program.run(&Setup::default()).unwrap();
        assert_eq!((&*outcome.output, &*outcome.errors), (&*output, ""), "{runner}");
    }
}

fn constant_function(b: &mut Builder, function: FuncId, n: Value) -> Value {
    b.define(function, |_, _| n);
    let object = b.constant(Constant::Function(function));
    // Through a variable, so that it needs an entry too.
    let holder = b.fresh_name("holder");
    let holder = b.variable(&holder, object);
    let object = b.read(holder);
    b.call(object, &[]);
    b.call(function, &[])
}

#[test]
fn functions() {
    let program = program(&[SYMBOLS, PRIVATE].concat(), |b, name, n| {
        let function = b.function(name, Signature::objects(0).returning([Word]));
        constant_function(b, function, n)
    });
    assert_runs(program, Runner::selected());
}

#[test]
fn exports() {
    let program = program(SYMBOLS, |b, name, n| {
        let function = b.export(name, Signature::objects(0).returning([Word]));
        constant_function(b, function, n)
    });
    let object = parse(&program.0.text).compile(&Options::default()).unwrap().emit(Emit::Object);
    let object = object.unwrap();
    let object = object::File::parse(&*object).unwrap();
    for name in SYMBOLS {
        let is_it = |symbol: object::Symbol| symbol.is_global() && symbol.name() == Ok(name);
        assert!(object.symbols().any(is_it), "{name}");
    }
    assert_runs(program, Runner::selected());
}

#[test]
fn variables_arrays_and_classes() {
    let names = [SYMBOLS, PRIVATE].concat();
    let variables = program(&names, |b, name, n| {
        let zero = b.constant(Constant::Word(0));
        let variable = b.variable(name, zero);
        b.write(variable, n);
        b.read(variable)
    });
    let arrays = program(&names, |b, name, n| {
        let array = b.array(name, Representation::U8, 1);
        let (array, zero) = (b.constant(Constant::Address(array)).into(), Value::word(0));
        b.op("c-unsigned-char-at-setter", &[n, array, zero, zero]);
        b.op("c-unsigned-char-at", &[array, zero, zero])
    });
    let classes = program(&names, |b, name, n| {
        let class = b.class(name, &[]);
        let slot = b.slot(class, &format!("{name}'s"), Representation::Word);
        let instance = b.make(class, &[(slot, n)], &[]);
        b.load(instance, slot)
    });
    for program in [variables, arrays, classes] {
        assert_runs(program, vec![Runner::Linked(Target::host())]);
    }
}

#[test]
fn an_internal_function_may_be_called_main() {
    let mut module = Module::new();
    let main = module.function("main", Signature::objects(0));
    module.define(main, |b, _| b.signal(Cause::Overflow, Value::FALSE, Value::FALSE));
    let start = module.export("start", Signature::objects(0));
    module.define(start, |b, _| b.call(main, &[]));
    let options = Options::new(Target::host(), Level::O0);
    let object = module.compile(&options).unwrap().emit(Emit::Object).unwrap();
    let object = object::File::parse(&*object).unwrap();
    assert!(object.symbol_by_name("start").is_some() && object.symbol_by_name("main").is_none());
}

#[test]
fn no_export_replaces_what_the_runtime_calls() {
    let module = parse("export func @f(%x) -> object { %v = new <vector>(%x)\nreturn %v }");
    let library = module.compile(&Options::default()).unwrap().emit(Emit::StaticLibrary);
    let library = library.unwrap();
    let mut needed = Vec::new();
    for member in ArchiveFile::parse(&*library).unwrap().members() {
        let object = object::File::parse(member.unwrap().data(&*library).unwrap()).unwrap();
        let undefined = object.symbols().filter(|it| it.is_undefined() && it.is_global());
        needed.extend(undefined.map(|symbol| symbol.name().unwrap()));
    }
    assert!(needed.contains(&"mmap"));
    for ordinary in ["access", "open", "read", "write", "close", "log", "time", "__divide"] {
        assert!(parse(&format!("export array @{ordinary}: u8[1]")).verify().is_ok(), "{ordinary}");
    }
    needed.extend(["__divdi3", "__aeabi_ldivmod", "__floattidf"]);
    let is_accepted = |name: &&str| parse(&format!("export array @{name}: u8[1]")).verify().is_ok();
    needed.retain(is_accepted);
    assert!(needed.is_empty(), "the verifier lets a module replace {needed:?}");
}

#[test]
fn no_export_replaces_what_a_primitive_calls() {
    let mistakes = |operation| {
        let code = format!("export func @sin(%x: f64) -> f64 {{ %y = {operation} %x\nreturn %y }}");
        let options = Options::new("x86_64-unknown-freebsd".parse().unwrap(), Level::O2);
        diagnostics(parse(&code).compile(&options).unwrap().emit(Emit::Object))
    };
    assert_eq!(mistakes("double-float-cos"), []);
    assert_eq!(
        mistakes("double-float-sin")[0].message,
        "`@sin` cannot be exported: it would replace the C library's, which a primitive of this \
         module uses"
    );
}

#[test]
fn an_external_array_may_have_the_name_of_what_a_primitive_calls() {
    let [address, call] = ["call @use(@sinf64)", "%y = double-float-sin %x"];
    for (first, second) in [(address, call), (call, address)] {
        let text = format!(
            "extern array @sinf64\nextern func @use(pointer)
            export func @f(%x: f64) -> f64 {{ {first}\n{second}\nreturn %y }}"
        );
        let object = parse(&text).compile(&Options::default()).unwrap().emit(Emit::Object).unwrap();
        let object = object::File::parse(&*object).unwrap();
        let names = object.symbols().map(|symbol| symbol.name().unwrap());
        assert_eq!(names.filter(|name| name.starts_with("sin")).collect::<Vec<_>>(), ["sinf64"]);
    }
}
