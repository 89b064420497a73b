//! Which methods fit a generic function, and which are the same.

use super::{Builtin, TypeView, Types, is_instance, is_subtype};
use core::iter;

/// How many arguments a function takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arity {
    /// The number of its required parameters.
    pub required: usize,
    /// Whether it has a rest parameter or takes keywords.
    pub takes_more: bool,
}

impl Arity {
    /// Whether a call may have `count` arguments.
    pub fn accepts(self, count: usize) -> bool {
        count == self.required || (count > self.required && self.takes_more)
    }
}

/// The type of a required parameter: a type, or an `Option` of one, where `None` is `<object>`.
pub trait Specialiser<W: Types>: Copy + Into<Option<W::Object>> {}

impl<W: Types, S: Copy + Into<Option<W::Object>>> Specialiser<W> for S {}

/// Why a method does not fit a generic function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Incongruence {
    /// Their numbers of required parameters differ.
    Required,
    /// Only one of them takes further arguments.
    Further,
    /// The specialiser at this index is not within the generic function's type.
    Specialiser(usize),
}

/// Whether a method fits a generic function. Each is given as the types of its required
/// parameters, and whether it takes further arguments.
pub fn check_congruence<W: Types, S: Specialiser<W>>(
    world: &W,
    (own, own_takes_more): (&[S], bool),
    (outer, outer_takes_more): (&[S], bool),
) -> Result<(), Incongruence> {
    if own.len() != outer.len() {
        return Err(Incongruence::Required);
    }
    if own_takes_more != outer_takes_more {
        return Err(Incongruence::Further);
    }
    let misfit = iter::zip(own, outer).position(|(&own, &outer)| !is_within(world, own, outer));
    misfit.map_or(Ok(()), |index| Err(Incongruence::Specialiser(index)))
}

/// Whether each of `narrow` is a subtype of its counterpart in `wide`.
pub fn specialisers_within<W: Types, S: Specialiser<W>>(
    world: &W,
    narrow: &[S],
    wide: &[S],
) -> bool {
    narrow.len() == wide.len() && iter::zip(narrow, wide).all(|(&a, &b)| is_within(world, a, b))
}

/// Whether two methods are for the same types, however those are written, so that the one added
/// later replaces the other.
pub fn same_specialisers<W: Types, S: Specialiser<W>>(world: &W, a: &[S], b: &[S]) -> bool {
    specialisers_within(world, a, b) && specialisers_within(world, b, a)
}

/// Whether a method for `other` may apply to a call that a module sends to the method for `own`.
///
/// `known` are the sorted ids of the classes that the module knows. It sends instances of others
/// only to a parameter that takes every object.
pub fn may_overlap<W: Types>(
    world: &W,
    known: &[u32],
    own: &[W::Object],
    other: &[W::Object],
) -> bool {
    iter::zip(own, other).all(|(&own, &other)| types_overlap(world, known, own, other))
}

fn types_overlap<W: Types>(world: &W, known: &[u32], own: W::Object, other: W::Object) -> bool {
    use TypeView::{Class, IntegerRange, Singleton, Subclass, Union};
    let class_of = |view| match view {
        Class(class) => class,
        IntegerRange(..) => Builtin::Integer.id(),
        _ => Builtin::Class.id(),
    };
    match (world.view(own), world.view(other)) {
        (Union(members), _) => members.iter().any(|&it| types_overlap(world, known, it, other)),
        (_, Union(members)) => members.iter().any(|&it| types_overlap(world, known, own, it)),
        (Singleton(only), _) => is_instance(world, only, other),
        (_, Singleton(only)) => is_instance(world, only, own),
        (own @ (Class(_) | IntegerRange(..) | Subclass(_)), other) => {
            let (own, other) = (class_of(own), class_of(other));
            let is_both = |&it: &u32| world.is_subclass(it, other) && world.is_subclass(it, own);
            own == Builtin::Object.id()
                || (known.binary_search(&other).is_ok() && known.iter().any(is_both))
        }
    }
}

fn is_within<W: Types, S: Specialiser<W>>(world: &W, narrow: S, wide: S) -> bool {
    match (narrow.into(), wide.into()) {
        (_, None) => true,
        (None, Some(wide)) => has_every_object(world, wide),
        (Some(narrow), Some(wide)) => {
            world.equivalent(narrow, wide) || is_subtype(world, narrow, wide)
        }
    }
}

fn has_every_object<W: Types>(world: &W, ty: W::Object) -> bool {
    match world.view(ty) {
        TypeView::Class(class) => class == Builtin::Object.id(),
        TypeView::Union(members) => members.iter().any(|&member| has_every_object(world, member)),
        TypeView::Singleton(_) | TypeView::IntegerRange(..) | TypeView::Subclass(_) => false,
    }
}
