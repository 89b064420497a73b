//! From forms to a module.

use crate::read::{Form, Kind};
use milkwood::{
    Builder, Builtin, ClassId, ConstId, Constant, FuncId, GenericId, Module, Narrow, Problem,
    Representation, Signature, Type, Value, VarId, Variable,
};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy)]
enum Binding {
    Constant(Value),
    Local(Variable),
    Global(VarId),
}

/// The local names, innermost last.
type Scope<'f> = [(&'f str, Binding)];

struct Translator<'f> {
    globals: HashMap<&'f str, Binding>,
    generics: HashMap<&'f str, GenericId>,
    /// Every name that some `set!` assigns.
    assigned: HashSet<&'f str>,
    pair: ClassId,
    empty: ConstId,
    printf: FuncId,
}

pub fn program(module: &mut Module, forms: &[Form]) {
    let mut translator = Translator::new(module);
    forms.iter().for_each(|form| translator.find_assignments(form));
    let main = module.export("main", Signature::objects(0).returning_nothing());
    let functions: Vec<_> = forms.iter().map(|form| translator.declare(module, form)).collect();
    module.define(main, |b, _| {
        for (form, function) in forms.iter().zip(functions) {
            translator.top_level(b, form, function);
        }
    });
}

/// The module keeps a mistake until it is compiled, so translation goes on.
fn refuse(module: &mut Module, form: &Form, message: &str) -> Value {
    module.at(form.place);
    module.mistake(Problem::Syntax, message);
    Value::FALSE
}

impl<'f> Translator<'f> {
    fn new(module: &mut Module) -> Self {
        let [pair, null] = ["<pair>", "<null>"].map(|name| module.class(name, &[]));
        let [car, cdr] =
            ["head", "tail"].map(|name| module.slot(pair, name, Representation::Object));
        let classes = Builtin::ALL.iter().map(|&class| (class.name(), class.into()));
        let classes = classes.chain([("<pair>", pair), ("<null>", null)]);
        let mut globals: HashMap<_, _> = classes
            .map(|(name, class)| (name, Binding::Constant(module.class_type(class).into())))
            .collect();

        let mut native = |name, count, body: &dyn Fn(&mut Builder, &[Value]) -> Value| {
            let function = module.function(name, Signature::objects(count));
            module.define(function, body);
            let object = module.constant(Constant::Function(function));
            globals.insert(name, Binding::Constant(object.into()));
        };
        native("cons", 2, &|b, x| b.make(pair, &[(car, x[0]), (cdr, x[1])], &[]));
        native("car", 1, &|b, x| b.load(x[0], car));
        native("cdr", 1, &|b, x| b.load(x[0], cdr));
        native("call/ec", 1, &|b, f| b.block(|b, exit| b.tail_call(f[0], &[exit])));
        native("resume-coroutine", 2, &|b, x| b.resume(x[0], &x[1..]));
        native("yield-coroutine", 1, &|b, x| b.suspend(x));

        let printf = Signature::new([Type::Pointer], [Narrow::I32]).with_rest();
        let (printf, empty) = (module.c_function("printf", printf), module.instance(null, &[]));
        Self { globals, generics: HashMap::new(), assigned: HashSet::new(), pair, empty, printf }
    }

    fn find_assignments(&mut self, form: &'f Form) {
        if let Some(("set!", [name, ..])) = form.head() {
            self.assigned.extend(name.symbol());
        }
        form.list().into_iter().flatten().for_each(|item| self.find_assignments(item));
    }

