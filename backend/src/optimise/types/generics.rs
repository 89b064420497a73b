//! Which methods a generic call can run, and with what.

use super::{
    AbstractObject, Analysis, Key, Many, Set, Ty,
    calls::{Arguments, Types},
    shared::Operation,
};
use crate::{Builtin, Constant, FuncId, GenericId, ir::ConstantTypes};
use milkwood_runtime::model::specialisers_within;
use smallvec::SmallVec;
use std::rc::Rc;

/// A generic function, the method to go on after, whether it is open, and the required arguments.
pub(super) type Selection = (GenericId, Option<FuncId>, bool, Types);
/// The methods that may run first, each with the required arguments that it may get.
pub(super) type Applicable = Rc<[(FuncId, Types)]>;

/// With more methods than this, none is taken to hide another.
const MOST_COMPARED: usize = 48;

impl Analysis<'_> {
    pub(super) fn generic_of(&self, abstract_object: u32) -> Option<GenericId> {
        match self.facts.universe.abstract_object(abstract_object) {
            AbstractObject::Constant(it) if let Constant::Generic(generic) = self.module[it] => {
                Some(generic)
            }
            _ => None,
        }
    }

    /// A call of the generic functions of `abstract_object`, or of the methods that follow `after`.
    pub(super) fn call_generic(
        &mut self,
        abstract_object: u32,
        after: Option<FuncId>,
        arguments: Arguments,
    ) -> Many {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let generic = self.generic_of(abstract_object);
        let open = generic.is_none_or(|it| self.facts.is_open(module, abstract_object, it));
        if open && self.facts.is_intraprocedural() {
            return Many::any_number_of(universe.anything());
        }
        let mut results = Many::never();
        if let Some(generic) = generic {
            let count = module.generics[generic].signature.required.len();
            let Some(required) = arguments.required(count) else { return Many::never() };
            results = match self.select(generic, after, open, required) {
                Some(methods) => self.call_methods(&methods, arguments.optional(count)),
                None => self.call_shared(Operation::Dispatch(generic), Set::EMPTY, arguments),
            };
        }
        if open {
            let added = self.facts.get(Key::Added(abstract_object));
            results = universe.join_many(&results, &self.call_added(added.set, arguments));
        }
        results
    }

    /// Calls each method that may apply. That covers whichever runs first, and any next method.
    pub(super) fn call_all_methods(&mut self, generic: GenericId, arguments: Arguments) -> Many {
        let data = &self.module.generics[generic];
        let count = data.signature.required.len();
        let Some(required) = arguments.required(count) else { return Many::never() };
        let methods = self.applicable(generic, data.methods.iter().copied(), &required);
        self.call_methods(&methods, arguments.optional(count))
    }

    fn call_methods(&mut self, methods: &[(FuncId, Types)], optional: Arguments) -> Many {
        let universe = self.facts.universe.clone();
        methods.iter().fold(Many::never(), |results, (method, required)| {
            let mut fixed = Types::from_slice(required);
            fixed.extend_from_slice(optional.fixed);
            let more = self.call_method(*method, Arguments { fixed: &fixed, ..optional });
            universe.join_many(&results, &more)
        })
    }

    /// Calls functions as the methods that were added to a generic function.
    pub(super) fn call_added(&mut self, functions: Set, arguments: Arguments) -> Many {
        let universe = self.facts.universe.clone();
        if let Some(results) = self.share(Operation::CallAdded, functions, arguments) {
            return results;
        }
        universe.classes(functions).fold(Many::never(), |results, class| {
            let more = match self.module.classes[class].calls {
                Some(method) => self.call_method(method, arguments),
                // A generic function may even be its own method.
                None => {
                    let callee = universe.within(universe.ty(functions), universe.of_class(class));
                    let given = arguments.fixed.iter().copied().chain(arguments.more);
                    given.chain([callee]).for_each(|ty| self.escape(ty));
                    Many::any_number_of(self.facts.get(Key::Escaped))
                }
            };
            universe.join_many(&results, &more)
        })
    }

    fn call_method(&mut self, method: FuncId, arguments: Arguments) -> Many {
        let data = &self.module.functions[method];
        if let (true, Some(class)) = (data.uses_next, data.class) {
            let universe = &self.facts.universe;
            let next = universe
                .join(universe.ty(universe.of_next_method(method)), universe.boolean(false, true));
            self.facts.learn(Key::Slot(self.module.classes[class].slots[0]), next);
        }
        self.enter(method, arguments)
    }

    pub(super) fn call_next(&mut self, method: FuncId, arguments: Arguments) -> Many {
        let (module, universe) = (self.module, self.facts.universe.clone());
        if self.facts.is_intraprocedural() {
            return Many::any_number_of(universe.anything());
        }
        let open = universe.within(self.facts.get(Key::Open), universe.of_class(Builtin::Generic));
        let mut results = Many::never();
        let closures =
            module.functions[method].class.map_or(Set::EMPTY, |it| universe.of_class(it));
        if universe.sets.overlap(self.facts.get(Key::AddedAnywhere).set, closures) {
            results = self.call_next_in(open.set, Some((method, closures)), arguments);
        }
        for generic in self.facts.generics_of.get(&method).cloned().into_iter().flatten() {
            let constant = module.find_constant(&Constant::Generic(generic));
            let declared = constant.map_or(Set::EMPTY, |it| universe.of_constant(module, it));
            for abstract_object in universe.sets.members(declared) {
                let more = self.call_generic(abstract_object, Some(method), arguments);
                results = universe.join_many(&results, &more);
            }
        }
        results
    }

    /// Goes on in those of `generics` to which a method, with these closures, may have been added.
    pub(super) fn call_next_in(
        &mut self,
        generics: Set,
        method: Option<(FuncId, Set)>,
        arguments: Arguments,
    ) -> Many {
        let universe = self.facts.universe.clone();
        if let Some(results) = self.share(Operation::CallNext, generics, arguments) {
            return results;
        }
        universe.sets.members(generics).fold(Many::never(), |results, generic| {
            let added = self.facts.get(Key::Added(generic)).set;
            let more = match (method, self.generic_of(generic)) {
                (Some((_, closures)), _) if !universe.sets.overlap(added, closures) => {
                    Many::never()
                }
                (Some((method, _)), _) => self.call_generic(generic, Some(method), arguments),
                (None, declared) => {
                    let declared = declared.map(|it| self.call_all_methods(it, arguments));
                    let added = self.call_added(added, arguments);
                    universe.join_many(&declared.unwrap_or_default(), &added)
                }
            };
            universe.join_many(&results, &more)
        })
    }

    /// Those of `methods` that may apply, each with the arguments that it would get.
    fn applicable(
        &mut self,
        generic: GenericId,
        methods: impl Iterator<Item = FuncId>,
        required: &[Ty],
    ) -> Vec<(FuncId, Types)> {
        let narrowed = |method: FuncId| {
            let parameters = self.module.functions[method].signature.required.iter().zip(required);
            let types = parameters.map(|(parameter, &ty)| self.passing(ty, parameter.declared));
            Some((method, types.map(|ty| (!ty.is_nothing()).then_some(ty)).collect::<Option<_>>()?))
        };
        let found: Vec<_> = methods.filter_map(narrowed).collect();
        self.facts.applicable.extend(found.iter().map(|&(method, _)| (generic, method)));
        found
    }

    /// There is no answer for a megamorphic call.
    fn select(
        &mut self,
        generic: GenericId,
        after: Option<FuncId>,
        open: bool,
        required: Types,
    ) -> Option<Applicable> {
        let key = (generic, after, open, required);
        if let Some(known) = self.facts.selections.get(&key) {
            return known.clone();
        }
        let candidates = self.candidates(generic, &key.3);
        let found = candidates.map(|candidates| self.choose(&candidates, &key));
        self.facts.selections.insert(key, found.clone());
        found
    }

    fn choose(&mut self, candidates: &[FuncId], selection: &Selection) -> Applicable {
        let &(generic, after, open, ref required) = selection;
        let mut methods = candidates.to_vec();
        methods.retain(|&it| open || after.is_none_or(|earlier| !self.is_narrower(it, earlier)));
        let mut found = self.applicable(generic, methods.into_iter(), required);
        if after.is_none() && found.len() <= MOST_COMPARED {
            let guards = self.facts.method_guards.get(&generic);
            let stays =
                |method: &FuncId| !open || guards.is_some_and(|it| !it.contains_key(method));
            let methods: Vec<_> = found.iter().map(|&(method, _)| method).filter(stays).collect();
            found.retain_mut(|(method, types)| {
                methods.iter().all(|&rival| rival == *method || self.concede(*method, rival, types))
            });
        }
        found.into()
    }

    /// Takes from `types` what `rival` surely wins from `method`, and says whether any is left.
    fn concede(&self, method: FuncId, rival: FuncId, types: &mut [Ty]) -> bool {
        let parameters = self.module.functions[rival].signature.required.iter();
        let left =
            parameters.zip(&*types).map(|(parameter, &ty)| self.failing(ty, parameter.declared));
        let left: SmallVec<[_; 3]> = left.enumerate().filter(|(_, ty)| !ty.is_nothing()).collect();
        if left.len() > 1 || !self.is_narrower(rival, method) || self.is_narrower(method, rival) {
            return true;
        }
        left.first().map(|&(index, ty)| types[index] = ty).is_some()
    }

    /// Whether each specialiser of `a` is a subtype of that of `b`.
    pub(super) fn is_narrower(&self, a: FuncId, b: FuncId) -> bool {
        let [a, b] = [a, b].map(|method| self.module.functions[method].signature.specialisers());
        specialisers_within(&ConstantTypes(self.module, self.hierarchy), &a, &b)
    }
}
