//! Calls.

use super::{
    Translator, Want,
    constants::as_class,
    globals::{Access, Global},
    go_to,
    scope::{Local, NextMethod},
};
use crate::syntax::{Expression, Kind, Position};
use milkwood::{Builder, Callee, Cause, Problem, SlotId, Type, Value};

impl<'a> Translator<'a> {
    pub(super) fn values(&mut self, b: &mut Builder, expressions: &'a [Expression]) -> Vec<Value> {
        expressions.iter().map(|expression| self.value(b, expression)).collect()
    }

    pub(super) fn call(
        &mut self,
        b: &mut Builder,
        whole: &'a Expression,
        callee: &'a Expression,
        arguments: &'a [Expression],
        want: Want,
    ) -> Value {
        let at = whole.at;
        if let Some(constant) = self.constant(b, whole) {
            return want.deliver(b, constant.into());
        }
        if let Some(raw) = self.raw_results(b, whole) {
            let objects = self.boxed_results(b, at, raw, want);
            return deliver_all(b, &objects, want);
        }
        if let Some(result) = self.add_literal_method(b, callee, arguments, want) {
            return result;
        }
        if let Some(result) = self.instruction(b, at, callee, arguments, want) {
            return result;
        }
        if let Kind::Name(name) = &callee.kind
            && !matches!(self.scope.find(name), Some(Local::Mutable(..)))
        {
            let arguments = self.values(b, arguments);
            return self.call_named(b, at, name, &arguments, want);
        }
        let (function, arguments) = (self.value(b, callee), self.values(b, arguments));
        go_to(b, at);
        emit(b, function.into(), &arguments, want)
    }

    pub(super) fn call_named(
        &mut self,
        b: &mut Builder,
        at: Position,
        name: &str,
        arguments: &[Value],
        want: Want,
    ) -> Value {
        let function = match self.scope.find(name).cloned() {
            Some(Local::NextMethod(next)) if arguments.is_empty() => {
                go_to(b, at);
                return emit(b, next.callee(next.function), &next.arguments, want);
            }
            Some(Local::NextMethod(next)) => next.function,
            None if let Some(Global::Accessor(access, slot)) = self.global(b, name) => {
                let result = self.access(b, at, access, slot, arguments);
                return want.deliver(b, result);
            }
            _ => self.variable(b, at, name),
        };
        go_to(b, at);
        emit(b, function.into(), arguments, want)
    }

    /// Calls the prelude's function `name`, at the current place.
    pub(super) fn call_implied(
        &mut self,
        b: &mut Builder,
        name: &str,
        arguments: &[Value],
    ) -> Value {
        let function = self.implied(b, name);
        b.call(function, arguments)
    }

    /// `next-method` as an object, which remembers the arguments.
    pub(super) fn next_method_function(&mut self, b: &mut Builder, next: &NextMethod) -> Value {
        let remember = self.implied(b, "%next-method-function");
        b.call(next.callee(remember.into()), &[&[next.function], &next.arguments[..]].concat())
    }

    /// A call of one of the prelude's functions that is a single instruction.
    fn instruction(
        &mut self,
        b: &mut Builder,
        at: Position,
        callee: &'a Expression,
        arguments: &'a [Expression],
        want: Want,
    ) -> Option<Value> {
        let result = match (self.prelude_name(callee)?, arguments) {
            ("values", _) => {
                let objects = self.values(b, arguments);
                return Some(deliver_all(b, &objects, want));
            }
            ("apply", [function, first @ .., last]) => {
                let (function, mut arguments) = (self.value(b, function), self.values(b, first));
                let last = self.value(b, last);
                go_to(b, at);
                arguments.push(self.call_implied(b, "%as-vector", &[last]));
                return Some(emit(b, Callee::Apply(function), &arguments, want));
            }
            ("~", [operand]) => {
                let operand = self.value(b, operand);
                b.op("not", &[operand])
            }
            ("instance?", [object, ty]) => {
                let (object, ty) = (self.value(b, object), self.value(b, ty));
                go_to(b, at);
                b.is(object, ty)
            }
            // `%new(class, slot values...)`, in storage order.
            ("%new", [class, values @ ..]) => {
                let class = self.constant(b, class).and_then(|class| as_class(b, class))?;
                let slots = b.slots_of(class).into_iter().zip(self.values(b, values));
                go_to(b, at);
                b.make(class, &slots.collect::<Vec<_>>(), &[])
            }
            ("%signal", [cause, value, detail]) => {
                let cause = Cause::named(cause.as_symbol()?)?;
                let (value, detail) = (self.value(b, value), self.value(b, detail));
                go_to(b, at);
                b.signal(cause, value, detail)
            }
            _ => return None,
        };
        Some(want.deliver(b, result))
    }

    fn access(
        &mut self,
        b: &mut Builder,
        at: Position,
        access: Access,
        slot: SlotId,
        arguments: &[Value],
    ) -> Value {
        go_to(b, at);
        let result = match (access, arguments) {
            (Access::Get, &[object]) => b.load(object, slot),
            (Access::Set, &[new, object]) => {
                b.store(object, slot, new);
                new
            }
            (Access::Size, &[object]) => b.length(object, slot),
            (Access::GetElement, &[object, index]) => {
                let index = self.unboxed(b, at, index, Type::Word);
                b.load_element(object, slot, index)
            }
            (Access::SetElement, &[new, object, index]) => {
                let index = self.unboxed(b, at, index, Type::Word);
                let element = self.unboxed(b, at, new, self.classes.element_types[&slot]);
                b.store_element(object, slot, index, element);
                new
            }
            _ => self.report(b, Problem::Type, at, "wrong number of arguments".into()),
        };
        self.boxed(b, at, result)
    }
}

pub fn emit(b: &mut Builder, callee: Callee, arguments: &[Value], want: Want) -> Value {
    match want {
        Want::Nothing | Want::One => b.call(callee, arguments),
        Want::All => b.call_values(callee, arguments),
        Want::Tail | Want::Return => b.tail_call(callee, arguments),
    }
}

fn deliver_all(b: &mut Builder, objects: &[Value], want: Want) -> Value {
    match (objects, want) {
        (&[only], _) => want.deliver(b, only),
        (_, Want::Nothing | Want::One) => objects.first().copied().unwrap_or(Value::FALSE),
        (_, Want::All) => b.values(objects),
        (_, Want::Tail | Want::Return) => b.ret(objects),
    }
}
