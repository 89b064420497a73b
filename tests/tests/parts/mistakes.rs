//! What one part may not do to another.

use crate::separately;
use milkwood::{Builtin, ConstId, Elements, Error, Level, Module, Representation, Target};

const FIRST: &str = "part @first
sealed class <final>
sealed generic @fixed(object)
generic @guarded(object) { @guard }
sealed func @guard(%n: <integer>) {
  return
}
extern func @puts(pointer) -> i32
var @count: word
func @closed() {
  return
}
open func @open(%x) {
  return
}
part @second
";

#[test]
fn each_mistake_is_reported_with_its_line() {
    let body = "{\n  return\n}";
    for (text, message) in [
        (format!("func @closed() {body}"), "`@closed` is defined twice"),
        (format!("redefine func @closed() {body}"), "`@closed` is not open"),
        (format!("redefine func @absent() {body}"), "`@absent` is not defined"),
        (format!("redefine func @open() {body}"), "must go on taking as many arguments"),
        (format!("open func @raw(%n: word) {body}"), "it takes or returns raw values"),
        (format!("methods @fixed {{ @m }}\nfunc @m(%x) {body}"), "`@fixed` is sealed"),
        (format!("func @s(%x) {body}\non-start @s"), "the initialiser `@s` has parameters"),
        (format!("func @e(%a, %b, %c) {body}\non-error @e"), "must be in the first part"),
        (
            format!("func @m(%n: range(0, 1)) {body}\nmethods @guarded {{ @m }}"),
            "the sealed method",
        ),
        (format!("func @m(%n: <integer>) {body}\nmethods @guarded {{ @m }}"), "the sealed method"),
        ("redefine var @count = #t".into(), "needs a value of its old type"),
        ("class <more>(<final>)".into(), "which is sealed in an earlier part"),
        ("builtin <integer>(<n>)\nabstract class <n>".into(), "which belongs to a later part"),
        ("extern func @puts(word)".into(), "declares this function with other types"),
        ("part @first".into(), "there is a part `first` already"),
        ("part @\"a b\"".into(), "the name of a part is letters"),
    ] {
        let module = Module::parse("parts.mw", &format!("{FIRST}{text}\n"));
        let Err(Error::Invalid(mistakes)) = module.and_then(|module| module.verify()) else {
            panic!("{text} should be refused")
        };
        assert!(mistakes[0].message.contains(message), "{text}: {}", mistakes[0].message);
        assert_eq!(mistakes[0].place.as_ref().map(|place| place.line), Some(17), "{text}");
    }
}

#[test]
fn a_part_that_has_ended_cannot_change() {
    let mut module = Module::new();
    module.begin_part("first");
    let class = module.class("<point>", &[]);
    module.begin_part("second");
    module.slot(class, "x", Representation::Object);
    let error = module.compile(&separately(Target::host(), Level::O0)).err().unwrap();
    assert!(error.to_string().contains("the part `first` have changed since it ended"), "{error}");
}

#[test]
fn a_later_part_cannot_change_the_objects_or_the_error_function_of_the_first() {
    let mut module =
        Module::parse("first.mw", "part @first\nfunc @e(%a, %b, %c) {\n  return\n}").unwrap();
    let table = module.object("table", Builtin::Vector.into());
    module.fill_object(table, &[], Elements::Constants([ConstId::TRUE].into()));
    module.begin_part("second");
    let mut changed = [module.clone(), module];
    changed[0].fill_object(table, &[], Elements::Constants([ConstId::FALSE].into()));
    changed[1].parse_more("second.mw", "on-error @e").unwrap();
    for module in changed {
        let error = module.compile(&separately(Target::host(), Level::O0)).err().unwrap();
        assert!(error.to_string().contains("`first` have changed since it ended"), "{error}");
    }
}

#[test]
fn a_module_without_parts_cannot_be_compiled_separately() {
    let error = Module::new().compile(&separately(Target::host(), Level::O0)).err().unwrap();
    assert!(error.to_string().contains("this has none"), "{error}");
}
