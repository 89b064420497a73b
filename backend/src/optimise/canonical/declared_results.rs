//! Makes the counts and types that functions declare for their results explicit.
//!
//! A tail call stays one if its callee promises at least as much as its caller. Otherwise a check
//! is pending, and it becomes a call.

use crate::{
    Constant, FuncId, GenericId, Parameter, Results, Type,
    ir::{Block, Body, ConstantTypes, Linkage, Op, Operand, Terminator, TerminatorKind},
    optimise::{program::Program, writer::Writer},
};
use cranelift_entity::{EntitySet, SecondaryMap};
use milkwood_runtime::model::is_subtype;
use rustc_hash::FxHashMap;

pub(in crate::optimise) fn run(program: &mut Program) {
    let mut conforming_generics = FxHashMap::default();
    let mut tail_callers = SecondaryMap::<FuncId, Vec<FuncId>>::new();
    let mut widened = Vec::new();
    program.edit_bodies(|program, function, writer| {
        let Program { module, hierarchy, usage, .. } = &*program;
        let world = ConstantTypes(module, hierarchy);
        let results = &module.functions[function].signature.results;
        check_with(results, writer, |call, promised| {
            let stays =
                conforms(world, usage.changes_methods, call, promised, &mut conforming_generics);
            match call.kind {
                _ if !stays => {}
                TerminatorKind::TailCall(Op::Call { callee, .. }) => {
                    tail_callers[callee].push(function)
                }
                _ => widened.push(function),
            }
            stays
        });
    });
    for function in program.module.functions.values_mut() {
        if let Results::Fixed(results) = &mut function.signature.results {
            results.iter_mut().for_each(|result| result.declared = None);
        }
    }
    // A tail call through an entry returns a count, and so must whatever tail-calls its function.
    let mut seen = EntitySet::new();
    while let Some(function) = widened.pop() {
        if seen.insert(function) {
            if program.module.functions[function].linkage == Linkage::Export {
                hand_over_export(program, function);
            }
            program.module.functions[function].signature.results = Results::Any;
            widened.append(&mut tail_callers[function]);
        }
    }
}

/// Does as much for one body of a program whose methods can change, and leaves its signature alone.
pub(crate) fn check_results(world: ConstantTypes, results: &Results, writer: &mut Writer) {
    let generics = &mut FxHashMap::default();
    check_with(results, writer, |call, promised| conforms(world, true, call, promised, generics));
}

fn check_with(
    results: &Results,
    writer: &mut Writer,
    mut stays: impl FnMut(&Terminator, &[Parameter]) -> bool,
) {
    let (Results::Fixed(promised), true) = (results, results.are_objects()) else { return };
    for block in writer.body.blocks.keys() {
        let terminator = writer.body.blocks[block].terminator.clone();
        (writer.block, writer.place) = (block, terminator.place);
        let results = match terminator.kind {
            TerminatorKind::Return => writer.exactly(promised.len(), &terminator.operands),
            TerminatorKind::TailCall(op) if !stays(&terminator, promised) => {
                writer.results(op, &terminator.operands, vec![Type::Object; promised.len()])
            }
            _ => continue,
        };
        for (result, &value) in promised.iter().zip(&results) {
            if let Some(declared) = result.declared {
                writer.effect(Op::Check, &[value, declared.into()]);
            }
        }
        writer.leave(TerminatorKind::Return, &results);
    }
}

fn conforms(
    world @ ConstantTypes(module, _): ConstantTypes,
    changes_methods: bool,
    call: &Terminator,
    promised: &[Parameter],
    generics: &mut FxHashMap<(GenericId, Vec<Parameter>), bool>,
) -> bool {
    let implies = |given: &Parameter, wanted: &Parameter| match (given.declared, wanted.declared) {
        _ if given.ty != Type::Object => false,
        (Some(given), Some(wanted)) => is_subtype(&world, given, wanted),
        (_, wanted) => wanted.is_none(),
    };
    let promises = |callee: FuncId| match &module.functions[callee].signature.results {
        Results::Fixed(given) => {
            given.len() == promised.len() && given.iter().zip(promised).all(|(a, b)| implies(a, b))
        }
        Results::Any => false,
    };
    match (&call.kind, call.operands.first().and_then(|&callee| module.as_constant(callee))) {
        (TerminatorKind::TailCall(Op::Call { callee, .. }), _)
        | (_, Some(Constant::Function(callee))) => promises(*callee),
        (_, Some(&Constant::Generic(generic))) => {
            *generics.entry((generic, promised.to_vec())).or_insert_with(|| {
                let data = &module.generics[generic];
                (data.sealed || !changes_methods)
                    && data.methods.iter().all(|&method| promises(method))
            })
        }
        _ => false,
    }
}

/// Makes `function` internal, and exports a function that calls it under its name.
fn hand_over_export(program: &mut Program, function: FuncId) {
    let data = program.module.functions[function].clone();
    let Results::Fixed(results) = &data.signature.results else { return };
    let mut writer = Writer::new(Body::new(data.parameter_types()));
    let arguments: Vec<Operand> =
        writer.body.blocks[Block::ENTRY].parameters.iter().map(|&local| local.into()).collect();
    let call = Op::Call { callee: function, trusted: true };
    let results = writer.results(call, &arguments, results.iter().map(|result| result.ty));
    writer.leave(TerminatorKind::Return, &results);
    let export = program.add_function(&data.name, data.signature.clone(), Some(writer.body));
    program.module.swap_names(function, export);
    program.module.functions[export].linkage = Linkage::Export;
    program.module.functions[function].linkage = Linkage::Internal;
    program.module.functions[function].signature = data.signature.without_c_types();
    if let Some(index) = program.module.constants.get_index_of(&Constant::Code(function)) {
        let replaced = program.module.constants.replace_index(index, Constant::Code(export));
        replaced.expect("the new function has no address yet");
    }
}
