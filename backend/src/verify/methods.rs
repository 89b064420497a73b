//! The methods of generic functions, which must fit them and each other.

use super::{
    Check, Flaw, Report, Verifier, constants::is_constant_function, counted,
    functions::takes_objects, require,
};
use crate::{
    Builtin, ConstId, Constant, FuncId, Problem,
    ir::{ConstantTypes, Function, Generic, display_name},
    print::Global,
};
use milkwood_runtime::model::{Incongruence, always_precedes, check_congruence};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

impl Verifier<'_> {
    /// The rules of `add-method`, and no part has two methods whose types are written alike.
    pub(super) fn methods(&self, report: &mut Report, mut extenders: super::Extenders) {
        let module = self.module;
        let any = module.find_constant(&Constant::Class(Builtin::Object.into()));
        for (generic_id, generic) in &module.generics {
            let mut seen = FxHashMap::default();
            let sealed = generic.methods.iter().filter(|&&id| module.functions[id].is_sealed);
            let sealed: Vec<_> = sealed.copied().collect();
            let mut rivals = FxHashSet::default();
            if !sealed.is_empty() {
                rivals.extend(module.methods_in_force(generic_id, &self.hierarchy));
            }
            // The methods of its own part come first.
            let later = extenders.remove(&generic_id).unwrap_or_default();
            let parts = iter::repeat_n(0, generic.methods.len() - later.len()).chain(later);
            for (&id, part) in generic.methods.iter().zip(parts) {
                let method = &module.functions[id];
                report.note(method.place, || {
                    is_constant_function(module, id)?;
                    self.congruent(generic, method)?;
                    if rivals.contains(&id) {
                        sealed.iter().try_for_each(|&sealed| self.respects(id, sealed, any))?;
                    }
                    let required = method.signature.required.iter();
                    let specialisers: Vec<_> = required.map(|each| each.declared.or(any)).collect();
                    let earlier = seen.insert(specialisers, (part, method));
                    let earlier = earlier.filter(|it| it.0 == part || it.1.is_sealed);
                    let Some((_, earlier)) = earlier else { return Ok(()) };
                    let [a, b, generic] =
                        [&earlier.name, &method.name, &generic.name].map(|name| Global(name));
                    let message =
                        format!("the methods `{a}` and `{b}` of `{generic}` have the same types");
                    Err(Flaw(Problem::Duplicate, message))
                });
            }
        }
    }

    /// `any` is `<object>`, if the module mentions it.
    fn respects(&self, method: FuncId, sealed: FuncId, any: Option<ConstId>) -> Check {
        let [own, other] = [method, sealed].map(|id| &self.module.functions[id]);
        let [name, other_name] = [own, other].map(|it| Global(display_name(&it.name)));
        if method == sealed {
            require!(!own.takes_self, Unsupported, "the sealed method `{name}` has a next method");
            return Ok(());
        }
        let [own, other] = [own, other].map(|function| {
            let types = function.signature.required.iter().map(|each| each.declared.or(any));
            types.map(|ty| ty.expect("sealing mentions `<object>`")).collect::<Vec<_>>()
        });
        require!(
            always_precedes(&ConstantTypes(self.module, &self.hierarchy), &other, &own),
            Structure,
            "the method `{name}` could take calls from the sealed method `{other_name}`"
        );
        Ok(())
    }

    fn congruent(&self, generic: &Generic, method: &Function) -> Check {
        let (outer, own) = (&generic.signature, &method.signature);
        let (generic, name) = (Global(&generic.name), Global(&method.name));
        require!(takes_objects(own), Type, "the method `{name}` must take only objects");
        let congruence = check_congruence(
            &ConstantTypes(self.module, &self.hierarchy),
            (&own.specialisers(), own.takes_more()),
            (&outer.specialisers(), outer.takes_more()),
        );
        let message = match congruence {
            Ok(()) => return Ok(()),
            Err(Incongruence::Required) => format!(
                "the method `{name}` has {}, but `{generic}` has {}",
                counted(own.required.len(), "required parameter"),
                outer.required.len()
            ),
            Err(Incongruence::Further) => format!(
                "the method `{name}` must take further arguments exactly if `{generic}` does"
            ),
            Err(Incongruence::Specialiser(index)) => format!(
                "parameter {} of the method `{name}` is not within its type in `{generic}`",
                index + 1
            ),
        };
        Err(Flaw(Problem::Type, message))
    }
}
