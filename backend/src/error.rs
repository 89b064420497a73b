//! What can go wrong.

use crate::{Diagnostic, Target};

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
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(vec![diagnostic])
    }
}
