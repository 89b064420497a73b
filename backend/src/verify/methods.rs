//! The methods of generic functions, which must fit them and each other.

use super::{
    Check, Flaw, Report, Verifier, constants::is_constant_function, counted,
    functions::takes_objects, require,
};
use crate::{
    Builtin, ConstId, Constant, FuncId, Problem,
    ir::{ConstantTypes, Function, Generic, display_name},
    text::Global,
};
use milkwood_runtime::model::{always_precedes, is_subtype};
use rustc_hash::FxHashMap;

impl Verifier<'_> {
    /// The rules of `add-method`, except that no method replaces another.
    pub(super) fn methods(&self, report: &mut Report) {
        let module = self.module;
        let any = module.find_constant(&Constant::Class(Builtin::Object.into()));
        for generic in module.generics.values() {
            let mut seen = FxHashMap::default();
            let sealed = generic.methods.iter().filter(|&&id| module.functions[id].is_sealed);
            let sealed: Vec<_> = sealed.copied().collect();
            for &id in &generic.methods {
                let method = &module.functions[id];
                report.note(method.place, || {
                    is_constant_function(module, id)?;
                    self.congruent(generic, method, any)?;
                    sealed.iter().try_for_each(|&sealed| self.respects(id, sealed, any))?;
                    let required = method.signature.required.iter();
                    let specialisers: Vec<_> = required.map(|each| each.declared.or(any)).collect();
                    let Some(earlier) = seen.insert(specialisers, method) else { return Ok(()) };
                    let [a, b, generic] =
                        [&earlier.name, &method.name, &generic.name].map(|name| Global(name));
                    let message =
                        format!("the methods `{a}` and `{b}` of `{generic}` have the same types");
                    Err(Flaw(Problem::Duplicate, message))
                });
            }
        }
    }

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

    /// `any` is `<object>`, if the module mentions it.
    fn congruent(&self, generic: &Generic, method: &Function, any: Option<ConstId>) -> Check {
        let (outer, own) = (&generic.signature, &method.signature);
        let (generic, name) = (Global(&generic.name), Global(&method.name));
        require!(takes_objects(own), Type, "the method `{name}` must take only objects");
        require!(
            own.required.len() == outer.required.len(),
            Type,
            "the method `{name}` has {}, but `{generic}` has {}",
            counted(own.required.len(), "required parameter"),
            outer.required.len()
        );
        require!(
            own.takes_more() == outer.takes_more(),
            Type,
            "the method `{name}` must take further arguments exactly if `{generic}` does"
        );
        let world = ConstantTypes(self.module, &self.hierarchy);
        for ((own, outer), number) in own.required.iter().zip(&outer.required).zip(1..) {
            let Some(wide) = outer.declared else { continue };
            let is_within = |narrow| narrow == wide || is_subtype(&world, narrow, wide);
            require!(
                own.declared.or(any).is_some_and(is_within),
                Type,
                "parameter {number} of the method `{name}` is not within its type in `{generic}`"
            );
        }
        Ok(())
    }
}
