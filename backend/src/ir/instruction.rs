//! Instructions, and the terminators that end blocks.

use super::{Alarm, Block, ConstId, FuncId, Local, Op, Packings, Place};
use milkwood_runtime::abi::Cause;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Operand {
    Local(Local),
    Const(ConstId),
}

pub(crate) type Operands = SmallVec<[Operand; 3]>;
pub(crate) type Locals = SmallVec<[Local; 2]>;

/// What the optimiser has proved, for the lowering's benefit. The default claims nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hints {
    /// An `Exactly` type that the first operand belongs to.
    pub subject: Option<ConstId>,
    /// The stored value is never on the heap, or the object is never watched.
    pub no_barrier: bool,
    /// How the vector that it makes or indexes can be stored.
    pub packings: Packings,
    /// It is a busy call of a generic function with the right number of arguments, so it probes
    /// the cache itself.
    pub probes: bool,
    /// An `If` or `Match` nearly always takes its first edge.
    pub likely: bool,
    /// An `If` seldom does.
    pub unlikely: bool,
    /// A `Match` for doubles alone takes its last edge for one that has a box. It guards speculation.
    pub refuses_boxes: bool,
}

/// Where an instruction came from. Its copies inherit this, which is why it is in no side table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Provenance {
    /// Which allocation site of its class it is to the last inference, or 0.
    pub allocation_site: u32,
    /// This call is what remains after its fast cases were split off.
    pub is_slow_path: bool,
    /// This call was copied out of a cycle of calls, so it is not inlined around that cycle again.
    pub from_cycle: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Inst {
    pub op: Op,
    pub operands: Operands,
    pub results: Locals,
    pub place: Place,
    pub hints: Hints,
    pub provenance: Provenance,
}

/// A jump, with one argument for each parameter of its target.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edge {
    pub target: Block,
    pub arguments: Operands,
}

/// How a block ends.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TerminatorKind {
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
    /// Takes its first edge. Up to the next `EndTry`, an `Abandon` or an alarm takes the second.
    Try(Alarm),
    /// Leaves the function without results, for the frames that `Save` has made to finish it.
    Abandon,
    /// The builder has not ended the block yet.
    Missing,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Terminator {
    pub kind: TerminatorKind,
    pub operands: Operands,
    pub edges: SmallVec<[Edge; 2]>,
    pub place: Place,
    pub hints: Hints,
    pub provenance: Provenance,
}

impl Operand {
    pub const FALSE: Self = Self::Const(ConstId::FALSE);
    pub const TRUE: Self = Self::Const(ConstId::TRUE);
    pub const UNBOUND: Self = Self::Const(ConstId::UNBOUND);
    /// In place of the function of a `Wind`, makes it a mask. It must stay a constant.
    pub const MASK: Self = Self::UNBOUND;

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
    /// Whether it is a direct call of `function`.
    pub fn calls(self, function: FuncId) -> bool {
        matches!(self, Self::Call { callee, .. } if callee == function)
    }
}

impl Inst {
    pub fn new(op: Op, operands: &[Operand], results: &[Local], place: Place) -> Self {
        let (operands, results) = (operands.into(), results.into());
        let (hints, provenance) = Default::default();
        Self { op, operands, results, place, hints, provenance }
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
    pub fn leave(kind: TerminatorKind, operands: &[Operand], place: Place) -> Self {
        let (edges, hints, provenance) = Default::default();
        Self { kind, operands: operands.into(), edges, place, hints, provenance }
    }

    pub fn jump(edge: Edge, place: Place) -> Self {
        Self {
            edges: [edge].into_iter().collect(),
            ..Self::leave(TerminatorKind::Jump, &[], place)
        }
    }

    pub fn branch(condition: Operand, yes: Edge, no: Edge, place: Place) -> Self {
        Self { edges: [yes, no].into(), ..Self::leave(TerminatorKind::If, &[condition], place) }
    }

    /// Its own operands, then the arguments of its edges.
    pub fn uses(&self) -> impl Iterator<Item = Operand> {
        self.operands.iter().chain(self.edges.iter().flat_map(|edge| &edge.arguments)).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.operands.iter_mut().chain(self.edges.iter_mut().flat_map(|edge| &mut edge.arguments))
    }
}
