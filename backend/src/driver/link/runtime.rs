//! The copies of the runtime that the build script made.

use crate::{Error, Target};
use milkwood_runtime::abi::ENTER;

include!("rust_targets.rs");

/// In the order of `RUST_TARGETS`; empty where Rust had no library for the target.
static OBJECTS: [&[u8]; RUST_TARGETS.len()] = include!(concat!(env!("OUT_DIR"), "/runtimes.rs"));

/// `milkwood.h`.
pub(in crate::driver) const HEADER: &str =
    include_str!(concat!(env!("MILKWOOD_RUNTIME_SOURCE"), "/include/milkwood.h"));

/// What the name of every function of the runtime starts with.
pub(in crate::driver) const PREFIX: &str = "mw_";

/// Refuses an object that was made for another version of the runtime. A linker would too, unless
/// it is making a library.
pub(in crate::driver) fn check_version(object: &str, used: &[String]) -> Result<(), Error> {
    let stem = ENTER.trim_end_matches(|c: char| c.is_ascii_digit());
    let other = used.iter().find(|name| name.starts_with(stem) && *name != ENTER);
    other.map_or(Ok(()), |name| Err(other_version(object, &format!("`{name}`"))))
}

pub(in crate::driver) fn other_version(file: &str, needed: &str) -> Error {
    Error::Unsupported(format!(
        "{file} was made for another version of the runtime: it needs {needed}, but this one has \
         `{ENTER}`; compile it again"
    ))
}

/// The runtime for a runnable target, as one object.
pub(in crate::driver) fn object(target: Target) -> Result<&'static [u8], Error> {
    let index = RUST_TARGETS.iter().position(|&(name, _)| name == target.name());
    let index = index.ok_or(Error::ObjectsOnly(target))?;
    if OBJECTS[index].is_empty() {
        return Err(Error::Missing {
            what: format!("the runtime for {target}"),
            remedy: format!(
                "run `rustup target add {}` and build the compiler again, without \
                 MILKWOOD_RUNTIME_TARGETS",
                RUST_TARGETS[index].1
            ),
        });
    }
    Ok(OBJECTS[index])
}
