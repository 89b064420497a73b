//! Finds the few methods of a large generic function that are worth trying for a call.

use super::{Analysis, Ty};
use crate::{FuncId, GenericId};
use rustc_hash::FxHashMap;

/// Up to this many methods are simply tried, and up to this many abstract objects looked up.
const FEW: usize = 32;

/// The methods by what their specialisers of one argument admit. All are in their first order.
pub(super) struct Index {
    argument: usize,
    by_abstract_object: FxHashMap<u32, Vec<usize>>,
    /// Those that admit many abstract objects.
    wide: Vec<usize>,
    methods: Vec<FuncId>,
}

impl Analysis<'_> {
    /// In order, at least the declared methods that may apply to arguments of these types.
    pub fn candidates(&self, generic: GenericId, types: &[Ty]) -> Vec<FuncId> {
        let methods = &self.module.generics[generic].methods;
        if methods.len() <= FEW || types.is_empty() {
            return methods.to_vec();
        }
        let mut indices = self.facts.indices.borrow_mut();
        if indices.get(&generic).is_none_or(|index| index.methods != *methods) {
            let all = (0..types.len()).map(|argument| self.index(methods, argument));
            indices.extend(all.min_by_key(|index| index.wide.len()).map(|best| (generic, best)));
        }
        let index = &indices[&generic];
        let Some(abstract_objects) = self.few_abstract_objects(types[index.argument]) else {
            return methods.to_vec();
        };
        let narrow = abstract_objects
            .iter()
            .filter_map(|abstract_object| index.by_abstract_object.get(abstract_object))
            .flatten();
        let mut positions: Vec<_> = narrow.chain(&index.wide).copied().collect();
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().map(|position| methods[position]).collect()
    }

    fn index(&self, methods: &[FuncId], argument: usize) -> Index {
        let (mut by_abstract_object, mut wide) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        let universe = &self.facts.universe;
        for (position, &method) in methods.iter().enumerate() {
            let declared = self.module.functions[method].signature.required[argument].declared;
            let admitted = declared.map(|ty| universe.test(self.module, self.hierarchy, ty).maybe);
            match admitted.and_then(|set| self.few_abstract_objects(universe.ty(set))) {
                Some(abstract_objects) => abstract_objects
                    .into_iter()
                    .for_each(|it| by_abstract_object.entry(it).or_default().push(position)),
                None => wide.push(position),
            }
        }
        Index { argument, by_abstract_object, wide, methods: methods.to_vec() }
    }

    fn few_abstract_objects(&self, ty: Ty) -> Option<Vec<u32>> {
        let abstract_objects: Vec<_> =
            self.facts.universe.sets.members(ty.set).take(FEW + 1).collect();
        (abstract_objects.len() <= FEW).then_some(abstract_objects)
    }
}
