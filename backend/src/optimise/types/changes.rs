//! How the methods of generic functions change at run time.

use super::{Analysis, Key, Set, Ty, shared::Operation};
use crate::{Builtin, Constant, FuncId, GenericId, ir::ConstantTypes};
use milkwood_runtime::model::same_specialisers;

impl Analysis<'_> {
    pub(super) fn add_method(&mut self, generic: Ty, function: Ty, specialisers: Ty) -> Ty {
        let universe = self.facts.universe.clone();
        self.escape(specialisers);
        if !universe.without(specialisers, universe.of_class(Builtin::False)).is_nothing() {
            self.facts.learn(Key::Respecialised, generic);
        }
        self.facts.learn(Key::AddedAnywhere, universe.within(function, universe.functions));
        self.change_methods(generic, function, Operation::AddMethod)
    }

    /// Returns a method that was there, or a boolean.
    pub(super) fn change_methods(&mut self, generic: Ty, function: Ty, change: Operation) -> Ty {
        let universe = self.facts.universe.clone();
        if self.facts.is_intraprocedural() {
            return universe.anything();
        }
        let generics = universe.within(generic, universe.of_class(Builtin::Generic));
        let function = universe.within(function, universe.functions);
        self.facts.learn(Key::Open, generics);
        let fresh = universe.sets.difference(function.set, self.facts.changed_methods);
        self.facts.changed_methods = universe.sets.union(self.facts.changed_methods, fresh);
        let classes = universe.classes(fresh);
        self.facts.entered.extend(classes.filter_map(|class| self.module.classes[class].calls));
        universe
            .join(universe.boolean(true, true), self.note_change(change, generics.set, function))
    }

    /// Returns the methods of `generics`.
    pub(super) fn note_change(&mut self, change: Operation, generics: Set, function: Ty) -> Ty {
        let universe = self.facts.universe.clone();
        let key = if change == Operation::AddMethod { Key::Added } else { Key::Removed };
        self.share_one(change, generics, &[function]).unwrap_or_else(|| {
            universe.join_all(universe.sets.members(generics).map(|generic| {
                self.facts.learn(key(generic), function);
                self.methods_of(generic)
            }))
        })
    }

    /// The function objects that are methods of the generic functions of `abstract object`.
    pub(super) fn methods_of(&mut self, abstract_object: u32) -> Ty {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let added = self.facts.get(Key::Added(abstract_object));
        let Some(generic) = self.generic_of(abstract_object) else { return added };
        if let Some(&declared) = self.facts.listed.get(&generic) {
            return universe.join(added, declared);
        }
        let methods = &module.generics[generic].methods;
        self.facts.applicable.extend(methods.iter().map(|&method| (generic, method)));
        let mut declared = Ty::NOTHING;
        for data in methods.iter().map(|&method| &module.functions[method]) {
            let Some(class) = data.class else { continue };
            declared = universe.join(declared, universe.instances(class));
            if data.uses_next {
                let next = Key::Slot(module.classes[class].slots[0]);
                self.facts.learn(next, universe.boolean(false, true));
            }
        }
        self.facts.listed.insert(generic, declared);
        universe.join(added, declared)
    }

    /// The methods that `generic` has only some of the time, if it is open, they are all known,
    /// and no more than `most` are added or removed.
    pub fn changing_methods(&mut self, generic: GenericId, most: usize) -> Option<Vec<FuncId>> {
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
            let functions = self.facts.get(key(abstract_object)).set;
            let classes =
                (universe.sets.len(functions) <= most).then(|| universe.classes(functions));
            classes?.map(|class| module.classes[class].calls).collect::<Option<Vec<_>>>()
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
