//! Finds the code of the program that is behind a place in the host's library.

use crate::{
    Constant, FuncId, GenericId, Place,
    ir::{Module, Op, Operand},
    optimise::heat::{self, Heat},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// Outside the library.
    pub place: Place,
    /// What the program calls there, if the way leads on into the library.
    pub library_function: Option<FuncId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    Function(FuncId),
    Generic(GenericId),
}

pub(super) struct Origins<'a> {
    module: &'a Module,
    /// For each function, the hottest code of the program that reaches it.
    callers: FxHashMap<FuncId, Origin>,
}

impl<'a> Origins<'a> {
    pub fn new(module: &'a Module, heat: &Heat) -> Self {
        let mut origins = Self { module, callers: FxHashMap::default() };
        // What the program names, and what each function names from within the library.
        let (mut entries, mut onward) = (Vec::new(), FxHashMap::<FuncId, Vec<Callee>>::default());
        for (function, data) in &module.functions {
            let Some(body) = &data.body else { continue };
            let blocks = heat::of_blocks(module, body);
            for (block, data) in &body.blocks {
                let heat = heat.calls(function) * blocks[block].frequency;
                let places = data.insts.iter().map(|it| it.place).chain([data.terminator.place]);
                for ((op, operands), place) in data.operations().zip(places) {
                    let callees = callees(module, op, operands);
                    match origins.within(function, place) {
                        Some(origin) => entries.extend(callees.map(|it| (heat, origin, it))),
                        None => onward.entry(function).or_default().extend(callees),
                    }
                }
            }
        }

        entries.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut seen = FxHashSet::default();
        for (_, origin, entry) in entries {
            let mut pending = vec![(entry, origin)];
            while let Some((callee, mut origin)) = pending.pop() {
                match callee {
                    _ if !seen.insert(callee) => {}
                    Callee::Generic(generic) => {
                        let methods = module.generics[generic].methods.iter();
                        pending.extend(methods.map(|&it| (Callee::Function(it), origin)));
                    }
                    Callee::Function(function) => {
                        origin.library_function.get_or_insert(function);
                        origins.callers.insert(function, origin);
                        let next = onward.remove(&function).unwrap_or_default();
                        pending.extend(next.into_iter().map(|it| (it, origin)));
                    }
                }
            }
        }
        origins
    }

    /// Nothing for code that only the library is seen to run.
    pub fn of(&self, function: FuncId, place: Place) -> Option<Origin> {
        let nowhere = (place == Place::UNKNOWN).then_some(Origin { place, library_function: None });
        self.within(function, place).or_else(|| self.callers.get(&function).copied()).or(nowhere)
    }

    /// The first that is not the library's of `place`, the calls that it was inlined at, and the
    /// function's own place.
    fn within(&self, function: FuncId, place: Place) -> Option<Origin> {
        let module = self.module;
        let chain = iter::successors(Some(place), |&it| Some(module.place_data(it)?.caller));
        let mut library_function = None;
        for place in chain.chain([module.functions[function].place]) {
            let Some(data) = module.place_data(place) else { continue };
            if !self.is_library(place) {
                return Some(Origin { place, library_function });
            }
            // A host may also translate the library's source into a function of the program.
            let is_library = |&it: &FuncId| self.is_library(module.functions[it].place);
            library_function = data.function.filter(is_library).or(library_function);
        }
        None
    }

    fn is_library(&self, place: Place) -> bool {
        self.module.place_data(place).is_some_and(|it| self.module.files[it.file].is_library)
    }
}

/// The functions that an operation calls, or makes or passes for others to call.
fn callees(module: &Module, op: Op, operands: &[Operand]) -> impl Iterator<Item = Callee> {
    let direct = match op {
        Op::Call { callee, .. } => Some(callee),
        Op::New(class) => module.classes[class].calls,
        _ => None,
    };
    let named = operands.iter().filter_map(|&operand| match *module.as_constant(operand)? {
        Constant::Function(function) => Some(Callee::Function(function)),
        Constant::Generic(generic) => Some(Callee::Generic(generic)),
        _ => None,
    });
    direct.map(Callee::Function).into_iter().chain(named)
}
