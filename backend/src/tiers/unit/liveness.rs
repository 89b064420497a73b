//! What the rest of a function needs, at each point where it can be cut.

use crate::{
    FuncId, Type,
    ir::{Block, Body, Cfg, Linkage, Local, Module, Op, Operand, TerminatorKind},
};
use cranelift_entity::{EntitySet, SecondaryMap};
use milkwood_primitives::Role;
use std::collections::BTreeSet;

/// A frame holds no more values than this.
const MOST_SAVED: usize = 1024;

/// A point in a body: before an instruction or the terminator, or inside a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::tiers) struct Cut {
    pub block: Block,
    pub index: u32,
    /// Whether the call there has begun, so that an inner frame gives its results.
    pub in_call: bool,
}

impl Cut {
    pub fn before(block: Block, index: usize) -> Self {
        Self { block, index: index as u32, in_call: false }
    }

    pub fn inside(self) -> Self {
        Self { in_call: true, ..self }
    }
}

/// What a frame holds.
#[derive(Clone, Default)]
pub(in crate::tiers) struct State {
    /// In order. They include the cleanups.
    pub locals: Vec<Local>,
    /// The operands of the winds that are open, outermost first.
    pub cleanups: Vec<Operand>,
}

pub(in crate::tiers) struct Liveness<'b> {
    pub body: &'b Body,
    pub cfg: Cfg,
    /// Not counting a block's own parameters.
    live_in: SecondaryMap<Block, Vec<Local>>,
    cleanups: SecondaryMap<Block, Vec<Operand>>,
    /// Addresses, and words that may be computed from them. No box keeps their objects alive.
    addresses: EntitySet<Local>,
    /// The rest of a function returns objects, so it cannot make a tail call for raw results.
    has_raw_tail_call: bool,
}

impl<'b> Liveness<'b> {
    /// The body is that of `function`, in reverse postorder.
    pub fn new(module: &Module, function: FuncId, body: &'b Body) -> Self {
        let cfg = Cfg::new(body);
        let mut homes = body.local_table::<Option<Block>>();
        let mut users = body.local_table::<smallvec::SmallVec<[Block; 2]>>();
        let mut cleanups = SecondaryMap::<Block, Vec<Operand>>::new();
        for (block, data) in &body.blocks {
            data.definitions().for_each(|local| homes[local] = Some(block));
            let foreign =
                data.uses().filter_map(Operand::local).filter(|&it| homes[it] != Some(block));
            foreign.for_each(|local| users[local].push(block));
            let open = open_after(body, block, data.insts.len(), &cleanups);
            if !open.is_empty() {
                data.terminator.edges.iter().for_each(|edge| cleanups[edge.target] = open.clone());
            }
        }
        let mut live_in = body.block_table::<Vec<Local>>();
        for (local, pending) in users.iter_mut() {
            while let Some(block) = pending.pop() {
                if homes[local] != Some(block) && live_in[block].last() != Some(&local) {
                    live_in[block].push(local);
                    pending.extend_from_slice(&cfg.predecessors[block]);
                }
            }
        }
        let has_raw_tail_call = !module.functions[function].signature.results.are_objects()
            && has_tail_call(module, body);
        Self { body, cfg, live_in, cleanups, addresses: addresses(module, body), has_raw_tail_call }
    }

    /// Nothing if the function cannot be left there.
    pub fn at(&self, cut: Cut) -> Option<State> {
        if self.has_raw_tail_call {
            return None;
        }
        let (data, index) = (&self.body.blocks[cut.block], cut.index as usize);
        let onward = data.terminator.edges.iter().flat_map(|edge| &self.live_in[edge.target]);
        let mut live: BTreeSet<_> = onward.copied().collect();
        live.extend(data.terminator.uses().filter_map(Operand::local));
        for (position, inst) in data.insts.iter().enumerate().skip(index).rev() {
            let is_begun = cut.in_call && position == index;
            if is_begun && inst.results.iter().any(|&it| self.addresses.contains(it)) {
                return None;
            }
            inst.results.iter().for_each(|result| _ = live.remove(result));
            live.extend(inst.operands.iter().filter(|_| !is_begun).filter_map(|it| it.local()));
        }
        let cleanups = open_after(self.body, cut.block, index, &self.cleanups);
        live.extend(cleanups.iter().filter_map(|it| it.local()));
        let fits = live.len() <= MOST_SAVED && !live.iter().any(|&it| self.addresses.contains(it));
        fits.then(|| State { locals: live.into_iter().collect(), cleanups })
    }

