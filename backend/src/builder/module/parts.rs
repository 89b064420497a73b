//! Which part each definition belongs to, and what a part does to those of earlier ones.

use super::Module;
use crate::{
    ClassId, ConstId, FuncId, GenericId, Place, Problem, VarId,
    ir::{Body, Counted, Counts, Definition, Linkage},
    print::Global,
};
use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::{ops::Range, sync::Arc};

/// The definitions from one [`Module::begin_part`] to the next.
#[derive(Clone)]
pub(crate) struct Part {
    pub name: Arc<str>,
    pub place: Place,
    pub start: Counts,
    pub first_initialiser: usize,
    /// The methods that it gives the generic functions of earlier parts.
    pub methods: Vec<(GenericId, FuncId)>,
    /// The values that it gives their variables.
    pub assignments: IndexMap<VarId, ConstId, FxBuildHasher>,
    pub ended: Option<Ended>,
}

#[derive(Clone)]
pub(crate) struct Ended {
    /// Absent if the part names something that the module does not have, or is an entry.
    pub fingerprint: Option<Fingerprint>,
    /// Those of its functions, archived here so that copies of the module share them.
    pub bodies: Vec<Option<Body>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    /// Of what a later part could change by mistake. It means something only in this module.
    pub definitions: u64,
    /// Of everything. It is the same in every module that has the part.
    pub contents: u64,
}

impl Module {
    /// Gives a variable a new initial value. A variable of an earlier part that is already running
    /// gets it when this part starts.
    pub fn redefine_variable(&mut self, variable: VarId, value: ConstId) {
        if self.owns(variable) && self.owns(value) {
            self.log_initial(variable);
            self.variables[variable].initial = value;
            if self.is_earlier(variable) {
                self.last_part().assignments.insert(variable, value);
            }
        }
    }

    /// Notes that the last part gives `method` to a generic function of an earlier one.
    pub(super) fn extend_earlier_generic(&mut self, generic: GenericId, method: FuncId) {
        if self.generics[generic].sealed {
            let name = Global(&self.generics[generic].name);
            let message = format!("`{name}` is sealed, so only its own part can give it methods");
            return self.mistake(Problem::Unsupported, message);
        }
        self.last_part().methods.push((generic, method));
    }

    /// Frees a name for C, if an earlier part has given it to a definition of its own.
    /// That part could not know better, and C's names cannot take a suffix.
    pub(super) fn reclaim_for_c(&mut self, name: &str) {
        let Some(&definition) = self.names.get(name) else { return };
        self.preserve();
        let other: Arc<str> = self.fresh_name(name).into();
        let holder = match definition {
            Definition::Function(id)
                if self.is_earlier(id) && self.functions[id].linkage == Linkage::Internal =>
            {
                &mut self.functions[id].name
            }
            Definition::Class(id) if self.is_earlier(id) && id.builtin().is_none() => {
                &mut self.classes[id].name
            }
            Definition::Generic(id) if self.is_earlier(id) => &mut self.generics[id].name,
            Definition::Variable(id) if self.is_earlier(id) => &mut self.variables[id].name,
            _ => return,
        };
        *holder = other.clone();
        self.names.swap_remove(name);
        self.names.insert(other, definition);
    }

    pub(crate) fn last_part(&mut self) -> &mut Part {
        Arc::make_mut(self.parts.last_mut().expect("there is a part"))
    }

    pub(crate) fn archived_body(&self, function: FuncId) -> Option<&Body> {
        let part = self.parts.get(self.part_of(function))?;
        part.ended.as_ref()?.bodies.get(function.index() - part.start.functions)?.as_ref()
    }

    /// Whether `id` belongs to a part before the last.
    pub(crate) fn is_earlier<I: Counted>(&self, id: I) -> bool {
        self.parts.last().is_some_and(|last| id.index() < I::count(&last.start))
    }

    /// The index of the part that `id` belongs to.
    pub(crate) fn part_of<I: Counted>(&self, id: I) -> usize {
        self.parts.partition_point(|part| I::count(&part.start) <= id.index()).saturating_sub(1)
    }

    /// The definitions of one kind in a part.
    pub(crate) fn ids_in<I: Counted>(&self, part: usize) -> impl Iterator<Item = I> + use<I> {
        self.indices_in::<I>(part).map(I::new)
    }

    fn indices_in<I: Counted>(&self, part: usize) -> Range<usize> {
        I::count(&self.parts[part].start)..I::count(&self.end_of(part))
    }

    pub(crate) fn end_of(&self, part: usize) -> Counts {
        self.parts.get(part + 1).map_or_else(|| self.counts(), |next| next.start)
    }

    /// The classes of a part that other parts know by their position in this list.
    pub(crate) fn shared_classes(&self, part: usize) -> impl Iterator<Item = ClassId> {
        self.ids_in(part).filter(|&class| self.is_shared(class))
    }

    /// A function that first becomes an object in a later part has no class in its own. Which part
    /// that is depends on what else the module has, so each part makes such a class for itself.
    /// So it does for a C function, which any part may be the first to declare.
    pub(crate) fn is_shared(&self, class: ClassId) -> bool {
        let part = self.part_of(class);
        self.classes[class].calls.is_none_or(|function| {
            self.part_of(function) == part && self.functions[function].linkage != Linkage::Extern
        })
    }
}
