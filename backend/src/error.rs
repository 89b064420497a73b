//! What can go wrong.

use crate::{Cause, Diagnostic, Target};
use std::{
    io,
    path::{Path, PathBuf},
};

/// Any failure of the back end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module or its text is wrong.
    #[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
    Invalid(Vec<Diagnostic>),
    /// The triple is none of milkwood's targets.
    #[error(
        "unknown target `{0}`\nprograms and objects: {runnable}\nobjects only: {others}",
        runnable = Target::RUNNABLE.map(Target::name).join(", "),
        others = Target::OBJECTS_ONLY.map(Target::name).join(", ")
    )]
    UnknownTarget(String),
    /// The target's code can be neither linked nor run.
    #[error("milkwood makes only objects for {0}; link them with that system's own tools")]
    ObjectsOnly(Target),
    /// milkwood does not do what was asked.
    #[error("{0}")]
    Unsupported(String),
    /// A tool or library is not installed.
    #[error("cannot find {what}: {remedy}")]
    Missing {
        /// What is needed.
        what: String,
        /// How to get it.
        remedy: String,
    },
    /// Nothing defines these C names, which the code uses.
    #[error("undefined symbol: `{}`", .0.join("`, `"))]
    Undefined(Vec<String>),
    /// clang or a linker refused its input.
    #[error("cannot {action}:\n{output}")]
    Tool {
        /// What it was asked to do.
        action: String,
        /// What it said.
        output: String,
    },
    /// A file cannot be used.
    #[error("cannot {action} {}: {reason}", path.display())]
    File {
        /// `read`, `write` or `run`.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the system said.
        reason: io::Error,
    },
    /// The JIT cannot load this, though a linked program could have it.
    #[error("the JIT cannot load {0}; link a program instead")]
    NeedsLinking(String),
    /// The two sides of a call into or out of the JIT disagree about types.
    #[error("{0}")]
    Mismatch(String),
    /// Code in the JIT signalled an error that nothing handled.
    #[error("{}", message.strip_prefix("error: ").unwrap_or(message))]
    Unhandled {
        /// Why it signalled.
        cause: Cause,
        /// What a program would have printed.
        message: String,
    },
    /// The verifier or LLVM refused what milkwood made, which is a bug in milkwood.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        Self::file("read", path)
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        Self::file("write", path)
    }

    pub(crate) fn running(path: &Path) -> impl Fn(io::Error) -> Self {
        Self::file("run", path)
    }

    fn file(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |reason| Self::File { action, path: path.into(), reason }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(vec![diagnostic])
    }
}

impl From<milkwood_runtime::Failure> for Error {
    fn from(milkwood_runtime::Failure { cause, message }: milkwood_runtime::Failure) -> Self {
        Self::Unhandled { cause, message }
    }
}
