//! Chooses among many types by an object's class.

use super::{
    class_sets::{Subject, Wanted},
    classes::FIXED_IDS,
    type_tests::Arms,
};
use crate::{
    Builtin, ConstId,
    low::Block,
    lower::code::{Code, Odds},
};
use milkwood_primitives::emitter::Val;
use rustc_hash::FxHashSet;

const MOST_TARGETS: usize = 16;
const MOST_HALVINGS: u32 = 2;

impl<'c> Code<'_, 'c> {
    /// Goes to the block of the first type that `object` belongs to. Ends the block.
    pub fn match_classes(
        &mut self,
        object: Val,
        cases: &[(ConstId, Block)],
        otherwise: Block,
        subject: Subject,
        odds: Odds,
    ) {
        if let &[(ty, yes)] = cases {
            return self.test_type(object, ty, subject, Arms { yes, no: otherwise, odds });
        }
        let mut possible = self.unit.possible(subject);
        let (mut tagged, mut switch, mut open) = (Vec::new(), Vec::new(), Vec::new());
        let (mut seen, mut leading) = (FxHashSet::default(), true);
        for (index, &(ty, block)) in cases.iter().enumerate() {
            let plan = self.unit.plan(Wanted::Type(ty), subject);
            let immediate: Vec<_> =
                possible.immediate.extract_if(.., |id| plan.immediate.contains(id)).collect();
            leading &= !immediate.is_empty();
            if leading {
                let holds = self.is_immediate_of(object, &immediate, &possible.immediate);
                // A part knows too little to prefer one case, but any is likelier than none.
                let favourite = if self.unit.module.open.is_some() { cases.len() - 1 } else { 0 };
                self.jump_if(holds, if index == favourite { odds } else { Odds::Unknown }, block);
            } else if !immediate.is_empty() {
                tagged.push((immediate, block));
            }
            let on_heap = plan.on_heap.iter().copied();
            switch.extend(on_heap.filter(|&id| seen.insert(id)).map(|id| (id, block)));
            open.extend(plan.open.iter().map(|&class| (class, block)));
        }
        if !tagged.is_empty() || !possible.immediate.is_empty() {
            let is_pointer = self.is_on_heap(object);
            let is_tagged = self.not(is_pointer);
            self.when(is_tagged, Odds::Unknown, |code| {
                for (ids, block) in &tagged {
                    let holds =
                        code.is_immediate_of(object, ids, &[Builtin::UnicodeCharacter.id()]);
                    code.jump_if(holds, Odds::Unknown, *block);
                }
                code.jump(otherwise);
            });
        }
        let is_exhaustive = possible.is_covered_by(switch.len());
        let default = switch.last().filter(|_| is_exhaustive).map_or(otherwise, |&(_, last)| last);
        let routes_last = self.unit.module.is_resident() && !open.is_empty();
        switch.retain(|&(_, block)| block != default || routes_last);
        if switch.is_empty() && open.is_empty() {
            return self.jump(default);
        }
        let mut id = self.header_class_id(object);
        switch.sort_by_key(|&(id, _)| id);
        if routes_last {
            let unlisted = self.block("unlisted");
            self.switch_on_id(id, &switch, unlisted, MOST_HALVINGS);
            self.start(unlisted);
            self.route_new_classes(id, &open, otherwise);
            return self.jump(otherwise);
        }
        if !open.is_empty() || switch.iter().any(|&(id, _)| id >= FIXED_IDS) {
            id = self.route_new_classes(id, &open, otherwise);
        }
        self.switch_on_id(id, &switch, default, MOST_HALVINGS);
    }

    /// A processor predicts only so many targets of one jump, so a large table is cut up.
    fn switch_on_id(&mut self, id: Val, cases: &[(u32, Block)], default: Block, halvings: u32) {
        if halvings == 0 || cases.chunk_by(|a, b| a.1 == b.1).count() <= MOST_TARGETS {
            let cases: Vec<_> = cases.iter().map(|&(id, to)| (id.into(), to)).collect();
            return self.builder.switch(id, &cases, default);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let halves = [(self.block("low"), low), (self.block("high"), high)];
        let is_low = self.unsigned_less(id, high[0].0);
        self.fork(is_low, Odds::Unknown, halves[0].0, halves[1].0);
        for (block, cases) in halves {
            self.start(block);
            self.switch_on_id(id, cases, default, halvings - 1);
        }
    }
}
