//! Removes the captures and parameters that nothing reads.

use crate::{
    ClassId, FuncId, SlotId,
    ir::{Block, Immediate, Op, Operand, Operands, TerminatorKind},
    optimise::{local::dead_code, program::Program, types::Facts},
};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

/// Needs [`unbox`](crate::optimise::unbox) to have made all parameters of such functions required
/// ones.
pub(in crate::optimise) fn run(program: &mut Program, facts: &Facts) {
    let module = &mut program.module;
    let mut loaded = EntitySet::<SlotId>::new();
    let mut kept_parameters = SecondaryMap::<FuncId, Vec<bool>>::new();
    for function in module.functions.keys() {
        let direct = facts.is_only_called_directly(module, function);
        let data = &mut module.functions[function];
        let is_object = data.class.is_some_and(|class| program.usage.instantiated.contains(class));
        let Some(body) = &mut data.body else { continue };
        // Only the stores are removed with a slot.
        let others = body.insts().filter(|inst| !matches!(inst.op, Op::Store(_)));
        loaded.extend(others.filter_map(|inst| inst.op.slot()));
        if direct {
            let used: FxHashSet<Operand> = body.uses().collect();
            let parameters = &mut body.blocks[Block::ENTRY].parameters;
            let mut kept: Vec<_> =
                parameters.iter().map(|&local| used.contains(&local.into())).collect();
            if data.takes_self {
                kept[0] |= is_object || data.uses_next;
            }
            retain(parameters, &kept);
            retain(&mut data.signature.required, &kept[usize::from(data.takes_self)..]);
            data.takes_self = data.takes_self && kept[0];
            kept_parameters[function] = kept;
        }
    }
    let mut kept_slots = SecondaryMap::<ClassId, Vec<bool>>::new();
    let mut dropped = EntitySet::<SlotId>::new();
    for (class, data) in module.classes.iter().filter(|(_, data)| data.hidden) {
        let next = data
            .calls
            .filter(|&function| module.functions[function].uses_next)
            .map(|_| data.slots[0]);
        let is_needed =
            |&slot: &SlotId| loaded.contains(slot) || facts.is_pinned(slot) || Some(slot) == next;
        dropped.extend(data.slots.iter().filter(|slot| !is_needed(slot)).copied());
        let stored = program.hierarchy.slots(module, class);
        kept_slots[class] = stored.map(|slot| !dropped.contains(slot)).collect();
    }
    for (class, data) in &mut module.classes {
        if data.slots.extract_if(.., |slot| dropped.contains(*slot)).count() > 0 {
            program.lost_captures.insert(class);
        }
    }
    for object in module.objects.values_mut() {
        let mut kept = kept_slots[object.class].iter();
        object.slots.retain(|_| kept.next() != Some(&false));
    }
    let cut = |op: Op, operands: &mut Operands| {
        let mut kept = match op.immediate() {
            Immediate::Function(callee) => kept_parameters[callee].iter(),
            Immediate::Class(class) => kept_slots[class].iter(),
            _ => return,
        };
        operands.retain(|_| kept.next() != Some(&false));
    };
    program.edit_bodies(|program, _, writer| {
        for block in writer.body.blocks.values_mut() {
            block
                .insts
                .retain(|inst| !matches!(inst.op, Op::Store(slot) if dropped.contains(slot)));
            block.insts.iter_mut().for_each(|inst| cut(inst.op, &mut inst.operands));
            if let TerminatorKind::TailCall(op) = block.terminator.kind {
                cut(op, &mut block.terminator.operands);
            }
        }
        dead_code::run(&program.module, &mut writer.body);
    });
}

fn retain<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    items.retain(|_| kept.next() == Some(&true));
}
