//! What must hold for any input, and ways to make inputs that get far.

mod checks;
mod mutate;
mod script;
mod words;

pub use checks::{accepted, check_compiling, check_printing, options_for};
pub use mutate::Mutator;
pub use script::build;
pub use words::{UNUSUAL_DYLAN, UNUSUAL_IR};
