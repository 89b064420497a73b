//! How arguments reach functions and exits, and what comes back.

use super::{AbstractObject, Analysis, Key, Many, Ty, Universe, facts::Mode, shared::Operation};
use crate::{Builtin, FuncId, Results, Type, ir::Linkage};
use smallvec::SmallVec;

pub(super) type Types = SmallVec<[Ty; 3]>;

/// The arguments of a call of an object.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a> {
    pub fixed: &'a [Ty],
    /// The type of any further ones, as with `apply`.
    pub more: Option<Ty>,
}

impl Arguments<'_> {
    pub fn required(self, count: usize) -> Option<Types> {
        let mut types = Types::from_slice(&self.fixed[..count.min(self.fixed.len())]);
        if types.len() < count {
            types.resize(count, self.more?);
        }
        Some(types)
    }

    pub fn optional(self, required: usize) -> Self {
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
        if self.module.is_elsewhere(callee) || (data.is_opaque && self.module.open.is_some()) {
            return Many::any_number_of(self.facts.universe.anything());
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
        let knows_nothing = self.facts.is_intraprocedural() && callees == universe.functions;
        if knows_nothing || module.is_resident() {
            return Many::any_number_of(universe.anything());
        } else if let Some(results) = self.share(Operation::Invoke, callees, arguments) {
            return results;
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
            results = universe.join_many(&results, &more);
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
        let mut parameters = SmallVec::<[Ty; 8]>::new();
        closure.inspect(|&class| parameters.push(universe.instances(class)));
        for (parameter, argument) in signature.required.iter().zip(required) {
            let passing = self.passing(argument, parameter.declared);
            if passing.is_nothing() {
                return Many::never();
            }
            parameters.push(if parameter.ty == Type::Object { passing } else { Ty::RAW });
        }
        if signature.rest {
            let any_optional =
                universe.join_all(optional.fixed.iter().copied().chain(optional.more));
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
