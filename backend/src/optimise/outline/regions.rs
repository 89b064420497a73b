//! Chooses the parts of a huge body that become functions.

use crate::{
    Type,
    ir::{Block, BlockData, Body, Cfg, Local, TerminatorKind},
};
use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;
use milkwood_runtime::abi::MAX_ARGUMENTS;

/// A region stops growing at this size.
pub(super) const REGION: usize = crate::threshold(600);
/// A loop of up to this size is never cut, so its rounds pay for no call.
const WHOLE_LOOP: usize = crate::threshold(2000);
/// With this many loops, even small regions are worth a call if they take one away.
const MANY_LOOPS: usize = 32;
/// A choice among more edges stays where it is, as the caller would have to make it again.
const MOST_EDGES: usize = 8;
/// Any local may become a result, and those must fit the buffer, where a float may take two words.
const MOST_LOCALS: usize = MAX_ARGUMENTS / 2;

/// Blocks that are entered only through the first.
pub(super) type Region = Vec<Block>;

#[derive(Default)]
struct Candidate {
    blocks: Region,
    size: usize,
    loops: usize,
}

pub(super) fn choose(body: &Body, cfg: &Cfg) -> Vec<Region> {
    let mut candidates = Vec::<Candidate>::new();
    let mut owners = SecondaryMap::<Block, Option<usize>>::new();
    let mut is_done = SecondaryMap::<Block, bool>::new();
    for &first in &cfg.order[1..] {
        if is_done[first] {
            continue;
        }
        let Some(group) = group_at(body, cfg, first) else { continue };
        group.iter().for_each(|&block| is_done[block] = true);
        if !group.iter().all(|&block| can_move(body, &body.blocks[block])) {
            continue;
        }
        let size: usize = group.iter().map(|&block| body.blocks[block].size()).sum();
        let mut sources = cfg.predecessors[first].iter().filter(|&from| !group.contains(from));
        let before = sources.next().and_then(|&from| owners[from]);
        let before = before.filter(|&owner| {
            candidates[owner].size + size <= REGION && sources.all(|&from| owners[from] == before)
        });
        let owner = before.unwrap_or_else(|| {
            candidates.push(Candidate::default());
            candidates.len() - 1
        });
        let candidate = &mut candidates[owner];
        candidate.size += size;
        candidate.loops += group.iter().filter(|&&block| cfg.is_loop_header(block)).count();
        group.iter().for_each(|&block| owners[block] = Some(owner));
        candidate.blocks.extend(group);
    }
    let has_many_loops = candidates.iter().map(|it| it.loops).sum::<usize>() >= MANY_LOOPS;
    candidates.retain(|it| it.size >= REGION / 2 || (it.loops > 0 && has_many_loops));
    candidates.retain(|it| {
        it.blocks.iter().flat_map(|&block| locals(&body.blocks[block])).count() < MOST_LOCALS
    });
    candidates.into_iter().map(|candidate| candidate.blocks).collect()
}

/// The block, with all of the loop that it starts. A large or irreducible loop is no group.
fn group_at(body: &Body, cfg: &Cfg, first: Block) -> Option<IndexSet<Block>> {
    let (mut group, mut size) = (IndexSet::from([first]), 0);
    let mut pending = cfg.predecessors[first].to_vec();
    pending.retain(|&from| cfg.is_retreating(from, first));
    while let Some(block) = pending.pop() {
        if group.insert(block) {
            size += body.blocks[block].size();
            if size > WHOLE_LOOP || !cfg.dominates(first, block) {
                return None;
            }
            pending.extend(&cfg.predecessors[block]);
        }
    }
    Some(group)
}

/// A wind's record belongs to its frame, and multiple values cannot be arguments.
fn can_move(body: &Body, block: &BlockData) -> bool {
    !matches!(block.terminator.kind, TerminatorKind::Return | TerminatorKind::TailCall(_))
        && block.terminator.edges.len() <= MOST_EDGES
        && !block.insts.iter().any(|inst| inst.op.needs_frame())
        && locals(block).all(|local| body.locals[local] != Type::Values)
}

fn locals(block: &BlockData) -> impl Iterator<Item = Local> {
    block.definitions().chain(block.uses().filter_map(|operand| operand.local()))
}
