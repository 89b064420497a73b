//! Finds the few methods of a large generic function that are worth trying for a call.

use super::{Analysis, Set, Ty};
use crate::{Builtin, ClassId, Constant, FuncId, GenericId};
use rustc_hash::FxHashMap;

/// Up to this many methods are simply tried, and up to this many classes looked up.
const FEW: usize = crate::threshold(32);
/// A call that may run more methods than this is megamorphic.
const MOST_CANDIDATES: usize = crate::threshold(128);

/// The positions of the methods, by what their specialisers of one argument admit.
#[derive(Default)]
pub(super) struct Index {
    by_class: FxHashMap<ClassId, Vec<usize>>,
    by_integer: FxHashMap<i64, Vec<usize>>,
    by_abstract_object: FxHashMap<u32, Vec<usize>>,
    /// The keys of that map.
    singled_out: Set,
    /// All that the specialisers in `by_class` admit.
    subclasses: Set,
    /// The methods that are in no map.
    wide: Vec<usize>,
}

impl Analysis<'_> {
    /// In order, at least the declared methods that may apply to arguments of these types. A
    /// megamorphic call has too many to look at, and gets none.
    pub fn candidates(&self, generic: GenericId, types: &[Ty]) -> Option<Vec<FuncId>> {
        let methods = &self.module.generics[generic].methods;
        if methods.len() <= FEW {
            return Some(methods.to_vec());
        }
        let mut indices = self.facts.indices.borrow_mut();
        let make = || (0..types.len()).map(|argument| self.index(methods, argument)).collect();
        let arguments = indices.entry(generic).or_insert_with(make).iter().zip(types);
        let found = arguments.filter_map(|(index, &ty)| self.look_up(index, ty));
        let positions = found.min_by_key(Vec::len)?;
        Some(positions.into_iter().map(|position| methods[position]).collect())
    }

    fn index(&self, methods: &[FuncId], argument: usize) -> Index {
        let (module, universe, mut index) = (self.module, &self.facts.universe, Index::default());
        for (position, &method) in methods.iter().enumerate() {
            let Some(ty) = module.functions[method].signature.required[argument].declared else {
                index.wide.push(position);
                continue;
            };
            let admitted = universe.test(module, self.hierarchy, ty).maybe;
            match module[ty] {
                Constant::Class(class) if class != Builtin::Object.into() => {
                    index.by_class.entry(class).or_default().push(position);
                    index.subclasses = universe.sets.union(index.subclasses, admitted);
                }
                _ if universe.sets.len(admitted) > FEW => index.wide.push(position),
                ref other => {
                    if let Constant::Singleton(object) = *other
                        && let Constant::Integer(integer) = module[object]
                    {
                        index.by_integer.entry(integer).or_default().push(position);
                        continue;
                    }
                    for member in universe.sets.members(admitted) {
                        index.by_abstract_object.entry(member).or_default().push(position);
                    }
                    index.singled_out = universe.sets.union(index.singled_out, admitted);
                }
            }
        }
        index
    }

    fn look_up(&self, index: &Index, ty: Ty) -> Option<Vec<usize>> {
        let (universe, sets) = (&self.facts.universe, &self.facts.universe.sets);
        let [instances, singled_out] =
            [index.subclasses, index.singled_out].map(|it| sets.intersection(ty.set, it));
        let classes: Vec<_> = universe.classes(instances).take(FEW + 1).collect();
        // An instance of an unknown class may inherit from any.
        let is_foreign = classes.contains(&Builtin::Object.into());
        if is_foreign || classes.len() > FEW || sets.len(singled_out) > FEW {
            return None;
        }
        let ancestors = classes.into_iter().flat_map(|class| self.hierarchy.precedence(class));
        let mut lists: Vec<_> = ancestors.filter_map(|class| index.by_class.get(&class)).collect();
        lists.extend(sets.members(singled_out).map(|it| &index.by_abstract_object[&it]));
        match ty.only_integer() {
            Some(integer) => lists.extend(index.by_integer.get(&integer)),
            None if universe.may_be(ty, Builtin::Integer) => {
                lists.extend(index.by_integer.values().take(MOST_CANDIDATES + 1))
            }
            None => {}
        }
        lists.push(&index.wide);
        let mut positions = Vec::new();
        for list in lists {
            if list.len() > MOST_CANDIDATES {
                return None;
            }
            positions.extend(list);
        }
        positions.sort_unstable();
        positions.dedup();
        (positions.len() <= MOST_CANDIDATES).then_some(positions)
    }
}
