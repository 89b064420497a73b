//! The definitions of all entries so far, under the ids that the host knows them by.
//!
//! It is a copy, since code may run, and so be compiled, while the host has the session's module.

use crate::{
    ClassId, FuncId, SlotId,
    builder::{self, Part},
    ir::{Body, Module},
};
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub(super) struct Program {
    /// A variable has its value until it is placed, and a generic function its own entry's methods.
    pub module: Module,
    entries: Vec<Arc<Part>>,
    pub has_subclasses: EntitySet<ClassId>,
    /// The slots that some instruction writes.
    pub stored: EntitySet<SlotId>,
    /// The addresses that a C name has had, each with the first entry that saw it.
    bindings: FxHashMap<Arc<str>, Vec<(usize, usize)>>,
}

impl Default for Program {
    fn default() -> Self {
        let (entries, has_subclasses, stored, bindings) = Default::default();
        Self { module: Module::empty(), entries, has_subclasses, stored, bindings }
    }
}

impl Program {
    /// Takes in the last part of `source`, which has ended. Returns whether it writes a slot of an
    /// earlier entry that nothing wrote before.
    pub fn append(&mut self, source: &builder::Module) -> bool {
        fn copy<K: EntityRef, V: Clone>(to: &mut PrimaryMap<K, V>, from: &PrimaryMap<K, V>) {
            from.values().as_slice()[to.len()..].iter().for_each(|it| _ = to.push(it.clone()));
        }
        let (module, entry) = (&mut self.module, source.parts.last().expect("it has one").clone());
        let (known_classes, known_slots) = (module.classes.len(), module.slots.len());
        copy(&mut module.functions, &source.functions);
        copy(&mut module.classes, &source.classes);
        copy(&mut module.slots, &source.slots);
        copy(&mut module.generics, &source.generics);
        copy(&mut module.variables, &source.variables);
        copy(&mut module.globals, &source.globals);
        copy(&mut module.objects, &source.objects);
        copy(&mut module.files, &source.files);
        module.constants.extend(source.constants[module.constants.len()..].iter().cloned());
        module.places.extend(source.places[module.places.len()..].iter().copied());
        (module.primitives, module.error_function) =
            (source.primitives.clone(), source.error_function);
        for class in (known_classes..module.classes.len()).map(ClassId::new) {
            self.has_subclasses.extend(module.classes[class].superclasses.iter().copied());
            if let Some(function) = module.classes[class].calls {
                module.functions[function].class = Some(class);
            }
        }
        let bodies = entry.ended.iter().flat_map(|ended| ended.bodies.iter().flatten());
        let written = bodies.flat_map(|body| body.insts()).filter_map(|it| it.op.written_slot());
        let news = written.filter(|&slot| self.stored.insert(slot) && slot.index() < known_slots);
        let changes_slots =
            news.filter(|&it| module.classes[module.slots[it].owner].hidden).count();
        self.entries.push(entry);
        changes_slots > 0
    }

    pub fn entry_of(&self, function: FuncId) -> usize {
        self.entries.partition_point(|it| it.start.functions <= function.index()).saturating_sub(1)
    }

    pub fn body(&self, function: FuncId) -> Option<&Body> {
        let entry = &self.entries[self.entry_of(function)];
        entry.ended.as_ref()?.bodies.get(function.index() - entry.start.functions)?.as_ref()
    }

    /// Says what a C name means to the entry that comes next.
    pub fn bind(&mut self, name: Arc<str>, address: usize) {
        let history = self.bindings.entry(name).or_default();
        if history.last().is_none_or(|&(_, latest)| latest != address) {
            history.push((self.entries.len(), address));
        }
    }

    pub fn address_of(&self, name: &str, entry: usize) -> Option<usize> {
        let history = self.bindings.get(name)?;
        history.iter().rfind(|it| it.0 <= entry).or(history.first()).map(|&(_, address)| address)
    }
}
