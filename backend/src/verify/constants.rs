//! Constants. They have no place of their own, so a flaw is reported wherever one is used.

use super::{Check, Report, Scope, data::fits, described, require};
use crate::{
    ConstId, Constant, FuncId, Place, Signature, Type,
    ir::{Function, Linkage, Module, Op, TerminatorKind},
    print::{Global, MAX_NESTING},
};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A subtype test takes the product of two such sizes.
const MAX_TYPE_PARTS: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Value,
    /// A type that an instruction tests against.
    Test,
}

pub(super) fn check(report: &mut Report) {
    let Report { module, scope, .. } = *report;
    // The depth of each constant that has parts, and its parts once its unions are written out.
    let mut sizes = FxHashMap::default();
    report_uses(report, |id| {
        let constant = &module[id];
        let inner = parts(constant).iter().map(|part| sizes.get(part).copied().unwrap_or((1, 1)));
        let (depth, count) = inner.fold((1, 1), |(depth, count): (usize, usize), inner| {
            (depth.max(inner.0 + 1), count.saturating_add(inner.1))
        });
        sizes.extend((depth > 1).then_some((id, (depth, count))));
        require!(depth <= MAX_NESTING, Limit, "types nest at most {MAX_NESTING} deep");
        require!(count <= MAX_TYPE_PARTS, Limit, "a type has at most {MAX_TYPE_PARTS} parts");
        well_formed(module, constant)
    });
    each_use(module, scope, |constant, place, role| {
        if role == Use::Value {
            report.note(place, || first_class(&module[constant]));
        }
    });
}

/// Judges every constant, parts first, and reports each use of one that is or has a flawed part.
pub(super) fn report_uses(report: &mut Report, mut judge: impl FnMut(ConstId) -> Check) {
    let Report { module, scope, .. } = *report;
    let mut flaws = FxHashMap::default();
    for id in scope.constants(module) {
        let own = judge(id).err().map(Rc::new);
        let inherited = parts(&module[id]).iter().find_map(|part| flaws.get(part).cloned());
        flaws.extend(inherited.or(own).map(|flaw| (id, flaw)));
    }
    if !flaws.is_empty() {
        each_use(module, scope, |constant, place, _| {
            report.note(place, || flaws.get(&constant).map_or(Ok(()), |it| Err((**it).clone())));
        });
    }
}

pub(super) fn parts(constant: &Constant) -> &[ConstId] {
    match constant {
        Constant::Singleton(object) => std::slice::from_ref(object),
        Constant::Union(members) => members,
        _ => &[],
    }
}

fn well_formed(module: &Module, constant: &Constant) -> Check {
    match constant {
        &Constant::Word(n) => require!(fits(n, 64), Limit, "{n} does not fit a word on any target"),
        &Constant::Function(function) => is_constant_function(module, function)?,
        &Constant::Code(function) => {
            let function = &module.functions[function];
            require!(
                function.linkage != Linkage::Internal,
                Type,
                "`{}` has no address, because it is neither exported nor external",
                Global(&function.name)
            );
        }
        &Constant::Singleton(object) => {
            let ty = module[object].ty();
            require!(
                ty == Type::Object,
                Type,
                "a singleton holds an object, not {}",
                described(ty)
            );
        }
        Constant::Union(members) => {
            let are_types = members.iter().all(|&member| module[member].is_type());
            require!(are_types, Type, "the members of a union must be types");
        }
        Constant::Exactly(classes) => {
            let is_ordered = classes.is_sorted_by(|a, b| a < b);
            require!(is_ordered, Structure, "the classes of `exactly` must be in order");
        }
        _ => {}
    }
    parts(constant).iter().try_for_each(|&part| first_class(&module[part]))
}

fn first_class(constant: &Constant) -> Check {
    let is_exactly = matches!(constant, Constant::Exactly(_));
    require!(!is_exactly, Type, "`exactly` stands only in `is`, `check`, `assume` and `match`");
    Ok(())
}

/// Whether one object can stand for the function.
pub(super) fn is_constant_function(module: &Module, function: FuncId) -> Check {
    let function = &module.functions[function];
    let name = Global(&function.name);
    let captures = function.class.map_or(0, |class| module.classes[class].slots.len());
    require!(
        captures == usize::from(function.uses_next),
        Type,
        "`{name}` has captures, so it is no constant; `new` makes its closures"
    );
    can_be_object(function)
}

pub(super) fn can_be_object(function: &Function) -> Check {
    let name = Global(&function.name);
    let is_variadic = function.linkage == Linkage::Extern && function.signature.rest;
    require!(!is_variadic, Unsupported, "the variadic C function `{name}` cannot be an object");
    Ok(())
}

/// Visits every mention of a constant, other than as a part of a type.
pub(super) fn each_use(module: &Module, scope: &Scope, mut visit: impl FnMut(ConstId, Place, Use)) {
    let mut values = |constants: &mut dyn Iterator<Item = ConstId>, place| {
        constants.for_each(|constant| visit(constant, place, Use::Value));
    };
    for variable in scope.variables(module) {
        values(&mut std::iter::once(variable.initial), variable.place);
    }
    for array in scope.arrays(module) {
        values(&mut array.initial.constants().iter().copied(), array.place);
    }
    for object in scope.objects(module) {
        values(&mut object.slots.iter().chain(object.elements.constants()).copied(), object.place);
    }
    for generic in scope.ids(module).map(|id| &module.generics[id]) {
        values(&mut mentioned_by(&generic.signature), generic.place);
    }
    for function in scope.ids(module).map(|id| &module.functions[id]) {
        values(&mut mentioned_by(&function.signature), function.place);
    }
    for block in scope.bodies(module).flat_map(|body| body.blocks.values()) {
        for inst in &block.insts {
            let tests = matches!(inst.op, Op::Is | Op::Check | Op::Assume);
            for (index, operand) in inst.operands.iter().enumerate() {
                let role = if tests && index == 1 { Use::Test } else { Use::Value };
                operand.constant().into_iter().for_each(|id| visit(id, inst.place, role));
            }
        }
        let end = &block.terminator;
        for constant in end.uses().filter_map(|operand| operand.constant()) {
            visit(constant, end.place, Use::Value);
        }
        if let TerminatorKind::Switch(cases) | TerminatorKind::Match(cases) = &end.kind {
            cases.iter().for_each(|&case| visit(case, end.place, Use::Test));
        }
    }
}

fn mentioned_by(signature: &Signature) -> impl Iterator<Item = ConstId> {
    signature.declared_types().chain(signature.keyword_symbols().iter().copied())
}
