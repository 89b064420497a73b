//! Removes the masks from code that cannot be interrupted.

use crate::{
    ir::{Block, Body, Inst, Op, Operand},
    optimise::program::Program,
};
use cranelift_entity::SecondaryMap;

/// The blocks must be in reverse postorder.
pub(in crate::optimise) fn run(program: &mut Program) {
    if !program.settings.interruptible {
        program.edit_bodies(|_, _, writer| remove(&mut writer.body));
    }
}

fn is_mask(inst: &Inst) -> bool {
    inst.op == Op::Wind && inst.operands[0] == Operand::MASK
}

fn remove(body: &mut Body) {
    if !body.insts().any(is_mask) {
        return;
    }
    // For each wind that is open at the start of a block, whether it is a mask.
    let mut open = SecondaryMap::<Block, Vec<bool>>::new();
    for (block, data) in &mut body.blocks {
        let mut winds = std::mem::take(&mut open[block]);
        data.insts.retain(|inst| match inst.op {
            Op::Wind => {
                winds.push(is_mask(inst));
                !is_mask(inst)
            }
            Op::Unwind => winds.pop() != Some(true),
            _ => true,
        });
        data.terminator.edges.iter().for_each(|edge| open[edge.target] = winds.clone());
    }
}
