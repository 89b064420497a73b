//! The names that C sees. All other names are mangled, and may be anything.

use super::{Check, require};
use crate::{ir::Linkage, text::Global};

/// The prefixes that are taken, and by whom.
const RESERVED: &[(&str, &str)] = &[("mw_", "the runtime"), ("llvm.", "LLVM"), (".", "sections")];

pub(super) fn check(name: &str, _: Linkage) -> Check {
    let shown = Global(name);
    require!(!name.is_empty(), Unsupported, "a name that C sees cannot be empty");
    // A linker reads what follows `@` as a version.
    require!(
        !name.contains(|c: char| c.is_control() || c == '@'),
        Unsupported,
        "C cannot see `{shown}`: a symbol has no control character and no `@`"
    );
    for (prefix, owner) in RESERVED {
        require!(
            !name.starts_with(prefix),
            Duplicate,
            "C cannot see `{shown}`: names that start with `{prefix}` belong to {owner}"
        );
    }
    Ok(())
}
