//! Bad programs, awkward files, and errors that nothing handles.

use milkwood::{Error, command::Source};
use std::process::{Command, Output};

fn compile(text: &str) -> Result<(), Error> {
    mwdylan::compile(&[Source { name: "test.dylan".into(), text: text.into() }])?.verify()
}

fn run(text: impl AsRef<[u8]>) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("test.dylan"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    command.current_dir(&folder).args(["run", "test.dylan"]).output().unwrap()
}

/// Each program has `§` where its first diagnostic points.
const MISTAKES: &[(&str, &str)] = &[
    ("Module: m\n\ndefine §macro swap! { } => { } end;", "`define macro` is not supported"),
    ("define §macro m { m(?:expression) } => { ?expression } end;", "is not supported"),
    ("define c-function f = \"f\" §(#key a);", "not supported in a C function"),
    ("define abstract §concrete class <a> (<object>) end;", "cannot follow `abstract`"),
    ("define §thread constant c = 1;", "a constant cannot be `thread`"),
    ("define class <a> (<list>, §<list>) end;", "the superclass `<list>` is given twice"),
    ("define class <a> (<object>) keyword k:; keyword §k:; end;", "`k` is given twice"),
    ("define class <a> (<object>) virtual slot s; slot §s; end;", "`s` is given twice"),
    ("define class <a> (<object>) slot s; end; define class <b> (<a>) slot §s; end;", "two slots"),
    ("define class <a> (<object>) slot s = 1, init-keyword: k:; keyword §k: = 2; end;", "unused"),
    ("define class <a> (<object>) slot s :: <a>, §type: <a>; end;", "has a type already"),
    ("define class <a> (<object>) constant slot s, §setter: t; end;", "is constant"),
    ("define class <a> (<object>) slot s, init-keyword: a:, §init-keyword: b:; end;", "already"),
    ("define class <a> (<object>) slot §s = 1, required-init-keyword: s:; end;", "no default"),
    ("define class <a> (<object>) class §virtual slot s; end;", "an allocation already"),
    ("define class <a> (<object>) virtual slot §s = 1; end;", "has no default"),
    ("define class <a> (<object>) inherited slot §s :: <a>; end;", "only a default"),
    ("method (a, #rest §a) end;", "the parameter `a` is given twice"),
    ("method (#key k: a, k: §b) end;", "the keyword `k` is given twice"),
    ("begin let (a, §a) = 1; end;", "the variable `a` is given twice"),
    ("for (i from 0, §i in #()) end;", "the variable `i` is given twice"),
    ("begin local f () end, f §() end; end;", "`f` is given twice"),
    ("block () exception (<error>, test: #f, §test: #f) end;", "`test` is given twice"),
    ("limited(§<deque>, of: <integer>, size: 2);", "it is stretchy"),
    ("limited(§<vector>, dimensions: #[2]);", "cannot have `dimensions:`"),
    ("limited(§<array>, size: 2, dimensions: #[2]);", "cannot have both"),
    ("define generic g () => (n :: <real>); define method g §() => (s :: <list>) end;", "not fit"),
    ("define generic g () => (n); define method g §() => () end;", "do not fit"),
    ("define generic g () => (n :: <byte>); define method g §() => (n :: <integer>) 1 end;", "fit"),
    ("define generic g () => (n); define method g §() => (n, #rest r) end;", "do not fit"),
    ("list(§primitive-string-as-raw(\"\"));", "a raw pointer is used as an object"),
    ("§#\"\\<e9>\";", "must be UTF-8"),
    ("with-stream (x§) f() end;", "macros are not supported"),
    ("f(§1/2);", "ratios are not supported"),
    ("§direct-subclasses(<list>);", "`direct-subclasses` is not supported"),
    ("limited(§<list>, of: <integer>);", "this limited <list> is not supported"),
    ("method (t) limited(§<vector>, of: t) end;", "its options are constants"),
    ("define constant t = limited(§<vector>, of: t);", "its options are constants"),
    ("dynamic-bind (p§.x = 1) end;", "anything but a variable is not supported"),
    ("f(§`x);", "unexpected character"),
    ("f(§\"open\n);", "the closing \" is missing"),
    ("f(§\"\\q\");", "is not an escape"),
    ("f(§'ab');", "holds one character"),
    ("1; §/* /* */", "this comment has no end"),
    ("§99999999999999999999;", "too large"),
    ("§1d999;", "not a valid float"),
    ("§#xZ;", "not a number in base 16"),
    ("if (#t) 1§", "found the end of the file"),
    ("list(1 §2);", "expected `,` or `)`"),
    ("§let x = 1;", "needs a body around it"),
    ("method (#key a, #all-keys, §b) end;", "nothing after `#all-keys`"),
    ("for (x §of #()) end;", "`in`, `from` or `=`"),
    ("\t\"é\"; §missing;", "`missing` is not defined"),
    ("§%offer(1, 2);", "`%offer` is not defined"),
    ("list(§primitive-word-size);", "can only be called"),
    ("§primitive-machine-word-add(1);", "takes 2 arguments, not 1"),
    ("define constant c = 1; §c := 2;", "is a constant"),
    ("§1 := 2;", "can be assigned to"),
    ("begin let x = 1; dynamic-bind (x = §2) end end;", "not a module variable"),
    ("define variable v = 1; define variable §v = 2;", "defined twice"),
    ("define c-function f = \"fflush\" §();", "other types at prelude/format.dylan:"),
    ("define function f () end; define method f §() end;", "not a generic function"),
    ("define generic g (a); define method g §(a, b) end;", "do not match"),
    ("define method g (a) end; define method g §(b) end;", "has a method for these types"),
    ("define class <a> (§<nowhere>) end;", "a superclass must be"),
    ("define class §<a> (<a>) end;", "inherits from itself"),
    ("define class <a> (<object>) inherited slot §s; end;", "no superclass has a slot"),
    ("define class <a> (<object>) slot s = 1, §init-value: 2; end;", "has a default already"),
    ("define class <a> (<object>) repeated slot §s; end;", "repeated slots are not supported"),
    ("define class <a> (<object>) slot s, §colour: 2; end;", "expected a slot option"),
];

