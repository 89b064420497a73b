//! What a debugger is told, in DWARF's terms. Each entry refers only to earlier ones.

use super::Symbol;
use cranelift_entity::{PrimaryMap, entity_impl};

#[derive(Default)]
pub(crate) struct Info {
    /// What the files' names are relative to.
    pub folder: String,
    /// The name of the whole compilation.
    pub name: String,
    pub is_optimised: bool,
    pub files: PrimaryMap<File, String>,
    pub types: PrimaryMap<Type, TypeData>,
    pub scopes: PrimaryMap<Scope, ScopeData>,
    pub locations: PrimaryMap<Location, LocationData>,
    pub variables: PrimaryMap<Variable, VariableData>,
    pub globals: Vec<Global>,
}

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) struct $name(u32);
        entity_impl!($name);
    )*};
}

ids!(File, Type, Scope, Location, Variable);

pub(crate) enum TypeData {
    Number {
        name: &'static str,
        bits: u64,
        encoding: Encoding,
    },
    Alias {
        name: &'static str,
        of: Type,
    },
    Pointer(Type),
    Array {
        element: Type,
        length: u64,
    },
    /// Each member has a name, a type and an offset in bits.
    Struct {
        name: String,
        bits: u64,
        members: Vec<(String, Type, u64)>,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Float,
    Signed,
    Unsigned,
}

pub(crate) struct ScopeData {
    pub kind: ScopeKind,
    pub file: File,
    pub line: u32,
}

pub(crate) enum ScopeKind {
    /// An artificial one is the compiler's own.
    Function {
        name: String,
        is_artificial: bool,
    },
    Block {
        parent: Scope,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LocationData {
    pub line: u32,
    pub column: u32,
    pub scope: Scope,
    pub inlined_at: Option<Location>,
}

pub(crate) struct VariableData {
    pub name: String,
    pub ty: Type,
    pub scope: Scope,
    pub file: File,
    pub line: u32,
    /// Its position, from 1, if it is a parameter.
    pub parameter: Option<u32>,
    /// Each step from its home reads an address there, and adds this many bytes.
    pub path: Vec<u32>,
}

pub(crate) struct Global {
    /// Absent if it has no storage, and only its type matters.
    pub symbol: Option<Symbol>,
    pub name: String,
    pub ty: Type,
    pub file: File,
    pub line: u32,
}
