//! A host's mistakes through the API are typed errors. No check depends on debug assertions.

use crate::diagnostics;
use milkwood::{
    Builder, ConstId, Constant, Elements, Module, Options, Problem, Problem::*, Representation,
    Signature, Type::Word, Value,
};

#[track_caller]
fn refused(problem: Problem, message: &str, build: impl FnOnce(&mut Module)) {
    let mut module = Module::new();
    build(&mut module);
    let found = diagnostics(module.verify());
    let first = found.first().map(|first| (first.problem, first.message.lines().next().unwrap()));
    assert_eq!(first, Some((problem, message)));
    assert_eq!(diagnostics(module.compile(&Options::default())), found);
}

fn define(module: &mut Module, name: &str, build: impl FnOnce(&mut Builder, Value)) {
    let function = module.function(name, Signature::objects(1));
    module.define(function, |b, parameters| build(b, parameters[0]));
}

#[track_caller]
fn refused_code(problem: Problem, message: &str, build: impl FnOnce(&mut Builder, Value)) {
    refused(problem, message, |module| define(module, "f", build));
}

/// What `make` returns in the first function of `module`.
fn smuggled<T>(module: &mut Module, make: impl FnOnce(&mut Builder, Value) -> T) -> T {
    let mut made = None;
    define(module, "first", |b, x| made = Some(make(b, x)));
    made.unwrap()
}

#[test]
fn a_value_label_or_variable_of_another_function() {
    const VALUE: &str = "a value belongs to another function";
    refused(Undefined, VALUE, |module| {
        let value = smuggled(module, |_, x| x);
        define(module, "f", |b, _| _ = b.ret(&[value]));
    });
    // Here the two functions have the same id.
    let value = smuggled(&mut Module::new(), |_, x| x);
    refused_code(Undefined, VALUE, |b, _| _ = b.ret(&[value]));
    refused_code(Undefined, VALUE, |b, _| {
        let mut inner = Value::FALSE;
        b.closure("inner", Signature::objects(1), |_, x| inner = x[0]);
        b.ret(&[inner]);
    });
    refused(Undefined, "a variable belongs to another function", |module| {
        let variable = smuggled(module, |b, x| b.mutable("v", x));
        define(module, "f", |b, x| b.set(variable, x));
    });
    refused_code(Structure, "a label is used outside its function or cleanup", |b, _| {
        let outer = b.label();
        b.block(|b, _| b.jump(outer, ()));
    });
}

#[test]
fn a_value_or_variable_of_one_arm() {
    refused_code(Undefined, "a value is not defined on every path to this use", |b, x| {
        let mut result = x;
        b.when(x, |b| result = b.call(x, &[]));
        b.ret(&[result]);
    });
    refused_code(Undefined, "`%v` is not defined on every path to this use", |b, x| {
        let mut variable = None;
        b.when(x, |b| variable = Some(b.mutable("v", x)));
        b.get(variable.unwrap());
    });
    refused_code(Undefined, "a value comes from code that never runs", |b, x| {
        let mut never = x;
        b.when(x, |b| never = b.ret(&[]));
        b.ret(&[never]);
    });
}

#[test]
fn unfinished_control_flow() {
    let unended = "the code before a label does not end in a jump, a branch or a return";
    refused_code(Structure, unended, |b, _| {
        let label = b.label();
        b.enter(label)
    });
    refused_code(Structure, "a label is jumped to but never entered", |b, _| {
        let label = b.label();
        b.jump(label, ());
    });
    refused_code(Duplicate, "a label is entered twice", |b, _| {
        let label = b.label();
        for _ in 0..2 {
            b.jump(label, ());
            b.enter::<()>(label);
        }
    });
    refused_code(Type, "the target takes 1 argument, not 0", |b, _| {
        let label = b.label();
        b.jump(label, ());
        b.enter::<Value>(label);
    });
    refused(Undefined, "`@f` is declared but has no body", |module| {
        module.function("f", Signature::objects(0));
    });
}

#[test]
fn duplicate_names_and_bodies() {
    refused(Duplicate, "`f` is defined twice", |module| {
        define(module, "f", |_, _| ());
        module.class("f", &[]);
    });
    refused(Duplicate, "`f` is declared with other types", |module| {
        module.c_function("f", Signature::new([Word], [Word]));
        module.c_function("f", Signature::new([Word, Word], [Word]));
    });
    refused(Duplicate, "`@f` has a body already", |module| {
        let f = module.function("f", Signature::objects(0));
        module.define(f, |b, _| b.define(f, |_, _| ()));
    });
    refused(Duplicate, "`@f` is a C function", |module| {
        let f = module.c_function("f", Signature::new([Word], [Word]));
        module.define(f, |_, n| n[0]);
    });
}

