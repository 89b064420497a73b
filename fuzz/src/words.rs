//! What the mutators put into a program, beside its own words.

use milkwood::Module;
use std::sync::LazyLock;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "0", "1", "-1", "64", "65536", "0x1fff_ffff", "0xffff_ffff", "0x7fff_ffff_ffff_ffff", "1.5", "nan",
    "single(1)", "'a'", "u'é'", "\"\"", "\"text\"", "null", "#f", "#t", "#unbound", "#undefined",
    "#\"key\"", "#[]", "#[1, #[]]", "<string>()[97]", "<object>", "<integer>", "<double-float>",
    "<vector>", "<string>", "<function>", "<class>", "<false>", "<unbound>", "<exit>", "union()",
    "union(<integer>, <double-float>)", "singleton(#f)", "singleton(1.5)", "range(1, 0)",
    "range(#f, #f)", "subclass(<object>)", "exactly()", "exactly(<vector>, <integer>)",
    "@<vector>.element", "@<string>.byte", "object", "word", "pointer", "f32", "f64", "values", "u8",
    "export func", "hidden class", "abstract class", "sealed generic", "call trusted", "invoke",
    "unreachable", "assume", "check", "is", "pack", "spread", "catch", "apply",
    "noinline func", "open func", "sealed func", "extern func", "tail call", "tail invoke", "repeated",
];

/// Constants at the edges, types, keywords, and the name of each primitive.
pub static UNUSUAL_IR: LazyLock<Vec<&str>> = LazyLock::new(|| {
    static MODULE: LazyLock<Module> = LazyLock::new(Module::new);
    let primitives = MODULE.primitives().iter().map(|(_, primitive)| &*primitive.name);
    primitives.chain(WORDS.repeat(4)).collect()
});

/// Literals at the edges, types and keywords.
#[rustfmt::skip]
pub const UNUSUAL_DYLAN: &[&str] = &[
    "0", "-1", "1.5", "1d400", "99999999999999999999", "'a'", "\"\"", "#f", "#()", "#[]", "#(1 . 2)",
    "key:", "#rest", "#key", "#all-keys", "#next", "end", "<object>", "<integer>", "<raw-word>",
    "values()", "next-method()", "method () end", "block (k) k end", "singleton(#f)", ":=", "==",
    "<double-float>", "<class>", "<function>", "<vector>", "<type>", "<list>", "false-or(<integer>)",
    "limited(<integer>, min: 1, max: 0)", "subclass(<object>)", "type-union()", "make", "apply",
    "initialize", "instance?", "define sealed", "define open", "define inline", "abstract class",
    "generic", "function", "method", "constant", "variable", "thread variable", "constant slot",
    "class slot", "virtual slot", "inherited slot", "repeated slot", "cleanup", "afterwards",
    "finally", "otherwise", "let handler", "local method", "next-method", "main",
];
