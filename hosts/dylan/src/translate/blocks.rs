//! Exits, cleanups, handlers and dynamic bindings. The prelude keeps the active handlers in a
//! chain, which these forms extend for as long as their bodies run.

use super::{Translator, Want, globals::Global, go_to};
use crate::syntax::{Block, Body, Catches, Exception, Expression, Guard, Position};
use milkwood::{Builder, Problem, Signature, Value, VarId};

impl<'a> Translator<'a> {
    pub(super) fn block(
        &mut self,
        b: &mut Builder,
        at: Position,
        block: &'a Block,
        want: Want,
    ) -> Value {
        go_to(b, at);
        let Some(exit) = &block.exit else {
            return self.guarded(b, &block.body, &block.guards, want);
        };
        let values = b.block(|b, function| {
            self.scoped(|t| {
                t.bind(b, exit, None, function);
                t.guarded(b, &block.body, &block.guards, want)
            })
        });
        want.deliver(b, values)
    }

    fn guarded(
        &mut self,
        b: &mut Builder,
        body: &'a Body,
        guards: &'a [Guard],
        want: Want,
    ) -> Value {
        let Some((outermost, inner)) = guards.split_last() else { return self.body(b, body, want) };
        let mut covered = |t: &mut Self, b: &mut Builder| t.guarded(b, body, inner, want.held());
        let values = match outermost {
            Guard::Afterwards(afterwards) => {
                let values = covered(self, b);
                self.body(b, afterwards, Want::Nothing);
                values
            }
            Guard::Cleanup(cleanup) => {
                let signature = Signature::objects(0).returning_nothing();
                let cleanup =
                    b.closure("cleanup", signature, |b, _| self.body(b, cleanup, Want::Nothing));
                b.protect_with(cleanup, |b| covered(self, b))
            }
            Guard::Exceptions(clauses) => return self.exceptions(b, clauses, want, &mut covered),
        };
        want.deliver(b, values)
    }

    /// Each clause's handler leaves the block with the condition and, if there are several clauses,
    /// its number. It changes nothing, since a cleanup on the way may yet exit elsewhere.
    fn exceptions(
        &mut self,
        b: &mut Builder,
        clauses: &'a [Exception],
        want: Want,
        covered: &mut dyn FnMut(&mut Self, &mut Builder) -> Value,
    ) -> Value {
        let has_failed = b.mutable("has-failed", Value::TRUE);
        let numbers = (0..clauses.len() as i64).map(Value::integer);
        let values = b.block(|b, exit| {
            let handlers = self.handlers(b);
            let mut chain = b.read(handlers);
            for (clause, number) in clauses.iter().rev().zip(numbers.clone().rev()) {
                let function = b.closure("exception", Signature::objects(2), |b, arguments| {
                    b.call(exit, &[arguments[0], number][..clauses.len().min(2)])
                });
                chain = self.add_handler(b, chain, &clause.catches, function);
            }
            let values = b.bind(handlers, chain, |b| covered(self, b));
            b.set(has_failed, Value::FALSE);
            values
        });
        let (done, has_failed) = (b.label(), b.get(has_failed));
        b.when(has_failed, |b| {
            for (index, (clause, number)) in clauses.iter().zip(numbers).enumerate() {
                let mut run = |b: &mut Builder| {
                    let result = self.exception_clause(b, clause, values, want);
                    b.jump(done, result);
                };
                if index + 1 == clauses.len() {
                    return run(b);
                }
                let chosen = b.nth(values, 1);
                let is_chosen = b.op("id?", &[chosen, number]);
                b.when(is_chosen, run);
            }
        });
        let result = want.deliver(b, values);
        b.jump(done, result);
        b.enter(done)
    }

    fn exception_clause(
        &mut self,
        b: &mut Builder,
        clause: &'a Exception,
        exit_values: Value,
        want: Want,
    ) -> Value {
        self.scoped(|t| {
            if let Some(variable) = &clause.variable {
                let condition = b.first(exit_values);
                t.bind(b, variable, None, condition);
            }
            t.body(b, &clause.body, want)
        })
    }

    pub(super) fn handler(
        &mut self,
        b: &mut Builder,
        catches: &'a Catches,
        function: &'a Expression,
        body: &'a Body,
        want: Want,
    ) -> Value {
        let (handlers, function) = (self.handlers(b), self.value(b, function));
        let outer = b.read(handlers);
        let chain = self.add_handler(b, outer, catches, function);
        let values = b.bind(handlers, chain, |b| self.body(b, body, want.held()));
        want.deliver(b, values)
    }

    fn add_handler(
        &mut self,
        b: &mut Builder,
        outer: Value,
        catches: &'a Catches,
        function: Value,
    ) -> Value {
        let ty = self.value(b, &catches.ty);
        let [test, init_arguments] = [&catches.test, &catches.init_arguments]
            .map(|option| self.value_or_false(b, option.as_ref()));
        go_to(b, catches.ty.at);
        self.call_implied(b, "%add-handler", &[outer, ty, test, function, init_arguments])
    }

    fn handlers(&mut self, b: &mut Builder) -> VarId {
        match self.within(0, |t| t.global(b, "%handlers")) {
            Some(Global::Variable { id, .. }) => id,
            _ => panic!("the prelude has no variable `%handlers`"),
        }
    }

    pub(super) fn dynamic_bind(
        &mut self,
        b: &mut Builder,
        name: &str,
        new: &'a Expression,
        body: &'a Body,
        want: Want,
    ) -> Value {
        let global = self.scope.find(name).is_none().then(|| self.assignable(b, name)).flatten();
        let Some((id, ty)) = global else {
            let message = format!("`{name}` is not a module variable, which `dynamic-bind` needs");
            return self.report(b, Problem::Undefined, new.at, message);
        };
        let value = self.value(b, new);
        go_to(b, new.at);
        let value = self.check_assignment(b, name, value, ty);
        let values = b.bind(id, value, |b| self.body(b, body, want.held()));
        want.deliver(b, values)
    }
}
