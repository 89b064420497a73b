//! Simplifies each reachable function with the types that are known, callees first.
//!
//! One walk over a body folds, shares, resolves calls and inlines. Each of those feeds the others,
//! so the walk repeats until nothing changes.
//!
//! A round has a [budget] for growth, which the hottest functions get first.

mod budget;
mod calls;
mod clones;
mod decision;
mod dispatch;
mod dispatchers;
mod exits;
mod fold;
mod groups;
mod guards;
mod inline;
mod plans;
mod recursion;
mod rewrite;
mod sealed;
mod summary;

pub(super) use guards::is_fallback;

use super::{
    global::reachability::Search,
    local::{dead_code, multiple_values, scalar_replacement, simplify_cfg, tail_recursion, tries},
    program::Program,
    types::{Analysis, Facts, Key, Many, Universe},
    writer::Writer,
};
use crate::{
    FuncId,
    ir::{Block, Body, Cfg, TerminatorKind},
};
use budget::Budget;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use summary::Summary;

/// How many walks one body gets.
const MOST_WALKS: usize = 16;
/// How deeply the simplification of callees nests. Deeper ones wait, and are not inlined.
const DEEPEST: usize = 32;

/// How far a round goes. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Goal {
    /// Resolve the generic calls that have one possible method.
    Resolve,
    /// Turn the others into class tests.
    Split,
    /// Inline recursive functions, or their base cases, into themselves.
    Unroll,
}

#[derive(Clone, Default)]
enum Progress {
    #[default]
    Waiting,
    Active,
    Done(Rc<Summary>),
}

struct Simplifier<'p, 's> {
    program: &'p mut Program<'s>,
    facts: Facts,
    universe: Rc<Universe>,
    goal: Goal,
    progress: SecondaryMap<FuncId, Progress>,
    depth: usize,
    budget: Budget,
    // A function that a round makes is right only for the calls that this round's facts cover,
    // so none is reused by a later round.
    clones: clones::Clones,
    plans: plans::Plans,
    dispatch: dispatchers::Made,
    local_blocks: FxHashMap<FuncId, FuncId>,
}

/// Runs one round, and prunes what it made unreachable.
pub(super) fn run(program: &mut Program, facts: Facts, goal: Goal) {
    let (budget, entitled) = Budget::new(program);
    let mut search = Search::new(program);
    let mut simplifier = Simplifier {
        program,
        universe: facts.universe.clone(),
        facts,
        goal,
        progress: SecondaryMap::new(),
        depth: 0,
        budget,
        clones: clones::Clones::default(),
        plans: plans::Plans::default(),
        dispatch: dispatchers::Made::default(),
        local_blocks: FxHashMap::default(),
    };
    for function in entitled {
        if simplifier.budget.is_left_for(function) {
            simplifier.simplify(function);
        }
    }
    while let Some(function) = search.next(simplifier.program) {
        simplifier.simplify(function);
        search.scan(simplifier.program, function);
    }
    search.finish(simplifier.program);
}

/// A function that no call reaches may still be an object, so it keeps a body.
pub(super) fn empty_if_dead(program: &mut Program, facts: &Facts, function: FuncId) {
    let data = &mut program.module.functions[function];
    if data.body.is_some() && !facts.may_run(function) {
        let mut body = Body::new(data.parameter_types());
        body.blocks[Block::ENTRY].terminator.kind = TerminatorKind::Unreachable;
        data.body = Some(body);
    }
}

