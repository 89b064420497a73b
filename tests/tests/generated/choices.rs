//! Random choices in a tree: each part of a program has a seed of its own, so leaving one part out
//! changes no other.

use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::{cell::RefCell, collections::HashSet, rc::Rc};

/// Which parts to leave out, and which were made.
#[derive(Default)]
pub struct Parts {
    pub left_out: HashSet<u64>,
    /// Each with the number of parts that enclose it.
    pub made: RefCell<Vec<(usize, u64)>>,
}

#[derive(Clone)]
pub struct Choices<'p> {
    random: Rc<RefCell<SmallRng>>,
    parts: &'p Parts,
    depth: usize,
}

impl<'p> Choices<'p> {
    pub fn new(seed: u64, parts: &'p Parts) -> Self {
        Self { random: Rc::new(SmallRng::seed_from_u64(seed).into()), parts, depth: 0 }
    }

    /// The choices of a new part, unless it is left out.
    pub fn part(&self) -> Option<Self> {
        let seed = self.random.borrow_mut().random();
        (!self.parts.left_out.contains(&seed)).then(|| {
            self.parts.made.borrow_mut().push((self.depth, seed));
            Self { depth: self.depth + 1, ..Self::new(seed, self.parts) }
        })
    }

    pub fn below(&self, limit: usize) -> usize {
        self.random.borrow_mut().random_range(0..limit)
    }

    pub fn one_in(&self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// It takes one choice even if there are no items.
    pub fn any<T>(&self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let (mut items, choice) = (Vec::from_iter(items), self.below(1 << 30));
        (!items.is_empty()).then(|| items.swap_remove(choice % items.len()))
    }

    /// An index, with these weights.
    pub fn weighted(&self, weights: &[usize]) -> usize {
        let mut left = self.below(weights.iter().sum());
        let is_chosen =
            |&weight: &usize| left.checked_sub(weight).map(|less| left = less).is_none();
        weights.iter().position(is_chosen).expect("the choice is below the sum")
    }
}
