//! What the solver has still to analyse, and what that has cost so far.

use crate::FuncId;
use cranelift_entity::{EntityRef, SecondaryMap, entity_impl};
use std::{cmp::Reverse, collections::BinaryHeap};

/// The steps for each instruction of the program that inference may take before it widens, and
/// again before each time that it widens more.
const PASSES_IN_ALL: usize = crate::threshold(64);
/// The same for any one reader, once it has had so many analyses.
const OWN_PASSES: usize = 2;
const OWN_ANALYSES: u32 = 12;
/// A program counts as having this many more instructions.
const LEAST_SIZE: usize = crate::threshold(8000);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    /// The code outside the module.
    Outside,
    Function(FuncId),
    Shared(u32),
}

/// A [`Task`] as a small number. It is analysed again when a fact that it has read grows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reader(u32);
entity_impl!(Reader);

impl Reader {
    pub fn new(task: Task) -> Self {
        Self(match task {
            Task::Outside => 0,
            Task::Function(function) => 2 * function.as_u32() + 1,
            Task::Shared(id) => 2 * id + 2,
        })
    }

    pub fn task(self) -> Task {
        match self.0 {
            0 => Task::Outside,
            odd if odd % 2 == 1 => Task::Function(FuncId::new(odd as usize / 2)),
            even => Task::Shared(even / 2 - 1),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct State {
    size: usize,
    spent: usize,
    analyses: u32,
    is_queued: bool,
    is_suspended: bool,
}

#[derive(Default)]
pub(super) struct Queue {
    /// Whoever will have cost least goes first. So a large function is analysed seldom, and a small
    /// one that depends on many facts is not analysed again for each.
    waiting: BinaryHeap<Reverse<(usize, Reader)>>,
    states: SecondaryMap<Reader, State>,
    /// The readers being analysed, innermost last, each with the steps that it has taken.
    active: Vec<(Reader, usize)>,
    size: usize,
    spent: usize,
}

impl Queue {
    pub fn set_size(&mut self, reader: Reader, size: usize) {
        self.states[reader].size = size;
        self.size += size;
    }

    pub fn push(&mut self, reader: Reader) {
        let state = &mut self.states[reader];
        if !std::mem::replace(&mut state.is_queued, true) {
            self.waiting.push(Reverse((state.spent + state.size, reader)));
        }
    }

    pub fn pop(&mut self) -> Option<Reader> {
        while let Some(Reverse((cost, reader))) = self.waiting.pop() {
            let state = &mut self.states[reader];
            if std::mem::take(&mut state.is_queued) {
                if cost == state.spent + state.size {
                    return Some(reader);
                }
                // It was queued during an analysis that has been charged since.
                self.push(reader);
            }
        }
        None
    }

    /// Leaves a reader out of date, until [`Self::resume`] says so to whoever wants its results.
    pub fn suspend(&mut self, reader: Reader) {
        self.states[reader].is_suspended = true;
    }

    pub fn resume(&mut self, reader: Reader) -> bool {
        std::mem::take(&mut self.states[reader].is_suspended)
    }

    pub fn depth(&self) -> usize {
        self.active.len()
    }

    pub fn is_active(&self, reader: Reader) -> bool {
        self.active.iter().any(|&(other, _)| other == reader)
    }

    /// Starts an analysis, and says how many that reader has had before.
    pub fn begin(&mut self, reader: Reader) -> u32 {
        let state = &mut self.states[reader];
        (state.is_queued, state.analyses) = (false, state.analyses + 1);
        self.active.push((reader, state.size));
        state.analyses - 1
    }

    /// Counts a use of a fact, and returns the user.
    pub fn step(&mut self) -> Option<Reader> {
        let (reader, steps) = self.active.last_mut()?;
        *steps += 1;
        Some(*reader)
    }

    pub fn end(&mut self) {
        let (reader, steps) = self.active.pop().expect("an analysis has begun");
        self.states[reader].spent += steps;
        self.spent += steps;
    }

    /// How many times over inference has used up its allowance, or `reader` alone its own.
    pub fn overrun(&self, reader: Reader) -> u32 {
        let passes = |spent| spent / (LEAST_SIZE + self.size);
        let State { spent, analyses, .. } = self.states[reader];
        let own =
            (passes(spent) / OWN_PASSES).min(analyses.saturating_sub(OWN_ANALYSES) as usize / 2);
        (passes(self.spent) / PASSES_IN_ALL).max(own) as u32
    }
}
