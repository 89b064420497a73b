//! A whole program, from a seed.

use crate::{
    calls,
    choices::{Choices, Parts},
    control,
    scope::{Grammar, Scope},
    world::{Kind, Shape, World},
};
use milkwood::{Builder, FuncId, Module, Narrow, Signature, Value, WordSize};

/// How many rounds of loops and unknown calls each part of `main` gets.
const FUEL: i64 = 100;

pub fn generate(seed: u64, word: WordSize, parts: &Parts) -> Module {
    let (mut module, c) = (Module::new(), Choices::new(seed, parts));
    let (world, grammar) = (&World::new(&mut module, &c, word), &Grammar::new(&c));
    world.support.define(&mut module, world, &c);
    let top = Scope {
        world,
        grammar,
        depth: c.pick(&[4, 5, 5, 6]),
        c,
        rank: world.callables.len(),
        names: Default::default(),
        frame: None,
        own_depth: None,
        next_method: None,
    };
    for (rank, callable) in world.callables.iter().enumerate() {
        let s = Scope { rank, ..top.clone() };
        match &callable.kind {
            &Kind::Function { id, is_recursive } => {
                let write = if is_recursive { recursive } else { calls::body };
                define(&s, &mut module, id, &callable.shape, write);
            }
            Kind::Generic { methods, .. } => {
                for (id, shape) in methods {
                    define(
                        &Scope { depth: s.depth - 1, ..s.clone() },
                        &mut module,
                        *id,
                        shape,
                        calls::method,
                    );
                }
            }
        }
    }
    let main = module.export("main", Signature::objects(0).returning([Narrow::I32]));
    module.define(main, |b, _| write_main(&top, b));
    module
}

type Body = fn(&Scope, &mut Builder, &Shape, &[Value]);

fn define(s: &Scope, module: &mut Module, function: FuncId, shape: &Shape, write: Body) {
    module.define(function, |b, parameters| match s.part() {
        Some(s) => write(&s, b, shape, parameters),
        None => {
            let result = s.plainest(b, shape.result);
            b.ret(&[result]);
        }
    });
}

fn recursive(s: &Scope, b: &mut Builder, shape: &Shape, parameters: &[Value]) {
    let inner = calls::enter(s, b, shape, parameters);
    let goes_on = b.op("range-check", &[parameters[0], Value::word(1), Value::word(4)]);
    b.when(goes_on, |b| {
        b.call_results(s.world.support.tick, &[], 0);
        let own_depth = Some(b.op("machine-word-subtract", &[parameters[0], Value::word(1)]));
        calls::finish(&Scope { own_depth, ..inner.clone() }.statements(b, 3), b);
    });
    calls::finish(&inner, b);
}

/// Each call has its own handler, so that an error spoils only that one.
fn write_main(top: &Scope, b: &mut Builder) -> Value {
    let (world, count) = (top.world, top.world.callables.len());
    world.support.fill_inputs(b, &top.c, world.word);
    for round in 0..count + 1 + top.c.below(8) {
        let Some(s) = top.part() else { continue };
        world.support.print(b, &format!("round {round}\n"), &[]);
        b.write(world.support.fuel, Value::word(FUEL));
        control::handling(&s, b, |s, b| {
            if round == count || s.c.one_in(8) {
                s.statements(b, 4);
            } else {
                let index = if round < count { round } else { s.c.below(count) };
                calls::call_and_show(&Scope { depth: s.c.pick(&[1, 2, 3]), ..s.clone() }, b, index);
            }
            Value::FALSE
        });
    }
    for &(variable, _) in &world.variables {
        let value = b.read(variable);
        world.support.print_line(b, value);
    }
    Value::word(0)
}
