//! Functions inside functions, and what they capture.

use super::{Builder, Frame, FrameId, Merge, Source, Value};
use crate::{
    ConstId, Constant, FuncId, Place, Problem, Representation, Signature, SlotId, Type,
    ir::{Binding, BindingData, Block, Body, Inst, Local, Op, Operand, TerminatorKind},
};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// What a function under construction takes from its closure.
#[derive(Default)]
pub(super) struct Environment {
    /// The captures that have names.
    bindings: Vec<Binding>,
    /// The parameter that holds the closure, once something needs it.
    closure: Option<Local>,
    /// The enclosing function's name for that closure.
    itself: Option<Value>,
    next_method: Option<SlotId>,
    captures: IndexMap<Value, SlotId, FxBuildHasher>,
}

impl Builder<'_> {
    /// A function object whose body may use the values and variables around it. `name` need not
    /// be unique; `build` is as for [`Module::define`](crate::Module::define).
    ///
    /// ```
    /// # use milkwood::{Module, Signature};
    /// # let mut module = Module::new();
    /// let constantly = module.function("constantly", Signature::objects(1));
    /// module.define(constantly, |b, outer| {
    ///     b.closure("answer", Signature::objects(0).with_rest(), |_, _| outer[0])
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn closure<R: Merge>(
        &mut self,
        name: &str,
        signature: Signature,
        build: impl FnOnce(&mut Builder, &[Value]) -> R,
    ) -> Value {
        let function = self.nested_function(name, signature);
        let slots = self.build_function(function, None, build);
        if slots.len() == usize::from(self.functions[function].uses_next) {
            return self.constant(Constant::Function(function)).into();
        }
        let class = self.closure_class(function);
        self.emit_one(Op::New(class), &slots, Type::Object)
    }

    /// Closures that may use each other and themselves. `build` writes each body in turn, and
    /// receives its index, all the closures, and its parameters.
    pub fn closures<R: Merge>(
        &mut self,
        functions: &[(&str, Signature)],
        mut build: impl FnMut(&mut Builder, usize, &[Value], &[Value]) -> R,
    ) -> Vec<Value> {
        let locals: Vec<_> =
            functions.iter().map(|_| self.frame().body.locals.push(Type::Object)).collect();
        let closures: Vec<_> = locals.iter().map(|&local| self.local_value(local)).collect();
        let mut patches = Vec::new();
        for (index, (name, signature)) in functions.iter().enumerate() {
            let function = self.nested_function(name, signature.clone());
            let mut slots =
                self.build_function(function, Some(closures[index]), |b, parameters| {
                    build(b, index, &closures, parameters)
                });
            let class = self.closure_class(function);
            for (value, &slot) in slots.iter_mut().zip(&self.classes[class].slots) {
                if closures[index..].contains(value) {
                    let later = std::mem::replace(value, ConstId::UNDEFINED.into());
                    patches.push((closures[index], slot, later));
                }
            }
            if self.is_reachable() {
                let operands = self.singles(&slots);
                self.append(Op::New(class), &operands, &[locals[index]]);
            }
        }
        for (closure, slot, later) in patches {
            self.emit(Op::Store(slot), &[closure, later], &[]);
        }
        closures
    }

    /// In a method, the function that carries on with the next most specific method, or `#f` if
    /// there is none. It takes the same arguments as the method.
    ///
    /// ```
    /// # use milkwood::{Builtin, Module, Signature};
    /// # let mut module = Module::new();
    /// let describe = module.generic("describe", Signature::objects(1));
    /// let integer = module.class_type(Builtin::Integer);
    /// let method = module.function("describe-integer", Signature::taking([integer]));
    /// module.define(method, |b, arguments| {
    ///     let next = b.next_method();
    ///     b.if_else(next, |b| b.tail_call(next, arguments), |b| b.string("an integer").into())
    /// });
    /// module.add_method(describe, method);
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn next_method(&mut self) -> Value {
        let slot = self.frame().environment.next_method;
        let slot = slot.unwrap_or_else(|| self.add_capture("next", Type::Object));
        self.frame().environment.next_method = Some(slot);
        let closure = self.own_closure();
        self.emit_one(Op::Load(slot), &[closure], Type::Object)
    }

    /// Writes the body of `function`, and returns the values for the slots of its closure.
    pub(super) fn build_function<R: Merge>(
        &mut self,
        function: FuncId,
        itself: Option<Value>,
        build: impl FnOnce(&mut Builder, &[Value]) -> R,
    ) -> Vec<Value> {
        let mut body = Body::new(self.functions[function].parameter_types());
        let parameters = body.parameters().to_vec();
        let reachable = self.frames.is_empty() || self.is_reachable();
        if !reachable {
            body.blocks[Block::ENTRY].terminator.kind = TerminatorKind::Unreachable;
        }
        let first_finished = self.finished.len();
        self.frames.push(Frame {
            id: FrameId::fresh(),
            function,
            body,
            current: reachable.then_some(Block::ENTRY),
            labels: Vec::new(),
            cleanups: Vec::new(),
            environment: Environment { itself, ..Environment::default() },
            tentative: Default::default(),
        });
        let outer_place = self.here;
        let parameters: Vec<_> = parameters.into_iter().map(|p| self.local_value(p)).collect();
        let result = build(self, &parameters);
        self.ret(result.values());
        self.drop_unreached();
        self.check_labels();
        self.here = outer_place;

        let Frame { mut body, environment, tentative, .. } =
            self.frames.pop().expect("it was pushed above");
        let Environment { closure, next_method, captures, bindings, .. } = environment;
        if let Some(closure) = closure {
            body.blocks[Block::ENTRY].parameters.insert(0, closure);
            let bind = |it| Inst::new(Op::Bind(it), &[closure.into()], &[], Place::UNKNOWN);
            body.blocks[Block::ENTRY].insts.splice(..0, bindings.into_iter().map(bind));
            let class = self.closure_class(function);
            self.classes[class].slots =
                next_method.into_iter().chain(captures.values().copied()).collect();
            let data = &mut self.functions[function];
            (data.takes_self, data.uses_next) = (true, next_method.is_some());
        }
        self.finished.push((function, body, tentative.blocks));
        self.note_closures(first_finished);
        next_method.map(|_| Value::FALSE).into_iter().chain(captures.into_keys()).collect()
    }

    /// Loads a value of an enclosing function from the current one's closure.
    pub(super) fn capture(&mut self, value: Value) -> Operand {
        let Source::Local(owner, local, ty) = value.0 else { return self.operand(value) };
        let Some(frame) = self.frames.iter().find(|frame| frame.id == owner) else {
            self.misuse_if_reached(Problem::Undefined, "a value belongs to another function");
            return Operand::FALSE;
        };
        if ty == Type::Values {
            self.misuse_if_reached(
                Problem::Type,
                "a closure captures multiple values; take the first",
            );
            return Operand::FALSE;
        }
        let name = frame.body.names.get(&local).cloned();
        let closure = self.own_closure();
        if self.frame().environment.itself == Some(value) {
            return self.operand(closure);
        }
        let slot = self.frame().environment.captures.get(&value).copied();
        let slot = slot.unwrap_or_else(|| {
            let slot = self.add_capture(name.as_deref().unwrap_or("value"), ty);
            let path = [slot].into_iter().chain(self.variables.cell_slots.get(&value).copied());
            let Frame { body, environment, .. } = self.frame();
            let binding = name.map(|name| BindingData { name, path: path.collect() });
            environment.bindings.extend(binding.map(|binding| body.bindings.push(binding)));
            slot
        });
        self.frame().environment.captures.insert(value, slot);
        let loaded = self.emit_one(Op::Load(slot), &[closure], ty);
        self.operand(loaded)
    }

    fn nested_function(&mut self, name: &str, signature: Signature) -> FuncId {
        let name = self.fresh_name(name);
        self.function(&name, signature)
    }

    fn own_closure(&mut self) -> Value {
        let Frame { environment, body, .. } = self.frame();
        let local = *environment.closure.get_or_insert_with(|| body.locals.push(Type::Object));
        self.local_value(local)
    }

    fn add_capture(&mut self, name: &str, ty: Type) -> SlotId {
        let function = self.frame().function;
        let class = self.closure_class(function);
        let name = format!("{}.{name}", self.functions[function].name);
        let name = self.fresh_name(&name);
        self.slot(class, &name, Representation::from(ty))
    }
}
