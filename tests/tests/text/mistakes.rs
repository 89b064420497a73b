//! Malformed and ill-typed text. In each case `»` marks where the one diagnostic must point.

use crate::mistakes_in;
use milkwood::{Problem, Problem::*, Target};

type Case = (Problem, &'static str, &'static str);

/// What the instructions of [`refused_code`] may name.
const CONTEXT: &str = "abstract class <shape> { @name }
class <row> { @fill: word, repeated @cells }
var @count: word
extern func @printf(pointer, ...) -> i32
func @raw(%n: word) -> word { return %n }
func @adder[@n](%self) { return }
func @f(%w: word, %x) -> object {
";

fn refused(cases: &[Case]) {
    refused_in(cases, Target::X86_64_LINUX, str::to_owned);
}

fn refused_code(cases: &[Case]) {
    refused_in(cases, Target::X86_64_LINUX, |code| format!("{CONTEXT}{code}\n}}"));
}

fn refused_instructions(cases: &[Case]) {
    refused_in(cases, Target::X86_64_LINUX, |code| format!("{CONTEXT}{code}\nreturn %x\n}}"));
}

fn refused_in(cases: &[Case], target: Target, complete: impl Fn(&str) -> String) {
    let mut failures = String::new();
    for &(problem, source, message) in cases {
        let marked = complete(source);
        let before: Vec<_> = marked.split_once('»').expect("a mark").0.split('\n').collect();
        let (line, column) = (before.len(), before[before.len() - 1].chars().count() + 1);
        let text = marked.replace('»', "");
        let quoted = text.lines().nth(line - 1).expect("the marked line");
        let margin = " ".repeat(line.to_string().len());
        let wanted = format!(
            "test.mw:{line}:{column}: error: {message}\n{line} | {quoted}\n{margin} | {:>column$}",
            '^'
        );
        let found = mistakes_in(&text, target);
        let found: Vec<_> = found.iter().map(|each| (each.problem, each.to_string())).collect();
        if found != [(problem, wanted.clone())] {
            failures += &format!("\nwanted {problem:?} {wanted}\n");
            failures.extend(found.iter().map(|(kind, text)| format!(" found {kind:?} {text}\n")));
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
#[rustfmt::skip]
fn syntax() {
    refused(&[
        (Syntax, "»fun @f() {}", "expected a definition (func, class, builtin, generic, methods, var, array, const, on-error, on-start, part), found `fun`"),
        (Syntax, "func »f() {}", "expected a name such as `@f` or `<point>`, found `f`"),
        (Syntax, "func @f() { return»", "expected a label or `}`, since the block has ended, found the end of the file"),
        (Syntax, "func @f(%x: »int) { return }", "expected a type (object, word, pointer, f32, f64, values), found `int`"),
        (Syntax, "func @f(»word) { return }", "this parameter needs a name, as in `%x`"),
        (Syntax, "»abstract func @f() { return }", "`abstract` does not go with `func`"),
        (Syntax, "var @v = »\"open", "the closing quote is missing from this line"),
        (Syntax, "var @v = »'é'", "this is more than one byte; write u'é'"),
        (Syntax, "var @v = »\"\\q\"", r#"bad escape: the escapes are \n, \r, \t, \0, \\, \", \', \xHH and \u{H...}"#),
        (Syntax, "var @v = »1.2.3", "`1.2.3` is not a number"),
        (Syntax, "var @é = »$", "unexpected character `$`"),
        (Syntax, "var @v = »range(1)", "`range` takes two bounds"),
        (Limit, "var @v: word = »0x1_0000_0000_0000_0000", "this integer does not fit 64 bits"),
        (Limit, "var @v: f32 = »1e39", "this number is too large for its type of float"),
    ]);
    refused_code(&[
        (Syntax, "%y = »return %x", "`return` has no results"),
        (Syntax, "return %x\n»return %x", "expected a label or `}`, since the block has ended, found `return`"),
        (Syntax, "switch %w, 0: a»\na: return %x", "expected `,` and a case or `else`, found the end of the line"),
        (Structure, "jump a\n»a: pack", "the block `a` does not end in a jump, a branch or a return"),
    ]);
}

#[test]
#[rustfmt::skip]
fn names() {
    refused(&[
        (Duplicate, "var @v\nclass »@v", "`@v` is defined twice"),
        (Undefined, "class <a>(»<b>)", "`<b>` is not defined; did you mean `<a>`?"),
        (Type, "var @v\nclass <a>(»@v)", "`@v` is a variable, not a class"),
        (Limit, "const @a = »@a", "constants nest at most 100 deep, and not in a cycle"),
        (Duplicate, "export func »@mw_enter() { return }", "C cannot see `@mw_enter`: names that start with `mw_` belong to the runtime"),
        (Duplicate, "export func »@malloc() { return }", "`@malloc` cannot be exported: it would replace the C library's, which the runtime uses"),
        (Duplicate, "extern func »@llvm.trap()", "C cannot see `@llvm.trap`: names that start with `llvm.` belong to LLVM"),
        (Duplicate, "export array »@.text: u8[1]", "C cannot see `@.text`: names that start with `.` belong to sections"),
        (Unsupported, "extern array »@\"\"", "a name that C sees cannot be empty"),
        (Unsupported, "extern func »@\"a\\0b\"()", "C cannot see `@\"a\\0b\"`: a symbol has no control character and no `@`"),
    ]);
    refused_instructions(&[
        (Undefined, "»machine-word-ad %w, 1", "there is no instruction or primitive `machine-word-ad`; did you mean `machine-word-add`?"),
        (Undefined, "pack »%y", "`%y` is not defined"),
        (Duplicate, "»%x = read @count", "`%x` is defined twice"),
        (Undefined, "jump »elsewhere\nhere:", "there is no label `elsewhere`"),
        (Type, "call »<row>()", "`<row>` is a class, not a plain function; `invoke` calls any object"),
    ]);
}

#[test]
#[rustfmt::skip]
fn operands_and_results() {
    refused_instructions(&[
        (Type, "»machine-word-add %w, %x", "operand 2 of `machine-word-add` must be a word, not an object"),
        (Type, "»machine-word-add %w", "`machine-word-add` takes 2 operands, not 1"),
        (Type, "»double-float-add 1, f32(1)", "operand 2 of `double-float-add` must be an f64, not an f32"),
        (Type, "»%a, %b = machine-word-add %w, 1", "`machine-word-add` has 1 result, not 2"),
        (Type, "»%a: f64 = machine-word-add %w, 1", "result 1 of `machine-word-add` is a word, not an f64"),
        (Type, "»call @raw(%w, %w)", "`@raw` takes 1 argument, not 2"),
        (Type, "»%all: values = call @raw(%w)", "result 1 of `@raw` is a word, not multiple values"),
        (Type, "»call @printf()", "`@printf` takes at least 1 argument, not 0"),
        (Type, "%all = pack\n»call @printf(\"\", %all)", "argument 2 of `@printf` is multiple values, which C's `...` cannot take"),
        (Type, "»call @printf(@raw)", "`@raw` has no address, because it is neither exported nor external"),
        (Type, "»invoke %x(%w)", "operand 2 of `invoke` must be an object, not a word"),
        (Type, "»%a, %b: values = invoke %x()", "result 2 of `invoke` is an object, not multiple values"),
        (Type, "»invoke @adder()", "`@adder` has captures, so it is no constant; `new` makes its closures"),
        (Unsupported, "»new @printf()", "the variadic C function `@printf` cannot be an object"),
        (Unsupported, "»invoke @printf()", "the variadic C function `@printf` cannot be an object"),
        (Type, "%all = pack\n»pack %all", "operand 1 of `pack` must be an object, not multiple values"),
        (Type, "»nth %x, 0", "operand 1 of `nth` must be multiple values, not an object"),
        (Type, "»write @count, %x", "operand 1 of `write` must be a word, not an object"),
        (Type, "»check %x, 3", "operand 2 of `check` must be a type"),
        (Type, "»is %x, union(<row>, 3)", "the members of a union must be types"),
        (Type, "»is %x, singleton(null)", "a singleton holds an object, not a pointer"),
        (Type, "»pack exactly(<row>)", "`exactly` stands only in `is`, `check`, `assume` and `match`"),
    ]);
}

#[test]
#[rustfmt::skip]
fn instances_and_slots() {
    refused_instructions(&[
        (Type, "»new <shape>(1)", "`<shape>` is abstract"),
        (Type, "»new <symbol>()", "only primitives make instances of the built-in class `<symbol>`"),
        (Type, "»new <row>()", "`new <row>` takes at least 1 operand, not 0"),
        (Type, "»new @adder(%w)", "operand 1 of `new @adder` must be an object, not a word"),
        (Type, "»new-filled @adder(1, 2, 3)", "`@adder` has no repeated slot"),
        (Type, "»load %x, @cells", "`@cells` is a repeated slot, not a fixed one"),
        (Type, "»length %x, @fill", "`@fill` is a fixed slot, not a repeated one"),
        (Type, "»store %x, @fill, %x", "operand 2 of `store` must be a word, not an object"),
        (Type, "»load-element %x, @cells, %x", "operand 2 of `load-element` must be a word, not an object"),
    ]);
    refused(&[
        (Type, "func @m[next](%self) {\n»store %self, @m.next, #f\nreturn }", "a next method cannot be assigned to"),
    ]);
}

#[test]
#[rustfmt::skip]
fn control_flow() {
    refused_code(&[
        (Undefined, "»pack %y\n%y = new <vector>()\nreturn %y", "`%y` is not defined on every path to this use"),
        (Undefined, "»%y = new <vector>(%y)\nreturn %y", "`%y` is not defined on every path to this use"),
        (Undefined, "if %x, a, b\na: %y = new <vector>()\njump b\nb: »return %y", "`%y` is not defined on every path to this use"),
        (Undefined, "»return %y\nnever(%y): return %y", "`%y` is not defined on every path to this use"),
        (Type, "return %x\nnever: »return %w", "operand 1 of `return` must be an object, not a word"),
        (Type, "»return %x, %x", "`return` takes 1 operand, not 2"),
        (Type, "»if %w, a, a\na: return %x", "operand 1 of `if` must be an object, not a word"),
        (Type, "»jump a\na(%y): return %y", "the target takes 1 argument, not 0"),
        (Type, "»if %x, a(%x), a(%w)\na(%y): return %y", "argument 1 of target 2 must be an object, not a word"),
        (Structure, "top: »jump top(%w, %x)", "nothing can jump to the first block"),
        (Duplicate, "»switch %w, 1: a, 1: a, else: a\na: return %x", "the case 1 is listed twice"),
        (Duplicate, "»switch %w, -1: a, 0xffff_ffff_ffff_ffff: a, else: a\na: return %x", "the cases -1 and 18446744073709551615 are one 64-bit word"),
        (Type, "»switch %w, #t: a, else: a\na: return %x", "a case of `switch` must be a word"),
        (Type, "»match %x, range(0, 9): a, else: a\na: return %x", "a case of `match` must be a class"),
        (Type, "»tail call @raw(%w)", "the tail call returns `word`, but this function returns nothing raw"),
        (Structure, "»unwind\nreturn %x", "no `wind` is open"),
        (Structure, "wind %x\n»return %x", "a `wind` is still open"),
        (Structure, "wind %x\n»tail invoke %x()", "a `wind` is still open"),
        (Structure, "jump a\na: wind %x\n»jump a", "another path to the target has other `wind`s open"),
    ]);
    refused(&[
        (Type, "func @f(%x) -> word { »tail invoke %x() }", "the tail call returns nothing raw, but this function returns `word`"),
        (Type, "func @f() -> word { %all = pack\n»return %all }", "operand 1 of `return` must be a word, not multiple values"),
    ]);
}

#[test]
#[rustfmt::skip]
fn signatures() {
    refused(&[
        (Type, "func »@f(%all: values) { return }", "`values` is no parameter, and no result among others"),
        (Type, "func »@f(%n: i32) { return }", "only a word of an exported or external function has a narrow C type"),
        (Type, "func »@f(%x: @f) { return }", "a declared type must be a type"),
        (Duplicate, "func »@f(key %a, key #\"a\" %b) { return }", "the keyword \"a\" is named twice"),
        (Unsupported, "export func »@f(...%more) { return }", "`@f` has the C convention, so it cannot take further arguments"),
        (Unsupported, "export func »@f(key %k) { return }", "`@f` has the C convention, so it cannot take keywords"),
        (Unsupported, "export func »@f[@n](%self) { return }", "`@f` has the C convention, so it cannot have captures or a next method"),
        (Unsupported, "extern func »@f() -> word, word", "`@f` has the C convention, so it cannot have several results"),
        (Unsupported, "extern func »@f() -> values", "`@f` has the C convention, so it cannot return `values`"),
        (Unsupported, "extern func »@f() -> <integer>", "`@f` has the C convention, so it cannot declare the type of its result; check it after the call"),
        (Type, "on-error @f\nfunc »@f(%cause) { return }", "the error function `@f` must take three objects: a cause, a value and a detail"),
    ]);
}

#[test]
#[rustfmt::skip]
fn methods() {
    refused(&[
        (Type, "generic »@g(word)", "the generic function `@g` takes only objects"),
        (Type, "generic @g(object) { @m }\nfunc »@m() { return }", "the method `@m` has 0 required parameters, but `@g` has 1"),
        (Type, "generic @g(object) { @m }\nfunc »@m(%n: word) { return }", "the method `@m` must take only objects"),
        (Type, "generic @g(key) { @m }\nfunc »@m() { return }", "the method `@m` must take further arguments exactly if `@g` does"),
        (Type, "generic @g(<string>) { @m }\nfunc »@m(%x) { return }", "parameter 1 of the method `@m` is not within its type in `@g`"),
        (Type, "generic @g() { @m }\nfunc »@m[@n](%self) { return }", "`@m` has captures, so it is no constant; `new` makes its closures"),
        (Duplicate, "generic @g(object) { @a, @b }\nfunc @a(%x) { return }\nfunc »@b(%x: <object>) { return }", "the methods `@a` and `@b` of `@g` have the same types"),
    ]);
}

#[test]
#[rustfmt::skip]
fn classes() {
    refused(&[
        (Structure, "class »<a>(<b>)\nclass <b>(<a>)", "the class `<a>` inherits from itself"),
        (Structure, "class <a>\nclass »<b>(<object>, <a>)", "the class `<b>` has superclasses whose orders conflict"),
        (Structure, "class <a> { repeated @x }\nclass »<b>(<a>) { repeated @y }", "the class `<b>` would have two repeated slots"),
        (Structure, "class »<a>(<integer>)", "`<a>` cannot inherit from the built-in class `<integer>`"),
        (Structure, "hidden class <a>\nclass »<b>(<a>)", "the hidden class `<a>` cannot be a superclass"),
        (Structure, "class <a>\nclass <b>\nhidden class »<c>(<a>, <b>)", "the hidden class `<c>` must have one superclass"),
        (Structure, "class <a> { @x }\nbuiltin »<integer>(<a>)", "the built-in class `<integer>` can neither add nor inherit slots"),
        (Structure, "class <a>\nbuiltin »<union>(<a>)", "the built-in class `<union>` must still inherit from `<type>`"),
        (Structure, "abstract builtin »<vector>", "the built-in class `<vector>` has instances, so it cannot be abstract"),
    ]);
}

#[test]
#[rustfmt::skip]
fn data() {
    refused(&[
        (Type, "var »@v: values", "a variable cannot hold multiple values"),
        (Type, "var »@v: word = #f", "the value of `@v` must be a word, not an object"),
        (Type, "array »@a: object[1]", "the array `@a` cannot hold objects; use a vector"),
        (Type, "array »@a: u8[1] = [1, 2]", "`@a` has a length of 1, but lists 2 elements"),
        (Type, "array »@a: i16[] = \"ab\"", "the elements of `@a` are not bytes"),
        (Limit, "array »@a: u8[] = [255, 256]", "element 2 of `@a` has 8 bits, and 256 does not fit"),
        (Limit, "array »@a: f64[0xffff_ffff_ffff_ffff]", "with `@a` the module's arrays take more than 1 GiB"),
        (Type, "class <a> { @x }\nconst »@c = <a>()", "`<a>` has 1 slot, not 0"),
        (Type, "class <a> { @x: f64 }\nconst »@c = <a>(#t)", "the slot `@x` must be an f64, not an object"),
        (Type, "class <a>\nconst »@c = <a>()[1]", "`<a>` has no repeated slot"),
        (Type, "const »@c = #[null]", "element 1 of `<vector>` must be an object, not a pointer"),
        (Type, "const »@c = <integer>()", "only primitives make instances of the built-in class `<integer>`"),
    ]);
}

#[test]
#[rustfmt::skip]
fn literals_beyond_a_32_bit_target() {
    let cases = [
        (Limit, "var »@v: word = 0x1_0000_0000", "4294967296 does not fit a 32-bit word"),
        (Limit, "var »@v: word = -0x8000_0001", "-2147483649 does not fit a 32-bit word"),
        (Limit, "func @f() -> object { »return 0x2000_0000 }", "536870912 does not fit a tagged integer on a 32-bit target"),
        (Limit, "func »@f(%x: union(range(-0x2000_0001, 0))) { return }", "-536870913 does not fit a tagged integer on a 32-bit target"),
        (Duplicate, "func @f() { »switch 0, -1: a, 0xffff_ffff: a, else: a\na: return }", "the cases -1 and 4294967295 are one 32-bit word"),
    ];
    refused_in(&cases, Target::I686_LINUX, str::to_owned);
    for (_, text, _) in cases {
        assert_eq!(mistakes_in(&text.replace('»', ""), Target::X86_64_LINUX), []);
    }
    let extremes = "var @v = #[0x1fff_ffff, -0x2000_0000]\narray @a: word[] = [0xffff_ffff, -0x8000_0000]";
    assert_eq!(mistakes_in(extremes, Target::I686_LINUX), []);
}

#[test]
fn a_place_in_the_hosts_source_comes_with_the_instruction() {
    let text = "func @f(%x) {\n%y = machine-word-add %x, 1 at \"a.lisp\":7:3\nreturn }";
    assert_eq!(
        mistakes_in(text, Target::host())[0].to_string(),
        "a.lisp:7:3: error: operand 1 of `machine-word-add` must be a word, not an object\n  \
         in @f: %y = machine-word-add %x, 1"
    );
}

#[test]
fn the_first_twenty_mistakes_are_reported() {
    for mistake in ["nth #f, 0", "read @missing"] {
        let function = |n| format!("func @f{n}() {{ {mistake}\nreturn }}\n");
        let found = mistakes_in(&(0..30).map(function).collect::<String>(), Target::host());
        let lines = found.into_iter().map(|diagnostic| diagnostic.place.unwrap().line);
        assert!(lines.eq((1..40).step_by(2)));
    }
}
