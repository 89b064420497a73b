//! How arguments reach functions, methods and exits, and what comes back.

use super::{AbstractObject, Analysis, Key, Many, Ty, Universe, facts::Mode};
use crate::{
    Builtin, Constant, FuncId, GenericId, Results, Type,
    ir::{ConstantTypes, Linkage},
};
use milkwood_runtime::model::specialisers_within;
use smallvec::SmallVec;
use std::rc::Rc;

type Types = SmallVec<[Ty; 3]>;

/// The arguments of a call of an object.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a> {
    pub fixed: &'a [Ty],
    /// The type of any further ones, as with `apply`.
    pub more: Option<Ty>,
}

/// The methods that may run first, each with the required arguments that it may get.
pub(super) type Applicable = Rc<[(FuncId, Types)]>;

/// With more methods than this, none is taken to hide another.
const MOST_COMPARED: usize = 48;
/// Outside the solver, a call of more functions than this is taken to return anything.
const MOST_CALLEES: usize = 32;
/// Before inference, a call with more possible methods is taken to return anything.
const MOST_METHODS_UNINFERRED: usize = 128;

impl Arguments<'_> {
    fn required(self, count: usize) -> Option<Types> {
        (0..count).map(|index| self.fixed.get(index).copied().or(self.more)).collect()
    }

    fn optional(self, required: usize) -> Self {
        Self { fixed: self.fixed.get(required..).unwrap_or(&[]), ..self }
    }
}

