//! Functions, their instructions and their values.

use super::{Block, Call, CallId, Callee, Scalar, SignatureId, Symbol, Val, Vals, debug};
use crate::cfg::Graph;
use cranelift_entity::{PrimaryMap, entity_impl, packed_option::PackedOption};
use milkwood_primitives::emitter::{Binary, Comparison, Conversion, Fence, Overflowing, Unary};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{ops::Index, sync::Arc};

pub(crate) struct Function {
    pub signature: SignatureId,
    pub body: Option<Box<Body>>,
    pub is_cold: bool,
    pub never_returns: bool,
    /// Its one caller is a wrapper that the code generator may merge it into. It must inline
    /// nothing else: what is kept alive has been worked out for each function apart.
    pub is_inlined: bool,
    /// In bytes, or zero for the target's usual one.
    pub alignment: u32,
    /// How many bytes can always be read at its first argument.
    pub readable_bytes: u32,
    pub scope: Option<debug::Scope>,
}

#[derive(Default)]
pub(crate) struct Body {
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks in the order of their code.
    pub layout: Vec<Block>,
    pub values: Vec<ValueData>,
    pub calls: PrimaryMap<CallId, Call>,
    pub names: FxHashMap<u32, Arc<str>>,
}

pub(crate) struct BlockData {
    pub name: &'static str,
    pub parameters: Vals,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    pub location: PackedOption<debug::Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Scalar(Scalar),
    Address,
}

#[derive(Clone, Copy)]
pub(crate) struct ValueData {
    pub ty: Type,
    /// A constant belongs to no block.
    pub constant: Option<Constant>,
    pub reference: Option<Reference>,
}

/// How a word may be all that keeps an object alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reference {
    /// It may point into an object, or have been computed from one.
    Pointer,
    /// It is an object, however it was computed.
    Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Constant {
    /// The low and the high half of a number's bits.
    Bits([u64; 2]),
    /// An address, or the same as a word.
    Symbol(Symbol),
    /// The address of room in the frame, which is aligned as its elements are.
    StackSlot { element: Scalar, count: u32 },
    /// Any bits. It fills a place that nothing looks at.
    Undefined,
}

pub(crate) struct Inst {
    pub op: Op,
    pub operands: Vals,
    pub results: Vals,
    pub location: PackedOption<debug::Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Unary(Unary),
    Binary(Binary),
    /// Signed arithmetic that is known not to overflow.
    Exact(Overflowing),
    /// `(x, y) -> result, bit`.
    Overflowing(Overflowing),
    Compare(Comparison),
    Convert(Conversion),
    /// `(bit, yes, no)`.
    Select,
    /// `(word)`: the same word, which is known to be a tagged integer and so refers to nothing.
    Integer,
    /// `(word)`: the same word, which the code generator cannot relate to any other.
    Opaque,
    WordToAddress,
    AddressToWord,
    /// `(address, index)`: that of an element of the same object.
    Element(Scalar),
    /// `(address, bytes)`: any other address.
    Offset,
    /// `(address)`. Unless `below` is zero, the result is less than that.
    Load {
        access: Access,
        below: u64,
    },
    /// `(address, value)`.
    Store(Access),
    /// `(address, old, new) -> word`: sequentially consistent, and gives what was there.
    CompareAndSwap,
    Fence(Fence),
    /// `(to, from, bytes)`. The two ends may overlap.
    Copy,
    /// `(to, byte, count)`.
    Fill,
    Call(CallId),
    /// `(bytes) -> word`: room for an object, which may take a collection. The number is the
    /// lowering's own, and the lowering spells this out before any code generator sees it.
    Allocate(u32),
    /// `(word)`: it stays in a register or on the stack up to here.
    KeepAlive,
    StackPointer,
    ReturnAddress,
    /// The low word of the cycle counter, or 0 where a program may not read one.
    CycleCounter,
    Breakpoint,
    /// `(value)`: tells a debugger what a variable holds from here on.
    DebugValue(debug::Variable),
    /// `(address)`: tells a debugger where a variable lives.
    DebugHome(debug::Variable),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub alignment: u8,
    /// It happens each time that it is reached.
    pub is_volatile: bool,
    pub race: Race,
    /// Without one, it may overlap any other access.
    pub region: PackedOption<Region>,
}

