//! A small module of its own for each compilation, with only what that names.
//!
//! So no step costs in proportion to the session, and another thread can take the work. Data is
//! copied without its contents, and the unit is told where the running program has it.

mod bodies;
pub(super) mod cuts;
mod definitions;
pub(super) mod instrument;
pub(super) mod liveness;
pub(super) mod speculate;

use super::program::Program;
use crate::{
    Builtin, ClassId, ConstId, FuncId, GenericId, VarId,
    driver::compile::resident::View,
    ir::{Hierarchy, Module, Resident},
    lower::resident::{Datum, Placement},
};
use cranelift_entity::{EntityRef, SecondaryMap};
use definitions::Ids;
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub(super) struct Unit {
    pub module: Module,
    hierarchy: Hierarchy,
    pub placement: Placement,
    pub wants: Wants,
    /// The address of each C name.
    pub externs: FxHashMap<String, usize>,
    /// The entry whose code is being copied.
    entry: usize,
    ids: Ids,
    /// The session's id for each of these, which is what the program's tables go by.
    pub function_origins: SecondaryMap<FuncId, Option<FuncId>>,
    pub class_origins: SecondaryMap<ClassId, Option<ClassId>>,
    pub generic_origins: SecondaryMap<GenericId, Option<GenericId>>,
    pub variable_origins: SecondaryMap<VarId, Option<VarId>>,
}

/// What the placement has yet to be told of.
#[derive(Clone, Default)]
pub(super) struct Wants {
    /// By the unit's id and the session's.
    pub data: Vec<(Datum, Datum)>,
    pub classes: Vec<ClassId>,
    pub callees: Vec<FuncId>,
}

impl Unit {
    /// What every unit starts as: the built-in classes and constants, under their usual ids.
    pub fn base(program: &Program, placement: Placement) -> Self {
        let (resident, primitives) = (Some(Resident::default()), program.module.primitives.clone());
        let module = Module { resident, primitives, ..Module::empty() };
        let (hierarchy, wants, externs, ids) = Default::default();
        let (function_origins, class_origins, generic_origins, variable_origins) =
            Default::default();
        let mut unit = Self {
            module,
            hierarchy,
            placement,
            wants,
            externs,
            entry: 0,
            ids,
            function_origins,
            class_origins,
            generic_origins,
            variable_origins,
        };
        let builtins = || Builtin::ALL.iter().map(|&it| ClassId::from(it));
        builtins().for_each(|class| _ = unit.declare_class(program, class));
        builtins().for_each(|class| unit.give_slots(program, class));
        builtins().for_each(|class| unit.give_superclasses(program, class));
        (0..=ConstId::UNDEFINED.index())
            .for_each(|it| _ = unit.constant(program, ConstId::new(it)));
        unit.module.class_type(Builtin::Object);
        unit.module.error_function =
            program.module.error_function.map(|it| unit.constant(program, it));
        unit.extend_hierarchy();
        unit
    }

    pub fn extend_hierarchy(&mut self) -> &Hierarchy {
        self.hierarchy.extend(&self.module).expect("the session's classes have been verified");
        &self.hierarchy
    }

    pub fn with_hierarchy(&mut self) -> (&Module, &Hierarchy) {
        self.extend_hierarchy();
        (&self.module, &self.hierarchy)
    }

    /// The hierarchy must be up to date.
    pub fn view(&self) -> View<'_> {
        (&self.module, &self.hierarchy, &self.placement)
    }

    pub fn resident(&mut self) -> &mut Resident {
        self.module.resident.as_mut().expect("it was made so")
    }
}
