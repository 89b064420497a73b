//! Estimates how often code runs, from its loops, its calls and the host's marks.
//!
//! The estimates only rank code. No limit on its size or speed depends on their being right.

mod blocks;
mod calls;
mod loops;
mod propagate;

pub(super) use blocks::{ends_in_error, is_marked, note_cold_functions, of_blocks};
pub(super) use loops::loop_blocks;

use super::program::Program;
use crate::{FuncId, ir::Body};
use cranelift_entity::SecondaryMap;

/// How often each function runs in one run of the program.
pub(super) struct Heat {
    calls: SecondaryMap<FuncId, f32>,
    /// How often its hottest block runs.
    peaks: SecondaryMap<FuncId, f32>,
}

impl Heat {
    pub fn new(program: &Program) -> Self {
        let _span = tracing::info_span!("heat").entered();
        let mut graph = calls::Graph::new(program);
        let mut peaks = SecondaryMap::new();
        for (function, data) in &program.module.functions {
            let Some(body) = &data.body else { continue };
            let blocks = of_blocks(&program.module, body);
            peaks[function] = blocks.values().map(|block| block.frequency).fold(0.0, f32::max);
            graph.add_body(function, body, &blocks);
        }
        let calls = graph.solve();
        peaks.iter_mut().for_each(|(function, peak)| *peak *= calls[function]);
        Self { calls, peaks }
    }

    /// Times the frequency of [one of its blocks](of_blocks), this is how often that runs.
    pub fn calls(&self, function: FuncId) -> f32 {
        self.calls[function]
    }

    pub fn peak(&self, function: FuncId) -> f32 {
        self.peaks[function]
    }

    /// The functions that have bodies, each with the `weight` of all those before it.
    pub fn hottest_first(
        &self,
        program: &Program,
        weight: impl Fn(&Body) -> usize,
    ) -> Vec<(FuncId, usize)> {
        let (mut functions, mut total) = (program.functions(), 0);
        functions.sort_by(|&a, &b| self.peaks[b].total_cmp(&self.peaks[a]));
        let ranked = functions.into_iter().map(|function| {
            let hotter = total;
            total += program.module.functions[function].body.as_ref().map_or(0, &weight);
            (function, hotter)
        });
        ranked.collect()
    }
}
