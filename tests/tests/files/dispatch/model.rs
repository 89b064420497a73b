//! Dispatch done the slow and obvious way, with nothing shared with the runtime.

use crate::list;
use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub enum Object {
    Integer(i64),
    /// One of two constant instances of a class.
    Instance(usize, usize),
    Class(usize),
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Any,
    Integer,
    Class(usize),
    Singleton(Object),
    Range(i64, i64),
    Subclass(usize),
    Union(Vec<Type>),
}

#[derive(Default)]
pub struct Hierarchy {
    pub superclasses: Vec<Vec<usize>>,
    precedence: Vec<Vec<usize>>,
}

impl Hierarchy {
    /// Adds a class, unless C3 finds no order for its superclasses.
    pub fn add(&mut self, direct: Vec<usize>) {
        let mut lists: Vec<_> = direct.iter().map(|&c| self.precedence[c].clone()).collect();
        lists.push(direct.clone());
        let mut order = vec![self.precedence.len()];
        while lists.iter().any(|list| !list.is_empty()) {
            let is_free = |head: &usize| lists.iter().all(|l| !l.iter().skip(1).any(|c| c == head));
            let Some(next) = lists.iter().filter_map(|l| l.first().copied()).find(is_free) else {
                return;
            };
            order.push(next);
            lists.iter_mut().for_each(|list| list.retain(|&class| class != next));
        }
        self.precedence.push(order);
        self.superclasses.push(direct);
    }

    fn rank(&self, class: usize, ancestor: usize) -> Option<usize> {
        self.precedence[class].iter().position(|&other| other == ancestor)
    }

    fn belongs(&self, object: Object, ty: &Type) -> bool {
        match (ty, object) {
            (Type::Any, _) | (Type::Integer, Object::Integer(_)) => true,
            (&Type::Class(ancestor), Object::Instance(class, _))
            | (&Type::Subclass(ancestor), Object::Class(class)) => {
                self.rank(class, ancestor).is_some()
            }
            (&Type::Singleton(only), _) => only == object,
            (&Type::Range(min, max), Object::Integer(n)) => min <= n && n <= max,
            (Type::Union(members), _) => members.iter().any(|ty| self.belongs(object, ty)),
            _ => false,
        }
    }

    pub fn is_subtype(&self, narrow: &Type, wide: &Type) -> bool {
        match (narrow, wide) {
            (_, Type::Any) | (Type::Integer | Type::Range(..), Type::Integer) => true,
            (Type::Union(members), _) => members.iter().all(|ty| self.is_subtype(ty, wide)),
            (&Type::Singleton(only), _) => self.belongs(only, wide),
            (_, Type::Union(members)) => members.iter().any(|ty| self.is_subtype(narrow, ty)),
            (&Type::Class(a), &Type::Class(b)) | (&Type::Subclass(a), &Type::Subclass(b)) => {
                self.rank(a, b).is_some()
            }
            (Type::Range(a, b), Type::Range(min, max)) => min <= a && b <= max,
            _ => false,
        }
    }

    fn is_as_specific(&self, a: &Type, b: &Type, argument: Object) -> bool {
        match (a, b, argument) {
            (&Type::Class(a), &Type::Class(b), Object::Instance(class, _))
            | (&Type::Subclass(a), &Type::Subclass(b), Object::Class(class)) => {
                self.rank(class, a) <= self.rank(class, b)
            }
            _ => self.is_subtype(a, b),
        }
    }

    /// What a call prints if each method prints its number and calls the next one. No two methods
    /// may have equal specialisers.
    pub fn trace(&self, methods: &[Vec<Type>], arguments: &[Object]) -> String {
        let applies =
            |&m: &usize| arguments.iter().zip(&methods[m]).all(|(&x, ty)| self.belongs(x, ty));
        let precedes = |a: usize, b: usize| {
            (0..arguments.len())
                .all(|i| self.is_as_specific(&methods[a][i], &methods[b][i], arguments[i]))
        };
        let mut left: Vec<_> = (0..methods.len()).filter(applies).collect();
        if left.is_empty() {
            return "no-applicable-method".into();
        }
        let mut trace = String::new();
        while let Some(first) = left.iter().position(|&a| left.iter().all(|&b| precedes(a, b))) {
            trace += &format!("{} ", left.remove(first));
        }
        trace + if left.is_empty() { "end" } else { "ambiguous-methods" }
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(n) => write!(f, "{n}"),
            Self::Instance(class, which) => write!(f, "@instance-{class}-{which}"),
            Self::Class(class) => write!(f, "<c{class}>"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Any => write!(f, "<object>"),
            Self::Integer => write!(f, "<integer>"),
            Self::Class(class) => write!(f, "<c{class}>"),
            Self::Singleton(only) => write!(f, "singleton({only})"),
            Self::Range(min, max) => write!(f, "range({min}, {max})"),
            Self::Subclass(class) => write!(f, "subclass(<c{class}>)"),
            Self::Union(members) => write!(f, "union({})", list(members)),
        }
    }
}
