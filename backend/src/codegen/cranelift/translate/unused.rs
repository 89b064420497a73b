//! Finds the instructions that templates have left without a use.

use crate::{
    cfg::Cfg,
    low::{Body, Inst, Op},
};

pub(super) fn is_needed(inst: &Inst, used: &[bool]) -> bool {
    // Cranelift would keep a division that nothing uses, since it can trap.
    let is_pure = matches!(
        inst.op,
        Op::Unary(_)
            | Op::Binary(_)
            | Op::Exact(_)
            | Op::Compare(_)
            | Op::Convert(_)
            | Op::Select
            | Op::Integer
    );
    !is_pure || used[inst.results[0].0 as usize]
}

/// Uses come before their definitions in postorder.
pub(super) fn used_values(body: &Body, cfg: &Cfg) -> Vec<bool> {
    let mut used = vec![false; body.values.len()];
    for data in cfg.order.iter().rev().map(|&block| &body.blocks[block]) {
        data.terminator.uses().for_each(|value| used[value.0 as usize] = true);
        for inst in data.insts.iter().rev() {
            if is_needed(inst, &used) {
                inst.operands.iter().for_each(|value| used[value.0 as usize] = true);
            }
        }
    }
    used
}
