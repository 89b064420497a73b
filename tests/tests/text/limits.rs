//! The stated limits: what is just within one passes, and what is beyond gets a short refusal.

use crate::{diagnostics, mistakes_in, parse};
use milkwood::{Builtin, Constant, Module, Problem, Target};

#[track_caller]
fn refused(text: &str, message: &str) {
    let first = mistakes_in(text, Target::host()).remove(0);
    assert_eq!((first.problem, &*first.message), (Problem::Limit, message));
    assert!(first.place.is_some() && first.to_string().len() < 1000);
}

#[track_caller]
fn limit(most: usize, message: &str, text: impl Fn(usize) -> String) {
    assert_eq!(diagnostics(parse(&text(most)).verify()), []);
    refused(&text(most + 1), message);
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn nesting() {
    const MESSAGE: &str = "constants nest at most 100 deep";
    for (open, close) in [("#[", "]"), ("union(", ")"), ("singleton(", ")"), ("<vector>()[", "]")] {
        let nested = |n| format!("var @v = {}<type>{}", open.repeat(n - 1), close.repeat(n - 1));
        limit(100, MESSAGE, nested);
        refused(&nested(200_000), MESSAGE);
    }
    let brackets = format!("func @f() {{ invoke {}", "(".repeat(200_000));
    assert_eq!(mistakes_in(&brackets, Target::host())[0].message, "expected a value, found `(`");
}

#[test]
fn types_that_nest_through_names() {
    let chain = |n, width| {
        let link = |n| format!("const @t{} = union({})", n + 1, list(width, |_| format!("@t{n}")));
        format!("const @t0 = <type>\n{}var @v = @t{n}", lines(n, link))
    };
    limit(11, "a type has at most 4096 parts", |n| chain(n, 2));
    refused(&chain(80, 2), "a type has at most 4096 parts");
    refused(&chain(10_000, 1), "types nest at most 100 deep");
}

#[test]
fn a_deep_type_through_the_api() {
    let mut module = Module::new();
    let class = module.class_type(Builtin::Integer);
    let deep = (0..200_000).fold(class, |ty, _| module.constant(Constant::Union([ty].into())));
    module.variable("v", deep);
    assert_eq!(diagnostics(module.verify())[0].message, "types nest at most 100 deep");
}

#[test]
fn arguments_and_values() {
    let objects = |n| list(n, |_| "%x".into());
    let function = |code: String| format!("func @f(%x) -> values {{ {code} }}");
    limit(65_536, "there can be at most 65536 arguments", |n| {
        function(format!("tail invoke %x({})", objects(n)))
    });
    limit(65_536, "there can be at most 65536 values", |n| {
        function(format!("return {}", objects(n)))
    });
}

#[test]
fn slots_and_ancestors() {
    limit(65_536, "`<c>` has more than 65536 slots", |n| {
        format!("class <c> {{ {} }}", list(n, |n| format!("@s{n}")))
    });
    let chain = |n| format!("class <0>\n{}", lines(n - 1, |n| format!("class <{}>(<{n}>)", n + 1)));
    limit(1000, "the class `<1000>` has more than 1000 ancestors", chain);
    refused(&chain(20_000), "the class `<1000>` has more than 1000 ancestors");
}

#[test]
fn control_flow_nests_without_limit() {
    const DEPTH: usize = 20_000;
    let enter = lines(DEPTH, |n| format!("in{n}: wind %x\njump in{}", n + 1));
    let leave = lines(DEPTH, |n| format!("in{}: unwind\njump in{}", DEPTH + n, DEPTH + n + 1));
    let text = format!("func @f(%x) {{\n{enter}{leave}in{}: return }}", 2 * DEPTH);
    assert_eq!(diagnostics(parse(&text).verify()), []);
}
