//! A part calls the methods that it knows directly, and still obeys the parts that follow.

use crate::separately;
use milkwood::{Emit, Handle, Jit, Level, Module, Target};

/// `@sum` makes enough calls to get a second version, and calls `@hook` on its third trip.
const FIRST: &str = "part @first
    class <a>
    class <b>
    class <below>(<a>)
    generic @g(object, object) { @of-a, @of-b, @of-one }
    generic @hook(object) { @nothing }
    func @of-a(%x: <a>, %y) -> object {
      return 1
    }
    func @of-b(%x: <b>, %y) -> object {
      return 2
    }
    func @of-one(%x: singleton(1), %y) -> object {
      return 3
    }
    func @nothing(%x) -> object {
      return #f
    }
    noinline func @digit(%total, %digit) -> object {
      %old = unbox-integer %total
      %new = unbox-integer %digit
      %shifted = machine-word-multiply-low %old, 10
      %sum = machine-word-add %shifted, %new
      %boxed = box-integer %sum
      return %boxed
    }
    noinline func @twice(%x, %y, %between) -> object {
    entry:
      jump again(0, #t)
    again(%total, %more):
      %first = invoke @g(%x, %y)
      invoke @hook(%between)
      %second = invoke @g(%x, %y)
      %one = call @digit(%total, %first)
      %two = call @digit(%one, %second)
      if %more, again(%two, #f), done
    done:
      return %two
    }
    var @ask-first = @twice
";

fn answer(second: &str, arguments: &str, level: Level) -> Option<i64> {
    let mut module = Module::parse("first.mw", FIRST).unwrap();
    let (jit, options) = (Jit::new(), separately(Target::host(), level));
    jit.load(&module.compile(&options).unwrap()).unwrap();
    let ask = format!(
        "part @second\n{second}\nexport func @ask() -> object {{
           %function = read @ask-first
           tail invoke %function({arguments})
         }}"
    );
    module.parse_more("second.mw", &ask).unwrap();
    jit.load(&module.compile(&options).unwrap()).unwrap();
    let ask = jit.function::<fn() -> Handle>("ask").unwrap();
    // SAFETY: the modules unbox only integers, and use no C function.
    unsafe { ask.call() }.ok().map(|answer| answer.as_integer().unwrap())
}

fn method(parameters: &str) -> String {
    format!("func @new({parameters}) -> object {{\n  return 9\n}}\n")
}

fn assert_answers(second: &str, arguments: &str, expected: Option<i64>) {
    for level in [Level::O0, Level::O1, Level::O2] {
        assert_eq!(answer(second, arguments, level), expected, "{second}({arguments}) {level:?}");
    }
}

#[test]
fn known_methods_are_inlined_behind_guards() {
    let module = Module::parse("first.mw", FIRST).unwrap();
    let compilation = module.compile(&separately(Target::host(), Level::O2)).unwrap();
    let text = compilation.text(Emit::Ir).unwrap();
    let twice = text.split("func @twice").nth(1).unwrap().split("\n}").next().unwrap();
    assert!(twice.contains("read @guard") && twice.contains("exactly(<a>, <below>)"), "{twice}");
}

#[test]
fn a_later_part_may_add_methods_and_classes() {
    for (classes, parameters, arguments, expected) in [
        ("", "%x: <a>, %y", "<a>(), 0", 9999),
        ("", "%x: <below>, %y", "<below>(), 0", 9999),
        ("", "%x: <below>, %y", "<a>(), 0", 1111),
        ("", "%x: <a>, %y: singleton(5)", "<a>(), 5", 9999),
        ("", "%x: singleton(1), %y: <integer>", "1, 0", 9999),
        ("", "%x, %y", "<b>(), 0", 2222),
        ("", "%x, %y", "2, 0", 9999),
        ("class <c>", "%x: <a>, %y: <c>", "<a>(), <c>()", 9999),
        ("class <c>(<a>)", "%x: <c>, %y", "<c>(), 0", 9999),
        ("class <c>(<a>)", "%x: <c>, %y", "<a>(), 0", 1111),
        ("class <c>(<b>, <a>)", "%x: <string>, %y", "<c>(), 0", 2222),
    ] {
        let second = format!("{classes}\n{}methods @g {{ @new }}", method(parameters));
        assert_answers(&second, &format!("{arguments}, #f"), Some(expected));
    }
}

#[test]
fn the_very_next_call_sees_a_change_in_a_running_loop() {
    let hook = |change: &str| {
        format!(
            "{}func @change(%x: <integer>) -> object {{\n  {change}\n  return #f\n}}
             methods @hook {{ @change }}",
            method("%x: <below>, %y")
        )
    };
    assert_answers(&hook("add-method @g, @new, #f"), "<below>(), 0, 0", Some(1999));
    assert_answers(&hook("add-method @g, @new, #f"), "<a>(), 0, 0", Some(1111));
    assert_answers(&hook("remove-method @g, @of-b"), "<a>(), 0, 0", Some(1111));
    assert_answers(&hook("remove-method @g, @of-a"), "<a>(), 0, 0", None);
}
