//! Bodies of functions, closures, and calls of every kind.

use crate::{
    control,
    scope::{Expression, Frame, Names, Scope, Statement},
    world::{Item, KEYWORDS, Kind, Shape, Sort},
};
use milkwood::{Builder, Builtin, Callee, ConstId, Constant, FuncId, Results, Signature, Value};

pub const EXPRESSIONS: &[(usize, Expression)] =
    &[(25, call), (40, closure), (10, function_constant), (2, recursion)];

pub const STATEMENTS: &[(usize, Statement)] =
    &[(4, local_function), (8, call_and_bind), (1, change_methods)];

/// A call that is ready to be made, in whatever position.
struct Call {
    callee: Callee,
    arguments: Vec<Value>,
}

/// Writes a body that goes on from the parameters of `shape`.
pub fn body(s: &Scope, b: &mut Builder, shape: &Shape, parameters: &[Value]) {
    finish(&enter(s, b, shape, parameters).statements(b, 3), b);
}

/// The scope with the parameters of a function.
pub fn enter<'w>(s: &Scope<'w>, b: &mut Builder, shape: &Shape, parameters: &[Value]) -> Scope<'w> {
    let mut inner =
        Scope { frame: Some(Frame { shape: shape.clone(), labels: Vec::new() }), ..s.clone() };
    let (signature, values) = (&shape.signature, &mut inner.names.values);
    let item = if signature.keywords.is_some() { Item::Any } else { shape.item };
    let sorts = shape.required.iter().copied().chain(signature.rest.then_some(Sort::Vector(item)));
    let plain = shape.required.len() + usize::from(signature.rest);
    values.extend(parameters.iter().copied().zip(sorts));
    for &keyword in &parameters[plain..] {
        let (is_given, sort) = (b.is_bound(keyword), shape.item.sort());
        let default = s.world.constant(b, &s.c, sort).into();
        values.push((b.if_else(is_given, |_| keyword, |_| default), sort));
    }
    inner
}

/// Ends the innermost function.
pub fn finish(outer: &Scope, b: &mut Builder) {
    let Shape { result, ref signature, .. } = outer.frame.as_ref().expect("a function").shape;
    match outer.part().filter(|s| s.depth > 0).map(|s| (s.c.below(8), s)) {
        Some((0, s)) => {
            let condition = s.value(b, Sort::Boolean);
            b.if_else(condition, |b| finish(&s, b), |b| finish(&s, b));
        }
        Some((1..4, s)) if let Some(call) = prepare(&s, b, result) => {
            b.tail_call(call.callee, &call.arguments);
        }
        Some((4, s)) if signature.results == Results::Any => {
            let results = control::results(&s, b, result);
            b.ret(&results);
        }
        other => {
            let values = other.map_or(outer.clone(), |(_, s)| s).values(b, result);
            b.ret(&[values]);
        }
    }
}

fn call(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let call = prepare(s, b, sort)?;
    Some(make(s, b, &call, sort))
}

fn make(s: &Scope, b: &mut Builder, call: &Call, sort: Sort) -> Value {
    match sort.is_object() && !s.c.one_in(3) {
        true => b.call_values(call.callee, &call.arguments),
        false => b.call(call.callee, &call.arguments),
    }
}

fn call_and_bind(s: &Scope, b: &mut Builder, names: &mut Names) -> Option<()> {
    let callables = s.world.callables.iter().take(s.rank + 1).map(|callable| &callable.shape);
    let sort = s.c.any(callables.chain(s.names.closures.iter().map(|(_, shape)| shape)))?.result;
    let values = call(s, b, sort)?;
    names.values.push((b.first(values), sort));
    Some(())
}

/// Shows all the results of one of the world's callables.
pub fn call_and_show(s: &Scope, b: &mut Builder, index: usize) {
    let sort = s.world.callables[index].shape.result;
    let call = known(s, b, index, None, sort);
    let values = make(s, b, &call, sort);
    let shown = if sort.is_object() && s.c.one_in(2) { b.rest(values, 0) } else { b.first(values) };
    s.world.support.print_line(b, shown);
}

