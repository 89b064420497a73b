//! From a module to files, programs and code in memory.

mod codegen;
#[cfg(feature = "command")]
pub mod command;
mod compilation;
mod header;
mod inputs;
mod jit;
mod launch;
mod link;
mod options;
mod output;
mod processor;
mod program;
mod runtime;
mod symbols;
mod target;
mod toolchain;
mod units;

pub use compilation::{Compilation, Emit};
pub use jit::{Handle, HostFunction, Jit, JitFunction, JitSignature, JitType};
pub use options::{Level, Link, Options};
pub(crate) use processor::Processor;
pub use program::Program;
pub use target::{Architecture, System, Target};
