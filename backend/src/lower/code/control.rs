//! Blocks, branches and loops.

use super::{Code, Odds};
use crate::low::{Block, Edge, Terminator};
use milkwood_primitives::emitter::{Emitter, Results, Scalar, Val, Vals};
use smallvec::SmallVec;

impl Code<'_, '_> {
    pub fn block(&mut self, name: &'static str) -> Block {
        self.builder.add_block(name, [])
    }

    /// Continues in `block`, which is placed next.
    pub fn start(&mut self, block: Block) {
        self.builder.start(block);
    }

    pub fn jump(&mut self, target: Block) {
        self.builder.jump(target, &[]);
    }

    pub fn unreachable(&mut self) {
        self.builder.end(Terminator::Unreachable);
    }

    pub fn fork(&mut self, condition: Val, odds: Odds, yes: Block, no: Block) {
        self.builder.branch(condition, odds, Edge::to(yes), Edge::to(no));
    }

    /// Goes to `target` if `condition` is set, and otherwise continues.
    pub fn jump_if(&mut self, condition: Val, odds: Odds, target: Block) {
        let next = self.block("");
        self.fork(condition, odds, target, next);
        self.start(next);
    }

    /// A block with parameters.
    pub fn label(&mut self, name: &'static str, types: impl IntoIterator<Item = Scalar>) -> Block {
        self.builder.add_block(name, types.into_iter().map(Into::into))
    }

    /// A label whose parameters have the types of `models`.
    pub fn label_like(&mut self, name: &'static str, models: &[Val]) -> Block {
        let types: SmallVec<[_; 4]> = models.iter().map(|&model| self.type_of(model)).collect();
        self.label(name, types)
    }

    pub fn goto(&mut self, label: Block, arguments: &[Val]) {
        self.builder.jump(label, arguments);
    }

    /// Continues at `label`, and returns its parameters.
    pub fn enter(&mut self, label: Block) -> Vals {
        self.builder.start(label)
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
            let join = *join.get_or_insert_with(|| self.label_like("join", &results));
            self.goto(join, &results);
            self.stack_tested = tested;
        }
        self.enter(join.expect("there are two arms"))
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
        if !self.builder.has_ended() {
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
        self.goto(head, state);
        let state = self.enter(head);
        let again = test(self, &state);
        self.when(again, Odds::Unknown, |code| {
            let next = step(code, &state);
            code.goto(head, &next);
        });
        state
    }
}
