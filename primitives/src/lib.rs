//! The table of primitives: one descriptor and one template each, with no need for LLVM.
//!
//! [`Table::standard`] has those that milkwood comes with, [`primitive!`] declares another, and
//! [`fold`] computes a call of either kind from constants.

#![warn(missing_docs)]

mod declare;
mod descriptor;
pub mod emitter;
mod families;
mod fold;
mod table;
mod unavailable;

pub use descriptor::{
    Attribute, Attributes, Descriptor, Implementation, Instruction, Kind, Role, Template,
};
pub use fold::{Folded, Number, fold};
pub use milkwood_runtime::{
    abi::Cause,
    model::{Builtin, WordSize},
};
pub use table::{DuplicatePrimitive, PrimitiveId, Table};
pub use unavailable::Unavailable;
