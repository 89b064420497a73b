//! The two tables that dispatch reads without a lock. They hold objects, which loom cannot see into,
//! so these tests repeat their order of accesses: `Map` in `runtime/src/dispatch/map.rs`, and
//! `probe` in `backend/src/lower/calls/dispatch.rs`.

use crate::{Plain, check, platform::AtomicUsize};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const ABSENT: usize = 0;
const KEY: usize = 7;

/// A value is one more than the index of its method.
#[derive(Default)]
struct Pair {
    key: AtomicUsize,
    value: AtomicUsize,
    methods: [Plain; 2],
}

impl Pair {
    /// Fills the pair, and then replaces its value.
    fn fill(&self) {
        for (index, method) in self.methods.iter().enumerate() {
            method.add(1);
            self.key.store(KEY, Release);
            self.value.store(index + 1, Release);
        }
    }

    fn call(&self, value: usize) {
        assert_eq!(self.methods[value - 1].get(), 1);
    }
}

#[test]
fn a_map_shows_a_value_only_with_its_key_and_complete() {
    let find = |pair: &Pair| {
        let (value, key) = (pair.value.load(Acquire), pair.key.load(Acquire));
        if value != ABSENT {
            assert_eq!(key, KEY);
            pair.call(value);
        }
    };
    check(5, Pair::default, &[Pair::fill, find], |_| ());
}

#[test]
fn a_probe_that_finds_its_key_calls_a_complete_method_or_misses() {
    let probe = |pair: &Pair| {
        if pair.key.load(Relaxed) == KEY {
            // Generated code has only the dependence of its next address on this, which loom lacks.
            let value = pair.value.load(Acquire);
            if value != ABSENT {
                pair.call(value);
            }
        }
    };
    check(5, Pair::default, &[Pair::fill, probe], |_| ());
}
