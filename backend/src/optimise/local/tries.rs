//! Keeps each `Try` around a single call.
//!
//! Inlining leaves a callee's code inside its caller's `Try`. Here each `Abandon` of that code
//! becomes a jump to the caller's way out, so a rare path never rejoins the fast one, and each of
//! its calls gets a `Try` of its own.

use crate::{
    ir::{Alarm, Block, Body, Edge, Inst, Module, Op, Terminator, TerminatorKind},
    optimise::writer::Writer,
};
use cranelift_entity::SecondaryMap;

/// The body is in reverse postorder, and may not be afterwards.
pub(in crate::optimise) fn tighten(module: &Module, writer: &mut Writer) -> bool {
    let body = &writer.body;
    let is_loose = |block: Block| {
        let end = &body.blocks[block].terminator;
        matches!(end.kind, TerminatorKind::Try(_)) && !is_tight(module, body, end.edges[0].target)
    };
    let mut loose = SecondaryMap::<Block, bool>::new();
    let mut any = false;
    for block in body.blocks.keys().filter(|&block| module.is_resident() && is_loose(block)) {
        (loose[block], any) = (true, true);
    }
    if any {
        let place = |inst: &Inst, handler: Option<&Edge>, _: &mut Writer| {
            Some((Alarm::Undecided, handler.filter(|_| module.may_run_code(inst.op))?.clone()))
        };
        rebuild(writer, |block| loose[block], place);
    }
    any
}

/// Whether `block` has one call, which nothing but checks precede, and ends the `Try` after it.
fn is_tight(module: &Module, body: &Body, block: Block) -> bool {
    let data = &body.blocks[block];
    let is_preparation = |inst: &&Inst| {
        module.may_drop(inst) || matches!(inst.op, Op::Check | Op::Assume | Op::CheckBound(_))
    };
    let mut rest = data.insts.iter().skip_while(is_preparation);
    rest.next().is_some_and(|call| module.may_run_code(call.op))
        && match rest.next() {
            Some(next) => next.op == Op::EndTry,
            None => data.terminator.kind == TerminatorKind::Unreachable,
        }
}

/// A `Try` that is open.
struct Open {
    /// Its second edge, if it is being dissolved.
    handler: Option<Edge>,
    outer: Option<usize>,
}

/// Dissolves the `Try` at the end of each block that is `chosen`. Every instruction that no other
/// `Try` has to itself goes into the one that `place` answers with, given the dissolved one's edge.
pub(in crate::optimise) fn rebuild(
    writer: &mut Writer,
    chosen: impl Fn(Block) -> bool,
    mut place: impl FnMut(&Inst, Option<&Edge>, &mut Writer) -> Option<(Alarm, Edge)>,
) {
    let mut tries = Vec::<Open>::new();
    let mut on_entry = writer.body.block_table::<Option<usize>>();
    for block in writer.body.blocks.keys() {
        let mut open = on_entry[block];
        let (insts, mut end) = writer.reopen(block);
        for inst in insts {
            writer.place = inst.place;
            let innermost = open.map(|index| &tries[index]);
            let handler = innermost.and_then(|it| it.handler.as_ref());
            let stays = innermost.is_some() && handler.is_none();
            if inst.op == Op::EndTry {
                open = innermost.and_then(|it| it.outer);
                if stays {
                    writer.push(inst);
                }
            } else if !stays && let Some((alarm, handler)) = place(&inst, handler, writer) {
                writer.attempt(inst, alarm, handler);
            } else {
                writer.push(inst);
            }
        }
        end.edges.iter().for_each(|edge| on_entry[edge.target] = open);
        match end.kind {
            TerminatorKind::Try(_) => {
                let handler = chosen(block).then(|| end.edges[1].clone());
                on_entry[end.edges[0].target] = Some(tries.len());
                if handler.is_some() {
                    end = Terminator::jump(end.edges[0].clone(), end.place);
                }
                tries.push(Open { handler, outer: open });
            }
            TerminatorKind::Abandon => {
                if let Some(handler) = open.and_then(|index| tries[index].handler.clone()) {
                    end = Terminator::jump(handler, end.place);
                }
            }
            _ => {}
        }
        writer.end(end);
    }
}
