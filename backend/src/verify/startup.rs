//! What runs when a module starts.

use super::{Report, require};
use crate::print::Global;

pub(super) fn check(report: &mut Report) {
    let module = report.module;
    for function in module.initialisers[report.scope.first_initialiser..]
        .iter()
        .map(|&id| &module.functions[id])
    {
        report.note(function.place, || {
            let (name, takes_nothing) =
                (Global(&function.name), function.parameter_types().next().is_none());
            require!(takes_nothing, Type, "the initialiser `{name}` has parameters");
            Ok(())
        });
    }
}
