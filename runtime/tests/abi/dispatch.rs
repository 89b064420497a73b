//! Dispatch, against a model that caches nothing and shares no code with it.

use crate::world::*;
use milkwood_runtime::Settings;
use milkwood_runtime::abi::{Cause, POSITION_SHIFT, Service, context, signature_flags as flags};
use milkwood_runtime::model::{Builtin, field, word};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng, rngs::SmallRng};

/// The word of a method that holds its number.
const NUMBER: usize = 3;

/// Does what the generated entries do. Returns the method, and whether the runtime was asked.
fn find(world: World, generic: usize, arguments: &[usize]) -> Result<(usize, bool), Cause> {
    let mut callee = generic;
    while let Some(position) = get(callee, field::ENTRY).checked_sub(DISPATCH_ENTRY) {
        let Some(&argument) = arguments.get(position) else { break };
        let id = class_of(argument) as usize;
        let slot = ELEMENTS + 2 * (id & get(callee, field::DISPATCH_MASK));
        let table = get(callee, field::DISPATCH_TABLE);
        if get(table, slot) != integer(id as isize) | position << POSITION_SHIFT {
            break;
        }
        callee = get(table, slot + 1);
    }
    if get(callee, field::ENTRY) < RESOLVE_ENTRY {
        return Ok((callee, false));
    }
    for (index, &argument) in arguments.iter().enumerate() {
        put(world.context, context::BUFFER as usize + index, argument);
    }
    let method = world.attempt(Service::Dispatch, &[callee, arguments.len()]);
    method.map(|method| (method, true)).map_err(|fault| fault.0)
}

/// The numbers of the methods that a call and its next methods run, and the error that follows.
fn chain(world: World, generic: usize, arguments: &[usize]) -> (Vec<usize>, Option<Cause>) {
    let (mut numbers, mut callee) = (Vec::new(), generic);
    while callee != FALSE {
        match find(world, callee, arguments) {
            Ok((method, _)) => {
                numbers.push(get(method, NUMBER) >> word::TAG_BITS);
                callee = get(method, field::NEXT_METHOD);
            }
            Err(cause) => return (numbers, Some(cause)),
        }
    }
    (numbers, None)
}

fn generic(world: World, required: usize, flags: i64) -> usize {
    let generic = world.ask(Service::MakeGeneric, &[string("g"), required, flags as usize]);
    put(world.variable(0), 0, generic);
    generic
}

fn add(world: World, generic: usize, class: Class, number: usize, types: &[usize]) -> usize {
    let method = world.new_object(class, &[0, FALSE, integer(number as isize)]);
    world.ask(Service::AddMethod, &[generic, method, vector(types)]);
    method
}

#[derive(Clone, PartialEq)]
enum Type {
    Class(usize),
    Singleton(usize),
    Range(isize, isize),
    Subclass(usize),
    Union(Vec<Type>),
}

struct Model<'a>(World<'a>);

impl Model<'_> {
    fn emit(&self, ty: &Type) -> usize {
        match *ty {
            Type::Class(class) => class,
            Type::Singleton(object) => constant(Builtin::Singleton, &[object]),
            Type::Range(min, max) => constant(Builtin::IntegerRange, &[integer(min), integer(max)]),
            Type::Subclass(class) => constant(Builtin::Subclass, &[class]),
            Type::Union(ref members) => {
                let members: Vec<_> = members.iter().map(|ty| self.emit(ty)).collect();
                constant(Builtin::Union, &[vector(&members)])
            }
        }
    }

    fn inherits(&self, class: usize, ancestor: usize) -> bool {
        class == ancestor
            || elements(get(class, 3)).iter().any(|&parent| self.inherits(parent, ancestor))
    }

    fn holds(&self, ty: &Type, object: usize) -> bool {
        let class = class_of(object);
        match *ty {
            Type::Class(ancestor) => self.inherits(self.0.class_object(class), ancestor),
            Type::Singleton(only) => only == object,
            Type::Range(min, max) => (min..=max).any(|n| integer(n) == object),
            Type::Subclass(ancestor) => {
                class == Builtin::Class.id() && self.inherits(object, ancestor)
            }
            Type::Union(ref members) => members.iter().any(|ty| self.holds(ty, object)),
        }
    }

    fn within(&self, narrow: &Type, wide: &Type) -> bool {
        use Type::*;
        match (narrow, wide) {
            (Union(members), _) => members.iter().all(|member| self.within(member, wide)),
            (&Singleton(only), _) => self.holds(wide, only),
            (_, Union(members)) => members.iter().any(|member| self.within(narrow, member)),
            (&Class(a), &Class(b)) | (&Subclass(a), &Subclass(b)) => self.inherits(a, b),
            (Range(..), &Class(class)) => self.inherits(self.0.class(Builtin::Integer), class),
            (Subclass(_), &Class(class)) => self.inherits(self.0.class(Builtin::Class), class),
            (Range(a, b), Range(min, max)) => min <= a && b <= max,
            _ => false,
        }
    }

    /// Whether `a` is at least as specific as `b` for `argument`.
    fn leads(&self, a: &Type, b: &Type, argument: usize) -> bool {
        let (class, a, b) = match (a, b) {
            (&Type::Class(a), &Type::Class(b)) => (self.0.class_object(class_of(argument)), a, b),
            (&Type::Subclass(a), &Type::Subclass(b)) => (argument, a, b),
            _ => return self.within(a, b),
        };
        let order = elements(self.0.ask(Service::Precedence, &[class]));
        order.into_iter().find(|&class| class == a || class == b) == Some(a)
    }

    fn chain(&self, methods: &[Method], arguments: &[usize]) -> (Vec<usize>, Option<Cause>) {
        let applies = |method: &&Method| {
            method.types.iter().zip(arguments).all(|(ty, &it)| self.holds(ty, it))
        };
        let leads = |a: &Method, b: &Method| {
            (0..arguments.len()).all(|i| self.leads(&a.types[i], &b.types[i], arguments[i]))
        };
        let mut rest: Vec<_> = methods.iter().filter(applies).collect();
        if rest.is_empty() {
            return (Vec::new(), Some(Cause::NoApplicableMethod));
        }
        let mut numbers = Vec::new();
        while !rest.is_empty() {
            let beats =
                |a: &Method, b: &Method| a.number == b.number || (leads(a, b) && !leads(b, a));
            let Some(best) = rest.iter().position(|a| rest.iter().all(|b| beats(a, b))) else {
                return (numbers, Some(Cause::AmbiguousMethods));
            };
            let best = rest.remove(best);
            numbers.push(best.number);
            if !best.uses_next {
                break;
            }
        }
        (numbers, None)
    }
}

