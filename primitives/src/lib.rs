//! The table of primitives: one descriptor and one template each, with no need for LLVM.

mod descriptor;
pub mod emitter;
mod families;
mod table;

pub use descriptor::{Attributes, Descriptor, Implementation, Instruction, Kind, Role, Template};
pub use milkwood_runtime::{
    abi::Cause,
    model::{Builtin, WordSize},
};
pub use table::{DuplicatePrimitive, PrimitiveId, Table};
