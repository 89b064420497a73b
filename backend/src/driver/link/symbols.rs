//! What an object gives and takes.

use crate::Error;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashSet;

#[derive(Debug, Default)]
pub(in crate::driver) struct Symbols {
    pub defined: Vec<String>,
    /// What it refers to and cannot do without.
    pub used: Vec<String>,
    pub used_if_defined: Vec<String>,
    /// Whether it has constructors, exit handlers or thread-local data.
    pub needs_own_process: bool,
}

pub(in crate::driver) fn read(name: &str, bytes: &[u8]) -> Result<Symbols, Error> {
    let file = parse(name, bytes)?;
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

fn parse<'a>(name: &str, bytes: &'a [u8]) -> Result<object::File<'a>, Error> {
    object::File::parse(bytes)
        .map_err(|error| Error::Tool { action: format!("read {name}"), output: error.to_string() })
}

/// Takes `prefix` off the symbols of an ELF object that are then among `names`.
pub(in crate::driver) fn strip_prefix(
    bytes: &mut [u8],
    prefix: &str,
    names: &FxHashSet<String>,
) -> Result<(), Error> {
    let (file, mut entries) = (parse("the module", bytes)?, Vec::new());
    let Some((table, _)) = file.section_by_name(".symtab").and_then(|it| it.file_range()) else {
        return Ok(());
    };
    for symbol in file.symbols() {
        let name = symbol.name().ok().and_then(|name| name.strip_prefix(prefix));
        let Some(name) = name.filter(|&name| names.contains(name)) else { continue };
        if file.symbol_by_name(name).is_some() {
            return Err(Error::NeedsLinking(format!("C that replaces `{name}`")));
        }
        entries.push(table as usize + symbol.index().0 * if file.is_64() { 24 } else { 16 });
    }
    // An entry starts with the offset of its name.
    for offset in entries {
        let field = bytes[offset..].first_chunk_mut().expect("the entry has been read");
        *field = (u32::from_le_bytes(*field) + prefix.len() as u32).to_le_bytes();
    }
    Ok(())
}
