//! How a host writes the bodies of functions.

mod atomics;
mod calls;
mod closures;
mod control;
mod coroutines;
mod exits;
mod module;
mod names;
mod objects;
mod tentative;
mod top_level;
mod value;
mod variables;

pub use atomics::Location;
pub use calls::Callee;
pub use control::Label;
pub use module::Module;
pub(crate) use module::{Ended, Fingerprint, Part};
pub use value::{Merge, Value};
pub use variables::Variable;

use crate::{
    ConstId, Constant, Diagnostic, FuncId, Place, Problem, Type,
    ir::{self, Block, Body, Inst, Linkage, Local, Op, Operand, Operands, PlaceData, Terminator},
    print::Global,
};
use cranelift_entity::{EntityRef, EntitySet};
use milkwood_primitives::Kind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{
    ops::{Deref, DerefMut},
    sync::atomic::{AtomicU32, Ordering},
};
use value::Source;

/// Writes the body of a function, and of the closures inside it. It dereferences to its
/// [`Module`], so definitions and constants can be added on the way, and [`Module::at`] sets the
/// place of the code that follows.
///
/// After a return, a jump or a signal nothing can run until a label is entered, so whatever is
/// built there is dropped. Multiple values stand for their first wherever one object is wanted.
pub struct Builder<'m> {
    module: &'m mut Module,
    /// The function being written, after those that enclose it.
    frames: Vec<Frame>,
    /// Finished functions, which wait to learn which variables need cells, and their tentative
    /// blocks.
    finished: Vec<(FuncId, Body, EntitySet<Block>)>,
    variables: variables::Variables,
    /// What each value that was read from a top-level variable is likely to be.
    likely: FxHashMap<Value, ConstId>,
}

/// Tells one body from all others, in any module, so that no value or label strays unnoticed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct FrameId(u32);

impl FrameId {
    fn fresh() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

struct Frame {
    id: FrameId,
    function: FuncId,
    body: Body,
    /// Where code goes, unless it could never run.
    current: Option<Block>,
    labels: Vec<control::LabelData>,
    /// The cleanups around the current position, innermost last.
    cleanups: Vec<Value>,
    environment: closures::Environment,
    tentative: tentative::Tentative,
}

/// [`Module::define`] for a pass, which has only the IR and makes no mistakes.
pub(crate) fn define<R: Merge>(
    ir: &mut ir::Module,
    function: FuncId,
    build: impl FnOnce(&mut Builder, &[Value]) -> R,
) {
    let mut module = Module::around(std::mem::replace(ir, ir::Module::empty()));
    module.define(function, build);
    assert!(module.mistakes.is_empty(), "a pass misused the builder: {:?}", module.mistakes);
    *ir = module.ir;
}

impl Module {
    /// Gives `function` its body. `build` receives the parameters, and unless it has ended the
    /// function itself, what it returns is returned.
    ///
    /// ```
    /// use milkwood::{Module, Signature, Type::Word, Value};
    ///
    /// let mut module = Module::new();
    /// let fib = module.export("fib", Signature::new([Word], [Word]));
    /// module.define(fib, |b, parameters| {
    ///     let n = parameters[0];
    ///     let small = b.op("machine-word-not-greater-than?", &[n, Value::word(1)]);
    ///     b.if_else(small, |_| Value::word(1), |b| {
    ///         let [x, y] = [1, 2].map(|step| {
    ///             let earlier = b.op("machine-word-subtract", &[n, Value::word(step)]);
    ///             b.call(fib, &[earlier])
    ///         });
    ///         b.op("machine-word-add", &[x, y])
    ///     })
    /// });
    /// module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn define<R: Merge>(
        &mut self,
        function: FuncId,
        build: impl FnOnce(&mut Builder, &[Value]) -> R,
    ) {
        if !self.owns(function) || !self.lacks_body(function) {
            return;
        }
        let (frames, finished, variables, likely) = Default::default();
        let mut builder = Builder { module: self, frames, finished, variables, likely };
        builder.build_function(function, None, build);
        for (function, mut body, tentative) in std::mem::take(&mut builder.finished) {
            builder.variables.resolve(&mut body);
            tentative::infer_parameters(builder.module, &mut body, &tentative);
            // `build` itself may have defined it.
            if builder.lacks_body(function) {
                builder.functions[function].body = Some(body);
            }
        }
    }

    fn lacks_body(&mut self, function: FuncId) -> bool {
        let data = &self.functions[function];
        let reason = match (data.linkage, data.body.as_ref().or(self.archived_body(function))) {
            (Linkage::Extern, _) => "is a C function",
            (_, Some(_)) => "has a body already",
            _ => return true,
        };
        self.mistake(Problem::Duplicate, format!("`{}` {reason}", Global(&data.name)));
        false
    }
}

