//! The text form, which `docs/ir.md` describes.
//!
//! Reading goes from tokens (`lexer`) to a tree (`parser`) to a module (`reader`), so that a name
//! can be used before its definition.

mod lexer;
mod numbers;
mod parser;
mod printer;
mod reader;
mod spelling;
mod syntax;

pub(crate) use printer::Printer;
pub(crate) use spelling::{Global, Keyword, LocalName, commas};

use crate::{Error, Module, Problem, plain_text, verify};
use milkwood_primitives::Unavailable;
use std::fmt::{self, Display, Formatter};

/// How deeply constants may nest, in brackets or through the names of other constants.
pub(crate) const MAX_NESTING: usize = 100;

/// A line and a column of the text, both counted from 1.
#[derive(Clone, Copy, Debug)]
struct Position {
    line: u32,
    column: u32,
}

/// Why the text is refused.
#[derive(Debug)]
struct Refusal {
    problem: Problem,
    at: Position,
    message: String,
}

type Outcome<T> = Result<T, Refusal>;

impl Position {
    fn refuse<T>(self, problem: Problem, message: impl Into<String>) -> Outcome<T> {
        Err(Refusal { problem, at: self, message: message.into() })
    }
}

/// The text form, which [`Module::parse`] reads back. A module that has ids of another one cannot
/// be written, so it gives only comments that say so.
impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let module = self.with_all_bodies();
        match verify::owns_its_ids(&module) {
            Ok(()) => Printer::new(&module).fmt(f),
            Err(error) => error.to_string().lines().try_for_each(|line| writeln!(f, "; {line}")),
        }
    }
}

impl Module {
    /// Reads the text form. `file_name` is what diagnostics and run-time errors call the text.
    ///
    /// ```
    /// let text = "export func @twice(%n: word) -> word {
    /// entry:
    ///   %sum = machine-word-add %n, %n
    ///   return %sum
    /// }
    /// ";
    /// let module = milkwood::Module::parse("twice.mw", text)?;
    /// assert_eq!(module.to_string(), text);
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn parse(file_name: &str, text: &str) -> Result<Self, Error> {
        let mut module = Self::new();
        module.parse_more(file_name, text)?;
        Ok(module)
    }

    /// Adds the definitions in `text`, which may name those of this module and the primitives
    /// that were registered with it. After an error the module no longer verifies.
    pub fn parse_more(&mut self, file_name: &str, text: &str) -> Result<(), Error> {
        let _span = tracing::info_span!("parse").entered();
        let text = &plain_text(text);
        let file = self.file(file_name, Some(text));
        self.files[file].is_ir = true;
        let here = self.here;
        let diagnostics = reader::read(self, file, text);
        self.here = here;
        self.mistakes.extend(diagnostics.iter().cloned());
        if diagnostics.is_empty() { Ok(()) } else { Err(Error::Invalid(diagnostics)) }
    }

    /// The complaint about a `name` that is neither a primitive nor one of the `instructions`.
    pub(crate) fn why_no_primitive(&self, name: &str, instructions: &[&str]) -> (Problem, String) {
        let shown = spelling::PrimitiveName(name);
        if let Some(reason) = Unavailable::named(name) {
            let message = format!("the primitive `{shown}` is unsupported: {reason}");
            return (Problem::Unsupported, message);
        }
        let primitives = self.primitives.iter().map(|(_, descriptor)| &*descriptor.name);
        let known = primitives.chain(instructions.iter().copied());
        let near = spelling::suggestion(name, known, |name| name);
        let kind = if instructions.is_empty() { "primitive" } else { "instruction or primitive" };
        (Problem::Undefined, format!("there is no {kind} `{shown}`{near}"))
    }
}
