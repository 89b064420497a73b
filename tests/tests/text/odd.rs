//! Modules that no sensible host would write, but that the verifier accepts. Each must compile.

use crate::parse;
use milkwood::{Emit, Level, Options, Target};

#[track_caller]
fn compiles(text: &str) {
    for level in [Level::O0, Level::O2] {
        let options = Options::new(Target::X86_64_LINUX, level);
        let options = Options { debug_info: true, verify_each: true, ..options };
        let object = parse(text).compile(&options).and_then(|it| it.emit(Emit::Object));
        object.unwrap_or_else(|error| panic!("{level:?}: {error}"));
    }
}

#[test]
fn a_place_with_a_column_but_no_line() {
    compiles(
        "export func @f(%x) {
          check %x, <integer> at \"host\":0:1
          return at \"host\":4294967295:70000
        }",
    );
}

#[test]
fn a_source_file_without_a_name() {
    compiles(r#"export func @f() at "":1:1 { return at "":2:1 }"#);
}

/// Such code may stand behind a test that the optimiser cannot see through.
#[test]
fn any_access_to_any_object() {
    const DEFINITIONS: &str = "class <record> { @object, @word: word, @float: f64 }
        class <objects> { repeated @objects }
        class <floats> { repeated @floats: f64 }
        func @method[next](%self) { return }
        func @closure[@captured: word](%self) { return }\n";
    let objects = [
        "new <record>(1.5, 2, 3)",
        "new <objects>(1.5, 2.5)",
        "new <floats>(1, 2)",
        "new-filled <floats>(2, 1)",
        "new <vector>(1.5, 2.5)",
        "new <string>(97)",
        "new @closure(1)",
        "the <object>, @method",
        "the <object>, <objects>()[1]",
        "the <object>, 1",
    ];
    let fixed =
        [("@object", "object"), ("@word", "word"), ("@float", "f64"), ("@captured", "word")];
    let repeated = [
        ("@objects", "object"),
        ("@floats", "f64"),
        ("@<vector>.element", "object"),
        ("@<string>.byte", "word"),
    ];
    let mut accesses = vec![("%y = load %x, @method.next".to_owned(), "object")];
    for (slot, ty) in fixed {
        let load = format!("%y = load %x, {slot}");
        accesses.extend([(format!("store %x, {slot}, 1\n{load}"), ty), (load, ty)]);
    }
    for (slot, ty) in repeated {
        let load = format!("%y = load-element %x, {slot}, 0");
        accesses.extend([(format!("store-element %x, {slot}, 0, 1\n{load}"), ty), (load, ty)]);
        accesses.push((format!("%y = length %x, {slot}"), "word"));
    }
    for (access, ty) in accesses {
        let functions = objects.iter().enumerate().map(|(n, object)| {
            format!(
                "export func @near{n}() -> {ty} {{ %x = {object}\n{access}\nreturn %y }}
                export func @far{n}() -> {ty} {{ %x = {object}\ntail call @access{n}(%x) }}
                noinline func @access{n}(%x) -> {ty} {{ {access}\nreturn %y }}\n"
            )
        });
        compiles(&(DEFINITIONS.to_owned() + &String::from_iter(functions)));
    }
}
