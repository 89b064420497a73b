//! What depends on an object's identity: comparisons, and ephemerons whose keys stay alive.

use crate::{
    scope::{Expression, Names, Scope, Statement},
    world::Sort,
};
use milkwood::{Builder, Builtin, FuncId, Signature, SlotId, Value};

pub const EXPRESSIONS: &[(usize, Expression)] = &[(2, through_ephemerons)];

pub const STATEMENTS: &[(usize, Statement)] = &[(4, compare)];

/// A function that makes a new object from its argument. That is never a float, or a function
/// without captures.
fn maker(s: &Scope, b: &mut Builder) -> FuncId {
    let name = b.fresh_name("maker");
    let maker = b.function(&name, Signature::objects(1));
    if s.c.one_in(3) {
        b.forbid_inlining(maker);
    }
    let closure = |b: &mut Builder, body: &dyn Fn(&mut Builder) -> Value| {
        b.closure("token", Signature::objects(0), |b, _| body(b))
    };
    b.define(maker, |b, p| match s.c.below(11) {
        0 | 1 => closure(b, &|_| p[0]),
        2 => closure(b, &|b| {
            b.op("not", p);
            Value::TRUE
        }),
        3 => closure(b, &|b| b.if_else(Value::FALSE, |_| p[0], |_| Value::TRUE)),
        4 => {
            let variable = b.mutable("constant", Value::integer(1));
            closure(b, &|b| b.get(variable))
        }
        5 => b.make(Builtin::Vector, &[], p),
        6 => {
            let name = b.fresh_name("<empty>");
            let class = b.class(&name, &[]);
            b.make(class, &[], &[])
        }
        7 => b.make(s.c.any(&s.world.classes).expect("there is a class").id, &[], &[]),
        8 => b.op("wrap-machine-word", &[Value::word(1)]),
        9 => b.op(s.c.pick(&["make-singleton", "make-weak-reference"]), p),
        _ => b.block(|_, exit| exit),
    });
    maker
}

/// The same object, by some way that the optimiser may or may not follow.
fn pass_on(s: &Scope, b: &mut Builder, object: Value) -> Value {
    match s.c.below(8) {
        0 => {
            let vector = b.make(Builtin::Vector, &[], &[object]);
            b.load_element(vector, SlotId::VECTOR_ELEMENT, Value::word(0))
        }
        1 => {
            let name = b.fresh_name("held");
            let variable = b.variable(&name, milkwood::ConstId::FALSE);
            b.write(variable, object);
            b.read(variable)
        }
        2 => {
            let getter = b.closure("getter", Signature::objects(0), |_, _| object);
            b.call(getter, &[])
        }
        3 => b.block(|b, exit| b.call(exit, &[object])),
        _ => object,
    }
}

/// Makes two objects in one place, often from equal arguments, and compares each with each.
fn compare(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let maker = maker(s, b);
    let first = if s.c.one_in(2) { Value::integer(1) } else { s.value(b, Sort::Any) };
    let second = s.c.pick(&[first, first, Value::integer(2)]);
    let [x, y] = if s.c.one_in(3) {
        let more = |b: &mut Builder, [_, older]: [Value; 2]| b.op("not", &[older]);
        b.while_loop([Value::FALSE; 2], more, |b, [last, _]| [b.call(maker, &[first]), last])
    } else {
        [first, second].map(|argument| b.call(maker, &[argument]))
    };
    let condition = s.value(b, Sort::Boolean);
    let either = b.if_else(condition, |_| x, |_| y);
    for pair in [[x, y], [x, x], [either, y]] {
        let pair = pair.map(|object| pass_on(s, b, object));
        let answer = match s.c.below(5) {
            0 => {
                let ty = b.op("make-singleton", &pair[..1]);
                b.is(pair[1], ty)
            }
            _ => b.op(s.c.pick(&["id?", "id?", "not-id?", "equivalent?"]), &pair),
        };
        s.world.support.print_line(b, answer);
    }
    Some(())
}

/// The value waits at the end of a chain of ephemerons, of whose keys only the first is held.
fn through_ephemerons(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    sort.is_object().then(|| {
        let (maker, root) = (maker(s, b), s.value(b, Sort::Any));
        let link = b.call(maker, &[root]);
        let value = s.value(b, sort);
        let last = b.op("make-ephemeron", &[link, value]);
        let first = b.op("make-ephemeron", &[root, link]);
        s.statements(b, 1);
        if s.c.one_in(2) {
            let value = s.value(b, sort);
            b.op("ephemeron-value-setter", &[value, last]);
        }
        if s.c.one_in(2) {
            b.op("collect-garbage", &[]);
        }
        let keys = [b.op("ephemeron-key", &[last]), b.op("ephemeron-value", &[first])];
        for answer in [b.op("id?", &keys), b.op("ephemeron-broken?", &[first])] {
            s.world.support.print_line(b, answer);
        }
        let value = b.op("ephemeron-value", &[last]);
        [root, first].into_iter().for_each(|object| _ = b.op("keep-alive", &[object]));
        value
    })
}
