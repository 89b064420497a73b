//! The Dylan reader and translator, with the back end behind them.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use milkwood::command::Source;
use milkwood_fuzz::{accepted, check_compiling, mutate_words};

#[rustfmt::skip]
const UNUSUAL: &[&str] = &[
    "0", "-1", "1.5", "1d400", "99999999999999999999", "'a'", "\"\"", "#f", "#()", "#[]", "#(1 . 2)",
    "key:", "#rest", "#key", "#all-keys", "#next", "end", "<object>", "<integer>", "<raw-word>",
    "values()", "next-method()", "method () end", "block (k) k end", "singleton(#f)", ":=", "==",
];

fuzz_target!(|text: &str| {
    let source = Source { name: "fuzz.dylan".into(), text: text.into() };
    if let Some(module) = accepted(mwdylan::compile(&[source])) {
        check_compiling(&module, text.len());
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate_words(data, size, most, seed, UNUSUAL)
});
