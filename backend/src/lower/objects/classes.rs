//! The ids and layouts that classes have at run time.
//!
//! Ids follow the hierarchy, so that a class and its subclasses are usually one range.

use crate::{
    Builtin, ClassId, Constant, SlotId, WordSize,
    ir::{Body, Hierarchy, Module, Packing},
    optimise::Prepared,
};
use cranelift_entity::{EntityRef, SecondaryMap};
use milkwood_runtime::model::Layout;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, OnceLock};

/// The ids of some classes that have direct instances, in order.
pub(in crate::lower) type Ids = Arc<[u32]>;

pub(in crate::lower) struct Classes<'c> {
    module: &'c Module,
    pub hierarchy: &'c Hierarchy,
    word: WordSize,
    /// Whether objects can have ids beyond `by_id`.
    pub extensible: bool,
    /// Each way to pack a vector has an id, right after the built-in classes.
    pub by_id: Vec<ClassId>,
    /// The classes of a resident unit beyond those, among the ids of others that it does not know.
    scattered: FxHashMap<u32, ClassId>,
    ids: SecondaryMap<ClassId, Option<u32>>,
    pub instantiated: Ids,
    families: Vec<OnceLock<Family>>,
    shapes: Vec<OnceLock<Box<Shape>>>,
}

/// A class with its subclasses.
pub(in crate::lower) struct Family {
    pub members: Ids,
    /// Whether the running program can add to them.
    pub is_open: bool,
}

pub(in crate::lower) struct Shape {
    pub layout: Layout,
    pub fixed_slots: Vec<SlotId>,
    pub repeated: Option<SlotId>,
    /// The word of each slot; for the repeated one, that of its length.
    pub words: FxHashMap<SlotId, u32>,
}

/// How many ids are the same in every module.
pub(crate) const FIXED_IDS: u32 = (Builtin::ALL.len() + Packing::ALL.len()) as u32;

pub(in crate::lower) fn packing_of(id: u32) -> Option<Packing> {
    Packing::ALL.get((id as usize).checked_sub(Builtin::ALL.len())?).copied()
}

fn fixed_classes() -> Vec<ClassId> {
    let packed = Packing::ALL.map(|_| Builtin::Vector);
    Builtin::ALL.iter().chain(&packed).map(|&it| it.into()).collect()
}

impl<'c> Classes<'c> {
    pub fn new(prepared: &'c Prepared, word: WordSize) -> Self {
        let Prepared { module, hierarchy, extends_classes, .. } = prepared;
        let has_instances = |class: ClassId| {
            let data = &module.classes[class];
            prepared.instantiated.contains(class)
                || (*extends_classes && !data.is_abstract && !data.hidden)
        };
        // Most hidden classes belong to functions that have been dropped.
        let needs_id = |class: ClassId| {
            let is_named = |ty| module.find_constant(&ty).is_some();
            !module.classes[class].hidden
                || has_instances(class)
                || !hierarchy.direct_subclasses(class).is_empty()
                || is_named(Constant::Class(class))
                || is_named(Constant::Subclass(class))
        };
        let mut by_id = fixed_classes();
        by_id.extend(
            hierarchy.depth_first(module).filter(|&it| it.builtin().is_none() && needs_id(it)),
        );
        let mut ids = SecondaryMap::<_, Option<u32>>::new();
        (0..).zip(&by_id).for_each(|(id, &class)| _ = ids[class].get_or_insert(id));
        let bodies = module.functions.values().filter_map(|function| function.body.as_ref());
        let packings = bodies.flat_map(Body::insts).flat_map(|inst| inst.hints.packings.iter());
        let packings: FxHashSet<_> = packings.collect();
        let instantiated = (0..).zip(&by_id).filter(|&(id, &class)| match packing_of(id) {
            Some(packing) => packings.contains(&packing),
            None => has_instances(class),
        });
        let instantiated = instantiated.map(|(id, _)| id).collect();
        Self {
            extensible: *extends_classes,
            by_id,
            ids,
            instantiated,
            ..Self::empty(module, hierarchy, word)
        }
    }

