//! Small copyable names for the parts of a module.

use milkwood_runtime::model::Builtin;

macro_rules! entities {
    ($($(#[$doc:meta])* $visibility:vis $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $visibility struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// A function of a module.
    pub FuncId "function";
    /// A class of a module. Every [`Builtin`] converts to one.
    pub ClassId "class";
    /// A slot that a class adds, and that its subclasses inherit.
    pub SlotId "slot";
    /// A generic function.
    pub GenericId "generic";
    /// A mutable module variable.
    pub VarId "variable";
    /// An array of raw data.
    pub GlobalId "global";
    /// An object that is emitted as data.
    pub ObjectId "object";
    /// A [`Constant`](crate::Constant). Equal constants have equal ids.
    pub ConstId "constant";
    /// A source file of the host.
    pub FileId "file";
    /// A position in a source file of the host.
    pub Place "place";
    /// An SSA value of one function.
    pub(crate) Local "local";
    /// A variable of the host, in one function.
    pub(crate) Binding "binding";
}

impl From<Builtin> for ClassId {
    fn from(builtin: Builtin) -> Self {
        Self(builtin.id())
    }
}

impl ClassId {
    pub(crate) fn builtin(self) -> Option<Builtin> {
        Builtin::ALL.get(self.0 as usize).copied()
    }
}

impl ConstId {
    /// `#f`.
    pub const FALSE: Self = Self(0);
    /// `#t`.
    pub const TRUE: Self = Self(1);
    /// The marker of a slot, variable or keyword parameter that has no value.
    pub const UNBOUND: Self = Self(2);
    /// The shared empty vector.
    pub const EMPTY_VECTOR: Self = Self(3);
    pub(crate) const UNDEFINED: Self = Self(4);
}

impl Place {
    /// No place in particular.
    pub const UNKNOWN: Self = Self(0);
}

impl SlotId {
    /// The elements of a vector.
    pub const VECTOR_ELEMENT: Self = Self(0);
    /// The bytes of a string.
    pub const STRING_BYTE: Self = Self(1);
}
