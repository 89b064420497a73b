//! The primitives of Open Dylan that milkwood does not have, and why.

use std::fmt;

/// Why a primitive that Open Dylan has is missing from the table. It prints as a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// It is tied to Open Dylan's runtime, and this does its job here.
    Replaced(&'static str),
    /// It is not offered, for this reason.
    Dropped(&'static str),
}

impl Unavailable {
    /// Why there is no primitive called `name`, if that is one of Open Dylan's.
    pub fn named(name: &str) -> Option<Self> {
        let group = GROUPS.iter().find(|(_, names)| names.split(' ').any(|other| other == name));
        group.map(|&(reason, _)| reason)
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Replaced(by) => write!(f, "it belongs to Open Dylan's runtime; use {by}"),
            Self::Dropped(reason) => f.write_str(reason),
        }
    }
}

const GROUPS: &[(Unavailable, &str)] = &[
    (
        Unavailable::Dropped("float arithmetic never traps"),
        "reset-float-environment dylan-float-divide-by-0-error dylan-float-invalid-error \
         dylan-float-overflow-error dylan-float-underflow-error",
    ),
    (Unavailable::Replaced("`make-vector` and `replace!`"), "grow-vector"),
    (Unavailable::Replaced("symbol constants"), "symbol-fixup"),
    (
        Unavailable::Replaced("`new`, `make-vector`, `make-string` and `allocate-instance`"),
        "object-allocate-filled byte-allocate-filled double-byte-allocate-filled \
         word-allocate-filled single-float-allocate-filled double-float-allocate-filled \
         byte-allocate-leaf-filled byte-allocate-leaf-filled-terminated \
         byte-allocate-filled-terminated alloc-leaf alloc-leaf-r alloc-leaf-rf alloc-leaf-rbf \
         alloc-leaf-rhf alloc-leaf-rwf alloc-leaf-rsff alloc-leaf-rdff alloc-leaf-rbfz \
         alloc-leaf-s-r alloc-leaf-s-rbf alloc-leaf-s-rbfz alloc alloc-s1 alloc-s2 alloc-s \
         alloc-rf alloc-s-rf alloc-s-rbf alloc-s-rhf alloc-s-rwf alloc-s-rsff alloc-s-rdff copy \
         copy-r",
    ),
    (Unavailable::Replaced("class definitions and `make-class`"), "allocate-wrapper"),
    (Unavailable::Replaced("`untraced-allocate`"), "dylan--malloc--misc"),
    (Unavailable::Replaced("`manual-allocate`"), "mps--malloc"),
    (Unavailable::Replaced("`manual-free`"), "mps--free"),
    (
        Unavailable::Replaced("captured variables"),
        "make-box make-raw-box make-single-float-box make-double-float-box",
    ),
    (
        Unavailable::Dropped("it serves the MPS collector"),
        "allocate-in-awl-pool allocate-weak-in-awl-pool alloc-exact-awl-s-r alloc-weak-awl-s-r \
         mps-park mps-clamp mps-release mps-collection-stats mps-enable-gc-messages \
         mps-begin-ramp-alloc mps-end-ramp-alloc mps-begin-ramp-alloc-all mps-end-ramp-alloc-all \
         mps-ld-reset mps-ld-add mps-ld-merge mps-ld-isstale",
    ),
    (
        Unavailable::Replaced(
            "`collect-garbage`, `finalise-when-unreachable` and `MILKWOOD_STATS`",
        ),
        "mps-collect mps-committed mps-finalize mps-finalization-queue-first allocation-count \
         initialize-allocation-count",
    ),
    (
        Unavailable::Replaced("call instructions"),
        "function-parameter next-methods-parameter call-dylan-function mep-apply-with-optionals",
    ),
    (
        Unavailable::Replaced("generic functions"),
        "engine-node-apply-with-optionals set-generic-function-entrypoints \
         set-accessor-method-xep callable-as-engine-node? initialize-engine-node \
         initialize-discriminator",
    ),
    (
        Unavailable::Replaced("closures"),
        "make-method-with-signature make-closure make-closure-signature \
         make-closure-with-environment make-closure-with-environment-signature initialize-closure \
         make-keyword-method-with-signature make-keyword-closure make-keyword-closure-signature \
         make-keyword-closure-with-environment make-keyword-closure-with-environment-signature \
         initialize-keyword-closure",
    ),
    (Unavailable::Dropped("`apply` does its work"), "xep-apply mep-apply iep-apply"),
    (Unavailable::Replaced("multiple values"), "mv-extract-rest"),
    (Unavailable::Replaced("blocks and cleanups"), "bef-values nlx"),
    (
        Unavailable::Replaced("`signal`"),
        "dylan-integer-overflow-error dylan-integer-divide-by-0-error",
    ),
    (
        Unavailable::Replaced("thread variables"),
        "register-thread-variable-initializer initialize-thread-variables \
         expand-thread-local-variables dylan-teb",
    ),
    (Unavailable::Replaced("C's `atexit`"), "call-application-exit-functions-internal"),
    (
        Unavailable::Dropped("it serves only Windows"),
        "runtime-module-handle keyboard-interrupt-signaled keyboard-interrupt-signaled-setter \
         keyboard-interrupt-polling keyboard-interrupt-polling-setter \
         keyboard-interrupt-polling-thread keyboard-interrupt-polling-thread-setter",
    ),
    (
        Unavailable::Dropped("it serves Open Dylan's IDE"),
        "inside-debugger? invoke-debugger debug-message set-class-breakpoint \
         clear-class-breakpoint display-class-breakpoints class-allocation-break \
         begin-heap-alloc-stats end-heap-alloc-stats",
    ),
];
