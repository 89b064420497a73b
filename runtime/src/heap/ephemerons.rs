//! Marking the values of ephemerons, in time linear in their number.
//!
//! The marker takes both fields of an ephemeron for raw words. What only values reach is marked
//! here afterwards, one object at a time, so the collector's inner loop knows nothing of them.

use super::{mark::Marker, space::Extent};
use crate::model::{Builtin, word::STATIC};
use crate::object::{Object, field_of};
use alloc::vec::Vec;

const KEY: usize = field_of(Builtin::Ephemeron, "key");
const VALUE: usize = field_of(Builtin::Ephemeron, "value");
const BROKEN: usize = 0;

/// The live ephemerons whose keys are not marked yet.
///
/// Those of one key form a list that starts in the key's header, which holds an index beside
/// `STATIC`, a flag that no object in the heap has. The last entry has the true header.
#[derive(Default)]
struct Waiting(Vec<(Object, usize)>);

impl Waiting {
    const INDEX_SHIFT: u32 = STATIC.ilog2() + 1;

    /// # Safety
    /// The key is in the heap.
    unsafe fn is_awaited(key: Object) -> bool {
        // SAFETY: as the caller promises.
        unsafe { key.has_flag(STATIC) }
    }

    /// # Safety
    /// The key is in the heap, and nothing reads its class until its header is back.
    unsafe fn add(&mut self, key: Object, ephemeron: Object) {
        // SAFETY: as the caller promises.
        unsafe {
            let link = self.0.len() << Self::INDEX_SHIFT | usize::from(STATIC);
            self.0.push((ephemeron, key.get_word(0)));
            key.put_word(0, link);
        }
    }

    /// Takes one of the ephemerons that wait for `key`. After the last, its header is back.
    ///
    /// # Safety
    /// The key is in the heap, and waits in no other list.
    unsafe fn take(&self, key: Object) -> Option<Object> {
        // SAFETY: as the caller promises.
        unsafe {
            Self::is_awaited(key).then(|| {
                let (ephemeron, next) = self.0[key.get_word(0) >> Self::INDEX_SHIFT];
                key.put_word(0, next);
                ephemeron
            })
        }
    }

    /// Marks the value of a live ephemeron, now or when its key is marked.
    ///
    /// # Safety
    /// It is an ephemeron that is not broken, and no awaited key is scanned before it is taken.
    unsafe fn consider(&mut self, ephemeron: Object, marker: &mut Marker, extent: Extent) {
        // SAFETY: as the caller promises, and an unmarked key is in the heap.
        unsafe {
            let key = ephemeron.get(KEY);
            if extent.is_unmarked(key) && (Self::is_awaited(key) || !key.is_boxed_number()) {
                return self.add(key, ephemeron);
            }
            marker.mark(key);
            marker.mark(ephemeron.get(VALUE));
        }
    }
}

/// Like [`Marker::finish`], and also through the values of live keys. `known` has every ephemeron
/// that is marked already and whose value may not be.
///
/// # Safety
/// `known` has only ephemerons that are not broken, and the extent is the marker's.
pub(super) unsafe fn finish(known: &[Object], marker: &mut Marker, extent: Extent) {
    // SAFETY: each object gets its header back before it is scanned, and the rest at the end.
    unsafe {
        let mut waiting = Waiting::default();
        for &ephemeron in known.iter().filter(|&&ephemeron| !extent.is_unmarked(ephemeron)) {
            waiting.consider(ephemeron, marker, extent);
        }
        while let Some(object) = marker.next_unscanned() {
            while let Some(ephemeron) = waiting.take(object) {
                marker.mark(ephemeron.get(VALUE));
            }
            marker.scan(object);
            if object.header_class() == Builtin::Ephemeron.id() {
                waiting.consider(object, marker, extent);
            }
        }
        for (ephemeron, _) in &waiting.0 {
            while waiting.take(ephemeron.get(KEY)).is_some() {}
        }
    }
}

/// Marks the values of the old ephemerons among `written`. A key is never younger than its
/// ephemeron, so for a minor collection theirs are alive.
pub(super) fn mark_new_values(written: &[Object], marker: &mut Marker) {
    for ephemeron in written.iter().filter(|object| object.is(Builtin::Ephemeron)) {
        // SAFETY: an ephemeron has a value, which its key keeps alive.
        marker.visit(unsafe { ephemeron.get(VALUE) });
    }
}

/// # Safety
/// It is an ephemeron that is not broken, and all that is reachable is marked.
pub(super) unsafe fn break_if_dead(ephemeron: Object, extent: Extent) {
    // SAFETY: as the caller promises.
    unsafe {
        let key = ephemeron.get(KEY);
        if extent.is_unmarked(key) && !key.is_boxed_number() {
            ephemeron.put_word(KEY, BROKEN);
            ephemeron.put(VALUE, Object::FALSE);
        }
    }
}

/// # Safety
/// It is an ephemeron.
pub(super) unsafe fn is_broken(ephemeron: Object) -> bool {
    // SAFETY: as the caller promises.
    unsafe { ephemeron.get_word(KEY) == BROKEN }
}