impl Simplifier<'_, '_> {
    fn analysis(&mut self) -> Analysis<'_> {
        let Program { module, hierarchy, .. } = &*self.program;
        Analysis { module, hierarchy, facts: &mut self.facts }
    }

    /// Simplifies `function` if that is still to do, and returns its summary if it is done.
    fn simplify(&mut self, function: FuncId) -> Option<Rc<Summary>> {
        match &self.progress[function] {
            Progress::Done(summary) => return Some(summary.clone()),
            Progress::Waiting if self.depth < DEEPEST => {}
            _ => return None,
        }
        empty_if_dead(self.program, &self.facts, function);
        // The module keeps the old body meanwhile, for recursive calls to clone.
        let mut writer = Writer::new(self.program.module.functions[function].body.clone()?);
        self.progress[function] = Progress::Active;
        self.depth += 1;
        let mut returns = self.iterate(function, &mut writer);
        let size = writer.body.size();
        let unrolls = self.goal == Goal::Unroll && self.budget.allows_unrolling(function);
        if unrolls && recursion::run(self.program, function, &mut writer) {
            self.budget.spend(writer.body.size().saturating_sub(size));
            simplify_cfg::renumber_blocks(&mut writer.body);
            tries::tighten(&self.program.module, &mut writer);
            returns = self.iterate(function, &mut writer);
        }
        self.depth -= 1;
        let summary = Rc::new(Summary::new(self, function, &writer.body, !returns.is_never()));
        self.facts.set_many(Key::Results(function), returns);
        self.program.module.functions[function].body = Some(writer.body);
        self.progress[function] = Progress::Done(summary.clone());
        Some(summary)
    }

    /// How far inlining may take a function in this round. A loop makes the calls that it inlines
    /// hot in turn, so it would fill any limit that grew with it.
    fn size_limit(&mut self, function: FuncId, size: usize) -> usize {
        let first = *self.program.first_sizes[function].get_or_insert(size);
        let floor = if self.dispatch.is_dispatcher(function) { 400 } else { 2000 };
        (floor + 8 * size).min(4000 + 32 * first).max(size + size / 16 + 200)
    }

    /// Rewrites a body until nothing changes, and returns the types of its results.
    fn iterate(&mut self, function: FuncId, writer: &mut Writer) -> Many {
        let size_limit = self.size_limit(function, writer.body.size());
        let mut returns = Many::never();
        simplify_cfg::renumber_blocks(&mut writer.body);
        for _ in 0..MOST_WALKS {
            let cfg = Cfg::new(&writer.body);
            let typing = self.analysis().type_body(function, &writer.body, &cfg);
            let size = writer.body.size();
            let (mut changed, charged) =
                rewrite::run(self, function, writer, &cfg, &typing, size_limit);
            simplify_cfg::renumber_blocks(&mut writer.body);
            if tries::tighten(&self.program.module, writer) {
                simplify_cfg::renumber_blocks(&mut writer.body);
                changed = true;
            }
            changed |= multiple_values::run(writer, |local| typing.values.get(&local)?.count());
            changed |= tail_recursion::run(&mut writer.body, function);
            changed |= dead_code::run(&self.program.module, &mut writer.body);
            changed |= simplify_cfg::run(&mut writer.body);
            if scalar_replacement::run(self.program, &mut writer.body) {
                simplify_cfg::renumber_blocks(&mut writer.body);
                changed = true;
            }
            // What was inlined has been charged in full, but much of it is gone again.
            self.budget.refund(size + charged);
            self.budget.spend(writer.body.size());
            returns = typing.returns;
            if !changed {
                break;
            }
            simplify_cfg::renumber_locals(&mut writer.body);
        }
        returns
    }

    /// A copy of `original` that starts with what is known about it.
    fn copy(&mut self, original: FuncId) -> FuncId {
        empty_if_dead(self.program, &self.facts, original);
        let copy = self.program.copy_function(original);
        self.budget.standings[copy] = self.budget.standings[original];
        for index in 0..self.program.module.functions[original].parameter_types().count() as u32 {
            let ty = self.facts.get(Key::Parameter(original, index));
            self.facts.set(Key::Parameter(copy, index), ty);
        }
        let results = self.facts.get_many(Key::Results(original));
        self.facts.set_many(Key::Results(copy), results);
        copy
    }
}
