//! Which methods later ones have replaced, by the rule that `add-method` follows.

use super::{ConstId, Constant, ConstantTypes, FuncId, GenericId, Hierarchy, Module};
use indexmap::IndexSet;
use milkwood_runtime::model::{Builtin, is_subtype, same_specialisers};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{cell::LazyCell, hash::BuildHasher};

impl Module {
    /// The methods of `generic`, without those that a later one for the same types replaces.
    /// A sealed method stays, for the verifier to object.
    pub(crate) fn methods_in_force(&self, generic: GenericId, classes: &Hierarchy) -> Vec<FuncId> {
        self.in_force(&self.generics[generic].methods, classes)
    }

    /// The same, of some methods of one generic function.
    pub(crate) fn in_force(&self, methods: &[FuncId], classes: &Hierarchy) -> Vec<FuncId> {
        let world = ConstantTypes(self, classes);
        let any = self.find_constant(&Constant::Class(Builtin::Object.into()));
        let mut later = FxHashMap::<_, Vec<Vec<ConstId>>>::default();
        let is_in_force = |&method: &FuncId| {
            let data = &self.functions[method];
            let types = data.signature.required.iter().map(|it| it.declared.or(any));
            let key = types.clone().map(|ty| ty.map_or(Some(0), |ty| hash_type(&world, ty)));
            let Some(key) = key.collect::<Option<Vec<_>>>() else { return true };
            let (types, alike) = (Vec::from_iter(types.flatten()), later.entry(key).or_default());
            let is_replaced = alike.iter().any(|other| same_specialisers(&world, other, &types));
            alike.extend((!is_replaced).then_some(types));
            !is_replaced || data.is_sealed
        };
        let methods = methods.iter().rev().copied();
        let mut methods: Vec<_> = methods.filter(is_in_force).collect();
        methods.reverse();
        methods
    }

    /// The module must have been verified.
    pub(crate) fn drop_replaced_methods(&mut self) {
        let classes = LazyCell::new(|| Hierarchy::new(self).unwrap_or_default());
        let crowded = self.generics.iter().filter(|(_, generic)| generic.methods.len() > 1);
        let lists: Vec<_> =
            crowded.map(|(id, _)| (id, self.methods_in_force(id, &classes))).collect();
        for (generic, methods) in lists {
            self.generics[generic].methods = methods;
        }
    }
}

/// A hash that is equal for types that are subtypes of each other, and is never zero. It is of
/// the members that lie within no other. `None` if `ty` is no type.
fn hash_type(world: &ConstantTypes, ty: ConstId) -> Option<u64> {
    let module = world.0;
    let hash = |member: ConstId| {
        FxBuildHasher.hash_one(match module[member] {
            Constant::IntegerRange(None, None) => Constant::Class(Builtin::Integer.into()),
            Constant::Subclass(class) if class == Builtin::Object.into() => {
                Constant::Class(Builtin::Class.into())
            }
            ref other => other.clone(),
        })
    };
    if matches!(module[ty], Constant::Class(_)) {
        return Some(FxBuildHasher.hash_one(&[hash(ty)][..]) | 1);
    }
    let mut all = IndexSet::<_, FxBuildHasher>::from_iter([ty]);
    let (mut next, mut singletons, mut others) = (0, Vec::new(), Vec::new());
    while let Some(&member) = all.get_index(next) {
        match &module[member] {
            Constant::Union(members) => all.extend(members.iter()),
            Constant::Singleton(_) => singletons.push(member),
            Constant::Class(_) | Constant::IntegerRange(..) | Constant::Subclass(_) => {
                others.push(member);
            }
            _ => return None,
        }
        next += 1;
    }
    let is_within = |a, b| a != b && is_subtype(world, a, b) && !is_subtype(world, b, a);
    let members = singletons.iter().chain(&others).copied();
    let widest = members.filter(|&member| !others.iter().any(|&other| is_within(member, other)));
    let mut hashes: Vec<_> = widest.map(hash).collect();
    hashes.sort_unstable();
    hashes.dedup();
    Some(FxBuildHasher.hash_one(&hashes[..]) | 1)
}
