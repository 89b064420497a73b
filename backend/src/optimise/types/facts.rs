//! What is known about the parameters, results, slots and variables of a whole program.

use super::{
    Many, Set, Ty, Universe,
    candidates::Index,
    generics::{Applicable, Selection},
    queue::{Queue, Reader},
    shared::Shared,
};
use crate::{
    ClassId, ConstId, FuncId, GenericId, SlotId, VarId,
    ir::{Cfg, Linkage, Module},
    optimise::{global::method_guards::MethodGuards, program::Program},
};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::{cell::RefCell, rc::Rc};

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
    /// Those that are added to any.
    AddedAnywhere,
    /// The functions that are removed from the generic functions of one abstract object.
    Removed(u32),
    /// The generic functions that get a method for other types than its parameters have.
    Respecialised,
    /// An argument of a [shared operation](super::shared), by its index.
    SharedArgument(u32, u32),
    SharedResults(u32),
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

#[derive(Default)]
struct Fact<T> {
    value: T,
    /// Who has read it since it last grew.
    readers: SmallVec<[Reader; 4]>,
}

pub(crate) struct Facts {
    pub universe: Rc<Universe>,
    pub(super) mode: Mode,
    types: FxHashMap<Key, Fact<Ty>>,
    results: FxHashMap<Key, Fact<Many>>,
    /// Functions from this index on are newer than the inference.
    function_count: usize,
    changes_methods: bool,
    /// Whether they are about [part of a program](super::parts).
    is_partial: bool,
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
    pub(super) selections: FxHashMap<Selection, Option<Applicable>>,
    pub(super) indices: RefCell<FxHashMap<GenericId, Vec<Index>>>,
    pub method_guards: Rc<MethodGuards>,
    pub(super) generics_of: FxHashMap<FuncId, Vec<GenericId>>,
    /// The declared methods, as objects, of the generic functions that something examines.
    pub(super) listed: FxHashMap<GenericId, Ty>,
    /// The functions that are added to or removed from any generic function.
    pub(super) changed_methods: Set,
    /// The types of the constants that have been met.
    pub(super) constants: SecondaryMap<ConstId, Option<Ty>>,
    pub(super) shared: IndexSet<Shared, FxBuildHasher>,
    pub(super) queue: Queue,
    pub(super) cfgs: SecondaryMap<FuncId, Option<Rc<Cfg>>>,
    /// How far sets are [widened](Universe::widen) when they grow. It stays 0 for most programs.
    pub(super) coarseness: u32,
    /// Whether the function that is being analysed takes every fact to be anything.
    pub(super) is_blind: bool,
}

impl<T: Clone + PartialEq> Fact<T> {
    fn new(value: T) -> Self {
        Self { value, readers: SmallVec::new() }
    }

    fn read(&mut self, queue: &mut Queue) -> T {
        if let Some(reader) = queue.step().filter(|it| self.readers.last() != Some(it)) {
            if self.readers.len() == self.readers.capacity() {
                self.readers.sort_unstable();
                self.readers.dedup();
                self.readers.reserve(self.readers.len());
            }
            self.readers.push(reader);
        }
        self.value.clone()
    }

    fn update(&mut self, value: T, queue: &mut Queue) -> bool {
        queue.step();
        let grew = self.value != value;
        if grew {
            self.value = value;
            self.readers.drain(..).for_each(|reader| queue.push(reader));
        }
        grew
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
            is_partial: program.module.is_open(),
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
            listed: FxHashMap::default(),
            changed_methods: Set::EMPTY,
            constants: SecondaryMap::new(),
            shared: IndexSet::default(),
            queue: Queue::default(),
            cfgs: SecondaryMap::new(),
            coarseness: 0,
            is_blind: false,
        }
    }

    /// Whether nothing is known of what objects hold, or of where they go.
    pub fn is_intraprocedural(&self) -> bool {
        !self.knows_calls() || self.is_partial
    }

    /// Whether the parameters and results of functions have been inferred.
    pub fn knows_calls(&self) -> bool {
        self.mode != Mode::Intraprocedural
    }

    pub fn get(&mut self, key: Key) -> Ty {
        match self.mode {
            Mode::Learning if self.is_blind_to(key) => self.universe.anything(),
            Mode::Learning => self.types.entry(key).or_default().read(&mut self.queue),
            _ => match self.types.get(&key) {
                Some(known) => known.value,
                None if self.covers(key) => Ty::NOTHING,
                None => self.universe.anything(),
            },
        }
    }

    pub fn get_many(&mut self, key: Key) -> Many {
        let anything = || Many::any_number_of(self.universe.anything());
        match self.mode {
            Mode::Learning if self.is_blind_to(key) => anything(),
            Mode::Learning => self.results.entry(key).or_default().read(&mut self.queue),
            _ => match self.results.get(&key) {
                Some(known) => known.value.clone(),
                None if self.covers(key) => Many::never(),
                None => anything(),
            },
        }
    }

    /// A shared operation runs only while it is read, and the facts about methods grow seldom.
    fn is_blind_to(&self, key: Key) -> bool {
        use Key::*;
        let is_ordinary =
            matches!(key, Parameter(..) | Results(_) | Slot(_) | Elements(_) | Variable(_));
        (self.is_blind && is_ordinary) || self.is_public(key)
    }

    fn is_public(&self, key: Key) -> bool {
        self.is_partial && !key.is_private()
    }

    /// States a fact that a pass has established.
    pub fn set(&mut self, key: Key, ty: Ty) {
        self.types.insert(key, Fact::new(ty));
    }

    pub fn set_many(&mut self, key: Key, many: Many) {
        self.results.insert(key, Fact::new(many));
    }

    /// Adds to a fact while learning, and says whether it grew.
    pub(super) fn learn(&mut self, key: Key, ty: Ty) -> bool {
        if self.mode != Mode::Learning || ty.is_nothing() || self.is_public(key) {
            return false;
        }
        let known = self.types.entry(key).or_default();
        known.update(self.universe.widen(known.value, ty, self.coarseness), &mut self.queue)
    }

    pub(super) fn learn_many(&mut self, key: Key, many: &Many) {
        if self.mode == Mode::Learning && !self.is_public(key) {
            let known = self.results.entry(key).or_default();
            let widen = |old, new| self.universe.widen(old, new, self.coarseness);
            if known.value != *many {
                known.update(known.value.combined(many, widen), &mut self.queue);
            }
        }
    }

    pub(super) fn has_results(&self, function: FuncId) -> bool {
        self.results.get(&Key::Results(function)).is_some_and(|results| !results.value.is_never())
    }

    pub(super) fn is_read(&self, results: Key) -> bool {
        self.results.get(&results).is_some_and(|results| !results.readers.is_empty())
    }

    pub fn may_run(&self, function: FuncId) -> bool {
        self.reached.contains(function) || !self.covers(Key::Results(function))
    }

    /// Whether the signature of `function` matters only to its direct calls.
    pub fn is_only_called_directly(&self, module: &Module, function: FuncId) -> bool {
        module.functions[function].linkage == Linkage::Internal
            && !self.entered.contains(function)
            && self.knows_calls()
    }

    /// Whether the slot keeps the value that its object was made with.
    pub fn is_immutable(&self, module: &Module, slot: SlotId) -> bool {
        if let Some(resident) = &module.resident {
            return resident.immutable.contains(slot);
        }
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
            _ if !self.knows_calls() || self.is_public(key) => false,
            Key::Parameter(function, _) | Key::Results(function) => {
                function.index() < self.function_count
            }
            _ => true,
        }
    }
}
