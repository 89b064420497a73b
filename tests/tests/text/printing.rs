//! What is printed reads back, verifies, and prints the same again.

use crate::{EVERYTHING, parse};
use milkwood::{
    Builtin, Callee, Cause, ConstId, Constant, Elements, Emit, Module, Options, Representation,
    Signature, Type::Word, Value,
};

fn assert_round_trip(module: &Module) {
    module.verify().unwrap_or_else(|error| panic!("{error}"));
    let text = module.to_string();
    let again = parse(&text);
    again.verify().unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(again.to_string(), text);
}

#[test]
fn every_construct_prints_as_it_was_written() {
    let module = parse(EVERYTHING);
    assert_eq!(module.to_string(), EVERYTHING);
    assert_round_trip(&module);
}

/// A module that uses each helper of the builder.
fn built() -> Module {
    let mut module = Module::new();
    let file = module.file("a \"host\".src", None);
    let place = module.place(file, 3, 4);
    module.at(place);
    let row = module.class("<row>", &[]);
    let fill = module.slot(row, "fill", Representation::Word);
    let cells = module.repeated_slot(row, "cells", Representation::Object);
    let ring = module.object("ring", Builtin::Vector.into());
    let itself = module.constant(Constant::Object(ring));
    let twice = module.string("used twice");
    module.fill_object(ring, &[], Elements::Constants([itself, twice, twice].into()));
    let depth = module.variable("depth", ConstId::UNBOUND);

    let size = module.generic("size", Signature::objects(1).with_rest());
    let (row_type, by) = (module.class_type(row), module.symbol("by"));
    let method = Signature::taking([row_type]).with_keywords(vec![by], false);
    let method = module.function("size of a row", method);
    module.define(method, |b, parameters| {
        let (next, is_given) = (b.next_method(), b.is_bound(parameters[1]));
        b.if_else(is_given, |b| b.tail_call(next, parameters), |b| b.values(parameters))
    });
    module.add_method(size, method);
    let size = module.constant(Constant::Generic(size));

    let main = module.export("work", Signature::objects(1).returning([Word]));
    module.define(main, |b, parameters| {
        let x = parameters[0];
        let (count, last) = (b.mutable("count", Value::word(0)), b.mutable("last", x));
        let names = [("even?", Signature::objects(1)), ("odd?", Signature::objects(1))];
        let parity = b.closures(&names, |b, index, both, n| {
            b.set(last, n[0]);
            b.tail_call(both[1 - index], n)
        });
        let made = b.make_filled(row, &[(fill, Value::word(1))], Value::word(2), itself.into());
        let result = b.block(|b, exit| {
            b.bind(depth, made, |b| b.call_values(Callee::Apply(parity[0]), &[exit, x]))
        });
        let more = b.rest(result, 1);
        b.store_element(made, cells, Value::word(0), more);
        b.while_loop(
            x,
            |_, x| x,
            |b, x| {
                let n = b.get(count);
                let [zero, other] = [b.label(), b.label()];
                b.protect(|b| b.switch(n, &[(0, zero)], other), |b| _ = b.read(depth));
                b.enter::<()>(zero);
                b.signal(Cause::Overflow, x, Value::integer(1));
                b.enter::<()>(other);
                let n = b.op("machine-word-add", &[n, Value::word(1)]);
                b.set(count, n);
                b.call(size, &[made, by.into(), x])
            },
        );
        b.get(count)
    });
    module
}

#[test]
fn a_built_module_reads_back() {
    assert_round_trip(&built());
}

#[test]
fn the_api_declares_what_the_modifiers_do() {
    let mut module = Module::new();
    let class = module.class("<leaf>", &[]);
    module.seal_class(class);
    module.constant_array("digits", Representation::U8, Elements::Bytes(b"01"[..].into()));
    module.c_global("environ");
    let text =
        "sealed class <leaf>\n\nreadonly array @digits: u8[2] = \"01\"\nextern array @environ\n";
    assert_eq!(module.to_string(), text);
    assert_round_trip(&module);
}

#[test]
fn an_optimised_module_reads_back() {
    let text = built().compile(&Options::default()).unwrap().text(Emit::Ir).unwrap();
    assert_round_trip(&parse(&text));
}

#[test]
fn deep_constants_read_back() {
    let mut module = Module::new();
    let list = (0..5000).fold(ConstId::FALSE, |tail, _| module.vector(&[ConstId::TRUE, tail]));
    module.variable("list", list);
    assert_round_trip(&module);
}
