//! The names that C sees. All other names are mangled, and may be anything.

use super::{Check, require};
use crate::{ir::Linkage, text::Global};

/// The prefixes that are taken, and by whom.
const RESERVED: &[(&str, &str)] = &[("mw_", "the runtime"), ("llvm.", "LLVM"), (".", "sections")];

/// What the runtime takes from the C library, and what LLVM may call for any copy or comparison.
const NEEDED: &str = "_Unwind_Resume _exit abort atexit backtrace bcmp calloc clock_gettime exit ferror \
    fflush fputc free fwrite getauxval getenv getpid getrlimit gettid madvise malloc memcmp \
    memcpy memmove memset mmap munmap poll posix_memalign pthread_attr_destroy \
    pthread_attr_getstack pthread_getattr_np pthread_getspecific pthread_key_create \
    pthread_key_delete pthread_self pthread_setspecific realloc snprintf stderr stdout strlen \
    strtod sysconf";

pub(super) fn check(name: &str, linkage: Linkage) -> Check {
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
    require!(
        linkage == Linkage::Extern || !NEEDED.split_whitespace().any(|needed| needed == name),
        Duplicate,
        "`{shown}` cannot be exported: it would replace the C library's, which the runtime uses"
    );
    Ok(())
}
