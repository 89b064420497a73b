//! Units for a program that is already running.
//!
//! Such a unit has no record of its own. Its data and class ids exist before it does, so its code
//! has them as numbers, and it leaves the common routines to the program's one copy of each.

mod helpers;
mod links;
mod places;

pub(crate) use super::{data::Datum, objects::classes::FIXED_IDS};
pub(super) use helpers::Helper;
pub(crate) use places::Places;

use super::{
    Consumer, Unit, calls::call_graph::CallGraph, code::routines::Routine,
    objects::classes::Classes,
};
use crate::{
    ClassId, Constant, Diagnostic, FuncId, Options, Place,
    ir::{self, Hierarchy, Module, Way},
    low::{self, Linkage, Symbol, Word},
};
use cranelift_entity::{EntitySet, SecondaryMap};
use milkwood_runtime::abi::{REGISTER_ARGUMENTS, class_record};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex};

/// The name of two words of each unit: the address of its root, and that of its call sites.
pub(crate) const HEADER: &str = "mw_unit";
/// The C functions that the program's owner provides. Each takes the owner, one word and how many
/// words of the buffer are in use. It returns the address of some code: for a closure's entry, for a
/// cell that is empty, and for a saved frame.
pub(crate) const CALLBACKS: [&str; 3] =
    ["mw_code_for_entry", "mw_code_for_cell", "mw_code_for_frame"];

/// Where the running program has what a unit names.
#[derive(Clone, Default)]
pub(crate) struct Placement {
    pub class_ids: SecondaryMap<ClassId, Option<u32>>,
    pub addresses: FxHashMap<Datum, u64>,
    /// What the closures of each function hold.
    pub entries: FxHashMap<FuncId, u64>,
    /// For each function that is called directly, a word that holds its code or zero.
    pub cells: FxHashMap<FuncId, u64>,
    /// The entry that generic functions start with.
    pub resolve_entry: u64,
    pub places: Arc<Mutex<Places>>,
    pub links: Arc<Mutex<links::Links>>,
    /// The first argument of the [`CALLBACKS`].
    pub owner: u64,
    /// What the frames that this unit saves have above the 32 bits of their own number.
    pub number: u32,
    /// A byte that is not zero once the unit's assumptions are broken.
    pub invalid: u64,
}

/// A routine that all units share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shared(Routine);

impl Shared {
    /// The entry of a function that has no code.
    pub const LAZY_ENTRY: Self = Self(Routine::Resident(Helper::LazyEntry));
    /// `(code) -> object` in the C convention: calls a body that has no parameters.
    pub const RUN: Self = Self(Routine::Resident(Helper::Run));

    /// The entry that asks the runtime for a method, and then those that probe for one.
    pub fn dispatch_entries() -> [Self; 1 + REGISTER_ARGUMENTS] {
        std::array::from_fn(|it| Self(it.checked_sub(1).map_or(Routine::Resolve, Routine::Probe)))
    }
}

/// What is asked of a resident module.
pub(crate) enum Request<'a> {
    /// Its root and its exports.
    Code,
    /// These routines, and those that they need in turn unless the test says that they exist.
    Shared(&'a [Shared], &'a dyn Fn(Shared) -> bool),
    /// These data, and a class record for each of these classes.
    Data(&'a [Datum], &'a [ClassId]),
}

pub(crate) struct Lowered {
    pub low: low::Module,
    /// The shared routines that it uses or defines.
    pub shared: Vec<(Shared, Symbol)>,
    /// The data that it defines, although the program could get hold of them.
    pub data: Vec<(Datum, Symbol)>,
    pub records: Vec<[Word; class_record::WORDS as usize]>,
}

pub(super) struct Site<'c> {
    placement: &'c Placement,
    request: &'c Request<'c>,
    shared: Vec<(Shared, Symbol)>,
    places: FxHashMap<(Place, Option<FuncId>), u32>,
}

