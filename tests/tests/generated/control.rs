//! Branches, loops, multiple values, exits, cleanups and errors.

use crate::{
    scope::{Expression, Names, Scope, Statement},
    world::{Item, Sort},
};
use milkwood::{Builder, Callee, Cause, Value};

pub const EXPRESSIONS: &[(usize, Expression)] = &[
    (6, conditional),
    (3, type_case),
    (1, switch),
    (5, sequence),
    (3, fold),
    (3, multiple),
    (2, later_value),
    (3, block),
    (2, labelled),
    (2, protected),
    (1, bound),
    (2, handled),
];

pub const STATEMENTS: &[(usize, Statement)] = &[
    (5, when),
    (3, repeat),
    (4, discard),
    (3, receive),
    (8, exit),
    (4, jump),
    (2, early_return),
    (1, signal),
    (4, attempt),
];

fn conditional(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let condition = s.value(b, s.c.pick(&[Sort::Boolean, Sort::Boolean, Sort::Boolean, Sort::Any]));
    Some(b.if_else(condition, |b| s.values(b, sort), |b| s.values(b, sort)))
}

/// Both arms are likely to use the subject, which the test has narrowed.
fn type_case(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let wide = s.c.pick(&[Sort::Any, Sort::Any, Sort::Integer, s.sort().boxed()]);
    let (subject, (ty, narrow)) = (s.value(b, wide), s.world.type_within(&s.c, wide));
    let belongs = b.is(subject, ty);
    let (yes, no) = (s.with(subject, narrow), s.with(subject, wide));
    Some(b.if_else(belongs, |b| yes.values(b, sort), |b| no.values(b, sort)))
}

fn switch(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let subject = s.value(b, Sort::Word);
    let [first, second, otherwise, join] = [(); 4].map(|()| b.label());
    b.switch(subject, &[(0, first), (s.c.pick(&[1, -1]), second), (3, first)], otherwise);
    for label in [first, second, otherwise] {
        b.enter::<()>(label);
        let result = s.values(b, sort);
        b.jump(join, result);
    }
    Some(b.enter(join))
}

fn sequence(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    Some(s.statements(b, 3).values(b, sort))
}

/// Runs `step` a few times on two values, with the count in scope.
fn counted(
    s: &Scope,
    b: &mut Builder,
    initial: [Value; 2],
    step: impl FnOnce(Scope, &mut Builder, [Value; 2]) -> [Value; 2],
) -> [Value; 2] {
    let limit =
        if s.c.one_in(2) { Value::word(s.c.pick(&[2, 3, 5])) } else { s.value(b, Sort::Word) };
    let limit = b.op("machine-word-logand", &[limit, Value::word(7)]);
    let more = |b: &mut Builder, [i, ..]: [Value; 3]| b.op("machine-word-less-than?", &[i, limit]);
    let [_, x, y] = b.while_loop([Value::word(0), initial[0], initial[1]], more, |b, [i, x, y]| {
        b.call_results(s.world.support.tick, &[], 0);
        let count = b.op("box-integer", &[i]);
        let [x, y] = step(s.with(i, Sort::Word).with(count, Sort::Integer), b, [x, y]);
        [b.op("machine-word-add", &[i, Value::word(1)]), x, y]
    });
    [x, y]
}

/// The second value lags a round behind, so two objects of one allocation are alive at once.
fn fold(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let initial = [s.values(b, sort), s.value(b, sort)];
    let last = counted(s, b, initial, |s, b, [x, y]| {
        let first = b.first(x);
        [s.with(y, sort).with(first, sort).values(b, sort), first]
    });
    Some(s.c.pick(&last))
}

fn repeat(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    counted(s, b, [Value::FALSE; 2], |s, b, same| {
        s.statements(b, 3);
        same
    });
    Some(())
}

/// An expression of `sort`, and some more.
pub fn results(s: &Scope, b: &mut Builder, sort: Sort) -> Vec<Value> {
    let count = if s.c.one_in(30) { 0 } else { s.c.pick(&[1, 1, 1, 2, 2, 3, 6]) };
    (0..count).map(|i| s.value(b, if i == 0 || s.c.one_in(2) { sort } else { Sort::Any })).collect()
}

fn multiple(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    sort.is_object().then(|| match sort.item().filter(|_| s.c.one_in(3)) {
        Some(item) => {
            let vector = s.checked(b, Sort::Vector(item));
            if s.c.one_in(2) { b.spread(vector) } else { b.op("values", &[vector]) }
        }
        None => {
            let results = results(s, b, sort);
            b.values(&results)
        }
    })
}

