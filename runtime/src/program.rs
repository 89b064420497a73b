//! What the threads of one program share.
//!
//! | Part | Is used |
//! | --- | --- |
//! | The classes, the parts and the list of contexts | Freely by threads that are present. They change only while the others are stopped |
//! | The heap, the symbols and the rest | Under a lock each. No thread stops or collects while it holds one |

use crate::abi::module;
use crate::context::OwnedContext;
use crate::heap::Heap;
use crate::sync::{Lock, Locked, RawLock};
use crate::threads::Threads;
use crate::{Settings, classes::Classes, dispatch::Dispatcher, module::Module, mutator::Shared};
use crate::{parts::Parts, start::Startup, symbols::Symbols};
use alloc::vec::Vec;
use core::cell::UnsafeCell;
use core::ops::Deref;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// It has no objects, so each thread has a context and they share nothing.
    Plain,
    /// Its code does not poll. It has one context, which one thread at a time uses.
    Single,
    /// Each thread has a context, and says when it is away.
    Threaded,
}

pub(crate) struct Program {
    mutator: NonNull<Shared>,
    /// The one with the built-in classes.
    pub module: Module,
    pub sharing: Sharing,
    /// The number of the one thread that may run it, [`NOBODY`], or [`ANYBODY`].
    pub user: AtomicUsize,
    /// Whether it has ever had two contexts. Until then the heap needs no lock.
    pub has_company: AtomicBool,
    /// Whether the nursery is used up.
    pub is_due: AtomicBool,
    pub classes: UnsafeCell<Classes>,
    pub parts: UnsafeCell<Parts>,
    pub contexts: UnsafeCell<Vec<OwnedContext>>,
    /// Held by the thread that has the others stopped.
    pub stopping: RawLock,
    heap: Lock<Heap>,
    pub symbols: Lock<Symbols>,
    pub dispatcher: Lock<Dispatcher>,
    pub startup: Startup,
    pub threads: Threads,
}

pub(crate) const NOBODY: usize = 0;
pub(crate) const ANYBODY: usize = usize::MAX;

// SAFETY: see the module.
unsafe impl Send for Program {}
// SAFETY: see the module.
unsafe impl Sync for Program {}

impl Program {
    /// # Safety
    /// `mutator` keeps the result, and `module` does not run once that is dropped.
    pub unsafe fn new(mutator: &Shared, module: Module, settings: Settings) -> Self {
        let sharing = match (module.has_objects(), module.get(module::IS_THREADED)) {
            (false, _) => Sharing::Plain,
            (true, 0) => Sharing::Single,
            (true, _) => Sharing::Threaded,
        };
        Self {
            mutator: mutator.into(),
            module,
            sharing,
            user: (if sharing == Sharing::Single { NOBODY } else { ANYBODY }).into(),
            has_company: false.into(),
            is_due: false.into(),
            // SAFETY: they describe the module's objects.
            classes: unsafe { Classes::new(module.class_records()) }.into(),
            parts: Default::default(),
            contexts: Default::default(),
            stopping: RawLock::default(),
            heap: Lock::new(Heap::new(settings)),
            symbols: Lock::default(),
            dispatcher: Lock::default(),
            startup: Startup::default(),
            threads: Threads::default(),
        }
    }

    #[inline]
    pub fn mutator(&self) -> &Shared {
        // SAFETY: it owns the program.
        unsafe { self.mutator.as_ref() }
    }

    /// # Safety
    /// The calling thread is present, or the only one. It does not have the heap already, and lets
    /// go before it next stops.
    #[inline]
    pub unsafe fn heap(&self) -> Locked<'_, Heap> {
        // SAFETY: a second context comes only while the first is stopped.
        unsafe { self.heap.lock_if(self.has_company.load(Relaxed)) }
    }
}

/// A context's way to something that changes only while all other threads are stopped. Stopping
/// borrows the context mutably, so no reference lasts across a change.
pub(crate) struct Stable<T>(NonNull<T>);

impl<T> Stable<T> {
    /// # Safety
    /// The cell is one of the program's, and the result goes in one of its contexts.
    pub unsafe fn new(cell: &UnsafeCell<T>) -> Self {
        Self(NonNull::from(cell).cast())
    }

    /// # Safety
    /// All other threads are stopped.
    pub unsafe fn get_mut(&mut self) -> &mut T {
        // SAFETY: as the caller promises.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Deref for Stable<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: see the type.
        unsafe { self.0.as_ref() }
    }
}
