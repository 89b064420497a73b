//! The threads that optimise while the program runs.
//!
//! One makes optimised code quickly. The other has LLVM make the final version of the same
//! module, for the units that turn out to stay in use. Neither touches the program.

use super::{Flags, gate::Gate};
use crate::{
    Error, Level, Options, VarId,
    driver::compile::resident::{self, Object, Tier},
    ir::{Op, Operand, Substitution},
    lower::resident::{Placement, Request},
    optimise::Prepared,
    tiers::{STACK_BYTES, unit::Unit, without_panics},
};
use milkwood_runtime::model::word::{FALSE, TRUE};
use rustc_hash::FxHashMap;
use std::{
    sync::{
        Arc,
        atomic::Ordering,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

/// How often the units are asked whether they have run. While none has, the pauses grow.
const PAUSES: std::ops::Range<Duration> = Duration::from_millis(2)..Duration::from_millis(500);
/// A unit gets its final version once it has been seen running so many times in a row.
const SIGHTINGS: u32 = 3;

pub(super) struct Job {
    pub number: u32,
    pub source: Unit,
    pub flags: Arc<Flags>,
    /// Those that stand for `used` and `superseded`.
    pub variables: [VarId; 2],
    pub options: Options,
}

pub(super) struct Finished {
    pub number: u32,
    pub object: Result<Object, Error>,
    pub externs: FxHashMap<String, usize>,
    pub is_final: bool,
}

/// A job whose optimiser has run.
struct Optimised {
    number: u32,
    prepared: Prepared,
    placement: Placement,
    externs: FxHashMap<String, usize>,
    flags: Arc<Flags>,
    variables: [VarId; 2],
    options: Options,
    sightings: u32,
}

/// The threads start with the first job, and end after this is dropped.
#[derive(Default)]
pub(super) struct Workers(Option<Threads>);

struct Threads {
    jobs: Sender<Job>,
    results: Sender<Finished>,
    finished: Receiver<Finished>,
    gate: Gate,
}

impl Workers {
    pub fn submit(&mut self, job: Job) {
        let Threads { jobs, results, .. } = self.0.get_or_insert_with(Threads::start);
        // Without a thread, the program waits.
        if let Err(refused) = jobs.send(job) {
            refused.0.run_here(false).into_iter().for_each(|finished| _ = results.send(finished));
        }
    }

    pub fn take_finished(&self) -> Vec<Finished> {
        self.0.iter().flat_map(|threads| threads.finished.try_iter()).collect()
    }
}

impl Threads {
    fn start() -> Self {
        let ((jobs, waiting), (results, finished)) = (mpsc::channel(), mpsc::channel());
        let ((promote, arriving), gate) = (mpsc::channel(), Gate::new());
        let [quick, last] = [(); 2].map(|()| (results.clone(), gate.clone()));
        spawn("optimiser", move || make_quick_versions(&waiting, &promote, quick));
        spawn("final code", move || make_final_versions(&arriving, last));
        Self { jobs, results, finished, gate }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.gate.close();
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) {
    let bytes = STACK_BYTES.min(crate::threads::room_for_stacks() / 4);
    drop(thread::Builder::new().name(name.into()).stack_size(bytes).spawn(work));
}

/// The latest job comes first, since its unit tends to take in those before it.
fn make_quick_versions(
    waiting: &Receiver<Job>,
    promote: &Sender<Optimised>,
    (results, gate): (Sender<Finished>, Gate),
) {
    let mut jobs = Vec::new();
    loop {
        jobs.extend(waiting.try_iter());
        let Some(job) = jobs.pop().or_else(|| waiting.recv().ok()) else { return };
        if !job.flags.is_invalid() {
            let Some((finished, optimised)) = gate.pass(|| job.run()) else { return };
            _ = results.send(finished);
            optimised.into_iter().for_each(|it| _ = promote.send(it));
        }
    }
}

fn make_final_versions(arriving: &Receiver<Optimised>, (results, gate): (Sender<Finished>, Gate)) {
    let (mut candidates, mut pause) = (Vec::<Optimised>::new(), PAUSES.start);
    loop {
        match arriving.recv_timeout(if candidates.is_empty() { Duration::MAX } else { pause }) {
            Ok(candidate) => {
                candidates.push(candidate);
                pause = PAUSES.start;
                continue;
            }
            Err(RecvTimeoutError::Timeout) => candidates.retain(|it| !it.flags.is_invalid()),
            Err(RecvTimeoutError::Disconnected) => return,
        }
        for it in &mut candidates {
            let has_run = it.flags.used.swap(FALSE, Ordering::Relaxed) != FALSE;
            it.sightings = if has_run { it.sightings + 1 } else { 0 };
        }
        let is_idle = candidates.iter().all(|it| it.sightings == 0);
        pause = if is_idle { PAUSES.end.min(pause + pause / 8) } else { PAUSES.start };
        if let Some(index) = candidates.iter().rposition(|it| it.sightings >= SIGHTINGS) {
            let candidate = candidates.remove(index);
            let flags = candidate.flags.clone();
            let Some(finished) = gate.pass(|| candidate.finish()) else { return };
            let is_better = finished.object.is_ok();
            if results.send(finished).is_ok() && is_better {
                flags.superseded.store(TRUE, Ordering::Relaxed);
            }
            candidates.iter_mut().for_each(|it| it.sightings = it.sightings.min(1));
        }
    }
}

impl Job {
    /// Makes the quick version, and returns what the final one takes, if there is to be one.
    fn run(self) -> (Finished, Option<Optimised>) {
        let Self {
            number,
            source: Unit { module, placement, externs, .. },
            flags,
            variables,
            options,
        } = self;
        match without_panics(|| resident::prepare(module, options.level, &options)) {
            Ok(prepared) => {
                let has_final = options.level == Level::O2 && Tier::Final.is_available();
                let mut optimised = Optimised {
                    number,
                    prepared,
                    placement,
                    externs,
                    flags,
                    variables,
                    options,
                    sightings: 0,
                };
                if !has_final {
                    optimised.drop_polls();
                }
                (optimised.compile(Tier::Quick), has_final.then_some(optimised))
            }
            Err(error) => (Finished { number, object: Err(error), externs, is_final: false }, None),
        }
    }

    pub fn run_here(self, is_final: bool) -> Vec<Finished> {
        let (quick, optimised) = self.run();
        [quick].into_iter().chain(optimised.filter(|_| is_final).map(Optimised::finish)).collect()
    }
}

impl Optimised {
    fn compile(&self, tier: Tier) -> Finished {
        let view = (&self.prepared.module, &self.prepared.hierarchy, &self.placement);
        let object =
            without_panics(|| resident::compile(view, &Request::Code, tier, &self.options));
        Finished {
            number: self.number,
            object,
            externs: self.externs.clone(),
            is_final: tier == Tier::Final,
        }
    }

    fn finish(mut self) -> Finished {
        self.drop_polls();
        self.compile(Tier::Final)
    }

    /// No better version follows.
    fn drop_polls(&mut self) {
        let [used, superseded] = self.variables;
        for body in self.prepared.module.functions.values_mut().flat_map(|it| &mut it.body) {
            let mut substitution = Substitution::default();
            for block in body.blocks.values_mut() {
                let polls = block
                    .insts
                    .extract_if(.., |it| it.op == Op::Write(used) || it.op == Op::Read(superseded));
                polls
                    .flat_map(|it| it.results)
                    .for_each(|it| substitution.replace(it, Operand::FALSE));
            }
            substitution.apply(body);
        }
    }
}
