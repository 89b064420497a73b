//! Any use of the builder gives either diagnostics or a module that prints and compiles.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use milkwood_fuzz::{build, check_compiling, check_printing, options_for};
use rand::{Rng, SeedableRng, rngs::SmallRng};

fuzz_target!(|script: &[u8]| {
    let module = build(script);
    if std::env::var_os("PRINT_MODULE").is_some() {
        println!("{module}");
    }
    check_printing(&module);
    check_compiling(&module, &options_for(script.len()));
});

// A change to one byte seldom makes much new code, and libFuzzer lengthens inputs slowly.
fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut rng = SmallRng::seed_from_u64(seed.into());
    if rng.random_ratio(1, 4) {
        return fuzzer_mutate(data, size, most);
    }
    let (kept, end) = (rng.random_range(0..=size.min(most) / 2), rng.random_range(most / 2..=most));
    rng.fill(&mut data[if seed.is_multiple_of(2) { kept } else { 0 }..end]);
    end
});
