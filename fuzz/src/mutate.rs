//! Changes to whole words and lines, which leave a program well formed far more often than
//! changes to bytes.

use libfuzzer_sys::fuzzer_mutate;
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use std::{
    panic,
    sync::{Mutex, Once},
};

/// A libFuzzer mutator for the text of a program.
pub struct Mutator<'a> {
    /// What a word may become, other than another of the text's.
    pub unusual: &'a [&'a str],
    /// How many changes to try on each input.
    pub attempts: usize,
    /// Whether a change stays. Compiling costs far more than reading, so it pays to have one
    /// compilation try several changes that are known to get that far.
    pub keeps: fn(&str) -> bool,
}

impl Mutator<'_> {
    /// Changes the first `size` bytes of `data` into at most `most`, and returns how many.
    pub fn mutate(&self, data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
        let mut rng = SmallRng::seed_from_u64(seed.into());
        let original = str::from_utf8(&data[..size]).ok().filter(|_| rng.random_ratio(9, 10));
        let Some(mut text) = original.map(str::to_owned) else {
            return fuzzer_mutate(data, size, most);
        };
        for _ in 0..self.attempts {
            let changed = match rng.random_ratio(1, 4) {
                true => change_line(&text, &mut rng),
                false => self.change_word(&text, &mut rng),
            };
            let is_kept = |new: &String| *new != text && new.len() <= most && self.judge(new);
            text = changed.filter(is_kept).unwrap_or(text);
        }
        if original == Some(&text) {
            return fuzzer_mutate(data, size, most);
        }
        data[..text.len()].copy_from_slice(text.as_bytes());
        text.len()
    }

    /// libFuzzer saves no input when the mutator panics, so the panic prints it.
    fn judge(&self, text: &str) -> bool {
        static ON_TRIAL: Mutex<String> = Mutex::new(String::new());
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let abort = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                eprintln!("{}", ON_TRIAL.lock().unwrap());
                abort(info);
            }));
        });
        ON_TRIAL.lock().unwrap().push_str(text);
        let is_kept = (self.keeps)(text);
        ON_TRIAL.lock().unwrap().clear();
        is_kept
    }

    fn change_word(&self, text: &str, rng: &mut SmallRng) -> Option<String> {
        let is_separator = |c: char| c.is_whitespace() || "(),:;[]{}".contains(c);
        let words = text.lines().filter(is_code).flat_map(|line| line.split(is_separator));
        let words: Vec<_> = words.filter(|word| !word.is_empty() && *word != "=").collect();
        let index = words.len().checked_sub(1).map(|last| rng.random_range(0..=last))?;
        let old = words[index];
        let near = &words[index.saturating_sub(40)..words.len().min(index + 10)];
        let is_alike = |word: &&str| kind(word) == kind(old);
        let candidates = match rng.random_range(0..6) {
            0 => self.unusual.to_vec(),
            1 => self.unusual.iter().copied().filter(is_alike).collect(),
            2 => words.iter().copied().filter(is_alike).collect(),
            3 => near.to_vec(),
            _ => near.iter().copied().filter(is_alike).collect(),
        };
        let start = old.as_ptr().addr() - text.as_ptr().addr();
        Some([&text[..start], candidates.choose(rng)?, &text[start + old.len()..]].concat())
    }
}

fn change_line(text: &str, rng: &mut SmallRng) -> Option<String> {
    let mut lines: Vec<_> = text.lines().collect();
    let code: Vec<_> = (0..lines.len()).filter(|&index| is_code(&lines[index])).collect();
    let (line, at) = (lines[*code.choose(rng)?], *code.choose(rng)?);
    match rng.random_range(0..4) {
        0 => drop(lines.remove(at)),
        1 => lines.swap(at, at.saturating_sub(1)),
        2 => lines.insert(at, line),
        _ => lines[at] = line,
    }
    Some(lines.join("\n"))
}

fn is_code(line: &&str) -> bool {
    !line.is_empty() && !line.starts_with([';', '/'])
}

/// Its sigil, or for a number or a plain word a typical first character.
fn kind(word: &str) -> Option<char> {
    word.chars().next().map(|first| match first {
        '0'..='9' | '-' => '0',
        'a'..='z' => 'a',
        sigil => sigil,
    })
}
