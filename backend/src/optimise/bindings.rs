//! Settles what a debugger is told about the host's variables.
//!
//! Unoptimised code keeps its `Bind` instructions, and so shows every variable. They would be in
//! the optimiser's way, so optimised code shows only the locals that still have their names.

use super::{program::Program, writer::Writer};
use crate::{
    Type,
    ir::{BindingData, Body, Local, Op},
};
use rustc_hash::FxHashMap;

pub(super) fn run(program: &mut Program) {
    program.edit_bodies(|program, _, writer| {
        match (program.settings.debug_info, program.settings.optimise) {
            (true, false) => return complete(writer),
            (true, true) => track_names(&mut writer.body),
            (false, _) => {}
        }
        if !std::mem::take(&mut writer.body.bindings).is_empty() {
            for block in writer.body.blocks.values_mut() {
                block.insts.retain(|inst| !matches!(inst.op, Op::Bind(_)));
            }
        }
    });
}

/// Binds the first of any multiple values, and the named locals of the text form.
fn complete(writer: &mut Writer) {
    let has_bindings = !writer.body.bindings.is_empty();
    let bind_names = |writer: &mut Writer, locals: &[Local]| {
        for &local in locals.iter().filter(|_| !has_bindings) {
            if let Some(name) = writer.body.names.get(&local)
                && writer.body.locals[local] != Type::Values
            {
                let binding = writer.body.bindings.push(BindingData::new(name.clone()));
                writer.effect(Op::Bind(binding), &[local.into()]);
            }
        }
    };
    for block in writer.body.blocks.keys() {
        let (insts, terminator) = writer.reopen(block);
        writer.place = insts.first().map_or(terminator.place, |inst| inst.place);
        bind_names(writer, &writer.body.blocks[block].parameters.clone());
        for mut inst in insts {
            writer.place = inst.place;
            if let Op::Bind(_) = inst.op {
                inst.operands = writer.exactly(1, &inst.operands);
            }
            let results = inst.results.clone();
            writer.push(inst);
            bind_names(writer, &results);
        }
        writer.end(terminator);
    }
}

/// A name that stands for several values in turn is dropped, since one of them would go stale.
fn track_names(body: &mut Body) {
    let mut counts = FxHashMap::<_, u32>::default();
    for inst in body.insts() {
        if let Op::Bind(binding) = inst.op {
            let BindingData { name, path } = &body.bindings[binding];
            *counts.entry(name.clone()).or_default() += 1 + path.len() as u32;
        }
    }
    body.names.retain(|_, name| counts.get(name).is_none_or(|&count| count == 1));
    body.tracks_names = true;
}
