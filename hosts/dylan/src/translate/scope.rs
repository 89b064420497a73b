//! Local names.

use super::{Translator, Want, go_to};
use crate::syntax::{Name, Variable};
use milkwood::{Builder, Callee, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone)]
pub enum Local {
    /// A variable that is never assigned to. It may hold a raw value.
    Fixed(Value),
    /// One that is, and its type.
    Mutable(milkwood::Variable, Option<Value>),
    NextMethod(Rc<NextMethod>),
}

pub struct NextMethod {
    pub function: Value,
    /// The arguments of the current method. With `has_rest`, the last is a vector of more.
    pub arguments: Vec<Value>,
    pub has_rest: bool,
}

impl NextMethod {
    /// How to call `function` with a list of arguments that ends in the method's.
    pub fn callee(&self, function: Value) -> Callee {
        if self.has_rest { Callee::Apply(function) } else { Callee::Object(function) }
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    meanings: FxHashMap<Name, Vec<Local>>,
    /// The visible names, innermost last.
    order: Vec<Name>,
}

impl Scope {
    pub fn find(&self, name: &str) -> Option<&Local> {
        self.meanings.get(name)?.last()
    }

    pub fn add(&mut self, name: &Name, local: Local) {
        self.meanings.entry(name.clone()).or_default().push(local);
        self.order.push(name.clone());
    }
}

impl<'a> Translator<'a> {
    /// Runs `work`, and forgets the names that it adds.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.order.len();
        let result = work(self);
        for name in self.scope.order.drain(outer..) {
            self.scope.meanings.entry(name).or_default().pop();
        }
        result
    }

    pub(super) fn declared_type(
        &mut self,
        b: &mut Builder,
        variable: &'a Variable,
    ) -> Option<Value> {
        variable.ty.as_ref().map(|ty| self.expression(b, ty, Want::One))
    }

    /// Checks `value` against `ty`, and binds `variable` to it.
    pub(super) fn bind(
        &mut self,
        b: &mut Builder,
        variable: &Variable,
        ty: Option<Value>,
        mut value: Value,
    ) {
        if ty.is_some() || variable.assigned.get() {
            value = self.boxed(b, variable.at, value);
        }
        go_to(b, variable.at);
        if let Some(ty) = ty {
            b.check(value, ty);
        }
        self.bind_checked(b, variable, ty, value);
    }

    /// Binds `variable` to a value that is known to have its type.
    pub(super) fn bind_checked(
        &mut self,
        b: &mut Builder,
        variable: &Variable,
        ty: Option<Value>,
        value: Value,
    ) {
        b.name(value, &variable.name);
        let local = if variable.assigned.get() {
            Local::Mutable(b.mutable(&variable.name, value), ty)
        } else {
            Local::Fixed(value)
        };
        self.scope.add(&variable.name, local);
    }
}
