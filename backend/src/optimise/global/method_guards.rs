//! Lets generic functions whose methods change be dispatched in compiled code too.
//!
//! A closed program names every function that it can add as a method. Each method that may come
//! or go gets a variable, which holds it while it is installed, so that a call is the usual class
//! tests followed by a test of that variable.

use crate::{
    ConstId, Constant, FuncId, GenericId, Signature, Type, VarId,
    ir::{Body, Inst, Op, Operand, TerminatorKind},
    optimise::{
        program::Program,
        types::{Analysis, Facts},
        writer::Writer,
    },
};
use indexmap::IndexMap;
use milkwood_primitives::Role;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// The methods of one generic function that are not always installed, each with its variable.
type Guards = IndexMap<FuncId, VarId, FxBuildHasher>;
/// The open generic functions whose every possible method is known.
pub(in crate::optimise) type MethodGuards = IndexMap<GenericId, Guards, FxBuildHasher>;

/// A generic function with more such methods keeps the run-time cache.
const MOST_PER_GENERIC: usize = 256;
const MOST_IN_ALL: usize = 4096;
/// So does one whose methods have this many variables on average, beyond a few. Inference has then
/// lost track of which method goes where.
const MOST_PER_METHOD: usize = 2;
const FEW: usize = 64;

pub(in crate::optimise) fn run(program: &mut Program, facts: &mut Facts) {
    let (mut method_guards, mut total) = (MethodGuards::default(), 0);
    let mut guarded = FxHashSet::default();
    for generic in program.module.generics.keys() {
        let (module, hierarchy) = (&program.module, &program.hierarchy);
        let methods =
            Analysis { module, hierarchy, facts }.changing_methods(generic, MOST_PER_GENERIC);
        let fits = |methods: &Vec<FuncId>| {
            let distinct =
                guarded.len() + methods.iter().filter(|it| !guarded.contains(*it)).count();
            let most = MOST_IN_ALL.min(FEW + MOST_PER_METHOD * distinct);
            methods.len() <= MOST_PER_GENERIC && total + methods.len() <= most
        };
        if let Some(methods) = methods.filter(fits) {
            guarded.extend(methods.iter().copied());
            total += methods.len();
            let guards = methods.into_iter().map(|it| (it, variable(program, generic, it)));
            method_guards.insert(generic, guards.collect());
        }
    }
    program.method_guards = method_guards.into();
    if total > 0 {
        let note = define_note(program);
        program.edit_bodies(|program, _, writer| note_changes(program, writer, note));
    }
}

fn variable(program: &mut Program, generic: GenericId, method: FuncId) -> VarId {
    let module = &mut program.module;
    let initial = match module.generics[generic].methods.contains(&method) {
        true => module.constant(Constant::Function(method)),
        false => ConstId::FALSE,
    };
    let name = module.fresh_name("installed");
    module.variable(&name, initial)
}

/// A function of a generic function, a method, and the new value for their variable.
fn define_note(program: &mut Program) -> Op {
    let mut variables = IndexMap::<FuncId, Vec<(GenericId, VarId)>, FxBuildHasher>::default();
    for (&generic, guards) in &*program.method_guards {
        for (&method, &variable) in guards {
            variables.entry(method).or_default().push((generic, variable));
        }
    }
    let mut writer = Writer::new(Body::new([Type::Object; 3]));
    let [generic, method, installs] =
        [0, 1, 2].map(|it| Operand::from(writer.body.parameters()[it]));
    let module = &mut program.module;
    let exactly = |&method: &FuncId| {
        let class = module.functions[method].class.expect("a method is a function object");
        module.constant(Constant::Exactly([class].into()))
    };
    let cases = writer.match_classes(method, variables.keys().map(exactly).collect());
    for (case, variables) in cases.into_iter().zip(variables.into_values().chain([Vec::new()])) {
        writer.block = case;
        for (owner, variable) in variables {
            let operands = [generic, program.constant(Constant::Generic(owner))];
            let identical = Op::Primitive(program.roles.identical);
            let is_owner = writer.value(identical, &operands, Type::Object);
            let [owned, next] = writer.branch(is_owner);
            writer.block = owned;
            for (block, value) in writer.branch(installs).into_iter().zip([method, Operand::FALSE])
            {
                writer.block = block;
                writer.effect(Op::Write(variable), &[value]);
                writer.leave(TerminatorKind::Return, &[]);
            }
            writer.block = next;
        }
        writer.leave(TerminatorKind::Return, &[]);
    }
    let signature = Signature::objects(3).returning::<Type>([]);
    Op::Call { callee: program.add_function("note", signature, Some(writer.body)), trusted: true }
}

fn note_changes(program: &Program, writer: &mut Writer, note: Op) {
    for block in writer.body.blocks.keys() {
        let (insts, terminator) = writer.reopen(block);
        for inst in insts {
            match inst.op {
                Op::Primitive(primitive)
                    if let role @ (Role::AddsMethod | Role::RemovesMethod) =
                        program.module.primitives[primitive].role =>
                {
                    note_change(writer, inst, role == Role::AddsMethod, note)
                }
                _ => writer.push(inst),
            }
        }
        writer.end(terminator);
    }
}

fn note_change(writer: &mut Writer, mut inst: Inst, adds: bool, note: Op) {
    if inst.results.is_empty() {
        inst.results.push(writer.body.locals.push(Type::Object));
    }
    let (generic, method, result) = (inst.operands[0], inst.operands[1], inst.results[0].into());
    writer.place = inst.place;
    writer.push(inst);
    if adds {
        writer.effect(note, &[generic, result, Operand::FALSE]);
        writer.effect(note, &[generic, method, Operand::TRUE]);
    } else {
        // Another closure of the same function may be the one that is installed.
        let [removed, next] = writer.branch(result);
        writer.block = removed;
        writer.effect(note, &[generic, method, Operand::FALSE]);
        writer.jump(next, &[]);
        writer.block = next;
    }
}
