//! From a module to files, programs and code in memory.

mod machine;
mod options;
mod target;

pub use options::{Level, Link, Options};
pub use target::{Architecture, System, Target};
