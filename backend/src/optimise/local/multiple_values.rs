//! Replaces multiple values by separate objects where their number is known or does not matter.

use crate::{
    Type,
    ir::{Block, Local, Op, Operand, Operands, Substitution},
    optimise::writer::Writer,
};
use cranelift_entity::SecondaryMap;

/// Beyond this many, values stay together.
const WIDEST: u32 = 16;
const ALL: u32 = u32::MAX;

/// `count` gives the number of values in a local, where that is known.
pub(in crate::optimise) fn run(writer: &mut Writer, count: impl Fn(Local) -> Option<u32>) -> bool {
    let body = &writer.body;
    if !body.locals.values().any(|&ty| ty == Type::Values) {
        return false;
    }
    let demand = demands(writer);
    let width = |local: Local| {
        let width = count(local).unwrap_or(ALL).min(demand[local]);
        (writer.body.locals[local] == Type::Values && width <= WIDEST).then_some(width as usize)
    };
    let mut widths = writer.body.local_table::<Option<usize>>();
    let mut splits = writer.body.block_table::<Vec<Option<usize>>>();
    let mut changed = false;
    for (block, data) in &body.blocks {
        let calls = data.insts.iter().filter(|inst| inst.op.is_call());
        for &local in data.parameters.iter().chain(calls.flat_map(|inst| &inst.results)) {
            widths[local] = width(local);
            changed |= widths[local].is_some();
        }
        splits[block] = data.parameters.iter().map(|&local| widths[local]).collect();
    }
    if changed {
        for block in writer.body.blocks.keys() {
            split_block(writer, block, &widths, &splits);
        }
    }
    changed | unpack(writer)
}

/// How many of the values in each local are looked at.
fn demands(writer: &Writer) -> SecondaryMap<Local, u32> {
    let body = &writer.body;
    let mut demand = writer.body.local_table::<u32>();
    let mut sources = writer.body.local_table::<Vec<Local>>();
    let packs = |operand: &Operand| operand.local().filter(|&l| body.locals[l] == Type::Values);
    for block in body.blocks.values() {
        for inst in &block.insts {
            if let Some(local) = inst.operands.last().and_then(packs) {
                let needed =
                    if let Op::Nth(index) = inst.op { index.saturating_add(1) } else { ALL };
                demand[local] = demand[local].max(needed);
            }
        }
        block.terminator.operands.iter().filter_map(packs).for_each(|local| demand[local] = ALL);
        for edge in &block.terminator.edges {
            for (argument, &parameter) in
                edge.arguments.iter().zip(&body.blocks[edge.target].parameters)
            {
                sources[parameter].extend(packs(argument));
            }
        }
    }
    let mut pending: Vec<Local> = sources.keys().collect();
    while let Some(parameter) = pending.pop() {
        for &source in &sources[parameter] {
            if demand[source] < demand[parameter] {
                demand[source] = demand[parameter];
                pending.push(source);
            }
        }
    }
    demand
}

fn split_block(
    writer: &mut Writer,
    block: Block,
    widths: &SecondaryMap<Local, Option<usize>>,
    splits: &SecondaryMap<Block, Vec<Option<usize>>>,
) {
    let (insts, mut terminator) = writer.reopen(block);
    for local in std::mem::take(&mut writer.body.blocks[block].parameters) {
        let Some(width) = widths[local] else {
            writer.body.blocks[block].parameters.push(local);
            continue;
        };
        let parts = (0..width).map(|_| writer.body.add_parameter(block, Type::Object).into());
        let parts: Operands = parts.collect();
        writer.define(&[local], Op::Pack, &parts);
    }
    for mut inst in insts {
        let split = inst.results.first().and_then(|&local| Some((local, widths[local]?)));
        let Some((local, width)) = split else {
            writer.push(inst);
            continue;
        };
        inst.results = (0..width).map(|_| writer.body.locals.push(Type::Object)).collect();
        let parts: Operands = inst.results.iter().map(|&part| part.into()).collect();
        writer.push(inst);
        writer.define(&[local], Op::Pack, &parts);
    }
    for edge in &mut terminator.edges {
        for (argument, split) in
            std::mem::take(&mut edge.arguments).into_iter().zip(&splits[edge.target])
        {
            match *split {
                Some(width) => edge.arguments.extend(writer.exactly(width, &[argument])),
                None => edge.arguments.push(argument),
            }
        }
    }
    writer.end(terminator);
}

/// Takes values straight from the `Pack` that holds them.
fn unpack(writer: &mut Writer) -> bool {
    let mut packs = writer.body.local_table::<Option<Operands>>();
    for inst in writer.body.insts().filter(|inst| inst.op == Op::Pack) {
        if let Some(&result) = inst.results.first() {
            packs[result] = Some(inst.operands.clone());
        }
    }
    let parts = |operands: &[Operand]| operands.first()?.local().and_then(|l| packs[l].clone());
    let mut substitution = Substitution::default();
    let mut changed = false;
    for block in writer.body.blocks.values_mut() {
        block.insts.retain(|inst| {
            let (Op::Nth(index), Some(parts)) = (inst.op, parts(&inst.operands)) else {
                return true;
            };
            let part = parts.get(index as usize).copied().unwrap_or(Operand::FALSE);
            inst.results.iter().for_each(|&result| substitution.replace(result, part));
            changed = true;
            false
        });
        if let Some(parts) = parts(&block.terminator.operands) {
            block.terminator.operands = parts;
            changed = true;
        }
    }
    substitution.apply(&mut writer.body);
    changed
}
