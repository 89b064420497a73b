//! The passes between a verified module and the lowering.

mod annotate;
mod canonical;
mod global;
mod heat;
mod local;
mod outline;
mod pipeline;
mod program;
mod simplify;
mod types;
mod unbox;
mod writer;

pub(crate) use canonical::declared_results::check_results;
pub(crate) use local::simplify_cfg::renumber_blocks;
pub(crate) use pipeline::prepare;
pub(crate) use writer::Writer;

use crate::{
    ClassId, SourcePlace, WordSize,
    ir::{Hierarchy, Module},
};
use cranelift_entity::EntitySet;

/// How to prepare a module.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub word: WordSize,
    /// Whether the optional passes run.
    pub optimise: bool,
    /// Whether masks stay, and cleanups get them.
    pub interruptible: bool,
    /// Whether threads share the heap even if the code starts none.
    pub shared_heap: bool,
    pub debug_info: bool,
    /// Whether the verifier runs after each pass.
    pub verify_each: bool,
    /// The pass after which to keep a copy of the module's text.
    pub dump_after: Option<String>,
    pub remarks: bool,
}

/// Something that the optimiser could not do, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// What and why.
    pub message: String,
    /// Where in the host's source it is thought to cost most. This is never in a
    /// [library](crate::Module::mark_as_library).
    pub place: Option<SourcePlace>,
    /// The other calls that lead to the same cause.
    pub other_places: Vec<SourcePlace>,
}

/// A module that is ready for the lowering.
///
/// Only functions that can run have bodies, and every block of a body is reachable. No primitive
/// stands for an instruction, every `Call` is trusted, and no result has a declared type. The
/// results of a `TailCall` are those of its function, or its function returns any number of
/// objects. No function tail-calls itself directly. A generic function lists only the methods
/// that can apply.
pub(crate) struct Prepared {
    pub module: Module,
    pub hierarchy: Hierarchy,
    /// The classes that the code and its constants make direct instances of.
    pub instantiated: EntitySet<ClassId>,
    /// Whether the program can make classes, or instances of classes that it does not name.
    pub extends_classes: bool,
    /// Whether several threads may run it.
    pub is_threaded: bool,
    pub dumps: Vec<String>,
    pub remarks: Vec<Remark>,
}
