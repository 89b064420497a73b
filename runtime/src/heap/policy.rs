//! When to collect, and how much.

use super::{allocate::Usage, holes::MIN_HOLE_BYTES, space::Space};
use crate::{coroutines::COST_BYTES, object::scatter};

/// The nursery while little survives, small enough to stay in the cache.
const MIN_NURSERY: usize = 1 << 20;
const NURSERY_PER_THREAD: usize = 2 << 20;
/// The least that the heap may take beyond what is live, for the nursery and for old garbage.
const MIN_HEADROOM: usize = 24 << 20;
/// Each of so many threads that allocate gets that, since each has work under way that survives.
const MAX_HEADROOMS: usize = 8;
/// The nursery grows while a collection reads more than this share of it, and shrinks while it
/// reads less than the second.
const GROW_ABOVE: usize = 64;
const SHRINK_BELOW: usize = 512;
/// To bound the pauses, it grows only while less than this survives, and shrinks at four times that.
const MAX_SURVIVING: usize = 16 << 20;
/// Old garbage is found at the latest after allocating this many times the old objects' size.
const MAX_TURNOVER: u64 = 256;
/// Finding a hole takes about as long as marking this many bytes.
const HOLE_COST_BYTES: usize = 256;
/// Under stress, a collection's share of full ones marks about this many bytes.
const STRESS_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    /// The nursery is used up.
    Due,
    /// An allocation has failed.
    NoRoom,
    AskedForYoung,
    AskedForAll,
}

/// What a collection has read.
pub(super) struct Work {
    pub marked_bytes: usize,
    pub root_bytes: usize,
    /// What the stacks of the coroutines that it has kept count for.
    pub stack_bytes: usize,
}

pub(super) struct Policy {
    stress: usize,
    nursery: usize,
    /// What the last full collection read.
    live: usize,
    /// These count from that collection.
    promoted: usize,
    allocated: u64,
    holes: usize,
    collections: u64,
    /// How many have allocated in the last cycle.
    threads: usize,
}

impl Policy {
    pub fn new(stress: usize) -> Self {
        Self {
            stress,
            nursery: MIN_NURSERY,
            live: 0,
            promoted: 0,
            allocated: 0,
            holes: 0,
            collections: 0,
            threads: 1,
        }
    }

    pub fn is_stressed(&self) -> bool {
        self.stress != 0
    }

    /// A run takes room in a list, so a tiny one counts for more. Under stress each allocation is one.
    #[inline]
    pub fn is_due(&self, usage: &Usage) -> bool {
        usage.bytes.max(usage.runs * MIN_HOLE_BYTES) + usage.stacks * COST_BYTES >= self.nursery
            || usage.runs > self.stress.wrapping_sub(1)
    }

    fn usual_headroom(&self) -> usize {
        self.live.max(MIN_HEADROOM * self.threads.clamp(1, MAX_HEADROOMS))
    }

    fn headroom(&self, space: &Space) -> usize {
        let below_limit = space.limit_bytes().saturating_sub(self.live);
        self.usual_headroom().min(below_limit.max(MIN_NURSERY))
    }

    /// Whether the heap may take new blocks in place of badly broken ones.
    pub fn has_room_to_spare(&self, space: &Space) -> bool {
        space.used_bytes() < self.live + self.headroom(space)
    }

    /// Whether a full collection has left so few blocks that the smallest holes must be filled.
    pub fn is_short_of_room(&self, reason: Reason, space: &Space) -> bool {
        reason == Reason::NoRoom
            || space.used_bytes() + self.headroom(space) / 2 > space.limit_bytes()
    }

    pub fn choose_full(&self, reason: Reason, usage: &Usage, space: &Space) -> bool {
        let old = self.live + self.promoted;
        match reason {
            Reason::AskedForYoung => false,
            Reason::AskedForAll => true,
            // After a minor collection nothing is young, so a second try is always full.
            Reason::NoRoom => self.promoted >= usage.bytes,
            Reason::Due => {
                let is_broken_up =
                    !self.has_room_to_spare(space) && self.holes > old / HOLE_COST_BYTES;
                // By chance, so that no loop of the program keeps in step with it.
                let is_drawn = || scatter(self.collections).is_multiple_of(2 + old / STRESS_BYTES);
                self.promoted > self.headroom(space) / 3 * 2
                    || self.allocated > MAX_TURNOVER * old.max(MIN_NURSERY) as u64
                    || is_broken_up
                    || (self.is_stressed() && is_drawn())
            }
        }
    }

    pub fn learn(&mut self, full: bool, usage: &Usage, work: &Work, space: &Space) {
        (self.collections, self.threads) = (self.collections + 1, usage.threads);
        let read = work.marked_bytes + work.root_bytes;
        if full {
            (self.live, self.promoted, self.allocated, self.holes) =
                (read + work.stack_bytes, 0, 0, 0);
        } else {
            self.promoted += work.marked_bytes + work.stack_bytes;
            self.allocated += usage.bytes as u64;
            self.holes += usage.holes;
            if work.marked_bytes > 4 * MAX_SURVIVING {
                self.nursery /= 2;
            } else if read > self.nursery / GROW_ABOVE && work.marked_bytes < MAX_SURVIVING {
                self.nursery = self.nursery.saturating_mul(2);
            } else if read < self.nursery / SHRINK_BELOW {
                self.nursery -= self.nursery / 4;
            }
        }
        // A deep stack is read by every collection, so it earns a nursery in proportion.
        let room = self.headroom(space).saturating_sub(self.promoted).max(work.root_bytes);
        // Each thread has a cache of its own, and makes a collection slower to start.
        let least = if usage.threads > 1 { usage.threads * NURSERY_PER_THREAD } else { 0 };
        self.nursery = self.nursery.max(least).min(room).max(MIN_NURSERY);
    }

    /// How much free memory is worth keeping after a full collection, given how much the last
    /// cycle allocated.
    pub fn bytes_to_keep(&self, reason: Reason, allocated: usize) -> usize {
        match reason {
            Reason::AskedForAll => MIN_NURSERY,
            _ => self.usual_headroom().max(allocated.saturating_mul(2)),
        }
    }
}
