//! Mistakes of every kind, and what the error function finds out about the objects that it gets.

use crate::{
    choices::Choices,
    control::handling,
    scope::{Names, Scope, Statement},
    world::{Item, KEYWORDS, Sort, World},
};
use milkwood::{Builder, Builtin, ConstId, Constant, FuncId, Module, Signature, SlotId, Value};

pub const STATEMENTS: &[(usize, Statement)] = &[(3, misuse_generic), (2, misuse_other)];

const CLASSES: [Builtin; 9] = [
    Builtin::Function,
    Builtin::Generic,
    Builtin::Exit,
    Builtin::Type,
    Builtin::Class,
    Builtin::Vector,
    Builtin::String,
    Builtin::Symbol,
    Builtin::Integer,
];

/// A function that prints facts about an object. Only the error function calls it, so nothing else
/// tells the optimiser what it may get. Each program asks only some of the questions.
pub fn inspector(module: &mut Module, world: &World, c: &Choices) -> FuncId {
    let print = |b: &mut Builder, format: &str, value| world.support.print(b, format, &[value]);
    let mut types = Vec::from(CLASSES.map(|class| module.class_type(class)));
    types.extend(world.classes.iter().map(|class| module.class_type(class.id)));
    types.retain(|_| !c.one_in(3));
    let any = module.class_type(Builtin::Object);
    let kind = generic(module, "kind", &Signature::objects(1), &[&[any], &types[..]].concat()).0;
    let inspect = module.function("inspect", Signature::objects(1).returning_nothing());
    module.define(inspect, |b, p| {
        let x = p[0];
        let mut when_is = |class: Builtin, then: &dyn Fn(&mut Builder)| {
            let class = b.class_type(class);
            let belongs = b.is(x, class);
            b.when(belongs, |b| c.one_in(2).then(|| then(b)));
        };
        let count = |b: &mut Builder, primitive: &str| {
            let vector = b.op(primitive, &[x]);
            let length = b.length(vector, SlotId::VECTOR_ELEMENT);
            print(b, &format!("{primitive} %ld "), length);
            if c.one_in(2) {
                b.call_results(world.support.show, &[vector, Value::word(1)], 0);
            }
        };
        when_is(Builtin::Generic, &|b| count(b, "generic-methods"));
        when_is(Builtin::Class, &|b| count(b, "class-precedence-list"));
        when_is(Builtin::Function, &|b| {
            count(b, c.pick(&["function-parameter-types", "function-keywords"]))
        });
        when_is(Builtin::Function, &|b| {
            let name = b.op("function-name", &[x]);
            b.when(name, |b| {
                let bytes = b.op("string-as-raw", &[name]);
                print(b, "named %s ", bytes);
            });
            let flags = b.op("function-flags", &[x]);
            print(b, "flags %ld ", flags);
        });
        for &ty in types.iter().filter(|_| c.one_in(2)) {
            let belongs = b.is(x, ty);
            let bit = b.op("boolean-as-raw", &[belongs]);
            print(b, "%ld", bit);
        }
        if !c.one_in(4) {
            let number = b.call(kind, &[x]);
            let number = b.op("unbox-integer", &[number]);
            print(b, " kind %ld ", number);
        }
    });
    inspect
}

/// A new generic function of one argument, and its methods, each of which returns its number.
fn generic(
    module: &mut Module,
    name: &str,
    signature: &Signature,
    types: &[ConstId],
) -> (Value, Vec<FuncId>) {
    let name = module.fresh_name(name);
    let generic = module.generic(&name, signature.clone());
    let add = |(number, &ty): (i64, &ConstId)| {
        let name = module.fresh_name("method");
        let method =
            module.function(&name, Signature { required: vec![ty.into()], ..signature.clone() });
        module.define(method, |_, _| Value::integer(number));
        module.add_method(generic, method);
        method
    };
    let methods = (0..).zip(types).map(add).collect();
    (module.constant(Constant::Generic(generic)).into(), methods)
}

/// The generic function and its methods are objects only if an error makes them so.
fn misuse_generic(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let name = b.fresh_name("<never-made>");
    let never_made = b.class(&name, &[]);
    let mut types = vec![b.class_type(never_made), b.class_type(Builtin::Object)];
    types.extend(s.world.types.iter().map(|&(ty, _)| ty).filter(|_| s.c.one_in(5)));
    types.remove(s.c.below(2));
    let [known, unknown] = [0, 1].map(|index| b.symbol(KEYWORDS[index]));
    let signature = match s.c.one_in(3) {
        true => Signature::objects(1),
        false => Signature::objects(1).with_keywords(vec![known], false),
    };
    let (generic, methods) = generic(b, "misused", &signature, &types);
    handling(s, b, |s, b| {
        let x = s.value(b, Sort::Any);
        match s.c.below(8) {
            0 => b.call(generic, &[]),
            1 => b.call(generic, &[x, known.into()]),
            2..5 => b.call(generic, &[x, unknown.into(), x]),
            5 => {
                let Constant::Generic(id) = b[generic.as_constant().unwrap()] else {
                    unreachable!()
                };
                if s.c.one_in(2) {
                    b.seal_generic(id);
                }
                let other = b.closure("incongruent", Signature::objects(2), |_, _| x);
                let own = b.constant(Constant::Function(s.c.pick(&methods))).into();
                b.op("add-method", &[generic, s.c.pick(&[other, own]), Value::FALSE]);
                x
            }
            _ => b.call(generic, &[x]),
        }
    });
    Some(())
}

fn misuse_other(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    handling(s, b, |s, b| {
        let x = s.value(b, Sort::Any);
        match s.c.below(8) {
            0 => {
                let exit = b.block(|_, exit| exit);
                b.call(exit, &[x])
            }
            1 => {
                let closure = b.closure("fussy", Signature::objects(1), |_, _| x);
                b.call(closure, &[x, x])
            }
            2 => {
                let class = b.class_type(s.c.pick(&CLASSES)).into();
                b.op("allocate-instance", &[class, Value::word(0)])
            }
            3 => {
                let parents = b.make(Builtin::Vector, &[], &[x]);
                let (name, slots) = (b.string("<made>"), b.string(""));
                b.op("make-class", &[name.into(), parents, slots.into()])
            }
            4 => {
                let name = b.fresh_name("unbound");
                let variable = b.variable(&name, ConstId::UNBOUND);
                b.read(variable)
            }
            5 => {
                let vector = s.value(b, Sort::Vector(Item::random(&s.c)));
                b.load_element(vector, SlotId::VECTOR_ELEMENT, Value::word(99))
            }
            6 => b.op(s.c.pick(&["ephemeron-key", "generic-methods", "class-name"]), &[x]),
            _ => b.check(x, s.world.type_within(&s.c, Sort::Any).0),
        }
    });
    Some(())
}