    /// Whether the function can be left inside each of its calls, as it must to assume anything.
    pub fn can_always_leave(&self, module: &Module) -> bool {
        if self.has_raw_tail_call {
            return false;
        }
        let is_small = self.body.locals.len() <= MOST_SAVED;
        (is_small && self.addresses.is_empty())
            || self.body.blocks.iter().all(|(block, data)| {
                let returned = data.terminator.operands.iter().filter_map(|it| it.local());
                let mut returned =
                    returned.filter(|_| data.terminator.kind == TerminatorKind::Return);
                let mut calls =
                    data.insts.iter().enumerate().filter(|it| module.may_run_code(it.1.op));
                !returned.any(|it| self.addresses.contains(it))
                    && calls.all(|(index, _)| self.at(Cut::before(block, index).inside()).is_some())
            })
    }

    /// Whether the first tier counts how often `block` runs.
    pub fn follows_branch(&self, block: Block) -> bool {
        let mut from = self.cfg.predecessors[block].iter();
        from.any(|&it| self.body.blocks[it].terminator.edges.len() > 1)
    }

    /// The nearest loop around the one at `header`.
    pub fn outer_loop(&self, header: Block) -> Option<Block> {
        let dominators = std::iter::successors(Some(header), |&it| {
            Some(self.cfg.dominator(it)).filter(|_| it != Block::ENTRY)
        });
        dominators.skip(1).find(|&outer| self.is_in_loop(header, outer))
    }

    fn is_in_loop(&self, block: Block, header: Block) -> bool {
        let from = self.cfg.predecessors[header].iter().copied();
        let mut pending: Vec<_> = from.filter(|&it| self.cfg.dominates(header, it)).collect();
        let mut seen = EntitySet::new();
        while let Some(next) = pending.pop() {
            if next != header && seen.insert(next) {
                pending.extend_from_slice(&self.cfg.predecessors[next]);
            }
        }
        seen.contains(block)
    }
}

fn open_after(
    body: &Body,
    block: Block,
    count: usize,
    on_entry: &SecondaryMap<Block, Vec<Operand>>,
) -> Vec<Operand> {
    let mut open = on_entry[block].clone();
    for inst in &body.blocks[block].insts[..count] {
        match inst.op {
            Op::Wind => open.push(inst.operands[0]),
            Op::Unwind => _ = open.pop(),
            _ => {}
        }
    }
    open
}

/// One of a C function does not count, since that always returns here.
fn has_tail_call(module: &Module, body: &Body) -> bool {
    body.blocks.values().any(|block| match block.terminator.kind {
        TerminatorKind::TailCall(Op::Call { callee, .. }) => {
            module.functions[callee].linkage != Linkage::Extern
        }
        ref kind => matches!(kind, TerminatorKind::TailCall(_)),
    })
}

fn addresses(module: &Module, body: &Body) -> EntitySet<Local> {
    let mut found = EntitySet::new();
    found.extend(body.locals.iter().filter(|it| *it.1 == Type::Pointer).map(|it| it.0));
    let is_word = |local: &&Local| body.locals[**local] == Type::Word;
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for data in body.blocks.values() {
            for inst in &data.insts {
                let Op::Primitive(primitive) = inst.op else { continue };
                let role = module.primitives[primitive].role;
                let exposes = role.lets_escape() || matches!(role, Role::Exposes { .. });
                let is_source = |local| {
                    found.contains(local) || (exposes && body.locals[local] == Type::Object)
                };
                if inst.operands.iter().filter_map(|it| it.local()).any(is_source) {
                    inst.results.iter().filter(is_word).for_each(|&it| grew |= found.insert(it));
                }
            }
            for edge in &data.terminator.edges {
                for (&to, from) in body.blocks[edge.target].parameters.iter().zip(&edge.arguments) {
                    grew |= from.local().is_some_and(|it| found.contains(it)) && found.insert(to);
                }
            }
        }
    }
    found
}
