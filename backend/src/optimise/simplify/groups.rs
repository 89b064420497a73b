//! Groups the classes of an argument by the specialisers that apply to them.

use crate::{
    Builtin, ClassId, ConstId, Constant,
    optimise::types::{Analysis, Set, Ty},
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A specialiser that admits more classes than this is *wide*, and is tested rather than spelt out.
const MOST_LISTED: usize = crate::threshold(64);
/// With more wide specialisers, one jump by class is quicker than their tests...
const FEW_WIDE: usize = 4;
/// ...but not worth the time to plan it for more classes than this.
const MOST_IN_TABLE: usize = crate::threshold(512);

pub(super) struct Group {
    /// Those that may apply, with the classes in order of precedence.
    pub specialisers: Vec<ConstId>,
    /// The root class stands for those that have no id, and for all that are not listed.
    pub classes: Vec<ClassId>,
    pub ty: Ty,
    /// Whether it has classes that are made at run time.
    pub is_foreign: bool,
}

pub(super) struct Argument<'a, 'b> {
    pub analysis: &'a Analysis<'b>,
    pub ty: Ty,
    pub specialisers: &'a [ConstId],
}

impl Argument<'_, '_> {
    pub fn groups(&self) -> Vec<Group> {
        let universe = &self.analysis.facts.universe;
        let group = |specialisers, classes, ty| Group {
            specialisers,
            classes,
            ty,
            is_foreign: universe.may_be(ty, Builtin::Object),
        };
        let rest = self.unlisted();
        let listed = rest.as_ref().map_or(self.ty, |(_, rest)| universe.without(self.ty, rest.set));
        // What is unknown needs the run-time cache, which the classes that are like it do not.
        let foreign = universe.of_class(Builtin::Object);
        let listed = [universe.without(listed, foreign), universe.within(listed, foreign)];
        let listed = listed.into_iter().flat_map(|ty| self.group_classes(ty));
        let listed = listed.map(|(specialisers, classes)| {
            let ty = universe.within(self.ty, universe.of_classes(classes.iter().copied()));
            group(specialisers, classes, ty)
        });
        let rest = rest.map(|(wide, ty)| group(wide, vec![Builtin::Object.into()], ty));
        listed.chain(rest).collect()
    }

    /// The wide specialisers, and the many classes that only they admit. It takes a class to order
    /// two unrelated ones, so what inherits from both is listed, or else left to the run-time cache.
    fn unlisted(&self) -> Option<(Vec<ConstId>, Ty)> {
        let Analysis { module, hierarchy, facts } = self.analysis;
        let universe = &facts.universe;
        if !universe.has_more_classes(self.ty.set, MOST_LISTED) {
            return None;
        }
        let (mut wide, mut listed) = (Vec::<(ConstId, Set)>::new(), Set::EMPTY);
        let are_unrelated = |a: ConstId, b: ConstId| match (&module[a], &module[b]) {
            (&Constant::Class(a), &Constant::Class(b)) => {
                !hierarchy.is_subclass(a, b) && !hierarchy.is_subclass(b, a)
            }
            _ => false,
        };
        for &specialiser in self.specialisers {
            let admitted = self.analysis.passing(self.ty, Some(specialiser)).set;
            if wide.len() > MOST_LISTED || !universe.has_more_classes(admitted, MOST_LISTED) {
                listed = universe.sets.union(listed, admitted);
                continue;
            }
            for &(_, other) in wide.iter().filter(|&&(other, _)| are_unrelated(other, specialiser))
            {
                let both = universe.sets.intersection(admitted, other);
                if !universe.has_more_classes(both, MOST_IN_TABLE) {
                    listed = universe.sets.union(listed, both);
                }
            }
            wide.push((specialiser, admitted));
        }
        // No test tells a class that is made at run time from those that are not listed.
        let is_foreign = universe.may_be(self.ty, Builtin::Object);
        let most = if is_foreign || wide.len() > FEW_WIDE { MOST_IN_TABLE } else { MOST_LISTED };
        let rest = universe.without(self.ty, universe.whole_classes(listed));
        wide.retain(|&(_, admitted)| universe.sets.overlap(admitted, rest.set));
        let wide = wide.into_iter().map(|(specialiser, _)| specialiser);
        universe.has_more_classes(rest.set, most).then(|| (wide.collect(), rest))
    }

    /// The classes of `ty`, grouped by the specialisers that may apply, in precedence order.
    fn group_classes(&self, ty: Ty) -> IndexMap<Vec<ConstId>, Vec<ClassId>, FxBuildHasher> {
        let (module, universe) = (self.analysis.module, &self.analysis.facts.universe);
        let (mut by_class, mut others) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for &specialiser in self.specialisers {
            match module[specialiser] {
                Constant::Class(class) => drop(by_class.insert(class, specialiser)),
                _ => {
                    let passing = self.analysis.passing(ty, Some(specialiser));
                    for class in universe.classes(passing.set) {
                        others.entry(class).or_default().push(specialiser);
                    }
                }
            }
        }
        let mut groups = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        // The group of the subclasses of a class that add nothing to it.
        let mut inherited = FxHashMap::<ClassId, usize>::default();
        for class in universe.classes(ty.set) {
            let others = others.remove(&class);
            let is_plain = others.is_none() && class != Builtin::Object.into();
            let parent = match module.classes[class].superclasses[..] {
                [only] if is_plain && !by_class.contains_key(&class) => Some(only),
                _ => None,
            };
            let group = parent.and_then(|it| inherited.get(&it).copied()).unwrap_or_else(|| {
                let mut key = self.class_specialisers(class, &by_class);
                key.extend(others.into_iter().flatten());
                let entry = groups.entry(key);
                let group = entry.index();
                entry.or_default();
                inherited.extend(parent.map(|parent| (parent, group)));
                group
            });
            groups[group].push(class);
            if is_plain && !self.analysis.hierarchy.direct_subclasses(class).is_empty() {
                inherited.insert(class, group);
            }
        }
        groups
    }

    /// Those of `by_class` that may apply to an instance of `class`, in precedence order.
    fn class_specialisers(
        &self,
        class: ClassId,
        by_class: &FxHashMap<ClassId, ConstId>,
    ) -> Vec<ConstId> {
        if class != Builtin::Object.into() {
            let ancestors = self.analysis.hierarchy.precedence(class);
            return ancestors.filter_map(|it| by_class.get(&it).copied()).collect();
        }
        let universe = &self.analysis.facts.universe;
        let ty = universe.within(self.ty, universe.of_class(class));
        let may_apply = |&it: &ConstId| !self.analysis.passing(ty, Some(it)).is_nothing();
        by_class.values().copied().filter(may_apply).collect()
    }
}
