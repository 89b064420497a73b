//! The ends of blocks, and the edges between them.

use super::Walk;
use crate::{
    Builtin,
    ir::{Block, Edge, Hints, Terminator, TerminatorKind},
    lower::{
        calls::values::{Held, Returned},
        code::Odds,
    },
};
use milkwood_primitives::emitter::{Scalar, Vals};
use rustc_hash::FxHashSet;

impl<'c> Walk<'_, '_, 'c> {
    pub fn terminator(&mut self, terminator: &Terminator) {
        let Terminator { kind, operands, edges, hints, .. } = terminator;
        let odds = match hints {
            Hints { likely: true, .. } => Odds::Usually,
            Hints { unlikely: true, .. } => Odds::Seldom,
            _ => Odds::Unknown,
        };
        let condition =
            operands.first().and_then(|it| it.local()).filter(|_| *kind == TerminatorKind::If);
        let bit = condition.and_then(|local| match self.raw[local] {
            // A double is not `#f`.
            Some(_) => self.raw_form(local, Scalar::Int(1)).or_else(|| Some(self.code.bit(true))),
            None => None,
        });
        let given = if bit.is_some() { Vals::new() } else { self.words(operands) };
        let targets: Vec<_> = match kind {
            TerminatorKind::Jump => return self.follow(&edges[0]),
            &TerminatorKind::Try(alarm) => {
                self.alarms[edges[0].target] = Some((alarm, self.block_for(&edges[1])));
                return self.follow(&edges[0]);
            }
            _ => edges.iter().map(|edge| self.block_for(edge)).collect(),
        };
        let otherwise = targets.last().copied();
        match kind {
            TerminatorKind::If => {
                let condition = bit.unwrap_or_else(|| self.code.is_true(given[0]));
                self.code.fork(condition, odds, targets[0], targets[1]);
            }
            TerminatorKind::Switch(words) => {
                let (module, size) = (self.code.unit.module, self.code.unit.word);
                let words =
                    words.iter().map(|&it| module[it].bits(size).expect("a case is a number"));
                // Two numbers may be one word on this target.
                let mut seen = FxHashSet::default();
                let cases: Vec<_> =
                    words.zip(targets).filter(|&(word, _)| seen.insert(word)).collect();
                self.code.builder.switch(given[0], &cases, otherwise.expect("it has a last edge"));
            }
            TerminatorKind::Match(_) if hints.refuses_boxes => {
                let holds = self.code.is_immediate_of(given[0], &[Builtin::DoubleFloat.id()], &[]);
                self.code.fork(holds, odds, targets[0], targets[1]);
            }
            TerminatorKind::Match(types) => {
                let cases: Vec<_> = types.iter().copied().zip(targets).collect();
                let otherwise = otherwise.expect("it has a last edge");
                self.code.match_classes(given[0], &cases, otherwise, hints.subject, odds);
            }
            TerminatorKind::Return => {
                let returned = match self.held(operands) {
                    Some(_) => self.code.release(Held::from_words(&given)),
                    None => Returned::Fixed(given),
                };
                self.code.return_from(self.function, returned);
            }
            TerminatorKind::TailCall(op) => {
                self.check_callee(*op, operands, &given, *hints);
                self.code.tail_call(self.function, *op, &given, *hints);
            }
            TerminatorKind::Signal(cause) => self.code.signal(*cause, given[0], given[1]),
            TerminatorKind::Abandon => self.code.abandon(),
            TerminatorKind::Try(_)
            | TerminatorKind::Jump
            | TerminatorKind::Unreachable
            | TerminatorKind::Missing => self.code.unreachable(),
        }
    }

    /// Sends the edges still to come through one block. Given several ways back, LLVM makes nested
    /// loops of a choice that one loop would make without a branch.
    pub fn join_back_edges(&mut self, header: Block) {
        let Some(first) = self.labels[header].take() else { return };
        let arguments = self.enter(header);
        self.code.goto(first, &arguments);
    }

    fn follow(&mut self, edge: &Edge) {
        let (label, arguments) = (self.label(edge.target), self.words(&edge.arguments));
        self.code.goto(label, &arguments);
    }

    /// A block that any number of branches can go to in order to take `edge`.
    fn block_for(&mut self, edge: &Edge) -> Block {
        if edge.arguments.is_empty() {
            return self.label(edge.target);
        }
        let (here, block) = (self.code.builder.current_block(), self.code.block("edge"));
        self.code.start(block);
        self.follow(edge);
        self.code.builder.resume(here);
        block
    }
}
