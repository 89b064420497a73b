//! Types as objects of the running program.

use crate::classes::{self, Classes};
use crate::context::Context;
use crate::errors::Outcome;
use crate::model::{self, Builtin, TypeView, Types};
use crate::object::{Object, field_of};
use crate::views::{Class, Vector, View};
use alloc::vec::Vec;

const MIN: usize = field_of(Builtin::IntegerRange, "min");
const MAX: usize = field_of(Builtin::IntegerRange, "max");

impl Types for Classes {
    type Object = Object;

    #[inline(always)]
    fn view(&self, ty: Object) -> TypeView<'_, Object> {
        // SAFETY: each class has the fields that are read, and a union's members never change.
        unsafe {
            let bound = |field, none| ty.get(field).as_integer().map_or(none, |n| n as i64);
            match ty.builtin() {
                Some(Builtin::Class) => TypeView::Class(Class::unchecked(ty).id()),
                Some(Builtin::Union) => TypeView::Union(ty.first().elements()),
                Some(Builtin::Subclass) => TypeView::Subclass(Class::unchecked(ty.first()).id()),
                Some(Builtin::IntegerRange) => {
                    TypeView::IntegerRange(bound(MIN, i64::MIN), bound(MAX, i64::MAX))
                }
                Some(Builtin::Singleton) => TypeView::Singleton(ty.first()),
                _ => crate::sys::fatal("an object that is not a type is used as one"),
            }
        }
    }

    fn precedence(&self, class: u32) -> &[u32] {
        &self.lineage(class).precedence
    }

    fn class_of(&self, object: Object) -> u32 {
        object.class()
    }

    fn as_integer(&self, object: Object) -> Option<i64> {
        object.as_integer().map(|n| n as i64)
    }

    fn equivalent(&self, a: Object, b: Object) -> bool {
        a == b || (a.is_pointer() && a.identity() == b.identity())
    }

    fn is_subclass(&self, class: u32, ancestor: u32) -> bool {
        class == ancestor || self.lineage(class).inherits(ancestor)
    }
}

impl Context {
    pub fn expect_type(&self, object: Object) -> Outcome {
        if classes::is_type(object) {
            Ok(object)
        } else {
            Err(self.wrong_type(object, Builtin::Type))
        }
    }

    pub fn is_subtype(&self, narrow: Object, wide: Object) -> Outcome<bool> {
        Ok(model::is_subtype(&*self.classes, self.expect_type(narrow)?, self.expect_type(wide)?))
    }

    /// Unions among the members are flattened, so that no test recurses deeply.
    pub fn make_union(&mut self, members: Object) -> Outcome {
        let mut flat = Vec::new();
        for member in self.expect::<Vector>(members)?.iter() {
            match self.classes.view(self.expect_type(member)?) {
                TypeView::Union(inner) => flat.extend_from_slice(inner),
                _ => flat.push(member),
            }
        }
        let mut seen = alloc::collections::BTreeSet::new();
        flat.retain(|&member| seen.insert(member));
        let members = self.vector(&flat)?;
        // SAFETY: its members are types, in a vector of its own.
        unsafe { self.record(Builtin::Union, &[members.word()]) }
    }
}
