//! The oracle's vectors, and what counts as agreeing with them.

use milkwood::{
    Cause, WordSize,
    primitives::{Descriptor, Table},
};
use std::{process::Command, sync::LazyLock};

/// What a call comes to: the bits of its results, with a boolean as 0 or 1.
pub type Outcome = Result<Vec<u64>, Cause>;

pub struct Vector {
    pub primitive: &'static Descriptor,
    pub arguments: Vec<u64>,
    expected: Result<Vec<Expected>, Cause>,
    line: String,
}

enum Expected {
    Bits(u64),
    /// A float of this many bits, or a neighbour of it.
    Near(u32, u64),
    /// Any NaN of this many bits.
    Nan(u32),
}

/// Every vector for a word size, with those of one primitive together.
pub fn all(word: WordSize) -> &'static [Vector] {
    static NARROW: LazyLock<Vec<Vector>> = LazyLock::new(|| generate(WordSize::Bits32));
    static WIDE: LazyLock<Vec<Vector>> = LazyLock::new(|| generate(WordSize::Bits64));
    match word {
        WordSize::Bits32 => &NARROW,
        WordSize::Bits64 => &WIDE,
    }
}

fn generate(word: WordSize) -> Vec<Vector> {
    let output = Command::new("python3")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/oracle/oracle.py"))
        .args(["--word-bits", &word.bits().to_string()])
        .output()
        .expect("the oracle needs python3");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let vectors: Vec<_> = str::from_utf8(&output.stdout).unwrap().lines().map(parse).collect();
    assert_eq!(vectors.chunk_by(|a, b| a.primitive.name == b.primitive.name).count(), 148);
    vectors
}

fn parse(line: &str) -> Vector {
    static TABLE: LazyLock<Table> = LazyLock::new(Table::standard);
    let [name, arguments, results] = line.split('\t').collect::<Vec<_>>()[..] else {
        panic!("not a vector: {line}")
    };
    let name = name.trim_start_matches("primitive-");
    Vector {
        primitive: &TABLE[TABLE.find(name).unwrap_or_else(|| panic!("no primitive {name}"))],
        arguments: arguments.split_whitespace().map(bits).collect(),
        expected: match results.strip_prefix('!') {
            Some(cause) => Err(Cause::named(cause).unwrap()),
            None => Ok(results.split_whitespace().map(Expected::parse).collect()),
        },
        line: line.to_owned(),
    }
}

fn bits(text: &str) -> u64 {
    match text.split_once("0x") {
        Some((_, digits)) => u64::from_str_radix(digits, 16).unwrap(),
        None => ["#f", "#t"].iter().position(|&name| name == text).unwrap() as u64,
    }
}

impl Expected {
    fn parse(text: &str) -> Self {
        let width = if text.contains("f32:") { 32 } else { 64 };
        if text.ends_with(":nan") {
            Self::Nan(width)
        } else if text.starts_with('~') {
            Self::Near(width, bits(text))
        } else {
            Self::Bits(bits(text))
        }
    }

    fn accepts(&self, actual: u64) -> bool {
        let is_nan = |width| match width {
            32 => u32::try_from(actual).is_ok_and(|bits| f32::from_bits(bits).is_nan()),
            _ => f64::from_bits(actual).is_nan(),
        };
        match *self {
            Self::Bits(bits) => actual == bits,
            Self::Near(width, bits) => actual.abs_diff(bits) <= 1 && !is_nan(width),
            Self::Nan(width) => is_nan(width),
        }
    }
}

impl Vector {
    pub fn signals(&self) -> bool {
        self.expected.is_err()
    }

    fn accepts(&self, outcome: &Outcome) -> bool {
        match (&self.expected, outcome) {
            (Ok(expected), Ok(actual)) => {
                expected.len() == actual.len()
                    && expected.iter().zip(actual).all(|(one, &actual)| one.accepts(actual))
            }
            (Err(expected), Err(actual)) => expected == actual,
            _ => false,
        }
    }
}

/// Panics unless each vector has an outcome, and the right one.
pub fn judge(context: &str, vectors: &[&Vector], outcomes: &[Outcome]) {
    assert!(!vectors.is_empty(), "{context}: no vectors");
    assert_eq!(outcomes.len(), vectors.len(), "{context}: outcomes are missing");
    let wrong: Vec<_> = (vectors.iter().zip(outcomes))
        .filter(|(vector, outcome)| !vector.accepts(outcome))
        .map(|(vector, outcome)| format!("{}\tbut got {outcome:x?}", vector.line))
        .collect();
    let first = wrong[..wrong.len().min(20)].join("\n");
    assert!(wrong.is_empty(), "{context}: {} of {} differ\n{first}", wrong.len(), vectors.len());
}
