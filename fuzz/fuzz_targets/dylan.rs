//! The Dylan reader and translator, with the back end behind them.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use milkwood::{Module, Options, command::Source};
use milkwood_fuzz::{Mutator, UNUSUAL_DYLAN, accepted, check_compiling, options_for};

/// What the seeds in `features` call.
const SHOW: &str = include_str!("../../tests/dylan/show.dylan");

fn verified(text: &str) -> Option<Module> {
    let sources = [("show.dylan", SHOW), ("fuzz.dylan", text)];
    let sources = sources.map(|(name, text)| Source { name: name.into(), text: text.into() });
    let module = accepted(mwdylan::compile(&sources))?;
    accepted(module.verify()).map(|()| module)
}

fuzz_target!(|text: &str| -> Corpus {
    let Some(module) = verified(text) else { return Corpus::Reject };
    check_compiling(&module, &Options { separate: false, ..options_for(text.len()) });
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let keeps = |text: &str| verified(text).is_some();
    Mutator { unusual: UNUSUAL_DYLAN, attempts: 12, keeps }.mutate(data, size, most, seed)
});
