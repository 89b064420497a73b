//! Threads, which `core` does not have.

use alloc::{boxed::Box, vec::Vec};
use core::ffi::{c_int, c_ulong, c_void};
use core::ptr;

const SIG_SETMASK: c_int = 2;

/// A `sigset_t` or a `cpu_set_t`.
type Set = [u64; 16];
type Work<'a> = &'a (dyn Fn() + Sync);

unsafe extern "C" {
    fn pthread_create(
        thread: &mut c_ulong,
        attributes: *const c_void,
        start: unsafe extern "C" fn(*const c_void) -> *mut c_void,
        argument: *const c_void,
    ) -> c_int;
    fn pthread_join(thread: c_ulong, result: *mut c_void) -> c_int;
    fn pthread_sigmask(how: c_int, new: &Set, old: *mut Set) -> c_int;
    fn pthread_detach(thread: c_ulong) -> c_int;
    fn sched_getaffinity(process: c_int, bytes: usize, set: &mut Set) -> c_int;
}

/// How many this thread may run on.
pub(crate) fn processors() -> usize {
    let mut set = Set::default();
    // SAFETY: it writes no more than the set, and nothing if it fails.
    unsafe { sched_getaffinity(0, size_of::<Set>(), &mut set) };
    set.iter().map(|bits| bits.count_ones() as usize).sum::<usize>().max(1)
}

/// Runs `work` on `count` threads, this one included, or on as many as the system allows.
/// The program's signal handlers never run on the others.
pub(crate) fn run_on(count: usize, work: Work) {
    unsafe extern "C" fn start(work: *const c_void) -> *mut c_void {
        // SAFETY: `run_on` passes its argument, and waits for this thread.
        unsafe { (*work.cast::<Work>())() };
        ptr::null_mut()
    }
    /// It waits even if `work` panics.
    struct Helpers(Vec<c_ulong>);
    impl Drop for Helpers {
        fn drop(&mut self) {
            // SAFETY: each is a thread that nothing else joins.
            self.0.iter().for_each(|&thread| _ = unsafe { pthread_join(thread, ptr::null_mut()) });
        }
    }
    let (mut helpers, mut mask, mut thread) = (Helpers(Vec::new()), Set::default(), 0);
    // SAFETY: `work` outlives the helpers, which inherit the mask that this thread has meanwhile.
    unsafe {
        pthread_sigmask(SIG_SETMASK, &[u64::MAX; _], &mut mask);
        while helpers.0.len() + 1 < count
            && pthread_create(&mut thread, ptr::null(), start, (&raw const work).cast()) == 0
        {
            helpers.0.push(thread);
        }
        pthread_sigmask(SIG_SETMASK, &mask, ptr::null_mut());
    }
    work();
}

/// Runs `work` on a thread that nothing joins, and returns whether the system allows one.
pub(crate) fn spawn(work: Box<dyn FnOnce() + Send>) -> bool {
    unsafe extern "C" fn start(work: *const c_void) -> *mut c_void {
        // SAFETY: `spawn` hands its box over.
        unsafe { Box::from_raw(work as *mut Box<dyn FnOnce()>)() };
        ptr::null_mut()
    }
    let (work, mut thread) = (Box::into_raw(Box::new(work)), 0);
    // SAFETY: the box is the thread's if there is one.
    unsafe {
        let has_started = pthread_create(&mut thread, ptr::null(), start, work.cast()) == 0;
        if has_started {
            _ = pthread_detach(thread)
        } else {
            drop(Box::from_raw(work))
        }
        has_started
    }
}
