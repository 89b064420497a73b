//! Types of single values and of multiple values, and what type tests do to them.

use super::{AbstractObject, Set, Universe};
use crate::{
    Builtin, ClassId, ConstId, Constant,
    ir::{Hierarchy, Module, Packing},
};
use smallvec::SmallVec;
use std::rc::Rc;

/// Inclusive bounds.
type Bounds = (i64, i64);
const NO_INTEGERS: Bounds = (i64::MAX, i64::MIN);
const ALL_INTEGERS: Bounds = (i64::MIN, i64::MAX);

/// Some abstract objects, and bounds for the integers among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ty {
    pub set: Set,
    bounds: Bounds,
}

impl Ty {
    pub const NOTHING: Self = Self { set: Set::EMPTY, bounds: NO_INTEGERS };
    pub const RAW: Self = Self { set: Set::ZERO, bounds: NO_INTEGERS };

    pub fn is_nothing(self) -> bool {
        self.set == Set::EMPTY
    }

    /// The one integer that it has, if it has exactly one.
    pub fn only_integer(self) -> Option<i64> {
        (self.bounds.0 == self.bounds.1).then_some(self.bounds.0)
    }

    pub fn has_integers_within(self, (least, greatest): Bounds) -> bool {
        least <= self.bounds.0 && self.bounds.1 <= greatest
    }
}

impl Default for Ty {
    fn default() -> Self {
        Self::NOTHING
    }
}

/// How a constant type divides the abstract objects.
#[derive(Default)]
pub(crate) struct Test {
    /// Abstract objects that are wholly inside, and those that are at least partly.
    surely: Set,
    pub(super) maybe: Set,
    /// The integers inside, unless they all are.
    integers: Vec<Bounds>,
}

/// The number and types of multiple values.
#[derive(Debug, PartialEq)]
pub(crate) struct Many {
    pub least: u32,
    pub most: u32,
    /// The type at each of the first positions, when there is a value there.
    first: SmallVec<[Ty; 2]>,
    others: Ty,
}

impl Many {
    const LONGEST: usize = 16;

    /// What a call that never returns has.
    pub fn never() -> Self {
        Self { least: u32::MAX, most: 0, first: SmallVec::new(), others: Ty::NOTHING }
    }

    pub fn any_number_of(ty: Ty) -> Self {
        Self { least: 0, most: u32::MAX, first: SmallVec::new(), others: ty }
    }

    pub fn is_never(&self) -> bool {
        self.least > self.most
    }

    pub fn count(&self) -> Option<u32> {
        (self.least == self.most).then_some(self.least)
    }

    /// The values of either, where `join` gives the type at each position.
    pub fn combined(&self, other: &Self, join: impl Fn(Ty, Ty) -> Ty) -> Self {
        let positions = 0..self.first.len().max(other.first.len());
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            first: positions.map(|index| join(self.at(index), other.at(index))).collect(),
            others: join(self.others, other.others),
        }
    }

    fn at(&self, index: usize) -> Ty {
        self.first.get(index).copied().unwrap_or(self.others)
    }
}

// Inference copies these all the time, and `SmallVec` clones one element after another.
impl Clone for Many {
    fn clone(&self) -> Self {
        Self { first: SmallVec::from_slice(&self.first), ..*self }
    }
}

impl Default for Many {
    fn default() -> Self {
        Self::never()
    }
}

impl Universe {
    pub fn ty(&self, set: Set) -> Ty {
        self.bounded(set, ALL_INTEGERS)
    }

    pub fn anything(&self) -> Ty {
        Ty { set: self.objects, bounds: ALL_INTEGERS }
    }

    pub fn instances(&self, class: impl Into<ClassId>) -> Ty {
        self.ty(self.of_class(class))
    }

    pub fn boolean(&self, may_be_true: bool, may_be_false: bool) -> Ty {
        let of = |possible, class| if possible { self.of_class(class) } else { Set::EMPTY };
        let set = self.sets.union(of(may_be_true, Builtin::True), of(may_be_false, Builtin::False));
        Ty { set, bounds: NO_INTEGERS }
    }

    pub fn constant(&self, module: &Module, constant: ConstId) -> Ty {
        let set = self.of_constant(module, constant);
        match module[constant] {
            Constant::Integer(n) => Ty { set, bounds: (n, n) },
            _ => Ty { set, bounds: NO_INTEGERS },
        }
    }

    /// The one object of this type, if it has only one.
    pub fn as_constant(&self, module: &Module, ty: Ty) -> Option<Constant> {
        let abstract_object = self.sets.only(ty.set)?;
        match self.abstract_object(abstract_object) {
            AbstractObject::Constant(constant) => Some(module[constant].clone()),
            _ => ty.only_integer().map(Constant::Integer),
        }
    }

