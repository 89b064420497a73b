//! From a module to files, programs and code in memory.

#[cfg(feature = "command")]
pub mod command;
mod compile;
mod emit;
mod jit;
mod link;
mod run;

pub use compile::{Compilation, Emit};
pub use jit::{Handle, HostFunction, Jit, JitFunction, JitSignature, JitType};
pub use run::Program;
