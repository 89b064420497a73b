//! Reads the text form, which `docs/ir.md` describes.
//!
//! Reading goes from tokens (`lexer`) to a tree (`parser`) to a module (`reader`), so that a name
//! can be used before its definition.

mod lexer;
mod numbers;
mod parser;
mod reader;
mod syntax;

use crate::{
    Error, Module, Problem, plain_text,
    print::{MAX_NESTING, spelling},
};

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
}