    pub fn is_all(&self, ty: Ty, class: Builtin) -> bool {
        !ty.is_nothing() && self.sets.is_subset(ty.set, self.of_class(class))
    }

    pub fn may_be(&self, ty: Ty, class: Builtin) -> bool {
        self.sets.overlap(ty.set, self.of_class(class))
    }

    #[inline]
    pub fn join(&self, a: Ty, b: Ty) -> Ty {
        let bounds = (a.bounds.0.min(b.bounds.0), a.bounds.1.max(b.bounds.1));
        Ty { set: self.sets.union(a.set, b.set), bounds }
    }

    pub fn join_all(&self, types: impl IntoIterator<Item = Ty>) -> Ty {
        types.into_iter().fold(Ty::NOTHING, |a, b| self.join(a, b))
    }

    /// A join that gives up detail rather than grow in many small steps. With any `coarseness`, a
    /// new abstract object brings neighbours of its kind: eight times as many for each degree.
    pub fn widen(&self, old: Ty, new: Ty, coarseness: u32) -> Ty {
        let Ty { mut set, mut bounds } = self.join(old, new);
        if coarseness > 0 && set != old.set && !old.is_nothing() {
            let added = self.sets.difference(set, old.set);
            let neighbours = self.sets.rounded(added, (3 * coarseness).min(24));
            set = self.sets.union(set, self.sets.intersection(neighbours, self.kinds_of(added)));
        }
        if old.bounds != NO_INTEGERS && old.bounds != bounds {
            let are_bytes = Ty { set, bounds }.has_integers_within(Packing::BYTES);
            bounds = if are_bytes { Packing::BYTES } else { ALL_INTEGERS };
        }
        Ty { set, bounds }
    }

    pub fn meet(&self, a: Ty, b: Ty) -> Ty {
        let bounds = (a.bounds.0.max(b.bounds.0), a.bounds.1.min(b.bounds.1));
        self.bounded(self.sets.intersection(a.set, b.set), bounds)
    }

    pub fn within(&self, ty: Ty, set: Set) -> Ty {
        self.bounded(self.sets.intersection(ty.set, set), ty.bounds)
    }

    pub fn without(&self, ty: Ty, set: Set) -> Ty {
        self.bounded(self.sets.difference(ty.set, set), ty.bounds)
    }

    /// The part of `ty` that may pass `test`.
    pub fn passing(&self, ty: Ty, test: &Test) -> Ty {
        let mut bounds = ty.bounds;
        if !test.integers.is_empty() {
            let clipped = test.integers.iter().map(|&(a, b)| (a.max(bounds.0), b.min(bounds.1)));
            let hull = |(a, b): Bounds, (c, d): Bounds| (a.min(c), b.max(d));
            bounds = clipped.filter(|(a, b)| a <= b).fold(NO_INTEGERS, hull);
        }
        let set = self.sets.intersection(ty.set, test.maybe);
        if (Ty { set, bounds }) == ty { ty } else { self.bounded(set, bounds) }
    }

    /// The part of `ty` that may fail `test`.
    pub fn failing(&self, ty: Ty, test: &Test) -> Ty {
        let bounds = test.integers.iter().fold(ty.bounds, |bounds, &cut| trim(bounds, cut));
        self.bounded(self.sets.difference(ty.set, test.surely), bounds)
    }

    /// The part of `a` that may be identical to something in `b`.
    pub fn identical_to(&self, a: Ty, b: Ty) -> Ty {
        // Sites are no guide to identity: every empty rest vector is the same object.
        let has_sites = |abstract_object| {
            !matches!(self.abstract_object(abstract_object), AbstractObject::Constant(_))
        };
        let set = match self.sets.only(b.set) {
            Some(abstract_object) if !has_sites(abstract_object) => b.set,
            _ if self.sets.overlap(b.set, self.functions) => {
                self.sets.union(self.whole_classes(b.set), self.functions)
            }
            _ => self.whole_classes(b.set),
        };
        self.meet(a, Ty { set, ..b })
    }

    /// The part of `a` that may differ from something in `b`.
    pub fn distinct_from(&self, a: Ty, b: Ty) -> Ty {
        match self.sets.only(b.set).map(|abstract_object| self.abstract_object(abstract_object)) {
            Some(AbstractObject::Constant(_)) => self.without(a, b.set),
            Some(_) if b.bounds.0 == b.bounds.1 => self.bounded(a.set, trim(a.bounds, b.bounds)),
            _ => a,
        }
    }

