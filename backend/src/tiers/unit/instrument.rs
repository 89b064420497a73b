//! The first tier: a body as it is, with calls that count and record.

use super::{
    Unit, cuts,
    liveness::{Cut, Liveness},
};
use crate::{
    FuncId, Type,
    ir::{Block, Body, Edge, Op, Operand, Operands, Terminator, TerminatorKind},
    optimise::Writer,
    tiers::{
        State, callbacks,
        code::routines::Start,
        profile::{self, OBSERVED, Position, Profile},
    },
};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::rc::Rc;

struct Instrumenter<'a> {
    state: &'a mut State,
    unit: &'a mut Unit,
    function: FuncId,
    profile: &'a Profile,
    liveness: &'a Liveness<'a>,
    writer: Writer,
    /// For a loop header, the block that its back edges go through.
    latches: SecondaryMap<Block, Option<Block>>,
}

impl State {
    /// Makes the first tier of a routine the root of `unit`. Its code needs the profile.
    pub(in crate::tiers) fn instrument(
        &mut self,
        unit: &mut Unit,
        function: FuncId,
        start: Start,
    ) -> Option<Rc<Profile>> {
        let body = unit.body(&self.program, function, self.options.debug_info);
        let own = unit.function(&self.program, function);
        if !self.options.level.optimises() {
            unit.add_root(own, body, start.way());
            return None;
        }
        let (profile, liveness) =
            (self.profile_for(function, &body), &Liveness::new(&unit.module, own, &body));
        let (writer, latches) = (Writer::new(body.clone()), SecondaryMap::new());
        let mut this = Instrumenter {
            state: self,
            unit,
            function,
            profile: &profile,
            liveness,
            writer,
            latches,
        };
        let first = body.blocks.keys().filter_map(|block| this.block(block, start)).last();
        let mut made = this.writer.body;
        if let Some(cut) = start.cut().zip(first) {
            let results = unit.module.functions[own].signature.results.clone();
            made = cuts::enter(&mut unit.module, (liveness, &results), cut, made);
        }
        unit.add_root(own, made, start.way());
        Some(profile)
    }
}

impl Instrumenter<'_> {
    /// Returns the block at which `start` is, if that is in this one.
    fn block(&mut self, block: Block, start: Start) -> Option<Block> {
        let (insts, mut end) = self.writer.reopen(block);
        let (mut first, count) = (None, insts.len());
        let mut mark = |writer: &mut Writer, cut| {
            if start.cut() == Some(cut) {
                first = Some(cuts::split(writer));
            }
        };
        self.writer.place = insts.first().map_or(end.place, |inst| inst.place);
        mark(&mut self.writer, Cut::before(block, 0));
        // A debugger stops at the first code that has a line, and needs the parameters by then.
        let mut insts = insts.into_iter().enumerate().peekable();
        while let Some((_, bind)) = insts.next_if(|(_, it)| matches!(it.op, Op::Bind(_))) {
            self.writer.push(bind);
        }
        self.begin(block, start);
        for (index, inst) in insts {
            let cut = Cut::before(block, index);
            self.writer.place = inst.place;
            if index > 0 {
                mark(&mut self.writer, cut);
            }
            self.observe(cut, inst.op, &inst.operands);
            self.state.announce(self.unit, &mut self.writer, &inst);
            self.writer.push(inst);
            mark(&mut self.writer, cut.inside());
        }
        self.writer.place = end.place;
        if count > 0 {
            mark(&mut self.writer, Cut::before(block, count));
        }
        if let TerminatorKind::TailCall(op) = end.kind {
            self.observe(Cut::before(block, count), op, &end.operands);
        }
        let here = self.writer.block;
        for edge in end.edges.iter_mut().filter(|edge| edge.target <= block) {
            edge.target = self.latch(edge.target);
        }
        self.writer.block = here;
        self.writer.end(end);
        first
    }

    fn begin(&mut self, block: Block, start: Start) {
        if block == Block::ENTRY {
            let live = self.liveness.at(Cut::before(block, 0)).unwrap_or_default().locals;
            self.record(Position::Start(block), live.into_iter().map(Operand::Local));
            if start.cut().is_none() {
                self.tick(start);
            }
        } else if self.liveness.follows_branch(block) {
            let counter = self.unit.address(&self.profile.blocks[block.index()]);
            self.writer.effect(self.unit.observer(callbacks::count(), 1, 0), &[counter]);
        }
    }

    fn observe(&mut self, cut: Cut, op: Op, operands: &[Operand]) {
        if profile::is_site(&self.unit.module, op, operands) {
            self.profile.has_calls.update(|known| known || op.is_call());
            self.record(Position::At(cut.block, cut.index), operands.iter().copied());
        }
    }

    fn record(&mut self, position: Position, operands: impl Iterator<Item = Operand>) {
        let observed = profile::observed(self.liveness.body, operands.collect::<Operands>());
        let mut operands: Operands = observed.map(|(_, local)| local.into()).collect();
        let site = self.profile.add_site(position, operands.len());
        operands.resize(OBSERVED, Operand::FALSE);
        operands.insert(0, self.unit.address(Rc::as_ptr(&site)));
        self.writer.effect(self.unit.observer(callbacks::observe(), 1, OBSERVED), &operands);
    }

    /// Returns whether to leave for other code.
    fn tick(&mut self, start: Start) -> Operand {
        let routine = self.state.routine(self.function, start);
        let routine = self.unit.address(Rc::as_ptr(&routine));
        self.writer.value(self.unit.observer(callbacks::tick(), 1, 0), &[routine], Type::Object)
    }

    /// Only a back edge enters optimised code, so a guard that fails at once still lets the loop on.
    fn latch(&mut self, header: Block) -> Block {
        if let Some(known) = self.latches[header] {
            return known;
        }
        let Some(mut saved) = self.liveness.at(Cut::before(header, 0)) else { return header };
        let parameters = &self.liveness.body.blocks[header].parameters;
        let latch =
            self.writer.body.add_block(parameters.iter().map(|&it| self.liveness.body.locals[it]));
        let given = self.writer.body.blocks[latch].parameters.clone();
        for local in &mut saved.locals {
            *local = parameters.iter().position(|it| it == local).map_or(*local, |at| given[at]);
        }
        let routine = self.state.routine(self.function, Start::Loop(header));
        routine.outer.set(self.liveness.outer_loop(header));
        self.profile.add_site(Position::Start(header), saved.locals.len());

        self.writer.block = latch;
        let (leaves, way_out) = (self.tick(Start::Loop(header)), self.writer.body.add_block([]));
        let arguments: Operands = given.into_iter().map(Operand::Local).collect();
        let back = Edge::new(header, &arguments);
        self.writer.end(Terminator::branch(leaves, Edge::to(way_out), back, self.writer.place));
        self.writer.block = way_out;
        cuts::leave(&self.unit.module, &mut self.writer, routine.number, &saved);
        *self.latches[header].insert(latch)
    }
}

impl State {
    fn profile_for(&mut self, function: FuncId, body: &Body) -> Rc<Profile> {
        self.profile(function).unwrap_or_else(|| {
            let profile = Rc::new(Profile::new(body));
            self.profiles.insert(function, Rc::downgrade(&profile));
            profile
        })
    }
}
