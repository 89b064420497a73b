//! Turns a function's tail calls of itself into a loop.

use crate::{
    FuncId, Place,
    ir::{Block, Body, Edge, Op, Operands, Terminator, TerminatorKind},
};

pub(in crate::optimise) fn run(body: &mut Body, function: FuncId) -> bool {
    let own = TerminatorKind::TailCall(Op::Call { callee: function, trusted: true });
    if !body.blocks.values().any(|block| block.terminator.kind == own) {
        return false;
    }
    let types: Vec<_> = body.parameters().iter().map(|&local| body.locals[local]).collect();
    let header = body.add_block(types);
    let fresh_entry = body.blocks[header].clone();
    body.blocks[header] = std::mem::replace(&mut body.blocks[Block::ENTRY], fresh_entry);
    let arguments: Operands = body.parameters().iter().map(|&local| local.into()).collect();
    body.blocks[Block::ENTRY].terminator =
        Terminator::jump(Edge::new(header, &arguments), Place::UNKNOWN);
    for terminator in body.blocks.values_mut().map(|block| &mut block.terminator) {
        if terminator.kind == own {
            *terminator =
                Terminator::jump(Edge::new(header, &terminator.operands), terminator.place);
        }
    }
    true
}
