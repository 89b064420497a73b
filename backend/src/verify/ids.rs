//! Ids from another module, in the positions where building did not have to look at them.

use super::{Check, Report, Scope, constants::each_use, require};
use crate::{
    ConstId, Constant, Error, Place,
    ir::{Id, Module},
};
use cranelift_entity::EntityRef;

pub(crate) fn owns_its_ids(module: &Module, scope: &Scope) -> Result<(), Error> {
    let mut report = Report::new(module, scope);
    for id in scope.new_constants(module) {
        report.note(Place::UNKNOWN, || parts(module, id.index(), &module[id]));
    }
    for object in scope.objects(module) {
        report.note(object.place, || own(module, object.class));
    }
    each_use(module, scope, |constant, place, _| report.note(place, || own(module, constant)));
    report.end_phase()
}

fn own<I: Id>(module: &Module, id: I) -> Check {
    require!(id.is_in(module), Undefined, "{}", I::FOREIGN);
    Ok(())
}

fn parts(module: &Module, index: usize, constant: &Constant) -> Check {
    // The parts of a type were made before it, so no type contains itself.
    let earlier = |part: &ConstId| {
        require!(part.index() < index, Undefined, "{}", ConstId::FOREIGN);
        Ok(())
    };
    match *constant {
        Constant::Address(array) => own(module, array),
        Constant::Code(function) | Constant::Function(function) => own(module, function),
        Constant::Generic(generic) => own(module, generic),
        Constant::Object(object) => own(module, object),
        Constant::Class(class) | Constant::Subclass(class) => own(module, class),
        Constant::Singleton(ref object) => earlier(object),
        Constant::Union(ref members) => members.iter().try_for_each(earlier),
        Constant::Exactly(ref classes) => classes.iter().try_for_each(|&id| own(module, id)),
        _ => Ok(()),
    }
}
