//! The methods of generic functions, which must fit them and each other.

use super::{
    Check, Flaw, Report, Scope, Verifier, constants::is_constant_function, counted,
    functions::takes_objects, require,
};
use crate::{
    Builtin, ConstId, Constant, FuncId, GenericId, Problem,
    ir::{ConstantTypes, Function, Generic, Module, display_name},
    print::Global,
};
use milkwood_runtime::model::{Incongruence, always_precedes, check_congruence};
use rustc_hash::{FxHashMap, FxHashSet};

impl Verifier<'_> {
    /// The rules of `add-method`, and no part has two methods whose types are written alike.
    pub(super) fn methods(&self, report: &mut Report) {
        let Report { module, scope, .. } = *report;
        let any = module.find_constant(&Constant::Class(Builtin::Object.into()));
        for generic_id in scope.generics(module) {
            let generic = &module.generics[generic_id];
            let (methods, parts) = methods_to_compare(module, scope, generic_id);
            let mut seen = FxHashMap::default();
            let sealed = methods.iter().filter(|&&id| module.functions[id].is_sealed);
            let sealed: Vec<_> = sealed.copied().collect();
            let mut rivals = FxHashSet::default();
            if !sealed.is_empty() {
                rivals.extend(module.in_force(&methods, self.hierarchy));
            }
            for (&id, part) in methods.iter().zip(parts) {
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
            always_precedes(&ConstantTypes(self.module, self.hierarchy), &other, &own),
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
            &ConstantTypes(self.module, self.hierarchy),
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

/// Some methods of a generic function, and for each a number that those of one part share.
fn methods_to_compare(
    module: &Module,
    scope: &Scope,
    generic: GenericId,
) -> (Vec<FuncId>, Vec<usize>) {
    let later = scope.extenders.get(&generic).map_or(&[][..], Vec::as_slice);
    let all = &module.generics[generic].methods;
    let (first, added) = all.split_at(all.len() - later.len());
    let is_sealed = |method: &FuncId| module.functions[*method].is_sealed;
    // Verified methods fit each other, and can clash with a new one only if either is sealed.
    let (is_verified, adds_sealed) = (scope.is_verified(generic), added.iter().any(is_sealed));
    let first = first.iter().filter(|&method| !is_verified || adds_sealed || is_sealed(method));
    let parts = (0..).map(|index| if is_verified { usize::MAX - index } else { 0 });
    first.copied().zip(parts).chain(added.iter().copied().zip(later.iter().copied())).unzip()
}
