//! What an object gives and takes.

use crate::Error;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

#[derive(Debug, Default)]
pub(super) struct Symbols {
    pub defined: Vec<String>,
    /// What it refers to and cannot do without.
    pub used: Vec<String>,
    pub used_if_defined: Vec<String>,
    /// Whether it has constructors, exit handlers or thread-local data.
    pub needs_own_process: bool,
}

pub(super) fn read(name: &str, bytes: &[u8]) -> Result<Symbols, Error> {
    let file = object::File::parse(bytes).map_err(|error| Error::Tool {
        action: format!("read {name}"),
        output: error.to_string(),
    })?;
    let mut symbols = Symbols::default();
    for symbol in file.symbols() {
        let name = String::from_utf8_lossy(symbol.name_bytes().unwrap_or_default());
        symbols.needs_own_process |= symbol.kind() == SymbolKind::Tls
            || (symbol.is_undefined() && ["atexit", "at_quick_exit", "on_exit"].contains(&&*name));
        let list = match (symbol.is_global(), symbol.is_undefined(), symbol.is_weak()) {
            (false, ..) => continue,
            (_, true, true) => &mut symbols.used_if_defined,
            (_, true, false) => &mut symbols.used,
            (_, false, _) => &mut symbols.defined,
        };
        list.push(name.into_owned());
    }
    symbols.needs_own_process |= file.sections().any(|section| {
        let name = section.name().unwrap_or_default();
        name.starts_with(".init_array") || name.starts_with(".fini_array")
    });
    Ok(symbols)
}
