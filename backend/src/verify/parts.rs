//! How the parts of a module fit together.

use super::{Flaw, Report, require};
use crate::{Constant, Problem, text::Global};
use std::cmp::Ordering;

pub(super) fn check(report: &mut Report) {
    let module = report.module;
    for function in module.initialisers.iter().map(|&id| &module.functions[id]) {
        report.note(function.place, || {
            let (name, takes_nothing) =
                (Global(&function.name), function.parameter_types().next().is_none());
            require!(takes_nothing, Type, "the initialiser `{name}` has parameters");
            Ok(())
        });
    }
    if module.parts.len() < 2 {
        return;
    }
    for (id, class) in module.classes.iter().filter(|(_, class)| class.calls.is_none()) {
        for &parent in &class.superclasses {
            let reason = match module.part_of(parent).cmp(&module.part_of(id)) {
                Ordering::Less if module.classes[parent].sealed => "is sealed in an earlier",
                Ordering::Greater => "belongs to a later",
                _ => continue,
            };
            let [name, parent] = [&class.name, &module.classes[parent].name].map(|it| Global(it));
            let message = format!("`{name}` cannot inherit from `{parent}`, which {reason} part");
            report.note(class.place, || Err(Flaw(Problem::Structure, message)));
        }
    }
    if let Some(&Constant::Function(function)) = module.error_function.map(|id| &module[id]) {
        report.note(module.functions[function].place, || {
            let is_in_first = module.part_of(function) == 0;
            require!(is_in_first, Structure, "the error function must be in the first part");
            Ok(())
        });
    }
}
