//! Removes instructions and block parameters whose results nothing needs.

use super::simplify_cfg;
use crate::ir::{Body, Local, Module, Op, Operand};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

pub(in crate::optimise) fn run(module: &Module, body: &mut Body) -> bool {
    // What each local needs, once it is needed itself.
    let mut needs = SecondaryMap::<Local, SmallVec<[Local; 2]>>::with_capacity(body.locals.len());
    let mut pending = Vec::new();
    let locals = |operands: &[Operand]| -> SmallVec<[Local; 2]> {
        operands.iter().filter_map(|operand| operand.local()).collect()
    };
    for block in body.blocks.values() {
        for inst in &block.insts {
            if module.may_drop(inst) {
                inst.results.iter().for_each(|&result| needs[result] = locals(&inst.operands));
            } else {
                pending.extend(locals(&inst.operands));
            }
        }
        pending.extend(locals(&block.terminator.operands));
        for edge in &block.terminator.edges {
            for (&parameter, argument) in
                body.blocks[edge.target].parameters.iter().zip(&edge.arguments)
            {
                needs[parameter].extend(argument.local());
            }
        }
    }
    let mut live = SecondaryMap::<Local, bool>::new();
    while let Some(local) = pending.pop() {
        if !std::mem::replace(&mut live[local], true) {
            pending.extend_from_slice(&needs[local]);
        }
    }
    let before = body.size();
    for block in body.blocks.values_mut() {
        block.insts.retain(|inst| match inst.op {
            Op::Assume => inst.operands.iter().all(|o| o.local().is_none_or(|local| live[local])),
            _ => !module.may_drop(inst) || inst.results.iter().any(|&result| live[result]),
        });
    }
    simplify_cfg::retain_parameters(body, |local| live[local]) || body.size() != before
}
