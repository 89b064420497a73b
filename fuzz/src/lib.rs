//! What must hold for any input, and ways to make inputs that get far.

mod mutate;
mod script;

pub use mutate::mutate_words;
pub use script::build;

use milkwood::{Emit, Error, Level, Module, Options, Target};

/// The result, unless the input was refused with diagnostics. Any other error is a fault.
pub fn accepted<T>(outcome: Result<T, Error>) -> Option<T> {
    match outcome {
        Ok(result) => Some(result),
        Err(error @ Error::Invalid(_)) => {
            assert!(!error.to_string().is_empty());
            None
        }
        Err(other) => panic!("{other}"),
    }
}

/// A verified module prints as text that reads back and verifies.
pub fn check_printing(module: &Module) {
    let text = module.to_string();
    if accepted(module.verify()).is_some() {
        let again = Module::parse("printed.mw", &text).and_then(|module| module.verify());
        again.unwrap_or_else(|error| panic!("{error}\n{text}"));
    }
}

/// A verified module becomes an object. `choice` picks the target and the options.
pub fn check_compiling(module: &Module, choice: usize) {
    let target = Target::RUNNABLE[choice % Target::RUNNABLE.len()];
    let level = if choice % 3 == 0 { Level::O0 } else { Level::O2 };
    let debug_info = choice % 7 == 0;
    let options = Options { verify_each: true, debug_info, ..Options::new(target, level) };
    if let Some(compilation) = accepted(module.compile(&options)) {
        for form in [Emit::Ir, Emit::Header, Emit::Object] {
            compilation.emit(form).unwrap_or_else(|error| panic!("{target}, {level:?}: {error}"));
        }
    }
}
