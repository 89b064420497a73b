//! Type inference over the whole program.
//!
//! A type is a set of *abstract objects*, which partition all objects. [`flow`] types one body from
//! the [`Facts`] about everything else; [`solve`] repeats that until the facts stop growing.

mod calls;
mod candidates;
mod changes;
mod facts;
mod flow;
mod generics;
mod heap;
mod lattice;
mod parts;
mod queue;
mod sets;
mod shared;
mod solve;
mod universe;

pub(super) use facts::{Facts, Key};
pub(super) use flow::{Position, Typing};
pub(super) use lattice::{Many, Ty};
pub(super) use sets::Set;
pub(super) use solve::infer;
pub(super) use universe::{AbstractObject, Universe};

use crate::ir::{Hierarchy, Module};

/// The facts, with the module that they are about.
pub(super) struct Analysis<'a> {
    pub module: &'a Module,
    pub hierarchy: &'a Hierarchy,
    pub facts: &'a mut Facts,
}
