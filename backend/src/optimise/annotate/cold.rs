//! Tells the lowering which branches are seldom taken, and which functions are not worth the slow
//! code generator.

use crate::{
    ir::{Body, Module, TerminatorKind},
    optimise::{
        heat::{self, Heat},
        program::Program,
    },
};

/// The hottest instructions up to this number are never cold, whatever their estimate.
const LEAST_WARM: usize = crate::threshold(8000);
/// This share of the program is warm besides, but for what runs once at most.
const WARM_DIVISOR: usize = 4;

pub(in crate::optimise) fn run(program: &mut Program) {
    program.edit_bodies(|program, _, writer| mark_branches(&program.module, &mut writer.body));
    let total = program.size();
    for data in program.module.functions.values_mut() {
        data.is_cold = data.body.as_ref().is_some_and(heat::starts_cold);
    }
    if total <= LEAST_WARM {
        return;
    }
    let heat = Heat::new(program);
    for (function, hotter) in heat.hottest_first(program) {
        let share = if heat.peak(function) > 1.0 { total / WARM_DIVISOR } else { 0 };
        program.module.functions[function].is_cold |= hotter > LEAST_WARM + share;
    }
}

/// The code generators see for themselves what ends in an error.
fn mark_branches(module: &Module, body: &mut Body) {
    if !body.blocks.values().any(|block| heat::is_marked(module, block)) {
        return;
    }
    let heat = heat::of_blocks(module, body);
    for terminator in body.blocks.values_mut().map(|block| &mut block.terminator) {
        if let (TerminatorKind::If, [yes, no]) = (&terminator.kind, &terminator.edges[..]) {
            let [yes, no] = [yes, no].map(|edge| heat[edge.target].is_cold);
            terminator.hints.likely |= no && !yes;
            terminator.hints.unlikely = yes && !no;
        }
    }
}
