//! Instructions, and the exits that end blocks.

use super::{Binding, Block, ClassId, ConstId, FuncId, Local, Packings, Place, SlotId, VarId};
use milkwood_primitives::PrimitiveId;
use milkwood_runtime::abi::Cause;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Operand {
    Local(Local),
    Const(ConstId),
}

pub(crate) type Operands = SmallVec<[Operand; 3]>;
pub(crate) type Locals = SmallVec<[Local; 2]>;

/// What an instruction does. An instruction may name fewer results than its operation has.
///
/// A call of something that returns objects names either any number of objects, which are cut or
/// padded with `#f`, or one result of type `Values`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Primitive(PrimitiveId),
    /// One operand per parameter of the callee's body, and any more for a variadic C function.
    /// The callee's declared types are checked unless `trusted`.
    Call {
        callee: FuncId,
        trusted: bool,
    },
    /// `(function, arguments...)`: calls any object.
    Invoke,
    /// `(function, arguments..., vector)`: the same, with the vector's elements as last arguments.
    Apply,
    /// `(function)`: calls it with a new exit function, and has its values or those of the exit.
    Catch,
    /// `(function)`: until the matching `Unwind`, an exit that passes here calls the function.
    Wind,
    /// Ends the innermost `Wind` without calling its function.
    Unwind,

    /// `(fixed slots..., elements...) -> object`, with the slots in storage order.
    New(ClassId),
    /// `(fixed slots..., length: word, fill) -> object`. The length is checked.
    NewFilled(ClassId),
    /// `(object) -> value`, perhaps the unbound marker. Like the next four, it is valid only on
    /// an instance of the slot's class.
    Load(SlotId),
    /// `(object, value)`.
    Store(SlotId),
    /// `(object) -> word`.
    Length(SlotId),
    /// `(object, index: word) -> value`, without a bounds check.
    LoadElement(SlotId),
    /// `(object, index: word, value)`, without a bounds check.
    StoreElement(SlotId),
    /// `() -> value`, perhaps the unbound marker.
    Read(VarId),
    /// `(value)`.
    Write(VarId),

    /// `(object, type) -> boolean`. A type that is not a constant is checked to be a type.
    Is,
    /// `(object, type)`: signals unless it is an instance.
    Check,
    /// `(object, type)`: promises that it is an instance.
    Assume,
    /// `(object, value, detail)`: signals with the last two if the first is the unbound marker.
    CheckBound(Cause),

    /// `(objects...) -> values`.
    Pack,
    /// `(values) -> object`, or `#f` if there are too few.
    Nth(u32),
    /// `(values) -> object`: a vector of the values from this one on.
    Rest(u32),
    /// `(vector) -> values`.
    Spread,

    /// `(value)`: tells a debugger what a variable holds from here on. It does nothing else, so
    /// the text form leaves it out, and the optional passes never meet it.
    Bind(Binding),
}

/// What the optimiser has proved, for the lowering's benefit. The default claims nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hints {
    /// An `Exactly` type that the first operand belongs to.
    pub subject: Option<ConstId>,
    /// The stored value is never on the heap, or the object is never watched.
    pub no_barrier: bool,
    /// How the vector that it makes or indexes can be stored.
    pub packings: Packings,
    /// It is a busy call of a generic function with the right number of arguments, so it probes the cache itself.
    pub probes: bool,
    /// An `If` or `Match` nearly always takes its first edge.
    pub likely: bool,
    /// For the optimiser: which allocation site the last inference took this for, or 0.
    pub site: u16,
    /// For the optimiser: this call is what remains after its fast cases were split off.
    pub settled: bool,
    /// For the optimiser: this call was copied out of a cycle of calls, so it is not inlined around
    /// that cycle again.
    pub from_cycle: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Inst {
    pub op: Op,
    pub operands: Operands,
    pub results: Locals,
    pub place: Place,
    pub hints: Hints,
}

/// A jump, with one argument for each parameter of its target.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edge {
    pub target: Block,
    pub arguments: Operands,
}

/// How a block ends.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Exit {
    /// Takes its one edge.
    Jump,
    /// `(object)`: takes the first edge unless it is `#f`, else the second.
    If,
    /// `(word)`: takes the edge of the equal constant, else the last.
    Switch(Vec<ConstId>),
    /// `(object)`: takes the edge of the first type that it belongs to, else the last. Each type
    /// is a class or `Exactly`.
    Match(Vec<ConstId>),
    /// `(results...)`, or `(values)` if the function returns objects.
    Return,
    /// A `Call`, `Invoke` or `Apply` whose results are this function's.
    TailCall(Op),
    /// `(value, detail)`.
    Signal(Cause),
    /// Never reached.
    Unreachable,
    /// The builder has not ended the block yet.
    Missing,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Terminator {
    pub exit: Exit,
    pub operands: Operands,
    pub edges: SmallVec<[Edge; 2]>,
    pub place: Place,
    pub hints: Hints,
}

impl Operand {
    pub const FALSE: Self = Self::Const(ConstId::FALSE);
    pub const TRUE: Self = Self::Const(ConstId::TRUE);
    pub const UNBOUND: Self = Self::Const(ConstId::UNBOUND);

    pub fn local(self) -> Option<Local> {
        match self {
            Self::Local(local) => Some(local),
            Self::Const(_) => None,
        }
    }

    pub fn constant(self) -> Option<ConstId> {
        match self {
            Self::Const(constant) => Some(constant),
            Self::Local(_) => None,
        }
    }
}

impl From<Local> for Operand {
    fn from(local: Local) -> Self {
        Self::Local(local)
    }
}

impl From<ConstId> for Operand {
    fn from(constant: ConstId) -> Self {
        Self::Const(constant)
    }
}

impl Op {
    /// Whether it runs another function.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call { .. } | Self::Invoke | Self::Apply | Self::Catch)
    }

    /// Whether it is a direct call of `function`.
    pub fn calls(self, function: FuncId) -> bool {
        matches!(self, Self::Call { callee, .. } if callee == function)
    }
}

impl Inst {
    pub fn new(op: Op, operands: &[Operand], results: &[Local], place: Place) -> Self {
        let (operands, results) = (operands.into(), results.into());
        Self { op, operands, results, place, hints: Hints::default() }
    }
}

impl Edge {
    pub fn new(target: Block, arguments: &[Operand]) -> Self {
        Self { target, arguments: arguments.into() }
    }

    pub fn to(target: Block) -> Self {
        Self::new(target, &[])
    }
}

impl Terminator {
    /// An exit without edges.
    pub fn leave(exit: Exit, operands: &[Operand], place: Place) -> Self {
        let operands = operands.into();
        Self { exit, operands, edges: SmallVec::new(), place, hints: Hints::default() }
    }

    pub fn jump(edge: Edge, place: Place) -> Self {
        Self { edges: [edge].into_iter().collect(), ..Self::leave(Exit::Jump, &[], place) }
    }

    pub fn branch(condition: Operand, yes: Edge, no: Edge, place: Place) -> Self {
        Self { edges: [yes, no].into(), ..Self::leave(Exit::If, &[condition], place) }
    }

    /// Its own operands, then the arguments of its edges.
    pub fn uses(&self) -> impl Iterator<Item = Operand> {
        self.operands.iter().chain(self.edges.iter().flat_map(|edge| &edge.arguments)).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.operands.iter_mut().chain(self.edges.iter_mut().flat_map(|edge| &mut edge.arguments))
    }
}
