//! The functions that generated code calls.
//!
//! Each is unsafe for the same reason: it takes that code at its word. It gets the addresses of
//! things that outlive the code, and no service of the runtime is running. None touches the
//! context's buffer, but other threads may collect while one waits for the engine.

use super::{
    Engine, State, assumptions::Watch, code::routines::Routine, counter::Counter, profile::Site,
};
use crate::{Cause, Error, lower::resident::CALLBACKS};
use milkwood_runtime::{
    Failure, Resident,
    model::word::{FALSE, TRUE},
};

/// For each, a function that gives its name and its address.
macro_rules! observers {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $ty:ty),*) $body:block)*) => {$(
        $(#[$doc])*
        pub(super) fn $name() -> (&'static str, usize) {
            unsafe extern "C" fn callback($($parameter: $ty),*) -> usize {
                #[allow(unused_unsafe)]
                // SAFETY: see the module.
                let answer: bool = unsafe { $body };
                (if answer { TRUE } else { FALSE }) as usize
            }
            (concat!("mw_tiers_", stringify!($name)), callback as *const () as usize)
        }
    )*};
}

observers! {
    fn count(counter: &Counter) {
        counter.increment();
        false
    }
    fn observe(site: &Site, a: usize, b: usize, c: usize, d: usize, e: usize) {
        site.observe(&[a, b, c, d, e]);
        false
    }
    /// A function has been called, or a loop goes round. Says whether to leave the loop.
    fn tick(routine: &Routine) {
        routine.tick() && work_or_fail(&*routine.engine, |state| state.consider(routine))
    }
    fn write(watch: &Watch) {
        !watch.is_given_up() && work_or_fail(&*watch.engine, |state| {
            state.note_write(watch);
            Ok(false)
        })
    }
    fn change_methods(engine: &Engine, generic: usize) {
        work_or_fail(engine, |state| {
            state.note_change_of_methods(generic);
            Ok(false)
        })
    }
    fn start_thread(engine: &Engine) {
        work_or_fail(engine, |state| {
            state.admit_threads();
            Ok(false)
        })
    }
    /// There is better code to install.
    fn poll(engine: &Engine) {
        work_or_fail(engine, |state| state.install_finished().map(|()| false))
    }
    /// Says whether a guard is to fail.
    fn stress(engine: &Engine) {
        work_or_fail(engine, |state| Ok(state.fails_at_random()))
    }
}

/// The address of one of those that the lowering's own routines call.
pub(super) fn find(name: &str) -> Option<usize> {
    unsafe extern "C" fn for_entry(engine: &Engine, closure: usize, count: usize) -> usize {
        // SAFETY: see the module.
        unsafe {
            let class = Resident::class_of(closure);
            or_fail(engine.work_keeping(count, |state| state.code_for_closure(class)))
        }
    }
    unsafe extern "C" fn for_cell(engine: &Engine, routine: &Routine) -> usize {
        // SAFETY: see the module. A routine starts with its cell.
        unsafe { work_or_fail(engine, |state| state.code_for(routine)) }
    }
    unsafe extern "C" fn for_frame(engine: &Engine, frame: usize) -> usize {
        // SAFETY: see the module.
        unsafe { work_or_fail(engine, |state| state.code_for_frame(Resident::elements(frame))) }
    }
    let addresses = [for_entry as *const (), for_cell as _, for_frame as _];
    CALLBACKS.iter().zip(addresses).find(|it| *it.0 == name).map(|(_, address)| address as usize)
}

/// What cannot be compiled ends the call into the JIT, as an unhandled error does.
///
/// # Safety
///
/// The JIT has been entered, and the caller's frames hold nothing that needs dropping.
pub(super) unsafe fn work_or_fail<T>(
    engine: &Engine,
    work: impl FnOnce(&mut State) -> Result<T, Error>,
) -> T {
    // SAFETY: as the caller promises.
    unsafe { or_fail(engine.work(work)) }
}

/// # Safety
///
/// As for [`work_or_fail`].
unsafe fn or_fail<T>(outcome: Result<T, Error>) -> T {
    let message = match outcome {
        Ok(result) => return result,
        Err(error) => format!("error: {}", error.to_string().trim_start_matches("error: ")),
    };
    // SAFETY: as the caller promises.
    unsafe { Resident::fail(Failure { cause: Cause::Failure, message }) }
}
