//! A program that grows by one entry at a time, and runs each as it comes.

use crate::{PRELUDE, parser, read_library, read_program, translate::Environment};
use milkwood::{Error, FileId, Jit, Module, Options, command::Source};
use std::sync::LazyLock;

const REPL_PRELUDE: (&str, &str) = ("prelude/repl.dylan", include_str!("../prelude/repl.dylan"));

pub struct Session {
    program: milkwood::Session,
    environment: Environment,
    entries: usize,
}

impl Session {
    pub fn new(options: Options) -> Result<Self, Error> {
        let program = milkwood::Session::new(options);
        let environment = program.add(|module| {
            let prelude = read_library(module, &[PRELUDE, &[REPL_PRELUDE]].concat())?;
            Environment::new(module, prelude).map_err(Error::Invalid)
        })?;
        // SAFETY: the prelude is ours. It starts now, since no interrupt may leave it half started.
        unsafe { program.run() }?;
        Ok(Self { program, environment, entries: 0 })
    }

    pub fn jit(&self) -> &Jit {
        self.program.jit()
    }

    /// Runs an entry that the user has typed, and prints the values of its expressions.
    ///
    /// # Safety
    ///
    /// As for [`crate::Repl::perform`].
    pub unsafe fn evaluate(&mut self, text: String) -> Result<(), Error> {
        let source = Source { name: format!("entry {}", self.entries + 1), text };
        // SAFETY: as the caller promises.
        unsafe { self.run(&[source], true) }
    }

    /// Runs files as one entry. One that does not compile changes nothing.
    ///
    /// # Safety
    ///
    /// As for [`crate::Repl::perform`].
    pub unsafe fn run(&mut self, sources: &[Source], shows_results: bool) -> Result<(), Error> {
        let addition = self.program.add(|module| {
            let forms = read_program(module, sources)?;
            self.entries += usize::from(!forms.is_empty());
            self.environment.translate(module, forms, shows_results).map_err(Error::Invalid)
        })?;
        let awaited = self.environment.keep(addition);
        awaited.iter().for_each(|name| eprintln!("note: `{name}` is not defined yet"));
        // SAFETY: as the caller promises.
        unsafe { self.program.run() }
    }
}

/// How much of an entry a text is.
#[derive(PartialEq)]
pub enum Extent {
    /// It has only white space and comments.
    Nothing,
    /// It stops in the middle of a form or a comment.
    Unfinished,
    Whole,
}

pub fn extent(text: &str) -> Extent {
    static FILE: LazyLock<FileId> = LazyLock::new(|| Module::new().file("", None));
    match parser::parse(*FILE, &milkwood::plain_text(text)) {
        Ok(forms) if forms.is_empty() => Extent::Nothing,
        Err(mistake) if mistake.is_at_end => Extent::Unfinished,
        _ => Extent::Whole,
    }
}
