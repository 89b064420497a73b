//! A compiler back end for dynamic languages.
//!
//! A host compiler describes its program to a [`Module`]. milkwood supplies tagged values, closures,
//! multiple values, multiple dispatch, exits, a collector, an optimiser that understands all of
//! these, and native code for 32- and 64-bit targets, in files or in memory.
//!
//! ```
//! use milkwood::{Jit, Module, Options, Signature, Type::Word};
//!
//! let mut module = Module::new();
//! let square = module.export("square", Signature::new([Word], [Word]));
//! module.define(square, |b, n| b.op("machine-word-multiply-signal-overflow", &[n[0], n[0]]));
//!
//! let jit = Jit::new();
//! jit.load(&module.compile(&Options::default())?)?;
//! let square = jit.function::<fn(isize) -> isize>("square")?;
//! // SAFETY: the module uses no unchecked primitive and no C function.
//! unsafe {
//!     assert_eq!(square.call(12)?, 144);
//!     assert!(square.call(isize::MAX).is_err());
//! }
//! # Ok::<(), milkwood::Error>(())
//! ```
//!
//! | To | Start at |
//! | --- | --- |
//! | Declare functions, classes and data | [`Module`], [`Signature`], [`Constant`] |
//! | Write the bodies | [`Module::define`], [`Builder`], [`Value`] |
//! | Read the text form instead | [`Module::parse`] |
//! | Find a primitive, or add one | [`primitives`] |
//! | Make objects, libraries and programs | [`Module::compile`], [`Options`], [`Emit`] |
//! | Run code in this process | [`Jit`] |
//! | Grow a running program, as a REPL does | [`Session`] |
//! | Report mistakes | [`Error`], [`Diagnostic`], [`Module::mistake`] |
//!
//! | Cargo feature | Meaning |
//! | --- | --- |
//! | `command` | The module `command`, which gives a host's own command `run`, `build` and `check` |
//! | `llvm22` (default), `llvm21`, `llvm20`, `llvm19` | The LLVM to link with; choose at most one. With none the crate is pure Rust, and Cranelift makes the code of every level, for 64-bit Linux |

#![warn(missing_docs)]
#![cfg_attr(not(feature = "llvm"), allow(dead_code, reason = "only LLVM reads all of the low IR"))]

mod builder;
mod cfg;
mod codegen;
#[cfg(feature = "command")]
pub mod command;
mod diagnostic;
mod driver;
mod error;
mod ir;
mod low;
mod lower;
mod optimise;
mod options;
mod print;
mod session;
mod target;
mod text;
mod threads;
mod tiers;
mod verify;

pub use builder::{Builder, Callee, Label, Location, Merge, Module, Value, Variable};
pub use diagnostic::{Diagnostic, Problem, SourcePlace, plain_text};
pub use driver::{
    Compilation, Emit, Handle, HostFunction, Jit, JitFunction, JitSignature, JitType, Program,
};
pub use error::Error;
pub use ir::{
    ClassId, ConstId, Constant, Elements, FileId, FuncId, GenericId, GlobalId, Keywords, Narrow,
    ObjectId, Parameter, Place, Results, Signature, SlotId, Type, VarId,
};
pub use milkwood_primitives as primitives;
pub use milkwood_runtime::{
    Interrupter,
    abi::Cause,
    model::{Builtin, Representation, WordSize},
};
pub use optimise::Remark;
pub use options::{Level, Link, Options};
pub use session::Session;
pub use target::{Architecture, System, Target};
pub use threads::with_stack;

/// A size from which code is treated as large. A fuzzer's inputs are small, and must reach it too.
const fn threshold(size: usize) -> usize {
    if cfg!(fuzzing) { size.div_ceil(64) } else { size }
}