#[test]
fn mistakes_are_reported_at_their_places() {
    let wrong = MISTAKES.iter().filter_map(|&(marked, message)| {
        let (before, _) = marked.split_once('§').unwrap();
        let line = before.split('\n').count();
        let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
        let report = compile(&marked.replace('§', ""))
            .map_or_else(|e| e.to_string(), |()| "accepted".into());
        let right =
            report.contains(&format!("test.dylan:{line}:{column}")) && report.contains(message);
        (!right).then(|| format!("{marked}\n{report}\n"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn deep_nesting_is_a_diagnostic() {
    let openers =
        ["(", "#(", "- ", "begin ", "f(", "x := ", "x.", "method () ", "let handler c = f; "];
    for opener in openers.into_iter().chain(["local f () ", "block () cleanup "]) {
        let report = compile(&format!("begin {}", opener.repeat(200_000))).unwrap_err();
        assert!(report.to_string().contains("nesting is deeper"), "{opener}");
    }
}

#[test]
fn nesting_within_the_limit_compiles() {
    compile(&format!("{}1{}", "if (#t) list(".repeat(600), ") end".repeat(600))).unwrap();
}

#[test]
fn long_chains_are_not_nesting() {
    let count = 5000;
    let sum = " + x".repeat(count);
    let clauses: String = (1..count).map(|n| format!(" elseif (x = {n}) {n}")).collect();
    let elements = ", 0".repeat(count * 20);
    compile(&format!("method (x) x{sum}; if (x) 0{clauses} end; #(0{elements}) end")).unwrap();
}

#[test]
fn a_long_chain_of_later_definitions_is_a_diagnostic() {
    let chain = |length: usize| {
        let links = (0..length).map(|n| format!("define constant c{n} = c{};\n", n + 1));
        compile(&format!("{}define constant c{length} = #();", String::from_iter(links)))
    };
    chain(9999).unwrap();
    assert!(chain(10_000).unwrap_err().to_string().contains("more than 10000 deep"));
}

/// Each would take for ever if an option were worked out afresh wherever it is met.
#[test]
fn options_of_limited_types_are_worked_out_once() {
    compile(&format!(
        "method (x) {}x{} end",
        "limited(<integer>, min: ".repeat(50),
        ")".repeat(50)
    ))
    .unwrap();
    let sum =
        |n: usize| format!("define constant c{n} = 0{};", format!(" + c{}", n + 1).repeat(1000));
    let sums = String::from_iter((0..4).map(sum));
    compile(&format!("{sums} define constant c4 = 0; limited(<vector>, size: c0);")).unwrap();
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let output = run(
        "\u{feff}Module: m\r\nSynopsis: two\r\n\tlines\r\n\r\n// note\r\n\tformat-out(\"\"\"\r\n a\r\n b\r\n \"\"\")",
    );
    assert_eq!(String::from_utf8_lossy(&output.stdout), "a\nb");
    assert_eq!(run("// note\rformat-out(\"a\")\r").stdout, b"a");
    let script =
        b"#!/usr/bin/env mwdylan\nAuthor: Ren\xe9\n\n// \xe9\n/* \xe9 */ format-out(\"a\")";
    assert_eq!(run(script).stdout, b"a");
    assert_eq!(run("format-out(\"\u{fffd}\")").stdout, "\u{fffd}".as_bytes());
    for empty in ["", "Module: m", "Module: m\n\n// nothing"] {
        compile(empty).unwrap();
    }
}

#[test]
fn bytes_that_are_not_utf8_are_refused_outside_comments() {
    for text in [&b"\n\"caf\xe9\""[..], b"\n   '\xe9'", b"\n#\"ca\xe9\"", b"\n caf\xe9"] {
        let errors = String::from_utf8(run(text).stderr).unwrap();
        assert!(errors.starts_with("test.dylan:2:5: error: this is not UTF-8"), "{errors}");
    }
}

#[test]
fn unhandled_errors_end_the_program_with_status_70() {
    for (code, message) in [
        ("floor/(1, 0)", "division by zero"),
        ("error(\"no %s\", \"luck\")", "no luck"),
        (
            "begin let handler <error> = method (c, next) #f end; $maximum-integer + 1 end",
            "overflow",
        ),
        ("begin let x :: <string> = 1; end", "test.dylan:2:"),
        ("define constant f :: <integer> = method () end", "wrong type"),
        (
            "define constant t = head(list(<byte>));
             define generic g () => (n :: t); define method g () => (n :: <integer>) 1 end",
            "does not fit its generic function",
        ),
    ] {
        let output = run(format!("format-out(\"before\");\n{code};"));
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(errors.contains(message), "{code}: {errors}");
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(70), &b"before"[..]));
    }
}
