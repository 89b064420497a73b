//! The reader, the verifier and the printer of the text form.

#![no_main]

use libfuzzer_sys::fuzz_target;
use milkwood::Module;
use milkwood_fuzz::{accepted, check_printing};

fuzz_target!(|text: &str| {
    if let Some(module) = accepted(Module::parse("fuzz.mw", text)) {
        check_printing(&module);
    }
});
