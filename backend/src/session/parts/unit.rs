//! From a module to the unit that the pipeline compiles: a whole program, or the last part with
//! its imports and exports.
//!
//! Parts share data, and call each other only through function objects. A part that calls a
//! function of an earlier one directly compiles its own copy, so no two parts need agree on a
//! calling convention, and each can still inline and specialise.

use crate::{
    Builder, ConstId, Constant, Error, FuncId, GenericId, GlobalId, Level, Module, ObjectId, Place,
    Problem, Signature, Value, VarId,
    ir::{self, Interface, Linkage, Open},
};
use std::sync::Arc;

impl Module {
    /// Makes one program of a verified module, with one function for all its initialisers.
    pub(in crate::session) fn into_closed_unit(mut self) -> ir::Module {
        self.drop_replaced_methods();
        self.gather_initialisers(0);
        self.ir
    }

    /// Reduces a verified module to its last part, and what that needs to know of the others.
    pub(in crate::session) fn into_open_unit(mut self, level: Level) -> Result<ir::Module, Error> {
        let Some(part) = self.parts.last().cloned() else {
            let message = "only a part of a module can be compiled separately, and this has none";
            return Err(self.diagnostic(Problem::Unsupported, Place::UNKNOWN, message).into());
        };
        let last = self.parts.len() - 1;
        let imports = (0..last).map(|part| self.interface(part)).collect::<Result<_, _>>()?;
        let exports = self.interface(last)?;
        let (start_symbol, roots) = (exports.start_symbol(), self.data_of(last));
        self.open = Some(Arc::new(Open { imports, exports, roots, guards: Default::default() }));
        self.here = Place::UNKNOWN;
        self.reduce_earlier_parts(level);
        self.drop_replaced_methods();

        if !part.methods.is_empty() || !part.assignments.is_empty() {
            self.startup.extend = Some(self.add_step("extend", |b| {
                add_methods(b, &part.methods);
                part.assignments.iter().for_each(|(&to, &value)| b.write(to, value.into()));
            }));
        }
        self.gather_initialisers(part.first_initialiser);
        let start = self.export(&start_symbol, Signature::objects(0).returning_nothing());
        self.define(start, |_, _| {});
        Ok(self.ir)
    }

    /// Fails if the part is no longer what it was when it ended.
    fn interface(&self, index: usize) -> Result<Interface, Error> {
        let part = &self.parts[index];
        let then = part.ended.as_ref().map_or_else(|| self.fingerprint(index), |it| it.fingerprint);
        let Some(then) = then.filter(|then| self.hash_definitions(index) == Some(then.definitions))
        else {
            return Err(self.changed_part(index));
        };
        Ok(Interface {
            name: part.name.clone(),
            prefix: format!("mw_part.{}.{:016x}", part.name, then.contents),
            start: part.start,
            end: self.end_of(index),
            classes: self.shared_classes(index).collect(),
        })
    }

    fn data_of(&mut self, part: usize) -> Vec<ConstId> {
        let classes = self.shared_classes(part).filter(|&class| !self.classes[class].hidden);
        let data: Vec<_> = (classes.map(Constant::Class))
            .chain(self.ids_in::<GenericId>(part).map(Constant::Generic))
            .chain(self.ids_in::<GlobalId>(part).map(Constant::Address))
            .chain(self.ids_in::<ObjectId>(part).map(Constant::Object))
            .collect();
        let mut roots: Vec<_> = data.into_iter().map(|datum| self.constant(datum)).collect();
        roots.extend(self.ids_in::<VarId>(part).map(|id| self.variables[id].initial));
        roots
    }

    fn reduce_earlier_parts(&mut self, level: Level) {
        for function in self.functions.keys() {
            if !self.is_earlier(function) {
                break;
            }
            if self.functions[function].linkage == Linkage::Export {
                self.split_export(function);
            }
        }
        for generic in self.generics.keys() {
            if !self.is_earlier(generic) {
                break;
            }
            let data = &mut self.ir.generics[generic];
            if !data.sealed && !level.optimises() {
                data.methods.retain(|&method| self.ir.functions[method].is_sealed);
            }
        }
        for variable in self.variables.keys() {
            if self.is_earlier(variable) {
                let blank = self.constant(Constant::blank(self.variables[variable].ty));
                self.variables[variable].initial = blank;
            }
        }
    }

    /// Leaves the address of an export to its own part, and makes the function an ordinary one.
    fn split_export(&mut self, function: FuncId) {
        let data = &mut self.functions[function];
        let (name, signature) = (data.name.clone(), data.signature.clone());
        (data.linkage, data.signature) = (Linkage::Internal, signature.without_c_types());
        if let Some(index) = self.constants.get_index_of(&Constant::Code(function)) {
            let name = self.fresh_name(&name);
            let address = self.declare_function(&name, Linkage::Extern, signature);
            self.swap_names(function, address);
            let replaced = self.constants.replace_index(index, Constant::Code(address));
            replaced.expect("the new function has no address yet");
        }
    }

    fn gather_initialisers(&mut self, first: usize) {
        let initialisers = std::mem::take(&mut self.initialisers);
        if initialisers.len() == first {
            return;
        }
        self.startup.initialise = Some(self.add_step("initialise", |b| {
            initialisers[first..].iter().for_each(|&function| _ = b.call_results(function, &[], 0));
        }));
    }

    /// A function that gives earlier generic functions the methods of the last part, if it has any.
    pub(in crate::session) fn define_extension(&mut self) -> Option<FuncId> {
        let methods = self.parts.last()?.methods.clone();
        self.here = Place::UNKNOWN;
        (!methods.is_empty()).then(|| self.define_step("extend", |b| add_methods(b, &methods)))
    }

    fn add_step(&mut self, name: &str, build: impl FnOnce(&mut Builder)) -> ConstId {
        let function = self.define_step(name, build);
        self.constant(Constant::Function(function))
    }

    fn define_step(&mut self, name: &str, build: impl FnOnce(&mut Builder)) -> FuncId {
        let name = self.fresh_name(name);
        let function = self.function(&name, Signature::objects(0).returning_nothing());
        self.define(function, |b, _| build(b));
        function
    }
}

fn add_methods(b: &mut Builder, methods: &[(GenericId, FuncId)]) {
    for &(generic, method) in methods {
        let [generic, function] = [Constant::Generic(generic), Constant::Function(method)]
            .map(|constant| b.constant(constant).into());
        let place = b.functions[method].place;
        b.at(place);
        b.op("add-method", &[generic, function, Value::FALSE]);
    }
}