impl Analysis<'_> {
    /// A direct call, with one type per parameter of the callee's body.
    pub(super) fn call(&mut self, callee: FuncId, arguments: &[Ty]) -> Many {
        let data = &self.module.functions[callee];
        if data.linkage == Linkage::Extern {
            arguments.iter().for_each(|&argument| self.escape(argument));
            let Results::Fixed(results) = &data.signature.results else { return Many::never() };
            let types: Types = results.iter().map(|result| self.outside(result.ty)).collect();
            return self.facts.universe.exactly(&types);
        }
        if self.facts.mode == Mode::Learning {
            let mut grew = self.facts.reached.insert(callee);
            for (index, &argument) in (0..).zip(arguments) {
                grew |= self.facts.learn(Key::Parameter(callee, index), argument);
            }
            if grew {
                self.schedule(callee);
            }
        }
        self.facts.get_many(Key::Results(callee))
    }

    /// The type of a value that unknown code provides.
    pub(super) fn outside(&mut self, ty: Type) -> Ty {
        if ty == Type::Object { self.facts.get(Key::Escaped) } else { Ty::RAW }
    }

    pub(super) fn invoke(&mut self, callee: Ty, arguments: Arguments) -> Many {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let callees = universe.sets.intersection(callee.set, universe.functions);
        if self.facts.mode != Mode::Learning
            && universe.sets.members(callees).nth(MOST_CALLEES).is_some()
        {
            return Many::any_number_of(universe.anything());
        }
        let mut results = Many::never();
        for abstract_object in universe.sets.members(callees) {
            let class = universe.class(abstract_object);
            let more = match (
                universe.abstract_object(abstract_object),
                class.builtin(),
                module.classes[class].calls,
            ) {
                (_, _, Some(function)) => self.enter(function, arguments),
                (AbstractObject::Foreign, ..) => Many::any_number_of(universe.anything()),
                (AbstractObject::Next(method), ..) => self.call_next(method, arguments),
                (_, Some(Builtin::Generic), _) => {
                    self.call_generic(abstract_object, None, arguments)
                }
                (_, Some(Builtin::Exit), _) => {
                    let values = match arguments.more {
                        Some(more) => universe.at_least(arguments.fixed, more),
                        None => universe.exactly(arguments.fixed),
                    };
                    self.facts.learn_many(Key::Exit(abstract_object), &values);
                    continue;
                }
                _ => continue,
            };
            results = universe.join_many(&results, &more, Universe::join);
        }
        results
    }

    /// A call through the entry of `function`.
    pub(super) fn enter(&mut self, function: FuncId, arguments: Arguments) -> Many {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let data = &module.functions[function];
        let signature = &data.signature;
        if self.facts.mode == Mode::Learning {
            self.facts.entered.insert(function);
        }
        let optional = arguments.optional(signature.required.len());
        let Some(required) = arguments.required(signature.required.len()) else {
            return Many::never();
        };
        if !optional.fixed.is_empty() && !signature.takes_more() {
            return Many::never();
        }
        let closure = data.class.filter(|_| data.takes_self);
        let mut parameters: Types =
            closure.map(|class| universe.instances(class)).into_iter().collect();
        for (parameter, argument) in signature.required.iter().zip(required) {
            let passing = self.passing(argument, parameter.declared);
            if passing.is_nothing() {
                return Many::never();
            }
            parameters.push(if parameter.ty == Type::Object { passing } else { Ty::RAW });
        }
        let any_optional = universe.join_all(optional.fixed.iter().copied().chain(optional.more));
        if signature.rest {
            let vector = universe.ty(universe.of_rest_vector(function));
            self.store_elements(vector, any_optional);
            parameters.push(vector);
        }
        for &symbol in signature.keyword_symbols() {
            parameters.push(keyword_type(&universe, universe.constant(module, symbol), optional));
        }
        let results = self.call(function, &parameters);
        match &signature.results {
            Results::Fixed(fixed) if !signature.results.are_objects() && !results.is_never() => {
                let boxed =
                    fixed.iter().enumerate().map(|(index, result)| match result.ty.box_class() {
                        Some(class) => universe.instances(class),
                        None => universe.nth(&results, index),
                    });
                universe.exactly(&boxed.collect::<Types>())
            }
            _ => results,
        }
    }

    /// A call of the generic functions of `abstract object`, or of the methods that follow `after`.
    fn call_generic(
        &mut self,
        abstract_object: u32,
        after: Option<FuncId>,
        arguments: Arguments,
    ) -> Many {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let mut results = Many::never();
        let mut open = true;
        if let AbstractObject::Constant(constant) = universe.abstract_object(abstract_object)
            && let Constant::Generic(generic) = module[constant]
        {
            open = self.facts.is_open(module, abstract_object, generic);
            let count = module.generics[generic].signature.required.len();
            let Some(required) = arguments.required(count) else { return Many::never() };
            let selected = self.select(generic, after, open, required);
            if self.facts.is_intraprocedural() && selected.len() > MOST_METHODS_UNINFERRED {
                return Many::any_number_of(universe.anything());
            }
            for (method, types) in selected.iter() {
                let fixed: Types =
                    types.iter().chain(arguments.optional(count).fixed).copied().collect();
                let more = self.call_method(*method, Arguments { fixed: &fixed, ..arguments });
                results = universe.join_many(&results, &more, Universe::join);
            }
        }
        if open {
            let added = self.facts.get(Key::Added(abstract_object));
            if self.facts.is_intraprocedural() {
                return Many::any_number_of(universe.anything());
            }
            for class in universe.classes(added.set) {
                let more = match module.classes[class].calls {
                    Some(method) => self.call_method(method, arguments),
                    // A generic function may even be its own method.
                    None => {
                        let callee = universe.within(added, universe.of_class(class));
                        let given = arguments.fixed.iter().copied().chain(arguments.more);
                        given.chain([callee]).for_each(|ty| self.escape(ty));
                        Many::any_number_of(self.facts.get(Key::Escaped))
                    }
                };
                results = universe.join_many(&results, &more, Universe::join);
            }
        }
        results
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

    fn call_next(&mut self, method: FuncId, arguments: Arguments) -> Many {
        let (module, universe) = (self.module, self.facts.universe.clone());
        if self.facts.is_intraprocedural() {
            return Many::any_number_of(universe.anything());
        }
        let generics = self.facts.generics_of.get(&method).into_iter().flatten();
        let constants =
            generics.filter_map(|&generic| module.find_constant(&Constant::Generic(generic)));
        let mut abstract_objects: Vec<_> = constants
            .flat_map(|generic| universe.sets.members(universe.of_constant(module, generic)))
            .collect();
        let closures =
            module.functions[method].class.map_or(Ty::NOTHING, |class| universe.instances(class));
        for abstract_object in universe.sets.members(self.facts.get(Key::Open).set) {
            if universe.sets.overlap(self.facts.get(Key::Added(abstract_object)).set, closures.set)
            {
                abstract_objects.push(abstract_object);
            }
        }
        abstract_objects.into_iter().fold(Many::never(), |results, abstract_object| {
            let more = self.call_generic(abstract_object, Some(method), arguments);
            universe.join_many(&results, &more, Universe::join)
        })
    }

    fn select(
        &mut self,
        generic: GenericId,
        after: Option<FuncId>,
        open: bool,
        required: Types,
    ) -> Applicable {
        let key = (generic, after, open, required);
        if let Some(known) = self.facts.selections.get(&key) {
            return known.clone();
        }
        let mut found = Vec::new();
        for method in self.candidates(generic, &key.3) {
            let parameters = self.module.functions[method].signature.required.iter().zip(&key.3);
            let types = parameters.map(|(parameter, &ty)| self.passing(ty, parameter.declared));
            let types: Option<Types> = types.map(|ty| (!ty.is_nothing()).then_some(ty)).collect();
            let follows = || open || after.is_none_or(|earlier| !self.is_narrower(method, earlier));
            found.extend(types.filter(|_| follows()).map(|types| (method, types)));
        }
        self.facts.applicable.extend(found.iter().map(|&(method, _)| (generic, method)));
        if after.is_none() && found.len() <= MOST_COMPARED {
            let guards = self.facts.method_guards.get(&generic);
            let stays =
                |method: &FuncId| !open || guards.is_some_and(|it| !it.contains_key(method));
            let methods: Vec<_> = found.iter().map(|&(method, _)| method).filter(stays).collect();
            found.retain_mut(|(method, types)| {
                methods.iter().all(|&rival| rival == *method || self.concede(*method, rival, types))
            });
        }
        let found: Applicable = found.into();
        self.facts.selections.insert(key, found.clone());
        found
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

    pub fn passing(&self, ty: Ty, declared: Option<crate::ConstId>) -> Ty {
        let universe = &self.facts.universe;
        declared.map_or(ty, |declared| {
            universe.passing(ty, &universe.test(self.module, self.hierarchy, declared))
        })
    }

    pub fn failing(&self, ty: Ty, declared: Option<crate::ConstId>) -> Ty {
        let universe = &self.facts.universe;
        let test =
            |declared| universe.failing(ty, &universe.test(self.module, self.hierarchy, declared));
        declared.map_or(Ty::NOTHING, test)
    }
}

/// The type of the parameter for `keyword`: that of its leftmost value, or unbound.
fn keyword_type(universe: &Universe, keyword: Ty, optional: Arguments) -> Ty {
    let mut found = Ty::NOTHING;
    for pair in optional.fixed.chunks_exact(2) {
        if universe.sets.overlap(pair[0].set, keyword.set) {
            found = universe.join(found, pair[1]);
            if universe.distinct_from(pair[0], keyword).is_nothing() {
                return found;
            }
        }
    }
    universe
        .join_all([found, universe.instances(Builtin::Unbound)].into_iter().chain(optional.more))
}