    fn bounded(&self, set: Set, bounds: Bounds) -> Ty {
        if !self.sets.contains(set, self.integer) {
            Ty { set, bounds: NO_INTEGERS }
        } else if bounds.0 > bounds.1 {
            Ty { set: self.sets.difference(set, self.sets.one(self.integer)), bounds: NO_INTEGERS }
        } else {
            Ty { set, bounds }
        }
    }

    pub fn test(&self, module: &Module, hierarchy: &Hierarchy, ty: ConstId) -> Rc<Test> {
        if let Some(known) = &self.tests.borrow()[ty] {
            return known.clone();
        }
        let mut test = Test::default();
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            let (surely, maybe) = match &module[ty] {
                Constant::Union(members) => {
                    pending.extend(members.iter());
                    continue;
                }
                Constant::Class(class) => {
                    let classes = hierarchy.descendants(*class);
                    let open = classes.iter().any(|&class| !module.classes[class].sealed);
                    let foreign = if open { self.of_class(Builtin::Object) } else { Set::EMPTY };
                    (self.of_classes(classes), foreign)
                }
                Constant::Exactly(classes) => {
                    (self.of_classes(classes.iter().copied()), Set::EMPTY)
                }
                Constant::Subclass(class) => {
                    let id = |class| module.find_constant(&Constant::Class(class));
                    let known = hierarchy.descendants(*class).into_iter().filter_map(id);
                    let abstract_objects =
                        known.filter(|&c| self.is_unique(c)).map(|c| self.of_constant(module, c));
                    let surely = abstract_objects.fold(Set::EMPTY, |a, b| self.sets.union(a, b));
                    (surely, self.of_site(Builtin::Class.into(), 0))
                }
                &Constant::Singleton(object) => match module[object] {
                    Constant::Integer(n) => {
                        test.integers.push((n, n));
                        (Set::EMPTY, self.of_class(Builtin::Integer))
                    }
                    _ if self.is_unique(object) => (self.of_constant(module, object), Set::EMPTY),
                    _ => (Set::EMPTY, self.whole_classes(self.of_constant(module, object))),
                },
                Constant::IntegerRange(min, max) => {
                    test.integers.push((min.unwrap_or(i64::MIN), max.unwrap_or(i64::MAX)));
                    (Set::EMPTY, self.of_class(Builtin::Integer))
                }
                _ => (Set::EMPTY, self.objects),
            };
            test.surely = self.sets.union(test.surely, surely);
            test.maybe = self.sets.union(test.maybe, self.sets.union(surely, maybe));
        }
        if self.sets.contains(test.surely, self.integer) {
            test.integers.clear();
        }
        test.integers.sort_unstable();
        let test = Rc::new(test);
        self.tests.borrow_mut()[ty] = Some(test.clone());
        test
    }

    pub fn exactly(&self, types: &[Ty]) -> Many {
        let (first, others) = types.split_at(types.len().min(Many::LONGEST));
        let (count, others) = (types.len() as u32, self.join_all(others.iter().copied()));
        Many { least: count, most: count, first: SmallVec::from_slice(first), others }
    }

    /// These values, and then any number of `more`.
    pub fn at_least(&self, types: &[Ty], more: Ty) -> Many {
        let many = self.exactly(types);
        Many { most: u32::MAX, others: self.join(many.others, more), ..many }
    }

    /// The value at `index`, which is `#f` if there are too few.
    pub fn nth(&self, many: &Many, index: usize) -> Ty {
        match index < many.least as usize {
            true => many.at(index),
            false => self.join(many.at(index), self.boolean(false, true)),
        }
    }

    /// Any of the values from `index` on.
    pub fn from(&self, many: &Many, index: usize) -> Ty {
        self.join_all(many.first.iter().skip(index).copied().chain([many.others]))
    }

    pub fn join_many(&self, a: &Many, b: &Many) -> Many {
        match () {
            () if a.is_never() => b.clone(),
            () if b.is_never() || a == b => a.clone(),
            () => a.combined(b, |a, b| self.join(a, b)),
        }
    }
}

/// The bounds of what is left of `bounds` without `cut`.
fn trim((low, high): Bounds, cut: Bounds) -> Bounds {
    match (cut.0 <= low && low <= cut.1, cut.0 <= high && high <= cut.1) {
        _ if low > high => NO_INTEGERS,
        (true, true) => NO_INTEGERS,
        (true, false) => (cut.1 + 1, high),
        (false, true) => (low, cut.0 - 1),
        (false, false) => (low, high),
    }
}
