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
const BROKEN: Object = Object(0);

/// The live ephemerons whose keys are not marked yet.
///
/// Those of one key form a list that starts in the key's header, which holds an index beside
/// `STATIC`, a flag that no object in the heap has. The last entry has the true header.
#[derive(Default)]
struct Waiting(Vec<(Object, Object)>);

impl Waiting {
    const INDEX_SHIFT: u32 = STATIC.ilog2() + 1;

    fn is_awaited(key: Object) -> bool {
        key.has_flag(STATIC)
    }

    fn add(&mut self, key: Object, ephemeron: Object) {
        let link = Object(self.0.len() << Self::INDEX_SHIFT | usize::from(STATIC));
        self.0.push((ephemeron, key.get(0)));
        key.put(0, link);
    }

    /// Takes one of the ephemerons that wait for `key`. After the last, its header is back.
    fn take(&self, key: Object) -> Option<Object> {
        Self::is_awaited(key).then(|| {
            let (ephemeron, next) = self.0[key.get(0).0 >> Self::INDEX_SHIFT];
            key.put(0, next);
            ephemeron
        })
    }

    /// Marks the value of a live ephemeron, now or when its key is marked.
    fn consider(&mut self, ephemeron: Object, marker: &mut Marker, extent: Extent) {
        let key = ephemeron.get(KEY);
        if extent.is_unmarked(key) && (Self::is_awaited(key) || !key.is_boxed_number()) {
            return self.add(key, ephemeron);
        }
        marker.mark(key);
        marker.mark(ephemeron.get(VALUE));
    }
}

/// Like [`Marker::finish`], and also through the values of live keys. `known` has every ephemeron
/// that is marked already and whose value may not be.
pub(super) fn finish(known: &[Object], marker: &mut Marker, extent: Extent) {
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

/// Marks the values of the old ephemerons among `written`. A key is never younger than its
/// ephemeron, so for a minor collection theirs are alive.
pub(super) fn mark_new_values(written: &[Object], marker: &mut Marker) {
    for ephemeron in written.iter().filter(|object| object.is(Builtin::Ephemeron)) {
        marker.visit(ephemeron.get(VALUE));
    }
}

pub(super) fn break_if_dead(ephemeron: Object, extent: Extent) {
    let key = ephemeron.get(KEY);
    if extent.is_unmarked(key) && !key.is_boxed_number() {
        ephemeron.put(KEY, BROKEN);
        ephemeron.put(VALUE, Object::FALSE);
    }
}

pub(super) fn is_broken(ephemeron: Object) -> bool {
    ephemeron.get(KEY) == BROKEN
}
