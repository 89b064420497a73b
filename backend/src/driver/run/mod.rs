//! Running linked programs as processes of their own.

mod launch;
mod program;

pub use program::Program;
