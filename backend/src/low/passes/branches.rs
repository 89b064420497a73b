//! Takes the detours out of the control flow that templates leave.
//!
//! LLVM does this for itself. Cranelift does not, and its time goes by the block.

use crate::{
    cfg::Cfg,
    low::{Block, Body, Edge, Op, Terminator, Val},
};
use milkwood_primitives::emitter::Comparison;

/// An edge is led past at most this many blocks, since they may form a loop.
const MOST_STEPS: usize = 8;

pub(crate) fn run(body: &mut Body) {
    let order = Cfg::reverse_postorder(body);
    let passable = passable(body, &order);
    // Successors go first, so that a chain is walked once.
    for &block in order.iter().rev() {
        for index in 0..body.blocks[block].terminator.edges().len() {
            for _ in 0..MOST_STEPS {
                let terminator = &body.blocks[block].terminator;
                let edge = &terminator.edges()[index];
                let onward = passable[edge.target.as_u32() as usize].then(|| onward(body, edge));
                let Some(onward) = onward.flatten().filter(|it| admits(terminator, index, it))
                else {
                    break;
                };
                body.blocks[block].terminator.edges_mut()[index] = onward;
            }
        }
        branch_early(body, block, &passable);
    }
    join_runs(body);
}

/// For each block, whether it does nothing but choose its successor, and nothing else uses its values.
fn passable(body: &Body, order: &[Block]) -> Vec<bool> {
    let (mut passable, mut homes) = (vec![false; body.blocks.len()], vec![None; body.values.len()]);
    for &block in order {
        let data = &body.blocks[block];
        let operands = data.insts.iter().flat_map(|inst| inst.operands.iter().copied());
        for value in operands.chain(data.terminator.uses()) {
            if let Some(home) = homes[value.0 as usize].filter(|&home: &Block| home != block) {
                passable[home.as_u32() as usize] = false;
            }
        }
        let only_chooses = match (&data.insts[..], &data.terminator) {
            ([], Terminator::Jump(_) | Terminator::Branch { .. }) => true,
            ([test], Terminator::Branch { condition, edges, .. }) => {
                matches!(test.op, Op::Compare(Comparison::Equal | Comparison::NotEqual))
                    && test.results[0] == *condition
                    && edges.iter().all(|edge| !edge.arguments.contains(condition))
            }
            _ => false,
        };
        if only_chooses {
            passable[block.as_u32() as usize] = true;
            let results = data.insts.iter().flat_map(|inst| &inst.results);
            data.parameters.iter().chain(results).for_each(|it| homes[it.0 as usize] = Some(block));
        }
    }
    passable
}

/// What a value in the target of `edge` is, for one who comes that way.
fn seen_from(body: &Body, edge: &Edge, value: Val) -> Val {
    let position = body.blocks[edge.target].parameters.iter().position(|&it| it == value);
    position.map_or(value, |position| edge.arguments[position])
}

fn continued(body: &Body, edge: &Edge, next: &Edge) -> Edge {
    let arguments = next.arguments.iter().map(|&it| seen_from(body, edge, it)).collect();
    Edge { target: next.target, arguments }
}

/// Where the passable target of `edge` is sure to send it.
fn onward(body: &Body, edge: &Edge) -> Option<Edge> {
    let (data, bits) = (&body.blocks[edge.target], |it| body.bits(seen_from(body, edge, it)));
    let holds = match (&data.terminator, data.insts.first()) {
        (Terminator::Branch { condition, .. }, None) => bits(*condition)? != 0,
        (_, Some(test)) => {
            let are_equal = bits(test.operands[0])? == bits(test.operands[1])?;
            are_equal == (test.op == Op::Compare(Comparison::Equal))
        }
        (_, None) => true,
    };
    Some(continued(body, edge, &data.terminator.edges()[usize::from(!holds)]))
}

/// Whether the verifier would allow `edge` at this index.
fn admits(terminator: &Terminator, index: usize, edge: &Edge) -> bool {
    edge.arguments.is_empty()
        || match terminator {
            Terminator::Branch { edges, .. } => edges[1 - index].target != edge.target,
            other => matches!(other, Terminator::Jump(_)),
        }
}

/// Branches on a bit here, in place of passing it to a block that would.
fn branch_early(body: &mut Body, block: Block, passable: &[bool]) {
    if let Terminator::Jump(edge) = &body.blocks[block].terminator
        && let target = &body.blocks[edge.target]
        && passable[edge.target.as_u32() as usize]
        && target.insts.is_empty()
        && let Terminator::Branch { condition, odds, edges } = &target.terminator
    {
        let edges = Box::new(edges.each_ref().map(|next| continued(body, edge, next)));
        let (condition, odds) = (seen_from(body, edge, *condition), *odds);
        body.blocks[block].terminator = Terminator::Branch { condition, odds, edges };
    }
}

/// Appends to a block the one that only its jump leads to.
fn join_runs(body: &mut Body) {
    let (order, mut entries) = (Cfg::reverse_postorder(body), vec![0_u32; body.blocks.len()]);
    for edge in order.iter().flat_map(|&block| body.blocks[block].terminator.edges()) {
        entries[edge.target.as_u32() as usize] += 1;
    }
    for block in order {
        while let Terminator::Jump(Edge { target, ref arguments }) = body.blocks[block].terminator
            && arguments.is_empty()
            && entries[target.as_u32() as usize] == 1
        {
            let next = &mut body.blocks[target];
            let terminator = std::mem::replace(&mut next.terminator, Terminator::Unreachable);
            let (insts, location) = (std::mem::take(&mut next.insts), next.location);
            let data = &mut body.blocks[block];
            data.insts.extend(insts);
            (data.terminator, data.location) = (terminator, location);
        }
    }
}
