//! What callers want to know about a simplified function.

use super::{Progress, Simplifier, guards};
use crate::{
    Builtin, ConstId, Constant, FuncId,
    ir::{BlockData, Body, Inst, Local, Module, Op, Operand, Subject, TerminatorKind},
    optimise::heat::ends_in_error,
};
use cranelift_entity::SecondaryMap;
use milkwood_primitives::Role;
use smallvec::SmallVec;

/// Each copy of a choice among several types has a table of its own.
const CLASSES_PER_INSTRUCTION: usize = 16;

pub(super) struct Summary {
    /// Roughly the machine instructions on its ordinary paths.
    pub cost: usize,
    pub size: usize,
    pub returns: bool,
    pub recursive: bool,
    /// Whether it calls a function that is not done yet. Each cycle of calls has such a member.
    pub closes_cycle: bool,
    /// Whether it returns a vector that it has just made.
    pub makes_vector: bool,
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
        let returns_new_vector = |block: &BlockData| {
            let is_returned = |inst: &&Inst| {
                inst.results.iter().any(|&it| block.terminator.operands.contains(&it.into()))
            };
            let made =
                block.insts.last().filter(is_returned).and_then(|inst| inst.op.allocated_class());
            block.terminator.kind == TerminatorKind::Return && made == Some(Builtin::Vector.into())
        };
        let warm = body.blocks.values().filter(|block| !ends_in_error(block));
        Self {
            closes_cycle: warm.flat_map(BlockData::operations).any(is_unfinished),
            counts_rest: rest.is_some_and(measures),
            makes_vector: body.blocks.values().any(returns_new_vector),
            cost: cost(module, body),
            size: module.size_without_exits(body),
            returns,
            recursive: body.operations().any(|(op, _)| op.calls(function)),
            examined: body.parameters().iter().map(|&local| examined[local]).collect(),
        }
    }
}

pub(super) fn cost(module: &Module, body: &Body) -> usize {
    let exits = module.side_exits(body);
    body.blocks.iter().filter(|it| !exits[it.0]).map(|it| block_cost(module, it.1)).sum()
}

pub(super) fn block_cost(module: &Module, block: &BlockData) -> usize {
    let ending = match block.terminator.kind {
        TerminatorKind::TailCall(op) => module.cost(op),
        TerminatorKind::Match(ref types) if types.len() > 1 => {
            let classes = |&ty: &ConstId| match &module[ty] {
                Constant::Exactly(classes) => classes.len(),
                _ => 1,
            };
            types.len() + types.iter().map(classes).sum::<usize>() / CLASSES_PER_INSTRUCTION
        }
        TerminatorKind::Try(_) => 0,
        _ => block.terminator.edges.len().saturating_sub(1),
    };
    let total = block.insts.iter().map(|inst| module.cost(inst.op)).sum::<usize>() + ending;
    if ends_in_error(block) || guards::is_fallback(module, block) { total / 4 } else { total }
}

fn examined_locals(
    simplifier: &Simplifier,
    function: FuncId,
    body: &Body,
) -> SecondaryMap<Local, bool> {
    let module = &simplifier.program.module;
    let mut pending: Vec<Operand> = Vec::new();
    let mut sources = body.local_table::<SmallVec<[Operand; 2]>>();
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
    let mut examined = body.local_table::<bool>();
    while let Some(operand) = pending.pop() {
        if let Some(local) = operand.local().filter(|&local| !examined[local]) {
            examined[local] = true;
            pending.extend_from_slice(&sources[local]);
        }
    }
    examined
}
