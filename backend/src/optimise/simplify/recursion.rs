//! Saves the calls of recursive functions, by inlining them, or their base cases, into themselves.

use super::{inline::splice, summary};
use crate::{
    FuncId, Place,
    ir::{Block, BlockData, Body, Edge, Module, Op, Provenance, Terminator, TerminatorKind},
    optimise::{
        heat::loop_blocks,
        local::{dead_code, simplify_cfg},
        program::Program,
        writer::{Want, Writer},
    },
};
use cranelift_entity::SecondaryMap;

/// The greatest cost that a function may reach by being inlined into itself.
const UNROLLED: usize = 160;
/// The greatest cost of one base case, with the tests that lead to it.
const BASE_CASE: usize = 10;
/// The greatest cost that the base cases may add to a function.
const ALL_BASE_CASES: usize = 400;

pub(super) fn run(program: &mut Program, function: FuncId, writer: &mut Writer) -> bool {
    let module = &mut program.module;
    let own_calls = |body: &Body| body.insts().filter(|it| it.op.calls(function)).count();
    if module.functions[function].never_inline || own_calls(&writer.body) == 0 {
        return false;
    }
    let original = writer.body.clone();
    let cost = summary::cost(module, &original);
    let most_calls = most_calls_on_a_path(function, &original);
    let (mut total, mut changed) = (0, false);
    for _ in 0..3 {
        total += own_calls(&writer.body) * cost;
        if cost + total > UNROLLED {
            break;
        }
        replace_own_calls(module, function, writer, &original);
        changed = true;
    }
    let loops = loop_blocks(&original).values().any(|&inside| inside);
    // In a tree of calls, most are leaves.
    if (loops || most_calls > 1)
        && let Some(front) = base_cases(module, function, original)
        && own_calls(&writer.body) * summary::cost(module, &front) <= ALL_BASE_CASES
    {
        replace_own_calls(module, function, writer, &front);
        changed = true;
    }
    changed
}

fn most_calls_on_a_path(function: FuncId, body: &Body) -> usize {
    let mut onward = SecondaryMap::<Block, usize>::new();
    for (block, data) in body.blocks.iter().rev() {
        let own = data.insts.iter().filter(|inst| inst.op.calls(function)).count();
        onward[block] =
            own + data.terminator.edges.iter().map(|it| onward[it.target]).max().unwrap_or(0);
    }
    onward[Block::ENTRY]
}

fn replace_own_calls(module: &mut Module, function: FuncId, writer: &mut Writer, with: &Body) {
    for block in writer.body.blocks.keys() {
        let (insts, terminator) = writer.reopen(block);
        for inst in insts {
            if !inst.op.calls(function) {
                writer.push(inst);
                continue;
            }
            let join = writer.join(&inst.results);
            writer.place = inst.place;
            splice(module, writer, with, &inst.operands, Want::Join(join), true);
            writer.block = join;
        }
        writer.end(terminator);
    }
}

/// The cheap paths of `body`, which is in reverse postorder. In place of each other path stands a
/// call of `function`, which starts again.
fn base_cases(module: &Module, function: FuncId, mut body: Body) -> Option<Body> {
    const TOO_COSTLY: usize = BASE_CASE + 1;
    let cost = |block: &BlockData| {
        let calls = matches!(block.terminator.kind, TerminatorKind::TailCall(_))
            || block.insts.iter().any(|inst| inst.op.is_call() || inst.op.needs_frame());
        // Only one edge is taken.
        let untaken = block.terminator.edges.len().saturating_sub(2);
        if calls { TOO_COSTLY } else { summary::block_cost(module, block).saturating_sub(untaken) }
    };
    // The least costs before each block, and from its start to a return.
    let mut before = SecondaryMap::<Block, usize>::with_default(TOO_COSTLY);
    let mut after = before.clone();
    before[Block::ENTRY] = 0;
    for (block, data) in &body.blocks {
        for edge in data.terminator.edges.iter().filter(|edge| edge.target > block) {
            before[edge.target] = before[edge.target].min(before[block] + cost(data));
        }
    }
    for (block, data) in body.blocks.iter().rev() {
        let onward = data.terminator.edges.iter().filter(|edge| edge.target > block);
        let rest = onward.map(|edge| after[edge.target]).min().unwrap_or(TOO_COSTLY);
        after[block] =
            cost(data) + if data.terminator.kind == TerminatorKind::Return { 0 } else { rest };
    }
    let is_kept = |block: Block| before[block] + after[block] <= BASE_CASE;
    if !is_kept(Block::ENTRY) {
        return None;
    }

    let arguments: Vec<_> = body.parameters().iter().map(|&local| local.into()).collect();
    let (blocks, restart) = (body.blocks.keys(), body.add_block([]));
    let call = TerminatorKind::TailCall(Op::Call { callee: function, trusted: true });
    let call = Terminator::leave(call, &arguments, Place::UNKNOWN);
    body.blocks[restart].terminator =
        Terminator { provenance: Provenance { is_slow_path: true, ..call.provenance }, ..call };
    let mut has_effects = SecondaryMap::<Block, bool>::new();
    for block in blocks.filter(|&block| is_kept(block)) {
        let data = &mut body.blocks[block];
        has_effects[block] |= !data.insts.iter().all(|inst| module.may_repeat(inst));
        for edge in &mut data.terminator.edges {
            if edge.target > block && is_kept(edge.target) {
                has_effects[edge.target] |= has_effects[block];
            } else if has_effects[block] {
                return None;
            } else {
                *edge = Edge::to(restart);
            }
        }
    }
    simplify_cfg::run(&mut body);
    dead_code::run(module, &mut body);
    Some(body)
}
