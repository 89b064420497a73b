//! How a host adds definitions to a module: here their names and places, below each kind.

mod checkpoint;
mod classes;
mod data;
mod functions;
mod parts;
mod primitives;

pub(crate) use parts::{Ended, Fingerprint, Part};

use super::top_level::TopLevel;
use crate::{
    ClassId, ConstId, Constant, Diagnostic, Elements, FileId, FuncId, Place, Problem, VarId,
    ir::{self, Definition, Hierarchy, Id, PlaceData, SourceFile, display_name},
};
use checkpoint::Checkpoint;
use milkwood_primitives::{Descriptor, Table};
use milkwood_runtime::model::{Builtin, Representation};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    ops::{Deref, DerefMut, Index},
    sync::{Arc, LazyLock},
};

/// Functions, classes and data that are compiled together.
///
/// Its methods do not fail. A mistake, such as a duplicate name, is kept and reported when the
/// module is verified or compiled.
#[derive(Clone)]
pub struct Module {
    pub(crate) ir: ir::Module,
    /// The place of what is defined next.
    pub(crate) here: Place,
    pub(crate) mistakes: Vec<Diagnostic>,
    /// The last suffix that `fresh_name` gave each stem.
    suffixes: FxHashMap<Box<str>, u64>,
    pub(crate) parts: Vec<Arc<Part>>,
    pub(crate) part_names: FxHashSet<Arc<str>>,
    /// That of the classes that entries have verified.
    pub(crate) hierarchy: Hierarchy,
    /// The variable that holds the current definition of each open function.
    pub(crate) cells: FxHashMap<FuncId, VarId>,
    pub(super) top_level: TopLevel,
    checkpoint: Option<Box<Checkpoint>>,
}

#[doc(hidden)]
impl Deref for Module {
    type Target = ir::Module;

    fn deref(&self) -> &ir::Module {
        &self.ir
    }
}

#[doc(hidden)]
impl DerefMut for Module {
    fn deref_mut(&mut self) -> &mut ir::Module {
        &mut self.ir
    }
}

impl Index<ConstId> for Module {
    type Output = Constant;

    fn index(&self, constant: ConstId) -> &Constant {
        &self.ir[constant]
    }
}

impl Default for Module {
    fn default() -> Self {
        Self::new()
    }
}

/// Names and places.
impl Module {
    /// A module with the built-in classes and the standard primitives.
    pub fn new() -> Self {
        static FIRST: LazyLock<Module> = LazyLock::new(Module::with_builtins);
        FIRST.clone()
    }

    fn with_builtins() -> Self {
        let mut module = Self::around(ir::Module::empty());
        for &builtin in Builtin::ALL {
            let class = module.class(builtin.name(), &[]);
            let data = &mut module.classes[class];
            data.superclasses = builtin.parent().into_iter().map(ClassId::from).collect();
            data.is_abstract = builtin.is_abstract();
            data.hidden = builtin.is_hidden();
            data.sealed = builtin != Builtin::Object;
        }
        module.repeated_slot(Builtin::Vector.into(), "<vector>.element", Representation::Object);
        module.repeated_slot(Builtin::String.into(), "<string>.byte", Representation::U8);
        let empty = module.add_object(None, Builtin::Vector.into(), Vec::new(), Elements::None);
        // In the order of `ConstId`'s constants.
        use Constant::{Boolean, Unbound, Undefined};
        let known = [Boolean(false), Boolean(true), Unbound, Constant::Object(empty), Undefined];
        module.constants.extend(known);
        // This leaves each class its precedence list.
        Hierarchy::new(&module).expect("the built-in classes are in order");
        module
    }

    pub(crate) fn around(ir: ir::Module) -> Self {
        let (mistakes, suffixes, parts, cells, top_level, checkpoint) = Default::default();
        let (here, part_names, hierarchy) =
            (Place::UNKNOWN, FxHashSet::default(), Hierarchy::default());
        Self {
            ir,
            here,
            mistakes,
            suffixes,
            parts,
            part_names,
            hierarchy,
            cells,
            top_level,
            checkpoint,
        }
    }