struct Method {
    number: usize,
    function: usize,
    types: Vec<Type>,
    uses_next: bool,
}

fn random_type(random: &mut SmallRng, classes: &[usize], objects: &[usize]) -> Type {
    let class = *classes.choose(random).unwrap();
    match random.random_range(0..12) {
        0..2 => Type::Singleton(*objects.choose(random).unwrap()),
        2 => Type::Range(
            random.random_range(-3..1_i32) as isize,
            random.random_range(0..4_i32) as isize,
        ),
        3 => Type::Subclass(class),
        4 => Type::Union((0..2).map(|_| random_type(random, classes, objects)).collect()),
        _ => Type::Class(class),
    }
}

fn compare_with_model(seed: u64, outcomes: &mut [usize; 4]) {
    let mut random = SmallRng::seed_from_u64(seed);
    let required = *[0, 1, 1, 1, 2, 2, 2, 3, 6].choose(&mut random).unwrap();
    let mut image = Image::new();
    let functions = [0, flags::NEXT_METHOD].map(|flags| image.function(required, &[], flags));
    image.run(stressed([0, 3][seed as usize % 2]), |world| {
        let (model, generic) = (Model(world), generic(world, required, 0));
        let mut classes = [Builtin::Object, Builtin::Integer, Builtin::Boolean]
            .map(|it| world.class(it))
            .to_vec();
        let mut objects: Vec<_> = (-4..5).map(integer).chain([TRUE, FALSE]).collect();
        let mut methods: Vec<Method> = Vec::new();
        for number in 0..40 {
            let count = random.random_range(0..4);
            let parents: Vec<_> =
                classes[3..].choose_multiple(&mut random, count).copied().collect();
            if classes.len() < 12
                && let Ok(class) = world.make_class(&parents, &[])
            {
                let instance = world.ask(Service::AllocateInstance, &[class, 0]);
                world.raw(Service::Pin, &[instance]);
                classes.push(class);
                objects.extend([instance, instance, class]);
            }
            if number % 5 == 4 {
                let gone = methods.swap_remove(random.random_range(0..methods.len()));
                assert_eq!(world.ask(Service::RemoveMethod, &[generic, gone.function]), TRUE);
            }
            let ty = |_| match random.random_bool((1.2 / required as f64).min(1.0)) {
                true => random_type(&mut random, &classes, &objects),
                false => Type::Class(classes[0]),
            };
            let types: Vec<_> = (0..required).map(ty).collect();
            let uses_next = random.random_bool(0.8);
            let emitted: Vec<_> = types.iter().map(|ty| model.emit(ty)).collect();
            let function = add(world, generic, functions[usize::from(uses_next)], number, &emitted);
            let same = |(a, b): (&Type, &Type)| model.within(a, b) && model.within(b, a);
            methods.retain(|other| !other.types.iter().zip(&types).all(same));
            methods.push(Method { number, function, types, uses_next });

            for _ in 0..40 {
                let arguments: Vec<_> =
                    (0..required).map(|_| *objects.choose(&mut random).unwrap()).collect();
                let expected = model.chain(&methods, &arguments);
                assert_eq!(
                    chain(world, generic, &arguments),
                    expected,
                    "seed {seed}, method {number}"
                );
                outcomes[2 * usize::from(expected.0.is_empty())
                    + usize::from(expected.1 == Some(Cause::AmbiguousMethods))] += 1;
            }
        }
    });
}

