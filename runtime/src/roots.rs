//! Handles that keep objects alive for C and Rust callers.

use crate::{Mutator, object::Object, thread::Thread};
use alloc::{boxed::Box, vec::Vec};
use core::{cell::Cell, marker::PhantomData, mem::ManuallyDrop, ptr::NonNull};

const CHUNK: usize = 256;
/// No object is null. Releasing a slot is only a store of this, so it needs no table.
const VACANT: usize = 0;

/// The word of an object, or [`VACANT`].
type Slot = Cell<usize>;

#[derive(Default)]
pub(crate) struct RootTable {
    // Boxed, because slots keep their addresses.
    #[allow(clippy::vec_box)]
    chunks: Vec<Box<[Slot; CHUNK]>>,
    vacant: Vec<NonNull<Slot>>,
}

impl RootTable {
    pub fn add(&mut self, object: Object) -> NonNull<Slot> {
        loop {
            if let Some(slot) = self.vacant.pop() {
                // SAFETY: the slot is in one of the chunks, which are never dropped early.
                unsafe { slot.as_ref() }.set(object.word());
                return slot;
            }
            self.find_vacancies();
        }
    }

    /// Leaves at least half of the slots vacant, which pays for the search.
    fn find_vacancies(&mut self) {
        let taken = self.objects().count();
        while self.chunks.len() * CHUNK <= 2 * taken {
            self.chunks.push(Box::new([const { Cell::new(VACANT) }; CHUNK]));
        }
        let slots = self.chunks.iter().flat_map(|chunk| chunk.iter());
        self.vacant.extend(slots.filter(|slot| slot.get() == VACANT).map(NonNull::from).rev());
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        let slots = self.chunks.iter().flat_map(|chunk| chunk.iter());
        let words = slots.map(Cell::get).filter(|&word| word != VACANT);
        // SAFETY: a slot keeps its object alive.
        words.map(|word| unsafe { Object::from_word(word) })
    }
}

/// Keeps one object alive until it is dropped. [`Mutator::root`] makes one.
#[derive(Debug)]
pub struct Root<'a> {
    slot: NonNull<Slot>,
    mutator: PhantomData<&'a Mutator>,
}

impl<'a> Root<'a> {
    /// The object's word.
    pub fn get(&self) -> usize {
        self.slot().get()
    }

    /// Holds another object instead.
    ///
    /// # Safety
    /// As for [`Mutator::root`].
    pub unsafe fn set(&self, object: usize) {
        self.slot().set(object);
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
        self.slot().set(VACANT);
    }
}

#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_root_new(object: Object) -> NonNull<Slot> {
    // SAFETY: neither is kept.
    unsafe { Thread::current().mutator() }.roots.borrow_mut().add(object)
}

#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_root_get(root: &Slot) -> Object {
    // SAFETY: C passes a handle that it has not freed.
    unsafe { Object::from_word(root.get()) }
}

#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_root_set(root: &Slot, object: Object) {
    root.set(object.word());
}

/// Does nothing with a null pointer.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
pub(crate) unsafe extern "C" fn mw_root_free(root: Option<&Slot>) {
    if let Some(root) = root {
        root.set(VACANT);
    }
}
