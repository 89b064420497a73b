//! From a module to files, programs and code in memory.

pub(crate) mod compile;
pub(crate) mod emit;
pub(crate) mod jit;
pub(crate) mod link;
mod run;

pub use compile::{Compilation, Emit};
pub use jit::{Handle, HostFunction, Jit, JitFunction, JitSignature, JitType};
pub use run::Program;