    /// Gives a definition its name, so that code before it can use it. Returns its function.
    fn declare(&mut self, module: &mut Module, form: &'f Form) -> Option<FuncId> {
        let (keyword @ ("define" | "define-method"), [head, ..]) = form.head()? else {
            return None;
        };
        module.at(form.place);
        let (name, parameters) = head.head().or(head.symbol().map(|name| (name, &[][..])))?;
        let function = head.list().map(|_| {
            let (name, signature) = (module.fresh_name(name), self.signature(module, parameters));
            module.function(&name, signature)
        });
        let initial = match function {
            Some(method) if keyword == "define-method" => {
                let (unique, signature) =
                    (module.fresh_name(name), Signature::objects(parameters.len()));
                let known = self.generics.get(name).copied();
                let generic = known.unwrap_or_else(|| module.generic(&unique, signature));
                module.add_method(generic, method);
                if self.generics.insert(name, generic).is_some() {
                    return function;
                }
                module.constant(Constant::Generic(generic))
            }
            Some(function) => module.constant(Constant::Function(function)),
            None => ConstId::UNBOUND,
        };
        let binding = if function.is_some() && !self.assigned.contains(name) {
            Binding::Constant(initial.into())
        } else {
            let name = module.fresh_name(name);
            Binding::Global(module.variable(&name, initial))
        };
        if self.globals.insert(name, binding).is_some() {
            refuse(module, head, &format!("`{name}` is defined twice"));
        }
        function
    }

    /// A parameter is `name` or `(name <class>)`.
    fn signature(&self, module: &mut Module, parameters: &[Form]) -> Signature {
        Signature::taking(parameters.iter().map(|parameter| match parameter.head() {
            None if parameter.symbol().is_some_and(|name| name != ".") => None,
            Some((_, [class])) if let Some(Binding::Constant(ty)) = self.find(class, &[]) => {
                ty.as_constant()
            }
            _ => {
                refuse(module, parameter, "expected `name` or `(name <class>)`");
                None
            }
        }))
    }

    fn top_level(&self, b: &mut Builder, form: &'f Form, function: Option<FuncId>) {
        match (form.head(), function) {
            (Some((_, [head, body @ ..])), Some(function)) => {
                let parameters = head.head().map_or(&[][..], |(_, parameters)| parameters);
                b.define(function, |b, values| self.body(b, parameters, values, body, &[], true));
            }
            (Some(("define", [name, value])), _) => _ = self.assign(b, name, value, &[]),
            _ => _ = self.expression(b, form, &[], false),
        }
    }

    fn find(&self, name: &Form, scope: &Scope) -> Option<Binding> {
        let name = name.symbol()?;
        let local = scope.iter().rfind(|(known, _)| *known == name).map(|(_, binding)| binding);
        local.or(self.globals.get(name)).copied()
    }

    /// In `tail` position a call ends the function, and its value never arrives.
    fn expression(&self, b: &mut Builder, form: &'f Form, scope: &Scope<'f>, tail: bool) -> Value {
        b.at(form.place);
        let (callee, arguments) = match &form.kind {
            Kind::Literal(constant) => return Value::from(*constant),
            Kind::Symbol(name) => {
                return match self.find(form, scope) {
                    Some(Binding::Constant(value)) => value,
                    Some(Binding::Local(variable)) => b.get(variable),
                    Some(Binding::Global(variable)) => b.read(variable),
                    None => refuse(b, form, &format!("`{name}` is not defined")),
                };
            }
            Kind::List(items) if let Some(call) = items.split_first() => call,
            Kind::List(_) => return refuse(b, form, "the empty list needs a quote"),
        };
        let keyword = callee.symbol().filter(|_| self.find(callee, scope).is_none());
        match (keyword, arguments) {
            (Some("quote"), [datum]) => self.quote(b, datum).into(),
            (Some("begin"), forms) => self.body(b, &[], &[], forms, scope, tail),
            (Some("set!"), [name, value]) => self.assign(b, name, value, scope),
            (Some("if"), [test, yes, no @ ..]) if no.len() < 2 => {
                let test = self.expression(b, test, scope, false);
                b.if_else(
                    test,
                    |b| self.expression(b, yes, scope, tail),
                    |b| self.body(b, &[], &[], no, scope, tail),
                )
            }
            (Some("lambda"), [head, body @ ..]) if let Some(parameters) = head.list() => {
                let signature = self.signature(b, parameters);
                b.closure("lambda", signature, |b, values| {
                    self.body(b, parameters, values, body, scope, true)
                })
            }
            (Some("let"), [head, body @ ..]) if let Some(bindings) = head.list() => {
                let values = self.initial_values(b, bindings, scope);
                self.body(b, bindings, &values, body, scope, tail)
            }
            (Some("let"), [name, head, body @ ..])
                if let (Some(name), Some(bindings)) = (name.symbol(), head.list()) =>
            {
                let values = self.initial_values(b, bindings, scope);
                let signature = Signature::objects(values.len());
                let function = b.closures(&[(name, signature)], |b, _, itself, values| {
                    let scope = [scope, &[(name, Binding::Constant(itself[0]))]].concat();
                    self.body(b, bindings, values, body, &scope, true)
                })[0];
                if tail { b.tail_call(function, &values) } else { b.call(function, &values) }
            }
            (Some("unless-overflow"), [call, otherwise])
                if let Some((name @ ("fixnum+" | "fixnum-" | "fixnum*"), operands)) =
                    call.head() =>
            {
                let operands = self.values(b, call, operands, scope);
                let results = b.op_results(name, &operands);
                b.if_else(
                    results[1],
                    |b| self.expression(b, otherwise, scope, tail),
                    |_| results[0],
                )
            }
            (Some(name), _) if let Some(primitive) = name.strip_prefix('%') => {
                let values = self.values(b, form, arguments, scope);
                if primitive != "printf" {
                    return b.op(primitive, &values);
                }
                b.call(self.printf, &values);
                Value::FALSE
            }
            (Some(name), _) => refuse(b, form, &format!("no procedure or form `{name}` fits this")),
            (None, _) => {
                let callee = self.expression(b, callee, scope, false);
                let values = self.values(b, form, arguments, scope);
                if tail { b.tail_call(callee, &values) } else { b.call(callee, &values) }
            }
        }
    }

