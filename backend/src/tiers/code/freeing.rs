//! Frees the code that is not in use.
//!
//! Any code can be made again, so none need be proved unreachable. Whenever the units have doubled,
//! each is unhooked. One that no call has hooked again by the next time, and that no frame returns
//! to, is freed. That takes what has been replaced, what ran once, and what nothing reaches.
//! Each mistake puts off the next time, so a large working set is not compiled again and again.

use super::Unit;
use crate::tiers::State;
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering;

const LEAST_UNITS: usize = 512;
const LEAST_UNITS_UNDER_STRESS: usize = 16;

impl State {
    /// This must run on the program's stack.
    pub(in crate::tiers) fn free_if_due(&mut self) {
        let least = if self.stress.is_some() { LEAST_UNITS_UNDER_STRESS } else { LEAST_UNITS };
        // A debugger may have a breakpoint in any code.
        if self.code.units.len() >= self.code.most_units.max(least) && !self.options.debug_info {
            let survivors = self.free_unused();
            self.code.most_units = self.code.units.len() + survivors.max(least) + self.code.regrets;
        }
    }

    /// Returns how many units have been in use for longer than the new ones.
    fn free_unused(&mut self) -> usize {
        let Some(running) = self.running_units() else { return self.code.units.len() };
        let is_current = |number: u32, unit: &Unit| {
            [&unit.routine.first, &unit.routine.optimised].iter().any(|it| it.get() == Some(number))
        };
        let is_dead = |number: &u32, unit: &mut Unit| {
            let is_used = std::mem::take(&mut unit.is_used) && is_current(*number, unit);
            !(is_used || running.contains(number) || unit.routine.coming.get() == Some(*number))
        };
        let dead: Vec<_> = self.code.units.extract_if(is_dead).collect();
        let (mut tables, count) = (FxHashSet::<usize>::default(), dead.len());
        for (number, unit) in &dead {
            let routine = &unit.routine;
            if routine.optimised.get() == Some(*number) {
                self.start_over(routine);
            }
            routine.was_freed.update(|it| it || routine.first.get() == Some(*number));
            for slot in [&routine.first, &routine.optimised] {
                slot.update(|it| it.filter(|it| it != number));
            }
            self.code.hook(routine, None);
            unit.flags.iter().for_each(|flags| flags.invalid.store(true, Ordering::Relaxed));
            tables.extend(unit.versions.iter().flat_map(|it| &it.call_sites));
        }
        self.runtime.remove_call_sites(|table| tables.contains(&table));
        let versions = dead.into_iter().flat_map(|(_, unit)| unit.versions);
        self.code.permanent.extend(versions.filter(|version| version.has_objects));
        self.code.units.values().for_each(|unit| self.code.hook(&unit.routine, None));
        self.profiles.retain(|_, profile| profile.strong_count() > 0);
        self.trace(format_args!("freed {count} units, and kept {}", self.code.units.len()));
        self.code.units.len().saturating_sub(count)
    }

    /// Those that a frame may return to, unless that cannot be told.
    fn running_units(&mut self) -> Option<FxHashSet<u32>> {
        let units = self.code.units.iter();
        let extents = units.flat_map(|(&number, it)| {
            it.versions.iter().map(move |it| (it.extent.clone(), number))
        });
        let mut extents: Vec<_> = extents.collect();
        extents.sort_unstable_by_key(|(extent, _)| extent.start);
        let mut running = FxHashSet::default();
        let is_known = self.runtime.scan_stacks(&mut |word| {
            let before = extents.partition_point(|(extent, _)| extent.start <= word).checked_sub(1);
            // A call that never returns may end the last function.
            running
                .extend(before.map(|it| &extents[it]).filter(|it| word <= it.0.end).map(|it| it.1));
        });
        is_known.then_some(running)
    }
}
