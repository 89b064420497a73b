//! What callers want to know about a simplified function.

use super::{Progress, Simplifier};
use crate::{
    FuncId,
    ir::{Block, BlockData, Body, Local, Module, Op, Operand, Subject, TerminatorKind},
};
use cranelift_entity::{EntityRef, SecondaryMap};
use milkwood_primitives::Role;

pub(super) struct Summary {
    /// Roughly the machine instructions on its ordinary paths.
    pub cost: usize,
    pub size: usize,
    pub returns: bool,
    pub recursive: bool,
    /// Whether it calls a function that is not done yet. Each cycle of calls has such a member.
    pub closes_cycle: bool,
    /// Whether its last parameter is a rest vector whose length it asks for.
    pub counts_rest: bool,
    /// For each parameter, whether knowing its class would let the body do less.
    pub examined: Vec<bool>,
}

impl Summary {
    pub fn new(simplifier: &Simplifier, function: FuncId, body: &Body, returns: bool) -> Self {
        let module = &simplifier.program.module;
        let examined = examined_locals(simplifier, function, body);
        let signature = &module.functions[function].signature;
        let rest =
            body.parameters().last().filter(|_| signature.rest && signature.keywords.is_none());
        let measures = |&rest: &Local| {
            body.operations()
                .any(|(op, operands)| matches!(op, Op::Length(_)) && operands[0] == rest.into())
        };
        let is_unfinished = |(op, _)| match op {
            Op::Call { callee, .. } => {
                module.functions[callee].body.is_some()
                    && !matches!(simplifier.progress[callee], Progress::Done(_))
            }
            _ => false,
        };
        let warm = body.blocks.values().filter(|block| !is_cold(block));
        Self {
            closes_cycle: warm.flat_map(BlockData::operations).any(is_unfinished),
            counts_rest: rest.is_some_and(measures),
            cost: cost(module, body),
            size: body.size(),
            returns,
            recursive: body.operations().any(|(op, _)| op.calls(function)),
            examined: body.parameters().iter().map(|&local| examined[local]).collect(),
        }
    }
}

/// Whether the block leads straight to an error.
pub(super) fn is_cold(block: &BlockData) -> bool {
    matches!(block.terminator.kind, TerminatorKind::Signal(_) | TerminatorKind::Unreachable)
}

pub(super) fn cost(module: &Module, body: &Body) -> usize {
    body.blocks.values().map(|block| block_cost(module, block)).sum()
}

pub(super) fn block_cost(module: &Module, block: &BlockData) -> usize {
    let ending = match block.terminator.kind {
        TerminatorKind::TailCall(op) => module.cost(op),
        _ => block.terminator.edges.len().saturating_sub(1),
    };
    let total = block.insts.iter().map(|inst| module.cost(inst.op)).sum::<usize>() + ending;
    if is_cold(block) { total / 4 } else { total }
}

/// The blocks that are part of a loop, for a body in reverse postorder.
pub(crate) fn loop_blocks(body: &Body) -> SecondaryMap<Block, bool> {
    let mut inside = SecondaryMap::<Block, bool>::new();
    let mut sources = SecondaryMap::<Block, Vec<Block>>::new();
    let mut pending = Vec::new();
    for (block, data) in &body.blocks {
        for edge in &data.terminator.edges {
            sources[edge.target].push(block);
            pending.extend((edge.target <= block).then_some((edge.target, block)));
        }
    }
    // Outermost loops first, so that no block is visited twice.
    pending.sort_by_key(|&(header, _)| std::cmp::Reverse(header.index()));
    while let Some((header, block)) = pending.pop() {
        if block >= header && !std::mem::replace(&mut inside[block], true) {
            pending.extend(sources[block].iter().map(|&source| (header, source)));
        }
    }
    inside
}

fn examined_locals(
    simplifier: &Simplifier,
    function: FuncId,
    body: &Body,
) -> SecondaryMap<Local, bool> {
    let module = &simplifier.program.module;
    let mut pending: Vec<Operand> = Vec::new();
    let mut sources = SecondaryMap::<Local, Vec<Operand>>::new();
    for (op, operands) in body.operations() {
        match op {
            _ if op.subject() == Subject::Tested => pending.extend(operands),
            Op::New(class) if module.classes[class].hidden => pending.extend(operands),
            Op::Call { callee, .. } if callee == function => {
                body.parameters().iter().zip(operands).for_each(|(&p, &a)| sources[p].push(a));
            }
            Op::Call { callee, .. } => match &simplifier.progress[callee] {
                Progress::Done(summary) => {
                    let flags = operands.iter().zip(&summary.examined);
                    pending.extend(
                        flags.filter(|(_, examined)| **examined).map(|(operand, _)| operand),
                    );
                }
                _ => pending.extend(operands),
            },
            Op::Primitive(primitive) => {
                let role = module.primitives[primitive].role;
                if matches!(role, Role::Equivalent | Role::ClassOf) {
                    pending.extend(operands);
                }
            }
            _ => {}
        }
    }
    for terminator in body.blocks.values().map(|block| &block.terminator) {
        if matches!(terminator.kind, TerminatorKind::Match(_)) {
            pending.extend(&terminator.operands);
        }
        for edge in &terminator.edges {
            let parameters = &body.blocks[edge.target].parameters;
            parameters.iter().zip(&edge.arguments).for_each(|(&p, &a)| sources[p].push(a));
        }
    }
    let mut examined = SecondaryMap::<Local, bool>::new();
    while let Some(operand) = pending.pop() {
        if let Some(local) = operand.local().filter(|&local| !examined[local]) {
            examined[local] = true;
            pending.append(&mut sources[local]);
        }
    }
    examined
}
