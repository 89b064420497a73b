//! Threads for the runtime's own work, which `core` does not have.

use alloc::vec::Vec;
use core::cell::UnsafeCell;
use core::ffi::{c_int, c_ulong, c_void};
use core::ops::{Deref, DerefMut};
use core::ptr;

const SIG_SETMASK: c_int = 2;

/// A `sigset_t` or a `cpu_set_t`.
type Set = [u64; 16];
/// A `pthread_mutex_t` or a `pthread_cond_t`. Zeros are their static initialisers.
type Opaque = UnsafeCell<[u64; 8]>;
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
    fn pthread_mutex_lock(mutex: &Opaque) -> c_int;
    fn pthread_mutex_unlock(mutex: &Opaque) -> c_int;
    fn pthread_cond_wait(condition: &Opaque, mutex: &Opaque) -> c_int;
    fn pthread_cond_signal(condition: &Opaque) -> c_int;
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

/// A value with a lock, and a way to wait until it changes.
pub(crate) struct Monitor<T> {
    mutex: Opaque,
    condition: Opaque,
    value: UnsafeCell<T>,
}

// SAFETY: only the thread that holds the lock reaches the value.
unsafe impl<T: Send> Sync for Monitor<T> {}

/// Holds the lock.
pub(crate) struct Locked<'a, T>(&'a Monitor<T>);

impl<T> Monitor<T> {
    pub fn new(value: T) -> Self {
        Self { mutex: Opaque::default(), condition: Opaque::default(), value: value.into() }
    }

    pub fn lock(&self) -> Locked<'_, T> {
        // SAFETY: the mutex is initialised, and cannot move while it is held.
        unsafe { pthread_mutex_lock(&self.mutex) };
        Locked(self)
    }
}

impl<T> Locked<'_, T> {
    /// Lets go of the lock until it is woken, which may be for no reason.
    pub fn wait(&mut self) {
        // SAFETY: this thread holds the mutex, and has no reference to the value.
        unsafe { pthread_cond_wait(&self.0.condition, &self.0.mutex) };
    }

    pub fn wake_one(&self) {
        // SAFETY: the condition is initialised.
        unsafe { pthread_cond_signal(&self.0.condition) };
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this holds the lock.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Locked<'_, T> {
    fn drop(&mut self) {
        // SAFETY: this holds the lock.
        unsafe { pthread_mutex_unlock(&self.0.mutex) };
    }
}
