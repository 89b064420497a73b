//! How the loops of a body nest. The body is in reverse postorder.

use crate::ir::{Block, Body};
use cranelift_entity::SecondaryMap;

/// The blocks that are part of a loop.
pub(in crate::optimise) fn loop_blocks(body: &Body) -> SecondaryMap<Block, bool> {
    Loops::new(body).depths.iter().map(|(block, &depth)| (block, depth > 0)).collect()
}

#[derive(Default)]
pub(super) struct Loops {
    /// The header of the innermost loop around each block.
    pub headers: SecondaryMap<Block, Option<Block>>,
    /// The same, but for a header that of the loop around its own.
    pub parents: SecondaryMap<Block, Option<Block>>,
    pub depths: SecondaryMap<Block, u32>,
}

impl Loops {
    pub fn new(body: &Body) -> Self {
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
        // A short cut from a block towards the outermost loop around it that has been found.
        let mut outermost = body.block_table::<Option<Block>>();
        let mut parents = body.block_table();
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
        Self { parents, ..loops }
    }
}
