//! The second tier: bodies with guards for what their profiles suggest, and without what never ran.
//!
//! That is all the optimiser is told. It then finds types as it does from any other test.

mod callees;
mod computed_calls;
mod guards;
mod polls;

pub(in crate::tiers) use polls::Polls;

use super::{
    Unit, cuts,
    liveness::{Cut, Liveness},
};
use crate::{
    ConstId, FuncId, VarId,
    ir::{Alarm, Block, Body, Edge, Inst, Local, Op, Terminator, TerminatorKind},
    optimise::Writer,
    tiers::{
        State,
        assumptions::{Assumption, Value},
        code::routines::Start,
        profile::{self, Profile, Site},
    },
};
use callees::Callees;
use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// After this many, the guards of a site give way to the general code.
pub(in crate::tiers) const MOST_STRIKES: u32 = 3;
/// A branch that goes one way this many times as often as the other is laid out for that.
const LOPSIDED: u32 = 16;

/// What a unit rests on, beside its code.
#[derive(Default)]
pub(in crate::tiers) struct Speculation {
    pub assumptions: Vec<Assumption>,
    pub profiles: Vec<Rc<Profile>>,
}

struct Speculator<'a> {
    state: &'a mut State,
    unit: &'a mut Unit,
    root: FuncId,
    polls: Polls,
    /// Whether the unit may be left at any call, and so may assume things.
    may_assume: bool,
    callees: Callees,
    result: Speculation,
}

/// One body on its way.
struct Walk<'a> {
    function: FuncId,
    profile: &'a Profile,
    liveness: &'a Liveness<'a>,
    writer: Writer,
    /// Present for the root.
    start: Option<Start>,
    /// The results of reads that are assumed to be constants.
    known: FxHashMap<Local, ConstId>,
}

impl State {
    /// Makes the second tier of a routine the root of `unit`, with the callees that are worth it.
    pub(in crate::tiers) fn speculate(
        &mut self,
        unit: &mut Unit,
        (function, start): (FuncId, Start),
        polls: Polls,
    ) -> Option<Speculation> {
        let (callees, result) = Default::default();
        let mut this = Speculator {
            state: self,
            unit,
            root: function,
            polls,
            may_assume: true,
            callees,
            result,
        };
        let body = this.body(function, Some(start))?;
        let own = this.unit.function(&this.state.program, function);
        this.unit.add_root(own, body, start.way());
        this.add_callees();
        this.unit.resident().assumes = this.may_assume;
        Some(this.result)
    }
}

