//! The shape of a function's control flow, in either IR: order, predecessors and dominators.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use std::collections::BTreeSet;

const UNREACHED: u32 = u32::MAX;

/// A basic block of one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Block(u32);
cranelift_entity::entity_impl!(Block, "block");

impl Block {
    /// Its parameters are the function's, and nothing jumps to it.
    pub(crate) const ENTRY: Self = Self(0);
}

/// A table for so many blocks or values. It is quicker to fill than one that grows.
pub(crate) fn side_table<K: EntityRef, V: Clone + Default>(count: usize) -> SecondaryMap<K, V> {
    let mut table = SecondaryMap::with_capacity(count);
    table.resize(count);
    table
}

/// Blocks and the edges between them, starting from [`Block::ENTRY`].
pub(crate) trait Graph {
    fn block_count(&self) -> usize;
    fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block>;
}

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
    pub fn new(body: &impl Graph) -> Self {
        let mut tree = Vec::with_capacity(body.block_count());
        tree.push((Block::ENTRY, 0));
        let order = Self::search(body, |block, parent| tree.push((block, parent)));
        let mut position = SecondaryMap::with_default(UNREACHED);
        position.resize(body.block_count());
        let mut predecessors = side_table::<Block, SmallVec<[Block; 2]>>(body.block_count());
        for (index, &block) in (0..).zip(&order) {
            position[block] = index;
            body.successors(block).for_each(|target| predecessors[target].push(block));
        }
        let children = side_table(body.block_count());
        let mut cfg =
            Self { order, predecessors, children, position, parents: vec![], spans: vec![] };
        cfg.find_dominators(&tree);
        cfg.number_tree();
        cfg
    }

    pub fn reverse_postorder(body: &impl Graph) -> Vec<Block> {
        Self::search(body, |_, _| ())
    }

    /// Depth first, in reverse postorder. `found` gets each block after the entry in preorder,
    /// with the preorder number of the one that led there.
    fn search(body: &impl Graph, mut found: impl FnMut(Block, usize)) -> Vec<Block> {
        let mut seen = vec![false; body.block_count()];
        let mut order = Vec::with_capacity(body.block_count());
        // Last edge first, so that the first edge's target comes first in the result.
        let enter = |block, number| (block, number, body.successors(block).rev());
        let mut path = vec![enter(Block::ENTRY, 0)];
        seen[0] = true;
        while let Some((block, number, untaken)) = path.last_mut() {
            match untaken.next() {
                Some(target) => {
                    if !std::mem::replace(&mut seen[target.index()], true) {
                        found(target, *number);
                        path.push(enter(target, order.len() + path.len()));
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

    /// The blocks of the loop of `header`, in order, if it has no other way in and no inner loop.
    pub fn innermost_loop(&self, header: Block) -> Option<Vec<Block>> {
        let latches =
            self.predecessors[header].iter().filter(|&&it| self.is_retreating(it, header));
        let mut pending = Vec::from_iter(latches.copied());
        let mut members = BTreeSet::from([self.position(header)]);
        while let Some(block) = pending.pop() {
            if members.insert(self.position(block)) {
                if !self.dominates(header, block) || self.is_loop_header(block) {
                    return None;
                }
                pending.extend(&self.predecessors[block]);
            }
        }
        Some(members.into_iter().map(|position| self.order[position]).collect())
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

    /// Semi-NCA, which unlike iteration stays quick on irreducible loops. `tree` has each block in
    /// preorder with the index there of its parent in the search.
    fn find_dominators(&mut self, tree: &[(Block, usize)]) {
        let mut preorder = vec![0; tree.len()];
        for (index, &(block, _)) in tree.iter().enumerate() {
            preorder[self.position(block)] = index;
        }
        // A forest of the finished blocks: an ancestor of each, and the least semidominator on
        // the way up to it.
        let mut forest: Vec<_> = (0..).zip(tree).map(|(index, node)| (node.1, index)).collect();
        let (mut dominators, mut path) = (vec![0; tree.len()], Vec::new());
        for (index, &(block, parent)) in tree.iter().enumerate().skip(1).rev() {
            let mut semidominator = parent;
            for &from in &self.predecessors[block] {
                let mut node = preorder[self.position(from)];
                while forest[node].0 > index {
                    path.push(node);
                    node = forest[node].0;
                }
                while let Some(below) = path.pop() {
                    forest[below] = (forest[node].0, forest[below].1.min(forest[node].1));
                    node = below;
                }
                semidominator = semidominator.min(forest[node].1);
            }
            (forest[index].1, dominators[index]) = (semidominator, semidominator);
        }
        self.parents = vec![0; tree.len()];
        for (index, &(block, mut ancestor)) in tree.iter().enumerate().skip(1) {
            while ancestor > dominators[index] {
                ancestor = dominators[ancestor];
            }
            dominators[index] = ancestor;
            let position = self.position(block);
            self.parents[position] = self.position[tree[ancestor].0];
        }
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

#[test]
fn a_block_dominates_what_cannot_be_reached_without_it() {
    #[derive(Clone)]
    struct Edges(Vec<Vec<Block>>);
    impl Graph for Edges {
        fn block_count(&self) -> usize {
            self.0.len()
        }

        fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
            self.0[block.index()].iter().copied()
        }
    }
    const BLOCKS: u64 = 8;
    const TARGETS: u64 = BLOCKS - 1;
    // A sample of the graphs with two edges from each block.
    for mut digits in (0..3000_u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15)) {
        let mut target = || {
            let target = Block::new(1 + (digits % TARGETS) as usize);
            digits /= TARGETS;
            target
        };
        let graph = Edges((0..BLOCKS).map(|_| vec![target(), target()]).collect());
        let cfg = Cfg::new(&graph);
        for &a in &cfg.order {
            let mut cut = graph.clone();
            cut.0[a.index()].clear();
            let reached = Cfg::reverse_postorder(&cut);
            for &b in &cfg.order {
                assert_eq!(cfg.dominates(a, b), a == b || !reached.contains(&b));
            }
        }
    }
}
