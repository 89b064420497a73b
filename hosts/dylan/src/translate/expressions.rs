//! Bodies, variables and conditionals.

use super::{Translator, Want, globals::Global, go_to, scope::Local};
use crate::syntax::{
    Body, Expression, Kind, Name, Operation, Position, Select, Statement, Variables, setter_name,
};
use milkwood::{Builder, Problem, Value};

impl<'a> Translator<'a> {
    pub(super) fn body(&mut self, b: &mut Builder, body: &'a Body, want: Want) -> Value {
        self.scoped(|t| {
            for (index, statement) in body.iter().enumerate() {
                match statement {
                    Statement::Expression(last) if index + 1 == body.len() => {
                        return t.expression(b, last, want);
                    }
                    Statement::Expression(other) => _ = t.expression(b, other, Want::Nothing),
                    Statement::Local(methods) => t.local_methods(b, methods),
                    Statement::Let(variables, value) => {
                        let types: Vec<_> =
                            variables.iter().map(|v| t.declared_type(b, v)).collect();
                        let values = t.results(b, variables, value);
                        for ((variable, ty), value) in variables.iter().zip(types).zip(values) {
                            t.bind(b, variable, ty, value);
                        }
                    }
                }
            }
            want.deliver(b, Value::FALSE)
        })
    }

    /// One value, perhaps a raw one, for each of `variables`.
    pub(super) fn results(
        &mut self,
        b: &mut Builder,
        variables: &Variables,
        of: &'a Expression,
    ) -> Vec<Value> {
        if variables.single().is_some() {
            return vec![self.raw(b, of)];
        }
        let count = variables.fixed.len();
        if let Some(mut raw) = variables.rest.is_none().then(|| self.raw_results(b, of)).flatten() {
            raw.resize(count, Value::FALSE);
            return raw;
        }
        let values = self.expression(b, of, Want::All);
        let mut results: Vec<_> = (0..count as u32).map(|index| b.nth(values, index)).collect();
        results.extend(variables.rest.as_ref().map(|_| b.rest(values, count as u32)));
        results
    }

    pub(super) fn value(&mut self, b: &mut Builder, expression: &'a Expression) -> Value {
        self.expression(b, expression, Want::One)
    }

    pub(super) fn value_or_false(&mut self, b: &mut Builder, of: Option<&'a Expression>) -> Value {
        of.map_or(Value::FALSE, |expression| self.value(b, expression))
    }

    pub(super) fn expression(
        &mut self,
        b: &mut Builder,
        expression: &'a Expression,
        want: Want,
    ) -> Value {
        let at = expression.at;
        let value = match &expression.kind {
            Kind::Literal(literal) => self.literal(b, literal).into(),
            Kind::Implied(name) => self.implied(b, name).into(),
            Kind::Name(name) if want.ignores() && self.scope.find(name).is_some() => Value::FALSE,
            Kind::Name(name) => self.variable(b, at, name),
            Kind::Assign(place, value) => self.assignment(b, place, value),
            Kind::Method(function) => self.anonymous_method(b, function, function.results.as_ref()),
            Kind::Several(_) => {
                let message = "only a label of `select` lists expressions in parentheses";
                self.report(b, Problem::Syntax, at, message.into())
            }
            Kind::Call(callee, arguments) => {
                return self.call(b, expression, callee, arguments, want);
            }
            Kind::Operators(first, operations) => {
                return self.operators(b, first, operations, want);
            }
            Kind::Begin(body) => return self.body(b, body, want),
            Kind::Conditional(clauses, otherwise) => {
                return self.conditional(b, clauses, otherwise, want);
            }
            Kind::Select(select) => return self.select(b, at, select, want),
            Kind::Loop(repeated) => return self.scoped(|t| t.repeat(b, repeated, want)),
            Kind::Block(block) => return self.block(b, at, block, want),
            Kind::Handler(catches, function, body) => {
                return self.handler(b, catches, function, body, want);
            }
            Kind::DynamicBind(name, value, body) => {
                return self.dynamic_bind(b, name, value, body, want);
            }
        };
        want.deliver(b, value)
    }

    pub(super) fn variable(&mut self, b: &mut Builder, at: Position, name: &str) -> Value {
        match self.scope.find(name).cloned() {
            Some(Local::Fixed(value)) => return self.boxed(b, at, value),
            Some(Local::Mutable(variable, _)) => {
                go_to(b, at);
                return b.get(variable);
            }
            Some(Local::NextMethod(next)) => return self.next_method_function(b, &next),
            None => {}
        }
        let message = match self.global(b, name) {
            Some(Global::Constant(constant)) => {
                return self.generic_variable(b, name).map_or(constant.into(), |it| b.read(it));
            }
            Some(Global::Variable { id, .. }) => {
                go_to(b, at);
                return b.read(id);
            }
            // These depend on the target, and the prelude has no start-up code to set them.
            None if matches!(name, "$maximum-integer" | "$minimum-integer") => {
                return self.call_implied(b, &name.replace('$', "%"), &[]);
            }
            None if UNSUPPORTED.contains(&name) => {
                return self.report(
                    b,
                    Problem::Unsupported,
                    at,
                    format!("`{name}` is not supported"),
                );
            }
            None if self.primitive_name(b, name).is_none() => match self.awaited(b, name) {
                Some(variable) => {
                    go_to(b, at);
                    return b.read(variable);
                }
                None => format!("`{name}` is not defined"),
            },
            _ => format!("`{name}` can only be called"),
        };
        self.report(b, Problem::Undefined, at, message)
    }

