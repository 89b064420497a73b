//! The harness of the end-to-end tests: it runs a module on every target and in the JIT, and
//! judges the file tests that `docs/ir.md` describes.

mod file;
mod process;
mod runner;

pub use file::FileTest;
pub use process::{Outcome, Setup, limit_stack};
pub use runner::{Runnable, Runner, Source};

use milkwood::Level;

/// Both levels of optimisation.
pub const LEVELS: [Level; 2] = [Level::O0, Level::O2];
