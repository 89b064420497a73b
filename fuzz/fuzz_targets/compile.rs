//! Whatever text the verifier accepts compiles.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use milkwood::Module;
use milkwood_fuzz::{accepted, check_compiling, mutate_words};

#[rustfmt::skip]
const UNUSUAL: &[&str] = &[
    "0", "1", "-1", "64", "65536", "0x1fff_ffff", "0xffff_ffff", "0x7fff_ffff_ffff_ffff", "1.5", "nan",
    "single(1)", "'a'", "u'é'", "\"\"", "\"text\"", "null", "#f", "#t", "#unbound", "#undefined",
    "#\"key\"", "#[]", "#[1, #[]]", "<string>()[97]", "<object>", "<integer>", "<double-float>",
    "<vector>", "<string>", "<function>", "<class>", "<false>", "<unbound>", "<exit>", "union()",
    "union(<integer>, <double-float>)", "singleton(#f)", "singleton(1.5)", "range(1, 0)",
    "range(#f, #f)", "subclass(<object>)", "exactly()", "exactly(<vector>, <integer>)",
    "@<vector>.element", "@<string>.byte", "object", "word", "pointer", "f32", "f64", "values", "u8",
    "export func", "hidden class", "abstract class", "sealed generic", "call trusted", "invoke",
    "unreachable", "assume", "check", "is", "pack", "spread", "catch", "apply",
];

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

fuzz_target!(|text: &str| {
    let rooted = text.to_owned() + &root(text, text.len() % 2 == 0);
    let read = |text| accepted(Module::parse("fuzz.mw", text));
    if let Some(module) = read(&rooted).or_else(|| read(text)) {
        check_compiling(&module, text.len());
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate_words(data, size, most, seed, UNUSUAL)
});
