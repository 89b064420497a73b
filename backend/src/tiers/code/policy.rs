//! When code is optimised, entered, and given up.

use super::{
    Flags,
    routines::{Routine, Start},
    workers::{Finished, Job},
};
use crate::{
    Error, Level, Options,
    ir::Block,
    tiers::{
        State,
        profile::Position,
        unit::{liveness::Cut, speculate::Polls},
    },
};
use milkwood_runtime::{abi::frame, model::word::TAG_BITS};
use std::{
    rc::Rc,
    sync::{Arc, atomic::AtomicU64},
    time::{Duration, Instant},
};

/// The calls or trips after which a routine is hot. Each further attempt waits twice as long.
const HOT: u32 = 1000;
const MOST_DOUBLINGS: u32 = 12;
/// A function that calls nothing gains little by itself, and its callers will inline it.
const LEAF_FACTOR: u32 = 32;
/// How often a routine that waits for its code looks for it.
const POLL_TICKS: u32 = 128;
/// How long a loop waits for the code around it to take over.
const PATIENCE: Duration = Duration::from_millis(2);
/// Optimised code is made again once it has met with this many surprises.
const MOST_SURPRISES: u32 = 8;
/// Under stress, one site in so many fails, and one failure in so many invalidates all code.
const FAILURE_ODDS: u64 = 29;
const INVALIDATION_ODDS: u64 = 61;
/// Under stress, thresholds double whenever so many functions have been optimised, or so many
/// instructions have been compiled again for code that left.
const STRESS_FUNCTIONS: u32 = 1024;
const STRESS_INSTRUCTIONS: usize = 1 << 18;
/// Under stress, one unit in so many goes to LLVM.
const FINAL_ODDS: u64 = 16;

impl State {
    pub(super) fn threshold(&self, attempts: u32) -> u32 {
        let fatigue = self.code.optimised_functions / STRESS_FUNCTIONS
            + (self.code.recompiled_instructions / STRESS_INSTRUCTIONS) as u32;
        let hot = if self.stress.is_some() { 2 << (attempts + fatigue).min(16) } else { HOT };
        hot << attempts.min(MOST_DOUBLINGS)
    }

    /// Has a routine that has lost its optimised code earn it again.
    pub(super) fn start_over(&self, routine: &Routine) {
        routine.ticks.set(0);
        routine.due.set(self.threshold(routine.attempts.get()));
        routine.is_wanted.set(false);
    }

    /// Returns whether the first tier is to leave a loop.
    pub(in crate::tiers) fn consider(&mut self, routine: &Routine) -> Result<bool, Error> {
        self.install_finished()?;
        let Some(profile) = self.profile(routine.function) else { return Ok(false) };
        let is_loop = routine.start.cut().is_some();
        if is_loop && (routine.optimised.get().is_some() || routine.is_wanted.get()) {
            return Ok(true);
        }
        routine.due.set(routine.ticks.get().saturating_add(POLL_TICKS));
        if routine.coming.get().is_some() || routine.optimised.get().is_some() {
            return Ok(false);
        }
        // A caller's code is on its way, and may leave nothing to do here.
        let taker = profile.taken_by.get().and_then(|it| self.code.units.get(&it));
        if taker.is_some_and(|it| it.routine.coming.get() == profile.taken_by.get()) {
            routine.is_deferred.set(true);
            return Ok(false);
        } else if routine.is_deferred.take() {
            routine
                .due
                .set(routine.ticks.get().saturating_add(self.threshold(routine.attempts.get())));
            return Ok(false);
        }
        let is_stressed = self.stress.is_some();
        let is_leaf = !is_loop && !profile.has_calls.get();
        let factor = if is_leaf && !is_stressed { LEAF_FACTOR } else { 1 };
        let due = self.threshold(routine.attempts.get()).saturating_mul(factor);
        if routine.ticks.get() < due {
            routine.due.set(due);
            return Ok(false);
        }
        if !is_loop {
            self.optimise(routine)?;
            return Ok(false);
        }
        let around = self.around(routine);
        let is_recent = profile.last_change.get().is_some_and(|it| it.elapsed() < PATIENCE);
        if around.iter().any(|it| it.coming.get().is_some()) || (is_recent && !is_stressed) {
            return Ok(false);
        }
        profile.last_change.set(Some(Instant::now()));
        // The further out the root is, the more of the work its code does at once.
        let is_candidate = |it: &&Rc<Routine>| {
            it.ticks.get() > u32::from(it.start.cut().is_none())
                && it.optimised.get().is_none()
                && !it.is_wanted.get()
                && it.attempts.get() <= routine.attempts.get() + 2
        };
        match around.iter().rfind(is_candidate).filter(|_| !is_stressed) {
            Some(outer) if outer.start.cut().is_none() => self.optimise(outer)?,
            Some(outer) => {
                outer.is_wanted.set(true);
                outer.due.set(0);
            }
            None => routine.is_wanted.set(true),
        }
        Ok(routine.is_wanted.get())
    }

