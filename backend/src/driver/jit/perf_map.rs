//! The file in which profilers look for the names of code in memory.

use crate::Error;
use crate::codegen::llvm::orc::Addresses;
use object::{Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;
use std::{fs::File, io::Write, os::unix::fs::OpenOptionsExt, path::PathBuf, process};

/// Lists the functions of `objects`, whose global symbols now have these `addresses`.
pub(super) fn append(objects: &[&[u8]], addresses: &Addresses) -> Result<(), Error> {
    let addresses: FxHashMap<_, _> = addresses.iter().map(|(name, at)| (&**name, *at)).collect();
    let mut lines = String::new();
    for file in objects.iter().flat_map(|&bytes| object::File::parse(bytes)) {
        let functions = || file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        // A global symbol gives away where its section is.
        let section_start = |symbol: object::Symbol| {
            let address = *addresses.get(symbol.name().ok()?)? as u64;
            Some((symbol.section_index()?, address - symbol.address()))
        };
        let globals = functions().filter(|symbol| symbol.is_global());
        let sections: FxHashMap<_, _> = globals.filter_map(section_start).collect();
        let line = |symbol: object::Symbol| {
            let start = sections.get(&symbol.section_index()?)? + symbol.address();
            Some(format!("{start:x} {:x} {}\n", symbol.size(), symbol.name().ok()?))
        };
        lines.extend(functions().filter_map(line));
    }
    // `perf` looks nowhere else. Anyone can write to that folder, so a link there is not followed.
    let path = PathBuf::from(format!("/tmp/perf-{}.map", process::id()));
    let file = File::options().create(true).append(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(Error::writing(&path))
}
