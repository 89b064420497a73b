//! One collection, from the roots to the free blocks.

use super::mark::{Marker, Tracer};
use super::policy::{Reason, Work};
use super::space::Space;
use super::{Heap, Local, end_of, ephemerons, parallel};
use crate::model::word::WATCHED;
use crate::object::{Object, WORD};
use crate::{classes::Record, coroutines::COST_BYTES, sys, views::View};
use alloc::vec::Vec;
use core::mem;

/// Fills what is freed under stress. It looks like an object and is no valid address or header.
const POISON: usize = 0xdead_bee8_dead_bee8_u64 as usize;
/// A mark stack that has grown beyond this many entries is given back.
const KEPT_STACK: usize = 16 << 10;
const WHOLE: core::ops::Range<usize> = 0..usize::MAX;

/// Those that the threads have.
#[derive(Default)]
pub(crate) struct Roots<'a> {
    /// Words that may be anything.
    pub ambiguous: Vec<&'a [usize]>,
    pub exact: Vec<Object>,
}

/// With those of the program.
type AllRoots<'a> = (Roots<'a>, &'a mut dyn Iterator<Item = Object>);

impl Heap {
    /// Returns whether the collection was a full one.
    ///
    /// # Safety
    /// The heap's terms hold, and all threads are retired. `local` is the caller's, and the others
    /// start afresh. Only the objects that the roots reach are used afterwards.
    pub unsafe fn collect(
        &mut self,
        local: &mut Local,
        records: &[Record],
        roots: AllRoots,
        reason: Reason,
    ) -> bool {
        // SAFETY: as the caller promises, and the steps come in the order that each asks for.
        unsafe {
            let began = sys::nanoseconds();
            let full = self.policy.choose_full(reason, &self.allocator.usage, &self.space);
            let stressed = self.policy.is_stressed();
            let at_risk = if stressed { self.objects_at_risk(records, full) } else { Vec::new() };

            self.resolve_ambiguous(records, &roots.0, full);
            let work = self.mark(records, roots, full);
            for object in
                at_risk.into_iter().filter(|&object| self.space.extent().is_unmarked(object))
            {
                object.fill(0, (end_of(records, object) - object.word()) / WORD, POISON);
            }

            let allocated = self.allocator.usage.bytes;
            self.policy.learn(full, &self.allocator.usage, &work, &self.space);
            if full {
                self.allocator.sweep_all(&mut self.space, (local, stressed));
                self.space.release(self.policy.bytes_to_keep(reason, allocated));
                self.space.shrink();
                self.allocator.is_thrifty = self.policy.is_short_of_room(reason, &self.space);
            } else {
                let room_to_spare = self.policy.has_room_to_spare(&self.space);
                self.allocator.sweep_young(&mut self.space, (local, stressed), room_to_spare);
            }
            self.statistics.count(full, allocated, work.marked_bytes, sys::nanoseconds() - began);
            full
        }
    }

    /// # Safety
    /// The heap's terms hold. The windows are closed.
    unsafe fn resolve_ambiguous(&mut self, records: &[Record], roots: &Roots, full: bool) {
        // SAFETY: as the caller promises, and the list has only traced blocks.
        unsafe {
            self.resolver.clear();
            let traced = self.registry.traced.iter().map(|block| block.traced_words());
            let coroutines = self.coroutines.due(full).iter().flat_map(|it| it.words());
            for words in traced.chain(coroutines).chain(roots.ambiguous.iter().copied()) {
                self.resolver.add(&self.space, words);
            }
            self.resolver.resolve(&self.space, records, &self.allocator.runs, full);
        }
    }

    /// # Safety
    /// The heap's terms hold. The ambiguous roots are resolved.
    unsafe fn mark(&mut self, records: &[Record], (roots, more): AllRoots, full: bool) -> Work {
        // SAFETY: as the caller promises. What is remembered is not immediate, and its cards are covered.
        unsafe {
            let Self { space, remembered, registry, coroutines, .. } = self;
            remembered.root_constants();
            let extent = space.extent();
            let tracer = Tracer { extent, records, resolver: &self.resolver };
            let mut marker = Marker::new(tracer, mem::take(&mut self.mark_stack));
            if full {
                space.marked_ranges().for_each(|words| extent.marks.clear(words));
                remembered.forget_cards(extent.marks);
                remembered.constants.iter().for_each(|&object| marker.visit_slots(object, WHOLE));
            } else {
                // No object has been scanned yet, so these are the old ones.
                let is_old = |object: Object| object.has_flag(WATCHED);
                let blocks = registry.traced.iter().filter(|&&block| is_old(block));
                let resumed = coroutines.due(false).iter().filter(|it| is_old(it.object()));
                for words in
                    blocks.map(|it| it.traced_words()).chain(resumed.flat_map(|it| it.words()))
                {
                    marker.visit_ambiguous(words);
                }
                if registry.has_ephemerons() {
                    ephemerons::mark_new_values(&remembered.objects, &mut marker);
                }
            }
            for object in remembered.objects.drain(..) {
                object.set_flag(WATCHED, true);
                if !full {
                    marker.visit_slots(object, WHOLE);
                }
            }
            remembered.visit_cards(&mut marker);
            roots.ambiguous.into_iter().for_each(|words| marker.visit_ambiguous(words));
            marker.visit_all(&roots.exact);
            more.for_each(|object| marker.visit(object));
            registry.mark_roots(&mut marker, full);
            parallel::finish(&mut marker, self.threads);
            registry.finish_marking(&mut marker, extent, full);

            let work = Work {
                marked_bytes: marker.marked_words * WORD,
                stack_bytes: coroutines.sweep(extent, full) * COST_BYTES,
                root_bytes: marker.root_words * WORD,
            };
            self.mark_stack = marker.unscanned.objects;
            if full {
                self.mark_stack.shrink_to(KEPT_STACK);
            }
            work
        }
    }

    /// Every object that this collection could free.
    ///
    /// # Safety
    /// The heap's terms hold.
    unsafe fn objects_at_risk(&self, records: &[Record], full: bool) -> Vec<Object> {
        // SAFETY: in a run, one object starts where another ends.
        unsafe {
            let mut objects = if full { old_objects(&self.space) } else { Vec::new() };
            for run in &self.allocator.runs {
                let mut next = run.start;
                while next < run.end {
                    objects.push(Object::from_word(next));
                    next = end_of(records, Object::from_word(next));
                }
            }
            objects
        }
    }
}

fn old_objects(space: &Space) -> Vec<Object> {
    // SAFETY: the tables cover these ranges.
    let indices =
        space.marked_ranges().flat_map(|words| unsafe { space.extent().marks.ones(words) });
    // A mark inside a large object stands for a slot that was written.
    let start =
        |index| space.old_object_before(index * WORD).filter(|it| it.word() == index * WORD);
    indices.filter_map(start).collect()
}
