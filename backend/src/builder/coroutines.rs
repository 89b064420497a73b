//! Coroutines.

use super::{Builder, Value};
use crate::{Type, ir::Op};

impl Builder<'_> {
    /// A coroutine that calls `function` with the values of its first [resumption](Self::resume).
    ///
    /// ```
    /// use milkwood::{Session, Signature, Value};
    ///
    /// let second = |b: &mut milkwood::Builder| {
    ///     let body = b.closure("count", Signature::objects(0), |b, _| {
    ///         b.suspend(&[Value::integer(1)]);
    ///         Value::integer(2)
    ///     });
    ///     let counter = b.coroutine(body);
    ///     b.resume(counter, &[]);
    ///     b.resume(counter, &[])
    /// };
    /// // SAFETY: the entry uses no unchecked primitive and no C function.
    /// assert_eq!(unsafe { Session::default().evaluate(second) }?.as_integer(), Some(2));
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn coroutine(&mut self, function: Value) -> Value {
        self.op("make-coroutine", &[function])
    }

    /// Runs a coroutine until it yields or returns, and has the values with which it does. It gets
    /// `values`, which are some objects or one set of multiple values.
    pub fn resume(&mut self, coroutine: Value, values: &[Value]) -> Value {
        let operands = [self.first(coroutine), self.all_of(values)];
        self.emit_one(Op::ResumeCoroutine, &operands, Type::Values)
    }

    /// Yields: hands `values` to the resumer of the running coroutine, from any depth of calls, and
    /// has those of the next resumption.
    pub fn suspend(&mut self, values: &[Value]) -> Value {
        let values = self.all_of(values);
        self.emit_one(Op::YieldCoroutine, &[values], Type::Values)
    }

    /// Ends a coroutine that is not running. If it is suspended, its cleanups run.
    pub fn close(&mut self, coroutine: Value) {
        self.emit(Op::CloseCoroutine, &[coroutine], &[]);
    }

    fn all_of(&mut self, values: &[Value]) -> Value {
        match *values {
            [only] if self.type_of(only) == Type::Values => only,
            _ => self.values(values),
        }
    }
}
