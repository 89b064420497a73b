//! Membership, subtyping and method order, over compile-time constants or heap objects alike.

use super::Builtin;
use alloc::vec::Vec;
use core::cmp::Ordering;

/// A type, taken apart.
#[derive(Clone, Copy, Debug)]
pub enum TypeView<'a, Object> {
    /// The instances of a class and of its subclasses.
    Class(u32),
    /// One object.
    Singleton(Object),
    /// The instances of any of these types.
    Union(&'a [Object]),
    /// The tagged integers between two inclusive bounds; `i64::MIN` and `i64::MAX` mean none.
    IntegerRange(i64, i64),
    /// A class and its subclasses, as objects.
    Subclass(u32),
}

/// A world of objects, some of which are types.
pub trait Types {
    /// A handle on an object.
    type Object: Copy;

    /// The structure of `ty`, which must be a type.
    fn view(&self, ty: Self::Object) -> TypeView<'_, Self::Object>;
    /// The precedence list of a class, itself first.
    fn precedence(&self, class: u32) -> &[u32];
    /// The id of the class of `object`, hidden classes included.
    fn class_of(&self, object: Self::Object) -> u32;
    /// The value of a tagged integer.
    fn as_integer(&self, object: Self::Object) -> Option<i64>;
    /// Whether two objects are identical, or are boxed numbers of one class with the same bits.
    fn equivalent(&self, a: Self::Object, b: Self::Object) -> bool;

    /// Whether `class` is `ancestor` or inherits from it.
    fn is_subclass(&self, class: u32, ancestor: u32) -> bool {
        self.precedence(class).contains(&ancestor)
    }

    /// The id of `object` if it is a class.
    fn as_class(&self, object: Self::Object) -> Option<u32> {
        if self.class_of(object) != Builtin::Class.id() {
            return None;
        }
        match self.view(object) {
            TypeView::Class(id) => Some(id),
            _ => None,
        }
    }
}

/// Whether `object` belongs to `ty`.
pub fn is_instance<W: Types>(world: &W, object: W::Object, ty: W::Object) -> bool {
    match world.view(ty) {
        TypeView::Class(class) => world.is_subclass(world.class_of(object), class),
        TypeView::Singleton(only) => world.equivalent(object, only),
        TypeView::Union(members) => members.iter().any(|&ty| is_instance(world, object, ty)),
        TypeView::IntegerRange(min, max) => {
            world.as_integer(object).is_some_and(|n| (min..=max).contains(&n))
        }
        TypeView::Subclass(ancestor) => {
            world.as_class(object).is_some_and(|class| world.is_subclass(class, ancestor))
        }
    }
}

/// Whether every instance of `narrow` belongs to `wide`, whatever classes are made later.
pub fn is_subtype<W: Types>(world: &W, narrow: W::Object, wide: W::Object) -> bool {
    use TypeView::{Class, IntegerRange, Singleton, Subclass, Union};
    match (world.view(narrow), world.view(wide)) {
        (Union(members), _) => members.iter().all(|&member| is_subtype(world, member, wide)),
        (Singleton(only), _) => is_instance(world, only, wide),
        (_, Union(members)) => members.iter().any(|&member| is_subtype(world, narrow, member)),
        (Class(a), Class(b)) | (Subclass(a), Subclass(b)) => world.is_subclass(a, b),
        (IntegerRange(..), Class(class)) => world.is_subclass(Builtin::Integer.id(), class),
        (Subclass(_), Class(class)) => world.is_subclass(Builtin::Class.id(), class),
        (IntegerRange(a, b), IntegerRange(min, max)) => min <= a && b <= max,
        (Class(class), IntegerRange(i64::MIN, i64::MAX)) => class == Builtin::Integer.id(),
        (Class(a), Subclass(b)) => a == Builtin::Class.id() && b == Builtin::Object.id(),
        _ => false,
    }
}

