//! Runs a program that grows, and compiles it as it goes. `docs/tiers.md` tells the story.
//!
//! | Module | Job |
//! | --- | --- |
//! | `program` | The definitions of all entries |
//! | `entries` | Taking in an entry, and starting it |
//! | `statics`, `arena` | Data and class ids, made when first named |
//! | `unit` | The module for one compilation, in either tier |
//! | `profile`, `counter` | What the first tier records |
//! | `assumptions` | What optimised code relies on, and who breaks it |
//! | `code` | Which code each routine has, and when it is made and freed |
//! | `callbacks` | The functions that generated code calls |

mod arena;
mod assumptions;
mod callbacks;
mod code;
mod counter;
mod entries;
mod profile;
mod program;
mod statics;
mod unit;

pub(crate) use entries::Appended;

use crate::{Error, FuncId, Options, driver::jit::Tenancy, lower::resident::Places};
use milkwood_runtime::{Exclusive, Resident, SpareStack};
use profile::Profile;
use rustc_hash::FxHashMap;
use std::{
    cell::RefCell,
    fmt::Arguments,
    panic::{self, AssertUnwindSafe},
    rc::{Rc, Weak},
    sync::{Arc, Mutex},
    time::Instant,
};

/// The passes recurse, and so does the copying of nested types.
const STACK_BYTES: usize = 64 << 20;
/// Its value seeds the stress setting.
const STRESS_VARIABLE: &str = "MILKWOOD_TIER_STRESS";

/// The compiler's side of a running program. Generated code has its address.
pub(crate) struct Engine {
    /// It is borrowed only while all other threads are stopped, and never while generated code runs.
    state: RefCell<State>,
    stack: RefCell<SpareStack>,
    exclusive: Exclusive,
    tenancy: Tenancy,
}

// SAFETY: one thread at a time uses the cells, and no `Rc` gets out of them. Running code reads only
// what changes while it is stopped, and writes only atomics.
unsafe impl Send for Engine {}
// SAFETY: as above.
unsafe impl Sync for Engine {}

struct State {
    engine: *const Engine,
    options: Options,
    tenancy: Tenancy,
    runtime: Resident,
    program: program::Program,
    /// Whether several threads may run the program. Until then, optimised code assumes that none does.
    is_threaded: bool,
    waiting: entries::Waiting,
    statics: statics::Statics,
    places: Arc<Mutex<Places>>,
    /// What each unit starts as, once the first entry is there.
    base: Option<unit::Unit>,
    profiles: FxHashMap<FuncId, Weak<Profile>>,
    assumptions: assumptions::Assumptions,
    code: code::Code,
    /// Present if code is to be optimised at once, and to fail at random.
    stress: Option<fastrand::Rng>,
    began: Instant,
}

impl Engine {
    pub fn new(tenancy: Tenancy, options: &Options) -> Result<Arc<Self>, Error> {
        let stress = match std::env::var(STRESS_VARIABLE) {
            Ok(seed) if !seed.is_empty() => {
                Some(seed.parse().map(fastrand::Rng::with_seed).map_err(|_| {
                    Error::Unsupported(format!("{STRESS_VARIABLE} must be a number, not `{seed}`"))
                })?)
            }
            _ => None,
        };
        // SAFETY: the JIT keeps the engine, and its mutator runs nothing once it has let go.
        let runtime = unsafe { tenancy.new_program() }?;
        let stack = SpareStack::new(STACK_BYTES.min(crate::threads::room_for_stacks()) as u64)?;
        let engine = Arc::new_cyclic(|engine| Self {
            exclusive: runtime.exclusive(),
            tenancy: tenancy.clone(),
            state: RefCell::new(State {
                engine: engine.as_ptr(),
                options: Options {
                    interruptible: true,
                    // The first tier and the shared routines stay when threads come.
                    shared_heap: true,
                    verify_each: options.verify_each || stress.is_some(),
                    ..options.clone()
                },
                tenancy: tenancy.clone(),
                runtime,
                program: Default::default(),
                is_threaded: false,
                waiting: Default::default(),
                statics: Default::default(),
                places: Arc::default(),
                base: None,
                profiles: FxHashMap::default(),
                assumptions: Default::default(),
                code: Default::default(),
                stress,
                began: Instant::now(),
            }),
            stack: RefCell::new(stack),
        });
        tenancy.keep(engine.clone());
        if options.shared_heap {
            engine.work(|state| {
                state.admit_threads();
                Ok(())
            })?;
        }
        Ok(engine)
    }

    /// Keeps something for as long as code can run.
    pub fn keep(&self, it: Arc<dyn std::any::Any + Send + Sync>) {
        self.tenancy.keep(it);
    }

    /// Does some of the compiler's work, wherever the program is on its own stack.
    fn work<T>(&self, work: impl FnOnce(&mut State) -> Result<T, Error>) -> Result<T, Error> {
        self.work_keeping(0, work)
    }

    /// The same, for code that has this many objects in its buffer.
    fn work_keeping<T>(
        &self,
        buffered: usize,
        work: impl FnOnce(&mut State) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let alone = || {
            let state = &mut *self.state.borrow_mut();
            state.free_if_due();
            state.guard_exit();
            self.stack.borrow_mut().run(|| without_panics(|| work(state)))
        };
        // SAFETY: the host or generated code has called, as they call C. The work runs no such code.
        unsafe { self.exclusive.run(buffered, alone) }?
    }
}

impl State {
    /// Precedes the start of a thread.
    fn admit_threads(&mut self) {
        if !std::mem::replace(&mut self.is_threaded, true) {
            self.invalidate_all("the program has threads now");
            // SAFETY: other code leaves after the call that it is in.
            unsafe { self.runtime.admit_threads() };
        }
    }

    fn profile(&self, function: FuncId) -> Option<Rc<Profile>> {
        self.profiles.get(&function)?.upgrade()
    }

    fn trace(&self, event: Arguments) {
        if self.options.trace_tiers {
            eprintln!("[{:8.1} ms] {event}", self.began.elapsed().as_secs_f64() * 1e3);
        }
    }
}

/// No panic may unwind into generated code, or end a thread that others wait for.
fn without_panics<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    let panicked = |_| Err(Error::Internal("the compiler has panicked".into()));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)
}
