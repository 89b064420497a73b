//! Sets of small numbers, as Patricia trees in which equal subtrees are one node.
//!
//! So a large set that gains a member costs a path, an operation skips what its operands have in
//! common, and work on a large set can be shared with all sets that have the same [halves].
//!
//! [halves]: Sets::halves

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};
use std::{cell::RefCell, hash::BuildHasher, ops::Range};

/// Equal sets have equal ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Set(u32);

/// Marks an id that is its set's only member, and so needs no node.
const SINGLE: u32 = 1 << 31;
/// The level of a node whose members are the bits of a word.
const LEAF: u32 = u64::BITS.ilog2();

impl Set {
    pub const EMPTY: Self = Self(0);
    /// The set of the number 0.
    pub const ZERO: Self = Self(SINGLE);
}

/// Members among the `1 << level` numbers from `start`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Node {
    start: u32,
    level: u32,
    /// The bits of a leaf, or the ids of the lower and the upper half, neither of them empty.
    content: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Operation {
    #[default]
    Union,
    Intersection,
    Difference,
}

/// The results of a function of sets that distributes over unions. See [`Sets::image`].
pub(super) type Images = RefCell<FxHashMap<Set, Set>>;

pub(crate) struct Sets(RefCell<Forest>);

struct Forest {
    /// Each with the number of its members.
    nodes: Vec<(Node, u32)>,
    ids: FxHashMap<Node, Set>,
    /// The sets of all numbers below a node, by start and level.
    full: FxHashMap<(u32, u32), Set>,
    /// Recent results. A new one replaces any other with the same hash.
    cache: Vec<((Operation, Set, Set), Set)>,
}

impl Sets {
    pub fn new() -> Self {
        let (nodes, cache) = (vec![Default::default()], vec![Default::default(); 64]);
        Self(Forest { nodes, ids: FxHashMap::default(), full: FxHashMap::default(), cache }.into())
    }

    pub fn one(&self, number: u32) -> Set {
        Set(SINGLE | number)
    }

    pub fn range(&self, range: Range<u32>) -> Set {
        self.ranges([range])
    }

    pub fn ranges(&self, ranges: impl IntoIterator<Item = Range<u32>>) -> Set {
        let mut ranges: SmallVec<[_; 4]> = ranges.into_iter().filter(|it| !it.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = last.end >= next.start;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        let (Some(first), Some(last)) = (ranges.first(), ranges.last()) else { return Set::EMPTY };
        let level = level_of_both(first.start, last.end - 1);
        self.0.borrow_mut().build(&ranges, first.start >> level << level, level)
    }

    #[inline]
    pub fn union(&self, a: Set, b: Set) -> Set {
        if a == b { a } else { self.0.borrow_mut().combine(Operation::Union, a, b) }
    }

    pub fn intersection(&self, a: Set, b: Set) -> Set {
        self.0.borrow_mut().combine(Operation::Intersection, a, b)
    }

    pub fn difference(&self, a: Set, b: Set) -> Set {
        self.0.borrow_mut().combine(Operation::Difference, a, b)
    }

    pub fn is_subset(&self, a: Set, b: Set) -> bool {
        self.difference(a, b) == Set::EMPTY
    }

    pub fn overlap(&self, a: Set, b: Set) -> bool {
        self.intersection(a, b) != Set::EMPTY
    }

    pub fn contains(&self, set: Set, number: u32) -> bool {
        match self.only(set) {
            Some(member) => member == number,
            None => self.0.borrow().contains(set, number),
        }
    }

    pub fn len(&self, set: Set) -> usize {
        self.0.borrow().len(set) as usize
    }

    /// Its member, if it has exactly one.
    pub fn only(&self, set: Set) -> Option<u32> {
        set.0.checked_sub(SINGLE)
    }

    /// Its least member that is not below `number`.
    pub fn first_from(&self, set: Set, number: u32) -> Option<u32> {
        self.0.borrow().first_from(set, number)
    }

    pub fn members(&self, set: Set) -> impl Iterator<Item = u32> {
        let (mut pending, mut leaf): (SmallVec<[Set; 8]>, _) = (smallvec![set], Node::default());
        std::iter::from_fn(move || {
            while leaf.content == 0 {
                match self.0.borrow().node(pending.pop()?) {
                    node if node.level > LEAF => pending.extend(node.children().into_iter().rev()),
                    node => leaf = node,
                }
            }
            let member = leaf.start + leaf.content.trailing_zeros();
            leaf.content &= leaf.content - 1;
            Some(member)
        })
    }

    /// Two smaller sets that make up one with several members.
    pub fn halves(&self, set: Set) -> [Set; 2] {
        let mut forest = self.0.borrow_mut();
        let node @ Node { start, level, content: bits } = forest.node(set);
        if level > LEAF {
            return node.children();
        }
        let (least, greatest) = (bits.trailing_zeros(), bits.ilog2());
        let shift = (least ^ greatest).ilog2();
        let upper = u64::MAX << (greatest >> shift << shift);
        [bits & !upper, bits & upper].map(|bits| forest.leaf(start, bits))
    }

    /// The union of what `of` gives for each member. `known` must serve that function alone.
    pub(super) fn image(&self, set: Set, known: &Images, of: &impl Fn(u32) -> Set) -> Set {
        if self.len(set) <= 1 {
            return self.only(set).map_or(Set::EMPTY, of);
        } else if let Some(&image) = known.borrow().get(&set) {
            return image;
        }
        let [lower, upper] = self.halves(set).map(|half| self.image(half, known, of));
        let image = self.union(lower, upper);
        known.borrow_mut().insert(set, image);
        image
    }

    /// All the aligned runs of `1 << level` numbers in which it has a member.
    pub fn rounded(&self, set: Set, level: u32) -> Set {
        let run = |from| {
            let start = self.first_from(set, from)? >> level << level;
            Some(start..start + (1 << level))
        };
        self.ranges(std::iter::successors(run(0), |last| run(last.end)))
    }
}

/// The least level of a node that has both numbers.
fn level_of_both(a: u32, b: u32) -> u32 {
    LEAF.max(u32::BITS - (a ^ b).leading_zeros())
}

impl Node {
    fn children(self) -> [Set; 2] {
        [Set(self.content as u32), Set((self.content >> 32) as u32)]
    }
}

impl Forest {
    fn node(&self, set: Set) -> Node {
        match set.0.checked_sub(SINGLE) {
            Some(only) => Node { start: only & !63, level: LEAF, content: 1 << (only & 63) },
            None => self.nodes[set.0 as usize].0,
        }
    }

