//! Locks, semaphores and notifications. Each is an object that owns nothing, so none need be destroyed.
//!
//! The unsafe functions here may wait, and ask what [`Context::away`] does.

use crate::abi::{Synchroniser as Kind, status};
use crate::context::Context;
use crate::errors::Outcome;
use crate::model::{Builtin, field};
use crate::object::{Object, WORD};
use crate::sync::{Condition, RawLock};
use crate::sys::{self, futex::Deadline};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The fields of a `Builtin::Synchroniser`.
#[repr(C)]
pub(super) struct Synchroniser {
    /// A [`Kind`], or zero once it is destroyed.
    kind: AtomicUsize,
    lock: InWord<RawLock>,
    condition: InWord<Condition>,
    /// The number of the thread that holds a lock, or the greatest count of a semaphore.
    owner: AtomicUsize,
    /// How often a lock is held, a semaphore's count, or the state of a thread.
    pub count: AtomicUsize,
    /// How many threads wait for the condition.
    waiting: AtomicUsize,
}

#[repr(C)]
struct InWord<T>(T, [usize; 0]);

const _: () = assert!(size_of::<Synchroniser>() == Builtin::Synchroniser.fields().len() * WORD);

/// A status, of which the error is one too.
pub(super) type Status = Result<(), isize>;

pub(crate) fn reply(status: Status) -> Object {
    Object::integer(status.err().unwrap_or(status::SUCCESS))
}

/// `milliseconds` is a tagged integer, or `#f` for no limit.
pub(super) fn deadline(milliseconds: Object) -> Result<Deadline, isize> {
    let Some(limit) = milliseconds.present() else { return Ok(None) };
    let limit = limit.as_integer().ok_or(status::FAILURE)?.max(0) as u64;
    Ok(Some(sys::nanoseconds().saturating_add(limit.saturating_mul(1_000_000))))
}

fn require(holds: bool, otherwise: isize) -> Status {
    holds.then_some(()).ok_or(otherwise)
}

impl Synchroniser {
    /// The address keeps the object alive.
    ///
    /// # Safety
    /// It is of that class.
    pub unsafe fn of<'a>(object: Object) -> &'a Self {
        // SAFETY: as the caller promises.
        unsafe { &*(object.address_of(field::FIRST as usize) as *const Self) }
    }

    fn set_count(&self, change: impl FnOnce(usize) -> usize) -> usize {
        let count = change(self.count.load(Relaxed));
        self.count.store(count, Relaxed);
        count
    }

    /// `lock` is held.
    fn wait(&self, lock: &RawLock, deadline: Deadline) -> bool {
        self.waiting.fetch_add(1, Relaxed);
        let is_woken = self.condition.0.wait(lock, deadline);
        self.waiting.fetch_sub(1, Relaxed);
        is_woken
    }

    /// Takes one from a semaphore's count.
    fn take(&self, deadline: Option<Deadline>) -> bool {
        self.lock.0.acquire();
        let is_empty = || self.count.load(Relaxed) == 0;
        while is_empty() && deadline.is_some_and(|it| self.wait(&self.lock.0, it)) {}
        let has_one = !is_empty();
        self.set_count(|count| count - usize::from(has_one));
        self.lock.0.release();
        has_one
    }
}

impl Context {
    /// Whether `holder` is an instance whose first slot takes an object.
    pub(super) fn can_hold(&self, holder: Object) -> bool {
        holder.builtin().is_none()
            && !holder.is_function()
            && self.classes.record(holder.class()).object_words().next()
                == Some(field::FIRST as usize)
    }

