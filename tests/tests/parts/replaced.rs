//! Whole and separate builds agree on which method replaces which.

use crate::separately;
use milkwood::{Builtin, Constant, Jit, Level, Module, Options, Signature, Target, Value};

const CLASSES: &str = "class <a>\nclass <b>\nclass <below-a>(<a>)\n";

fn method(n: usize, ty: &str) -> String {
    format!("func @m{n}(%x: {ty}) -> object {{\n  return {n}\n}}\n")
}

fn answer(parts: &[Module], options: &Options) -> Option<isize> {
    let jit = Jit::new();
    parts.iter().for_each(|part| jit.load(&part.compile(options).unwrap()).unwrap());
    let ask = jit.function::<fn() -> milkwood::Handle>("ask").unwrap();
    // SAFETY: the modules use no unchecked primitive and no C function.
    unsafe { ask.call() }.ok().map(|answer| answer.as_integer().unwrap() as isize)
}

#[test]
fn a_later_method_replaces_one_for_the_same_types_however_they_are_written() {
    for (old, new, argument, expected) in [
        ("union(<a>, <b>)", "union(<b>, <a>)", "<a>()", Some(2)),
        ("<a>", "union(<below-a>, union(<a>, <a>))", "<a>()", Some(2)),
        ("object", "union(<object>, singleton(1))", "1", Some(2)),
        ("range(#f, #f)", "<integer>", "1", Some(2)),
        ("<class>", "subclass(<object>)", "<a>", Some(2)),
        ("union(singleton(1), range(0, 5))", "range(0, 5)", "1", Some(2)),
        ("<below-a>", "union(<a>)", "<below-a>()", Some(1)),
        ("range(0, 1)", "range(1, 2)", "1", None),
    ] {
        let methods = method(1, old) + &method(2, new);
        let ask = format!("export func @ask() -> object {{\n  tail invoke @g({argument})\n}}");
        for (own, added) in [("{ @m1 }", "@m2"), ("{ @m1, @m2 }", ""), ("", "@m1, @m2")] {
            let text = format!("part @first\n{CLASSES}generic @g(object) {own}\n{methods}");
            let first = Module::parse("first.mw", &text).unwrap();
            let mut both = first.clone();
            let added = if added.is_empty() { "" } else { &format!("methods @g {{ {added} }}") };
            both.parse_more("second.mw", &format!("part @second\n{added}\n{ask}")).unwrap();
            let printed = Module::parse("printed.mw", &both.to_string()).unwrap();
            let whole = Options::new(Target::host(), Level::O0);
            let answers = [
                answer(&[first, both.clone()], &separately(Target::host(), Level::O0)),
                answer(&[both], &Options::default()),
                answer(&[printed], &whole),
            ];
            assert_eq!(answers, [expected; 3], "{old} and {new}, with {own:?} first");
        }
    }
}

#[test]
fn superclasses_may_be_set_after_the_methods_are_added() {
    let mut module = Module::new();
    let [above, below] = ["<above>", "<below>"].map(|name| module.class(name, &[]));
    let types = [above, below].map(|class| module.class_type(class));
    let generic = module.generic("g", Signature::objects(1));
    for (name, ty) in [("old", types[0]), ("new", module.constant(Constant::Union(types.into())))] {
        module.begin_part(name);
        let method = module.function(name, Signature::taking([ty]));
        module.define(method, |_, _| Value::TRUE);
        module.add_method(generic, method);
    }
    module.set_superclasses(below, &[above, Builtin::Object.into()]);
    assert!(module.to_string().contains("generic @g(object) { @new }"), "{module}");
}
