//! Arithmetic, comparisons and conversions.

use crate::{
    scope::{Expression, Scope},
    support::INPUTS,
    world::Sort,
};
use milkwood::{
    Builder, Value,
    primitives::{Descriptor, Kind, Table},
};
use std::sync::LazyLock;

pub const EXPRESSIONS: &[(usize, Expression)] =
    &[(10, convert), (10, on_words), (8, on_floats), (12, operator), (5, tagged), (25, test)];

static ON_WORDS: LazyLock<Vec<Descriptor>> = LazyLock::new(|| {
    let takes_words = |d: &&Descriptor| d.parameters.iter().all(|&(_, kind)| kind == Kind::Word);
    let is_arithmetic = |d: &&Descriptor| {
        ["compare", "bits", "arithmetic", "shift", "division"].contains(&d.family)
    };
    Table::standard()
        .iter()
        .map(|(_, d)| d)
        .filter(is_arithmetic)
        .filter(takes_words)
        .cloned()
        .collect()
});

/// A number that the compiler cannot know.
pub fn input(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let (reader, array) = match sort.boxed() {
        Sort::Integer => ("c-ssize-t-at", s.world.support.words),
        Sort::Double => ("c-double-at", s.world.support.floats),
        _ => return None,
    };
    let raw = b.op(reader, &[array.into(), Value::word(s.c.below(INPUTS) as i64), Value::word(0)]);
    Some(match sort {
        Sort::Integer => b.op("box-integer", &[raw]),
        Sort::Double => b.op("raw-as-double-float", &[raw]),
        _ => raw,
    })
}

/// A raw index that a short vector usually has.
pub fn index(s: &Scope, b: &mut Builder) -> Value {
    if !s.c.one_in(3) {
        return Value::word(s.c.pick(&[0, 0, 0, 1, 1, 2]));
    }
    let word = s.value(b, Sort::Word);
    b.op("machine-word-logand", &[word, Value::word(s.c.pick(&[1, 1, 3, -1]))])
}

fn convert(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let (from, primitives): (_, &[_]) = match (sort, s.c.below(5)) {
        (Sort::Word, 0) => (Sort::F64, &["double-float-as-integer"]),
        (Sort::Word, 1) => (Sort::Any, &["boolean-as-raw"]),
        (Sort::Word, _) => (Sort::Integer, &["unbox-integer"]),
        (Sort::F64, 0) => (Sort::Word, &["integer-as-double-float"]),
        (Sort::F64, 1) => (Sort::Single, &["single-float-as-raw", "single-float-as-double"]),
        (Sort::F64, _) => (Sort::Double, &["double-float-as-raw"]),
        (Sort::Integer, _) => (Sort::Word, &["box-integer"]),
        (Sort::Double, _) => (Sort::F64, &["raw-as-double-float"]),
        (Sort::Single, _) => (Sort::F64, &["double-float-as-single", "raw-as-single-float"]),
        _ => return None,
    };
    let value = if from.is_object() { s.checked(b, from) } else { s.value(b, from) };
    Some(primitives.iter().fold(value, |value, name| b.op(name, &[value])))
}

fn on_words(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let kind = match sort {
        Sort::Word => Kind::Word,
        Sort::Boolean => Kind::Boolean,
        _ => return None,
    };
    let family = s.c.pick(&["compare", "bits", "arithmetic", "arithmetic", "shift", "division"]);
    let primitive =
        s.c.any(ON_WORDS.iter().filter(|d| d.family == family && d.results.contains(&kind)))?;
    let operands = s.several(b, Sort::Word, primitive.parameters.len());
    let results = b.op_results(&primitive.name, &operands).into_iter().zip(&primitive.results);
    s.c.any(results.filter(|&(_, &other)| other == kind)).map(|(result, _)| result)
}

fn on_floats(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let binary =
        [("add", 2), ("subtract", 2), ("multiply", 2), ("divide", 2), ("negate", 1), ("sqrt", 1)];
    let (name, count) = match sort {
        Sort::F64 | Sort::Double | Sort::Single => s.c.pick(&binary),
        Sort::Boolean => (s.c.pick(&["equals?", "less-than?", "not-greater-than?"]), 2),
        _ => return None,
    };
    let width = if sort == Sort::Single { "single" } else { "double" };
    let is_boxed = matches!(sort, Sort::Double | Sort::Single);
    let operand = |_| match is_boxed {
        true => {
            let boxed = s.checked(b, sort);
            b.op(&format!("{width}-float-as-raw"), &[boxed])
        }
        false => s.value(b, Sort::F64),
    };
    let operands: Vec<_> = (0..count).map(operand).collect();
    let result = b.op(&format!("{width}-float-{name}"), &operands);
    Some(if is_boxed { b.op(&format!("raw-as-{width}-float"), &[result]) } else { result })
}

/// Arithmetic as a generic function, as a host would define it.
fn operator(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let either = s.c.pick(&[Sort::Integer, Sort::Double]);
    let sorts = match sort {
        Sort::Integer => [sort, sort],
        Sort::Double => s.c.pick(&[[sort, either], [either, sort]]),
        _ => return None,
    };
    let operands = sorts.map(|sort| s.value(b, sort));
    Some(b.call_values(s.world.support.operators[s.c.weighted(&[5, 3, 2, 1])], &operands))
}

/// Addition and subtraction with the tags left in place.
fn tagged(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    (sort == Sort::Integer).then(|| {
        let [x, y] =
            [(); 2].map(|()| s.checked(b, sort)).map(|n| b.op("cast-integer-as-raw", &[n]));
        let untagged = b.op("machine-word-subtract", &[y, Value::word(1)]);
        let name = s
            .c
            .pick(&["machine-word-add-signal-overflow", "machine-word-subtract-signal-overflow"]);
        let result = b.op(name, &[x, untagged]);
        b.op("cast-raw-as-integer", &[result])
    })
}

fn test(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    (sort == Sort::Boolean).then(|| {
        let subject = s.c.pick(&[Sort::Any, Sort::Integer, s.sort().boxed()]);
        let x = s.value(b, subject);
        match s.c.below(8) {
            0 => b.op(s.c.pick(&["not", "as-boolean", "integer?"]), &[x]),
            1 | 2 => {
                let y = s.value(b, subject);
                b.call(s.world.support.same, &[x, y])
            }
            3 => {
                let other = s.c.pick(&[
                    Sort::Integer,
                    Sort::Boolean,
                    Sort::Instance(s.world.classes[0].id),
                ]);
                let y = s.checked(b, other);
                b.op(s.c.pick(&["id?", "not-id?", "equivalent?"]), &[x, y])
            }
            4 => {
                let [yes, no] = [(); 2].map(|()| Value::from(s.world.type_within(&s.c, subject).0));
                let condition = s.value(b, Sort::Boolean);
                let ty = b.if_else(condition, |_| yes, |_| no);
                b.is(x, ty)
            }
            _ => b.is(x, s.world.type_within(&s.c, subject).0),
        }
    })
}
