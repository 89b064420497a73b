//! Calls and multiple values.

use super::{Builder, Value};
use crate::{
    ConstId, FuncId, Place, Results, Type,
    ir::{Op, Terminator, TerminatorKind},
};

/// What a call calls. It converts from a [`FuncId`], a [`Value`] or a [`ConstId`].
#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// A known function, with one argument per parameter of its body.
    Direct(FuncId),
    /// Any object. The count, types and keywords of the arguments are checked.
    Object(Value),
    /// The same, but the last argument is a vector of further arguments.
    Apply(Value),
}

impl From<FuncId> for Callee {
    fn from(function: FuncId) -> Self {
        Self::Direct(function)
    }
}

impl From<Value> for Callee {
    fn from(object: Value) -> Self {
        Self::Object(object)
    }
}

impl From<ConstId> for Callee {
    fn from(object: ConstId) -> Self {
        Self::Object(object.into())
    }
}

impl Builder<'_> {
    /// Calls, and returns the first result, or `#f` if there is none.
    ///
    /// ```
    /// # use milkwood::{Module, Narrow, Signature, Type::Pointer, Value};
    /// # let mut module = Module::new();
    /// let printf = Signature::new([Pointer], [Narrow::I32]).with_rest();
    /// let printf = module.c_function("printf", printf);
    /// let greet = module.export("greet", Signature::objects(0).returning_nothing());
    /// module.define(greet, |b, _| {
    ///     let format = b.c_string("%ld, %g\n");
    ///     b.call(printf, &[format.into(), Value::word(42), Value::f64(0.5)]);
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn call(&mut self, callee: impl Into<Callee>, arguments: &[Value]) -> Value {
        self.call_results(callee, arguments, 1)[0]
    }

    /// Calls, and returns `count` results, padded with `#f`.
    pub fn call_results(
        &mut self,
        callee: impl Into<Callee>,
        arguments: &[Value],
        count: usize,
    ) -> Vec<Value> {
        let callee = callee.into();
        let call = |b: &mut Self, callee| match count {
            0 | 1 => b.call(callee, arguments),
            _ => b.call_values(callee, arguments),
        };
        if let Some(values) = self.call_likely(callee, call) {
            return (0..count as u32).map(|index| self.nth(values, index)).collect();
        }
        let mut types = self.fixed_results(callee).unwrap_or_else(|| vec![Type::Object; count]);
        types.truncate(count);
        let (op, arguments) = self.operation(callee, arguments);
        let mut results = self.emit(op, &arguments, &types).into_vec();
        results.resize(count, Value::FALSE);
        results
    }

    /// Calls something that returns objects, and returns them all as multiple values.
    ///
    /// ```
    /// # use milkwood::{Module, Signature};
    /// # let mut module = Module::new();
    /// // The second of however many values a function object returns.
    /// let second = module.function("second", Signature::objects(1));
    /// module.define(second, |b, function| {
    ///     let all = b.call_values(function[0], &[]);
    ///     b.nth(all, 1)
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn call_values(&mut self, callee: impl Into<Callee>, arguments: &[Value]) -> Value {
        let callee = callee.into();
        if let Some(values) = self.call_likely(callee, |b, it| b.call_values(it, arguments)) {
            return values;
        }
        let (op, arguments) = self.operation(callee, arguments);
        self.emit_one(op, &arguments, Type::Values)
    }

    /// Calls, and returns the callee's results from this function. Any number of such calls run
    /// in bounded stack, unless a cleanup or a check of the results is pending.
    pub fn tail_call(&mut self, callee: impl Into<Callee>, arguments: &[Value]) -> Value {
        let callee = callee.into();
        if let Some(never) = self.call_likely(callee, |b, it| b.tail_call(it, arguments)) {
            return never;
        }
        if !self.frame().cleanups.is_empty() {
            let results = match self.fixed_results(callee) {
                Some(types) => self.call_results(callee, arguments, types.len()),
                None => vec![self.call_values(callee, arguments)],
            };
            return self.ret(&results);
        }
        if self.is_reachable() {
            let (op, arguments) = self.operation(callee, arguments);
            let operands = self.singles(&arguments);
            self.terminate(Terminator::leave(
                TerminatorKind::TailCall(op),
                &operands,
                Place::UNKNOWN,
            ));
        }
        Value::NEVER
    }

    /// These objects as multiple values.
    pub fn values(&mut self, objects: &[Value]) -> Value {
        self.emit_one(Op::Pack, objects, Type::Values)
    }

    /// The elements of a vector as multiple values.
    pub fn spread(&mut self, vector: Value) -> Value {
        self.emit_one(Op::Spread, &[vector], Type::Values)
    }

    /// The first of multiple values; any other value as it is.
    pub fn first(&mut self, values: Value) -> Value {
        self.nth(values, 0)
    }

    /// One of multiple values, or `#f` if there are too few. Any other value counts as one.
    pub fn nth(&mut self, values: Value, index: u32) -> Value {
        match self.type_of(values) {
            Type::Values => self.emit_one(Op::Nth(index), &[values], Type::Object),
            _ if index == 0 => values,
            _ => Value::FALSE,
        }
    }

    /// A vector of multiple values, without the first `skip`.
    pub fn rest(&mut self, values: Value, skip: u32) -> Value {
        let values = self.as_values(values);
        self.emit_one(Op::Rest(skip), &[values], Type::Object)
    }

    pub(super) fn as_values(&mut self, value: Value) -> Value {
        if self.type_of(value) == Type::Values { value } else { self.values(&[value]) }
    }

    fn fixed_results(&self, callee: Callee) -> Option<Vec<Type>> {
        let Callee::Direct(function) = callee else { return None };
        match &self.functions.get(function)?.signature.results {
            Results::Fixed(results) => Some(results.iter().map(|result| result.ty).collect()),
            Results::Any => None,
        }
    }

    fn operation(&mut self, callee: Callee, arguments: &[Value]) -> (Op, Vec<Value>) {
        let (op, function) = match callee {
            Callee::Direct(callee) if self.owns(callee) => {
                (Op::Call { callee, trusted: false }, None)
            }
            Callee::Direct(_) => (Op::Invoke, Some(Value::FALSE)),
            Callee::Object(function) => (Op::Invoke, Some(function)),
            Callee::Apply(function) => (Op::Apply, Some(function)),
        };
        (op, function.into_iter().chain(arguments.iter().copied()).collect())
    }
}
