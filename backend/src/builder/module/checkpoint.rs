//! Taking back all that has been done to a module since some point.
//!
//! What was added is cut off. The usual changes to older definitions, a new method or initial
//! value, are logged. Before any other, which is rare, the whole module is copied.

use super::Module;
use crate::{
    ConstId, GenericId, Place, VarId,
    ir::{Counted, Counts, Id},
};
use cranelift_entity::{EntityRef, PrimaryMap};
use milkwood_primitives::Table;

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
    top_level: usize,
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
            top_level: self.top_level.by_name.len(),
        };
        self.checkpoint = Some(Box::new(Checkpoint {
            definitions: self.counts(),
            lengths,
            primitives: self.primitives.clone(),
            error_function: self.error_function,
            here: self.here,
            methods: Vec::new(),
            initials: Vec::new(),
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
        for function in ir.classes.values().skip(definitions.classes).filter_map(|it| it.calls) {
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
        self.parts.truncate(lengths.parts);
        self.cells.retain(|_, cell| cell.is_in(ir));
        self.top_level.by_name.truncate(lengths.top_level);
        self.top_level.variables.retain(|variable| variable.is_in(ir));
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

    /// The checkpoint, if `id` is older.
    fn checkpoint_after<I: Counted>(&mut self, id: I) -> Option<&mut Checkpoint> {
        self.checkpoint.as_deref_mut().filter(|it| id.index() < I::count(&it.definitions))
    }
}

fn truncate<K: EntityRef, V>(table: &mut PrimaryMap<K, V>, length: usize) {
    if table.len() > length {
        *table = std::mem::take(table).into_iter().take(length).map(|(_, value)| value).collect();
    }
}
