//! The second tier: bodies with guards for what their profiles suggest, and without what never ran.
//!
//! That is all the optimiser is told. It then finds types as it does from any other test.

mod callees;

use super::{
    Unit, cuts,
    liveness::{Cut, Liveness},
};
use crate::{
    Builtin, ConstId, Constant, FuncId, Type, VarId,
    ir::{Alarm, Block, Body, Edge, Inst, Local, Op, Operand, Terminator, TerminatorKind},
    lower::resident::Datum,
    optimise::Writer,
    tiers::{
        State,
        assumptions::{Assumption, Value},
        callbacks,
        code::routines::Start,
        profile::{self, Position, Profile, Site},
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

/// How quickly made code says that it is running, and finds that there is better.
#[derive(Clone, Copy)]
pub(in crate::tiers) struct Polls {
    number: u32,
    /// It writes its number to the first, and reads the second.
    pub variables: [VarId; 2],
}

impl Polls {
    pub fn new(unit: &mut Unit, number: u32, words: [*mut u64; 2]) -> Self {
        let variables = words.map(|word| {
            let variable = unit.module.variable("flag", ConstId::FALSE);
            unit.placement.addresses.insert(Datum::Variable(variable), word as u64);
            variable
        });
        Self { number, variables }
    }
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
        let liveness = &Liveness::new(&self.unit.module, &body);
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
            let own = self.unit.function(&self.state.program, function);
            let results = self.unit.module.functions[own].signature.results.clone();
            made = cuts::enter(&mut self.unit.module, (liveness, &results), cut, made);
        }
        crate::optimise::renumber_blocks(&mut made);
        self.result.profiles.push(profile);
        Some(made)
    }

    /// Tests once, ahead of any loop, the classes of the values that have each had only one. Returns
    /// the block at which a frame enters.
    fn guard_start(&mut self, walk: &mut Walk, block: Block) -> Block {
        let (cut, liveness) = (Cut::before(block, 0), walk.liveness);
        let here = walk.writer.block;
        let live = liveness.at(cut).unwrap_or_default().locals;
        let (guarded, first): (Vec<_>, _) = match block {
            Block::ENTRY => {
                let observed =
                    profile::observed(liveness.body, live.into_iter().map(Operand::Local));
                (observed.map(|(_, local)| local).collect(), block)
            }
            _ => (live, walk.writer.body.add_block([])),
        };
        walk.writer.block = first;
        let has_loop = liveness.cfg.order.iter().any(|&it| liveness.cfg.is_loop_header(it));
        let site =
            walk.profile.site(Position::Start(block)).filter(|it| it.strikes.get() < MOST_STRIKES);
        let mut way_out = None;
        for (index, local) in guarded.into_iter().enumerate() {
            if let Some(site) = &site
                && let Some(classes) = site.classes(index)
                && has_loop
                && classes.len() == 1
                && liveness.body.locals[local] == Type::Object
            {
                self.guard(walk, (cut, &mut way_out), local, (&site, &classes));
            }
        }
        if block != Block::ENTRY {
            let parameters = liveness.body.blocks[block].parameters.iter().map(|&it| it.into());
            let blank = |it: Operand| match it.local().map(|it| liveness.body.locals[it]) {
                _ if liveness
                    .at(cut)
                    .is_some_and(|at| it.local().is_some_and(|it| at.locals.contains(&it))) =>
                {
                    it
                }
                Some(Type::Values) => walk.writer.value(Op::Pack, &[], Type::Values),
                ty => self.unit.module.constant(Constant::blank(ty.unwrap_or(Type::Object))).into(),
            };
            let arguments: Vec<Operand> = parameters.map(blank).collect();
            walk.writer.jump(block, &arguments);
            walk.writer.block = here;
        }
        first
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

    /// Has `call` write a call once for each generic function that its callee has been, and once
    /// for any other callee.
    fn for_each_callee(
        &mut self,
        walk: &mut Walk,
        (cut, op, operands): (Cut, Op, &[Operand]),
        mut call: impl FnMut(&mut Self, &mut Walk, &[Operand]) -> Option<()>,
    ) -> Option<()> {
        let generics = self.generics_called(walk, cut, op, operands);
        for &generic in &generics {
            let only = self.unit.module.constant(Constant::Singleton(generic)).into();
            let is_same = walk.writer.value(Op::Is, &[operands[0], only], Type::Object);
            let [yes, no] = walk.writer.branch(is_same);
            walk.writer.block = yes;
            call(self, walk, &[&[generic.into()], &operands[1..]].concat());
            walk.writer.block = no;
        }
        let site = walk.profile.site(Position::At(cut.block, cut.index));
        let classes =
            site.filter(|it| it.strikes.get() < MOST_STRIKES).and_then(|it| it.classes(0));
        let has_no_other = !generics.is_empty() && classes.is_some_and(|it| it.len() == 1);
        let goes_on = (!has_no_other || self.leave(walk, cut).is_some())
            && call(self, walk, operands).is_some();
        (goes_on || !generics.is_empty()).then_some(())
    }

    fn generics_called(
        &mut self,
        walk: &Walk,
        cut: Cut,
        op: Op,
        operands: &[Operand],
    ) -> Vec<ConstId> {
        let is_unknown = |it: &Operand| it.local().is_some_and(|it| !walk.known.contains_key(&it));
        let site = walk.profile.site(Position::At(cut.block, cut.index));
        let site = site.filter(|_| op == Op::Invoke && is_unknown(&operands[0]));
        let addresses = site.and_then(|it| it.generics()).unwrap_or_default().into_iter();
        let constant = |it| self.unit.datum(&self.state.program, self.state.statics.object_at(it)?);
        addresses.map(constant).collect::<Option<_>>().unwrap_or_default()
    }

    /// Quickly made code says that it is in use, and makes way once there is better.
    fn poll(&mut self, walk: &mut Walk, block: Block) {
        if walk.start.is_none()
            || !(block == Block::ENTRY || walk.liveness.cfg.is_loop_header(block))
        {
            return;
        }
        let Polls { number, variables: [running, superseded] } = self.polls;
        let number = self.unit.module.constant(Constant::Integer(number.into()));
        walk.writer.effect(Op::Write(running), &[number.into()]);
        let is_superseded = walk.writer.value(Op::Read(superseded), &[], Type::Object);
        let [yes, no] = walk.writer.branch(is_superseded);
        walk.writer.block = yes;
        if block == Block::ENTRY || self.leave(walk, Cut::before(block, 0)).is_some() {
            let engine = self.unit.address(self.state.engine);
            walk.writer.effect(Op::Cold, &[]);
            walk.writer.effect(self.unit.observer(callbacks::poll(), 1, 0), &[engine]);
            walk.writer.jump(no, &[]);
        }
        walk.writer.block = no;
    }

    fn instruction(&mut self, walk: &mut Walk, cut: Cut, inst: Inst) -> Option<()> {
        inst.operands.iter().for_each(|&operand| self.note_mention(operand));
        match inst.op {
            Op::Read(variable) if self.may_assume => return self.read(walk, variable, inst),
            Op::Write(variable) => {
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

    fn split_call(&mut self, walk: &mut Walk, cut: Cut, call: &Inst) -> Option<()> {
        let join = walk.writer.join(&call.results);
        self.for_each_callee(walk, (cut, call.op, &call.operands), |this, walk, operands| {
            this.site(walk, cut, call.op, (&call.operands, operands))?;
            let locals = &mut walk.writer.body.locals;
            let results: Vec<_> = call.results.iter().map(|&it| locals.push(locals[it])).collect();
            this.keep(walk, cut, Inst::new(call.op, operands, &results, call.place));
            walk.writer.jump(join, &Vec::from_iter(results.into_iter().map(Operand::Local)));
            Some(())
        });
        walk.writer.block = join;
        Some(())
    }

    fn keep(&mut self, walk: &mut Walk, cut: Cut, inst: Inst) {
        if profile::changes_methods(&self.unit.module, &inst) {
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
        let Some((value, &result)) = self.state.stable_value(variable).zip(inst.results.first())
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

    /// `operands` are the `original` ones, but for a callee that is now known.
    fn site(
        &mut self,
        walk: &mut Walk,
        cut: Cut,
        op: Op,
        (original, operands): (&[Operand], &[Operand]),
    ) -> Option<()> {
        if !profile::is_site(&self.unit.module, op, operands) {
            return Some(());
        }
        let site = walk.profile.site(Position::At(cut.block, cut.index));
        let Some(site) = site.filter(|site| site.count.get() > 0) else {
            return self.leave(walk, cut);
        };
        let mut way_out = None;
        if self.state.stress.is_some()
            && let Some(exit) = self.shared_way_out(walk, cut, &mut way_out)
        {
            let engine = self.unit.address(self.state.engine);
            let fails = walk.writer.value(
                self.unit.observer(callbacks::stress(), 1, 0),
                &[engine],
                Type::Object,
            );
            cuts::jump_if(&mut walk.writer, fails, exit);
        }
        let observed: Vec<_> =
            profile::observed(walk.liveness.body, original.iter().copied()).collect();
        let uses = self.plan_site(walk, (op, operands), &site, &observed);
        for (slot, &(index, local)) in observed.iter().enumerate() {
            if let Some(classes) = site.classes(slot)
                && site.strikes.get() < MOST_STRIKES
                && !walk.known.contains_key(&local)
                && uses.is_worth_a_guard(self, index, &classes)
            {
                self.guard(walk, (cut, &mut way_out), local, (&site, &classes));
            }
        }
        Some(())
    }

    fn guard(
        &mut self,
        walk: &mut Walk,
        (cut, way_out): (Cut, &mut Option<Block>),
        local: Local,
        (site, ids): (&Site, &[u32]),
    ) {
        let classes: Option<Vec<_>> =
            ids.iter().map(|id| self.state.statics.class_with_id(*id)).collect();
        let Some(mut classes) = classes else { return };
        // A test that has gone one way so far will go the other.
        let booleans = [Builtin::True, Builtin::False].map(Into::into);
        if classes.iter().all(|class| booleans.contains(class)) {
            classes = booleans.into();
        }
        let Some(exit) = self.shared_way_out(walk, cut, way_out) else { return };
        let exactly = self.unit.exactly(&self.state.program, &classes);
        let (exactly, next) = (self.unit.module.constant(exactly), walk.writer.body.add_block([]));
        let mut test = Terminator::leave(
            TerminatorKind::Match(vec![exactly]),
            &[local.into()],
            walk.writer.place,
        );
        (test.edges, test.hints.likely) = ([next, exit].map(Edge::to).into(), true);
        test.hints.refuses_boxes = ids == [Builtin::DoubleFloat.id()] && !site.has_boxes.get();
        walk.writer.end(test);
        walk.writer.block = next;
    }

    fn shared_way_out(
        &mut self,
        walk: &mut Walk,
        cut: Cut,
        known: &mut Option<Block>,
    ) -> Option<Block> {
        *known = known.or_else(|| self.way_out(walk, cut));
        *known
    }

    /// A block that has the first tier go on from `cut`.
    fn way_out(&mut self, walk: &mut Walk, cut: Cut) -> Option<Block> {
        let (here, block) = (walk.writer.block, walk.writer.body.add_block([]));
        walk.writer.block = block;
        let has_left = self.leave(walk, cut).is_none();
        walk.writer.block = here;
        has_left.then_some(block)
    }

    /// Ends the block by leaving at `cut`, and returns nothing. If that cannot be, the code goes on.
    fn leave(&mut self, walk: &mut Walk, cut: Cut) -> Option<()> {
        let Some(saved) = walk.liveness.at(cut).filter(|_| self.may_assume) else {
            return Some(());
        };
        let number = self.state.routine(walk.function, Start::Rest(cut)).number;
        cuts::leave(&self.unit.module, &mut walk.writer, number, &saved);
        None
    }
}

fn is_hot(site: &Site, profile: &Profile) -> bool {
    /// A call that runs less often than this, beside the hottest part of its function, is cool.
    const COOLEST: u32 = 128;
    site.count.get() >= profile.peak() / COOLEST
}
