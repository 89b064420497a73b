//! Finds the branches whose arms would all test the stack, so that one test can stand before them.

use crate::{
    FuncId, Place,
    ir::{Block, Body, Cfg, Op, TerminatorKind},
    lower::calls::call_graph::{CallGraph, callee_of},
};
use cranelift_entity::SecondaryMap;

/// For each block from which every path makes a call that may recur, the place of one such call.
pub(super) fn ahead(
    graph: &CallGraph,
    function: FuncId,
    body: &Body,
    cfg: &Cfg,
) -> SecondaryMap<Block, Option<Place>> {
    let mut places = SecondaryMap::<Block, Option<Place>>::new();
    for &block in cfg.order.iter().rev() {
        let data = &body.blocks[block];
        let mut calls = data.insts.iter().filter(|inst| inst.op.is_call() && inst.op != Op::Resume);
        let own = calls.find(|call| graph.may_recur(Some(function), callee_of(call.op)));
        let is_try = matches!(data.terminator.kind, TerminatorKind::Try(_));
        let edges = data.terminator.edges.iter().take(if is_try { 1 } else { usize::MAX });
        let onward = edges.map(|edge| places[edge.target]);
        places[block] = own.map(|call| call.place).or(onward.reduce(Option::and).flatten());
    }
    places
}
