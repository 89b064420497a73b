//! Removes instructions and block parameters whose results nothing needs.

use super::simplify_cfg;
use crate::ir::{Body, Local, Module, Op, Operand};
use smallvec::SmallVec;

pub(in crate::optimise) fn run(module: &Module, body: &mut Body) -> bool {
    // What each local needs, once it is needed itself.
    let mut needs = body.local_table::<&[Operand]>();
    let mut arguments = body.local_table::<SmallVec<[Local; 2]>>();
    let mut pending = Vec::with_capacity(body.locals.len());
    let need = |pending: &mut Vec<Local>, operands: &[Operand]| {
        pending.extend(operands.iter().filter_map(|operand| operand.local()))
    };
    for block in body.blocks.values() {
        for inst in &block.insts {
            if module.may_drop(inst) {
                inst.results.iter().for_each(|&result| needs[result] = &inst.operands);
            } else {
                need(&mut pending, &inst.operands);
            }
        }
        need(&mut pending, &block.terminator.operands);
        for edge in &block.terminator.edges {
            for (&parameter, argument) in
                body.blocks[edge.target].parameters.iter().zip(&edge.arguments)
            {
                arguments[parameter].extend(argument.local());
            }
        }
    }
    let mut live = body.local_table::<bool>();
    while let Some(local) = pending.pop() {
        if !std::mem::replace(&mut live[local], true) {
            need(&mut pending, needs[local]);
            pending.extend_from_slice(&arguments[local]);
        }
    }
    let before = body.size();
    for block in body.blocks.values_mut() {
        block.insts.retain(|inst| match inst.op {
            Op::Assume => inst.operands.iter().all(|o| o.local().is_none_or(|local| live[local])),
            _ => inst.results.iter().any(|&result| live[result]) || !module.may_drop(inst),
        });
    }
    simplify_cfg::retain_parameters(body, |local| live[local]) || body.size() != before
}
