//! Calls whose callee is computed, and has been one of a few generic functions.

use super::{MOST_STRIKES, Speculator, Walk};
use crate::{
    ConstId, Constant, Type,
    ir::{Inst, Op, Operand},
    tiers::{profile::Position, unit::liveness::Cut},
};

impl Speculator<'_> {
    /// Has `call` write a call once for each generic function that its callee has been, and once
    /// for any other callee.
    pub(super) fn for_each_callee(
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

    pub(super) fn generics_called(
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

    pub(super) fn split_call(&mut self, walk: &mut Walk, cut: Cut, call: &Inst) -> Option<()> {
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
}
