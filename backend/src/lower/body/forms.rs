//! Finds the booleans and doubles that need never be made objects.
//!
//! A test yields a bit and a packed vector a raw double, and often all uses want just that.

use crate::{
    Builtin,
    ir::{Body, Inst, Local, Module, Op, Operand, TerminatorKind},
};
use cranelift_entity::EntitySet;
use milkwood_primitives::Role;

/// The role of a primitive that boxes or unboxes a double.
pub(in crate::lower) fn double_role(module: &Module, op: Op) -> Option<Role> {
    let Op::Primitive(primitive) = op else { return None };
    let role = module.primitives[primitive].role;
    matches!(role, Role::Boxes(Builtin::DoubleFloat) | Role::Unboxes(Builtin::DoubleFloat))
        .then_some(role)
}

/// The index from which the operands of `inst` may be raw doubles in place of objects.
pub(in crate::lower) fn first_raw_operand(module: &Module, inst: &Inst) -> usize {
    match inst.op {
        Op::New(_) if inst.hints.packings.are_doubles() => 0,
        Op::NewFilled(_) | Op::StoreElement(_) if inst.hints.packings.are_doubles() => {
            inst.operands.len() - 1
        }
        op if matches!(double_role(module, op), Some(Role::Unboxes(_))) => 0,
        _ => inst.operands.len(),
    }
}

pub(in crate::lower) fn needed_as_objects(module: &Module, body: &Body) -> EntitySet<Local> {
    let mut needed = EntitySet::new();
    for block in body.blocks.values() {
        let insts = block.insts.iter().filter(|inst| !matches!(inst.op, Op::Assume | Op::Save(_)));
        let operands = insts.flat_map(|inst| &inst.operands[..first_raw_operand(module, inst)]);
        let last =
            block.terminator.uses().skip(usize::from(block.terminator.kind == TerminatorKind::If));
        needed.extend(operands.copied().chain(last).filter_map(Operand::local));
    }
    needed
}
