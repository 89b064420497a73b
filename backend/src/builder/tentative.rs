//! Code that only a later jump can lead to.
//!
//! A label may be entered before any jump to it. What follows is built as usual, and at the end of
//! the function is dropped, with its mistakes and closures, unless some path has come to reach it.

use super::{Builder, Frame};
use crate::{
    Diagnostic, Module, Problem, Type,
    ir::{Block, Body, Cfg, Terminator, TerminatorKind},
};
use cranelift_entity::EntitySet;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Tentative {
    /// The blocks that nothing was sure to reach when they began.
    pub blocks: EntitySet<Block>,
    mistakes: Vec<(Block, Diagnostic)>,
    /// The finished functions that were written inside each block.
    closures: Vec<(Block, Range<usize>)>,
}

impl Frame {
    /// The current block, if it is tentative.
    fn tentative_block(&self) -> Option<Block> {
        self.current.filter(|&block| self.tentative.blocks.contains(block))
    }
}

impl Builder<'_> {
    pub(super) fn is_tentative(&self) -> bool {
        self.frames.iter().any(|frame| frame.tentative_block().is_some())
    }

    /// Keeps a mistake, unless the current code turns out never to run.
    pub(super) fn misuse_if_reached(&mut self, problem: Problem, message: &str) {
        let mistake = self.describe_misuse(problem, message);
        self.keep_if_reached(mistake);
    }

    fn keep_if_reached(&mut self, mistake: Diagnostic) {
        match self.frames.iter_mut().rev().find_map(|it| Some((it.tentative_block()?, it))) {
            Some((block, frame)) => frame.tentative.mistakes.push((block, mistake)),
            None => self.mistakes.push(mistake),
        }
    }

    /// Notes that the functions from `first` on were finished inside the current block.
    pub(super) fn note_closures(&mut self, first: usize) {
        if let Some(frame) = self.frames.last_mut()
            && let Some(block) = frame.tentative_block()
        {
            frame.tentative.closures.push((block, first..self.finished.len()));
        }
    }

    /// Drops what the current function, which has ended, does not reach.
    pub(super) fn drop_unreached(&mut self) {
        let Frame { body, tentative, .. } = self.frames.last_mut().expect("it has not been left");
        if tentative.blocks.is_empty() {
            return;
        }
        let cfg = Cfg::new(body);
        for (_, block) in body.blocks.iter_mut().filter(|&(block, _)| !cfg.is_reachable(block)) {
            block.insts.clear();
            block.terminator =
                Terminator::leave(TerminatorKind::Unreachable, &[], block.terminator.place);
        }
        for (_, closures) in tentative.closures.drain(..).filter(|it| !cfg.is_reachable(it.0)) {
            for (_, body, tentative) in &mut self.finished[closures] {
                *body = Body::new(body.parameters().iter().map(|&local| body.locals[local]));
                body.blocks[Block::ENTRY].terminator.kind = TerminatorKind::Unreachable;
                tentative.clear();
            }
        }
        for (block, mistake) in std::mem::take(&mut tentative.mistakes) {
            if cfg.is_reachable(block) {
                self.keep_if_reached(mistake);
            }
        }
    }
}

/// Gives the parameters of `tentative` blocks the types of what the first jump that runs brings.
pub(super) fn infer_parameters(module: &Module, body: &mut Body, tentative: &EntitySet<Block>) {
    if tentative.is_empty() {
        return;
    }
    let mut seen = EntitySet::new();
    for &block in &Cfg::new(body).order {
        for edge in &body.blocks[block].terminator.edges {
            if !tentative.contains(edge.target) || !seen.insert(edge.target) {
                continue;
            }
            for (&local, &value) in body.blocks[edge.target].parameters.iter().zip(&edge.arguments)
            {
                if body.locals[local] != Type::Values {
                    body.locals[local] = module.type_of(body, value);
                }
            }
        }
    }
}
