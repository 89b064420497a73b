//! Leaving a body at a cut, and entering it there.

use super::liveness::{Cut, Liveness, State};
use crate::{
    Constant, Results, SlotId, Type,
    ir::{
        Block, Body, Cfg, Local, Module, Op, Operand, Operands, Promotion, TerminatorKind, Yields,
    },
    optimise::{Writer, renumber_blocks},
};
use milkwood_runtime::abi::frame;

/// Ends the block by saving a frame with this number, whose code takes over the cleanups.
pub(in crate::tiers) fn leave(module: &Module, writer: &mut Writer, number: u32, state: &State) {
    let boxes: Operands = state.locals.iter().map(|&it| writer.boxed(module, it.into())).collect();
    writer.effect(Op::Save(number), &boxes);
    state.cleanups.iter().for_each(|_| writer.effect(Op::Unwind, &[]));
    writer.leave(TerminatorKind::Abandon, &[]);
}

/// The rest of a function, from `cut` on, as a body that takes a frame and returns objects.
///
/// `body` has been made from the one that `liveness` describes, and has `cut` at the start of the
/// block `start`, which has no parameters.
pub(in crate::tiers) fn enter(
    module: &mut Module,
    (liveness, results): (&Liveness, &Results),
    (cut, start): (Cut, Block),
    body: Body,
) -> Body {
    let state = liveness.at(cut).expect("a frame has been saved here");
    let mut writer = Writer::new(body);
    if !results.are_objects() {
        box_results(module, &mut writer, results);
    }
    writer.reopen(Block::ENTRY);
    writer.body.blocks[Block::ENTRY].parameters.clear();
    let saved = writer.body.add_parameter(Block::ENTRY, Type::Object).into();
    let original = &liveness.body.blocks[cut.block];
    let call = original.insts.get(cut.index as usize);
    writer.place = call.map_or(original.terminator.place, |inst| inst.place);

    let mut restored = Vec::new();
    for (index, &local) in (frame::VALUES..).zip(&state.locals) {
        let index = module.constant(Constant::Word(index.into())).into();
        let object =
            writer.value(Op::LoadElement(SlotId::VECTOR_ELEMENT), &[saved, index], Type::Object);
        restored.push((local, writer.unboxed(module, object, writer.body.locals[local])));
    }
    for &cleanup in &state.cleanups {
        let value = restored.iter().find(|it| Some(it.0) == cleanup.local()).map(|it| it.1);
        writer.effect(Op::Wind, &[value.unwrap_or(cleanup)]);
    }
    if let Some(call) = call.filter(|_| cut.in_call) {
        let types: Vec<_> = call.results.iter().map(|&it| writer.body.locals[it]).collect();
        let is_raw = |ty| !matches!(ty, Type::Object | Type::Values);
        let given = types.iter().map(|&ty| if is_raw(ty) { Type::Object } else { ty });
        let given = writer.results(Op::Resume, &[], given);
        for ((&local, ty), value) in call.results.iter().zip(types).zip(given) {
            restored
                .push((local, if is_raw(ty) { writer.unboxed(module, value, ty) } else { value }));
        }
    }
    writer.jump(start, &[]);
    renumber_blocks(&mut writer.body);
    redefine(&mut writer.body, &restored);
    writer.body
}

/// Gives some locals a second definition, in the entry block. A loop may still lead to the first.
fn redefine(body: &mut Body, restored: &[(Local, Operand)]) {
    let (mut promotion, mut variables) =
        (Promotion::default(), body.local_table::<Option<usize>>());
    for &(local, value) in restored {
        variables[local] = Some(promotion.declare(Block::ENTRY, body.locals[local], value));
    }
    let Body { blocks, locals, .. } = body;
    for (block, data) in blocks.iter_mut() {
        let mut read = |promotion: &mut Promotion, operand: &mut Operand| {
            if let Some((local, variable)) =
                operand.local().and_then(|it| Some((it, variables[it]?)))
            {
                let current = locals.push(locals[local]);
                promotion.read(block, variable, current);
                *operand = current.into();
            }
        };
        let write = |promotion: &mut Promotion, defined: &[Local]| {
            for &local in defined {
                variables[local]
                    .into_iter()
                    .for_each(|it| promotion.write(block, it, local.into()));
            }
        };
        write(&mut promotion, &data.parameters);
        for inst in &mut data.insts {
            inst.operands.iter_mut().for_each(|operand| read(&mut promotion, operand));
            write(&mut promotion, &inst.results);
        }
        data.terminator.uses_mut().for_each(|operand| read(&mut promotion, operand));
    }
    let cfg = Cfg::new(body);
    promotion.finish(body, &cfg);
}

fn box_results(module: &Module, writer: &mut Writer, results: &Results) {
    let Yields::Fixed(types) = Yields::of(results) else { return };
    for block in writer.body.blocks.keys() {
        let end = writer.body.blocks[block].terminator.clone();
        (writer.block, writer.place) = (block, end.place);
        let raw = match end.kind {
            TerminatorKind::Return => end.operands,
            TerminatorKind::TailCall(op) => writer.results(op, &end.operands, types.clone()),
            _ => continue,
        };
        let boxes: Operands = raw.into_iter().map(|it| writer.boxed(module, it)).collect();
        writer.leave(TerminatorKind::Return, &boxes);
    }
}

/// Ends the current block, and continues in a new one, which it returns.
pub(in crate::tiers) fn split(writer: &mut Writer) -> Block {
    let next = writer.body.add_block([]);
    writer.jump(next, &[]);
    writer.block = next;
    next
}

/// Goes to `target` unless `condition` is `#f`, and otherwise continues.
pub(in crate::tiers) fn jump_if(writer: &mut Writer, condition: Operand, target: Block) {
    let [yes, no] = writer.branch(condition);
    writer.block = yes;
    writer.jump(target, &[]);
    writer.block = no;
}
