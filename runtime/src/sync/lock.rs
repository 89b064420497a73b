//! A lock and a condition variable, each in one word that starts as zero.

use super::platform::{AtomicU32, Deadline, spin, wait, wake};
use core::cell::UnsafeCell;
use core::ops::{Deref, DerefMut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const FREE: u32 = 0;
const HELD: u32 = 1;
/// Held, and another thread may be asleep.
const WANTED: u32 = 2;

#[derive(Default)]
#[repr(transparent)]
pub(crate) struct RawLock(AtomicU32);

impl RawLock {
    #[inline]
    pub fn try_acquire(&self) -> bool {
        self.0.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    #[inline]
    pub fn acquire(&self) {
        if !self.try_acquire() {
            self.acquire_before(None);
        }
    }

    /// Returns whether it got the lock.
    #[cold]
    pub fn acquire_before(&self, deadline: Deadline) -> bool {
        if spin(0, || self.0.load(Relaxed) == FREE && self.try_acquire()) {
            return true;
        }
        while self.0.swap(WANTED, Acquire) != FREE {
            if !wait(&self.0, WANTED, deadline) {
                return false;
            }
        }
        true
    }

    #[inline]
    pub fn release(&self) {
        if self.0.swap(FREE, Release) == WANTED {
            wake(&self.0, 1);
        }
    }
}

/// Its lock must be held for all three operations.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Condition(AtomicU32);

impl Condition {
    /// Lets go of `lock` until it is woken, and returns whether that was in time. One call of
    /// `wake_one` may wake several.
    pub fn wait(&self, lock: &RawLock, deadline: Deadline) -> bool {
        let seen = self.0.load(Relaxed);
        lock.release();
        while self.0.load(Relaxed) == seen && wait(&self.0, seen, deadline) {}
        lock.acquire();
        self.0.load(Relaxed) != seen
    }

    pub fn wake_one(&self) {
        self.0.fetch_add(1, Relaxed);
        wake(&self.0, 1);
    }

    pub fn wake_all(&self) {
        self.0.fetch_add(1, Relaxed);
        wake(&self.0, i32::MAX);
    }
}

#[derive(Default)]
pub(crate) struct Lock<T> {
    raw: RawLock,
    value: UnsafeCell<T>,
}

// SAFETY: only the thread that holds the lock reaches the value.
unsafe impl<T: Send> Sync for Lock<T> {}

pub(crate) struct Locked<'a, T> {
    lock: &'a Lock<T>,
    is_held: bool,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self { raw: RawLock::default(), value: value.into() }
    }

    #[inline]
    pub fn lock(&self) -> Locked<'_, T> {
        // SAFETY: it takes the lock.
        unsafe { self.lock_if(true) }
    }

    /// # Safety
    /// Unless it `is_shared`, nothing else uses the value while the result lasts.
    #[inline]
    pub unsafe fn lock_if(&self, is_shared: bool) -> Locked<'_, T> {
        if is_shared {
            self.raw.acquire();
        }
        Locked { lock: self, is_held: is_shared }
    }
}

impl<T> Locked<'_, T> {
    pub fn wait(&mut self, condition: &Condition) {
        assert!(self.is_held);
        condition.wait(&self.lock.raw, None);
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: nothing else uses the value.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: nothing else uses the value.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for Locked<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.is_held {
            self.lock.raw.release();
        }
    }
}
