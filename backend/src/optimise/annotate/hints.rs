//! Passes on to the lowering what the types prove.

use super::packing;
use crate::{
    Builtin, ConstId, Constant,
    ir::{Block, Body, Cfg, Inst, Local, Module, Op, Operand, Subject, TerminatorKind},
    optimise::{
        heat::loop_blocks,
        program::Program,
        types::{AbstractObject, Analysis, Facts, Ty, Universe},
    },
};

/// A longer list of classes would cost more to go through than it could save.
const MOST_CLASSES: usize = 64;

pub(in crate::optimise) fn run(program: &mut Program, facts: &mut Facts) {
    let universe = facts.universe.clone();
    let mut vectors = packing::VectorUses::default();
    for function in program.functions() {
        let (module, hierarchy) = (&program.module, &program.hierarchy);
        let Some(body) = &module.functions[function].body else { continue };
        let typing =
            Analysis { module, hierarchy, facts }.type_body(function, body, &Cfg::new(body));
        let steps: Vec<_> = typing.steps(body).collect();
        let module = &mut program.module;
        let mut body = module.functions[function].body.take().expect("it has just been typed");
        let in_loop = loop_blocks(&body);
        let is_method = module.functions[function].class.is_some() && !module.is_open();
        let is_method = is_method || module.is_resident();
        for (position @ (block, index), types) in steps {
            let data = &mut body.blocks[block];
            let end = &mut data.terminator;
            let (op, provenance, hints) = match (data.insts.get_mut(index), &end.kind) {
                (Some(inst), _) => (inst.op, inst.provenance, &mut inst.hints),
                (None, &TerminatorKind::TailCall(op)) => (op, end.provenance, &mut end.hints),
                (None, TerminatorKind::Match(_)) => (Op::Is, end.provenance, &mut end.hints),
                _ => continue,
            };
            hints.subject = subject(module, &universe, op, types);
            if let (Op::Invoke, &[callee, _, ..]) = (op, types) {
                let is_busy = !provenance.is_slow_path && (in_loop[block] || is_method);
                hints.probes = is_busy && all_accept(module, &universe, callee, types.len() - 1);
            }
            if let (Some(_), Some(value)) = (op.written_slot(), types.last()) {
                hints.no_barrier = universe.sets.is_subset(value.set, universe.immediates);
            }
            let site = provenance.allocation_site;
            vectors.note((module, &universe), (function, position), (op, site), types);
        }
        let parameters = body.blocks.values().skip(1).flat_map(|block| &block.parameters);
        let is_integer = |&local: &Local| universe.is_all(typing.locals[local], Builtin::Integer);
        body.integers.extend(parameters.copied().filter(is_integer));
        body.blocks.keys().for_each(|block| spare_young_objects(&mut body, block));
        module.functions[function].body = Some(body);
    }
    if !program.module.is_resident() {
        vectors.finish(program, facts);
    }
}

/// Whether `callee` is a generic function that takes `count` arguments.
fn all_accept(module: &Module, universe: &Universe, callee: Ty, count: usize) -> bool {
    let accepts = |abstract_object| match universe.abstract_object(abstract_object) {
        AbstractObject::Constant(constant) if let Constant::Generic(generic) = module[constant] => {
            module.generics[generic].signature.accepts_count(count)
        }
        _ => false,
    };
    !callee.is_nothing() && universe.sets.members(callee.set).all(accepts)
}

fn subject(module: &mut Module, universe: &Universe, op: Op, types: &[Ty]) -> Option<ConstId> {
    let ty = types.first().filter(|ty| op.subject() != Subject::Unused && !ty.is_nothing())?;
    let mut classes: Vec<_> = universe.classes(ty.set).take(MOST_CLASSES + 1).collect();
    if classes.len() > MOST_CLASSES || universe.sets.overlap(ty.set, universe.classless) {
        return None;
    }
    classes.sort_unstable();
    Some(module.constant(Constant::Exactly(classes.into())))
}

/// A store into an object that no collection can have aged needs no barrier.
fn spare_young_objects(body: &mut Body, block: Block) {
    let mut youngest = None;
    for inst in &mut body.blocks[block].insts {
        if inst.op.written_slot().is_some() {
            inst.hints.no_barrier |= youngest == Some(inst.operands[0]);
        }
        youngest = still_young(inst, youngest);
    }
}

fn still_young(inst: &Inst, before: Option<Operand>) -> Option<Operand> {
    match inst.op {
        Op::New(_) => inst.results.first().map(|&local| local.into()),
        op => before.filter(|_| !op.may_collect()),
    }
}
