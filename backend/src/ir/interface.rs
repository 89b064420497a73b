//! What a module takes from the other objects of its program, and what it gives them.

use super::{ClassId, ConstId, Constant, FuncId, GenericId, GlobalId, Module, ObjectId, VarId};
use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use milkwood_runtime::model::Builtin;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{fmt::Display, sync::Arc};

/// What an open module has beyond a closed one.
///
/// Its tables start with the imported definitions, object by object. The exported ones follow, and
/// last come the compiler's own, of which no other object knows.
#[derive(Clone, Debug)]
pub(crate) struct Open {
    /// The first has the built-in classes. If there is none, this module has them.
    pub imports: Vec<Interface>,
    pub exports: Interface,
    /// The data that other objects may name.
    pub roots: Vec<ConstId>,
    /// For each method that the optimiser calls directly, the variable that says whether it may.
    pub guards: IndexMap<GenericId, FxHashMap<FuncId, VarId>, FxBuildHasher>,
}

/// The definitions that one object publishes.
#[derive(Clone, Debug)]
pub(crate) struct Interface {
    /// What messages call the object.
    pub name: Arc<str>,
    /// What the linker's names for its definitions start with.
    pub prefix: String,
    pub start: Counts,
    pub end: Counts,
    /// The classes whose records it has, in order of id. Other objects know them by position.
    pub classes: Vec<ClassId>,
}

/// The function objects that run before a module's first export does.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Startup {
    /// Changes imported definitions. It runs before any initialiser that is still to run.
    pub extend: Option<ConstId>,
    pub initialise: Option<ConstId>,
}

impl Startup {
    pub fn functions(self) -> impl Iterator<Item = ConstId> {
        self.extend.into_iter().chain(self.initialise)
    }
}

/// A kind of definition that objects share.
pub(crate) trait Counted: EntityRef {
    /// What the linker's names for this kind have in them.
    const KIND: &str;
    fn count(counts: &Counts) -> usize;
}

macro_rules! counted {
    ($($id:ident $table:ident $kind:literal;)*) => {
        /// How many definitions of each kind a module has at some point.
        #[derive(Clone, Copy, Debug, Default)]
        pub(crate) struct Counts {
            $(pub $table: usize,)*
        }

        $(impl Counted for $id {
            const KIND: &str = $kind;
            fn count(counts: &Counts) -> usize {
                counts.$table
            }
        })*

        impl Module {
            pub(crate) fn counts(&self) -> Counts {
                Counts { $($table: self.$table.len(),)* }
            }
        }
    };
}

counted! {
    FuncId functions "function";
    ClassId classes "class";
    GenericId generics "generic";
    VarId variables "variable";
    GlobalId globals "array";
    ObjectId objects "object";
}

impl Interface {
    pub fn ids<I: Counted>(&self) -> impl Iterator<Item = I> + use<I> {
        (I::count(&self.start)..I::count(&self.end)).map(I::new)
    }

    /// The linker's name for something that the object has.
    pub fn symbol(&self, what: impl Display) -> String {
        format!("{}.{what}", self.prefix)
    }

    /// The linker's name for `id`, if the object has it.
    pub fn symbol_of<I: Counted>(&self, id: I) -> Option<String> {
        let position = id.index().checked_sub(I::count(&self.start))?;
        (id.index() < I::count(&self.end))
            .then(|| self.symbol(format_args!("{}{position}", I::KIND)))
    }

    /// What describes the object to the runtime.
    pub fn record_symbol(&self) -> String {
        self.symbol("module")
    }

    /// The export that does nothing but start the object.
    pub fn start_symbol(&self) -> String {
        self.symbol("start")
    }
}

impl Open {
    /// The imports, and then the exports.
    pub fn interfaces(&self) -> impl Iterator<Item = &Interface> {
        self.imports.iter().chain([&self.exports])
    }

    /// The position in [`Self::interfaces`] of the object that has `id`.
    pub fn owner<I: Counted>(&self, id: I) -> usize {
        self.imports.partition_point(|import| I::count(&import.end) <= id.index())
    }

    /// The other object that has `id`.
    pub fn import<I: Counted>(&self, id: I) -> Option<&Interface> {
        self.imports.get(self.owner(id))
    }
}

impl Module {
    /// Whether other modules can use, extend and change what this one defines.
    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some() || self.is_resident()
    }

    /// Whether another module has the code or data of `id`.
    pub(crate) fn imports<I: Counted>(&self, id: I) -> bool {
        self.open.as_ref().is_some_and(|open| open.import(id).is_some())
    }

    /// Whether another module has the class record of `class`, and any entry of its closures.
    pub(crate) fn imports_class(&self, class: ClassId) -> bool {
        let import = self.open.as_ref().and_then(|open| open.import(class));
        import.is_some_and(|import| import.classes.binary_search(&class).is_ok())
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
        let is_shared = self.is_resident() || (data.calls.is_none() && !(data.hidden && is_cell()));
        self.is_open() && !data.is_abstract && is_shared
    }
}
