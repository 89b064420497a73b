//! The ways into a function. Each has code of its own, which is made when it is first needed.

use super::Code;
use crate::{
    Error, FuncId,
    driver::jit::linker::Trampoline,
    ir::{Block, Way, display_name, frame},
    lower::resident::Shared,
    tiers::{Engine, State, counter::Counter, unit::liveness::Cut},
};
use std::{cell::Cell, rc::Rc};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::tiers) enum Start {
    /// A call of the function as an object.
    Entry,
    Direct,
    /// The rest of it, after optimised code has left. It stays in the first tier.
    Rest(Cut),
    /// The rest of it, from the header of a hot loop. It is only ever optimised.
    Loop(Block),
}

/// It lasts as long as the session, since code has its address.
#[repr(C)]
pub(in crate::tiers) struct Routine {
    /// Its code, or zero if a caller must ask for that.
    cell: Cell<usize>,
    pub engine: *const Engine,
    /// What a saved frame calls it.
    pub number: u32,
    pub function: FuncId,
    pub start: Start,
    /// What closures hold, once there are any.
    trampoline: Cell<Option<Trampoline>>,
    /// The numbers of its units: of the first tier, of the second, and one that is being compiled.
    pub(super) first: Cell<Option<u32>>,
    pub(super) optimised: Cell<Option<u32>>,
    pub(super) coming: Cell<Option<u32>>,
    /// How often the first tier has come here, and the count at which the engine wants to know.
    pub(super) ticks: Counter,
    pub(super) due: Cell<u32>,
    /// How often it has been optimised.
    pub(super) attempts: Cell<u32>,
    pub(super) was_freed: Cell<bool>,
    /// Whether it has had to wait for a unit that takes it in.
    pub(super) is_deferred: Cell<bool>,
    /// For a loop, whether it is to be optimised when it next goes round, and the one around it.
    pub(super) is_wanted: Cell<bool>,
    pub outer: Cell<Option<Block>>,
}

impl Start {
    pub fn way(self) -> Option<Way> {
        match self {
            Self::Entry => Some(Way::Entry),
            Self::Direct => Some(Way::Direct),
            Self::Rest(_) | Self::Loop(_) => None,
        }
    }

    pub fn cut(self) -> Option<Cut> {
        match self {
            Self::Entry | Self::Direct => None,
            Self::Rest(cut) => Some(cut),
            Self::Loop(header) => Some(Cut::before(header, 0)),
        }
    }
}

impl Routine {
    pub fn cell(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// Returns whether the engine wants to know.
    #[inline]
    pub fn tick(&self) -> bool {
        self.ticks.increment();
        self.ticks.get() >= self.due.get()
    }
}

impl Code {
    pub(super) fn routine_numbered(&self, number: u32) -> Rc<Routine> {
        self.routines[(number - frame::FIRST_CUT) as usize].clone()
    }

    pub(super) fn find_routine(&self, function: FuncId, start: Start) -> Option<Rc<Routine>> {
        self.numbers.get(&(function, start)).map(|&number| self.routine_numbered(number))
    }

    /// Sends calls to `code`, or without any to the engine.
    pub(super) fn hook(&self, routine: &Routine, code: Option<usize>) {
        routine.cell.set(code.unwrap_or(0));
        if let Some(trampoline) = routine.trampoline.get() {
            let target = code.unwrap_or_else(|| self.shared[&Shared::LAZY_ENTRY]);
            // SAFETY: either is an entry for this function, and stays until it is unhooked.
            unsafe { trampoline.retarget(target) };
        }
    }
}

impl State {
    pub(in crate::tiers) fn routine(&mut self, function: FuncId, start: Start) -> Rc<Routine> {
        self.code.find_routine(function, start).unwrap_or_else(|| {
            let number = frame::FIRST_CUT + self.code.routines.len() as u32;
            let (cell, trampoline, first, optimised, coming, ticks) = Default::default();
            let (attempts, was_freed, is_deferred, is_wanted, outer) = Default::default();
            let (engine, due) = (self.engine, Cell::new(self.threshold(0)));
            let routine = Routine {
                cell,
                engine,
                number,
                function,
                start,
                trampoline,
                first,
                optimised,
                coming,
                ticks,
                due,
                attempts,
                was_freed,
                is_deferred,
                is_wanted,
                outer,
            };
            self.code.numbers.insert((function, start), number);
            self.code.routines.push_mut(Rc::new(routine)).clone()
        })
    }

    /// What the closures of `function` hold. It stays the same whatever code that has.
    pub(in crate::tiers) fn entry_of(&mut self, function: FuncId) -> Result<usize, Error> {
        let routine = self.routine(function, Start::Entry);
        if routine.trampoline.get().is_none() {
            let lazy = self.shared(Shared::LAZY_ENTRY)?;
            routine.trampoline.set(Some(self.code.trampolines.add(lazy)?));
        }
        Ok(routine.trampoline.get().map_or(0, Trampoline::address))
    }

    /// What the trace and profilers call it.
    pub(super) fn describe(&self, routine: &Routine) -> String {
        let name = display_name(&self.program.module.functions[routine.function].name);
        match routine.start {
            Start::Entry | Start::Direct => name.into(),
            Start::Rest(Cut { block, index, in_call }) => {
                format!("{name} {} {block}:{index}", if in_call { "after" } else { "from" })
            }
            Start::Loop(header) => format!("{name} in the loop at {header}"),
        }
    }
}
