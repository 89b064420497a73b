//! What is known about the parameters, results, slots and variables of a whole program.

use super::{Many, Ty, Universe, calls::Applicable, candidates::Index};
use crate::{
    ClassId, ConstId, FuncId, GenericId, SlotId, VarId,
    ir::{Cfg, Linkage, Module},
    optimise::{global::method_guards::MethodGuards, program::Program},
};
use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::{cell::RefCell, collections::BTreeSet, rc::Rc};

/// Something that has a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    /// By its index among the parameters of the body.
    Parameter(FuncId, u32),
    Results(FuncId),
    Slot(SlotId),
    /// The repeated slot of the objects of one abstract object.
    Elements(u32),
    Variable(VarId),
    /// The values that the exits of one abstract object are called with.
    Exit(u32),
    /// What unknown code can get hold of, and so what it can hand back.
    Escaped,
    /// The generic functions whose methods change at run time.
    Open,
    /// The functions that are added as methods to the generic functions of one abstract object.
    Added(u32),
    /// The same for the functions that are removed.
    Removed(u32),
    /// The generic functions that get a method for other types than its parameters have.
    Respecialised,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Nothing has been inferred: what is not recorded could be anything.
    Intraprocedural,
    /// The facts grow with each body that is analysed.
    Learning,
    /// What is not recorded never happens.
    Known,
}

/// Who is analysed again when a fact grows: a function, or the code outside the module.
pub(super) type Reader = Option<FuncId>;

/// A generic function, the method to go on after, whether it is open, and the required arguments.
type Selection = (GenericId, Option<FuncId>, bool, SmallVec<[Ty; 3]>);

pub(crate) struct Facts {
    pub universe: Rc<Universe>,
    pub(super) mode: Mode,
    types: FxHashMap<Key, Ty>,
    results: FxHashMap<Key, Many>,
    /// Functions from this index on are newer than the inference.
    function_count: usize,
    changes_methods: bool,
    pub(super) reached: EntitySet<FuncId>,
    /// Functions that are called, or examined, as objects.
    pub(super) entered: EntitySet<FuncId>,
    /// Slots that are written after their object is made.
    pub(super) stored: EntitySet<SlotId>,
    /// Slots whose position or representation code outside the IR relies on.
    pub(super) pinned: EntitySet<SlotId>,
    pub(super) pinned_classes: EntitySet<ClassId>,
    /// The methods that may apply to some call, even if a more specific one always wins.
    pub(super) applicable: FxHashSet<(GenericId, FuncId)>,
    pub(super) selections: FxHashMap<Selection, Applicable>,
    pub(super) indices: RefCell<FxHashMap<GenericId, Index>>,
    pub method_guards: Rc<MethodGuards>,
    pub(super) generics_of: FxHashMap<FuncId, Vec<GenericId>>,
    pub(super) seeded: EntitySet<ConstId>,
    pub(super) work: Work,
}

/// The state of the solver.
#[derive(Default)]
pub(super) struct Work {
    /// The readers being analysed, innermost last.
    pub active: Vec<Reader>,
    /// Whoever will have cost least goes first. So a large function is analysed seldom, and a small
    /// one that depends on many facts is not analysed again for each.
    pub queue: BTreeSet<(usize, Reader)>,
    pub shapes: FxHashMap<FuncId, (usize, Rc<Cfg>)>,
    /// How many facts the innermost analysis has read or added to.
    pub steps: usize,
    spent: FxHashMap<Reader, usize>,
    readers: FxHashMap<Key, Vec<Reader>>,
    reading: FxHashSet<(Key, Reader)>,
}

impl Work {
    pub fn entry(&self, reader: Reader) -> (usize, Reader) {
        let size =
            reader.and_then(|function| self.shapes.get(&function)).map_or(0, |shape| shape.0);
        (size + self.spent.get(&reader).unwrap_or(&0), reader)
    }

    /// Counts the cost of an analysis that has just ended.
    pub fn charge(&mut self, reader: Reader, steps: usize) {
        let entry @ (cost, _) = self.entry(reader);
        self.spent.insert(reader, cost + steps);
        if self.queue.remove(&entry) {
            self.enqueue(reader);
        }
    }

    pub fn enqueue(&mut self, reader: Reader) {
        self.queue.insert(self.entry(reader));
    }

    fn note_reader(&mut self, key: Key) {
        self.steps += 1;
        if let Some(&reader) = self.active.last()
            && self.reading.insert((key, reader))
        {
            self.readers.entry(key).or_default().push(reader);
        }
    }