    /// The loops around that of `routine`, innermost first, and then its function's own routines.
    fn around(&self, routine: &Routine) -> Vec<Rc<Routine>> {
        let find = |start| self.code.find_routine(routine.function, start);
        let outer = |it: &Routine| find(Start::Loop(it.outer.get()?));
        let loops = std::iter::successors(outer(routine), |it| outer(it));
        loops.chain([Start::Direct, Start::Entry].into_iter().filter_map(find)).collect()
    }

    /// The code that goes on with a saved frame, which has these elements.
    pub(in crate::tiers) fn code_for_frame(&mut self, elements: &[usize]) -> Result<usize, Error> {
        self.install_finished()?;
        let code = elements[frame::CODE as usize] as u64 >> TAG_BITS;
        let (routine, unit) = (self.code.routine_numbered(code as u32), (code >> 32) as u32);
        let cut = routine.start.cut().expect("a frame is for the rest of a function");
        let profile = self
            .profile(routine.function)
            .filter(|_| cut == Cut::before(cut.block, 0) && cut.block != Block::ENTRY);
        if let Some(site) = profile.and_then(|it| it.site(Position::Start(cut.block))) {
            // SAFETY: a frame holds objects.
            unsafe { site.observe(&elements[frame::VALUES as usize..]) };
        }
        if let Start::Rest(_) = routine.start {
            if !cut.in_call {
                self.note_surprise(unit, &routine, cut)?;
            }
            return self.code_for(&routine);
        }
        if routine.is_wanted.take() && routine.optimised.get().or(routine.coming.get()).is_none() {
            self.optimise(&routine)?;
        }
        match self.code.hook_best(&routine) {
            Some(code) => Ok(code),
            None => {
                let rest = self.routine(routine.function, Start::Rest(cut));
                self.code_for(&rest)
            }
        }
    }

    /// The code is still right, so it stays until there is some that knows better.
    fn note_surprise(&mut self, number: u32, rest: &Routine, cut: Cut) -> Result<(), Error> {
        let Some(unit) = self.code.units.get_mut(&number) else { return Ok(()) };
        let (root, limit) = (
            unit.routine.clone(),
            MOST_SURPRISES << unit.routine.attempts.get().saturating_sub(1).min(MOST_DOUBLINGS),
        );
        unit.surprises += 1;
        if unit.surprises < limit
            || root.optimised.get() != Some(number)
            || root.coming.get().is_some()
        {
            return Ok(());
        }
        let start = Some(Position::Start(cut.block)).filter(|_| cut.index == 0);
        let positions = start.into_iter().chain([Position::At(cut.block, cut.index)]);
        let sites = self
            .profile(rest.function)
            .into_iter()
            .flat_map(|it| positions.clone().filter_map(move |at| it.site(at)));
        sites.for_each(|site| site.strikes.update(|strikes| strikes + 1));
        self.trace(format_args!(
            "replacing {}: it keeps leaving for {}",
            self.describe(&root),
            self.describe(rest)
        ));
        self.optimise(&root)
    }

