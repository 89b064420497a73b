//! The file in which profilers look for the names of code in memory.

use super::linker::Linked;
use crate::Error;
use std::{fs::File, io::Write, os::unix::fs::OpenOptionsExt, path::PathBuf, process};

pub(super) fn append(linked: &Linked, suffix: &str) -> Result<(), Error> {
    let line = |(name, address, size)| format!("{address:x} {size:x} {name}{suffix}\n");
    let lines = String::from_iter(linked.functions().map(line));
    // `perf` looks nowhere else. Anyone can write to that folder, so a link there is not followed.
    let path = PathBuf::from(format!("/tmp/perf-{}.map", process::id()));
    let file = File::options().create(true).append(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(Error::writing(&path))
}
