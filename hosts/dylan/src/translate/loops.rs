//! `for`, `while` and `until`.

use super::{Translator, Want, go_to};
use crate::syntax::{Bound, Clause, Expression, Loop, Variable};
use milkwood::{Builder, Label, Value};

/// A clause whose expressions have been evaluated. Each carries one value around the loop.
enum Driver<'a> {
    Stepped(&'a Expression),
    Numeric {
        bound: Option<(Bound, Value)>,
        step: Option<Value>,
    },
    /// What the prelude's `%source` makes of a collection. The value carried is a state.
    Collection {
        source: Value,
        key: Option<(&'a Variable, Option<Value>)>,
    },
}

/// A variable, its type and what drives it.
type Started<'a> = (&'a Variable, Option<Value>, Driver<'a>);

impl<'a> Translator<'a> {
    pub(super) fn repeat(&mut self, b: &mut Builder, repeated: &'a Loop, want: Want) -> Value {
        let (clauses, mut initial): (Vec<_>, Vec<_>) = repeated
            .clauses
            .iter()
            .map(|(variable, clause)| self.start(b, variable, clause))
            .unzip();
        // The keys of a sequence are a count of the trips.
        let is_keyed =
            |clause: &Started| matches!(clause.2, Driver::Collection { key: Some(_), .. });
        initial.extend(clauses.iter().any(is_keyed).then_some(Value::integer(0)));

        let [head, done] = [b.label(), b.label()];
        b.jump_with(head, &initial);
        let carried = b.enter_with(head, initial.len());
        for ((variable, ty, driver), &value) in clauses.iter().zip(&carried) {
            if !matches!(driver, Driver::Collection { .. }) {
                self.bind(b, variable, *ty, value);
            }
        }
        for (clause, &value) in clauses.iter().zip(&carried) {
            self.leave_if_exhausted(b, clause, value, done);
        }
        self.scoped(|t| {
            for (clause, &state) in clauses.iter().zip(&carried) {
                t.bind_element(b, clause, state, carried[carried.len() - 1]);
            }
            if let Some(test) = &repeated.test {
                let go_on = t.value(b, test);
                leave_if(b, go_on, false, done);
            }
            t.body(b, &repeated.body, Want::Nothing);
            let mut next: Vec<_> = clauses
                .iter()
                .zip(&carried)
                .map(|(clause, &value)| t.step(b, clause, value))
                .collect();
            if let Some(&trips) = carried.get(clauses.len()) {
                next.push(t.call_implied(b, "+", &[trips, Value::integer(1)]));
            }
            b.jump_with(head, &next);
        });
        b.enter::<()>(done);
        self.body(b, &repeated.finally, want)
    }

    fn start(
        &mut self,
        b: &mut Builder,
        variable: &'a Variable,
        clause: &'a Clause,
    ) -> (Started<'a>, Value) {
        let ty = self.declared_type(b, variable);
        let (first, driver) = match clause {
            Clause::Stepped { first, next } => (self.value(b, first), Driver::Stepped(next)),
            Clause::Numeric { first, bound, step } => {
                let first = self.value(b, first);
                let bound = bound.as_ref().map(|(kind, bound)| (*kind, self.value(b, bound)));
                let step = step.as_ref().map(|step| self.value(b, step));
                (first, Driver::Numeric { bound, step })
            }
            Clause::Collection { collection, key } => {
                let key = key.as_ref().map(|key| (key, self.declared_type(b, key)));
                let value = self.value(b, collection);
                go_to(b, collection.at);
                let source = self.call_implied(b, "%source", &[value]);
                (
                    self.call_implied(b, "%first-state", &[source]),
                    Driver::Collection { source, key },
                )
            }
        };
        ((variable, ty, driver), first)
    }

    fn leave_if_exhausted(&mut self, b: &mut Builder, clause: &Started, value: Value, done: Label) {
        let (function, arguments, leave_on) = match clause.2 {
            Driver::Stepped(_) | Driver::Numeric { bound: None, .. } => return,
            Driver::Collection { source, .. } => ("%more?", vec![source, value], false),
            Driver::Numeric { bound: Some((kind, bound)), step } => match (kind, step) {
                (Bound::Below, _) => ("<", vec![value, bound], false),
                (Bound::Above, _) => ("<", vec![bound, value], false),
                (Bound::To, None) => ("<", vec![bound, value], true),
                (Bound::To, Some(step)) => ("%beyond?", vec![value, bound, step], true),
            },
        };
        go_to(b, clause.0.at);
        let answer = self.call_implied(b, function, &arguments);
        leave_if(b, answer, leave_on, done);
    }

    fn bind_element(&mut self, b: &mut Builder, clause: &Started, state: Value, trips: Value) {
        let &(variable, ty, Driver::Collection { source, key }) = clause else { return };
        go_to(b, variable.at);
        let element = self.call_implied(b, "%current", &[source, state]);
        self.bind(b, variable, ty, element);
        if let Some((variable, ty)) = key {
            let key = self.call_implied(b, "%current-key", &[source, state, trips]);
            self.bind(b, variable, ty, key);
        }
    }

    fn step(
        &mut self,
        b: &mut Builder,
        (variable, _, driver): &Started<'a>,
        value: Value,
    ) -> Value {
        let (function, arguments) = match *driver {
            Driver::Stepped(next) => return self.value(b, next),
            Driver::Collection { source, .. } => ("%next-state", [source, value]),
            Driver::Numeric { step, .. } => {
                let current = self.variable(b, variable.at, &variable.name);
                ("+", [current, step.unwrap_or(Value::integer(1))])
            }
        };
        go_to(b, variable.at);
        self.call_implied(b, function, &arguments)
    }
}

/// Goes to `done` if the truth of `condition` is `truth`.
fn leave_if(b: &mut Builder, condition: Value, truth: bool, done: Label) {
    let stay = b.label();
    let (yes, no) = if truth { (done, stay) } else { (stay, done) };
    b.branch(condition, yes, no);
    b.enter::<()>(stay);
}
