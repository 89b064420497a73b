//! A program that grows by one entry at a time, and runs each as it comes.

use crate::{PRELUDE, parser, read, syntax::Form, translate::Environment};
use milkwood::{Error, Jit, Level, Module, Options, Target, command::Source};

const REPL_PRELUDE: (&str, &str) = ("prelude/repl.dylan", include_str!("../prelude/repl.dylan"));

/// The definitions so far, and the JIT that has their code.
pub struct Session {
    module: Module,
    environment: Environment,
    jit: Jit,
    level: Level,
    entries: usize,
}

impl Session {
    /// Compiles the prelude at `prelude_level`. Entries are compiled at `level`.
    pub fn new(prelude_level: Level, level: Level) -> Result<Self, Error> {
        let mut module = Module::new();
        let forms = forms_of(&mut module, PRELUDE.iter().copied().chain([REPL_PRELUDE]))?;
        let environment = Environment::new(&mut module, forms).map_err(Error::Invalid)?;
        let jit = Jit::new();
        jit.load(&module.compile(&options(prelude_level))?)?;
        Ok(Self { module, environment, jit, level, entries: 0 })
    }

    /// Runs an entry that the user has typed, and prints the values of its expressions.
    pub fn evaluate(&mut self, text: String) -> Result<(), Error> {
        self.run(&[Source { name: format!("entry {}", self.entries + 1), text }], true)
    }

    /// Runs files as one entry.
    pub fn load(&mut self, sources: &[Source]) -> Result<(), Error> {
        self.run(sources, false)
    }

    /// An entry that does not compile changes nothing.
    fn run(&mut self, sources: &[Source], shows_results: bool) -> Result<(), Error> {
        let (mut module, mut environment) = (self.module.clone(), self.environment.clone());
        let forms = forms_of(&mut module, sources.iter().map(|it| (&*it.name, &*it.text)))?;
        if forms.is_empty() {
            return Ok(());
        }
        self.entries += 1;
        let part = format!("entry-{}", self.entries);
        let awaited =
            environment.add(&mut module, &part, forms, shows_results).map_err(Error::Invalid)?;
        self.jit.load(&module.compile(&options(self.level))?)?;
        (self.module, self.environment) = (module, environment);
        awaited.iter().for_each(|name| eprintln!("note: `{name}` is not defined yet"));
        // SAFETY: the user asked for this code to run.
        unsafe { self.jit.start() }
    }
}

/// Whether `text` stops in the middle of a form or a comment.
pub fn is_unfinished(text: &str) -> bool {
    let file = Module::new().file("", None);
    parser::parse(file, &milkwood::plain_text(text)).is_err_and(|mistake| mistake.is_at_end)
}

fn options(level: Level) -> Options {
    Options { separate: true, ..Options::new(Target::host(), level) }
}

/// Later entries refer to the forms of earlier ones, so they last as long as the process.
fn forms_of<'t>(
    module: &mut Module,
    files: impl Iterator<Item = (&'t str, &'t str)>,
) -> Result<&'static [Form], Error> {
    let mut forms = Vec::new();
    for (name, text) in files {
        forms.extend(read(module, name, text)?);
    }
    Ok(forms.leak())
}