    /// Those of a resident unit, which have their `ids` already.
    pub fn resident(
        module: &'c Module,
        hierarchy: &'c Hierarchy,
        ids: &SecondaryMap<ClassId, Option<u32>>,
    ) -> Self {
        let known = || ids.iter().filter_map(|(class, id)| Some(((*id)?, class)));
        let concrete = known().filter(|it| !module.classes[it.1].is_abstract);
        let mut instantiated: Vec<_> = concrete.map(|(id, _)| id).collect();
        instantiated.sort_unstable();
        Self {
            by_id: fixed_classes(),
            scattered: known().filter(|it| it.0 >= FIXED_IDS).collect(),
            ids: ids.clone(),
            instantiated: instantiated.into(),
            ..Self::empty(module, hierarchy, WordSize::NATIVE)
        }
    }

    fn empty(module: &'c Module, hierarchy: &'c Hierarchy, word: WordSize) -> Self {
        let families = module.classes.keys().map(|_| OnceLock::new()).collect();
        let shapes = module.classes.keys().map(|_| OnceLock::new()).collect();
        let (by_id, scattered, ids, instantiated) = Default::default();
        let extensible = true;
        Self {
            module,
            hierarchy,
            word,
            extensible,
            by_id,
            scattered,
            ids,
            instantiated,
            families,
            shapes,
        }
    }

    pub fn with_id(&self, id: u32) -> ClassId {
        self.by_id.get(id as usize).copied().unwrap_or_else(|| self.scattered[&id])
    }

    pub fn id(&self, class: ClassId) -> u32 {
        self.ids[class].expect("a class that code or data needs has an id")
    }

    pub fn vector_id(&self, packing: Option<Packing>) -> u32 {
        packing.map_or(Builtin::Vector.id(), |it| Builtin::ALL.len() as u32 + it as u32)
    }

    pub fn count(&self) -> u32 {
        self.by_id.len() as u32
    }

    /// Those of `classes` that have direct instances.
    pub fn ids_of(&self, classes: &[ClassId]) -> Ids {
        let packed = Packing::ALL.into_iter().filter(|_| classes.contains(&Builtin::Vector.into()));
        let ids = classes.iter().filter_map(|&class| self.ids[class]);
        let ids = ids.chain(packed.map(|packing| self.vector_id(Some(packing))));
        let mut ids: Vec<_> =
            ids.filter(|id| self.instantiated.binary_search(id).is_ok()).collect();
        ids.sort_unstable();
        ids.into()
    }

    pub fn family(&self, class: ClassId) -> &Family {
        self.families[class.index()].get_or_init(|| self.find_family(class))
    }

    fn find_family(&self, class: ClassId) -> Family {
        let classes = self.hierarchy.descendants(class);
        let grows = |&class: &ClassId| {
            !self.module.classes[class].sealed
                || (self.module.is_open() && class == Builtin::Function.into())
        };
        let is_open = self.extensible && classes.iter().any(grows);
        Family { members: self.ids_of(&classes), is_open }
    }

    pub fn shape(&self, class: ClassId) -> &Shape {
        let Self { module, hierarchy, word, .. } = *self;
        let describe = || {
            let layout = hierarchy.layout(module, class, word);
            let fixed_slots: Vec<_> = hierarchy.slots(module, class).collect();
            let repeated = hierarchy.repeated(class);
            let fixed = fixed_slots.iter().copied().zip(layout.slot_words.iter().copied());
            let words = fixed.chain(repeated.map(|slot| (slot, layout.fixed_words - 1))).collect();
            Box::new(Shape { layout, fixed_slots, repeated, words })
        };
        self.shapes[class.index()].get_or_init(describe)
    }

    /// The class that `object-class` answers with.
    pub fn visible(&self, mut class: ClassId) -> ClassId {
        while self.module.classes[class].hidden {
            class = self.module.classes[class].superclasses[0];
        }
        class
    }
}