    /// What `holder` has in its first slot.
    pub(super) fn synchroniser<'a>(
        &self,
        holder: Object,
        kind: Kind,
    ) -> Result<&'a Synchroniser, isize> {
        require(self.can_hold(holder), status::FAILURE)?;
        // SAFETY: it has that slot.
        let handle = unsafe { holder.get(field::FIRST as usize) };
        require(handle.is(Builtin::Synchroniser), status::FAILURE)?;
        // SAFETY: it is of that class.
        let it = unsafe { Synchroniser::of(handle) };
        require(it.kind.load(Relaxed) == kind as usize, status::FAILURE).map(|()| it)
    }

    /// Puts a new one in the first slot of `holder`, and returns it.
    ///
    /// # Safety
    /// `holder` can hold it.
    pub(super) unsafe fn new_synchroniser(
        &mut self,
        holder: Object,
        kind: Kind,
        [count, most]: [usize; 2],
    ) -> Outcome {
        // SAFETY: those are its fields, and the caller promises the rest.
        unsafe {
            let handle =
                self.record(Builtin::Synchroniser, &[kind as usize, 0, 0, most, count, 0])?;
            self.store(holder, field::FIRST as usize, handle);
            Ok(handle)
        }
    }

    /// The counts are zero except for a semaphore.
    pub fn make_synchroniser(
        &mut self,
        holder: Object,
        kind: Kind,
        counts: [Object; 2],
    ) -> Outcome {
        match counts.map(Object::as_integer) {
            [Some(count @ 0..), Some(most)] if count <= most && self.can_hold(holder) => {
                // SAFETY: it can hold one.
                unsafe { self.new_synchroniser(holder, kind, [count as usize, most as usize]) }?;
                Ok(reply(Ok(())))
            }
            _ => Ok(reply(Err(status::FAILURE))),
        }
    }

    pub fn destroy_synchroniser(&self, holder: Object, kind: Kind) -> Status {
        self.synchroniser(holder, kind).map(|it| it.kind.store(0, Relaxed))
    }

    pub fn owns(&self, holder: Object, kind: Kind) -> bool {
        self.held(holder, kind).is_ok()
    }

    fn held<'a>(&self, holder: Object, kind: Kind) -> Result<&'a Synchroniser, isize> {
        let it = self.synchroniser(holder, kind)?;
        require(it.owner.load(Relaxed) == self.token.number, status::WRONG_HOLDER).map(|()| it)
    }

    /// # Safety
    /// See the module.
    pub unsafe fn acquire(&mut self, holder: Object, kind: Kind, milliseconds: Object) -> Status {
        let (it, deadline) = (self.synchroniser(holder, kind)?, deadline(milliseconds)?);
        if kind == Kind::Semaphore {
            // SAFETY: as the caller promises.
            let has_one = it.take(None) || unsafe { self.away(|| it.take(Some(deadline))) };
            return require(has_one, status::TIMEOUT);
        } else if it.owner.load(Relaxed) == self.token.number {
            require(kind == Kind::RecursiveLock, status::WRONG_HOLDER)?;
        } else {
            let lock = &it.lock.0;
            // SAFETY: as the caller promises.
            let has_it =
                lock.try_acquire() || unsafe { self.away(|| lock.acquire_before(deadline)) };
            require(has_it, status::TIMEOUT)?;
            it.owner.store(self.token.number, Relaxed);
        }
        it.set_count(|count| count + 1);
        Ok(())
    }

    /// With `wholly`, it undoes every hold of a lock, and takes a free one for success.
    pub fn release(&self, holder: Object, kind: Kind, wholly: bool) -> Status {
        let it = self.synchroniser(holder, kind)?;
        if kind == Kind::Semaphore {
            it.lock.0.acquire();
            let has_room = it.count.load(Relaxed) < it.owner.load(Relaxed);
            it.set_count(|count| count + usize::from(has_room));
            if it.waiting.load(Relaxed) != 0 {
                it.condition.0.wake_one();
            }
            it.lock.0.release();
            return require(has_room, status::COUNT_EXCEEDED);
        }
        match it.owner.load(Relaxed) {
            0 if wholly => return Ok(()),
            owner => require(owner == self.token.number, status::WRONG_HOLDER)?,
        }
        if it.set_count(|count| if wholly { 0 } else { count - 1 }) == 0 {
            it.owner.store(0, Relaxed);
            it.lock.0.release();
        }
        Ok(())
    }

    /// # Safety
    /// See the module.
    pub unsafe fn await_notification(
        &mut self,
        notification: Object,
        lock: Object,
        milliseconds: Object,
    ) -> Status {
        let it = self.synchroniser(notification, Kind::Notification)?;
        let (lock, deadline) = (self.held(lock, Kind::SimpleLock)?, deadline(milliseconds)?);
        let set_holder = |thread: usize| {
            lock.owner.store(thread, Relaxed);
            lock.set_count(|_| usize::from(thread != 0));
        };
        set_holder(0);
        // SAFETY: as the caller promises.
        let is_woken = unsafe { self.away(|| it.wait(&lock.lock.0, deadline)) };
        set_holder(self.token.number);
        require(is_woken, status::TIMEOUT)
    }

    pub fn notify(&self, notification: Object, lock: Object, all: bool) -> Status {
        let it = self.synchroniser(notification, Kind::Notification)?;
        self.held(lock, Kind::SimpleLock)?;
        match it.waiting.load(Relaxed) {
            0 => {}
            _ if all => it.condition.0.wake_all(),
            _ => it.condition.0.wake_one(),
        }
        Ok(())
    }

    /// # Safety
    /// See the module.
    pub unsafe fn sleep(&mut self, milliseconds: Object) -> Status {
        let deadline = deadline(milliseconds)?.ok_or(status::FAILURE)?;
        // SAFETY: as the caller promises.
        unsafe { self.away(|| while sys::futex::wait(&0.into(), 0, Some(deadline)) {}) };
        Ok(())
    }
}
