//! A compiler back end for dynamic languages.

// Until every part is in place.
#![allow(dead_code, unused_imports)]

mod builder;
mod diagnostic;
mod driver;
mod error;
mod ir;
mod lower;
mod optimise;
mod text;
mod verify;

pub use builder::*;
pub use diagnostic::*;
pub use driver::*;
pub use error::*;
pub use ir::{
    ClassId, ConstId, Constant, Elements, FileId, FuncId, GenericId, GlobalId, Keywords, Module,
    Narrow, ObjectId, Parameter, Place, Results, Signature, SlotId, Type, VarId,
};
pub use milkwood_primitives as primitives;
pub use milkwood_runtime::{
    abi::Cause,
    model::{Builtin, Representation, WordSize},
};
pub use optimise::Remark;
