//! The intermediate representation: SSA with block parameters, independent of word size.

mod bits;
mod body;
mod c_type;
mod constant;
mod define;
mod effects;
mod entities;
mod hierarchy;
mod instruction;
mod interface;
mod methods;
mod module;
mod ownership;
mod packing;
mod resident;
mod row;
mod shape;
mod signature;
mod ssa;
mod substitution;
mod subtypes;
mod table;

pub(crate) use crate::cfg::{Block, Cfg, Visit};
pub(crate) use body::{BindingData, BlockData, Body, Tracked};
pub(crate) use c_type::{CType, MAX_STRUCT_DEPTH};
pub use constant::{Constant, Elements};
pub(crate) use effects::{Effects, Subject};
pub(crate) use entities::{Binding, Local};
pub use entities::{
    ClassId, ConstId, FileId, FuncId, GenericId, GlobalId, ObjectId, Place, SlotId, VarId,
};
pub(crate) use hierarchy::{ConstantTypes, Hierarchy};
pub(crate) use instruction::{
    Edge, Hints, Inst, Locals, Operand, Operands, Provenance, Terminator, TerminatorKind,
};
pub(crate) use interface::{Counted, Counts, Interface, Open, Startup};
pub(crate) use module::{
    Class, Definition, Function, Generic, Global, Linkage, Module, Object, PlaceData, Slot,
    SourceFile, Variable, display_name,
};
pub(crate) use ownership::Id;
pub(crate) use packing::{Packing, Packings};
pub(crate) use resident::{Alarm, Resident, Way, frame};
pub(crate) use row::{Constructor, Immediate, Typed};
pub(crate) use shape::{Further, Shape, Yields};
pub use signature::{Keywords, Narrow, Parameter, Results, Signature, Type};
pub(crate) use ssa::Promotion;
pub(crate) use substitution::Substitution;
pub(crate) use table::Op;
