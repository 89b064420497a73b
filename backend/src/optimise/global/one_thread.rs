//! Takes what only threads need out of a program that has none.

use crate::{ir::Op, optimise::program::Program};
use milkwood_primitives::Role;

/// Goes by the last pruning, so it may find more after a later one.
pub(in crate::optimise) fn run(program: &mut Program) {
    if program.is_threaded() {
        return;
    }
    let module = &mut program.module;
    if !module.is_open() && !module.is_resident() && !program.usage.has_coroutines {
        module.variables.values_mut().for_each(|variable| variable.is_per_thread = false);
    }
    let primitives = module.primitives.clone();
    let is_needless =
        |op| matches!(op, Op::Primitive(id) if primitives[id].role == Role::GuardsAgainstRaces);
    for body in module.functions.values_mut().flat_map(|function| &mut function.body) {
        body.blocks.values_mut().for_each(|block| block.insts.retain(|inst| !is_needless(inst.op)));
    }
}
