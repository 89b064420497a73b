//! Any use of the builder gives either diagnostics or a module that prints and compiles.

#![no_main]

use libfuzzer_sys::fuzz_target;
use milkwood_fuzz::{build, check_compiling, check_printing};

fuzz_target!(|script: &[u8]| {
    let module = build(script);
    if std::env::var_os("PRINT_MODULE").is_some() {
        println!("{module}");
    }
    check_printing(&module);
    check_compiling(&module, script.len());
});
