//! Passes on to the lowering what the types prove.

use super::{
    program::Program,
    types::{Analysis, Facts, Ty, Universe},
};
use crate::{
    ConstId, Constant, Module,
    ir::{Cfg, Exit, Inst, Op, Operand},
};

/// A longer list of classes would cost more to go through than it could save.
const MOST_CLASSES: usize = 64;

pub(super) fn run(program: &mut Program, facts: &mut Facts) {
    let universe = facts.universe.clone();
    for function in program.functions() {
        let (module, hierarchy) = (&program.module, &program.hierarchy);
        let Some(mut body) = module.functions[function].body.clone() else { continue };
        let typing =
            Analysis { module, hierarchy, facts }.type_body(function, &body, &Cfg::new(&body));
        let module = &mut program.module;
        for (block, data) in &mut body.blocks {
            let Some((reached, mut types)) = typing.block(block) else { continue };
            let mut youngest = None;
            for inst in data.insts.iter_mut().take(reached.stops_at.unwrap_or(usize::MAX)) {
                let own = types.split_off(..inst.operands.len()).unwrap_or_default();
                inst.hints.subject = subject(module, &universe, inst.op, own);
                if let (Op::Store(_) | Op::StoreElement(_), Some(value)) = (inst.op, own.last()) {
                    let immediate = universe.sets.is_subset(value.set, universe.immediates);
                    inst.hints.no_barrier = immediate || youngest == Some(inst.operands[0]);
                }
                youngest = still_young(inst, youngest);
            }
            let op = match data.terminator.exit {
                Exit::TailCall(op) => op,
                Exit::Match(_) => Op::Is,
                _ => continue,
            };
            if reached.stops_at.is_none() {
                data.terminator.hints.subject = subject(module, &universe, op, types);
            }
        }
        module.functions[function].body = Some(body);
    }
}

fn subject(module: &mut Module, universe: &Universe, op: Op, types: &[Ty]) -> Option<ConstId> {
    use Op::{Apply, Catch, Check, Invoke, Is, Length, Load, LoadElement, Store, StoreElement};
    let examines = matches!(op, Is | Check | Invoke | Apply | Catch);
    let accesses = matches!(op, Load(_) | Store(_) | Length(_) | LoadElement(_) | StoreElement(_));
    let ty = types.first().filter(|ty| (examines || accesses) && !ty.is_nothing())?;
    let mut classes: Vec<_> = universe.classes(ty.set).take(MOST_CLASSES + 1).collect();
    if classes.len() > MOST_CLASSES || universe.sets.overlap(ty.set, universe.classless) {
        return None;
    }
    classes.sort_unstable();
    Some(module.constant(Constant::Exactly(classes.into())))
}

/// The small object that nothing can have aged, after `inst`.
fn still_young(inst: &Inst, before: Option<Operand>) -> Option<Operand> {
    match inst.op {
        Op::New(_) if inst.operands.len() <= 16 => inst.results.first().map(|&local| local.into()),
        Op::Load(_) | Op::Store(_) | Op::StoreElement(_) | Op::Read(_) | Op::Write(_) => before,
        _ => None,
    }
}