    fn optimise(&mut self, routine: &Routine) -> Result<(), Error> {
        let (mut source, flags) = (self.new_unit(), Arc::<Flags>::default());
        let running = &self.code.workers.activity.running;
        let polled = [running, &flags.superseded, &flags.discarded].map(AtomicU64::as_ptr);
        let polls = Polls::new(&mut source, self.code.next_unit(), polled);
        let Some(speculation) =
            self.speculate(&mut source, (routine.function, routine.start), polls)
        else {
            return Ok(());
        };
        self.place(&mut source)?;
        source.widen_results();
        let root = self.code.routine_numbered(routine.number);
        let number = self.code.add(root, Some(flags.clone()), speculation.profiles.clone());
        speculation.profiles.iter().for_each(|profile| profile.taken_by.set(Some(number)));
        (source.placement.number, source.placement.invalid) =
            (number, flags.invalid.as_ptr() as u64);
        routine.coming.set(Some(number));
        routine.attempts.update(|attempts| attempts + 1);
        let functions = source.module.functions.values().filter(|it| it.body.is_some()).count();
        self.code.optimised_functions =
            self.code.optimised_functions.saturating_add(functions as u32);
        self.trace(format_args!(
            "optimising {} with {} other functions",
            self.describe(routine),
            functions - 1
        ));
        for assumption in speculation.assumptions {
            self.rely_on(assumption, number);
            // The unit's own code may have made it so since.
            if self.is_given_up(assumption) {
                self.invalidate(number, "it changes what it assumes");
            }
        }
        // Code that cannot leave may still be running when threads come.
        let shared_heap = self.is_threaded || !source.resident().assumes;
        let (options, variables) =
            (Options { shared_heap, ..self.options.clone() }, polls.variables);
        let job = Job { number, source, flags, variables, options };
        if self.stress.is_none() {
            self.code.workers.submit(job);
            return Ok(());
        }
        let is_final = self.options.level == Level::O2 && self.one_in(FINAL_ODDS);
        job.run_here(is_final).into_iter().try_for_each(|finished| self.install(finished))
    }

    pub(in crate::tiers) fn install_finished(&mut self) -> Result<(), Error> {
        self.code
            .workers
            .take_finished()
            .into_iter()
            .try_for_each(|finished| self.install(finished))
    }

    fn install(
        &mut self,
        Finished { number, object, externs, is_final, size }: Finished,
    ) -> Result<(), Error> {
        let Some(routine) = self
            .code
            .units
            .get(&number)
            .filter(|_| self.code.is_valid(number))
            .map(|it| it.routine.clone())
        else {
            return Ok(());
        };
        let suffix = if is_final { " [final]" } else { " [optimised]" };
        let version = match object.and_then(|object| self.link(&object, &externs, suffix)) {
            Ok(version) => version,
            Err(error @ Error::Internal(_))
                if self.options.verify_each || self.stress.is_some() =>
            {
                return Err(error);
            }
            Err(error) => {
                self.trace(format_args!("cannot optimise {}: {error}", self.describe(&routine)));
                routine.due.set(u32::MAX);
                return Ok(());
            }
        };
        let unit = self.code.units.get_mut(&number).expect("it is valid");
        unit.versions.push(version);
        unit.size = size;
        if routine.coming.get() == Some(number) {
            routine.coming.set(None);
            if let Some(old) = routine.optimised.replace(Some(number)) {
                self.invalidate(old, "it has been replaced");
            }
        }
        // A loop enters its code at once. The first tier has no more to say of a function.
        routine.due.set(if routine.start.cut().is_some() { 0 } else { u32::MAX });
        self.code.hook_best(&routine);
        self.profile(routine.function)
            .into_iter()
            .for_each(|it| it.last_change.set(Some(Instant::now())));
        self.trace(format_args!("installed {}{suffix}", self.describe(&routine)));
        Ok(())
    }

    pub(in crate::tiers) fn fails_at_random(&mut self) -> bool {
        let fails = self.one_in(FAILURE_ODDS);
        if fails && self.one_in(INVALIDATION_ODDS) {
            self.invalidate_all("stress");
        }
        fails
    }

    fn one_in(&mut self, odds: u64) -> bool {
        self.stress.as_mut().is_some_and(|random| random.u64(..odds) == 0)
    }
}
