//! Ids that another module gave out, and that name nothing in this one.

use super::{Check, Report, constants::each_use, require};
use crate::{
    ClassId, ConstId, Constant, FuncId, Module, Place,
    ir::{Exit, Op},
};
use cranelift_entity::EntityRef;

pub(super) fn check(report: &mut Report) {
    let module = report.module;
    let is_class = |&class: &ClassId| module.classes.is_valid(class);
    for (index, constant) in module.constants.iter().enumerate() {
        report.note(Place::UNKNOWN, || own(has_own_parts(module, index, constant), "a constant"));
    }
    for class in module.classes.values() {
        report.note(class.place, || own(class.superclasses.iter().all(is_class), "a superclass"));
    }
    for object in module.objects.values() {
        report.note(object.place, || own(is_class(&object.class), "the class of an object"));
    }
    for generic in module.generics.values() {
        let is_function = |&method: &FuncId| module.functions.is_valid(method);
        report.note(generic.place, || own(generic.methods.iter().all(is_function), "a method"));
    }
    let bodies = module.functions.values().filter_map(|function| function.body.as_ref());
    for block in bodies.flat_map(|body| body.blocks.values()) {
        let tail = match block.terminator.exit {
            Exit::TailCall(op) => Some((op, block.terminator.place)),
            _ => None,
        };
        for (op, place) in block.insts.iter().map(|inst| (inst.op, inst.place)).chain(tail) {
            report.note(place, || operation(module, op));
        }
    }
    each_use(module, |constant, place, _| {
        report.note(place, || own(constant.index() < module.constants.len(), "a constant"));
    });
}

fn own(holds: bool, what: &str) -> Check {
    require!(holds, Undefined, "{what} belongs to another module");
    Ok(())
}

fn operation(module: &Module, op: Op) -> Check {
    use Op::{Length, Load, LoadElement, Store, StoreElement};
    match op {
        Op::Call { callee, .. } => own(module.functions.is_valid(callee), "a function"),
        Op::New(class) | Op::NewFilled(class) => own(module.classes.is_valid(class), "a class"),
        Load(slot) | Store(slot) | Length(slot) | LoadElement(slot) | StoreElement(slot) => {
            own(module.slots.is_valid(slot), "a slot")
        }
        Op::Read(id) | Op::Write(id) => own(module.variables.is_valid(id), "a variable"),
        _ => Ok(()),
    }
}

/// The parts of a type were made before it, so no type contains itself.
fn has_own_parts(module: &Module, index: usize, constant: &Constant) -> bool {
    let is_earlier = |part: &ConstId| part.index() < index;
    match *constant {
        Constant::Address(array) => module.globals.is_valid(array),
        Constant::Code(id) | Constant::Function(id) => module.functions.is_valid(id),
        Constant::Generic(generic) => module.generics.is_valid(generic),
        Constant::Object(object) => module.objects.is_valid(object),
        Constant::Class(class) | Constant::Subclass(class) => module.classes.is_valid(class),
        Constant::Singleton(ref object) => is_earlier(object),
        Constant::Union(ref members) => members.iter().all(is_earlier),
        Constant::Exactly(ref classes) => classes.iter().all(|&id| module.classes.is_valid(id)),
        _ => true,
    }
}
