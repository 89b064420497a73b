//! Settles what a debugger is told about the host's variables.
//!
//! Unoptimised code keeps its `Bind` instructions, and so shows every variable. They would be in
//! the optimiser's way, so optimised code shows only the variables whose one value is still there.

use crate::{
    Type,
    ir::{BindingData, Body, Local, Op, Tracked},
    optimise::{program::Program, writer::Writer},
};
use indexmap::IndexMap;

pub(in crate::optimise) fn run(program: &mut Program) {
    program.edit_bodies(|program, _, writer| {
        match (program.settings.debug_info, program.settings.optimise) {
            (true, false) => return complete(writer),
            (true, true) => {
                if writer.body.bindings.is_empty() {
                    complete(writer);
                }
                track(&mut writer.body);
            }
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
fn track(body: &mut Body) {
    let mut variables = IndexMap::new();
    for inst in body.insts() {
        let Op::Bind(binding) = inst.op else { continue };
        let BindingData { name, path } = &body.bindings[binding];
        let tracked = Tracked { name: name.clone(), value: inst.operands[0], place: inst.place };
        let only = path.is_empty().then_some(tracked);
        variables.entry(name).and_modify(|it| *it = None).or_insert(only);
    }
    body.tracked = variables.into_values().flatten().collect();
}