    /// Evaluates the operands of `call`, and returns to its place.
    fn values(
        &self,
        b: &mut Builder,
        call: &Form,
        forms: &'f [Form],
        scope: &Scope<'f>,
    ) -> Vec<Value> {
        let values = forms.iter().map(|form| self.expression(b, form, scope, false)).collect();
        b.at(call.place);
        values
    }

    fn initial_values(
        &self,
        b: &mut Builder,
        bindings: &'f [Form],
        scope: &Scope<'f>,
    ) -> Vec<Value> {
        let value = |binding: &'f Form| match binding.head() {
            Some((_, [value])) => self.expression(b, value, scope, false),
            _ => refuse(b, binding, "expected `(name value)`"),
        };
        bindings.iter().map(value).collect()
    }

    /// Runs `forms` with each of `names` bound to its value.
    fn body(
        &self,
        b: &mut Builder,
        names: &'f [Form],
        values: &[Value],
        forms: &'f [Form],
        scope: &Scope<'f>,
        tail: bool,
    ) -> Value {
        let mut scope = scope.to_vec();
        for (name, &value) in names.iter().zip(values) {
            let name = name.symbol().or(name.head().map(|(name, _)| name)).unwrap_or_default();
            scope.push(match self.assigned.contains(name) {
                true => (name, Binding::Local(b.mutable(name, value))),
                false => (name, Binding::Constant(value)),
            });
        }
        let Some((last, others)) = forms.split_last() else { return Value::FALSE };
        others.iter().for_each(|form| _ = self.expression(b, form, &scope, false));
        self.expression(b, last, &scope, tail)
    }

    fn assign(&self, b: &mut Builder, name: &Form, value: &'f Form, scope: &Scope<'f>) -> Value {
        let value = self.expression(b, value, scope, false);
        match self.find(name, scope) {
            Some(Binding::Local(variable)) => b.set(variable, value),
            Some(Binding::Global(variable)) => b.write(variable, value),
            _ => return refuse(b, name, "this is no variable"),
        }
        value
    }

    fn quote(&self, module: &mut Module, datum: &Form) -> ConstId {
        match &datum.kind {
            Kind::Literal(constant) => *constant,
            Kind::Symbol(name) => module.symbol(name),
            Kind::List(items) => items.iter().rfold(self.empty, |rest, item| {
                let first = self.quote(module, item);
                module.instance(self.pair, &[first, rest])
            }),
        }
    }
}