#[test]
fn agrees_with_a_naive_model() {
    let mut outcomes = [0; 4];
    (0..120).for_each(|seed| compare_with_model(seed, &mut outcomes));
    assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?}");
}

#[test]
fn a_million_calls_sort_once_per_tuple_and_stay_in_the_tables() {
    let mut image = Image::new();
    let function = image.function(2, &[], 0);
    image.run(Settings::default(), |world| {
        let generic = generic(world, 2, 0);
        let base = world.make_class(&[], &[]).unwrap();
        // Ids that are 64 apart collide in every small table.
        let classes: Vec<_> = (0..448).map(|_| world.make_class(&[base], &[]).unwrap()).collect();
        let instances: Vec<_> = classes
            .iter()
            .step_by(64)
            .map(|&class| constant(Class(id_of(class), 0), &[]))
            .collect();
        add(world, generic, function, 0, &[base, base]);
        let call =
            |n: usize| find(world, generic, &[instances[n % 7], instances[n / 7 % 7]]).unwrap();
        assert_eq!((0..1_000_000).filter(|&n| call(n).1).count(), 49);
        assert_eq!(world.raw(Service::DispatchMisses, &[]), 49);
        let better = add(world, generic, function, 1, &[classes[0], base]);
        assert_eq!(call(0).0, better);
    });
}

#[test]
fn thousands_of_singletons_sort_once_each() {
    let mut image = Image::new();
    let function = image.function(1, &[], 0);
    image.run(Settings::default(), |world| {
        let generic = generic(world, 1, 0);
        let boxed = |n| constant(Builtin::MachineWord, &[n]);
        for n in 0..2000 {
            add(world, generic, function, n, &[constant(Builtin::Singleton, &[boxed(n)])]);
        }
        add(world, generic, function, 2000, &[world.class(Builtin::Object)]);
        for n in (0..3000).chain(0..3000) {
            assert_eq!(chain(world, generic, &[boxed(n)]), (vec![n.min(2000)], None));
        }
        assert_eq!(world.raw(Service::DispatchMisses, &[]), 2001);
    });
}

#[test]
fn a_call_accepts_the_keywords_of_the_applicable_methods() {
    let mut image = Image::new();
    let [size, fill, other] = ["size", "fill", "other"].map(|name| image.symbol(name));
    let general = image.function(1, &[size], flags::KEYS);
    let specific = image.function(1, &[fill], flags::KEYS);
    let liberal = image.function(1, &[], flags::KEYS | flags::ALL_KEYS);
    image.run(stressed(1), |world| {
        let generic = generic(world, 1, flags::KEYS);
        let strict = add(world, generic, general, 0, &[world.class(Builtin::Object)]);
        add(world, generic, specific, 1, &[world.class(Builtin::Integer)]);
        add(world, generic, liberal, 2, &[world.class(Builtin::Boolean)]);
        let is_lenient = |arguments: &[usize]| {
            find(world, generic, arguments)
                .map(|(method, _)| get(method, 0) as u8 & word::LENIENT != 0)
        };
        assert_eq!(is_lenient(&[integer(1), size, TRUE, fill, TRUE]), Ok(true));
        assert_eq!(is_lenient(&[integer(1), other, TRUE]), Err(Cause::UnknownKeyword));
        assert_eq!(is_lenient(&[integer(1), size]), Err(Cause::OddKeywords));
        assert_eq!(is_lenient(&[TRUE, other, TRUE]), Ok(true));
        assert_eq!(is_lenient(&[]), Err(Cause::ArgumentCount));
        // The only applicable method checks its own keywords.
        assert_eq!(find(world, generic, &[size, fill, TRUE]).unwrap().0, strict);
    });
}

#[test]
fn methods_must_fit() {
    let mut image = Image::new();
    let shapes = [(1, 0), (2, 0), (1, flags::REST)];
    let functions = shapes.map(|(required, flags)| image.function(required, &[], flags));
    image.run(Settings::default(), |world| {
        let generic = generic(world, 1, 0);
        let [fits, two, rest] = functions.map(|class| constant(class, &[0, FALSE, FALSE]));
        let refusal =
            |function, types| world.refusal(Service::AddMethod, &[generic, function, types]);
        assert_eq!(refusal(two, FALSE), Cause::IncongruentMethod);
        assert_eq!(refusal(rest, FALSE), Cause::IncongruentMethod);
        assert_eq!(refusal(fits, vector(&[])), Cause::IncongruentMethod);
        assert_eq!(refusal(fits, vector(&[TRUE])), Cause::WrongType);
        assert_eq!(refusal(integer(1), FALSE), Cause::WrongType);
        assert_eq!(world.ask(Service::AddMethod, &[generic, fits, FALSE]), FALSE);
        assert_eq!(world.ask(Service::AddMethod, &[generic, fits, FALSE]), fits);
        assert_eq!(world.ask(Service::RemoveMethod, &[generic, two]), FALSE);
        put(generic, Builtin::Generic.fields().len(), TRUE);
        assert_eq!(refusal(fits, FALSE), Cause::Sealed);
        assert_eq!(world.refusal(Service::RemoveMethod, &[generic, fits]), Cause::Sealed);
    });
}
