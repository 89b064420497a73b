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
