//! How the methods of generic functions change at run time.

use super::{AbstractObject, Analysis, Key, Ty};
use crate::{Builtin, Constant, FuncId, GenericId, ir::ConstantTypes};
use milkwood_runtime::model::same_specialisers;

impl Analysis<'_> {
    pub(super) fn add_method(&mut self, generic: Ty, function: Ty, specialisers: Ty) -> Ty {
        let universe = self.facts.universe.clone();
        self.escape(specialisers);
        if !universe.without(specialisers, universe.of_class(Builtin::False)).is_nothing() {
            self.facts.learn(Key::Respecialised, generic);
        }
        self.change_methods(generic, function, Key::Added)
    }

    /// Returns a method that was there, or a boolean.
    pub(super) fn change_methods(&mut self, generic: Ty, function: Ty, key: fn(u32) -> Key) -> Ty {
        let universe = self.facts.universe.clone();
        if self.facts.is_intraprocedural() {
            return universe.anything();
        }
        let generics = universe.within(generic, universe.of_class(Builtin::Generic));
        let function = universe.within(function, universe.functions);
        self.facts.learn(Key::Open, generics);
        self.facts.entered.extend(
            universe.classes(function.set).filter_map(|class| self.module.classes[class].calls),
        );
        let mut replaced = universe.boolean(true, true);
        for abstract_object in universe.sets.members(generics.set) {
            self.facts.learn(key(abstract_object), function);
            replaced = universe.join(replaced, self.methods_of(abstract_object));
        }
        replaced
    }

    /// The function objects that are methods of the generic functions of `abstract object`.
    pub(super) fn methods_of(&mut self, abstract_object: u32) -> Ty {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let mut found = self.facts.get(Key::Added(abstract_object));
        if let AbstractObject::Constant(constant) = universe.abstract_object(abstract_object)
            && let Constant::Generic(generic) = module[constant]
        {
            let methods = &module.generics[generic].methods;
            self.facts.applicable.extend(methods.iter().map(|&method| (generic, method)));
            for data in methods.iter().map(|&method| &module.functions[method]) {
                let Some(class) = data.class else { continue };
                found = universe.join(found, universe.instances(class));
                if data.uses_next {
                    self.facts.learn(
                        Key::Slot(module.classes[class].slots[0]),
                        universe.boolean(false, true),
                    );
                }
            }
        }
        found
    }

    /// The methods that `generic` has only some of the time, if it is open and they are all known.
    pub fn changing_methods(&mut self, generic: GenericId) -> Option<Vec<FuncId>> {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let constant = module.find_constant(&Constant::Generic(generic))?;
        let abstract_object = universe.sets.only(universe.of_constant(module, constant))?;
        if !universe.is_unique(constant)
            || !self.facts.is_open(module, abstract_object, generic)
            || universe.sets.contains(self.facts.get(Key::Respecialised).set, abstract_object)
        {
            return None;
        }
        let [added, removed] = [Key::Added, Key::Removed].map(|key| {
            let classes = universe.classes(self.facts.get(key(abstract_object)).set);
            classes.map(|class| module.classes[class].calls).collect::<Option<Vec<_>>>()
        });
        let (mut added, removed, data) = (added?, removed?, &module.generics[generic]);
        added.retain(|&method| {
            let own = &module.functions[method].signature;
            own.required.len() == data.signature.required.len()
        });
        let replaces = |a: FuncId, b: FuncId| {
            let [a, b] = [a, b].map(|method| module.functions[method].signature.specialisers());
            same_specialisers(&ConstantTypes(module, self.hierarchy), &a, &b)
        };
        let may_go = |&method: &FuncId| {
            removed.contains(&method) || added.iter().any(|&other| replaces(other, method))
        };
        let mut changing: Vec<_> = data.methods.iter().copied().filter(may_go).collect();
        changing.extend(added.into_iter().filter(|method| !data.methods.contains(method)));
        Some(changing)
    }
}
