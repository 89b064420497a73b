//! How much a round may still add to the program.

/// The instructions that a round may add to any program, and the share that it may add besides.
const LEAST: usize = crate::threshold(3000);
const DIVISOR: usize = 32;
/// The share that it may add after that, in the small steps that do most for a loop.
const RESERVE_DIVISOR: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Means {
    /// Only for what leaves the code about as small.
    Spent,
    Scarce,
    Ample,
}

pub(super) struct Budget {
    left: isize,
    reserve: isize,
}

impl Budget {
    pub fn new(program_size: usize) -> Self {
        let (left, reserve) = (LEAST + program_size / DIVISOR, program_size / RESERVE_DIVISOR);
        Self { left: left as isize, reserve: reserve as isize }
    }

    pub fn means(&self) -> Means {
        match self.left {
            1.. => Means::Ample,
            left if left + self.reserve > 0 => Means::Scarce,
            _ => Means::Spent,
        }
    }

    pub fn spend(&mut self, size: usize) {
        self.left -= size as isize;
    }

    pub fn refund(&mut self, size: usize) {
        self.left += size as isize;
    }
}