    fn assignment(&mut self, b: &mut Builder, place: &'a Expression, new: &'a Expression) -> Value {
        let (at, new) = (place.at, self.value(b, new));
        match &place.kind {
            Kind::Name(name) => self.assign_variable(b, at, name, new),
            Kind::Call(getter, arguments) if let Kind::Implied(name) = &getter.kind => {
                if !matches!(&**name, "element" | "aref") {
                    return self.report(b, Problem::Syntax, at, NO_PLACE.into());
                }
                let arguments = [vec![new], self.values(b, arguments)].concat();
                go_to(b, at);
                self.call_implied(b, &setter_name(name), &arguments);
            }
            Kind::Call(getter, arguments) if let Kind::Name(name) = &getter.kind => {
                let arguments = [vec![new], self.values(b, arguments)].concat();
                self.call_named(b, at, &setter_name(name), &arguments, Want::One);
            }
            _ => return self.report(b, Problem::Syntax, at, NO_PLACE.into()),
        }
        new
    }

    fn assign_variable(&mut self, b: &mut Builder, at: Position, name: &Name, new: Value) {
        let local = self.scope.find(name).cloned();
        let global = local.is_none().then(|| self.assignable(b, name)).flatten();
        go_to(b, at);
        let message = match (local, global) {
            (Some(Local::Mutable(variable, ty)), _) => {
                let new = ty.map_or(new, |ty| b.check(new, ty));
                return b.set(variable, new);
            }
            (_, Some((id, ty))) => {
                let new = self.check_assignment(b, name, new, ty);
                return b.write(id, new);
            }
            (None, None) if self.global(b, name).is_none() => format!("`{name}` is not defined"),
            _ => format!("`{name}` is a constant, so it cannot be assigned to"),
        };
        self.report(b, Problem::Undefined, at, message);
    }

    fn operators(
        &mut self,
        b: &mut Builder,
        first: &'a Expression,
        operations: &'a [Operation],
        want: Want,
    ) -> Value {
        let mut left = self.value(b, first);
        for (index, Operation { at, operator, operand }) in operations.iter().enumerate() {
            let want = if index + 1 == operations.len() { want } else { Want::One };
            let mut right = |b: &mut Builder| self.expression(b, operand, want);
            left = match &**operator {
                "&" => b.if_else(left, right, |b| want.deliver(b, Value::FALSE)),
                "|" => b.if_else(left, |b| want.deliver(b, left), |b| right(b)),
                _ => {
                    let right = self.value(b, operand);
                    self.call_named(b, *at, operator, &[left, right], want)
                }
            };
        }
        left
    }

    fn conditional(
        &mut self,
        b: &mut Builder,
        clauses: &'a [(Expression, Option<Body>)],
        otherwise: &'a Body,
        want: Want,
    ) -> Value {
        let done = b.label();
        for (test, body) in clauses {
            let test = self.value(b, test);
            b.when(test, |b| {
                let result = match body {
                    Some(body) => self.body(b, body, want),
                    None => want.deliver(b, test),
                };
                b.jump(done, result);
            });
        }
        let result = self.body(b, otherwise, want);
        b.jump(done, result);
        b.enter(done)
    }

    fn select(&mut self, b: &mut Builder, at: Position, select: &'a Select, want: Want) -> Value {
        let target = self.value(b, &select.target);
        let test = select.test.as_ref().map(|test| self.value(b, test));
        let done = b.label();
        let mut arms = Vec::new();
        for (labels, body) in &select.clauses {
            let arm = b.label();
            for label in labels {
                let (candidate, next) = (self.value(b, label), b.label());
                go_to(b, label.at);
                let matches = match test {
                    Some(test) => b.call(test, &[target, candidate]),
                    None => b.op("equivalent?", &[target, candidate]),
                };
                b.branch(matches, arm, next);
                b.enter::<()>(next);
            }
            arms.push((arm, body));
        }
        go_to(b, at);
        let result = match &select.otherwise {
            Some(body) => self.body(b, body, want),
            None => {
                let never = self.call_implied(b, "%no-clause", &[target]);
                want.deliver(b, never)
            }
        };
        b.jump(done, result);
        for (arm, body) in arms {
            b.enter::<()>(arm);
            let result = self.body(b, body, want);
            b.jump(done, result);
        }
        b.enter(done)
    }
}

const NO_PLACE: &str = "only a variable, a slot, an element or a call of a name can be assigned to";

/// The names of the Dylan Reference Manual that the prelude lacks.
const UNSUPPORTED: [&str; 5] =
    ["<unicode-string>", "break", "direct-subclasses", "function-return-values", "rationalize"];
