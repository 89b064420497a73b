//! Tests of the classes that a profile has seen, and the ways out for when they fail.

use super::{MOST_STRIKES, Speculator, Walk};
use crate::{
    Builtin, Constant, Type,
    ir::{Block, Edge, Local, Op, Operand, Terminator, TerminatorKind},
    tiers::{
        callbacks,
        code::routines::Start,
        profile::{self, Position, Site},
        unit::{cuts, liveness::Cut},
    },
};

impl Speculator<'_> {
    /// Tests once, ahead of any loop, the classes of the values that have each had only one. Returns
    /// the block at which a frame enters.
    pub(super) fn guard_start(&mut self, walk: &mut Walk, block: Block) -> Block {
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
                self.guard(walk, (cut, &mut way_out), local, (site, &classes));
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

    /// `operands` are the `original` ones, but for a callee that is now known.
    pub(super) fn site(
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
        test.hints.refuses_boxes = ids == [Builtin::DoubleFloat.id()] && !site.has_boxes();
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
    pub(super) fn way_out(&mut self, walk: &mut Walk, cut: Cut) -> Option<Block> {
        let (here, block) = (walk.writer.block, walk.writer.body.add_block([]));
        walk.writer.block = block;
        let has_left = self.leave(walk, cut).is_none();
        walk.writer.block = here;
        has_left.then_some(block)
    }

    /// Ends the block by leaving at `cut`, and returns nothing. If that cannot be, the code goes on.
    pub(super) fn leave(&mut self, walk: &mut Walk, cut: Cut) -> Option<()> {
        let Some(saved) = walk.liveness.at(cut).filter(|_| self.may_assume) else {
            return Some(());
        };
        let number = self.state.routine(walk.function, Start::Rest(cut)).number;
        cuts::leave(&self.unit.module, &mut walk.writer, number, &saved);
        None
    }
}