fn later_value(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    (sort == Sort::Any).then(|| {
        let values = s.values(b, sort);
        b.nth(values, s.c.pick(&[1, 1, 2, 5]))
    })
}

/// The values wait for other statements before they are taken apart.
fn receive(s: &Scope, b: &mut Builder, names: &mut Names) -> Option<()> {
    let sort = s.sort().boxed();
    let values = s.values(b, sort);
    s.statements(b, 1);
    names.values.extend([(b.nth(values, 0), sort), (b.nth(values, 1), Sort::Any)]);
    names.values.push((b.rest(values, s.c.pick(&[0, 1])), Sort::Vector(Item::Any)));
    Some(())
}

fn block(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    sort.is_object().then(|| {
        b.block(|b, exit| {
            let mut inner = Scope { frame: None, ..s.clone() };
            inner.names.exits.push((exit, sort));
            // As a plain function, it may be stored and called after its block has ended.
            if let Some(item) = sort.item().filter(|_| s.c.one_in(3)) {
                inner.names.values.push((exit, Sort::Function(item)));
            }
            inner.statements(b, 3).values(b, sort)
        })
    })
}

fn exit(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let &(exit, sort) = s.c.any(&s.names.exits)?;
    sometimes(s, b, |b| match sort.item().filter(|_| s.c.one_in(5)) {
        Some(item) => {
            let arguments = [s.value(b, sort), s.value(b, Sort::Vector(item))];
            b.call(Callee::Apply(exit), &arguments[s.c.below(2)..]);
        }
        None => {
            let results = results(s, b, sort);
            b.call(exit, &results);
        }
    })
}

fn labelled(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let mut inner = s.clone();
    let (labels, label) = (&mut inner.frame.as_mut()?.labels, b.label());
    labels.push((label, sort));
    let result = inner.statements(b, 3).values(b, sort);
    b.jump(label, result);
    Some(b.enter(label))
}

fn jump(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let &(label, sort) = s.c.any(&s.frame.as_ref()?.labels)?;
    sometimes(s, b, |b| {
        let result = s.values(b, sort);
        b.jump(label, result);
    })
}

fn early_return(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    s.frame.as_ref()?;
    sometimes(s, b, |b| crate::calls::finish(s, b))
}

fn signal(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    sometimes(s, b, |b| {
        let (value, detail) = (s.value(b, Sort::Any), s.value(b, Sort::Any));
        b.signal(Cause::Sealed, value, detail);
    })
}

fn sometimes(s: &Scope, b: &mut Builder, then: impl FnOnce(&mut Builder)) -> Option<()> {
    let condition = s.value(b, Sort::Boolean);
    b.when(condition, then);
    Some(())
}

fn protected(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let cleanup = |b: &mut Builder| drop(Scope { frame: None, ..s.clone() }.statements(b, 2));
    Some(b.protect(|b| s.statements(b, 2).values(b, sort), cleanup))
}

fn bound(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let &(variable, held) = s.c.any(&s.world.variables)?;
    let value = s.value(b, held);
    Some(b.bind(variable, value, |b| s.statements(b, 2).values(b, sort)))
}

/// The values of `body`, or what the error function exits with.
pub fn handling(
    s: &Scope,
    b: &mut Builder,
    body: impl FnOnce(&Scope, &mut Builder) -> Value,
) -> Value {
    let inner = Scope { frame: None, ..s.clone() };
    b.block(|b, exit| b.bind(s.world.support.handler, exit, |b| body(&inner, b)))
}

fn handled(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    sort.is_object().then(|| {
        if s.c.one_in(2) {
            return handling(s, b, |s, b| s.values(b, sort));
        }
        b.block(|b, done| {
            handling(s, b, |s, b| {
                let value = s.value(b, sort);
                b.call(done, &[value])
            });
            Scope { frame: None, ..s.clone() }.values(b, sort)
        })
    })
}

fn attempt(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    handling(s, b, |s, b| {
        s.statements(b, 3);
        Value::FALSE
    });
    Some(())
}

fn when(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    sometimes(s, b, |b| drop(s.statements(b, 3)))
}

fn discard(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    s.values(b, s.sort());
    Some(())
}

pub fn show(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let named = s.names.values.iter().map(|&(_, sort)| sort);
    let named = named.chain(s.names.variables.iter().map(|&(_, sort)| sort));
    let value = s.value(b, s.c.any(named.chain([s.sort(), s.sort()]))?);
    s.world.support.print_line(b, value);
    Some(())
}
