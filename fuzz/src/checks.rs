//! What must hold for any module.

use milkwood::{Emit, Error, Level, Module, Options, Target};
use object::{Object, ObjectSymbol};
use std::num::NonZeroUsize;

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
    if accepted(module.verify()).is_some() {
        let text = module.to_string();
        let again = Module::parse("printed.mw", &text).and_then(|module| module.verify());
        again.unwrap_or_else(|error| panic!("{error}\n{text}"));
    }
}

/// The divisors share no factor, so that every combination comes up.
pub fn options_for(length: usize) -> Options {
    let targets = [&Target::RUNNABLE[..], &Target::OBJECTS_ONLY].concat();
    let level = [Level::O0, Level::O1, Level::O2, Level::O2][length % 4];
    Options {
        separate: length.is_multiple_of(5),
        debug_info: length.is_multiple_of(7),
        remarks: true,
        threads: Some(NonZeroUsize::MIN),
        verify_each: true,
        ..Options::new(targets[length % targets.len()], level)
    }
}

/// A verified module becomes an object.
pub fn check_compiling(module: &Module, options: &Options) {
    let Options { target, level, separate, debug_info, .. } = options;
    let job = format!("{target}, {level:?}, separate: {separate}, debug_info: {debug_info}");
    trace(&job);
    let outcome = module.compile(options).and_then(|compilation| {
        compilation.emit(Emit::Ir)?;
        compilation.emit(Emit::Header)?;
        compilation.emit(Emit::Object)
    });
    match &outcome {
        Ok(_) => trace("compiled"),
        Err(error) => trace(&format!("refused: {error}")),
    }
    if let Some(object) = accepted(outcome) {
        check_symbols(&object);
    }
}

/// An ELF object leaves none of the compiler's own names to the linker.
fn check_symbols(bytes: &[u8]) {
    if bytes.starts_with(&object::elf::ELFMAG) {
        let file = object::File::parse(bytes).unwrap();
        for symbol in file.symbols().filter(|symbol| symbol.is_undefined()) {
            let name = String::from_utf8_lossy(symbol.name_bytes().unwrap());
            assert!(!name.starts_with("mw."), "nothing defines {name}");
        }
    }
}

fn trace(event: &str) {
    if std::env::var_os("PRINT_OUTCOME").is_some() {
        eprintln!("{event}");
    }
}
