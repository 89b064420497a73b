//! Objects that the collector treats specially: pinned, immortal, weak, finalisable and traced,
//! and ephemerons.

use super::{Heap, ephemerons, mark::Marker, space::Extent, tables::Block};
use crate::model::field;
use crate::object::Object;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::mem;

/// A list of which a minor collection needs only the entries added since the last collection.
#[derive(Default)]
struct Aging {
    objects: Vec<Object>,
    old: usize,
}

impl Aging {
    fn due(&self, full: bool) -> &[Object] {
        &self.objects[if full { 0 } else { self.old }..]
    }

    /// Filters the entries that are due, after which all are old.
    fn retain(&mut self, full: bool, mut keep: impl FnMut(Object) -> bool) {
        let start = if full { 0 } else { self.old };
        self.objects.extract_if(start.., |&mut object| !keep(object)).for_each(drop);
        self.old = self.objects.len();
    }
}

#[derive(Default)]
pub(super) struct Registry {
    immortal: Aging,
    /// How often each old object is pinned, and each young one.
    pins: [BTreeMap<Object, usize>; 2],
    /// A target is never younger than its reference.
    weak: Aging,
    /// Those that are not broken.
    ephemerons: Aging,
    finalisable: Aging,
    unreachable: VecDeque<Object>,
    /// They have no barrier, so every collection reads them all.
    pub traced: Vec<Object>,
}

impl Heap {
    pub fn keep_for_ever(&mut self, object: Object) {
        self.registry.immortal.objects.push(object);
    }

    /// # Safety
    /// It is a new weak reference.
    pub unsafe fn add_weak(&mut self, weak: Object) {
        self.registry.weak.objects.push(weak);
    }

    /// # Safety
    /// It is a new ephemeron.
    pub unsafe fn add_ephemeron(&mut self, ephemeron: Object) {
        self.registry.ephemerons.objects.push(ephemeron);
    }

    /// # Safety
    /// It is a new traced block.
    pub unsafe fn add_traced(&mut self, block: Object) {
        self.registry.traced.push(block);
    }

    pub fn add_finalisable(&mut self, object: Object) {
        if self.space.block_of(object) != Block::Foreign {
            self.registry.finalisable.objects.push(object);
        }
    }

    pub fn next_finalisable(&mut self) -> Option<Object> {
        self.registry.unreachable.pop_front()
    }

    fn pins_for(&mut self, object: Object) -> &mut BTreeMap<Object, usize> {
        &mut self.registry.pins[usize::from(self.space.extent().is_unmarked(object))]
    }

    pub fn pin(&mut self, object: Object) {
        *self.pins_for(object).entry(object).or_default() += 1;
    }

    pub fn unpin(&mut self, object: Object) {
        let pins = self.pins_for(object);
        match pins.get_mut(&object) {
            Some(1) => _ = pins.remove(&object),
            Some(count) => *count -= 1,
            None => {}
        }
    }
}

impl Registry {
    pub fn has_ephemerons(&self) -> bool {
        !self.ephemerons.objects.is_empty()
    }

    pub fn mark_roots(&mut self, marker: &mut Marker, full: bool) {
        marker.visit_all(self.immortal.due(full));
        self.immortal.old = self.immortal.objects.len();
        let [old_pins, young_pins] = &mut self.pins;
        for (object, count) in mem::take(young_pins) {
            marker.visit(object);
            old_pins.insert(object, count);
        }
        if full {
            old_pins.keys().chain(&self.unreachable).for_each(|&object| marker.visit(object));
        }
    }

    /// Runs once all that the roots reach without ephemerons is marked. Ephemerons are broken and
    /// weak references cleared first, so none leads to an object that waits for finalisation.
    ///
    /// # Safety
    /// That is so, and the marker and the extent are this heap's.
    pub unsafe fn finish_marking(&mut self, marker: &mut Marker, extent: Extent, full: bool) {
        // SAFETY: as the caller promises, and each list has only objects of its own class.
        unsafe {
            let due = self.ephemerons.due(full);
            ephemerons::finish(due, marker, extent);
            due.iter().for_each(|&ephemeron| ephemerons::break_if_dead(ephemeron, extent));
            for weak in self.weak.due(full).iter().filter(|weak| extent.is_unmarked(weak.first())) {
                if weak.first().is_boxed_number() {
                    marker.mark(weak.first());
                } else {
                    weak.put(field::FIRST as usize, Object::FALSE);
                }
            }
            let waiting = self.unreachable.len();
            self.finalisable.retain(full, |object| {
                let is_dead = extent.is_unmarked(object);
                self.unreachable.extend(is_dead.then_some(object));
                !is_dead
            });
            self.unreachable.range(waiting..).for_each(|&object| marker.visit(object));
            if due.is_empty() {
                marker.finish();
            } else {
                ephemerons::finish(&[], marker, extent);
            }
            self.ephemerons
                .retain(full, |it| !extent.is_unmarked(it) && !ephemerons::is_broken(it));
            self.weak.retain(full, |weak| !extent.is_unmarked(weak) && weak.first().is_pointer());
            self.traced.retain(|&block| !extent.is_unmarked(block));
        }
    }
}
