//! Open modules: the last part of a module, compiled without knowing what else its program has.
//!
//! Parts share data, and call each other only through function objects. A part that calls a
//! function of an earlier one directly compiles its own copy, so no two parts need agree on a
//! calling convention, and each can still inline and specialise.

use super::{Counts, InPart, Part};
use crate::{
    Builder, Builtin, ClassId, ConstId, Constant, Error, FuncId, GenericId, GlobalId, Module,
    ObjectId, Place, Problem, Signature, Value, VarId, ir::Linkage,
};
use std::sync::Arc;

/// What an open module has beyond a closed one.
#[derive(Clone, Debug)]
pub(crate) struct Open {
    /// What comes after these definitions is the compiler's own, and no other part knows of it.
    pub end: Counts,
    /// What the linker's names for the definitions of each part start with.
    pub prefixes: Vec<Arc<str>>,
    /// The data that later parts may name.
    pub roots: Vec<ConstId>,
}

/// The function objects that run before a module's first export does.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Startup {
    /// Changes earlier parts. It runs before any initialiser that is still to run.
    pub extend: Option<ConstId>,
    pub initialise: Option<ConstId>,
}

impl Startup {
    pub fn functions(self) -> impl Iterator<Item = ConstId> {
        self.extend.into_iter().chain(self.initialise)
    }
}

impl Module {
    /// Whether other modules can use, extend and change what this one defines.
    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Whether another module has the code or data of `id`.
    pub(crate) fn imports<I: InPart>(&self, id: I) -> bool {
        self.is_open() && self.is_earlier(id)
    }

    /// Whether another module has the class record of `class`, and any entry of its closures.
    pub(crate) fn imports_class(&self, class: ClassId) -> bool {
        self.imports(class) && self.is_shared(class)
    }

    /// Whether an open module must expect direct instances of `class` that it did not make. The
    /// closures of other modules count as functions of unknown class instead.
    pub(crate) fn may_meet(&self, class: ClassId) -> bool {
        let data = &self.classes[class];
        let is_cell = || {
            data.sealed
                && data.superclasses == [Builtin::Object.into()]
                && self.find_constant(&Constant::Class(class)).is_none()
        };
        self.is_open() && !data.is_abstract && data.calls.is_none() && !(data.hidden && is_cell())
    }

    /// What the linker's names for an open module's own definitions start with.
    pub(crate) fn own_prefix(&self) -> Option<&str> {
        Some(self.open.as_ref()?.prefixes.last()?)
    }

    /// What describes an open module to the runtime.
    pub(crate) fn record_symbol(prefix: &str) -> String {
        format!("{prefix}.module")
    }

    /// The export that does nothing but start an open module.
    pub(crate) fn start_symbol(prefix: &str) -> String {
        format!("{prefix}.start")
    }

    /// Makes one program of a verified module, with one function for all its initialisers.
    pub(crate) fn close(&mut self) {
        self.drop_replaced_methods();
        self.gather_initialisers(0);
    }

    /// Reduces a verified module to its last part, and what that needs to know of the others.
    pub(crate) fn open_last_part(&mut self) -> Result<(), Error> {
        let Some(part) = self.parts.last().cloned() else {
            let message = "only a part of a module can be compiled separately, and this has none";
            return Err(self.diagnostic(Problem::Unsupported, Place::UNKNOWN, message).into());
        };
        let (last, end) = (self.parts.len() - 1, self.counts());
        let prefixes = self.prefixes()?;
        let start_symbol = Self::start_symbol(&prefixes[last]);
        let roots = self.data_of(last);
        self.open = Some(Arc::new(Open { end, prefixes, roots }));
        self.here = Place::UNKNOWN;
        self.reduce_earlier_parts();
        self.drop_replaced_methods();

        if !part.methods.is_empty() || !part.assignments.is_empty() {
            self.startup.extend = Some(self.add_step("extend", |b| {
                for &(generic, method) in &part.methods {
                    let [generic, function] =
                        [Constant::Generic(generic), Constant::Function(method)]
                            .map(|constant| b.constant(constant).into());
                    let place = b.functions[method].place;
                    b.at(place);
                    b.op("add-method", &[generic, function, Value::FALSE]);
                }
                part.assignments.iter().for_each(|&(to, value)| b.write(to, value.into()));
            }));
        }
        self.gather_initialisers(part.start.initialisers);
        let start = self.export(&start_symbol, Signature::objects(0).returning_nothing());
        self.define(start, |_, _| {});
        Ok(())
    }

    /// Fails if an earlier part is no longer what it was when it ended.
    fn prefixes(&self) -> Result<Vec<Arc<str>>, Error> {
        let prefix = |(index, part): (usize, &Arc<Part>)| {
            let is_last = index + 1 == self.parts.len();
            let then = if is_last { self.fingerprint(index) } else { part.fingerprint };
            match then.filter(|then| self.hash_definitions(index) == Some(then.definitions)) {
                Some(it) => Ok(format!("mw_part.{}.{:016x}", part.name, it.contents).into()),
                None => {
                    let message = format!(
                        "the definitions of the part `{}` have changed since it ended",
                        part.name
                    );
                    Err(self.diagnostic(Problem::Structure, part.place, message).into())
                }
            }
        };
        self.parts.iter().enumerate().map(prefix).collect()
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

    fn reduce_earlier_parts(&mut self) {
        self.shelves.clear();
        for function in self.functions.keys() {
            if !self.is_earlier(function) {
                break;
            }
            if self.functions[function].linkage == Linkage::Export {
                self.split_export(function);
            }
            let data = &mut self.functions[function];
            data.is_opaque = data.body.is_none() && data.linkage != Linkage::Extern;
        }
        for generic in self.generics.keys() {
            if !self.is_earlier(generic) {
                break;
            }
            let data = &mut self.generics[generic];
            if !data.sealed {
                data.methods.retain(|&method| self.functions[method].is_sealed);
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
            let address = self.add_function(&name, Linkage::Extern, signature);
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

    fn add_step(&mut self, name: &str, build: impl FnOnce(&mut Builder)) -> ConstId {
        let name = self.fresh_name(name);
        let function = self.function(&name, Signature::objects(0).returning_nothing());
        self.define(function, |b, _| build(b));
        self.constant(Constant::Function(function))
    }
}
