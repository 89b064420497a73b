//! A Dylan compiler: the reference host of the milkwood back end. It parses a prelude and the
//! program, and describes them to a [`Module`]. Everything after that is the back end's work.

mod ctrl_c;
mod lexer;
mod parser;
mod repl;
mod separate;
mod session;
mod syntax;
mod translate;

pub use repl::Repl;
pub use separate::{Prelude, compile_in_parts};

use milkwood::{Error, FileId, Module, command::Source};
use syntax::{Form, Mistake};

macro_rules! prelude {
    ($($name:literal)*) => {
        [$((concat!("prelude/", $name, ".dylan"), include_str!(concat!("../prelude/", $name, ".dylan")))),*]
    };
}

const PRELUDE: &[(&str, &str)] = &prelude! {
    "objects" "functions" "integers" "floats" "iteration" "collections" "sequences" "lists"
    "vectors" "stretchy" "ranges" "tables" "weak" "strings" "conditions" "format" "print"
    "reflection" "threads"
};

/// Enough for the deepest nesting that the parser accepts, in any build.
const STACK_BYTES: usize = 256 << 20;
/// Enough for that in an optimised build.
const LEAST_STACK_BYTES: usize = 40 << 20;

/// A module whose `main` runs the top-level forms of `sources`, in order.
pub fn compile(sources: &[Source]) -> Result<Module, Error> {
    let length: usize = sources.iter().map(|source| source.text.len()).sum();
    // A short text cannot nest deeply, and so needs less where addresses are short.
    let least = LEAST_STACK_BYTES.min(length.saturating_mul(8 << 10).saturating_add(2 << 20));
    milkwood::with_stack(least..=STACK_BYTES, || build(sources))?
}

/// Calls `work` with the stack that parsing and translating may need.
pub fn with_deep_stack<T: Send>(
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    milkwood::with_stack(LEAST_STACK_BYTES..=STACK_BYTES, work)?
}

fn build(sources: &[Source]) -> Result<Module, Error> {
    let mut module = Module::new();
    let mut forms = read_library(&mut module, PRELUDE)?;
    let prelude_length = forms.len();
    forms.extend(read_program(&mut module, sources)?);
    translate::translate(&mut module, &forms, prelude_length).map_err(Error::Invalid)?;
    Ok(module)
}

fn read_library(module: &mut Module, files: &[(&str, &str)]) -> Result<Vec<Form>, Error> {
    let mut forms = Vec::new();
    for (name, text) in files {
        let file = read(module, name, text, &mut forms)?;
        module.mark_as_library(file);
    }
    Ok(forms)
}

fn read_program(module: &mut Module, sources: &[Source]) -> Result<Vec<Form>, Error> {
    let mut forms = Vec::new();
    sources.iter().try_for_each(|it| read(module, &it.name, &it.text, &mut forms).map(drop))?;
    Ok(forms)
}

fn read(
    module: &mut Module,
    name: &str,
    text: &str,
    forms: &mut Vec<Form>,
) -> Result<FileId, Error> {
    let text = &milkwood::plain_text(text);
    let file = module.file(name, Some(text));
    forms.extend(parser::parse(file, text).map_err(
        |Mistake { problem, at, message, .. }| {
            let place = at.place(module);
            module.diagnostic(problem, place, message)
        },
    )?);
    Ok(file)
}
