//! Blocks, branches and loops.

use super::{Code, built};
use crate::lower::Unit;
use inkwell::{basic_block::BasicBlock, values::PhiValue};
use milkwood_primitives::emitter::{Emitter, Results, Scalar, Val, Vals};
use smallvec::SmallVec;

/// How often a condition holds.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::lower) enum Odds {
    Unknown,
    Usually,
    Seldom,
    NearlyAlways,
    NearlyNever,
}

/// A block with parameters.
#[derive(Clone)]
pub(in crate::lower) struct Label<'c> {
    pub block: BasicBlock<'c>,
    phis: SmallVec<[PhiValue<'c>; 2]>,
}

impl<'c> Code<'_, 'c> {
    pub fn current_block(&self) -> BasicBlock<'c> {
        self.unit.builder.get_insert_block().expect("the builder has a position")
    }

    pub fn block(&self, name: &str) -> BasicBlock<'c> {
        self.unit.context.append_basic_block(self.function, name)
    }

    /// Continues in `block`, which is placed next.
    pub fn start(&mut self, block: BasicBlock<'c>) {
        block.move_after(self.current_block()).expect("both blocks are in the function");
        self.unit.builder.position_at_end(block);
    }

    pub fn jump(&mut self, target: BasicBlock<'c>) {
        built(self.unit.builder.build_unconditional_branch(target));
    }

    pub fn unreachable(&mut self) {
        built(self.unit.builder.build_unreachable());
    }

    pub fn fork(&mut self, condition: Val, odds: Odds, yes: BasicBlock<'c>, no: BasicBlock<'c>) {
        let Unit { builder, context, .. } = &self.unit;
        let branch = built(builder.build_conditional_branch(self.int(condition), yes, no));
        let weights = match odds {
            Odds::Unknown => return,
            Odds::Usually => [30, 1],
            Odds::Seldom => [1, 30],
            Odds::NearlyAlways => [2000, 1],
            Odds::NearlyNever => [1, 2000],
        };
        let [yes, no] = weights.map(|weight| context.i32_type().const_int(weight, false).into());
        let node =
            context.metadata_node(&[context.metadata_string("branch_weights").into(), yes, no]);
        branch.set_metadata(node, context.get_kind_id("prof")).expect("it is a node");
    }

    /// Goes to `target` if `condition` is set, and otherwise continues.
    pub fn jump_if(&mut self, condition: Val, odds: Odds, target: BasicBlock<'c>) {
        let next = self.block("");
        self.fork(condition, odds, target, next);
        self.start(next);
    }

    pub fn label(&mut self, name: &str, types: impl IntoIterator<Item = Scalar>) -> Label<'c> {
        let (here, block) = (self.current_block(), self.block(name));
        let builder = &self.unit.builder;
        builder.position_at_end(block);
        let phi = |ty| built(builder.build_phi(self.unit.llvm_type(ty), ""));
        let phis = types.into_iter().map(phi).collect();
        builder.position_at_end(here);
        Label { block, phis }
    }

    /// A label whose parameters have the types of `models`.
    pub fn label_like(&mut self, name: &str, models: &[Val]) -> Label<'c> {
        let types: SmallVec<[_; 4]> = models.iter().map(|&model| self.type_of(model)).collect();
        self.label(name, types)
    }

    pub fn goto(&mut self, label: &Label<'c>, arguments: &[Val]) {
        self.supply(label, arguments);
        self.jump(label.block);
    }

    /// Sets the arguments of the edge that the current block has, or will have, to `label`.
    pub fn supply(&mut self, label: &Label<'c>, arguments: &[Val]) {
        for (phi, &argument) in label.phis.iter().zip(arguments) {
            phi.add_incoming(&[(&self.llvm(argument), self.current_block())]);
        }
    }

    /// Continues at `label`, and returns its parameters.
    pub fn enter(&mut self, label: &Label<'c>) -> Vals {
        self.start(label.block);
        label.phis.iter().map(|phi| self.val(phi.as_basic_value())).collect()
    }

    /// Runs `arm` with `true` if `condition` is set, else with `false`, and merges the results.
    pub fn both_ways(
        &mut self,
        condition: Val,
        odds: Odds,
        mut arm: impl FnMut(&mut Self, bool) -> Vals,
    ) -> Vals {
        let blocks = [self.block("yes"), self.block("no")];
        self.fork(condition, odds, blocks[0], blocks[1]);
        let (mut join, tested) = (None, self.stack_tested);
        for (block, holds) in blocks.into_iter().zip([true, false]) {
            self.start(block);
            let results = arm(self, holds);
            let join = join.get_or_insert_with(|| self.label_like("join", &results));
            self.goto(join, &results);
            self.stack_tested = tested;
        }
        self.enter(&join.expect("there are two arms"))
    }

    pub fn either<R: Results>(
        &mut self,
        condition: Val,
        odds: Odds,
        mut yes: impl FnMut(&mut Self) -> R,
        mut no: impl FnMut(&mut Self) -> R,
    ) -> R {
        let arm = |code: &mut Self, holds| if holds { yes(code) } else { no(code) }.into_vals();
        R::from_vals(&self.both_ways(condition, odds, arm))
    }

    pub fn when(&mut self, condition: Val, odds: Odds, body: impl FnOnce(&mut Self)) {
        if self.known_word(condition) == Some(0) {
            return;
        }
        let (yes, next, tested) = (self.block("yes"), self.block("next"), self.stack_tested);
        self.fork(condition, odds, yes, next);
        self.start(yes);
        body(self);
        if self.current_block().get_terminator().is_none() {
            self.jump(next);
        }
        self.start(next);
        self.stack_tested = tested;
    }

    /// Passes `state` through `step` for as long as `test` yields a set bit.
    pub fn while_loop(
        &mut self,
        state: &[Val],
        test: impl FnOnce(&mut Self, &[Val]) -> Val,
        step: impl FnOnce(&mut Self, &[Val]) -> Vals,
    ) -> Vals {
        let head = self.label_like("loop", state);
        self.goto(&head, state);
        let state = self.enter(&head);
        let again = test(self, &state);
        self.when(again, Odds::Unknown, |code| {
            let next = step(code, &state);
            code.goto(&head, &next);
        });
        state
    }
}
