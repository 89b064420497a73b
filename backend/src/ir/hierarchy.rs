//! What follows from a module's classes: precedence, slots and subclasses.

use super::{ClassId, ConstId, Constant, Id, Module, Place, SlotId};
use crate::{Diagnostic, Problem};
use cranelift_entity::{EntityRef, SecondaryMap};
use milkwood_runtime::model::{self, Builtin, Layout, Representation, TypeView, WordSize};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::sync::Arc;

/// Each class lists its ancestors, so a chain of classes takes the square of its length.
const MAX_ANCESTORS: usize = 1000;

/// A snapshot of a module's classes; [`Hierarchy::extend`] takes in those added since.
#[derive(Clone, Default)]
pub(crate) struct Hierarchy {
    classes: SecondaryMap<ClassId, Lineage>,
    known: usize,
}

#[derive(Clone, Default)]
struct Lineage {
    precedence: Arc<[u32]>,
    owners: Vec<u32>,
    repeated: Option<SlotId>,
    subclasses: Vec<ClassId>,
}

impl Hierarchy {
    pub fn new(module: &Module) -> Result<Self, Diagnostic> {
        let mut hierarchy = Self::default();
        hierarchy.extend(module)?;
        Ok(hierarchy)
    }

    pub fn extend(&mut self, module: &Module) -> Result<(), Diagnostic> {
        let added = (self.known..module.classes.len()).map(ClassId::new);
        let order = module.superclasses_first(added, |class| class.index() < self.known)?;
        self.known = module.classes.len();
        self.classes.resize(self.known);
        order.into_iter().try_for_each(|class| self.add(module, class))
    }

    /// Forgets all but the first `count` classes, which must not inherit from the others.
    pub fn truncate(&mut self, module: &Module, count: usize) {
        for class in (count..self.known).map(ClassId::new) {
            for &parent in &module.classes[class].superclasses {
                let subclasses = &mut self.classes[parent].subclasses;
                while subclasses.pop_if(|it| it.index() >= count).is_some() {}
            }
        }
        self.known = self.known.min(count);
    }

    fn add(&mut self, module: &Module, class: ClassId) -> Result<(), Diagnostic> {
        let data = &module.classes[class];
        let precedence = module.linearise(class)?.clone();
        let direct: SmallVec<[u32; 4]> =
            data.superclasses.iter().map(|parent| parent.as_u32()).collect();
        let of = |id| &self.classes[ClassId::from_u32(id)];
        let own = (!data.slots.is_empty()).then_some(class.as_u32());
        let owners = model::slot_owners(own, &direct, |id| &of(id).owners);
        let mut repeated = direct.iter().filter_map(|&id| of(id).repeated).chain(data.repeated);
        let first = repeated.next();
        if repeated.any(|other| Some(other) != first) {
            return Err(module.refuse_class(
                class,
                Problem::Structure,
                "would have two repeated slots",
            ));
        }
        self.classes[class] = Lineage { precedence, owners, repeated: first, subclasses: vec![] };
        for &parent in &data.superclasses {
            self.classes[parent].subclasses.push(class);
        }
        Ok(())
    }

    /// Itself first.
    pub fn precedence(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        self.classes[class].precedence.iter().copied().map(ClassId::from_u32)
    }

    pub fn is_subclass(&self, class: ClassId, ancestor: ClassId) -> bool {
        // The ancestor's own ancestors follow it, so in a chain it is the first candidate.
        let [list, tail] = [class, ancestor].map(|it| &self.classes[it].precedence);
        let candidates = &list[..(list.len() + 1).saturating_sub(tail.len().max(1))];
        candidates.iter().rev().any(|&it| it == ancestor.as_u32())
    }

    pub fn direct_subclasses(&self, class: ClassId) -> &[ClassId] {
        &self.classes[class].subclasses
    }

    /// Every class, each followed by all that descend from it through first superclasses.
    pub fn depth_first(&self, module: &Module) -> impl Iterator<Item = ClassId> {
        let mut pending = vec![ClassId::from(Builtin::Object)];
        std::iter::from_fn(move || {
            let class = pending.pop()?;
            let subclasses = self.direct_subclasses(class).iter().rev();
            pending.extend(subclasses.filter(|&&it| module.classes[it].superclasses[0] == class));
            Some(class)
        })
    }

    /// The class and all that inherit from it, in order of id.
    pub fn descendants(&self, class: ClassId) -> Vec<ClassId> {
        let mut found = indexmap::IndexSet::from([class]);
        let mut next = 0;
        while let Some(&class) = found.get_index(next) {
            found.extend(self.direct_subclasses(class));
            next += 1;
        }
        found.sort_unstable();
        found.into_iter().collect()
    }

    /// Its fixed slots, inherited ones included, in storage order.
    pub fn slots(&self, module: &Module, class: ClassId) -> impl Iterator<Item = SlotId> {
        module.slots_of_owners(&self.classes[class].owners)
    }

    pub fn repeated(&self, class: ClassId) -> Option<SlotId> {
        self.classes[class].repeated
    }

    /// Its `slot_words` match [`Hierarchy::slots`], or for a built-in class its fields.
    pub fn layout(&self, module: &Module, class: ClassId, word: WordSize) -> Layout {
        if let Some(builtin) = class.builtin() {
            let fields = builtin.fields().iter().map(|field| field.representation);
            return Layout::new(word, fields, builtin.repeated());
        }
        let representation = |slot: SlotId| module.slots[slot].representation;
        let entry = module.classes[class].calls.map(|_| Representation::Pointer);
        let fixed = entry.into_iter().chain(self.slots(module, class).map(representation));
        let mut layout = Layout::new(word, fixed, self.repeated(class).map(representation));
        layout.slot_words.drain(..usize::from(entry.is_some()));
        layout
    }
}