/// Evaluates the callee and the arguments of a call that gives `sort`.
fn prepare(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Call> {
    let gives = |shape: &Shape| s.world.fits(shape.result, sort);
    let gives_object = |shape: &Shape| s.world.fits(shape.result.boxed(), sort);
    let own = s.world.callables.get(s.rank).map(|own| &own.shape);
    let closure = s.c.any(s.names.closures.iter().filter(|(_, shape)| gives_object(shape)));
    let earlier = s.world.callables[..s.rank].iter().enumerate();
    let earlier = s.c.any(earlier.filter(|(_, c)| gives(&c.shape) || gives_object(&c.shape)));
    match (s.c.below(8), closure, earlier) {
        (0..3, ..) if s.own_depth.is_some() && own.is_some_and(gives) => {
            Some(known(s, b, s.rank, s.own_depth, sort))
        }
        (0..4, ..) if s.next_method.is_some() && own.is_some_and(gives) => next_method(s, b, own?),
        (0..5, Some((closure, shape)), _) => Some(as_object(s, b, *closure, shape, Vec::new())),
        (0..7, _, Some((index, _))) => Some(known(s, b, index, None, sort)),
        _ => unknown(s, b, sort.item()?),
    }
}

fn known(s: &Scope, b: &mut Builder, index: usize, depth: Option<Value>, wanted: Sort) -> Call {
    let shape = &s.world.callables[index].shape;
    let (id, is_recursive) = match s.world.callables[index].kind {
        Kind::Generic { object, .. } => return as_object(s, b, object.into(), shape, Vec::new()),
        Kind::Function { id, is_recursive } => (id, is_recursive),
    };
    let depth = is_recursive.then(|| depth.unwrap_or(Value::word(s.c.below(4) as i64)));
    let needs_boxing = wanted.is_object() && !shape.result.is_object();
    if needs_boxing || (wanted.is_object() && s.c.one_in(2)) {
        let first = depth.map(|depth| b.op("box-integer", &[depth]));
        let function = b.constant(Constant::Function(id)).into();
        return as_object(s, b, function, shape, Vec::from_iter(first));
    }
    let mut arguments = Vec::from_iter(depth);
    for &sort in &shape.required[arguments.len()..] {
        arguments.push(s.value(b, sort));
    }
    if shape.signature.rest {
        arguments.push(s.checked(b, Sort::Vector(shape.item)));
    }
    for _ in shape.signature.keywords.iter().flat_map(|keywords| &keywords.symbols) {
        arguments.push(if s.c.one_in(2) { Value::UNBOUND } else { s.value(b, shape.item.sort()) });
    }
    Call { callee: id.into(), arguments }
}

fn as_object(
    s: &Scope,
    b: &mut Builder,
    function: Value,
    shape: &Shape,
    mut arguments: Vec<Value>,
) -> Call {
    let (signature, given) = (&shape.signature, arguments.len());
    for &sort in &shape.required[given..] {
        arguments.push(s.value(b, sort.boxed()));
    }
    for _ in 0..s.c.pick(&[0, 1, 1, 2, 3]) {
        if let Some(keywords) = &signature.keywords {
            arguments.extend(keyword(s, b, &keywords.symbols));
        }
        if signature.rest || signature.keywords.is_some() || s.c.one_in(s.world.mistakes) {
            arguments.push(s.value(b, shape.item.sort()));
        }
    }
    if s.c.one_in(s.world.mistakes) && arguments.len() > given {
        arguments.pop();
    }
    if signature.rest && signature.keywords.is_none() && s.c.one_in(4) && arguments.len() >= given {
        arguments.push(s.value(b, Sort::Vector(shape.item)));
        return Call { callee: Callee::Apply(function), arguments };
    }
    if s.c.one_in(6) {
        let last = arguments.split_off(s.c.below(arguments.len() + 1));
        arguments.push(b.make(Builtin::Vector, &[], &last));
        return Call { callee: Callee::Apply(function), arguments };
    }
    Call { callee: function.into(), arguments }
}

fn keyword(s: &Scope, b: &mut Builder, symbols: &[ConstId]) -> Option<Value> {
    let mut choose = || {
        let any = b.symbol(s.c.pick(&KEYWORDS));
        Value::from(s.c.any(symbols.iter().copied().filter(|_| !s.c.one_in(10))).unwrap_or(any))
    };
    let (first, second) = (choose(), choose());
    if s.c.one_in(5) {
        let condition = s.value(b, Sort::Boolean);
        return Some(b.if_else(condition, |_| first, |_| second));
    }
    (!s.c.one_in(s.world.mistakes)).then_some(first)
}

fn unknown(s: &Scope, b: &mut Builder, item: Item) -> Option<Call> {
    let function = s.value(b, Sort::Function(item));
    let mut signature = Signature::objects(1);
    match s.c.below(20) {
        0 => signature.rest = true,
        1 => signature = signature.with_keywords(Vec::new(), false),
        _ => {}
    }
    let shape = Shape { required: vec![item.sort()], signature, result: item.sort(), item };
    let call = as_object(s, b, function, &shape, Vec::new());
    b.call_results(s.world.support.tick, &[], 0);
    Some(call)
}

fn next_method(s: &Scope, b: &mut Builder, shape: &Shape) -> Option<Call> {
    let (next, required, rest) = s.next_method.clone()?;
    let identity = b.constant(Constant::Function(s.world.support.identity)).into();
    let next = if s.c.one_in(4) { next } else { b.if_else(next, |_| next, |_| identity) };
    Some(match rest {
        _ if s.c.one_in(4) => as_object(s, b, next, shape, Vec::new()),
        Some(rest) => {
            Call { callee: Callee::Apply(next), arguments: [required, vec![rest]].concat() }
        }
        None => Call { callee: next.into(), arguments: required },
    })
}

/// Writes the body of a method of the callable at the scope's rank.
pub fn method(s: &Scope, b: &mut Builder, shape: &Shape, parameters: &[Value]) {
    let (required, more) = parameters.split_at(shape.required.len());
    let rest = more.first().copied().filter(|_| shape.signature.rest);
    let next_method = s.c.one_in(2).then(|| (b.next_method(), required.into(), rest));
    s.world.support.print(b, &format!("method {} ", s.c.below(1000)), &[]);
    body(&Scope { next_method, ..s.clone() }, b, shape, parameters);
}

fn new_closure(s: &Scope, b: &mut Builder, shape: &Shape) -> Value {
    b.closure("closure", shape.signature.clone(), |b, parameters| body(s, b, shape, parameters))
}

fn closure(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let Sort::Function(item) = sort else { return None };
    let raw = match item {
        Item::Integer => Sort::Word,
        Item::Double => Sort::F64,
        Item::Any => Sort::Any,
    };
    let [parameter, result] = [(); 2].map(|()| if s.c.one_in(8) { raw } else { item.sort() });
    let shape = Shape { item, ..s.world.shape(b, &s.c, vec![parameter], result) };
    Some(new_closure(s, b, &shape))
}

/// Any function may be named, since calls of unknown ones use fuel.
fn function_constant(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let Sort::Function(item) = sort else { return None };
    let fits = |shape: &Shape| match shape.required[..] {
        [only] => [only, shape.result].iter().all(|sort| s.world.fits(sort.boxed(), item.sort())),
        _ => false,
    };
    let object = match s.c.any(s.world.callables.iter().filter(|c| fits(&c.shape)))?.kind {
        Kind::Function { id, .. } => b.constant(Constant::Function(id)),
        Kind::Generic { object, .. } => object,
    };
    Some(object.into())
}

fn local_function(s: &Scope, b: &mut Builder, names: &mut Names) -> Option<()> {
    let required = (0..s.c.below(3)).map(|_| s.sort()).collect();
    let shape = s.world.shape(b, &s.c, required, s.sort());
    names.closures.push((new_closure(s, b, &shape), shape));
    Some(())
}

/// Closures that call each other with a count, and with a value that they pass round.
fn recursion(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    if !sort.is_object() {
        return None;
    }
    let shape = Shape {
        required: vec![Sort::Integer, sort],
        signature: Signature::objects(2),
        result: sort,
        item: Item::Any,
    };
    let functions = vec![("recursive", shape.signature.clone()); 1 + s.c.below(2)];
    let closures = b.closures(&functions, |b, _, closures, parameters| {
        let inner = enter(s, b, &shape, parameters);
        let is_last = b.op("id?", &[parameters[0], Value::integer(0)]);
        b.when(is_last, |b| finish(&inner, b));
        b.call_results(s.world.support.tick, &[], 0);
        let less = b.call(s.world.support.operators[1], &[parameters[0], Value::integer(1)]);
        let (callee, arguments) = (s.c.pick(closures), [less, inner.value(b, sort)]);
        if s.c.one_in(2) {
            b.tail_call(callee, &arguments);
        } else {
            let result = b.call(callee, &arguments);
            finish(&inner.with(result, sort), b);
        }
    });
    let arguments = [Value::integer(s.c.below(5) as i64), s.value(b, sort)];
    Some(b.call_values(closures[0], &arguments))
}

fn change_methods(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let generics = s.world.callables.iter().enumerate().filter_map(|(rank, c)| match &c.kind {
        Kind::Generic { object, methods } => Some((rank, &c.shape, Value::from(*object), methods)),
        Kind::Function { .. } => None,
    });
    let (rank, generic_shape, generic, methods) = s.c.any(generics)?;
    let old: FuncId = s.c.any(methods)?.0;
    let old = b.constant(Constant::Function(old)).into();
    match s.c.below(4) {
        0 => b.op("remove-method", &[generic, old]),
        1 => b.op("add-method", &[generic, old, Value::FALSE]),
        _ => {
            let shape = s.world.method(b, &s.c, generic_shape);
            let inner = Scope { rank, own_depth: None, ..s.clone() };
            let new = b.closure("added", shape.signature.clone(), |b, parameters| {
                b.call_results(s.world.support.tick, &[], 0);
                method(&inner, b, &shape, parameters);
            });
            b.op("add-method", &[generic, new, Value::FALSE])
        }
    };
    Some(())
}
