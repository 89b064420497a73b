//! The scalar primitives against `tests/oracle/oracle.py`: folded, and in machine code.

mod program;
mod vectors;

use milkwood::{
    Emit, Level, Options, Target, WordSize,
    primitives::{Folded, Kind, Table, fold},
};
use program::{Answerer, Constants};
use vectors::{Outcome, Vector, judge};

/// One target of each word size.
const BOTH_WIDTHS: [Target; 2] = [Target::X86_64_LINUX, Target::I686_LINUX];

fn folded(vector: &Vector, word: WordSize) -> Outcome {
    let table = Table::standard();
    let boolean_as_raw = &table[table.find("boolean-as-raw").unwrap()];
    let plain = |(bits, kind): (u64, &Kind)| match kind {
        Kind::Boolean => match fold(boolean_as_raw, word, &[Some(bits)]) {
            Folded::Values(values) => values[0],
            other => panic!("boolean-as-raw gave {other:?}"),
        },
        _ => bits,
    };
    let arguments: Vec<_> = vector.arguments.iter().copied().map(Some).collect();
    match fold(vector.primitive, word, &arguments) {
        Folded::Values(values) => {
            Ok(values.into_iter().zip(&vector.primitive.results).map(plain).collect())
        }
        Folded::Signals(cause) => Err(cause),
        Folded::Unknown => panic!("{} {arguments:x?} does not fold", vector.primitive.name),
    }
}

#[test]
fn the_folder_agrees() {
    for word in [WordSize::Bits32, WordSize::Bits64] {
        let vectors: Vec<_> = vectors::all(word).iter().collect();
        let outcomes: Vec<_> = vectors.iter().map(|vector| folded(vector, word)).collect();
        judge(&format!("{word:?}"), &vectors, &outcomes);
    }
}

fn agrees(vectors: &[&Vector], constants: Constants, target: Target, level: Level) -> Answerer {
    let answerer = Answerer::compile(vectors, constants, &Options::new(target, level));
    judge(&format!("{} at {level:?}", target.name()), vectors, &answerer.run());
    answerer
}

fn machine_code_agrees(level: Level) {
    for target in Target::RUNNABLE {
        let vectors: Vec<_> = vectors::all(target.word_size()).iter().collect();
        agrees(&vectors, Constants::None, target, level);
    }
}

#[test]
fn unoptimised_machine_code_agrees() {
    machine_code_agrees(Level::O0);
}

#[test]
fn quick_machine_code_agrees() {
    machine_code_agrees(Level::O1);
}

#[test]
fn optimised_machine_code_agrees() {
    machine_code_agrees(Level::O2);
}

/// Templates take short cuts when they can see a divisor or a shift count.
#[test]
fn constant_divisors_and_counts_agree() {
    for target in BOTH_WIDTHS {
        let word = target.word_size();
        let top = 1 << (word.bits() - 1);
        let width = u64::from(word.bits());
        let chosen = |vector: &&Vector| match (vector.primitive.family, vector.arguments.last()) {
            ("division", Some(d)) => [0, 1, 2, 3, 5, top - 1, top, top | (top - 1)].contains(d),
            ("shift", Some(count)) => [0, 1, 2, width - 1, width, width + 1, top].contains(count),
            _ => false,
        };
        let vectors: Vec<_> = vectors::all(word).iter().filter(chosen).collect();
        agrees(&vectors, Constants::Last, target, Level::O1);
        agrees(&vectors, Constants::Last, target, Level::O2);
    }
}

#[test]
fn the_optimiser_folds_a_sample() {
    for target in BOTH_WIDTHS {
        let all = vectors::all(target.word_size());
        let sample = all.chunk_by(|a, b| a.primitive.name == b.primitive.name).flat_map(|own| {
            let signalling = own.iter().rfind(|vector| vector.signals());
            own.iter().rev().step_by(own.len().div_ceil(3)).chain(signalling)
        });
        let vectors: Vec<_> = sample.collect();
        let answerer = agrees(&vectors, Constants::All, target, Level::O2);

        let text = answerer.compilation.text(Emit::Ir).unwrap();
        let left = |name: &str| text.split_whitespace().filter(|&word| word == name).count();
        for own in vectors.chunk_by(|a, b| a.primitive.name == b.primitive.name) {
            let name = &*own[0].primitive.name;
            let signalling = own.iter().filter(|vector| vector.signals()).count();
            let in_main = usize::from(name == "machine-word-equal?");
            assert!(left(name) <= signalling + in_main, "a call of {name} was not folded");
        }
    }
}
