//! Closures, and calls of every kind.

use super::{Script, operands::is_object, result_types};
use milkwood::{Builder, Builtin, Callee, Constant, Signature, Type, Value};

impl Script<'_> {
    pub(super) fn function(&mut self, b: &mut Builder) -> Option<Value> {
        match self.below(8) {
            0..3 => {
                let signature = self.signature();
                Some(self.closure(b, signature))
            }
            3 => {
                let pair = [("one", self.signature()), ("two", self.signature())];
                let callables = |both: &[Value]| [0, 1].map(|n| (both[n], pair[n].1.clone()));
                let both = b.closures(&pair, |b, index, both, parameters| {
                    self.nested(|script| {
                        script.scope.callables.extend(callables(both));
                        script.body(b, &pair[index].1, parameters, false);
                    });
                });
                self.scope.callables.extend(callables(&both));
                Some(both[0])
            }
            4 | 5 => Some(b.block(|b, exit| {
                self.nested(|script| {
                    script.scope.callables.push((exit, Signature::objects(0).with_rest()));
                    script.body(b, &Signature::objects(1), &[exit], false);
                });
            })),
            6 => {
                let cleanup = match self.one_in(3) {
                    true => self.object(b),
                    false => self.closure(b, Signature::objects(0)),
                };
                Some(b.protect_with(cleanup, |b| self.arm(b, Type::Values)))
            }
            _ => {
                let generic = self.pick(|s| &s.generics)?;
                let method = match self.one_in(2) {
                    true => self.closure(b, generic.outline),
                    false => self.constant(|s| &s.objects),
                };
                let arguments = [generic.object.into(), method, Value::FALSE];
                let (name, count) = self.one_of(&[("add-method", 3), ("remove-method", 2)]);
                Some(b.op(name, &arguments[..count]))
            }
        }
    }

    fn closure(&mut self, b: &mut Builder, signature: Signature) -> Value {
        let build = |b: &mut Builder, given: &[Value]| self.body(b, &signature, given, false);
        let closure = b.closure("closure", signature.clone(), build);
        self.scope.callables.push((closure, signature));
        closure
    }

    pub(super) fn call(&mut self, b: &mut Builder) -> Option<Value> {
        let (callee, arguments, results) = if self.one_in(4) {
            let (function, signature) = self.pick(|s| &s.functions)?;
            let keywords = signature.keywords.as_ref().map_or(0, |it| it.symbols.len());
            let more = vec![Type::Object; keywords + usize::from(signature.rest)];
            let required = signature.required.iter().map(|parameter| parameter.ty);
            (function.into(), self.values(b, required.chain(more)), result_types(&signature))
        } else {
            let (function, signature) = self.callable(b)?;
            let (callee, arguments) = self.arguments(b, function, &signature);
            (callee, arguments, vec![Type::Values])
        };
        let are_objects = |types: &[Type]| types.iter().copied().all(is_object);
        let own = &self.scope.results;
        let may_be_tail = *own == results || (are_objects(own) && are_objects(&results));
        match self.below(8) {
            0 | 4 if are_objects(&results) => Some(b.call_values(callee, &arguments)),
            5 if may_be_tail => Some(b.tail_call(callee, &arguments)),
            count => {
                self.scope.values.extend(b.call_results(callee, &arguments, count % 4));
                None
            }
        }
    }

    fn callable(&mut self, b: &mut Builder) -> Option<(Value, Signature)> {
        Some(match self.below(8) {
            0..4 if !self.scope.callables.is_empty() => self.pick(|s| &s.scope.callables)?,
            3 | 4 if self.scope.is_method => {
                (b.next_method(), self.generics.last()?.outline.clone())
            }
            5 => {
                let (function, signature) = self.pick(|s| &s.functions)?;
                (b.constant(Constant::Function(function)).into(), signature)
            }
            6 => (self.object(b), Signature::objects(0).with_rest()),
            _ => self.pick(|s| &s.generics).map(|it| (it.object.into(), it.outline))?,
        })
    }

    /// Mostly as many as the function takes, and of the right classes.
    fn arguments(
        &mut self,
        b: &mut Builder,
        function: Value,
        signature: &Signature,
    ) -> (Callee, Vec<Value>) {
        let mut arguments = Vec::new();
        for parameter in &signature.required {
            let is_choosy = parameter.declared.is_some() || parameter.ty != Type::Object;
            let is_unknown = self.below(8) < if is_choosy { 6 } else { 2 };
            arguments.push(if is_unknown { self.unknown(b) } else { self.object(b) });
        }
        if signature.keywords.is_some() {
            for _ in 0..self.below(3) {
                arguments.extend([self.constant(|s| &s.keywords), self.object(b)]);
            }
        } else if signature.rest || self.one_in(16) {
            arguments.extend(self.objects(b));
        }
        if !self.one_in(5) {
            return (Callee::Object(function), arguments);
        }
        let last = arguments.split_off(self.below(arguments.len() + 1));
        let is_known = self.one_in(2);
        arguments.push(if is_known { b.make(Builtin::Vector, &[], &last) } else { self.object(b) });
        (Callee::Apply(function), arguments)
    }
}
