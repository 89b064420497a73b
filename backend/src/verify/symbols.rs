//! The names that C sees. All other names are mangled, and may be anything.

use super::{Check, require};
use crate::{ir::Linkage, print::Global};
use rustc_hash::FxHashSet;
use std::sync::LazyLock;

/// The prefixes that are taken, and by whom.
const RESERVED: &[(&str, &str)] = &[("mw_", "the runtime"), ("llvm.", "LLVM"), (".", "sections")];

/// What the runtime takes from the C library, and what LLVM may call for any copy or comparison.
const NEEDED: &str = "_Unwind_Resume __cxa_atexit __cxa_finalize __errno_location _exit abort atexit \
    backtrace bcmp calloc clock_gettime dl_iterate_phdr dladdr dlopen exit faccessat fclose ferror \
    fflush fopen fputc fread free freelocale fwrite getauxval getenv getpid getrlimit gettid madvise \
    malloc memcmp memcpy memmove memset mincore mmap mprotect munmap newlocale poll posix_memalign \
    pthread_attr_destroy pthread_attr_getstack pthread_create pthread_detach \
    pthread_getattr_np pthread_getspecific pthread_join pthread_key_create pthread_key_delete \
    pthread_self pthread_setspecific pthread_sigmask realloc \
    sched_getaffinity sem_init sem_post sem_trywait snprintf stderr stdout strlen strtod syscall sysconf uselocale";

/// How the names start of what LLVM calls for arithmetic that a processor lacks.
const ARITHMETIC: &str = "__aeabi_ __ashl __ashr __clz __ctz __div __fix __float __lshr __mod __mul __popcount __udiv __umod";

/// Whether `name` always means the C library's, unless the host itself declares it.
pub(crate) fn is_library_name(name: &str) -> bool {
    static NAMES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| NEEDED.split_whitespace().collect());
    NAMES.contains(name)
        || (is_helper(name) && ARITHMETIC.split_whitespace().any(|start| name.starts_with(start)))
}

/// libgcc ends such a name with the machine mode of its operands, and perhaps their number.
fn is_helper(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    name.starts_with("__aeabi_")
        || ["si", "di", "ti", "sf", "df"].iter().any(|it| stem.ends_with(it))
}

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
        linkage == Linkage::Extern || !is_library_name(name),
        Duplicate,
        "`{shown}` cannot be exported: it would replace the C library's, which the runtime uses"
    );
    Ok(())
}
