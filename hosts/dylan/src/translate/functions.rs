//! Parameters, results and closures.

use super::{
    Translator, Want, given_or, go_to,
    scope::{Local, NextMethod},
};
use crate::syntax::{Function, Name, Variable, Variables};
use milkwood::{Builder, Builtin, Callee, ConstId, Module, Signature, Value};
use std::rc::Rc;

/// What defines a function. A method has results that may be those of its generic function.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// From `define method`: dispatch has checked its required arguments.
    Method(Option<&'a Variables>),
    /// From `define function` or `local`.
    Named,
    Anonymous(Option<&'a Variables>),
}

impl<'a> Role<'a> {
    fn results(self, function: &'a Function) -> Option<&'a Variables> {
        match self {
            Self::Method(results) | Self::Anonymous(results) => results,
            Self::Named => function.results.as_ref(),
        }
    }
}

/// The type of a required parameter.
struct Type {
    value: Option<Value>,
    /// Whether the argument has been checked against it before the body runs.
    is_checked: bool,
}

impl<'a> Translator<'a> {
    /// Declares the types that are constants. The body checks the others.
    pub(super) fn signature(
        &mut self,
        m: &mut Module,
        function: &'a Function,
        role: Role<'a>,
    ) -> Signature {
        let parameters = &function.parameters;
        let required = parameters.required.iter().map(|p| self.static_type(m, p).flatten());
        let mut signature = Signature::taking(required.collect::<Vec<_>>());
        signature.rest = self.takes_rest(function, role);
        if let Some(keys) = &parameters.keys {
            let symbols = keys.iter().map(|key| m.symbol(&key.keyword)).collect();
            signature = signature.with_keywords(symbols, parameters.all_keys);
        }
        match role.results(function).and_then(|results| self.static_results(m, results)) {
            Some(results) => signature.returning(results),
            None => signature,
        }
    }

    /// A variable's type, which is `None` for any object, if that is known when compiling.
    pub(super) fn static_type(
        &mut self,
        m: &mut Module,
        variable: &'a Variable,
    ) -> Option<Option<ConstId>> {
        let Some(ty) = &variable.ty else { return Some(None) };
        let ty = self.constant_type(m, ty)?;
        Some((ty != m.class_type(Builtin::Object)).then_some(ty))
    }

    pub(super) fn static_results(
        &mut self,
        m: &mut Module,
        results: &'a Variables,
    ) -> Option<Vec<Option<ConstId>>> {
        let fixed = results.rest.is_none().then_some(&results.fixed)?;
        fixed.iter().map(|result| self.static_type(m, result)).collect()
    }

    /// The name by which a function knows its next method, if it uses that.
    fn next_method_name(&self, function: &Function, role: Role) -> Option<Name> {
        let is_implicit = match role {
            Role::Method(_) => true,
            Role::Named => false,
            Role::Anonymous(_) => self.scope.find("next-method").is_none(),
        };
        let implicit = (is_implicit && function.mentions_next_method).then(|| "next-method".into());
        function.parameters.next.clone().or(implicit)
    }

    /// Keyword arguments reach the next method in a rest vector.
    fn takes_rest(&self, function: &Function, role: Role) -> bool {
        let parameters = &function.parameters;
        parameters.rest.is_some()
            || (parameters.keys.is_some() && self.next_method_name(function, role).is_some())
    }

    pub(super) fn function_body(
        &mut self,
        b: &mut Builder,
        function: &'a Function,
        role: Role<'a>,
        arguments: &[Value],
    ) -> Value {
        let types = self.parameter_types(b, function, role);
        self.typed_body(b, function, role, &types, arguments)
    }

    /// The types of the required parameters, as far as the body needs them.
    fn parameter_types(
        &mut self,
        b: &mut Builder,
        function: &'a Function,
        role: Role<'a>,
    ) -> Vec<Type> {
        let types = function.parameters.required.iter().map(|parameter| {
            let is_checked =
                matches!(role, Role::Method(_)) || self.static_type(b, parameter).is_some();
            let is_needed = !is_checked || parameter.assigned.get();
            Type {
                value: is_needed.then(|| self.declared_type(b, parameter)).flatten(),
                is_checked,
            }
        });
        types.collect()
    }

    fn typed_body(
        &mut self,
        b: &mut Builder,
        function: &'a Function,
        role: Role<'a>,
        parameter_types: &[Type],
        arguments: &[Value],
    ) -> Value {
        let declared = role.results(function);
        let unchecked = declared.filter(|r| self.static_results(b, r).is_none());
        self.scoped(|t| {
            let types: Vec<_> =
                unchecked.iter().flat_map(|r| r.iter()).map(|r| t.declared_type(b, r)).collect();
            t.bind_parameters(b, function, role, parameter_types, arguments);
            match unchecked {
                Some(results) if !matches!((&types[..], &results.rest), ([None], Some(_))) => {
                    let values = t.body(b, &function.body, Want::All);
                    t.return_checked(b, results, &types, values)
                }
                _ if declared.is_some_and(|it| it.iter().next().is_none()) => {
                    t.body(b, &function.body, Want::Return)
                }
                _ => t.body(b, &function.body, Want::Tail),
            }
        })
    }

    fn bind_parameters(
        &mut self,
        b: &mut Builder,
        function: &'a Function,
        role: Role<'a>,
        types: &[Type],
        arguments: &[Value],
    ) {
        let parameters = &function.parameters;
        let has_rest = self.takes_rest(function, role);
        let (passed, keywords) =
            arguments.split_at(parameters.required.len() + usize::from(has_rest));
        // Every type is worked out before a parameter can hide a name in it.
        let key_types: Vec<_> =
            parameters.keys().iter().map(|key| self.declared_type(b, &key.variable)).collect();

        if let Some(name) = self.next_method_name(function, role) {
            let next = NextMethod { function: b.next_method(), arguments: passed.into(), has_rest };
            self.scope.add(&name, Local::NextMethod(Rc::new(next)));
        }
        for ((parameter, ty), &value) in parameters.required.iter().zip(types).zip(passed) {
            let bind = if ty.is_checked { Self::bind_checked } else { Self::bind };
            bind(self, b, parameter, ty.value, value);
        }
        if let Some(rest) = &parameters.rest {
            self.bind(b, rest, None, passed[passed.len() - 1]);
        }
        for ((key, ty), &given) in parameters.keys().iter().zip(key_types).zip(keywords) {
            let value = given_or(b, given, |b| self.value_or_false(b, key.default.as_ref()));
            self.bind(b, &key.variable, ty, value);
        }
    }

    /// Returns values whose declaration no signature can express.
    fn return_checked(
        &mut self,
        b: &mut Builder,
        results: &Variables,
        types: &[Option<Value>],
        values: Value,
    ) -> Value {
        let mut checked = Vec::new();
        for ((index, result), ty) in (0..).zip(&results.fixed).zip(types) {
            go_to(b, result.at);
            let value = b.nth(values, index);
            checked.push(ty.map_or(value, |ty| b.check(value, ty)));
        }
        if results.rest.is_none() {
            return b.ret(&checked);
        }
        let rest = b.rest(values, checked.len() as u32);
        if let Some(&Some(ty)) = types.last() {
            self.call_implied(b, "%check-each", &[rest, ty]);
        }
        checked.push(rest);
        let values = self.implied(b, "values");
        b.tail_call(Callee::Apply(values.into()), &checked)
    }

    pub(super) fn anonymous_method(
        &mut self,
        b: &mut Builder,
        function: &'a Function,
        results: Option<&'a Variables>,
    ) -> Value {
        let role = Role::Anonymous(results);
        let signature = self.signature(b, function, role);
        let types = self.parameter_types(b, function, role);
        let specialisers = types.iter().any(|ty| !ty.is_checked).then(|| {
            let object = b.class_type(Builtin::Object);
            let declared = signature.required.iter().map(|p| p.declared.unwrap_or(object).into());
            let all = types.iter().zip(declared).map(|(ty, declared)| ty.value.unwrap_or(declared));
            b.make(Builtin::Vector, &[], &all.collect::<Vec<_>>())
        });
        go_to(b, function.at);
        let closure = b.closure("method", signature, |b, arguments| {
            self.typed_body(b, function, role, &types, arguments)
        });
        if let Some(specialisers) = specialisers {
            b.call(self.specialise, &[closure, specialisers]);
        }
        self.tell_closure_results(b, closure, results);
        closure
    }

    pub(super) fn local_methods(&mut self, b: &mut Builder, methods: &'a [(Name, Function)]) {
        let heads = methods.iter().map(|(name, f)| (&**name, self.signature(b, f, Role::Named)));
        let heads: Vec<_> = heads.collect();
        go_to(b, methods[0].1.at);
        b.closures(&heads, |b, index, closures, arguments| {
            if index == 0 {
                for ((name, _), &closure) in methods.iter().zip(closures) {
                    self.scope.add(name, Local::Fixed(closure));
                }
            }
            self.function_body(b, &methods[index].1, Role::Named, arguments)
        });
    }
}
