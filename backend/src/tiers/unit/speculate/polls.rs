//! What lets other code take over from a loop: final code, or any once another thread has broken an
//! assumption.

use super::{Speculator, Walk};
use crate::{
    ConstId, Constant, Type, VarId,
    ir::{Block, Op},
    lower::resident::Datum,
    tiers::{
        callbacks,
        unit::{Unit, cuts, liveness::Cut},
    },
};

/// How quickly made code says that it is running, and finds that there is better.
#[derive(Clone, Copy)]
pub(in crate::tiers) struct Polls {
    number: u32,
    /// It writes its number to the first, and reads the second.
    pub variables: [VarId; 2],
    discarded: VarId,
}

impl Polls {
    pub fn new(unit: &mut Unit, number: u32, words: [*mut u64; 3]) -> Self {
        let [running, superseded, discarded] = words.map(|word| {
            let variable = unit.module.variable("flag", ConstId::FALSE);
            unit.placement.addresses.insert(Datum::Variable(variable), word as u64);
            variable
        });
        Self { number, variables: [running, superseded], discarded }
    }
}

impl Speculator<'_> {
    /// Quickly made code says that it is in use, and makes way once there is better.
    pub(super) fn poll(&mut self, walk: &mut Walk, block: Block) {
        if self.state.is_threaded
            && walk.liveness.cfg.is_loop_header(block)
            && let Some(way_out) = self.way_out(walk, Cut::before(block, 0))
        {
            let is_discarded = walk.writer.value(Op::Read(self.polls.discarded), &[], Type::Object);
            cuts::jump_if(&mut walk.writer, is_discarded, way_out);
        }
        if walk.start.is_none()
            || !(block == Block::ENTRY || walk.liveness.cfg.is_loop_header(block))
        {
            return;
        }
        let Polls { number, variables: [running, superseded], .. } = self.polls;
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
}
