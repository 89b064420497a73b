//! How much a round may still add to the program, and where.

use crate::{
    FuncId,
    ir::Body,
    optimise::{heat::Heat, program::Program},
};
use cranelift_entity::SecondaryMap;

/// The instructions that a round may add to any program, and the share that it may add besides.
const LEAST: usize = crate::threshold(3000);
const DIVISOR: usize = 32;
/// The same for the hottest instructions, which alone have a claim to it.
const LEAST_ENTITLED: usize = crate::threshold(8000);
const ENTITLED_DIVISOR: usize = 16;
/// Below this size the budget lasts, so nothing need be ranked.
const SMALL_PROGRAM: usize = crate::threshold(500);
/// In a program of this size, code that runs once is kept small.
const LARGE_PROGRAM: usize = crate::threshold(4000);

/// With its tests and guards, the same code is this many times as large in a part.
const PART_SCALE: usize = 4;

/// How far some code may grow in order to run faster.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Means {
    /// Only by what leaves it about as small.
    Spent,
    /// By the small steps that do most for a loop.
    Scarce,
    Ample,
}

/// What a function's heat earns it. One that the round makes has the default, unless it is a copy.
#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    /// It has no claim to the budget, even as the callee of a hot function.
    pub is_cool: bool,
    pub runs_once: bool,
}

pub(super) struct Budget {
    left: isize,
    pub standings: SecondaryMap<FuncId, Standing>,
}

impl Budget {
    /// Also returns the functions that have a claim to it, hottest first.
    pub fn new(program: &Program) -> (Self, Vec<FuncId>) {
        let (size, mut entitled) = (program.module.size(), Vec::new());
        let scale = if program.module.open.is_some() { PART_SCALE } else { 1 };
        let (left, mut standings) =
            ((scale * LEAST + size / DIVISOR) as isize, SecondaryMap::new());
        // A profile has chosen all that a resident unit has.
        if program.module.is_resident() {
            return (Self { left: left + LEAST as isize, standings }, entitled);
        } else if size < SMALL_PROGRAM {
            return (Self { left, standings }, entitled);
        }
        let heat = Heat::new(program);
        for (function, hotter) in heat.hottest_first(program, Body::size) {
            let is_cool = hotter > scale * LEAST_ENTITLED + size / ENTITLED_DIVISOR;
            let runs_once = size >= LARGE_PROGRAM && heat.calls(function) <= 1.0;
            standings[function] = Standing { is_cool, runs_once };
            entitled.extend((!is_cool).then_some(function));
        }
        (Self { left, standings }, entitled)
    }

    pub fn is_left_for(&self, function: FuncId) -> bool {
        self.left > 0 && !self.standings[function].is_cool
    }

    /// Inlining a function into itself gains so much that it may overdraw the budget.
    pub fn allows_unrolling(&self, function: FuncId) -> bool {
        self.left > -(LEAST as isize) && !self.standings[function].is_cool
    }

    pub fn spend(&mut self, size: usize) {
        self.left -= size as isize;
    }

    pub fn refund(&mut self, size: usize) {
        self.left += size as isize;
    }
}

/// The size up to which a function has [`Means::Scarce`] even without the budget, so that a wrong
/// estimate of its heat costs little.
pub(super) fn allowance(first_size: usize) -> usize {
    48 + 3 * first_size
}