    fn len(&self, set: Set) -> u32 {
        self.nodes.get(set.0 as usize).map_or(1, |&(_, count)| count)
    }

    fn contains(&self, set: Set, number: u32) -> bool {
        let mut node = self.node(set);
        while node.level > LEAF {
            node = self.node(node.children()[(number >> (node.level - 1) & 1) as usize]);
        }
        node.start == number & !63 && node.content >> (number & 63) & 1 == 1
    }

    fn first_from(&self, set: Set, number: u32) -> Option<u32> {
        let node = self.node(set);
        let skipped = number.saturating_sub(node.start);
        if skipped >> node.level != 0 {
            None
        } else if node.level > LEAF {
            node.children().into_iter().find_map(|half| self.first_from(half, number))
        } else {
            let bits = node.content & u64::MAX << skipped;
            (bits != 0).then(|| node.start + bits.trailing_zeros())
        }
    }

    fn intern(&mut self, node: Node, count: u32) -> Set {
        let set = *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push((node, count));
            Set(self.nodes.len() as u32 - 1)
        });
        if self.cache.len() < 4 * self.nodes.len() {
            self.cache = vec![Default::default(); 4 * self.cache.len()];
        }
        set
    }

    fn leaf(&mut self, start: u32, bits: u64) -> Set {
        match bits.count_ones() {
            0 => Set::EMPTY,
            1 => Set(SINGLE | (start + bits.trailing_zeros())),
            count => self.intern(Node { start, level: LEAF, content: bits }, count),
        }
    }

    fn branch(&mut self, start: u32, level: u32, halves: [Set; 2]) -> Set {
        match halves {
            [Set::EMPTY, only] | [only, Set::EMPTY] => only,
            [lower, upper] => {
                let content = u64::from(lower.0) | u64::from(upper.0) << 32;
                self.intern(Node { start, level, content }, self.len(lower) + self.len(upper))
            }
        }
    }

    /// What some ascending, separate ranges have of the `1 << level` numbers from `start`.
    fn build(&mut self, ranges: &[Range<u32>], start: u32, level: u32) -> Set {
        let (end, middle) = (start + (1 << level), start + (1 << (level - 1)));
        let Some(first) = ranges.first() else { return Set::EMPTY };
        if level == LEAF {
            let below = |at: u32| !u64::MAX.unbounded_shl(at.clamp(start, end) - start);
            let bits = ranges.iter().fold(0, |bits, it| bits | below(it.end) & !below(it.start));
            return self.leaf(start, bits);
        }
        let is_full = first.start <= start && end <= first.end;
        if is_full && let Some(&known) = self.full.get(&(start, level)) {
            return known;
        }
        let lower = &ranges[..ranges.partition_point(|range| range.start < middle)];
        let upper = &ranges[ranges.partition_point(|range| range.end <= middle)..];
        let halves = [self.build(lower, start, level - 1), self.build(upper, middle, level - 1)];
        let set = self.branch(start, level, halves);
        self.full.extend(is_full.then_some(((start, level), set)));
        set
    }

    #[inline]
    fn combine(&mut self, operation: Operation, a: Set, b: Set) -> Set {
        use Operation::*;
        match (operation, a, b) {
            (Union, Set::EMPTY, only) | (Union | Difference, only, Set::EMPTY) => only,
            (_, Set::EMPTY, _) | (_, _, Set::EMPTY) => Set::EMPTY,
            (Difference, ..) if a == b => Set::EMPTY,
            _ if a == b => a,
            _ => match self.cache[self.cache_index((operation, a, b))] {
                (key, known) if key == (operation, a, b) => known,
                _ => self.compute(operation, a, b),
            },
        }
    }

    fn cache_index(&self, key: (Operation, Set, Set)) -> usize {
        FxBuildHasher.hash_one(key) as usize & (self.cache.len() - 1)
    }

    fn compute(&mut self, operation: Operation, a: Set, b: Set) -> Set {
        let (x, y) = (self.node(a), self.node(b));
        let level = x.level.max(y.level).max(level_of_both(x.start, y.start));
        let result = if level == LEAF {
            let bits = match operation {
                Operation::Union => x.content | y.content,
                Operation::Intersection => x.content & y.content,
                Operation::Difference => x.content & !y.content,
            };
            self.leaf(x.start, bits)
        } else {
            let [of_a, of_b] = [(a, x), (b, y)].map(|(set, node)| match node.level == level {
                true => node.children(),
                false if node.start >> (level - 1) & 1 == 0 => [set, Set::EMPTY],
                false => [Set::EMPTY, set],
            });
            match [0, 1].map(|half| self.combine(operation, of_a[half], of_b[half])) {
                halves if halves == of_a => a,
                halves if halves == of_b => b,
                halves => self.branch(x.start >> level << level, level, halves),
            }
        };
        let index = self.cache_index((operation, a, b));
        self.cache[index] = ((operation, a, b), result);
        result
    }
}

