//! Which definitions are to be checked: all, or those that an addition to a verified module touches.

use super::constants::{each_use, parts};
use crate::{
    ConstId, FuncId, GenericId, VarId,
    ir::{Body, Counted, Counts, Global, Module, Object, Variable},
};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// For each generic function, a number for each method that another object added, in order. Methods
/// from one object have one number, and those of the generic function's own have zero.
pub(crate) type Extenders = FxHashMap<GenericId, Vec<usize>>;

/// The default is the whole module.
#[derive(Default)]
pub(crate) struct Scope {
    /// The definitions before these have been verified.
    pub start: Counts,
    pub first_constant: usize,
    pub first_initialiser: usize,
    /// The verified variables that have new values.
    pub assigned: Vec<VarId>,
    /// Of a verified generic function, it lists only the methods that are new.
    pub extenders: Extenders,
}

impl Scope {
    pub fn ids<I: Counted>(&self, module: &Module) -> impl Iterator<Item = I> + use<I> {
        (I::count(&self.start)..I::count(&module.counts())).map(I::new)
    }

    pub(super) fn is_verified<I: Counted>(&self, id: I) -> bool {
        id.index() < I::count(&self.start)
    }

    pub(super) fn variables<'m>(&self, module: &'m Module) -> impl Iterator<Item = &'m Variable> {
        self.assigned.iter().copied().chain(self.ids(module)).map(|id| &module.variables[id])
    }

    pub(super) fn arrays<'m>(&self, module: &'m Module) -> impl Iterator<Item = &'m Global> {
        self.ids(module).map(|id| &module.globals[id])
    }

    pub(super) fn objects<'m>(&self, module: &'m Module) -> impl Iterator<Item = &'m Object> {
        self.ids(module).map(|id| &module.objects[id])
    }

    pub(super) fn bodies<'m>(&self, module: &'m Module) -> impl Iterator<Item = &'m Body> {
        self.ids(module).filter_map(|id: FuncId| module.functions[id].body.as_ref())
    }

    /// Those that are new, or have new methods.
    pub(super) fn generics(&self, module: &Module) -> impl Iterator<Item = GenericId> {
        let extended = self.extenders.keys().copied().filter(|&id| self.is_verified(id));
        BTreeSet::from_iter(extended).into_iter().chain(self.ids(module))
    }

    pub(super) fn new_constants(&self, module: &Module) -> impl Iterator<Item = ConstId> + use<> {
        (self.first_constant..module.constants.len()).map(ConstId::new)
    }

    /// Parts come first. An old constant is judged again, as a flaw counts only once it is used.
    pub(super) fn constants(&self, module: &Module) -> impl Iterator<Item = ConstId> + use<> {
        let (mut old, mut pending) = (BTreeSet::new(), Vec::new());
        if self.first_constant > 0 {
            each_use(module, self, |constant, _, _| pending.push(constant));
            pending.extend(self.new_constants(module).flat_map(|id| parts(&module[id])));
        }
        while let Some(id) = pending.pop() {
            if id.index() < self.first_constant && old.insert(id) {
                pending.extend(parts(&module[id]));
            }
        }
        old.into_iter().chain(self.new_constants(module))
    }
}
