//! The shape of a body's control flow: order, predecessors and dominators.

use super::{Block, Body};
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

const UNREACHED: u32 = u32::MAX;

/// A snapshot, which any change of an edge makes stale. It covers the reachable blocks.
pub(crate) struct Cfg {
    /// Reverse postorder: a block comes after its dominators.
    pub order: Vec<Block>,
    /// One entry per incoming edge.
    pub predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// The blocks that each immediately dominates, in `order`.
    pub children: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    position: SecondaryMap<Block, u32>,
    /// Immediate dominators, by position.
    parents: Vec<u32>,
    /// The preorder numbers that each subtree of the dominator tree spans, by position.
    spans: Vec<(u32, u32)>,
}

/// A step of a depth-first walk over the dominator tree.
#[derive(Clone, Copy)]
pub(crate) enum Visit {
    Enter(Block),
    Leave,
}

impl Cfg {
    pub fn new(body: &Body) -> Self {
        let order = Self::reverse_postorder(body);
        let mut position = SecondaryMap::with_default(UNREACHED);
        let mut predecessors = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
        for (index, &block) in (0..).zip(&order) {
            position[block] = index;
            for edge in &body.blocks[block].terminator.edges {
                predecessors[edge.target].push(block);
            }
        }
        let children = SecondaryMap::new();
        let mut cfg =
            Self { order, predecessors, children, position, parents: vec![], spans: vec![] };
        cfg.find_dominators();
        cfg.number_tree();
        cfg
    }

    pub fn reverse_postorder(body: &Body) -> Vec<Block> {
        let mut seen = vec![false; body.blocks.len()];
        let mut order = Vec::with_capacity(body.blocks.len());
        let mut path = vec![(Block::ENTRY, 0)];
        seen[0] = true;
        while let Some((block, taken)) = path.last_mut() {
            // Last edge first, so that the first edge's target comes first in the result.
            match body.blocks[*block].terminator.edges.iter().rev().nth(*taken) {
                Some(edge) => {
                    *taken += 1;
                    if !std::mem::replace(&mut seen[edge.target.index()], true) {
                        path.push((edge.target, 0));
                    }
                }
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHED
    }

    /// Its index in `order`.
    pub fn position(&self, block: Block) -> usize {
        self.position[block] as usize
    }

    /// Its immediate dominator; for the entry, itself.
    pub fn dominator(&self, block: Block) -> Block {
        self.order[self.parents[self.position(block)] as usize]
    }

    /// Whether every path to `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        if !self.is_reachable(a) || !self.is_reachable(b) {
            return false;
        }
        let (start, end) = self.spans[self.position(a)];
        (start..end).contains(&self.spans[self.position(b)].0)
    }

    /// Whether the edge closes a loop. Every cycle has such an edge.
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.position[to] <= self.position[from]
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self.predecessors[block].iter().any(|&from| self.is_retreating(from, block))
    }

    /// The dominator tree, depth first. Only retreating edges lead to a block entered earlier.
    pub fn walk(&self) -> impl Iterator<Item = Visit> {
        let mut pending = vec![Visit::Enter(Block::ENTRY)];
        std::iter::from_fn(move || {
            let visit = pending.pop()?;
            if let Visit::Enter(block) = visit {
                pending.push(Visit::Leave);
                pending.extend(self.children[block].iter().rev().copied().map(Visit::Enter));
            }
            Some(visit)
        })
    }

    /// Cooper, Harvey and Kennedy's iteration.
    fn find_dominators(&mut self) {
        let mut parents = vec![UNREACHED; self.order.len()];
        parents[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, &block) in self.order.iter().enumerate().skip(1) {
                // Latest first, so that a long chain of branches into one block is climbed once.
                let sources =
                    self.predecessors[block].iter().rev().map(|&from| self.position[from]);
                let known = sources.filter(|&from| parents[from as usize] != UNREACHED);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        let later = if a > b { &mut a } else { &mut b };
                        *later = parents[*later as usize];
                    }
                    a
                });
                let common = common.expect("a reachable block has an earlier predecessor");
                changed |= std::mem::replace(&mut parents[index], common) != common;
            }
        }
        self.parents = parents;
    }

    fn number_tree(&mut self) {
        let count = self.order.len();
        let mut sizes = vec![1; count];
        for index in (1..count).rev() {
            sizes[self.parents[index] as usize] += sizes[index];
        }
        let mut next_child = vec![1; count];
        self.spans = vec![(0, sizes[0]); count];
        for index in 1..count {
            let parent = self.parents[index] as usize;
            let start = next_child[parent];
            next_child[parent] += sizes[index];
            next_child[index] = start + 1;
            self.spans[index] = (start, start + sizes[index]);
            self.children[self.order[parent]].push(self.order[index]);
        }
    }
}