/// Whether a method with the specialisers `sealed` surely comes before one with `other` in every
/// call that both apply to, whatever classes are made later.
pub fn always_precedes<W: Types>(world: &W, sealed: &[W::Object], other: &[W::Object]) -> bool {
    let pairs = || sealed.iter().copied().zip(other.iter().copied());
    pairs().any(|(sealed, other)| excludes(world, sealed, other))
        || (pairs().all(|(sealed, other)| is_subtype(world, sealed, other))
            && !pairs().all(|(sealed, other)| is_subtype(world, other, sealed)))
}

/// Whether `sealed` is a built-in class without subclasses, and `other` has none of its instances.
fn excludes<W: Types>(world: &W, sealed: W::Object, other: W::Object) -> bool {
    let is_leaf = |id: u32| Builtin::ALL.get(id as usize).is_some_and(|it| !it.is_abstract());
    let TypeView::Class(class) = world.view(sealed) else { return false };
    is_leaf(class)
        && match world.view(other) {
            TypeView::Class(other) => !world.is_subclass(class, other),
            TypeView::Singleton(only) => !is_instance(world, only, sealed),
            TypeView::Union(members) => members.iter().all(|&ty| excludes(world, sealed, ty)),
            TypeView::IntegerRange(..) => class != Builtin::Integer.id(),
            TypeView::Subclass(_) => class != Builtin::Class.id(),
        }
}

/// The applicable methods of one call, by their indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodOrder {
    /// Each is more specific than all that follow it and than all of `ambiguous`.
    pub ordered: Vec<usize>,
    /// The rest, of which none is the most specific.
    pub ambiguous: Vec<usize>,
}

/// Sorts applicable methods, given as their specialisers. No argument outranks another.
///
/// `classes` has, for each required argument, the id of its class, and its own id if it is a
/// class: their precedence lists decide between specialisers that are not subtypes.
pub fn order_methods<W: Types>(
    world: &W,
    classes: &[(u32, Option<u32>)],
    methods: &[&[W::Object]],
) -> MethodOrder {
    let precedes = |a: usize, b: usize| {
        let mut strictly = false;
        for ((&x, &y), &argument) in methods[a].iter().zip(methods[b]).zip(classes) {
            match compare_specialisers(world, x, y, argument) {
                Some(Ordering::Less) => strictly = true,
                Some(Ordering::Equal) => {}
                Some(Ordering::Greater) | None => return false,
            }
        }
        strictly
    };
    let mut ordered = Vec::new();
    let mut rest: Vec<usize> = (0..methods.len()).collect();
    while let Some(best) = rest.iter().copied().reduce(|a, b| if precedes(b, a) { b } else { a }) {
        if !rest.iter().all(|&other| other == best || precedes(best, other)) {
            break;
        }
        ordered.push(best);
        rest.retain(|&other| other != best);
    }
    MethodOrder { ordered, ambiguous: rest }
}

fn compare_specialisers<W: Types>(
    world: &W,
    a: W::Object,
    b: W::Object,
    (class, itself): (u32, Option<u32>),
) -> Option<Ordering> {
    let by_precedence = |of: u32, x: u32, y: u32| {
        // A class precedes its ancestors in every list, and a world may know those sooner.
        if x != y && world.is_subclass(x, y) {
            return Some(Ordering::Less);
        } else if x != y && world.is_subclass(y, x) {
            return Some(Ordering::Greater);
        }
        let rank = |class| world.precedence(of).iter().position(|&other| other == class);
        Some(rank(x)?.cmp(&rank(y)?))
    };
    match (world.view(a), world.view(b)) {
        (TypeView::Class(x), TypeView::Class(y)) => by_precedence(class, x, y),
        (TypeView::Subclass(x), TypeView::Subclass(y)) => by_precedence(itself?, x, y),
        _ => match (is_subtype(world, a, b), is_subtype(world, b, a)) {
            (true, true) => Some(Ordering::Equal),
            (true, false) => Some(Ordering::Less),
            (false, true) => Some(Ordering::Greater),
            (false, false) => None,
        },
    }
}
