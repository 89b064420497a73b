//! What the comments of a file test say, for one word size.

use super::calls::Call;
use crate::Setup;
use milkwood::WordSize;

#[derive(Default)]
pub(super) struct Expectations<'t> {
    pub calls: Vec<Call<'t>>,
    pub output: Vec<&'t str>,
    pub status: i32,
    pub errors: Vec<&'t str>,
    pub checks: Vec<Check<'t>>,
    /// Those on the low IR.
    pub low_checks: Vec<Check<'t>>,
    pub links: Vec<&'t str>,
    /// Whether it cannot run as an open module.
    pub is_closed: bool,
    /// Whether it relies on machine code that milkwood itself made.
    pub needs_own_code: bool,
    /// Whether it is compiled for threads, whatever it does.
    pub shares_heap: bool,
    /// That of the run under stress.
    pub setup: Setup,
}

pub(super) struct Check<'t> {
    pub line: usize,
    pub text: &'t str,
    /// False for `check-not`.
    pub is_present: bool,
}

const KEYS: [&str; 15] = [
    "run",
    "output",
    "status",
    "error",
    "check",
    "check-not",
    "low",
    "low-not",
    "stack",
    "stress",
    "env",
    "link",
    "closed",
    "own-code",
    "shared-heap",
];

impl<'t> Expectations<'t> {
    pub fn read(text: &'t str, word: WordSize) -> Result<Self, String> {
        let mut expectations = Self::default();
        expectations.setup.stress = Some(1);
        for (line, content) in (1..).zip(text.lines()) {
            let comment = content.trim_start().strip_prefix(';');
            let Some((label, value)) = comment.and_then(|c| c.trim_start().split_once(':')) else {
                continue;
            };
            let key = label.trim_end_matches(|c: char| c.is_ascii_digit());
            let value = value.strip_prefix(' ').unwrap_or(value);
            let outcome = match &label[key.len()..] {
                _ if !KEYS.contains(&key) => refuse_misspelling(key),
                bits if bits.is_empty() || bits == word.bits().to_string() => {
                    expectations.add(line, key, value)
                }
                "32" | "64" => Ok(()),
                bits => Err(format!("no target has {bits} bits")),
            };
            outcome.map_err(|message| format!("line {line}: {message}"))?;
        }
        Ok(expectations)
    }

    fn add(&mut self, line: usize, key: &str, value: &'t str) -> Result<(), String> {
        let malformed = || format!("`{value}` is not what `{key}` takes");
        match key {
            "run" => self.calls.push(Call::read(line, value.trim())?),
            "output" => self.output.push(value),
            "status" => self.status = value.trim().parse().map_err(|_| malformed())?,
            "error" => self.errors.push(value.trim()),
            "link" => self.links.push(value.trim()),
            "closed" | "own-code" | "shared-heap" if value.trim().is_empty() => {
                return Err(format!("`{key}` takes a reason"));
            }
            "low" | "low-not" => {
                self.low_checks.push(Check { line, text: value.trim(), is_present: key == "low" })
            }
            "own-code" => self.needs_own_code = true,
            "shared-heap" => self.shares_heap = true,
            "closed" => self.is_closed = true,
            "stack" => self.setup.stack = Some(size(value).ok_or_else(malformed)?),
            "stress" => self.setup.stress = Some(size(value).ok_or_else(malformed)?),
            "env" => {
                let (name, value) = value.trim().split_once('=').ok_or_else(malformed)?;
                self.setup.environment.push((name.into(), value.into()));
            }
            _ => self.checks.push(Check { line, text: value.trim(), is_present: key == "check" }),
        }
        Ok(())
    }
}

/// A slip such as `runs:` would otherwise turn an expectation into prose.
fn refuse_misspelling(word: &str) -> Result<(), String> {
    match KEYS.iter().find(|key| strsim::osa_distance(key, word) == 1) {
        Some(key) => Err(format!("`{word}:` is close to `{key}:`; correct or reword it")),
        None => Ok(()),
    }
}

fn size(text: &str) -> Option<u64> {
    let text = text.trim();
    let unit = |(letter, shift)| Some((text.strip_suffix(letter)?, shift));
    let (digits, shift) = [('K', 10), ('M', 20)].into_iter().find_map(unit).unwrap_or((text, 0));
    Some(digits.parse::<u64>().ok().filter(|&n| n != 0)? << shift)
}