pub(crate) fn lower(
    (module, hierarchy): (&Module, &Hierarchy),
    placement: &Placement,
    request: &Request,
    (options, consumer): (&Options, Consumer),
) -> Result<Lowered, Diagnostic> {
    let classes = Classes::resident(module, hierarchy, &placement.class_ids);
    let graph = CallGraph::new(module, &EntitySet::new(), options.level);
    let mut unit = Unit::new(module, options, consumer, (&classes, &graph));
    let (shared, places) = Default::default();
    unit.site = Some(Site { placement, request, shared, places });
    unit.require_heap();
    let mut records = Vec::new();
    if let Request::Data(data, described) = *request {
        data.iter().for_each(|&datum| _ = unit.datum(datum));
        unit.drain();
        records.extend(described.iter().map(|&class| unit.class_record(classes.id(class))));
    } else {
        unit.define_resident_code(request);
    }
    let shared = unit.site.take().map(|site| site.shared).unwrap_or_default();
    let data = unit.data.declared.iter().map(|(&datum, &symbol)| (datum, symbol)).collect();
    Ok(Lowered { low: unit.finish()?, shared, data, records })
}

impl Unit<'_> {
    fn define_resident_code(&mut self, request: &Request) {
        if let Request::Shared(wanted, _) = request {
            wanted.iter().for_each(|&Shared(routine)| _ = self.routine(routine));
        }
        let root = self.module.root().map_or(Word::ZERO, |(root, way)| {
            self.routine_address(match way {
                Way::Entry => Routine::Entry(root),
                Way::Direct if self.graph.stack_margin(Some(root)) == 0 => Routine::Body(root),
                Way::Direct => Routine::Resident(Helper::LargeFrame(root)),
            })
        });
        self.exports().for_each(|function| _ = self.routine(Routine::Body(function)));
        self.define_code();
        let (header, sites) =
            (self.add_words(HEADER.into(), Linkage::Part), self.call_site_tables());
        self.fill_words(header, &[root, sites]);
    }

    fn placement(&self) -> &Placement {
        self.site.as_ref().expect("the unit is resident").placement
    }

    pub(super) fn placed(&self, datum: Datum) -> Option<Word> {
        let addresses = &self.site.as_ref()?.placement.addresses;
        addresses.get(&datum).map(|&address| Word::Bits(address))
    }

    pub(super) fn placed_entry(&self, function: FuncId) -> Option<Word> {
        Some(Word::Bits(self.site.as_ref()?.placement.entries[&function]))
    }

    pub(super) fn resolve_entry(&mut self) -> Word {
        match &self.site {
            Some(site) => Word::Bits(site.placement.resolve_entry),
            None => self.routine_address(Routine::Resolve),
        }
    }

    /// Whether `function` only leads to the host's function of the same name.
    pub(super) fn is_front(&self, function: FuncId) -> bool {
        let data = &self.module.functions[function];
        self.module.is_resident() && (data.is_outlined || data.linkage == ir::Linkage::Export)
    }

    /// Whether the program has one copy of `routine`. Optimised code keeps those that may be hot,
    /// but not one whose address an object can hold after the unit has gone.
    pub(super) fn shares(&self, routine: Routine) -> bool {
        use Routine::*;
        let Some(site) = &self.site else { return false };
        match routine {
            Body(_) | Entry(_) | Departure(..) | Resident(Helper::LargeFrame(_)) => false,
            Allocate | Remember | Fill | CopyWords | Poll | Optionals(_) | Fragment(_)
            | BlockBody => !self.optimising() || !matches!(site.request, Request::Code),
            _ => true,
        }
    }

    /// Names a routine that is shared, and says whether another unit defines it.
    pub(super) fn imports_routine(&mut self, routine: Routine, symbol: Symbol) -> bool {
        let shares = self.shares(routine);
        let Some(site) = self.site.as_mut().filter(|_| shares) else { return false };
        let data = &mut self.low[symbol];
        // Several shapes of one routine have the same name.
        (data.name, data.linkage) = (format!("{}.{}", data.name, site.shared.len()), Linkage::Part);
        site.shared.push((Shared(routine), symbol));
        let is_imported = match site.request {
            Request::Shared(wanted, exists) => {
                !wanted.contains(&Shared(routine)) && exists(Shared(routine))
            }
            _ => true,
        };
        if is_imported {
            data.linkage = Linkage::Library;
        }
        is_imported
    }
}

impl Lowered {
    /// Whether it has an object of the optimiser's making, which may outlive its code.
    pub fn has_own_objects(&self, module: &Module) -> bool {
        let is_object = |&(datum, _): &(Datum, Symbol)| match datum {
            Datum::Plain(constant) => !matches!(module[constant], Constant::CString(_)),
            _ => true,
        };
        self.data.iter().any(is_object)
    }
}
