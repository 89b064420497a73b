//! Handles that keep objects alive for C and Rust callers.

use crate::sync::{Lock, Locked};
use crate::{Mutator, object::Object, thread::Thread};
use alloc::{boxed::Box, vec::Vec};
use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};
use core::{array, marker::PhantomData, mem::ManuallyDrop};

const CHUNK: usize = 256;
/// No object is null.
const VACANT: usize = 0;

/// That of all threads of a linked program.
static COMMON: AtomicPtr<RootTable> = AtomicPtr::new(ptr::null_mut());

pub(crate) struct Slot {
    /// The word of an object, or [`VACANT`].
    word: AtomicUsize,
    table: NonNull<RootTable>,
}

/// A collection holds its lock, so an object that moves between roots is never missed.
#[derive(Default)]
pub(crate) struct RootTable(Lock<Slots>);

#[derive(Default)]
pub(crate) struct Slots {
    // Boxed, because slots keep their addresses.
    #[allow(clippy::vec_box)]
    chunks: Vec<Box<[Slot; CHUNK]>>,
    vacant: Vec<NonNull<Slot>>,
}

// SAFETY: the pointers are to its own slots and its own table.
unsafe impl Send for Slots {}

impl RootTable {
    pub fn common<'a>() -> &'a Self {
        if COMMON.load(Acquire).is_null() {
            let new = Box::into_raw(Box::<Self>::default());
            if COMMON.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire).is_err() {
                // SAFETY: it has lost the race.
                drop(unsafe { Box::from_raw(new) });
            }
        }
        // SAFETY: it stays until the runtime is unloaded.
        unsafe { &*COMMON.load(Acquire) }
    }

    /// # Safety
    /// None of the runtime runs from now on.
    pub unsafe fn free_common() {
        let table = NonNull::new(COMMON.swap(ptr::null_mut(), Acquire));
        // SAFETY: as the caller promises.
        drop(table.map(|table| unsafe { Box::from_raw(table.as_ptr()) }));
    }

    pub fn lock(&self) -> Locked<'_, Slots> {
        self.0.lock()
    }

    /// The root takes over from `holder`, if that has kept the object alive so far.
    pub fn add(&self, object: Object, holder: Option<&Thread>) -> NonNull<Slot> {
        let Slots { chunks, vacant } = &mut *self.lock();
        let slot = vacant.pop().unwrap_or_else(|| {
            let new = array::from_fn(|_| Slot { word: VACANT.into(), table: self.into() });
            let chunk = chunks.push_mut(Box::new(new));
            vacant.extend(chunk[1..].iter().rev().map(NonNull::from));
            NonNull::from(&chunk[0])
        });
        // SAFETY: the slot is in one of the chunks, which are never dropped early.
        unsafe { slot.as_ref() }.word.store(object.word(), Release);
        holder.inspect(|thread| thread.token.let_go(object));
        slot
    }
}

impl Slots {
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        let slots = self.chunks.iter().flat_map(|chunk| chunk.iter());
        slots.filter(|slot| slot.word.load(Relaxed) != VACANT).map(Slot::get)
    }
}

impl Slot {
    pub fn get(&self) -> Object {
        // SAFETY: a slot keeps its object alive.
        unsafe { Object::from_word(self.word.load(Acquire)) }
    }

    /// `holder` keeps the old object alive for a while.
    fn replace(&self, word: usize, holder: Option<&Thread>) -> Locked<'_, Slots> {
        // SAFETY: the table owns the slot.
        let slots = unsafe { self.table.as_ref() }.lock();
        holder.inspect(|thread| thread.token.hold(self.get()));
        self.word.store(word, Release);
        slots
    }

    pub fn free(&self, holder: Option<&Thread>) {
        self.replace(VACANT, holder).vacant.push(self.into());
    }
}

/// Keeps one object alive until it is dropped. [`Mutator::root`] makes one.
#[derive(Debug)]
pub struct Root<'a> {
    slot: NonNull<Slot>,
    mutator: PhantomData<&'a Mutator>,
}

// SAFETY: any thread may use a slot.
unsafe impl Send for Root<'_> {}
// SAFETY: as above.
unsafe impl Sync for Root<'_> {}

impl<'a> Root<'a> {
    /// The object's word.
    pub fn get(&self) -> usize {
        self.slot().get().word()
    }

    /// Holds another object instead.
    ///
    /// # Safety
    /// As for [`Mutator::root`].
    pub unsafe fn set(&self, object: usize) {
        self.slot().replace(object, None);
    }

    /// The handle as C knows it, an `mw_root *`. The object stays alive.
    pub fn into_raw(self) -> NonNull<usize> {
        ManuallyDrop::new(self).slot.cast()
    }

    /// Takes a handle back.
    ///
    /// # Safety
    /// `raw` is a handle of that mutator, which nothing else will release.
    pub unsafe fn from_raw(_: &'a Mutator, raw: NonNull<usize>) -> Self {
        Self { slot: raw.cast(), mutator: PhantomData }
    }

    fn slot(&self) -> &Slot {
        // SAFETY: the slot lasts as long as the mutator, which this borrows.
        unsafe { self.slot.as_ref() }
    }
}

impl Drop for Root<'_> {
    fn drop(&mut self) {
        self.slot().free(None);
    }
}

#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_root_new(object: Object) -> NonNull<Slot> {
    // SAFETY: neither is kept.
    unsafe { Thread::current().mutator().roots().add(object, Some(Thread::current())) }
}

#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_root_get(root: &Slot) -> Object {
    root.get()
}

#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_root_set(root: &Slot, object: Object) {
    // SAFETY: the record is not kept.
    root.replace(object.word(), Some(unsafe { Thread::current() }));
}

/// Does nothing with a null pointer.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_root_free(root: Option<&Slot>) {
    // SAFETY: the record is not kept.
    root.inspect(|root| root.free(Some(unsafe { Thread::current() })));
}
