//! Interned sets of small numbers, kept as ranges so that a class and its subclasses are cheap.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{cell::RefCell, ops::Range, rc::Rc};

/// Equal sets have equal ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Set(u32);

impl Set {
    pub const EMPTY: Self = Self(0);
    /// The set of the number 0.
    pub const ZERO: Self = Self(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

/// Each set is the ascending list of the numbers at which membership changes.
pub(crate) struct Sets {
    boundaries: RefCell<IndexSet<Rc<[u32]>, FxBuildHasher>>,
    results: RefCell<FxHashMap<(Operation, Set, Set), Set>>,
}

impl Sets {
    pub fn new() -> Self {
        let boundaries = [Rc::from([]), Rc::from([0, 1])].into_iter().collect();
        Self { boundaries: RefCell::new(boundaries), results: RefCell::default() }
    }

    pub fn range(&self, range: Range<u32>) -> Set {
        if range.is_empty() { Set::EMPTY } else { self.intern(&[range.start, range.end]) }
    }

    pub fn one(&self, number: u32) -> Set {
        self.range(number..number + 1)
    }

    pub fn ranges(&self, ranges: impl IntoIterator<Item = Range<u32>>) -> Set {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let mut boundaries = Vec::new();
        for range in ranges {
            match boundaries.last_mut() {
                Some(end) if *end >= range.start => *end = range.end.max(*end),
                _ => boundaries.extend([range.start, range.end]),
            }
        }
        self.intern(&boundaries)
    }

    pub fn union(&self, a: Set, b: Set) -> Set {
        match (a, b) {
            (Set::EMPTY, only) | (only, Set::EMPTY) => only,
            _ if a == b => a,
            _ => self.combine(Operation::Union, a, b),
        }
    }

    pub fn intersection(&self, a: Set, b: Set) -> Set {
        if a == b { a } else { self.combine(Operation::Intersection, a, b) }
    }

    pub fn difference(&self, a: Set, b: Set) -> Set {
        if a == b { Set::EMPTY } else { self.combine(Operation::Difference, a, b) }
    }

    pub fn is_subset(&self, a: Set, b: Set) -> bool {
        self.difference(a, b) == Set::EMPTY
    }

    pub fn overlap(&self, a: Set, b: Set) -> bool {
        self.intersection(a, b) != Set::EMPTY
    }

    pub fn contains(&self, set: Set, number: u32) -> bool {
        self.boundaries.borrow()[set.0 as usize].partition_point(|&at| at <= number) % 2 == 1
    }

    /// Its member, if it has exactly one.
    pub fn only(&self, set: Set) -> Option<u32> {
        match *self.boundaries.borrow()[set.0 as usize] {
            [start, end] if start + 1 == end => Some(start),
            _ => None,
        }
    }

    pub fn members(&self, set: Set) -> impl Iterator<Item = u32> + use<> {
        let boundaries = self.boundaries.borrow()[set.0 as usize].clone();
        (0..boundaries.len() / 2).flat_map(move |i| boundaries[2 * i]..boundaries[2 * i + 1])
    }

    /// A superset with at most `limit` ranges, which bounds the cost of every later operation.
    pub fn coarsen(&self, set: Set, limit: usize) -> Set {
        let boundaries = self.boundaries.borrow()[set.0 as usize].clone();
        if boundaries.len() <= 2 * limit {
            return set;
        }
        let mut gaps: Vec<_> = boundaries[1..].chunks_exact(2).map(|gap| gap[0]..gap[1]).collect();
        gaps.sort_by_key(|gap| gap.len());
        gaps.truncate(gaps.len() - limit / 2);
        self.union(set, self.ranges(gaps))
    }

    fn intern(&self, boundaries: &[u32]) -> Set {
        let mut known = self.boundaries.borrow_mut();
        let index = known.get_index_of(boundaries);
        Set(index.unwrap_or_else(|| known.insert_full(boundaries.into()).0) as u32)
    }

    fn combine(&self, operation: Operation, a: Set, b: Set) -> Set {
        if let Some(&known) = self.results.borrow().get(&(operation, a, b)) {
            return known;
        }
        let [left, right] = [a, b].map(|set| self.boundaries.borrow()[set.0 as usize].clone());
        let (mut i, mut j) = (0, 0);
        let mut boundaries = Vec::new();
        while let Some(at) = left.get(i).into_iter().chain(right.get(j)).copied().min() {
            i += usize::from(left.get(i) == Some(&at));
            j += usize::from(right.get(j) == Some(&at));
            let (in_a, in_b) = (i % 2 == 1, j % 2 == 1);
            let inside = match operation {
                Operation::Union => in_a || in_b,
                Operation::Intersection => in_a && in_b,
                Operation::Difference => in_a && !in_b,
            };
            if inside != (boundaries.len() % 2 == 1) {
                boundaries.push(at);
            }
        }
        let result = self.intern(&boundaries);
        self.results.borrow_mut().insert((operation, a, b), result);
        result
    }
}

#[test]
fn sets_agree_with_bit_masks() {
    let sets = Sets::new();
    let of = |mask: u32| sets.ranges((0..6).filter(|bit| mask >> bit & 1 == 1).map(|n| n..n + 1));
    for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
        assert_eq!(sets.union(of(a), of(b)), of(a | b));
        assert_eq!(sets.intersection(of(a), of(b)), of(a & b));
        assert_eq!(sets.difference(of(a), of(b)), of(a & !b));
        assert_eq!(sets.contains(of(a), b % 6), a >> (b % 6) & 1 == 1);
        assert_eq!(sets.members(of(a)).map(|n| 1 << n).sum::<u32>(), a);
        assert!(sets.is_subset(of(a), sets.coarsen(of(a), 2)));
    }
}
