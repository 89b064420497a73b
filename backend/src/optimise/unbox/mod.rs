//! Keeps floats raw in locals, parameters, results, slots and variables that hold nothing else,
//! and fixes the number of results of functions that always return as many.

mod convert;
mod mixed;

use super::{
    program::Program,
    types::{Analysis, Facts, Key, Ty},
};
use crate::{
    Builtin, ConstId, Constant, FuncId, Parameter, Results, SlotId, Type,
    ir::{Cfg, Linkage, Module, Op, TerminatorKind},
};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

/// More results than this keep their count.
const MOST_RESULTS: u32 = 8;

pub(super) fn run(program: &mut Program, facts: &mut Facts) {
    mixed::run(program, facts);
    let mut floats = FxHashMap::default();
    for function in program.functions() {
        let (module, hierarchy) = (&program.module, &program.hierarchy);
        let Some(body) = &module.functions[function].body else { continue };
        let typing =
            Analysis { module, hierarchy, facts }.type_body(function, body, &Cfg::new(body));
        let parameters = body.blocks.values().skip(1).flat_map(|block| &block.parameters);
        let raw =
            parameters.filter_map(|&local| Some((local, float_type(facts, typing.locals[local])?)));
        floats.insert(function, raw.collect::<Vec<_>>());
    }
    unbox_data(program, facts);
    fix_results(program, facts);
    unbox_parameters(program, facts);
    program.edit_bodies(|program, function, writer| {
        let parameters = writer.body.parameters().iter().copied();
        let types = parameters.zip(program.module.functions[function].parameter_types());
        for (local, ty) in types
            .collect::<Vec<_>>()
            .into_iter()
            .chain(floats.remove(&function).into_iter().flatten())
        {
            writer.body.locals[local] = ty;
        }
        convert::run(program, function, writer);
    });
}

fn float_type(facts: &Facts, ty: Ty) -> Option<Type> {
    let mut floats =
        [(Builtin::DoubleFloat, Type::F64), (Builtin::SingleFloat, Type::F32)].into_iter();
    floats.find(|&(class, _)| facts.universe.is_all(ty, class)).map(|(_, raw)| raw)
}

fn raw_constant(module: &mut Module, constant: ConstId, ty: Type) -> ConstId {
    module.constant(match (&module[constant], ty) {
        (&Constant::Double(bits), Type::F64) => Constant::F64(bits),
        (&Constant::Single(bits), Type::F32) => Constant::F32(bits),
        // Nothing can reach it.
        _ => Constant::blank(ty),
    })
}

fn unbox_data(program: &mut Program, facts: &mut Facts) {
    let module = &mut program.module;
    let mut changed = EntitySet::<SlotId>::new();
    for (slot, data) in module.slots.iter_mut().filter(|(_, data)| !data.repeated) {
        let held = facts.get(Key::Slot(slot));
        if let Some(ty) = float_type(facts, held)
            .filter(|_| !facts.is_pinned(slot) && !program.usage.atomic_slots.contains(slot))
        {
            data.representation = ty.into();
            changed.insert(slot);
        }
    }
    for object in module.objects.keys() {
        let slots: Vec<_> = program.hierarchy.slots(module, module.objects[object].class).collect();
        for (index, slot) in
            slots.into_iter().enumerate().filter(|&(_, slot)| changed.contains(slot))
        {
            let (old, ty) =
                (module.objects[object].slots[index], module.slots[slot].representation.into());
            module.objects[object].slots[index] = raw_constant(module, old, ty);
        }
    }
    for variable in module.variables.keys() {
        let initial = module.variables[variable].initial;
        let stays_boxed = program.usage.atomic_variables.contains(variable)
            || module.variables[variable].is_per_thread;
        if stays_boxed || !matches!(module[initial], Constant::Double(_) | Constant::Single(_)) {
            continue;
        }
        let written = facts.get(Key::Variable(variable));
        let held = facts.universe.join(written, facts.universe.constant(module, initial));
        if let Some(ty) = float_type(facts, held) {
            let initial = raw_constant(module, initial, ty);
            (module.variables[variable].ty, module.variables[variable].initial) = (ty, initial);
        }
    }
}

/// A function's results change only with those of all that it tail-calls. Any cycle of tail calls
/// then changes as one, so a tail call that must become a call is never part of a cycle.
fn fix_results(program: &mut Program, facts: &mut Facts) {
    let mut chosen = SecondaryMap::<FuncId, Option<Vec<Parameter>>>::new();
    let mut tail_callers = SecondaryMap::<FuncId, Vec<FuncId>>::new();
    let mut unchanged = Vec::new();
    for (function, data) in &program.module.functions {
        let results = facts.get_many(Key::Results(function));
        let count = if results.is_never() { Some(0) } else { results.count() };
        let mut free = data.linkage == Linkage::Internal && data.signature.results.are_objects();
        free &= !program.module.is_root(function);
        for block in data.body.iter().flat_map(|body| body.blocks.values()) {
            match block.terminator.kind {
                TerminatorKind::TailCall(Op::Call { callee, .. }) => {
                    tail_callers[callee].push(function)
                }
                TerminatorKind::TailCall(_) => free = false,
                _ => {}
            }
        }
        let result = |index| {
            float_type(facts, facts.universe.nth(&results, index)).unwrap_or(Type::Object).into()
        };
        match count.filter(|&count| free && count <= MOST_RESULTS && data.body.is_some()) {
            Some(count) => chosen[function] = Some((0..count as usize).map(result).collect()),
            None => unchanged.push(function),
        }
    }
    while let Some(function) = unchanged.pop() {
        chosen[function] = None;
        unchanged.append(&mut tail_callers[function]);
    }
    for (function, results) in chosen.iter_mut() {
        if let Some(results) = results.take() {
            program.module.functions[function].signature.results = Results::Fixed(results);
        }
    }
}

fn unbox_parameters(program: &mut Program, facts: &mut Facts) {
    for function in program.functions() {
        if !facts.is_only_called_directly(&program.module, function) {
            continue;
        }
        let data = &mut program.module.functions[function];
        let types = (0..).zip(data.parameter_types()).skip(data.first_required());
        let unboxed = |(index, ty)| {
            let held = facts.get(Key::Parameter(function, index));
            float_type(facts, held).unwrap_or(ty).into()
        };
        data.signature.required = types.map(unboxed).collect();
        (data.signature.rest, data.signature.keywords) = (false, None);
    }
}