    fn notify(&mut self, key: Key) {
        for reader in self.readers.remove(&key).into_iter().flatten() {
            self.reading.remove(&(key, reader));
            self.enqueue(reader);
        }
    }
}

impl Facts {
    /// No knowledge beyond which classes the program has.
    pub fn intraprocedural(program: &mut Program) -> Self {
        let mut generics_of = FxHashMap::<_, Vec<_>>::default();
        for (generic, data) in &program.module.generics {
            data.methods
                .iter()
                .for_each(|&method| generics_of.entry(method).or_default().push(generic));
        }
        Self {
            universe: Rc::new(Universe::new(program)),
            mode: Mode::Intraprocedural,
            types: FxHashMap::default(),
            results: FxHashMap::default(),
            function_count: program.module.functions.len(),
            changes_methods: program.usage.changes_methods,
            reached: EntitySet::new(),
            entered: EntitySet::new(),
            stored: program.usage.stored.clone(),
            pinned: EntitySet::new(),
            pinned_classes: EntitySet::new(),
            applicable: FxHashSet::default(),
            indices: RefCell::default(),
            selections: FxHashMap::default(),
            method_guards: program.method_guards.clone(),
            generics_of,
            seeded: EntitySet::new(),
            work: Work::default(),
        }
    }

    pub fn is_intraprocedural(&self) -> bool {
        self.mode == Mode::Intraprocedural
    }

    pub fn get(&mut self, key: Key) -> Ty {
        self.work.note_reader(key);
        let unknown = || if self.covers(key) { Ty::NOTHING } else { self.universe.anything() };
        self.types.get(&key).copied().unwrap_or_else(unknown)
    }

    pub fn get_many(&mut self, key: Key) -> Many {
        self.work.note_reader(key);
        match self.results.get(&key) {
            Some(known) => known.clone(),
            None if self.covers(key) => Many::never(),
            None => Many::any_number_of(self.universe.anything()),
        }
    }

    /// States a fact that a pass has established.
    pub fn set(&mut self, key: Key, ty: Ty) {
        self.types.insert(key, ty);
    }

    pub fn set_many(&mut self, key: Key, many: Many) {
        self.results.insert(key, many);
    }

    /// Adds to a fact while learning, and says whether it grew.
    pub(super) fn learn(&mut self, key: Key, ty: Ty) -> bool {
        if self.mode != Mode::Learning || ty.is_nothing() {
            return false;
        }
        self.work.steps += 1;
        let known = self.types.entry(key).or_default();
        let wider = self.universe.widen(*known, ty);
        let grew = std::mem::replace(known, wider) != wider;
        if grew {
            self.work.notify(key);
        }
        grew
    }

    pub(super) fn learn_many(&mut self, key: Key, many: &Many) {
        if self.mode == Mode::Learning {
            let known = self.results.entry(key).or_default();
            let wider = self.universe.join_many(known, many, Universe::widen);
            if *known != wider {
                *known = wider;
                self.work.notify(key);
            }
        }
    }

    pub(super) fn has_results(&self, function: FuncId) -> bool {
        self.results.get(&Key::Results(function)).is_some_and(|results| !results.is_never())
    }

    pub fn may_run(&self, function: FuncId) -> bool {
        self.reached.contains(function) || !self.covers(Key::Results(function))
    }

    /// Whether the signature of `function` matters only to its direct calls.
    pub fn is_only_called_directly(&self, module: &Module, function: FuncId) -> bool {
        module.functions[function].linkage == Linkage::Internal
            && !self.entered.contains(function)
            && !self.is_intraprocedural()
    }

    /// Whether the slot keeps the value that its object was made with.
    pub fn is_immutable(&self, module: &Module, slot: SlotId) -> bool {
        let private = module.classes[module.slots[slot].owner].hidden && !module.is_open();
        !self.stored.contains(slot)
            && !self.pinned.contains(slot)
            && (private || !self.is_intraprocedural())
    }

    pub fn is_pinned(&self, slot: SlotId) -> bool {
        self.is_intraprocedural() || self.pinned.contains(slot)
    }

    /// Whether the methods of the generic functions of an abstract object can change.
    pub fn is_open(&mut self, module: &Module, abstract_object: u32, generic: GenericId) -> bool {
        self.changes_methods && !module.generics[generic].sealed && {
            let open = self.get(Key::Open);
            self.universe.sets.contains(open.set, abstract_object)
        }
    }

    fn covers(&self, key: Key) -> bool {
        match key {
            _ if self.is_intraprocedural() => false,
            Key::Parameter(function, _) | Key::Results(function) => {
                function.index() < self.function_count
            }
            _ => true,
        }
    }
}
