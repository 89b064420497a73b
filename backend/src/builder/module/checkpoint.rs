//! Taking back all that has been done to a module since some point.
//!
//! What was added is cut off. The usual changes to older definitions, a new method, initial
//! value or top-level name, are logged. Before any other, which is rare, the whole module is copied.

use super::Module;
use crate::{
    ConstId, FuncId, GenericId, Place, VarId,
    ir::{Counted, Counts, Id},
    verify::Scope,
};
use cranelift_entity::{EntityRef, PrimaryMap};
use milkwood_primitives::Table;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Checkpoint {
    definitions: Counts,
    lengths: Lengths,
    primitives: Table,
    error_function: Option<ConstId>,
    here: Place,
    /// How many methods a generic function had before it got another.
    methods: Vec<(GenericId, usize)>,
    initials: Vec<(VarId, ConstId)>,
    /// What each name of a top-level variable meant before it changed.
    top_level: Vec<(Arc<str>, Option<VarId>)>,
    /// The module just before the first change that is not logged.
    copy: Option<Module>,
}

#[derive(Clone)]
struct Lengths {
    names: usize,
    slots: usize,
    constants: usize,
    files: usize,
    places: usize,
    initialisers: usize,
    mistakes: usize,
    parts: usize,
}

impl Module {
    /// Every part must have ended.
    pub(crate) fn set_checkpoint(&mut self) {
        let lengths = Lengths {
            names: self.names.len(),
            slots: self.slots.len(),
            constants: self.constants.len(),
            files: self.files.len(),
            places: self.places.len(),
            initialisers: self.initialisers.len(),
            mistakes: self.mistakes.len(),
            parts: self.parts.len(),
        };
        self.checkpoint = Some(Box::new(Checkpoint {
            definitions: self.counts(),
            lengths,
            primitives: self.primitives.clone(),
            error_function: self.error_function,
            here: self.here,
            methods: Vec::new(),
            initials: Vec::new(),
            top_level: Vec::new(),
            copy: None,
        }));
    }

    /// Keeps what has been done since the checkpoint.
    pub(crate) fn commit(&mut self) {
        self.checkpoint = None;
    }

    /// Returns to the checkpoint, if there is one.
    pub(crate) fn roll_back(&mut self) {
        let Some(checkpoint) = self.checkpoint.take() else { return };
        let Checkpoint {
            definitions,
            lengths,
            primitives,
            error_function,
            here,
            methods,
            initials,
            top_level,
            copy,
        } = *checkpoint;
        if let Some(copy) = copy {
            *self = copy;
        }
        let ir = &mut self.ir;
        for (generic, count) in methods {
            ir.generics[generic].methods.truncate(count);
        }
        for (variable, initial) in initials.into_iter().rev() {
            ir.variables[variable].initial = initial;
        }
        for (name, meaning) in top_level.into_iter().rev() {
            self.top_level.rebind(name, meaning);
        }
        for variable in (definitions.variables..ir.variables.len()).map(VarId::new) {
            self.top_level.variables.remove(&variable);
        }
        for function in (definitions.functions..ir.functions.len()).map(FuncId::new) {
            self.cells.remove(&function);
        }
        self.hierarchy.truncate(ir, definitions.classes);
        let classes = &ir.classes.values().as_slice()[definitions.classes..];
        for function in classes.iter().filter_map(|it| it.calls) {
            ir.functions[function].class = None;
        }
        truncate(&mut ir.functions, definitions.functions);
        truncate(&mut ir.classes, definitions.classes);
        truncate(&mut ir.generics, definitions.generics);
        truncate(&mut ir.variables, definitions.variables);
        truncate(&mut ir.globals, definitions.globals);
        truncate(&mut ir.objects, definitions.objects);
        truncate(&mut ir.slots, lengths.slots);
        truncate(&mut ir.files, lengths.files);
        ir.names.truncate(lengths.names);
        ir.constants.truncate(lengths.constants);
        ir.places.truncate(lengths.places);
        ir.initialisers.truncate(lengths.initialisers);
        (ir.primitives, ir.error_function, self.here) = (primitives, error_function, here);
        self.mistakes.truncate(lengths.mistakes);
        for part in self.parts.drain(lengths.parts..) {
            // A name that was taken already stays so.
            if self.part_names.get(&part.name).is_some_and(|it| Arc::ptr_eq(it, &part.name)) {
                self.part_names.remove(&part.name);
            }
        }
    }

    /// What has been added since the checkpoint. A first part also has all that came before it.
    pub(crate) fn additions(&self) -> Scope {
        let Checkpoint { definitions, lengths, .. } = self.checkpoint();
        if lengths.parts == 0 {
            return Scope::default();
        }
        let (first_constant, first_initialiser) = (lengths.constants, lengths.initialisers);
        Scope { start: *definitions, first_constant, first_initialiser, ..Scope::default() }
    }

    pub(crate) fn parts_added(&self) -> usize {
        self.parts.len() - self.checkpoint().lengths.parts
    }

    pub(crate) fn has_new_error_function(&self) -> bool {
        self.error_function != self.checkpoint().error_function
    }

    /// The module as it was, if anything older than the checkpoint has had a change that is not logged.
    pub(crate) fn before_changes(&self) -> Option<&Self> {
        self.checkpoint().copy.as_ref()
    }

    fn checkpoint(&self) -> &Checkpoint {
        self.checkpoint.as_ref().expect("there is a checkpoint")
    }

    /// [`Self::owns`], for a definition that is about to be changed.
    pub(crate) fn may_change<I: Id + Counted>(&mut self, id: I) -> bool {
        if self.checkpoint_after(id).is_some() {
            self.preserve();
        }
        self.owns(id)
    }

    /// Comes before a change that cutting off and the logs would not undo.
    pub(crate) fn preserve(&mut self) {
        if let Some(mut checkpoint) = self.checkpoint.take() {
            checkpoint.copy.get_or_insert_with(|| self.clone());
            self.checkpoint = Some(checkpoint);
        }
    }

    pub(super) fn log_methods(&mut self, generic: GenericId) {
        let count = self.generics[generic].methods.len();
        if let Some(checkpoint) = self.checkpoint_after(generic) {
            checkpoint.methods.push((generic, count));
        }
    }

    pub(super) fn log_initial(&mut self, variable: VarId) {
        let initial = self.variables[variable].initial;
        if let Some(checkpoint) = self.checkpoint_after(variable) {
            checkpoint.initials.push((variable, initial));
        }
    }

    /// Changes what the name of a top-level variable means.
    pub(in crate::builder) fn rebind_top_level(&mut self, name: &str, meaning: Option<VarId>) {
        let name = Arc::<str>::from(name);
        let before = self.top_level.rebind(name.clone(), meaning);
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.top_level.push((name, before));
        }
    }

    /// The checkpoint, if `id` is older.
    fn checkpoint_after<I: Counted>(&mut self, id: I) -> Option<&mut Checkpoint> {
        self.checkpoint.as_deref_mut().filter(|it| id.index() < I::count(&it.definitions))
    }
}

fn truncate<K: EntityRef, V>(table: &mut PrimaryMap<K, V>, length: usize) {
    if table.len() > length {
        let mut values = Vec::from(std::mem::take(table));
        values.truncate(length);
        *table = values.into();
    }
}
