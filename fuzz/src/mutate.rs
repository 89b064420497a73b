//! Changes to whole words and lines, which leave a program well formed far more often than
//! changes to bytes.

use libfuzzer_sys::fuzzer_mutate;
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

/// A libFuzzer mutator. A word is replaced by another of the text's, or by one of `unusual`.
pub fn mutate_words(
    data: &mut [u8],
    size: usize,
    most: usize,
    seed: u32,
    unusual: &[&str],
) -> usize {
    let mut rng = SmallRng::seed_from_u64(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| rng.random_ratio(9, 10));
    let changed = text.and_then(|text| match rng.random_ratio(1, 3) {
        true => change_line(text, &mut rng),
        false => change_word(text, unusual, &mut rng),
    });
    match changed.filter(|changed| changed.len() <= most) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(changed.as_bytes());
            changed.len()
        }
        None => fuzzer_mutate(data, size, most),
    }
}

fn change_line(text: &str, rng: &mut SmallRng) -> Option<String> {
    let mut lines: Vec<_> = text.lines().collect();
    let line = *lines.choose(rng)?;
    let at = rng.random_range(0..lines.len());
    match rng.random_range(0..4) {
        0 => drop(lines.remove(at)),
        1 => lines.swap(at, at.saturating_sub(1)),
        2 => lines.insert(at, line),
        _ => lines[at] = line,
    }
    Some(lines.join("\n"))
}

fn change_word(text: &str, unusual: &[&str], rng: &mut SmallRng) -> Option<String> {
    let code = text.lines().filter(|line| !line.starts_with([';', '/']));
    let words =
        code.flat_map(|line| line.split(|c: char| c.is_whitespace() || "(),:;[]{}".contains(c)));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let index = words.len().checked_sub(1).map(|last| rng.random_range(0..=last))?;
    let old = words[index];
    let near = &words[index.saturating_sub(40)..words.len().min(index + 10)];
    let is_alike = |word: &&str| kind(word) == kind(old);
    let candidates = match rng.random_range(0..4) {
        0 => unusual.to_vec(),
        1 => words.iter().copied().filter(is_alike).collect(),
        2 => near.iter().copied().filter(is_alike).collect(),
        _ => near.to_vec(),
    };
    let start = old.as_ptr().addr() - text.as_ptr().addr();
    Some([&text[..start], candidates.choose(rng)?, &text[start + old.len()..]].concat())
}

/// Its sigil, or for a number or a plain word a typical first character.
fn kind(word: &str) -> Option<char> {
    word.chars().next().map(|first| match first {
        '0'..='9' | '-' => '0',
        'a'..='z' => 'a',
        sigil => sigil,
    })
}
