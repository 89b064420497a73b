//! Signatures, and what is known about a call.

use super::{Region, Symbol, Type};
use cranelift_entity::entity_impl;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SignatureId(u32);
entity_impl!(SignatureId);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub convention: Convention,
    pub parameters: Vec<Parameter>,
    pub results: Vec<Parameter>,
    pub is_variadic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Convention {
    C,
    /// That of entries, and of whatever else makes or receives tail calls. To LLVM it is C's.
    Tail,
    /// Whatever the code generator finds quickest. All callers are in the module.
    Fast,
    /// The callee saves most registers, so that a slow path costs its fast path no spills.
    PreserveMost,
}

/// A parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Parameter {
    pub ty: Type,
    /// How many values it takes. Several stay together, as the ARM conventions require of a struct.
    pub count: u32,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Plain,
    /// It travels in a register that callees save, so passing it on is free.
    Pinned,
    /// A narrow integer that fills its register.
    Extended(Extension),
    /// The address of room for a result of this many bytes.
    StructResult(u32),
    /// The address of bytes that are copied to the stack.
    StructCopy {
        bytes: u32,
        alignment: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extension {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallId(u32);
entity_impl!(CallId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub callee: Callee,
    /// A C function need not have been declared with this one.
    pub signature: SignatureId,
    pub effects: Effects,
    /// What a backtrace finds for the return address. The caller then keeps its frame, unless the
    /// site says that it is a tail call.
    pub site: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callee {
    Direct(Symbol),
    /// The first operand is its address.
    Indirect,
}

/// The most that a call can do. A code generator relies on each of these to the letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effects {
    /// Returns, and touches no memory but `errno`.
    Errno,
    /// Returns, and writes no memory.
    Reads,
    /// Writes only memory that no generated code can reach.
    Caches,
    /// Touches only this region, and memory that no generated code uses. It has no result.
    Within(Region),
    /// Anything but a collection.
    Writes,
    /// Anything.
    Collects,
    /// Anything but return.
    Ends,
}

impl Signature {
    /// One of the C convention, whose parameters and results are all plain.
    pub fn new(
        parameters: impl IntoIterator<Item = impl Into<Parameter>>,
        results: impl IntoIterator<Item = impl Into<Parameter>>,
    ) -> Self {
        Self {
            convention: Convention::C,
            parameters: parameters.into_iter().map(Into::into).collect(),
            results: results.into_iter().map(Into::into).collect(),
            is_variadic: false,
        }
    }

    /// The same in the C convention, with nothing pinned.
    pub fn for_any_generator(&self) -> Self {
        Self::new(self.parameter_types(), self.result_types())
    }

    pub fn parameter_types(&self) -> impl Iterator<Item = Type> {
        self.parameters.iter().flat_map(Parameter::types)
    }

    pub fn result_types(&self) -> impl Iterator<Item = Type> {
        self.results.iter().flat_map(Parameter::types)
    }
}

impl Parameter {
    pub fn new(ty: impl Into<Type>, purpose: Purpose) -> Self {
        Self { ty: ty.into(), count: 1, purpose }
    }

    fn types(&self) -> impl Iterator<Item = Type> {
        std::iter::repeat_n(self.ty, self.count as usize)
    }
}

impl<T: Into<Type>> From<T> for Parameter {
    fn from(ty: T) -> Self {
        Self::new(ty, Purpose::Plain)
    }
}