impl Speculator<'_> {
    fn body(&mut self, function: FuncId, start: Option<Start>) -> Option<Body> {
        let profile = self.state.profile(function)?;
        let body = self.unit.body(&self.state.program, function, self.state.options.debug_info);
        let own = self.unit.function(&self.state.program, function);
        let liveness = &Liveness::new(&self.unit.module, own, &body);
        if self.may_assume && !liveness.can_always_leave(&self.unit.module) {
            start?;
            self.may_assume = false;
        }
        let (writer, known) = (Writer::new(body.clone()), FxHashMap::default());
        let mut walk = Walk { function, profile: &profile, liveness, writer, start, known };
        let origin = start.and_then(Start::cut).map_or(Block::ENTRY, |cut| cut.block);
        let (mut pending, mut seen, mut first) = (vec![origin], EntitySet::new(), None);
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                let (insts, end) = walk.writer.reopen(block);
                walk.writer.place = insts.first().map_or(end.place, |inst| inst.place);
                if block == origin {
                    first = Some(self.guard_start(&mut walk, origin));
                }
                let onward: Vec<_> = end.edges.iter().map(|edge| edge.target).collect();
                pending.extend(onward.into_iter().filter({
                    let goes_on = self.block(&mut walk, block, insts, end).is_some();
                    move |_| goes_on
                }));
            }
        }
        let mut made = walk.writer.body;
        if let Some(cut) = start.and_then(Start::cut).zip(first) {
            let results = self.unit.module.functions[own].signature.results.clone();
            made = cuts::enter(&mut self.unit.module, (liveness, &results), cut, made);
        }
        crate::optimise::renumber_blocks(&mut made);
        self.result.profiles.push(profile);
        Some(made)
    }

    /// Returns nothing if the code leaves before the end of the block.
    fn block(
        &mut self,
        walk: &mut Walk,
        block: Block,
        insts: Vec<Inst>,
        mut end: Terminator,
    ) -> Option<()> {
        let runs = |block: Block| walk.profile.blocks[block.index()].get();
        let only_signals = insts.iter().all(|inst| !self.unit.module.may_run_code(inst.op))
            && matches!(end.kind, TerminatorKind::Signal(_) | TerminatorKind::Unreachable);
        if let (TerminatorKind::If, [yes, no]) = (&end.kind, &end.edges[..]) {
            let [yes, no] = [yes, no].map(|edge| runs(edge.target));
            (end.hints.likely, end.hints.unlikely) = (no < yes / LOPSIDED, yes < no / LOPSIDED);
        }
        if walk.liveness.follows_branch(block) && runs(block) == 0 && !only_signals {
            self.leave(walk, Cut::before(block, 0))?;
        }
        self.poll(walk, block);
        let count = insts.len();
        for (index, inst) in insts.into_iter().enumerate() {
            walk.writer.place = inst.place;
            self.instruction(walk, Cut::before(block, index), inst)?;
        }
        walk.writer.place = end.place;
        end.uses().for_each(|operand| self.note_mention(operand));
        let TerminatorKind::TailCall(op) = end.kind else {
            walk.writer.end(end);
            return Some(());
        };
        let cut = Cut::before(block, count);
        self.for_each_callee(walk, (cut, op, &end.operands), |this, walk, operands| {
            this.site(walk, cut, op, (&end.operands, operands))?;
            walk.writer.end(Terminator { operands: operands.into(), ..end.clone() });
            Some(())
        })
    }

    fn instruction(&mut self, walk: &mut Walk, cut: Cut, inst: Inst) -> Option<()> {
        inst.operands.iter().for_each(|&operand| self.note_mention(operand));
        match inst.op {
            Op::Read(variable) if self.may_assume => return self.read(walk, variable, inst),
            op if !self.state.is_threaded && profile::starts_thread(&self.unit.module, op) => {
                self.leave(walk, cut)?
            }
            op if let Some(variable) = op.written_variable() => {
                let variable = self.unit.variable_origins[variable].expect("it is the session's");
                if !self.state.is_mutable(variable) {
                    self.leave(walk, cut)?;
                    self.state.make_mutable(variable);
                }
            }
            Op::New(class) => {
                self.unit.module.classes[class].calls.into_iter().for_each(|it| self.want(it, true))
            }
            Op::Invoke if !self.generics_called(walk, cut, inst.op, &inst.operands).is_empty() => {
                return self.split_call(walk, cut, &inst);
            }
            _ => self.site(walk, cut, inst.op, (&inst.operands, &inst.operands))?,
        }
        self.keep(walk, cut, inst);
        Some(())
    }

    fn keep(&mut self, walk: &mut Walk, cut: Cut, inst: Inst) {
        if inst.op.written_variable().is_none() {
            self.state.announce(self.unit, &mut walk.writer, &inst);
        }
        if self.may_assume && self.unit.module.may_run_code(inst.op) {
            let handler = self.way_out(walk, cut.inside()).expect("the function can always leave");
            walk.writer.attempt(inst, Alarm::Undecided, Edge::to(handler));
        } else {
            walk.writer.push(inst);
        }
    }

    fn read(&mut self, walk: &mut Walk, own: VarId, inst: Inst) -> Option<()> {
        let variable = self.unit.variable_origins[own].expect("it is the session's");
        // Another thread could change the class before this one finds out.
        let is_safe =
            |value: &Value| !(self.state.is_threaded && matches!(value, Value::Instance(_)));
        let Some((value, &result)) =
            self.state.stable_value(variable).filter(is_safe).zip(inst.results.first())
        else {
            walk.writer.push(inst);
            return Some(());
        };
        self.result.assumptions.push(Assumption::Variable(variable));
        let program = &self.state.program;
        let constant = match value {
            Value::Immediate(constant) => self.unit.module.constant(constant),
            Value::Static(datum) => self.unit.datum(program, datum).expect("it is an object"),
            Value::Instance(class) => {
                let exactly = self.unit.exactly(program, &[class]);
                walk.writer.push(inst);
                walk.writer.effect(
                    Op::Assume,
                    &[result.into(), self.unit.module.constant(exactly).into()],
                );
                return Some(());
            }
        };
        self.note_mention(constant.into());
        walk.known.insert(result, constant);
        // It keeps a definition, since a frame may bring it a value that was read earlier.
        let join = walk.writer.join(&[result]);
        walk.writer.jump(join, &[constant.into()]);
        walk.writer.block = join;
        Some(())
    }
}

fn is_hot(site: &Site, profile: &Profile) -> bool {
    /// A call that runs less often than this, beside the hottest part of its function, is cool.
    const COOLEST: u32 = 128;
    site.count.get() >= profile.peak() / COOLEST
}
