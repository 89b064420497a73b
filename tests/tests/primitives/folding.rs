//! What the folder does beyond the oracle's vectors.

use milkwood::primitives::{Folded, Table, WordSize, fold};
use std::collections::HashSet;

fn folded(name: &str, word: WordSize, arguments: &[Option<u64>]) -> Folded {
    let table = Table::standard();
    fold(&table[table.find(name).unwrap()], word, arguments)
}

fn value(name: &str, word: WordSize, argument: u64) -> Option<u64> {
    match folded(name, word, &[Some(argument)]) {
        Folded::Values(values) => Some(values[0]),
        _ => None,
    }
}

#[test]
fn an_unknown_argument_matters_only_if_it_is_used() {
    let check = |index, size| folded("check-index", WordSize::Bits64, &[None, index, size]);
    assert_eq!(check(Some(1), Some(3)), Folded::Values([][..].into()));
    assert_eq!(check(None, Some(3)), Folded::Unknown);
    // The signal carries the collection, which `Folded::Signals` could not.
    assert_eq!(check(Some(3), Some(3)), Folded::Unknown);
}

#[test]
fn no_effect_is_folded_away() {
    let table = Table::standard();
    let stateful = table.iter().filter(|(_, primitive)| {
        !primitive.attributes.stateless && !primitive.attributes.side_effect_free
    });
    for (_, primitive) in stateful {
        for word in [WordSize::Bits32, WordSize::Bits64] {
            for argument in [None, Some(5), Some(8)] {
                let arguments = vec![argument; primitive.parameters.len()];
                assert_eq!(
                    fold(primitive, word, &arguments),
                    Folded::Unknown,
                    "{}",
                    primitive.name
                );
            }
        }
    }
}

#[test]
fn only_doubles_that_need_no_box_fold() {
    let round_trip = |word, x: f64| {
        let object = value("raw-as-double-float", word, x.to_bits())?;
        value("double-float-as-raw", word, object).map(f64::from_bits)
    };
    for x in [0.0, -1.5, 1e19, 1e-18, f64::INFINITY] {
        assert_eq!(round_trip(WordSize::Bits64, x), Some(x));
        assert_eq!(round_trip(WordSize::Bits32, x), None);
    }
    assert_eq!(round_trip(WordSize::Bits64, 1e100), None);
}

#[test]
fn hashes_of_regular_keys_spread_over_the_low_bits() {
    for word in [WordSize::Bits32, WordSize::Bits64] {
        for stride in 0..=word.bits() - 12 {
            let hash = |n: u64| value("identity-hash", word, (n << stride) << 2 | 1).unwrap();
            let buckets: HashSet<_> = (0..1024).map(|n| hash(n) % 1024).collect();
            // A random function fills 647 of them on average.
            assert!(buckets.len() > 550, "{} at {word:?} with stride 2^{stride}", buckets.len());
        }
    }
}
