//! Writes `include/milkwood.h` from the runtime's source.

use milkwood_runtime::model::word::{INTEGER_TAG, TAG_BITS, TAG_MASK};
use std::{env, fs};

const HEADER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include/milkwood.h");

/// The start of a C declaration of something that has this Rust type.
fn c_type(rust: &str) -> &'static str {
    match rust {
        "" => "void ",
        "u64" => "uint64_t ",
        "Object" => "mw_object ",
        "&Slot" | "Option<&Slot>" | "NonNull<Slot>" => "mw_root *",
        "usize" => "size_t ",
        "*mut c_void" => "void *",
        "Box<Fibre>" | "Option<&Fibre>" => "mw_fibre *",
        _ => panic!("C has no name for `{rust}`"),
    }
}

/// The prototype of a function, from what follows `fn` in its definition.
fn prototype(head: &str) -> Option<String> {
    let (name, rest) = head.split_once('(')?;
    let (parameters, result) = rest.split_once(')')?;
    let parameters = parameters.split(", ").filter_map(|parameter| parameter.split_once(": "));
    let constness = if name.ends_with("_get") { "const " } else { "" };
    let declare = |(name, ty)| format!("{constness}{}{name}", c_type(ty));
    let mut parameters: Vec<_> = parameters.map(declare).collect();
    parameters.extend(parameters.is_empty().then(|| "void".into()));
    let result = c_type(result.trim_start_matches([' ', '-', '>']).trim_end_matches([' ', '{']));
    Some(format!("{result}{name}({});\n", parameters.join(", ")))
}

/// The C functions of a source file, each with its documentation.
fn declarations(source: &str) -> String {
    let functions = source.split("\n\n").filter(|item| item.contains("extern \"C\" fn "));
    let lines = functions.flat_map(str::lines).filter_map(|line| match line.strip_prefix("/// ") {
        Some(comment) => Some(format!("/* {comment} */\n")),
        None => prototype(line.split_once("extern \"C\" fn ")?.1),
    });
    lines.collect::<String>().replace(" */\n/* ", "\n * ")
}

fn generated() -> String {
    let roots = declarations(include_str!("../../src/roots.rs"));
    let marks = declarations(include_str!("../../src/marks.rs"));
    let fibres = declarations(include_str!("../../src/fibres.rs"));
    format!(
        r#"/* What C code may ask of milkwood's runtime. Exported functions need no set-up call.
 * Generated: UPDATE_DOCS=1 cargo test -p milkwood-runtime header */

#ifndef MILKWOOD_H
#define MILKWOOD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* An object. Objects never move. One stays alive while the stack or a register of the thread that
 * owns its heap holds it; to keep one anywhere else, give it a root. If threads share the heap, C's own
 * frames are not enough. What stays alive then is the arguments of the call that C is in, and the last
 * eight objects that this thread has got from exports or taken out of roots, while its frames hold them. */
typedef uintptr_t mw_object;

/* A handle that keeps one object alive. Any thread may use it. */
typedef struct mw_root mw_root;

/* A stack that C switches to and from by itself. */
typedef struct mw_fibre mw_fibre;

{roots}
{marks}
{fibres}
/* Integers have {TAG_BITS} bits fewer than a word, and need no root. */
static inline mw_object mw_from_integer(intptr_t n) {{ return (uintptr_t)n << {TAG_BITS} | {INTEGER_TAG}; }}
static inline int mw_is_integer(mw_object object) {{ return (object & {TAG_MASK}) == {INTEGER_TAG}; }}
static inline intptr_t mw_to_integer(mw_object object) {{ return (intptr_t)object >> {TAG_BITS}; }}

#ifdef __cplusplus
}}
#endif

#endif
"#
    )
}

#[test]
fn it_is_current() {
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(HEADER, generated()).unwrap();
    }
    let header = fs::read_to_string(HEADER).unwrap().replace("\r\n", "\n");
    assert!(header == generated(), "milkwood.h is out of date; its first lines say what to run");
}

#[test]
fn it_declares_the_functions_for_c_and_nothing_that_is_missing() {
    let prototypes =
        include_str!("../../include/milkwood.h").lines().filter(|line| line.ends_with(");"));
    let declared: Vec<_> =
        prototypes.filter_map(|line| line.split('(').next()?.rsplit([' ', '*']).next()).collect();
    let exported = milkwood_runtime::exports().map(|(name, _)| name);
    assert_eq!(declared, exported.skip_while(|&name| name != "mw_root_new").collect::<Vec<_>>());
}
