//! Mistakes in a module, with their places.

use std::{fmt, sync::Arc};

/// The kind of a mistake in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// The text cannot be read.
    Syntax,
    /// A name or value is not defined where it is used.
    Undefined,
    /// A name is defined twice.
    Duplicate,
    /// An operand has the wrong type, or there are too few or too many.
    Type,
    /// The parts do not fit together, as with a block that has no end.
    Structure,
    /// A literal or size is beyond the target or a stated limit.
    Limit,
    /// milkwood does not offer this.
    Unsupported,
}

/// A position in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePlace {
    /// The file's name.
    pub file: Arc<str>,
    /// The whole file, if it is at hand to quote.
    pub text: Option<Arc<str>>,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
}

/// One mistake. It displays with its place and a quoted line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Its kind.
    pub problem: Problem,
    /// What is wrong.
    pub message: String,
    /// Where, if that is known.
    pub place: Option<SourcePlace>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{}:{}:{}: ", place.file, place.line, place.column)?;
        }
        write!(f, "error: {}", self.message)
    }
}
