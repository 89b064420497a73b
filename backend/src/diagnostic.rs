//! Mistakes in a module, with their places.

use codespan_reporting::{
    diagnostic::{self as report, Label},
    files::{self, Files},
    term,
};
use std::{fmt, ops::Range, sync::Arc};

/// Reading and verifying stop after this many mistakes.
pub(crate) const MAX_DIAGNOSTICS: usize = 20;
/// How many characters of a line are quoted on either side of the place.
const CONTEXT: usize = 120;

/// Stands for the bytes of a source file that are not UTF-8.
pub(crate) const UNDECODABLE: char = '\u{ffff}';

/// A source file as its places count it: without a byte-order mark, and with `\n` for every kind
/// of line break.
pub fn plain_text(text: &str) -> String {
    text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n")
}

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
        write!(f, "error: {}", self.message)?;
        match self.place.as_ref().and_then(Excerpt::of) {
            Some(excerpt) => excerpt.fmt(f),
            None => Ok(()),
        }
    }
}

/// The part of a line that is quoted.
struct Excerpt {
    line: u32,
    text: String,
    marked: Range<usize>,
}

impl Excerpt {
    fn of(place: &SourcePlace) -> Option<Self> {
        let text = plain_text(place.text.as_deref()?);
        let line = text.lines().nth(place.line.checked_sub(1)? as usize)?;
        let column = place.column.saturating_sub(1) as usize;
        // A control character could move the terminal's cursor.
        let printable = |c: char| if c.is_control() && c != '\t' { '\u{fffd}' } else { c };
        let mut characters = line.chars().skip(column.saturating_sub(CONTEXT)).map(printable);
        let mut text: String = characters.by_ref().take(column.min(CONTEXT)).collect();
        let start = text.len();
        text.extend(characters.take(CONTEXT));
        Some(Self { line: place.line, text, marked: start..start })
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report =
            report::Diagnostic::error().with_label(Label::primary((), self.marked.clone()));
        let config = term::Config { chars: term::Chars::ascii(), ..term::Config::default() };
        let rendered = term::emit_into_string(&config, self, &report).map_err(|_| fmt::Error)?;
        // Its heading and place are already there, on one line as editors expect them.
        rendered.trim_end().lines().skip(3).try_for_each(|line| write!(f, "\n{line}"))
    }
}

impl<'a> Files<'a> for Excerpt {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok("")
    }

    fn source(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(&self.text)
    }

    fn line_index(&'a self, (): (), _: usize) -> Result<usize, files::Error> {
        Ok(0)
    }

    fn line_number(&'a self, (): (), _: usize) -> Result<usize, files::Error> {
        Ok(self.line as usize)
    }

    fn line_range(&'a self, (): (), line: usize) -> Result<Range<usize>, files::Error> {
        match line {
            0 => Ok(0..self.text.len()),
            given => Err(files::Error::LineTooLarge { given, max: 0 }),
        }
    }
}
