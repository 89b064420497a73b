//! How often each block runs for one call of its function. The body is in reverse postorder.

use crate::ir::{Block, BlockData, Body, Module, Op, TerminatorKind};
use cranelift_entity::SecondaryMap;

/// How often a loop is taken to go round, and a recursive function to call itself.
pub(super) const TRIPS: f32 = 8.0;
/// The chance of an edge that leads to an error, or to code that the host has marked.
pub(super) const RARELY: f32 = 1e-4;
/// A mark among so many instructions, such as loads of captures, is at the start of its function.
const START: usize = 16;
/// Deeper loops are taken to be no hotter.
const DEEPEST: u32 = 8;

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
    reached[Block::ENTRY] = (1.0, !is_marked(module, &body.blocks[Block::ENTRY]));
    for (block, data) in &body.blocks {
        let (chance, is_usual) = (reached[block].0.min(1.0), reached[block].1);
        let depth = loops.depths[block];
        heat[block] = BlockHeat {
            frequency: chance * TRIPS.powi(depth.min(DEEPEST) as i32),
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

/// The blocks that are part of a loop.
pub(in crate::optimise) fn loop_blocks(body: &Body) -> SecondaryMap<Block, bool> {
    Loops::new(body).depths.iter().map(|(block, &depth)| (block, depth > 0)).collect()
}

pub(in crate::optimise) fn ends_in_error(block: &BlockData) -> bool {
    matches!(block.terminator.kind, TerminatorKind::Signal(_) | TerminatorKind::Unreachable)
}

/// Whether the host has marked it as cold, or the entry of a function that it calls.
pub(in crate::optimise) fn is_marked(module: &Module, block: &BlockData) -> bool {
    block.operations().any(|(op, _)| match op {
        Op::Call { callee, .. } => module.functions[callee].body.as_ref().is_some_and(starts_cold),
        _ => op == Op::Cold,
    })
}

/// Whether the host has said that the function is seldom called.
pub(in crate::optimise) fn starts_cold(body: &Body) -> bool {
    body.blocks[Block::ENTRY].insts.iter().take(START).any(|inst| inst.op == Op::Cold)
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

#[derive(Default)]
struct Loops {
    /// The header of the innermost loop around each block.
    headers: SecondaryMap<Block, Option<Block>>,
    depths: SecondaryMap<Block, u32>,
}

impl Loops {
    fn new(body: &Body) -> Self {
        let edges = || {
            let blocks = body.blocks.iter();
            blocks
                .flat_map(|(from, it)| it.terminator.edges.iter().map(move |to| (to.target, from)))
        };
        let mut pending: Vec<_> = edges().filter(|(header, latch)| header <= latch).collect();
        let mut loops = Self::default();
        if pending.is_empty() {
            return loops;
        }
        let mut incoming: Vec<_> = edges().collect();
        incoming.sort_unstable();
        // The loop that each block or whole inner loop lies in, and a short cut to the outermost.
        let [mut parents, mut outermost] =
            [(); 2].map(|()| SecondaryMap::<_, Option<Block>>::new());
        // Inner loops come later, and are found first.
        pending.sort_unstable();
        while let Some((header, member)) = pending.pop() {
            loops.headers[header] = Some(header);
            let top =
                std::iter::successors(Some(member), |&it| outermost[it]).last().unwrap_or(member);
            if top > header {
                (parents[top], outermost[top], outermost[member]) =
                    (Some(header), Some(header), Some(header));
                let sources = &incoming[incoming.partition_point(|&(to, _)| to < top)..];
                let sources = sources.iter().take_while(|&&(to, _)| to == top);
                pending.extend(sources.map(|&(_, from)| (header, from)));
            }
        }
        for block in body.blocks.keys() {
            let is_header = loops.headers[block].is_some();
            loops.depths[block] =
                parents[block].map_or(0, |it| loops.depths[it]) + u32::from(is_header);
            loops.headers[block] = loops.headers[block].or(parents[block]);
        }
        loops
    }
}
