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
const LEAST_WARM: usize = crate::threshold(3000);
/// The same for busy functions, which also get as many as the program had before it grew.
const LEAST_BUSY: usize = crate::threshold(7000);
/// A function is busy if it has a loop, or is called more often than this.
const BUSY_CALLS: f32 = 100.0;
/// A function's frame, and a probe of a dispatch cache, cost as much as this many instructions.
const FRAME_SIZE: usize = 8;
const PROBE_SIZE: usize = 10;
/// Values that are live at once cost in pairs, and this many as much as an instruction.
const LIVE_PAIRS: usize = 512;

pub(in crate::optimise) fn run(program: &mut Program) {
    program.edit_bodies(|program, _, writer| mark_branches(&program.module, &mut writer.body));
    let bodies = program.module.functions.values().flat_map(|function| &function.body);
    if !program.module.is_resident() && bodies.map(weight).sum::<usize>() > LEAST_WARM {
        let heat = Heat::new(program);
        for (function, hotter) in heat.hottest_first(program, weight) {
            let is_busy = heat.peak(function) > heat.calls(function).min(BUSY_CALLS);
            let most = match is_busy {
                // What other modules will call most, this one cannot tell.
                true if program.module.is_open() => continue,
                true => LEAST_BUSY + program.first_size,
                false => LEAST_WARM,
            };
            let data = &mut program.module.functions[function];
            // A function of ordinary size may end beyond the limit.
            let excess = data.body.as_ref().map_or(0, weight).saturating_sub(LEAST_WARM);
            data.is_cold |= hotter + excess > most;
        }
    }
    let cold = program.module.functions.values_mut().filter(|function| function.is_cold);
    for block in cold.flat_map(|function| &mut function.body).flat_map(|it| it.blocks.values_mut())
    {
        block.insts.iter_mut().for_each(|inst| inst.hints.probes = false);
        block.terminator.hints.probes = false;
    }
}

/// What it would cost LLVM, in ordinary instructions.
fn weight(body: &Body) -> usize {
    let ends = body.blocks.values().map(|block| block.terminator.hints);
    let probes = body.insts().map(|inst| inst.hints).chain(ends).filter(|hints| hints.probes);
    let live = body.operations().map(|(_, operands)| operands.len().pow(2) / LIVE_PAIRS);
    FRAME_SIZE + body.size() + PROBE_SIZE * probes.count() + live.sum::<usize>()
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
