//! The threads that optimise while the program runs.
//!
//! One makes optimised code quickly. The other has LLVM make the final version of the same
//! module, for the units that turn out to stay in use. Neither touches the program.

use super::{Flags, gate::Gate};
use crate::{
    Error, Level, Options, VarId,
    driver::compile::resident::{self, Object, Tier},
    ir::{Module, Op, Operand, Substitution},
    lower::resident::{Placement, Request},
    optimise::Prepared,
    tiers::{STACK_BYTES, unit::Unit, without_panics},
};
use milkwood_runtime::model::word::{INTEGER_TAG, TAG_BITS, TRUE};
use rustc_hash::FxHashMap;
use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

/// How often the program is sampled. While no candidate runs, the pauses grow.
const PAUSES: std::ops::Range<Duration> = Duration::from_millis(1)..Duration::from_millis(500);
/// A unit earns its final version by this many samples, and one more for so many instructions.
const LEAST_SAMPLES: usize = 3;
const INSTRUCTIONS_PER_SAMPLE: usize = 300;
/// It takes this many times as many while the optimiser is busy, since that may outdate the unit.
const BUSY_FACTOR: usize = 8;

/// The integer zero.
const NO_UNIT: u64 = INTEGER_TAG;

pub(super) struct Job {
    pub number: u32,
    pub source: Unit,
    pub flags: Arc<Flags>,
    /// Those that stand for `running` and `superseded`.
    pub variables: [VarId; 2],
    pub options: Options,
}

pub(super) struct Finished {
    pub number: u32,
    pub object: Result<Object, Error>,
    pub externs: FxHashMap<String, usize>,
    pub is_final: bool,
    /// How many instructions the optimiser has left, apart from the ways out.
    pub size: usize,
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
    size: usize,
    samples: usize,
}

/// The threads start with the first job, and end after this is dropped.
#[derive(Default)]
pub(super) struct Workers {
    pub activity: Arc<Activity>,
    pub gate: Gate,
    threads: Option<Threads>,
}

/// What tells which unit is worth LLVM's time.
pub(in crate::tiers) struct Activity {
    /// An object. Quickly made code keeps writing the number of its unit here.
    pub running: AtomicU64,
    is_optimising: AtomicBool,
}

impl Default for Activity {
    fn default() -> Self {
        Self { running: NO_UNIT.into(), is_optimising: false.into() }
    }
}

struct Threads {
    jobs: Sender<Job>,
    results: Sender<Finished>,
    finished: Receiver<Finished>,
    gate: Gate,
}

impl Workers {
    pub fn submit(&mut self, job: Job) {
        let Threads { jobs, results, .. } =
            self.threads.get_or_insert_with(|| Threads::start(&self.activity, self.gate.clone()));
        // Without a thread, the program waits.
        if let Err(refused) = jobs.send(job) {
            refused.0.run_here(false).into_iter().for_each(|finished| _ = results.send(finished));
        }
    }

    pub fn take_finished(&self) -> Vec<Finished> {
        self.threads.iter().flat_map(|threads| threads.finished.try_iter()).collect()
    }
}

impl Threads {
    fn start(activity: &Arc<Activity>, gate: Gate) -> Self {
        let ((jobs, waiting), (results, finished)) = (mpsc::channel(), mpsc::channel());
        let (promote, arriving) = mpsc::channel();
        let [quick, last] = [(); 2].map(|()| (results.clone(), gate.clone(), activity.clone()));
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

type Shared = (Sender<Finished>, Gate, Arc<Activity>);

/// The latest job comes first, since its unit tends to take in those before it.
fn make_quick_versions(
    waiting: &Receiver<Job>,
    promote: &Sender<Optimised>,
    (results, gate, activity): Shared,
) {
    let mut jobs = Vec::new();
    loop {
        jobs.extend(waiting.try_iter());
        activity.is_optimising.store(!jobs.is_empty(), Ordering::Relaxed);
        let Some(job) = jobs.pop().or_else(|| waiting.recv().ok()) else { return };
        activity.is_optimising.store(true, Ordering::Relaxed);
        if !job.flags.is_invalid() {
            let Some((finished, optimised)) = gate.pass(|| job.run()) else { return };
            _ = results.send(finished);
            optimised.into_iter().for_each(|it| _ = promote.send(it));
        }
    }
}

fn make_final_versions(arriving: &Receiver<Optimised>, (results, gate, activity): Shared) {
    crate::threads::give_way();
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
        let sample = activity.running.swap(NO_UNIT, Ordering::Relaxed) >> TAG_BITS;
        let Some(index) = candidates.iter().position(|it| u64::from(it.number) == sample) else {
            pause = PAUSES.end.min(pause + pause / 8);
            continue;
        };
        let (running, is_busy) =
            (&mut candidates[index], activity.is_optimising.load(Ordering::Relaxed));
        let price = LEAST_SAMPLES + running.size / INSTRUCTIONS_PER_SAMPLE;
        (running.samples, pause) = (running.samples + 1, PAUSES.start);
        if running.samples >= price * if is_busy { BUSY_FACTOR } else { 1 } {
            let candidate = candidates.remove(index);
            let flags = candidate.flags.clone();
            let Some(finished) = gate.pass(|| candidate.finish()) else { return };
            let is_better = finished.object.is_ok();
            if results.send(finished).is_ok() && is_better {
                flags.superseded.store(TRUE, Ordering::Relaxed);
            }
            candidates.iter_mut().for_each(|it| it.samples /= 2);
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
                    size: size_of_code(&prepared.module),
                    prepared,
                    placement,
                    externs,
                    flags,
                    variables,
                    options,
                    samples: 0,
                };
                if !has_final {
                    optimised.drop_polls();
                }
                (optimised.compile(Tier::Quick), has_final.then_some(optimised))
            }
            Err(error) => {
                (Finished { number, object: Err(error), externs, is_final: false, size: 0 }, None)
            }
        }
    }

    pub fn run_here(self, is_final: bool) -> Vec<Finished> {
        let (quick, optimised) = self.run();
        [quick].into_iter().chain(optimised.filter(|_| is_final).map(Optimised::finish)).collect()
    }
}

fn size_of_code(module: &Module) -> usize {
    let bodies = module.functions.values().flat_map(|it| &it.body);
    bodies.map(|body| module.size_without_exits(body)).sum()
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
            size: self.size,
        }
    }

    fn finish(mut self) -> Finished {
        self.drop_polls();
        self.compile(Tier::Final)
    }

    /// No better version follows.
    fn drop_polls(&mut self) {
        let [running, superseded] = self.variables;
        for body in self.prepared.module.functions.values_mut().flat_map(|it| &mut it.body) {
            let mut substitution = Substitution::default();
            for block in body.blocks.values_mut() {
                let polls = block.insts.extract_if(.., |it| {
                    it.op == Op::Write(running) || it.op == Op::Read(superseded)
                });
                polls
                    .flat_map(|it| it.results)
                    .for_each(|it| substitution.replace(it, Operand::FALSE));
            }
            substitution.apply(body);
        }
    }
}
