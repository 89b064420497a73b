//! The reader, the verifier and the printer of the text form.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use milkwood::Module;
use milkwood_fuzz::{Mutator, UNUSUAL_IR, accepted, check_printing};

fuzz_target!(|text: &str| {
    if let Some(module) = accepted(Module::parse("fuzz.mw", text)) {
        check_printing(&module);
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    // With no attempt, libFuzzer changes bytes.
    let attempts = seed as usize % 3;
    Mutator { unusual: &UNUSUAL_IR, attempts, keeps: |_| true }.mutate(data, size, most, seed)
});
