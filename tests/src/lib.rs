//! The harness of the end-to-end tests: it runs a module on every target and in the JIT, and
//! judges the file tests that `docs/testing.md` describes.

mod clang;
mod file;
mod process;
mod runner;

pub use clang::CLANG;
pub use file::FileTest;
pub use process::{MAX_SECONDS, Outcome, Setup, limit_stack};
pub use runner::{Runnable, Runner, Source, built_program};

use milkwood::Level;

/// The levels of optimisation.
pub const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

/// The Rust examples of the manual.
#[cfg(doctest)]
#[allow(rustdoc::invalid_codeblock_attributes, reason = "the manual test reads `file=`")]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/primitives.md")]
    struct Primitives;
    #[doc = include_str!("../../docs/embedding.md")]
    struct Embedding;
    #[doc = include_str!("../../docs/jit.md")]
    struct Jit;
    #[doc = include_str!("../../docs/writing-a-host.md")]
    struct WritingAHost;
}
