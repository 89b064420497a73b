//! File tests: modules in the text form whose comments say what to expect.

mod calls;
mod checks;
mod driver;
mod expectations;

use crate::{Outcome, Runner, Setup, Source};
use driver::Progress;
use expectations::Expectations;
use milkwood::{Emit, Level, Module, Options, Target, WordSize};
use std::path::PathBuf;

/// A file test, from a file or from a generator.
#[derive(Clone, Debug)]
pub struct FileTest {
    /// The file name that its errors give.
    pub name: String,
    /// The module and its comments.
    pub text: String,
    /// Where its C files are.
    pub folder: PathBuf,
}

impl FileTest {
    /// A test that links no C file.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), folder: PathBuf::new() }
    }

    /// Checks all that the comments say. The error details the first failure and lists the others.
    pub fn run(&self, runners: &[Runner]) -> Result<(), String> {
        let module = Module::parse(&self.name, &self.text).map_err(|error| error.to_string())?;
        checks::round_trip(&module)?;
        let mut failures = Vec::new();
        for target in [Target::X86_64_LINUX, Target::I686_LINUX] {
            let word = target.word_size();
            let expectations = Expectations::read(&self.text, word)?;
            let source = self.source(&expectations)?;
            let suits = |runner: &&Runner| {
                runner.target().word_size() == word
                    && !(expectations.is_closed
                        && matches!(runner, Runner::Parts | Runner::Session))
                    && !(expectations.needs_own_code
                        && matches!(runner, Runner::Llvm | Runner::Bitcode))
            };
            let runners: Vec<_> = runners.iter().filter(suits).collect();
            let runs = runners.iter().flat_map(|&r| r.levels(&self.name).map(move |it| (r, it)));
            for (&runner, level) in runs {
                let verdict = self.run_on(runner, level, &source, &expectations);
                failures.extend(verdict.err().map(|e| (format!("{runner} -{level:?}"), e)));
            }
            let forms = [(Emit::Ir, &expectations.checks), (Emit::Low, &expectations.low_checks)];
            for (form, checks) in
                forms.into_iter().filter(|it| !runners.is_empty() && !it.1.is_empty())
            {
                let verdict =
                    optimised(&module, target, form).and_then(|text| checks::check(&text, checks));
                failures.extend(verdict.err().map(|e| (optimiser_name(word), e)));
            }
        }
        let Some((first, detail)) = failures.first() else { return Ok(()) };
        let all: Vec<_> = failures.iter().map(|(name, _)| name.as_str()).collect();
        Err(format!("{first}: {detail}\n--- failed: {}", all.join(", ")))
    }

    /// The program that runs at a word size: the file, and a `main` that makes its calls.
    pub fn program(&self, word: WordSize) -> Result<String, String> {
        Ok(self.source(&Expectations::read(&self.text, word)?)?.text)
    }

    fn source(&self, expectations: &Expectations) -> Result<Source, String> {
        let Expectations { calls, links, .. } = expectations;
        let mut source = Source::new(&self.name, &self.text);
        source.links = links.iter().map(|name| self.folder.join(name)).collect();
        source.shared_heap |= expectations.shares_heap;
        if !calls.is_empty() {
            source.text += &driver::main(&self.text, calls)?;
        }
        Ok(source)
    }

    fn run_on(
        &self,
        runner: Runner,
        level: Level,
        source: &Source,
        expectations: &Expectations,
    ) -> Result<(), String> {
        let runnable = runner.prepare(source, level).map_err(|error| error.to_string())?;
        let stressed = &expectations.setup;
        for (setup, label) in
            [(&Setup { stress: None, ..stressed.clone() }, ""), (stressed, "under stress, ")]
        {
            let mut outcome = runnable.run(setup).map_err(|error| error.to_string())?;
            let progress = Progress::extract(&mut outcome.errors);
            if let Some(problem) = problem(&outcome, &progress, expectations) {
                let line = progress.line.filter(|_| !progress.has_ended);
                let call = line.and_then(|line| Some((line, self.text.lines().nth(line - 1)?)));
                let call = call.map(|(line, text)| format!("\nline {line}: {text}"));
                return Err(format!("{label}{problem}{}\n{outcome}", call.unwrap_or_default()));
            }
        }
        Ok(())
    }
}

fn problem(outcome: &Outcome, progress: &Progress, expected: &Expectations) -> Option<String> {
    let last_call = expected.calls.last().map(|call| call.line);
    // Only an expected status excuses the last call from returning.
    let is_complete = last_call.is_none()
        || progress.has_ended
        || (expected.status != 0 && progress.line == last_call);
    let output: Vec<_> = outcome.output.lines().collect();
    if progress.has_mismatch {
        Some("the results differ".into())
    } else if outcome.status.code() != Some(expected.status) {
        Some(format!("the status should be {}", expected.status))
    } else if !is_complete {
        Some("the program ended early".into())
    } else if output != expected.output {
        let same = output.iter().zip(&expected.output).take_while(|(a, b)| a == b).count();
        let wanted = expected.output.get(same).map_or("absent".into(), |text| format!("`{text}`"));
        Some(format!("line {} of the output should be {wanted}", same + 1))
    } else {
        let missing = expected.errors.iter().find(|text| !outcome.errors.contains(**text));
        missing.map(|text| format!("standard error should contain `{text}`"))
    }
}

fn optimised(module: &Module, target: Target, form: Emit) -> Result<String, String> {
    let compilation = module.compile(&Options::new(target, Level::O2));
    compilation.and_then(|compilation| compilation.text(form)).map_err(|e| e.to_string())
}

fn optimiser_name(word: WordSize) -> String {
    format!("the optimised IR for {} bits", word.bits())
}
