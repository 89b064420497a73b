//! The Dylan reader and translator, with the back end behind them.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use milkwood::{Module, Options, command::Source};
use milkwood_fuzz::{Mutator, UNUSUAL_DYLAN, accepted, check_compiling, options_for};

fn translated(text: &str) -> Option<Module> {
    accepted(mwdylan::compile(&[Source { name: "fuzz.dylan".into(), text: text.into() }]))
}

fuzz_target!(|text: &str| {
    let Some(module) = translated(text) else { return };
    // With its share of the prelude, a program takes far longer to compile than to translate.
    if text.len().is_multiple_of(13) {
        check_compiling(&module, &Options { separate: false, ..options_for(text.len()) });
    } else {
        accepted(module.verify());
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    Mutator { unusual: UNUSUAL_DYLAN, attempts: 1, keeps: |_| true }.mutate(data, size, most, seed)
});
