//! The pipeline for a unit of a program that is already running.

use super::codegen;
use crate::{
    Error, Level, Options,
    codegen::{Generator, Product},
    ir::{Hierarchy, Module},
    low::{self, Symbol},
    lower::{
        Consumer,
        resident::{self, Lowered, Placement, Request, Shared},
    },
    optimise::{self, Prepared},
};

/// How much time the code is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    First,
    /// Optimised, and then made by the quick generator.
    Quick,
    /// The same, made by LLVM.
    Final,
}

/// A module, its classes, and where the program has what it names.
pub(crate) type View<'a> = (&'a Module, &'a Hierarchy, &'a Placement);

pub(crate) struct Object {
    pub bytes: Vec<u8>,
    /// The shared routines that it uses and those that it has, by their names in it.
    pub imports: Vec<(Shared, String)>,
    pub definitions: Vec<(Shared, String)>,
    /// Whether it has data that may outlive its code.
    pub has_objects: bool,
}

impl Tier {
    pub fn is_available(self) -> bool {
        self != Self::Final || cfg!(feature = "llvm")
    }
}

pub(crate) fn prepare(module: Module, level: Level, options: &Options) -> Result<Prepared, Error> {
    let mut settings = super::settings(&Options { level, remarks: false, ..options.clone() });
    settings.dump_after.take_if(|_| !level.optimises());
    let prepared = optimise::prepare(module, &settings)?;
    prepared.dumps.iter().for_each(|text| eprint!("{text}"));
    Ok(prepared)
}

pub(crate) fn lower_data(
    (module, hierarchy, placement): View,
    request: &Request,
    options: &Options,
) -> Result<Lowered, Error> {
    let options = &Options { debug_info: false, ..options.clone() };
    Ok(resident::lower((module, hierarchy), placement, request, (options, Consumer::Quick))?)
}

pub(crate) fn compile(
    (module, hierarchy, placement): View,
    request: &Request,
    tier: Tier,
    options: &Options,
) -> Result<Object, Error> {
    let (level, consumer) = match tier {
        // Only LLVM describes variables.
        Tier::First if options.debug_info && Tier::Final.is_available() => {
            (Level::O0, Consumer::Llvm)
        }
        Tier::First => (Level::O0, Consumer::Quick),
        Tier::Quick => (Level::O1, Consumer::Quick),
        Tier::Final => (Level::O2, Consumer::Llvm),
    };
    let options = &Options { level, ..options.clone() };
    let lowered = resident::lower((module, hierarchy), placement, request, (options, consumer))?;
    let (has_objects, Lowered { low, shared, .. }) = (lowered.has_own_objects(module), lowered);
    if options.verify_each {
        low::verify(&low).map_err(Error::Internal)?;
    }
    let named = |is_defined: bool| {
        let routines = shared.iter().filter(|it| low[it.1].is_defined() == is_defined);
        routines
            .map(|&(routine, symbol): &(Shared, Symbol)| (routine, low[symbol].name.clone()))
            .collect()
    };
    let (imports, definitions) = (named(false), named(true));
    let functions = || low.order.iter().filter_map(|&symbol| low.function(symbol));
    let suits_cranelift = functions().all(|it| Generator::Cranelift.can_compile(&low, it));
    let generator =
        match consumer == Consumer::Quick && (suits_cranelift || !Tier::Final.is_available()) {
            true => Generator::Cranelift,
            false => Generator::Llvm(level),
        };
    let bytes = codegen::machine_code(low, options, Product::JitObject, [generator; 2], true)?;
    Ok(Object { bytes, imports, definitions, has_objects })
}