#[test]
fn sets_agree_with_bit_masks() {
    // Runs within a leaf, across leaves, over whole subtrees and far apart.
    const RUNS: [Range<u32>; 6] = [0..1, 1..3, 60..70, 70..71, 128..600, 9000..9001];
    let sets = Sets::new();
    let runs =
        |mask: u32| (0..6).filter(move |bit| mask >> bit & 1 == 1).map(|it| RUNS[it].clone());
    let of = |mask| sets.ranges(runs(mask));
    for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
        assert_eq!(sets.union(of(a), of(b)), of(a | b));
        assert_eq!(sets.intersection(of(a), of(b)), of(a & b));
        assert_eq!(sets.difference(of(a), of(b)), of(a & !b));
    }
    let known = Images::default();
    for mask in 0..64 {
        let (set, members) = (of(mask), Vec::from_iter(runs(mask).flatten()));
        assert_eq!(Vec::from_iter(sets.members(set)), members);
        assert_eq!(sets.len(set), members.len());
        for number in [0, 2, 3, 63, 64, 70, 71, 599, 600, 9000, 9001, 9064] {
            assert_eq!(sets.contains(set, number), members.contains(&number));
            assert_eq!(
                sets.first_from(set, number),
                members.iter().copied().find(|&n| n >= number)
            );
        }
        if members.len() > 1 {
            let [lower, upper] = sets.halves(set);
            assert!(lower != set && upper != set && sets.difference(set, lower) == upper);
        }
        let run = |member: u32| member & !7..(member | 7) + 1;
        let rounded = sets.ranges(members.iter().copied().map(run));
        assert_eq!(sets.rounded(set, 3), rounded);
        assert_eq!(sets.image(set, &known, &|member| sets.range(run(member))), rounded);
    }
}
