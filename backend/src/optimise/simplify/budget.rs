//! How much a round may still add to the program.

/// The instructions that a round may add to any program, and the share that it may add besides.
const LEAST: usize = crate::threshold(3000);
const DIVISOR: usize = 32;

/// How far some code may grow in order to run faster.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Means {
    /// Only by what leaves it about as small.
    Spent,
    /// By the small steps that do most for a loop.
    Scarce,
    Ample,
}

pub(super) struct Budget(isize);

impl Budget {
    pub fn new(program_size: usize) -> Self {
        Self((LEAST + program_size / DIVISOR) as isize)
    }

    pub fn is_left(&self) -> bool {
        self.0 > 0
    }

    pub fn spend(&mut self, size: usize) {
        self.0 -= size as isize;
    }

    pub fn refund(&mut self, size: usize) {
        self.0 += size as isize;
    }
}

/// The size up to which a function has [`Means::Scarce`] even without the budget, so that a wrong
/// estimate of its heat costs little.
pub(super) fn allowance(first_size: usize) -> usize {
    16 + 3 * first_size
}
