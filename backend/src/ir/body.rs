//! The code of one function.

use super::{
    Binding, Block, Inst, Local, Op, Operand, Place, SlotId, Terminator, TerminatorKind, Type,
};
use crate::cfg::side_table;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BlockData {
    pub parameters: Vec<Local>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    pub blocks: PrimaryMap<Block, BlockData>,
    pub locals: PrimaryMap<Local, Type>,
    /// What the source calls some locals. The names need not be unique.
    pub names: FxHashMap<Local, Arc<str>>,
    /// The block parameters that the optimiser's last pass has proved to be tagged integers.
    pub integers: EntitySet<Local>,
    pub bindings: PrimaryMap<Binding, BindingData>,
    /// What a debugger shows of optimised code. These are no uses: a local may be gone.
    pub tracked: Vec<Tracked>,
}

/// A variable of the host that only ever has one value.
#[derive(Clone, Debug)]
pub(crate) struct Tracked {
    pub name: Arc<str>,
    pub value: Operand,
    /// Where it is bound, which also tells the inlined call that it belongs to.
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct BindingData {
    pub name: Arc<str>,
    /// The slots that lead from the bound closure or cell to the variable, if it lives in one.
    pub path: Vec<SlotId>,
}

impl BindingData {
    pub fn new(name: Arc<str>) -> Self {
        Self { name, path: Vec::new() }
    }
}

impl BlockData {
    /// Its parameters, and the results of its instructions.
    pub fn definitions(&self) -> impl Iterator<Item = Local> + Clone {
        self.parameters.iter().chain(self.insts.iter().flat_map(|inst| &inst.results)).copied()
    }

    /// Every operand and edge argument.
    pub fn uses(&self) -> impl Iterator<Item = Operand> {
        let operands = self.insts.iter().flat_map(|inst| inst.operands.iter().copied());
        operands.chain(self.terminator.uses())
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        let operands = self.insts.iter_mut().flat_map(|inst| &mut inst.operands);
        operands.chain(self.terminator.uses_mut())
    }

    pub fn size(&self) -> usize {
        self.insts.len() + 1
    }

    pub fn operations(&self) -> impl Iterator<Item = (Op, &[Operand])> {
        let tail = match self.terminator.kind {
            TerminatorKind::TailCall(op) => Some((op, &self.terminator.operands[..])),
            _ => None,
        };
        self.insts.iter().map(|inst| (inst.op, &inst.operands[..])).chain(tail)
    }
}

impl Body {
    /// A body whose entry block has these parameters and no end yet.
    pub fn new(parameters: impl IntoIterator<Item = Type>) -> Self {
        let mut body = Self::default();
        body.add_block(parameters);
        body
    }

    pub fn add_block(&mut self, parameters: impl IntoIterator<Item = Type>) -> Block {
        let parameters = parameters.into_iter().map(|ty| self.locals.push(ty)).collect();
        let terminator = Terminator::leave(TerminatorKind::Missing, &[], Place::UNKNOWN);
        self.blocks.push(BlockData { parameters, insts: Vec::new(), terminator })
    }

    pub fn add_parameter(&mut self, block: Block, ty: Type) -> Local {
        let local = self.locals.push(ty);
        self.blocks[block].parameters.push(local);
        local
    }

    pub fn parameters(&self) -> &[Local] {
        &self.blocks[Block::ENTRY].parameters
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    /// The operation and operands of every instruction and tail call.
    pub fn operations(&self) -> impl Iterator<Item = (Op, &[Operand])> {
        self.blocks.values().flat_map(BlockData::operations)
    }

    pub fn uses(&self) -> impl Iterator<Item = Operand> {
        self.blocks.values().flat_map(BlockData::uses)
    }

    pub fn local_table<T: Clone + Default>(&self) -> SecondaryMap<Local, T> {
        side_table(self.locals.len())
    }

    pub fn block_table<T: Clone + Default>(&self) -> SecondaryMap<Block, T> {
        side_table(self.blocks.len())
    }

    pub fn use_counts(&self) -> SecondaryMap<Local, u32> {
        let mut counts = self.local_table();
        self.uses().filter_map(Operand::local).for_each(|local| counts[local] += 1_u32);
        counts
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.blocks.values_mut().flat_map(BlockData::uses_mut)
    }

    /// Gives back the room that it has for growing.
    pub fn shrink_to_fit(&mut self) {
        for block in self.blocks.values_mut() {
            block.parameters.shrink_to_fit();
            block.insts.shrink_to_fit();
            block.terminator.edges.shrink_to_fit();
        }
        self.blocks.shrink_to_fit();
        self.locals.shrink_to_fit();
        self.bindings.shrink_to_fit();
    }

    /// Instructions and blocks.
    pub fn size(&self) -> usize {
        self.blocks.values().map(BlockData::size).sum()
    }
}

impl crate::cfg::Graph for Body {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self.blocks[block].terminator.edges.iter().map(|edge| edge.target)
    }
}
