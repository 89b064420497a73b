//! How often each block runs for one call of its function. The body is in reverse postorder.

use super::loops::Loops;
use crate::{
    Constant,
    ir::{Block, BlockData, Body, Module, Op, TerminatorKind},
};
use cranelift_entity::SecondaryMap;

/// How often a loop is taken to go round, and a recursive function to call itself.
pub(super) const TRIPS: f32 = 8.0;
/// The chance of an edge that leads to an error, or to code that the host has marked.
pub(super) const RARELY: f32 = 1e-4;
/// A loop that compares with a greater constant is taken to go round no more often than this.
const MOST_TRIPS: f32 = 1e6;
/// Deep loops and long chains of calls would otherwise overflow.
pub(super) const HOTTEST: f32 = 1e15;

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::optimise) struct BlockHeat {
    pub frequency: f32,
    pub in_loop: bool,
    /// Whether it ends in an error, or only rare edges lead to it.
    pub is_cold: bool,
}

pub(in crate::optimise) fn of_blocks(
    module: &Module,
    body: &Body,
) -> SecondaryMap<Block, BlockHeat> {
    let (loops, doomed) = (Loops::new(body), doomed_blocks(module, body));
    let mut heat = body.block_table::<BlockHeat>();
    // For each block, the chance that one trip of its loops runs it, and whether that is usual.
    let mut reached = body.block_table::<(f32, bool)>();
    reached[Block::ENTRY] = (1.0, true);
    let runs = header_runs(module, body, &loops, &doomed);
    for (block, data) in &body.blocks {
        let (chance, is_usual) = (reached[block].0.min(1.0), reached[block].1);
        let depth = loops.depths[block];
        heat[block] = BlockHeat {
            frequency: chance * loops.headers[block].map_or(1.0, |header| runs[header]),
            in_loop: depth > 0,
            is_cold: !is_usual || ends_in_error(data),
        };
        let targets = || data.terminator.edges.iter().map(|edge| edge.target);
        let is_rare = |target: Block| doomed[target] && !doomed[block];
        let is_exit = |target: Block| loops.depths[target] < depth;
        let choices = targets().filter(|&it| !is_rare(it) && !is_exit(it)).count();
        for target in targets().filter(|&target| target > block) {
            reached[target].1 |= is_usual && !is_rare(target);
            reached[target].0 += match loops.headers[block] {
                _ if is_rare(target) => chance * RARELY,
                // Whatever enters a loop leaves it.
                Some(header) if is_exit(target) => reached[header].0.min(1.0),
                _ => chance / choices as f32,
            };
        }
    }
    heat
}

pub(in crate::optimise) fn ends_in_error(block: &BlockData) -> bool {
    use TerminatorKind::{Abandon, Signal, Unreachable};
    matches!(block.terminator.kind, Signal(_) | Unreachable | Abandon)
}

/// Whether the host has marked it as cold, or a function that it calls.
pub(in crate::optimise) fn is_marked(module: &Module, block: &BlockData) -> bool {
    block.operations().any(|(op, _)| match op {
        Op::Call { callee, .. } => module.functions[callee].is_cold,
        _ => op == Op::Cold,
    })
}

/// Notes the functions that start with a mark. One that inlining brings there later means less.
pub(in crate::optimise) fn note_cold_functions(module: &mut Module) {
    for function in module.functions.values_mut() {
        let entry = function.body.iter().flat_map(|body| &body.blocks[Block::ENTRY].insts);
        function.is_cold = entry.take_while(|inst| !inst.op.is_call()).any(|it| it.op == Op::Cold);
    }
}

/// The blocks from which every path meets an error or a mark before it returns or goes round.
fn doomed_blocks(module: &Module, body: &Body) -> SecondaryMap<Block, bool> {
    let mut doomed = body.block_table::<bool>();
    for (block, data) in body.blocks.iter().rev() {
        let edges = &data.terminator.edges;
        doomed[block] = ends_in_error(data)
            || (!edges.is_empty() && edges.iter().all(|edge| doomed[edge.target]))
            || is_marked(module, data);
    }
    doomed
}

/// How often each loop's header runs, if the loops around it are entered once.
fn header_runs(
    module: &Module,
    body: &Body,
    loops: &Loops,
    doomed: &SecondaryMap<Block, bool>,
) -> SecondaryMap<Block, f32> {
    let mut runs = SecondaryMap::with_default(TRIPS);
    for (block, data) in &body.blocks {
        let is_exit = |it: Block| loops.depths[it] < loops.depths[block] && !doomed[it];
        if let Some(header) = loops.headers[block]
            && data.terminator.edges.iter().any(|edge| is_exit(edge.target))
        {
            runs[header] = f32::max(
                runs[header],
                compared_constant(module, data).unwrap_or(0.0).min(MOST_TRIPS),
            );
        }
    }
    for block in body.blocks.keys().filter(|&block| loops.headers[block] == Some(block)) {
        runs[block] = HOTTEST.min(runs[block] * loops.parents[block].map_or(1.0, |it| runs[it]));
    }
    runs
}

/// The integer that the test at the end of a block has as an operand.
fn compared_constant(module: &Module, block: &BlockData) -> Option<f32> {
    let condition = block.terminator.operands.first()?.local()?;
    let test = block.insts.last().filter(|inst| inst.results.contains(&condition))?;
    test.operands.iter().find_map(|&operand| match *module.as_constant(operand)? {
        Constant::Integer(bound) => Some(bound as f32),
        Constant::Word(bound) => Some(bound as f32),
        _ => None,
    })
}
