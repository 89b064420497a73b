//! The records of all threads: finding one's own, and freeing them.
//!
//! None of our code runs when a thread ends, since our library may be unloaded at that moment. The
//! C library only posts a semaphore, and a later thread frees the record.

use crate::sys::{self, Semaphore, loader};
use crate::thread::Thread;
use alloc::boxed::Box;
use core::ffi::c_uint;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicIsize, AtomicPtr, AtomicU32, Ordering};
use core::{cell::Cell, iter};

const NO_KEY: c_uint = c_uint::MAX;

/// Finds the thread's [`Record`]; `core` has no stable thread-local storage.
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);
/// A list without a lock, which a `fork` could leave taken.
static RECORDS: AtomicPtr<Record> = AtomicPtr::new(ptr::null_mut());
/// How many more threads may start before the list is searched for those that have ended.
static UNTIL_SEARCH: AtomicIsize = AtomicIsize::new(0);

#[repr(C)]
struct Record {
    /// First, since the key's destructor gets the record's address.
    ended: Semaphore,
    next: AtomicPtr<Record>,
    thread: Thread,
    /// That, or the fibre that it runs.
    running: Cell<*const Thread>,
}

impl Thread {
    /// # Safety
    /// The reference is not used once the thread has begun to end, or the runtime is unloaded.
    #[inline]
    pub unsafe fn current() -> &'static Self {
        // SAFETY: the record lasts until then.
        unsafe { &*own_record().unwrap_or_else(create).as_ref().running.get() }
    }

    /// Makes `fibre` the current one, or else the thread's own record.
    ///
    /// # Safety
    /// It outlasts that, and is current on no other thread.
    pub unsafe fn switch_to(fibre: Option<&Self>) {
        // SAFETY: the record lasts as long as the thread.
        let record = unsafe { own_record().unwrap_or_else(create).as_ref() };
        record.running.set(fibre.unwrap_or(&record.thread));
    }
}

#[inline]
fn own_record() -> Option<NonNull<Record>> {
    let key = KEY.load(Ordering::Acquire);
    // SAFETY: the key is ours.
    NonNull::new((key != NO_KEY).then(|| unsafe { sys::pthread_getspecific(key) })?.cast())
}

#[cold]
fn create() -> NonNull<Record> {
    if UNTIL_SEARCH.fetch_sub(1, Ordering::Relaxed) <= 0 {
        free_ended();
    }
    let (thread, running) = (Thread::new(None, None), Cell::new(ptr::null()));
    let record =
        Record { ended: Semaphore::default(), next: AtomicPtr::default(), thread, running };
    let record = NonNull::from(Box::leak(Box::new(record)));
    // SAFETY: the record is new, and starts with the semaphore that the key's destructor expects.
    unsafe {
        record.as_ref().ended.initialise();
        record.as_ref().running.set(&record.as_ref().thread);
        if sys::pthread_setspecific(key(), record.as_ptr().cast()) != 0 {
            sys::fatal("no thread-local storage is left");
        }
        put_back(record);
    }
    record
}

fn key() -> c_uint {
    if KEY.load(Ordering::Acquire) == NO_KEY {
        let mut new = 0;
        // SAFETY: a key that loses the race has never been used.
        unsafe {
            if sys::pthread_key_create(&mut new, sys::sem_post) != 0 {
                sys::fatal("no thread-local storage is left");
            }
            match KEY.compare_exchange(NO_KEY, new, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => loader::watch::<Runtime>(),
                Err(_) => _ = sys::pthread_key_delete(new),
            }
        }
    }
    KEY.load(Ordering::Acquire)
}

/// Empties the list. Only the caller can then free its records.
fn take_all() -> impl Iterator<Item = NonNull<Record>> {
    let first = NonNull::new(RECORDS.swap(ptr::null_mut(), Ordering::Acquire));
    // SAFETY: a record's successor is read before the record is handed out.
    let next = |it: &NonNull<Record>| unsafe { it.as_ref() }.next.load(Ordering::Relaxed);
    iter::successors(first, move |record| NonNull::new(next(record)))
}

/// # Safety
/// The record is alive, and not in the list.
unsafe fn put_back(record: NonNull<Record>) {
    _ = RECORDS.try_update(Ordering::Release, Ordering::Relaxed, |first| {
        // SAFETY: as the caller promises.
        unsafe { record.as_ref() }.next.store(first, Ordering::Relaxed);
        Some(record.as_ptr())
    });
}

fn free_ended() {
    let mut kept = 0;
    for record in take_all() {
        // SAFETY: the record is out of the list, and its thread is looked at only once it has ended.
        unsafe {
            let Record { ended, thread, .. } = record.as_ref();
            // Modules outlive the thread and still name their programs, so those must stay.
            let has_ended = ended.is_posted();
            if has_ended && thread.own_with_objects().is_none() {
                drop(Box::from_raw(record.as_ptr()));
            } else {
                has_ended.then(|| thread.token.end());
                put_back(record);
                kept += 1;
            }
        }
    }
    UNTIL_SEARCH.store(kept, Ordering::Relaxed);
}

struct Runtime;

impl loader::Ending for Runtime {
    fn exit() {
        // SAFETY: as in `free_ended` and `Thread::current`.
        unsafe {
            for record in take_all() {
                let Record { ended, thread, .. } = record.as_ref();
                if ended.is_posted() {
                    thread.own_with_objects().inspect(|own| own.report_statistics());
                }
                put_back(record);
            }
            let own = own_record().and_then(|record| record.as_ref().thread.installed());
            own.inspect(|mutator| mutator.report_statistics());
        }
    }

    unsafe fn unload() {
        // SAFETY: no thread uses the key or its record again, except to post the semaphore.
        unsafe {
            // A report may give this thread a record.
            for record in take_all() {
                record.as_ref().thread.own_with_objects().inspect(|own| own.report_statistics());
                put_back(record);
            }
            let own = own_record();
            sys::pthread_key_delete(KEY.swap(NO_KEY, Ordering::Relaxed));
            for record in take_all() {
                if Some(record) == own || record.as_ref().ended.is_posted() {
                    drop(Box::from_raw(record.as_ptr()));
                } else {
                    // Its thread may be just about to post, so these few words have to stay.
                    (&raw mut (*record.as_ptr()).thread).drop_in_place();
                }
            }
            crate::roots::RootTable::free_common();
        }
    }
}
