use milkwood::{Error, Level, Module, Options, Target, WordSize, command::Source};
use milkwood_tests::{LEVELS, Runner};

fn translate(text: &str) -> Result<Module, Error> {
    super::compile(&[Source { name: "test.scm".into(), text: text.into() }])
}

/// The exit status, the output and the errors.
fn run(text: &str, target: Target, level: Level) -> (Option<i32>, String, String) {
    let compilation = translate(text).and_then(|it| it.compile(&Options::new(target, level)));
    let program = compilation.and_then(|it| it.program()).unwrap_or_else(|error| panic!("{error}"));
    let ended = program.command().unwrap().output().unwrap();
    let [output, errors] = [ended.stdout, ended.stderr].map(|it| String::from_utf8(it).unwrap());
    (ended.status.code(), output, errors)
}

fn prints(text: &str, expected: impl Fn(WordSize) -> &'static str) {
    for runner in Runner::selected() {
        let Runner::Linked(target) = runner else { continue };
        for level in LEVELS {
            let expected = (Some(0), expected(target.word_size()).into(), String::new());
            assert_eq!(run(text, target, level), expected, "{target} {level:?}");
        }
    }
}

#[test]
fn the_demonstration_prints_what_the_tutorial_says() {
    let mut blocks = include_str!("../../docs/tutorial.md").split("```");
    let output = blocks.find_map(|block| block.strip_prefix("text\n")).unwrap();
    prints(include_str!("demo.scm"), |_| output);
}

#[test]
fn integers_overflow_at_the_width_of_the_target() {
    let text = "(display (map (lambda (f) (cons (f 536870911 1) (f -536870912 2)))
                              (cons + (cons - (cons * '())))))";
    prints(text, |word| match word {
        WordSize::Bits32 => {
            "((536870912.0 . -536870910) (536870910 . -536870914.0) (536870911 . -1073741824.))"
        }
        WordSize::Bits64 => {
            "((536870912 . -536870910) (536870910 . -536870914) (536870911 . -1073741824))"
        }
    });
}

#[test]
fn names_can_be_shadowed_and_assigned() {
    let text = "\u{feff}(define (main) 1)\r\n(define (printf) (main))\r\n(set! main (lambda () 2))
                (display (let ((if cons) (car (printf))) (if car ''é)))";
    let (status, output, _) = run(text, Target::host(), Level::O2);
    assert_eq!((status, &*output), (Some(0), "(2 quote é)"));
}

#[test]
fn failed_checks_end_the_program() {
    for (text, cause) in [
        ("(car 1)", "wrong type"),
        ("(+ 1 'a)", "no applicable method"),
        ("\n(1 2)", "test.scm:2:1"),
        ("(display x) (define x 1)", "unbound variable"),
        ("(define (f) (cons 1 (f))) (f)", "stack exhausted"),
    ] {
        let (status, _, errors) = run(text, Target::host(), Level::O0);
        assert!(status == Some(70) && errors.contains(cause), "{text}: {status:?} {errors}");
    }
}

#[test]
fn mistakes_have_places() {
    for (text, expected) in [
        ("(display\n  nothing)", "2:3: error: `nothing` is not defined"),
        ("(if)", "1:1: error: no procedure or form `if` fits this"),
        ("(let (x) x)", "1:7: error: expected `(name value)`"),
        ("(lambda (1) 1)", "1:10: error: expected `name`"),
        ("(set! car 1)", "1:7: error: this is no variable"),
        ("(define car 1)", "1:9: error: `car` is defined twice"),
        ("(f (g)", "1:1: error: this list has no end"),
        ("1)", "1:2: error: unexpected `)`"),
        ("\"a", "1:1: error: this string has no end"),
        (&"(".repeat(101), "1:101: error: lists nest too deep"),
        ("(%unbox-integer)", "1:1: error: "),
    ] {
        let error = translate(text).and_then(|module| module.verify()).unwrap_err().to_string();
        assert!(error.starts_with(&format!("test.scm:{expected}")), "{text}: {error}");
    }
}
