//! A generational heap whose objects never move.
//!
//! An object is old once its bit in the mark bitmap is set, and only a full collection clears
//! bits. New objects are bumped into the holes between old ones, so nothing is ever swept object
//! by object.
//!
//! The unsafe functions here share some conditions, called *the heap's terms*: the windows, the
//! class records and the other parts that they are given all belong to one heap, and each run of
//! that heap is filled with objects from end to end by the time of the next collection.

mod allocate;
mod barrier;
mod bitmap;
mod collect;
mod conservative;
mod coroutines;
mod ephemerons;
mod holes;
mod limit;
mod mark;
mod parallel;
mod policy;
mod registry;
mod segments;
mod space;
mod statistics;
mod stock;
mod tables;
mod worklist;

pub(crate) use allocate::{Local, Window};
pub(crate) use collect::Roots;
pub(crate) use policy::Reason;
pub use statistics::Statistics;

use crate::classes::Record;
use crate::object::{Object, WORD};
use crate::{Settings, sys};
use alloc::vec::Vec;

pub(crate) struct Heap {
    /// First, since dropping them reads objects.
    coroutines: coroutines::Coroutines,
    space: space::Space,
    allocator: allocate::Allocator,
    remembered: barrier::Remembered,
    registry: registry::Registry,
    policy: policy::Policy,
    statistics: Statistics,
    /// How many threads may mark, if the settings say.
    threads: Option<usize>,
    /// These two are kept between collections only for their capacity.
    resolver: conservative::Resolver,
    mark_stack: Vec<Object>,
}

impl Heap {
    /// Takes no memory until the first allocation.
    pub fn new(settings: Settings) -> Self {
        Self {
            space: space::Space::new(settings.max_heap),
            allocator: allocate::Allocator::default(),
            remembered: barrier::Remembered::default(),
            registry: registry::Registry::default(),
            coroutines: coroutines::Coroutines::new(settings.coroutine_stack),
            policy: policy::Policy::new(settings.stress),
            statistics: Statistics::default(),
            threads: settings.gc_threads,
            resolver: conservative::Resolver::default(),
            mark_stack: Vec::new(),
        }
    }

    /// Whether the nursery is used up.
    #[inline]
    pub fn is_due(&self) -> bool {
        self.policy.is_due(&self.allocator.usage)
    }

    /// `unused` is the room that is left in all windows.
    pub fn statistics(&self, unused: usize) -> Statistics {
        let recent = self.allocator.usage.bytes - unused;
        Statistics {
            allocated_bytes: self.statistics.allocated_bytes + recent as u64,
            peak_bytes: self.space.peak_bytes() as u64,
            heap_bytes: self.space.used_bytes() as u64,
            ..self.statistics
        }
    }
}

/// The record of an object.
///
/// # Safety
/// It is not immediate.
#[inline]
unsafe fn record_of(records: &[Record], object: Object) -> &Record {
    // SAFETY: as the caller promises.
    match records.get(unsafe { object.header_class() } as usize) {
        Some(record) if record.fixed_words() != 0 => record,
        _ => sys::fatal("the heap is corrupt: an object has no valid header"),
    }
}

/// The address just past an object.
///
/// # Safety
/// It is not immediate, and the records are those of its heap.
#[inline]
unsafe fn end_of(records: &[Record], object: Object) -> usize {
    // SAFETY: as the caller promises.
    object.word() + unsafe { record_of(records, object).words_of(object) } * WORD
}