    /// Makes a primitive of the host's own available by its name.
    pub fn register_primitive(&mut self, descriptor: Descriptor) {
        if let Err(error) = self.primitives.register(descriptor) {
            self.mistake(Problem::Duplicate, error.to_string());
        }
    }

    /// The primitives that this module can name.
    pub fn primitives(&self) -> &Table {
        &self.primitives
    }

    /// `stem`, with a suffix such as `#2` if it is taken. Programs do not show the suffix.
    pub fn fresh_name(&mut self, stem: &str) -> String {
        if !self.names.contains_key(stem) {
            return stem.into();
        }
        self.ir.fresh_name_after(stem, self.suffixes.entry(stem.into()).or_insert(1))
    }

    /// A source file, with its text if diagnostics should quote it.
    pub fn file(&mut self, name: &str, text: Option<&str>) -> FileId {
        let (name, text) = (name.into(), text.map(Into::into));
        self.files.push(SourceFile { name, text, is_ir: false, is_library: false })
    }

    /// Says that `file` comes with the host, and is not the user's to change. A
    /// [`Remark`](crate::Remark) about its code is then made at the call that leads there.
    pub fn mark_as_library(&mut self, file: FileId) {
        if self.owns(file) {
            self.files[file].is_library = true;
        }
    }

    /// A line and a column of `file`, both counted from 1.
    pub fn place(&mut self, file: FileId, line: u32, column: u32) -> Place {
        if !self.owns(file) {
            return Place::UNKNOWN;
        }
        self.intern_place(PlaceData { file, line, column, function: None, caller: Place::UNKNOWN })
    }

    /// Sets the place of the definitions that follow.
    pub fn at(&mut self, place: Place) {
        if self.owns(place) {
            self.here = place;
        }
    }

    /// A diagnostic at `place`, for a host to report its own errors in the same form.
    pub fn diagnostic(
        &self,
        problem: Problem,
        place: Place,
        message: impl Into<String>,
    ) -> Diagnostic {
        self.ir.diagnostic(problem, place, message)
    }

    /// Keeps a mistake at the place that [`Module::at`] last set. Verifying or compiling reports
    /// it, so a host can go on translating, and needs no `Result` inside the builder's closures.
    pub fn mistake(&mut self, problem: Problem, message: impl Into<String>) {
        self.mistakes.push(self.diagnostic(problem, self.here, message));
    }

    /// Whether `id` names something here. If not, that is kept as a mistake.
    pub(crate) fn owns<I: Id>(&mut self, id: I) -> bool {
        let is_own = id.is_in(self);
        if !is_own {
            self.mistake(Problem::Undefined, I::FOREIGN);
        }
        is_own
    }

    pub(crate) fn owns_all(&mut self, ids: &[impl Id]) -> bool {
        ids.iter().all(|&id| self.owns(id))
    }

    /// Frees `name` if one of the later built-in classes has it. Programs that are older than that
    /// class may have a definition of their own by its name.
    pub(crate) fn make_way_for(&mut self, name: &str) {
        for class in [Builtin::Ephemeron, Builtin::Coroutine, Builtin::Synchroniser] {
            if display_name(name) == class.name()
                && self.names.get(name) == Some(&Definition::Class(class.into()))
            {
                let other = self.fresh_name(class.name());
                self.rename_class(class.into(), &other);
            }
        }
    }

    fn claim(&mut self, name: &str, definition: Definition) -> Arc<str> {
        self.expect_free(name);
        self.add_name(name, definition)
    }

    fn expect_free(&mut self, name: &str) {
        self.make_way_for(name);
        if self.names.contains_key(name) {
            self.mistake(Problem::Duplicate, format!("`{name}` is defined twice"));
        }
    }
}
