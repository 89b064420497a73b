//! Subtyping in a module that is still being built, and so has no hierarchy yet.

use super::{ClassId, ConstId, Constant, ConstantTypes, Hierarchy, Id, Module};
use milkwood_runtime::model::{self, TypeView, Types};
use rustc_hash::FxHashSet;

impl Module {
    pub(crate) fn is_subtype(&self, narrow: ConstId, wide: ConstId) -> Option<bool> {
        let (mut pending, mut seen) = (vec![narrow, wide], FxHashSet::default());
        while let Some(ty) = pending.pop() {
            let class = match ty.is_in(self).then(|| &self[ty])? {
                Constant::Union(members) => {
                    // The members of a type were made before it, so no type contains itself.
                    members.iter().all(|&member| member < ty).then_some(())?;
                    pending.extend(members.iter().filter(|&&member| seen.insert(member)));
                    continue;
                }
                &(Constant::Class(class) | Constant::Subclass(class)) => class,
                &Constant::Singleton(only) => match only.is_in(self).then(|| &self[only])? {
                    Constant::Object(_) | Constant::Function(_) | Constant::Class(_) => {
                        return None;
                    }
                    _ => self.class_of(only)?,
                },
                Constant::IntegerRange(..) => continue,
                _ => return None,
            };
            class.is_in(self).then(|| self.precedence_of(class))?.ok()?;
        }
        let none = Hierarchy::default();
        let world = Unfinished(ConstantTypes(self, &none));
        Some(model::is_subtype(&world, narrow, wide))
    }
}

/// It takes each precedence list from the class itself.
struct Unfinished<'a>(ConstantTypes<'a>);

impl Types for Unfinished<'_> {
    type Object = ConstId;

    fn precedence(&self, class: u32) -> &[u32] {
        let (module, class) = (self.0.0, ClassId::from_u32(class));
        _ = module.precedence_of(class);
        module.classes[class].precedence.get().map_or(&[], |list| list)
    }

    fn view(&self, ty: ConstId) -> TypeView<'_, ConstId> {
        self.0.view(ty)
    }

    fn class_of(&self, object: ConstId) -> u32 {
        self.0.class_of(object)
    }

    fn as_integer(&self, object: ConstId) -> Option<i64> {
        self.0.as_integer(object)
    }

    fn equivalent(&self, a: ConstId, b: ConstId) -> bool {
        self.0.equivalent(a, b)
    }
}
