//! Whatever text the verifier accepts compiles.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use milkwood::Module;
use milkwood_fuzz::{Mutator, UNUSUAL_IR, accepted, check_compiling, options_for};

/// An export that keeps a file test's functions alive: through the calls in its `run` comments,
/// and if they `escape`, by handing them all to C.
fn root(text: &str, escape: bool) -> String {
    let mut code = String::new();
    for (index, line) in text.lines().enumerate() {
        if let Some(run) = line.strip_prefix("; run: ") {
            let call =
                run.split(" =>").flat_map(|call| call.split(" signals")).next().unwrap_or(run);
            code += &format!("%{index} = invoke {call}\ncall @fuzz.sink(%{index})\n");
        } else if let Some((name, _)) = line.strip_prefix("func ").and_then(|l| l.split_once('('))
            && escape
            && !name.contains('[')
        {
            code += &format!("call @fuzz.sink({name})\n");
        }
    }
    format!("\nextern func @fuzz.sink(object)\nexport func @fuzz.root() {{\n{code}return\n}}")
}

fn verified(text: &str) -> Option<Module> {
    let module = accepted(Module::parse("fuzz.mw", text))?;
    accepted(module.verify()).map(|()| module)
}

fuzz_target!(|text: &str| -> Corpus {
    let Some(plain) = verified(text) else { return Corpus::Reject };
    let options = options_for(text.len());
    let rooted = text.to_owned() + &root(text, text.len().is_multiple_of(3));
    let mut module = verified(&rooted).unwrap_or(plain);
    if options.separate && !text.contains("part @") {
        module.begin_part("fuzz");
    }
    check_compiling(&module, &options);
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let keeps = |text: &str| verified(text).is_some();
    Mutator { unusual: &UNUSUAL_IR, attempts: 40, keeps }.mutate(data, size, most, seed)
});