#[test]
fn wrong_types_and_names() {
    refused_code(Type, "the variable `v` holds an object, not a word", |b, x| {
        let variable = b.mutable("v", x);
        b.set(variable, Value::word(1));
    });
    refused_code(Type, "argument 1 of the target must be an object, not a word", |b, x| {
        b.if_else(x, |_| x, |_| Value::word(1));
    });
    refused_code(Type, "a closure captures multiple values; take the first", |b, x| {
        let all = b.call_values(x, &[]);
        b.closure("inner", Signature::objects(0), |_, _| all);
    });
    refused(Limit, "18446744073709551616 does not fit a word on any target", |module| {
        let word = module.constant(Constant::Word(1 << 64));
        module.variable("v", word);
    });
    refused_code(Undefined, "there is no primitive `id`", |b, x| _ = b.op("id", &[x, x]));
    refused_code(Duplicate, "`<box>` gets two values for `@contents`", |b, x| {
        let class = b.class("<box>", &[]);
        let slot = b.slot(class, "contents", Representation::Object);
        b.make(class, &[(slot, x), (slot, x)], &[]);
    });
}

#[test]
fn ids_of_another_module() {
    let mut other = Module::new();
    define(&mut other, "first", |_, _| ());
    let function = other.function("second", Signature::objects(0));
    let class = other.class("<c>", &[]);
    let slot = other.slot(class, "s", Representation::Object);
    let variable = other.variable("v", ConstId::FALSE);
    let generic = other.generic("g", Signature::objects(0));
    let array = other.array("a", Representation::U8, 1);
    let object = other.object("o", class);
    let constant = other.symbol("symbol");
    let file = other.file("file", None);
    let place = other.place(file, 1, 1);

    let foreign = |what: &str, misuse: &dyn Fn(&mut Builder, Value)| {
        refused_code(Undefined, &format!("{what} belongs to another module"), misuse);
    };
    foreign("a function", &|b, _| _ = b.call(function, &[]));
    foreign("a function", &|b, _| b.define(function, |_, _| ()));
    foreign("a function", &|b, _| b.set_error_function(function));
    foreign("a class", &|b, _| _ = b.make(class, &[], &[]));
    foreign("a class", &|b, _| _ = b.class("<d>", &[class]));
    foreign("a class", &|b, _| _ = b.slot(class, "t", Representation::Word));
    foreign("a class", &|b, _| _ = b.instance(class, &[]));
    foreign("a class", &|b, _| _ = b.class_type(class));
    foreign("a slot", &|b, x| _ = b.load(x, slot));
    foreign("a slot", &|b, x| b.store_element(x, slot, Value::word(0), x));
    foreign("a variable", &|b, x| b.bind(variable, x, |_| ()));
    foreign("a generic function", &|b, _| b.seal_generic(generic));
    foreign("an array", &|b, _| b.export_array(array));
    foreign("an object", &|b, _| b.fill_object(object, &[], Elements::None));
    foreign("a constant", &|b, _| _ = b.ret(&[constant.into()]));
    foreign("a constant", &|b, _| _ = b.constant(Constant::Singleton(constant)));
    foreign("a file", &|b, _| _ = b.place(file, 1, 1));
    foreign("a place", &|b, _| b.at(place));

    let mut module = Module::new();
    assert_eq!(module.slots_of(class), []);
    assert_eq!(module.precedence_of(class).unwrap_err().problem, Undefined);
    assert!(module.diagnostic(Type, place, "a host's message").place.is_none());
    module.instance(class, &[]);
    assert_eq!(module.to_string(), "; error: a class belongs to another module\n");
}

#[test]
fn an_id_of_another_module_that_names_a_class_of_closures() {
    let class = Module::new().class("<c>", &[]);
    let changes: [&dyn Fn(&mut Module); 4] = [
        &|module| module.set_superclasses(class, &[]),
        &|module| module.make_abstract(class),
        &|module| _ = module.slot(class, "s", Representation::Object),
        &|module| _ = module.repeated_slot(class, "s", Representation::Object),
    ];
    for change in changes {
        refused(Structure, "the class of the closures of `@g` cannot be changed", |module| {
            define(module, "f", |b, _| _ = b.closure("g", Signature::objects(0), |_, _| ()));
            change(module);
        });
    }
    refused_code(Structure, "a class of closures cannot be renamed", |b, _| {
        b.closure("g", Signature::objects(0), |_, _| ());
        b.rename_class(class, "<d>");
    });
}

#[test]
fn a_mistake_quotes_the_hosts_source() {
    let mut module = Module::new();
    let file = module.file("sum.lisp", Some("(defun f (x)\n  (%add x 1))\n"));
    define(&mut module, "f", |b, x| {
        let place = b.place(file, 2, 3);
        b.at(place);
        b.name(x, "x");
        b.op("machine-word-add", &[x, Value::word(1)]);
    });
    assert_eq!(
        module.verify().unwrap_err().to_string(),
        "sum.lisp:2:3: error: operand 1 of `machine-word-add` must be a word, not an object
  in @f: %0 = machine-word-add %x, 1
2 |   (%add x 1))
  |   ^"
    );
}