impl Module {
    /// The fixed slots of a class, inherited ones included, in storage order.
    pub(crate) fn slots_of(&self, class: ClassId) -> Vec<SlotId> {
        // The verifier reports a cycle, or any use of another module's class.
        let owners = self.superclasses_first([class], |_| false).unwrap_or_default();
        owners.into_iter().flat_map(|owner| &self.classes[owner].slots).copied().collect()
    }

    /// The precedence list of a class, itself first, or why it has none.
    pub(crate) fn precedence_of(&self, class: ClassId) -> Result<Vec<ClassId>, Diagnostic> {
        let is_known = |class| self.classes[class].precedence.get().is_some();
        for ancestor in self.superclasses_first([class], is_known)? {
            self.linearise(ancestor)?;
        }
        Ok(self.linearise(class)?.iter().copied().map(ClassId::from_u32).collect())
    }

    /// Its superclasses must have had their turn.
    fn linearise(&self, class: ClassId) -> Result<&Arc<[u32]>, Diagnostic> {
        let data = &self.classes[class];
        if let Some(known) = data.precedence.get() {
            return Ok(known);
        }
        let within_limit = |ancestors: usize| {
            if ancestors <= MAX_ANCESTORS {
                return Ok(());
            }
            let why = format!("has more than {MAX_ANCESTORS} ancestors");
            Err(self.refuse_class(class, Problem::Limit, &why))
        };
        let direct: Vec<u32> = data.superclasses.iter().map(|parent| parent.as_u32()).collect();
        within_limit(direct.len())?;
        let of =
            |id| &**self.classes[ClassId::from_u32(id)].precedence.get().expect("it came first");
        let precedence = model::linearise(class.as_u32(), &direct, of).ok_or_else(|| {
            self.refuse_class(class, Problem::Structure, "has superclasses whose orders conflict")
        })?;
        within_limit(precedence.len() - 1)?;
        Ok(data.precedence.get_or_init(|| precedence.into()))
    }

    fn refuse_class(&self, class: ClassId, problem: Problem, why: &str) -> Diagnostic {
        let data = &self.classes[class];
        self.diagnostic(problem, data.place, format!("the class `{}` {why}", data.name))
    }

    fn slots_of_owners(&self, owners: &[u32]) -> impl Iterator<Item = SlotId> {
        owners.iter().flat_map(|&id| self.classes[ClassId::from_u32(id)].slots.iter().copied())
    }

    /// `roots` and their ancestors that are not `done`, each after its superclasses, and those in
    /// their order.
    pub(crate) fn superclasses_first(
        &self,
        roots: impl IntoIterator<Item = ClassId>,
        done: impl Fn(ClassId) -> bool,
    ) -> Result<Vec<ClassId>, Diagnostic> {
        let mut pending: Vec<_> = roots.into_iter().map(|class| (class, false)).collect();
        let mut order = Vec::with_capacity(pending.len());
        let mut finished = FxHashMap::with_capacity_and_hasher(pending.len(), FxBuildHasher);
        pending.reverse();
        while let Some((class, leaving)) = pending.pop() {
            let Some(data) = self.classes.get(class) else {
                return Err(self.diagnostic(Problem::Undefined, Place::UNKNOWN, ClassId::FOREIGN));
            };
            match finished.get(&class) {
                _ if leaving => {
                    finished.insert(class, true);
                    order.push(class);
                }
                Some(false) => {
                    let message = format!("the class `{}` inherits from itself", data.name);
                    return Err(self.diagnostic(Problem::Structure, data.place, message));
                }
                None if !done(class) => {
                    finished.insert(class, false);
                    pending.push((class, true));
                    pending.extend(data.superclasses.iter().rev().map(|&parent| (parent, false)));
                }
                _ => {}
            }
        }
        Ok(order)
    }
}

/// A module's constants as a world for the runtime's type and method logic.
#[derive(Clone, Copy)]
pub(crate) struct ConstantTypes<'a>(pub &'a Module, pub &'a Hierarchy);

impl model::Types for ConstantTypes<'_> {
    type Object = ConstId;

    fn view(&self, ty: ConstId) -> TypeView<'_, ConstId> {
        match &self.0[ty] {
            Constant::Class(class) => TypeView::Class(class.as_u32()),
            Constant::Singleton(object) => TypeView::Singleton(*object),
            Constant::Union(members) => TypeView::Union(members),
            Constant::IntegerRange(min, max) => {
                TypeView::IntegerRange(min.unwrap_or(i64::MIN), max.unwrap_or(i64::MAX))
            }
            Constant::Subclass(class) => TypeView::Subclass(class.as_u32()),
            other => unreachable!("the verifier admits no {other:?} as a declared type"),
        }
    }

    fn precedence(&self, class: u32) -> &[u32] {
        &self.1.classes[ClassId::from_u32(class)].precedence
    }

    fn is_subclass(&self, class: u32, ancestor: u32) -> bool {
        self.1.is_subclass(ClassId::from_u32(class), ClassId::from_u32(ancestor))
    }

    fn class_of(&self, object: ConstId) -> u32 {
        self.0.class_of(object).unwrap_or(Builtin::Unbound.into()).as_u32()
    }

    fn as_integer(&self, object: ConstId) -> Option<i64> {
        match self.0[object] {
            Constant::Integer(n) => Some(n),
            _ => None,
        }
    }

    fn equivalent(&self, a: ConstId, b: ConstId) -> bool {
        a == b
    }
}
