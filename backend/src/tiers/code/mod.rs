//! Which code each routine has.

mod freeing;
mod gate;
mod link;
mod policy;
pub(super) mod routines;
mod workers;

use super::{State, profile::Profile, unit::Unit as Source};
use crate::{
    Error, FuncId, Level, Signature,
    driver::{
        compile::resident::{self, Tier},
        jit::linker::{Trampoline, Trampolines},
    },
    ir::{Linkage, display_name},
    lower::resident::{Request, Shared},
};
use link::Installed;
use milkwood_runtime::model::word::{FALSE, TRUE};
use routines::{Routine, Start};
use rustc_hash::FxHashMap;
use std::{
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

#[derive(Default)]
pub(super) struct Code {
    routines: Vec<Rc<Routine>>,
    numbers: FxHashMap<(FuncId, Start), u32>,
    units: FxHashMap<u32, Unit>,
    last_unit: u32,
    /// How many bodies have gone to the optimiser.
    optimised_functions: u32,
    /// The sizes of all the rests of functions that have been compiled.
    recompiled_instructions: usize,
    /// How many units there may be before the unused ones are freed.
    most_units: usize,
    /// How often code that had been freed has been needed again.
    regrets: usize,
    shared: FxHashMap<Shared, usize>,
    /// The shared routines, the exports, and code with objects that the program may still have.
    permanent: Vec<Installed>,
    pub trampolines: Trampolines,
    pub dispatch_entries: Vec<Trampoline>,
    workers: workers::Workers,
}

/// The code of one routine, in one tier.
struct Unit {
    routine: Rc<Routine>,
    /// None while it is being compiled. The last is the best, and the others may still be running.
    versions: Vec<Installed>,
    /// Present in the second tier.
    flags: Option<Arc<Flags>>,
    /// Those that it writes, or that it was made from.
    _profiles: Vec<Rc<Profile>>,
    /// Whether it has been called since unused units were last freed.
    is_used: bool,
    /// How often it has left because of something that its profiles had not seen.
    surprises: u32,
    /// How many instructions the optimiser has left.
    size: usize,
}

/// What a unit's code shares with the engine and the workers.
pub(super) struct Flags {
    /// Its code tests this after each call.
    pub invalid: AtomicBool,
    /// The same as an object, which the loops of threaded code test.
    pub discarded: AtomicU64,
    /// An object, which is true once there is a better version.
    pub superseded: AtomicU64,
}

impl Default for Flags {
    fn default() -> Self {
        Self { invalid: false.into(), discarded: FALSE.into(), superseded: FALSE.into() }
    }
}

impl Flags {
    fn is_invalid(&self) -> bool {
        self.invalid.load(Ordering::Relaxed)
    }
}

impl Code {
    pub fn is_valid(&self, unit: u32) -> bool {
        self.units.get(&unit).is_some_and(|it| it.flags.as_ref().is_none_or(|it| !it.is_invalid()))
    }

    /// The size of the function's own optimised code, if it has any.
    pub fn optimised_size(&self, function: FuncId) -> Option<usize> {
        let routines = [Start::Entry, Start::Direct].map(|it| self.find_routine(function, it));
        routines.iter().flatten().find_map(|it| Some(self.units.get(&it.optimised.get()?)?.size))
    }

    fn next_unit(&self) -> u32 {
        // A saved frame has room for this many numbers, and the early ones are long gone by then.
        self.last_unit % (1 << 29) + 1
    }

    fn add(
        &mut self,
        routine: Rc<Routine>,
        flags: Option<Arc<Flags>>,
        profiles: Vec<Rc<Profile>>,
    ) -> u32 {
        self.last_unit = self.next_unit();
        let (versions, is_used, surprises, size) = (Vec::new(), true, 0, 0);
        let unit = Unit { routine, versions, flags, _profiles: profiles, is_used, surprises, size };
        self.units.insert(self.last_unit, unit);
        self.last_unit
    }

    /// Sends calls to the best code that the routine has, and returns that.
    fn hook_best(&mut self, routine: &Routine) -> Option<usize> {
        let unit =
            routine.optimised.get().or(routine.first.get()).and_then(|it| self.units.get_mut(&it));
        let code = unit.and_then(|unit| {
            unit.is_used = true;
            Some(unit.versions.last()?.root)
        });
        self.hook(routine, code);
        code
    }
}

impl State {
    /// A thread that the program has started may be the one that ends the process.
    pub(super) fn guard_exit(&self) {
        if self.is_threaded && milkwood_runtime::Resident::is_in_started_thread() {
            self.code.workers.gate.close_with_this_thread();
        }
    }

    pub(super) fn code_for_closure(&mut self, class: u32) -> Result<usize, Error> {
        let class = self.statics.class_with_id(class).map(|it| &self.program.module.classes[it]);
        let function =
            class.and_then(|class| class.calls).expect("only a closure has such an entry");
        let routine = self.routine(function, Start::Entry);
        self.code_for(&routine)
    }

    /// Compiles the first tier, unless the routine has code.
    pub(super) fn code_for(&mut self, routine: &Routine) -> Result<usize, Error> {
        if let Some(code) = self.code.hook_best(routine) {
            return Ok(code);
        }
        self.code.regrets += usize::from(routine.was_freed.take());
        let mut source = self.new_unit();
        let profile = self.instrument(&mut source, routine.function, routine.start);
        let version = self.compile_now(source, routine.start.cut().is_some())?;
        self.trace(format_args!("compiled {}", self.describe(routine)));
        let unit = self.code.add(
            self.code.routine_numbered(routine.number),
            None,
            profile.into_iter().collect(),
        );
        self.code.units.get_mut(&unit).expect("it is new").versions.push(version);
        routine.first.set(Some(unit));
        Ok(self.code.hook_best(routine).expect("it has code now"))
    }

    fn compile_now(&mut self, mut source: Source, is_rest: bool) -> Result<Installed, Error> {
        if is_rest {
            self.code.recompiled_instructions += source.module.size();
        }
        self.place(&mut source)?;
        source.widen_results();
        let prepared = resident::prepare(source.module, Level::O0, &self.options)?;
        let view = (&prepared.module, &prepared.hierarchy, &source.placement);
        let object = resident::compile(view, &Request::Code, Tier::First, &self.options)?;
        self.link(&object, &source.externs, if is_rest { " [rest]" } else { "" })
    }

    /// Gives each export a function of the C convention, which calls it as other units do.
    pub(super) fn compile_exports(
        &mut self,
        exports: &[(FuncId, Trampoline)],
    ) -> Result<(), Error> {
        if exports.is_empty() {
            return Ok(());
        }
        let mut source = self.new_unit();
        for &(function, _) in exports {
            let (callee, head) = (
                source.callee(&self.program, function),
                source.c_function(&self.program, function),
            );
            let body = source.forwarder(head, callee);
            let data = &mut source.module.functions[head];
            let results = match data.signature.results.clone() {
                crate::Results::Fixed(results) => crate::Results::Fixed(
                    results
                        .into_iter()
                        .map(|it| crate::Parameter { declared: None, ..it })
                        .collect(),
                ),
                any => any,
            };
            data.signature = Signature { results, ..data.signature.clone() };
            (data.linkage, data.is_opaque, data.body) = (Linkage::Export, false, Some(body));
        }
        let installed = self.compile_now(source, false)?;
        for &(function, trampoline) in exports {
            let name = &self.program.module.functions[function].name;
            let code = installed.exports.iter().find(|it| *it.0 == **name);
            let code = code.ok_or_else(|| Error::Undefined(vec![display_name(name).into()]))?;
            // SAFETY: that is the function which C expects there, and it stays.
            unsafe { trampoline.retarget(code.1) };
        }
        self.code.permanent.push(installed);
        Ok(())
    }

    /// Running code finds out after its current call, and goes on in the first tier.
    pub(super) fn invalidate(&mut self, number: u32, reason: &str) {
        let Some(Unit { routine, flags: Some(flags), .. }) = self.code.units.get(&number) else {
            return;
        };
        let routine = routine.clone();
        flags.discarded.store(TRUE, Ordering::Relaxed);
        if !flags.invalid.swap(true, Ordering::Relaxed) {
            self.trace(format_args!("discarded {}: {reason}", self.describe(&routine)));
            for slot in [&routine.optimised, &routine.coming] {
                slot.update(|unit| unit.filter(|&it| it != number));
            }
            self.code.hook_best(&routine);
            self.start_over(&routine);
        }
    }

    pub(super) fn invalidate_all(&mut self, reason: &str) {
        let mut numbers: Vec<_> = self.code.units.keys().copied().collect();
        numbers.sort_unstable();
        numbers.into_iter().for_each(|unit| self.invalidate(unit, reason));
    }
}