/// What an access promises if another thread races with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Race {
    /// None does.
    Absent,
    /// A load gives some number, and all its uses get the same.
    Torn,
    /// The word is read or written whole, and once.
    Unordered,
    /// So is this store, and it follows all earlier accesses.
    Release,
}

/// Between two collections, accesses to different regions never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region(u32);
entity_impl!(Region);

pub(crate) struct Edge {
    pub target: Block,
    pub arguments: Vals,
}

pub(crate) enum Terminator {
    Jump(Edge),
    Branch {
        condition: Val,
        odds: Odds,
        edges: Box<[Edge; 2]>,
    },
    /// The last edge is for all other words. None has arguments.
    Switch {
        word: Val,
        cases: Vec<u64>,
        edges: Vec<Edge>,
    },
    Return(Vals),
    /// A call in place of this one, to a function of the same signature. The frame goes first.
    TailCall(CallId, Vals),
    Unreachable,
}

/// How often a condition holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Odds {
    Unknown,
    Usually,
    Seldom,
    NearlyAlways,
    NearlyNever,
}

impl Function {
    pub fn new(signature: SignatureId) -> Self {
        Self {
            signature,
            body: None,
            is_cold: false,
            never_returns: false,
            is_inlined: false,
            alignment: 0,
            readable_bytes: 0,
            scope: None,
        }
    }
}

impl Body {
    pub fn parameters(&self) -> &[Val] {
        &self.blocks[Block::ENTRY].parameters
    }

    pub fn add_value(&mut self, ty: Type, constant: Option<Constant>) -> Val {
        self.values.push(ValueData { ty, constant, reference: None });
        Val(self.values.len() as u32 - 1)
    }

    /// Its bits, if it is a number that is known.
    pub fn bits(&self, value: Val) -> Option<u128> {
        let Constant::Bits([low, high]) = self[value].constant? else { return None };
        Some(u128::from(high) << 64 | u128::from(low))
    }

    pub(super) fn references(&self) -> impl Iterator<Item = Symbol> {
        let callees = self.calls.values().filter_map(|call| match call.callee {
            Callee::Direct(symbol) => Some(symbol),
            Callee::Indirect => None,
        });
        let addresses = self.values.iter().filter_map(|value| match value.constant? {
            Constant::Symbol(symbol) => Some(symbol),
            _ => None,
        });
        callees.chain(addresses)
    }
}

impl Index<Val> for Body {
    type Output = ValueData;

    fn index(&self, value: Val) -> &ValueData {
        &self.values[value.0 as usize]
    }
}

impl Graph for Body {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self.blocks[block].terminator.edges().iter().map(|edge| edge.target)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl Edge {
    pub fn to(target: Block) -> Self {
        Self { target, arguments: SmallVec::new() }
    }
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch { edges, .. } => &edges[..],
            Self::Switch { edges, .. } => edges,
            Self::Return(_) | Self::TailCall(..) | Self::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch { edges, .. } => &mut edges[..],
            Self::Switch { edges, .. } => edges,
            Self::Return(_) | Self::TailCall(..) | Self::Unreachable => &mut [],
        }
    }

    /// Not counting the arguments of its edges.
    pub fn operands(&self) -> &[Val] {
        match self {
            Self::Branch { condition: only, .. } | Self::Switch { word: only, .. } => {
                std::slice::from_ref(only)
            }
            Self::Return(values) | Self::TailCall(_, values) => values,
            Self::Jump(_) | Self::Unreachable => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Val] {
        match self {
            Self::Branch { condition: only, .. } | Self::Switch { word: only, .. } => {
                std::slice::from_mut(only)
            }
            Self::Return(values) | Self::TailCall(_, values) => values,
            Self::Jump(_) | Self::Unreachable => &mut [],
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = Val> {
        let arguments = self.edges().iter().flat_map(|edge| &edge.arguments);
        self.operands().iter().chain(arguments).copied()
    }
}