impl Builder<'_> {
    /// Calls the primitive called `name`. Returns its first result, or `#f` if it has none.
    pub fn op(&mut self, name: &str, arguments: &[Value]) -> Value {
        self.op_results(name, arguments).first().copied().unwrap_or(Value::FALSE)
    }

    /// Calls the primitive called `name`, and returns all its results.
    pub fn op_results(&mut self, name: &str, arguments: &[Value]) -> Vec<Value> {
        let Some(primitive) = self.module.primitives.find(name) else {
            let (problem, message) = self.why_no_primitive(name, &[]);
            self.misuse(problem, &message);
            // As many as any primitive has, so that the host gets as far as the report.
            let most = self.primitives.iter().map(|(_, other)| other.results.len()).max();
            return vec![Value::FALSE; most.unwrap_or(1)];
        };
        let kinds = self.module.primitives[primitive].results.iter();
        let types: SmallVec<[Type; 3]> = kinds
            .map(|&kind| if kind == Kind::Rest { Type::Values } else { kind.into() })
            .collect();
        self.emit(Op::Primitive(primitive), arguments, &types).into_vec()
    }

    /// The type of `value`.
    pub fn type_of(&self, value: Value) -> Type {
        match value.0 {
            Source::Local(_, _, ty) | Source::Never(ty) => ty,
            Source::Constant(id) => {
                self.constants.get_index(id.index()).map_or(Type::Object, Constant::ty)
            }
            Source::Word(_) => Type::Word,
            Source::Integer(_) => Type::Object,
            Source::F32(_) => Type::F32,
            Source::F64(_) => Type::F64,
        }
    }

    /// Whether code that is built now can run. After [`Builder::enter`] it can, since a jump to
    /// that label may still come.
    pub fn is_reachable(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.current.is_some())
    }

    /// Keeps a mistake in the current function.
    fn misuse(&mut self, problem: Problem, message: &str) {
        let mistake = self.describe_misuse(problem, message);
        self.mistakes.push(mistake);
    }

    fn describe_misuse(&mut self, problem: Problem, message: &str) -> Diagnostic {
        let function = self.frame().function;
        let message = format!("{message}\n  in {}", Global(&self.functions[function].name));
        self.diagnostic(problem, self.here, message)
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a builder exists only inside a function")
    }

    fn local_value(&mut self, local: Local) -> Value {
        let frame = self.frame();
        Value(Source::Local(frame.id, local, frame.body.locals[local]))
    }

    fn emit(&mut self, op: Op, arguments: &[Value], types: &[Type]) -> SmallVec<[Value; 2]> {
        if !self.is_reachable() {
            return types.iter().map(|&ty| Value(Source::Never(ty))).collect();
        }
        let takes_values = op.row().operands.contains(&crate::ir::Typed::Values);
        let operands =
            if takes_values { self.operands(arguments) } else { self.singles(arguments) };
        let locals: SmallVec<[Local; 2]> =
            types.iter().map(|&ty| self.frame().body.locals.push(ty)).collect();
        self.append(op, &operands, &locals);
        locals.into_iter().map(|local| self.local_value(local)).collect()
    }

    fn emit_one(&mut self, op: Op, arguments: &[Value], ty: Type) -> Value {
        self.emit(op, arguments, &[ty])[0]
    }

    fn append(&mut self, op: Op, operands: &[Operand], results: &[Local]) {
        let place = self.current_place();
        let frame = self.frame();
        if let Some(block) = frame.current {
            frame.body.blocks[block].insts.push(Inst::new(op, operands, results, place));
        }
    }

    /// Ends the current block, and returns it.
    fn terminate(&mut self, mut terminator: Terminator) -> Option<Block> {
        terminator.place = self.current_place();
        let frame = self.frame();
        let block = frame.current.take()?;
        frame.body.blocks[block].terminator = terminator;
        Some(block)
    }

    fn current_place(&mut self) -> Place {
        let function = Some(self.frame().function);
        match self.module.place_data(self.module.here) {
            Some(data) => self.module.intern_place(PlaceData { function, ..data }),
            None => Place::UNKNOWN,
        }
    }

    fn operand(&mut self, value: Value) -> Operand {
        let constant = match value.0 {
            Source::Local(owner, local, _) if owner == self.frame().id => {
                return local.into();
            }
            Source::Local(..) => return self.capture(value),
            Source::Constant(constant) if self.owns(constant) => return constant.into(),
            Source::Constant(_) => Constant::Unbound,
            Source::Word(n) => Constant::Word(n.into()),
            Source::Integer(n) => Constant::Integer(n),
            Source::F32(bits) => Constant::F32(bits),
            Source::F64(bits) => Constant::F64(bits),
            Source::Never(_) => {
                self.misuse_if_reached(
                    Problem::Undefined,
                    "a value comes from code that never runs",
                );
                Constant::Unbound
            }
        };
        self.module.constant(constant).into()
    }

    fn operands(&mut self, values: &[Value]) -> Operands {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    /// The operands for `values`, with multiple values cut to their first.
    fn singles(&mut self, values: &[Value]) -> Operands {
        let firsts: SmallVec<[Value; 4]> = values.iter().map(|&value| self.first(value)).collect();
        self.operands(&firsts)
    }
}

impl Deref for Builder<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}
