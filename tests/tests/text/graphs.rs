//! The builder takes labels in any order, and any graph of jumps between them.

use milkwood::{Builder, Jit, Level, Module, Options, Signature, Target, Type, Type::Word, Value};
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::SliceRandom};

fn run(module: &Module, level: Level, names: &[String]) -> Vec<isize> {
    let jit = Jit::new();
    jit.load(&module.compile(&Options::new(Target::host(), level)).unwrap()).unwrap();
    // SAFETY: the modules use no unchecked primitive and no C function.
    let call = |name: &String| unsafe { jit.function::<fn(isize) -> isize>(name).unwrap().call(5) };
    names.iter().map(|name| call(name).unwrap()).collect()
}

#[track_caller]
fn gives(expected: isize, build: impl FnOnce(&mut Builder, Value) -> Value) {
    let mut module = Module::new();
    let function = module.export("f", Signature::new([Word], [Word]));
    module.define(function, |b, n| build(b, n[0]));
    for level in [Level::O0, Level::O2] {
        assert_eq!(run(&module, level, &["f".into()]), [expected]);
    }
}

#[test]
fn a_label_may_be_entered_before_the_only_jump_to_it() {
    gives(5, |b, n| {
        let [first, second] = [b.label(), b.label()];
        b.jump(second, ());
        b.enter::<()>(first);
        b.ret(&[n]);
        b.enter::<()>(second);
        b.jump(first, ());
        n
    });
}

#[test]
fn such_a_label_may_declare_multiple_values_and_raw_captures() {
    gives(7, |b, n| {
        let [first, second] = [b.label_taking(&[Word, Type::Values]), b.label()];
        b.jump(second, ());
        let [raw, many] = b.enter(first);
        let add = b.closure("add", Signature::objects(1), |b, x| {
            let x = b.op("unbox-integer", x);
            let sum = b.op("machine-word-add", &[x, raw]);
            b.op("box-integer", &[sum])
        });
        let two = b.nth(many, 1);
        let sum = b.call(add, &[two]);
        let sum = b.op("unbox-integer", &[sum]);
        b.ret(&[sum]);
        b.enter::<()>(second);
        let many = b.values(&[Value::integer(1), Value::integer(2)]);
        b.jump(first, [n, many]);
        n
    });
}

#[test]
fn what_no_jump_ever_reaches_is_dropped_with_its_mistakes() {
    gives(5, |b, n| {
        let [unused, done, nowhere] = [(); 3].map(|()| b.label());
        b.jump(done, n);
        let never = b.ret(&[]);
        let nothing: Value = b.enter(unused);
        let closure = b.closure("wrong", Signature::objects(0), |b, _| {
            b.op("machine-word-add", &[never, nothing])
        });
        b.when(closure, |b| b.jump(nowhere, ()));
        b.when(closure, |b| b.jump(done, never));
        b.enter(done)
    });
}

#[test]
fn its_mistakes_count_once_a_jump_reaches_it() {
    let mut module = Module::new();
    let function = module.function("f", Signature::objects(0));
    module.define(function, |b, _| {
        let [first, second] = [b.label(), b.label()];
        b.jump(second, ());
        let never = b.ret(&[]);
        b.enter::<()>(first);
        b.ret(&[never]);
        b.enter::<()>(second);
        b.jump(first, ());
    });
    let error = module.verify().unwrap_err().to_string();
    assert!(error.contains("a value comes from code that never runs"), "{error}");
}

const STEPS: i64 = 40;

/// Mixes the word that it gets into one of two variables, and goes on by a bit of the result.
struct Node {
    variable: usize,
    factor: i64,
    next: [usize; 2],
}

fn interpret(nodes: &[Node]) -> isize {
    let (mut at, mut carried, mut variables) = (0, 5_isize, [1_isize, 2]);
    for _ in 0..STEPS {
        let Node { variable, factor, next } = nodes[at];
        let old = variables[variable];
        variables[variable] = old.wrapping_mul(factor as isize).wrapping_add(carried);
        (at, carried) = (next[usize::from(variables[variable] & 4 == 0)], old);
    }
    carried ^ variables[0] ^ variables[1]
}

fn build(b: &mut Builder, n: Value, nodes: &[Node], order: &[usize]) -> Value {
    let labels: Vec<_> = nodes.iter().map(|_| b.label()).collect();
    let done = b.label();
    let variables = [1, 2].map(|initial| b.mutable("v", Value::word(initial)));
    let steps = b.mutable("steps", Value::word(STEPS));
    b.jump(labels[0], n);
    for &at in order {
        let Node { variable, factor, next } = nodes[at];
        let carried = b.enter(labels[at]);
        let carried = b.mutable("carried", carried);
        let (old, addend) = (b.get(variables[variable]), b.get(carried));
        let product = b.op("machine-word-multiply-low", &[old, Value::word(factor)]);
        let new = b.op("machine-word-add", &[product, addend]);
        b.set(variables[variable], new);
        let left = b.get(steps);
        let left = b.op("machine-word-subtract", &[left, Value::word(1)]);
        b.set(steps, left);
        let is_last = b.op("machine-word-equal?", &[left, Value::word(0)]);
        b.when(is_last, |b| b.jump(done, old));
        let bit = b.op("machine-word-logand", &[new, Value::word(4)]);
        let is_clear = b.op("machine-word-equal?", &[bit, Value::word(0)]);
        b.when(is_clear, |b| b.set(carried, old));
        let passed = b.get(carried);
        b.if_else(is_clear, |b| b.jump(labels[next[1]], passed), |b| b.jump(labels[next[0]], old));
    }
    let carried = b.enter(done);
    variables.into_iter().fold(carried, |all, variable| {
        let value = b.get(variable);
        b.op("machine-word-logxor", &[all, value])
    })
}

/// Most of these graphs are irreducible, and many have labels that nothing reaches.
#[test]
fn random_graphs_compute_what_an_interpreter_does() {
    let mut random = SmallRng::seed_from_u64(1);
    let (mut module, mut names, mut expected) = (Module::new(), Vec::new(), Vec::new());
    for number in 0..100 {
        let count = random.random_range(2..9);
        let node = |_| Node {
            variable: random.random_range(0..2),
            factor: random.random_range(2..99),
            next: [(); 2].map(|()| random.random_range(0..count)),
        };
        let nodes: Vec<_> = (0..count).map(node).collect();
        let mut order: Vec<_> = (0..count).collect();
        order.shuffle(&mut random);
        names.push(format!("f{number}"));
        let function = module.export(&names[number], Signature::new([Word], [Word]));
        module.define(function, |b, n| build(b, n[0], &nodes, &order));
        expected.push(interpret(&nodes));
    }
    for level in [Level::O0, Level::O2] {
        assert_eq!(run(&module, level, &names), expected);
    }
}
