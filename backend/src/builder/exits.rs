//! Non-local exits, cleanups, masks and dynamic bindings.

use super::{Builder, Merge, Value};
use crate::{Signature, Type, VarId, ir::Op};

/// In place of a cleanup, as in the IR.
const MASK: Value = Value::UNBOUND;

impl Builder<'_> {
    /// Runs `body` with an exit function, and returns its values, or the arguments of the exit
    /// if that is called first. Calling the exit later signals.
    ///
    /// The body is a closure: a return or tail call in it ends the block, and labels outside are
    /// out of its reach. An exit that turns out to be local costs no more than a jump.
    ///
    /// ```
    /// # use milkwood::{Module, Signature, Value};
    /// # let mut module = Module::new();
    /// // Stops a traversal at its first element.
    /// let first = module.function("first", Signature::objects(1));
    /// module.define(first, |b, for_each| {
    ///     b.block(|b, exit| {
    ///         b.call(for_each[0], &[exit]);
    ///         Value::FALSE
    ///     })
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn block<R: Merge>(&mut self, body: impl FnOnce(&mut Builder, Value) -> R) -> Value {
        let name = self.inner_name("block");
        let body = self.closure(&name, Signature::objects(1), |b, exit| body(b, exit[0]));
        self.emit_one(Op::Catch, &[body], Type::Values)
    }

    /// Runs `body` and returns its result. `cleanup` runs however the body is left: at its end,
    /// or by a jump, a return or an exit. It is built first. Interrupts wait while it runs.
    ///
    /// ```
    /// # use milkwood::{Module, Signature};
    /// # let mut module = Module::new();
    /// let using = module.function("using", Signature::objects(2));
    /// module.define(using, |b, parameters| {
    ///     let [work, close] = [parameters[0], parameters[1]];
    ///     b.protect(|b| b.call_values(work, &[]), |b| _ = b.call(close, &[]))
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn protect<R: Merge>(
        &mut self,
        body: impl FnOnce(&mut Self) -> R,
        cleanup: impl FnOnce(&mut Builder),
    ) -> R {
        let name = self.inner_name("cleanup");
        let cleanup = self.closure(&name, Signature::objects(0), |b, _| cleanup(b));
        self.protect_with(cleanup, body)
    }

    /// [`Builder::protect`] with a function object of no arguments as the cleanup.
    pub fn protect_with<R: Merge>(
        &mut self,
        cleanup: Value,
        body: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let depth = self.frame().cleanups.len();
        self.emit(Op::Wind, &[cleanup], &[]);
        self.frame().cleanups.push(cleanup);
        let result = body(self);
        self.run_cleanups(depth);
        self.frame().cleanups.pop();
        result
    }

    /// Runs `body` and returns its result. [Interrupts](crate::Interrupter) wait until it has been
    /// left, in whatever way. It costs nothing in code that is not interruptible.
    ///
    /// ```
    /// # use milkwood::{Module, Signature};
    /// # let mut module = Module::new();
    /// let atomically = module.function("atomically", Signature::objects(1));
    /// module.define(atomically, |b, work| b.mask_interrupts(|b| b.call_values(work[0], &[])));
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn mask_interrupts<R: Merge>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        self.protect_with(MASK, body)
    }

    /// Runs `body` with a module variable set to `value`, and restores it however the body is left.
    pub fn bind<R: Merge>(
        &mut self,
        variable: VarId,
        value: Value,
        body: impl FnOnce(&mut Self) -> R,
    ) -> R {
        if !self.owns(variable) {
            return body(self);
        }
        let old = self.emit_one(Op::Read(variable), &[], self.module.variables[variable].ty);
        let bound = |b: &mut Self| {
            b.write(variable, value);
            body(b)
        };
        // As a cleanup, it gives exits no second kind of record to pass.
        self.protect(bound, |b| b.write(variable, old))
    }

    /// Emits the cleanups that lie between here and a position inside `depth` of them.
    pub(super) fn run_cleanups(&mut self, depth: usize) {
        let cleanups = self.frame().cleanups[depth..].to_vec();
        for cleanup in cleanups.into_iter().rev() {
            self.emit(Op::Unwind, &[], &[]);
            if cleanup != MASK {
                self.emit(Op::Wind, &[MASK], &[]);
                self.emit(Op::Invoke, &[cleanup], &[]);
                self.emit(Op::Unwind, &[], &[]);
            }
        }
    }

    fn inner_name(&mut self, role: &str) -> String {
        let function = self.frames[0].function;
        format!("{}.{role}", crate::ir::display_name(&self.functions[function].name))
    }
}
