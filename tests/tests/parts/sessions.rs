//! Sessions: entries that redefine things, and entries that fail.

use milkwood::{
    Builder, Builtin, Callee, Cause, ConstId, Constant, Elements, Error, Handle, Level, Module,
    Options, Problem, Representation, Session, Signature, Target, Type, Value,
};
use milkwood_tests::LEVELS;
use std::panic::{AssertUnwindSafe, catch_unwind};

const FIRST: &str = r#"class <node> { @next }
var @count = 1
generic @describe(object) { @describe-any }

func @describe-any(%x) -> object {
  return 0
}

func @helper() -> object {
  return 7
}

open func @answer() -> object {
  return 1
}

export func @ask() -> object {
  %answer = call @answer()
  return %answer
}
"#;

fn session(level: Level) -> Session {
    Session::new(Options::new(Target::host(), level))
}

fn add(session: &Session, text: &str) -> Result<(), Error> {
    session.add(|module| module.parse_more("entry.mw", text))
}

fn evaluate(session: &Session, build: impl FnOnce(&mut Builder) -> Value) -> Result<i64, Error> {
    // SAFETY: these tests use no unchecked primitive, and only C functions of the right types.
    unsafe { session.evaluate(build) }.map(|object| object.as_integer().unwrap())
}

fn read(b: &mut Builder, name: &str) -> Value {
    let variable = b.top_level(name);
    b.read(variable)
}

fn call(b: &mut Builder, name: &str) -> Value {
    let function = read(b, name);
    b.call(function, &[])
}

fn define(module: &mut Module, name: &str, build: impl FnOnce(&mut Builder) -> Value) {
    let unique = module.fresh_name(name);
    let function = module.function(&unique, Signature::objects(0));
    let object = module.constant(Constant::Function(function));
    module.define_top_level(name, object);
    module.define(function, |b, _| build(b));
}

fn enter(session: &Session, name: &str, build: impl FnOnce(&mut Builder) -> Value) {
    let entry = |module: &mut Module| {
        define(module, name, build);
        Ok(())
    };
    session.add(entry).unwrap();
}

/// The text of the whole program, seen from an entry that then gives up.
fn text_of(session: &Session) -> String {
    let Err(Error::Unsupported(text)) =
        session.add::<()>(|module| Err(Error::Unsupported(module.to_string())))
    else {
        panic!("the entry's own error comes back")
    };
    text
}

#[test]
fn a_function_can_be_used_before_it_is_defined_and_then_redefined() {
    for level in LEVELS {
        let session = session(level);
        enter(&session, "outer", |b| call(b, "inner"));
        let error = evaluate(&session, |b| call(b, "outer")).unwrap_err();
        assert!(matches!(error, Error::Unhandled { cause: Cause::UnboundVariable, .. }));
        assert!(error.to_string().contains("inner"), "{error}");
        for n in [1, 2] {
            enter(&session, "inner", |_| Value::integer(n));
            assert_eq!(evaluate(&session, |b| call(b, "outer")).unwrap(), n);
        }
    }
}

#[test]
fn every_kind_of_call_gives_way_to_a_redefinition() {
    let pair = |first, second| {
        move |b: &mut Builder| b.values(&[Value::integer(first), Value::integer(second)])
    };
    type Call = fn(&mut Builder, Value) -> Value;
    let calls: [(&str, Call, [i64; 2]); 5] = [
        ("one", |b, f| b.call(f, &[]), [1, 3]),
        ("two", |b, f| b.call_results(f, &[], 2)[1], [2, 4]),
        ("all", |b, f| b.call_values(f, &[]), [1, 3]),
        ("tail", |b, f| b.tail_call(f, &[]), [1, 3]),
        ("apply", |b, f| b.call(Callee::Apply(f), &[ConstId::EMPTY_VECTOR.into()]), [1, 3]),
    ];
    for level in LEVELS {
        let session = session(level);
        let entry = |module: &mut Module| {
            define(module, "pair", pair(1, 2));
            for (name, call, _) in calls {
                define(module, name, |b| {
                    let function = read(b, "pair");
                    call(b, function)
                });
            }
            Ok(())
        };
        session.add(entry).unwrap();
        for round in 0..2 {
            for (name, _, results) in calls {
                assert_eq!(
                    evaluate(&session, |b| call(b, name)).unwrap(),
                    results[round],
                    "{name}"
                );
            }
            enter(&session, "pair", pair(3, 4));
        }
    }
}

#[test]
fn a_variable_is_assigned_redefined_and_forgotten() {
    let session = Session::default();
    let set = |n| {
        let entry = |module: &mut Module| {
            let value = module.constant(Constant::Integer(n));
            Ok(module.define_top_level("x", value))
        };
        session.add(entry).unwrap()
    };
    let old = set(1);
    enter(&session, "get", |b| read(b, "x"));
    let assign = |b: &mut Builder| {
        b.write(old, Value::integer(5));
        call(b, "get")
    };
    assert_eq!(evaluate(&session, assign).unwrap(), 5);
    assert_eq!(set(1), old);
    assert_eq!(evaluate(&session, |b| call(b, "get")).unwrap(), 1);

    let forget = |module: &mut Module| {
        module.forget_top_level("x");
        Ok(module.find_top_level("x"))
    };
    assert_eq!(session.add(forget).unwrap(), None);
    assert_ne!(set(9), old);
    assert_eq!(evaluate(&session, |b| call(b, "get")).unwrap(), 1);
    assert_eq!(evaluate(&session, |b| read(b, "x")).unwrap(), 9);
}

#[test]
fn an_entry_that_does_not_compile_or_load_changes_nothing() {
    const CHANGES: &str = r#"class <leaf>(<node>) { @colour }
methods @describe { @describe-leaf }
redefine var @count = 2
var @hook = @helper
on-start @describe-nothing

func @describe-nothing() -> object {
  return "nothing"
}

func @describe-leaf(%x: <leaf>) -> object {
  return 3
}

redefine func @answer() -> object {
  return 2
}
"#;
    let failures = [
        "func @f( {",
        "func @f() -> object {\n  %x = machine-word-add #t, 1\n  return #f\n}",
        "extern func @absent_function() -> word\nexport func @f() -> word {\n  %x = call @absent_function()\n  return %x\n}",
    ];
    for level in LEVELS {
        let session = session(level);
        add(&session, FIRST).unwrap();
        let ask = session.jit().function::<fn() -> Handle>("ask").unwrap();
        // SAFETY: as in `evaluate`.
        let ask = || unsafe { ask.call() }.unwrap().as_integer();
        let before = text_of(&session);
        for failure in failures {
            let entry = |module: &mut Module| {
                module.parse_more("changes.mw", CHANGES).unwrap();
                module.parse_more("failure.mw", failure)
            };
            let error = session.add(entry).unwrap_err();
            assert_eq!(matches!(error, Error::Undefined(_)), failure.contains("absent"), "{error}");
            assert_eq!(text_of(&session), before);
            assert_eq!(ask(), Some(1));
        }
        add(&session, CHANGES).unwrap();
        assert_eq!(ask(), Some(2));
    }
}

#[test]
fn every_change_to_an_older_definition_is_taken_back() {
    let session = Session::default();
    let first = |m: &mut Module| {
        let [class, other] = ["<a>", "<b>"].map(|name| m.class(name, &[]));
        let [method, spare] =
            ["method", "spare"].map(|name| m.function(name, Signature::objects(1)));
        m.define(method, |_, _| Value::integer(1));
        m.define(spare, |_, _| Value::integer(2));
        let generic = m.generic("generic", Signature::objects(1));
        m.add_method(generic, method);
        let array = m.array("array", Representation::U8, 1);
        let object = m.object("object", Builtin::String.into());
        m.fill_object(object, &[], Elements::Bytes(b"old"[..].into()));
        let callee = m.constant(Constant::Generic(generic));
        let variable = m.define_top_level("name", callee);
        Ok((class, other, method, spare, generic, array, object, variable))
    };
    let (class, other, method, spare, generic, array, object, variable) =
        session.add(first).unwrap();
    let changes: [&dyn Fn(&mut Module); 17] = [
        &|m| m.set_superclasses(class, &[other]),
        &|m| m.rename_class(class, "<renamed>"),
        &|m| m.make_abstract(class),
        &|m| m.seal_class(class),
        &|m| _ = m.slot(class, "slot", Representation::Object),
        &|m| _ = m.repeated_slot(class, "elements", Representation::U8),
        &|m| m.forbid_inlining(method),
        &|m| m.seal_method(method),
        &|m| m.seal_generic(generic),
        &|m| m.export_array(array),
        &|m| m.fill_object(object, &[], Elements::Bytes(b"new"[..].into())),
        &|m| m.set_error_function(spare),
        &|m| _ = m.c_function("method", Signature::objects(0).returning_nothing()),
        &|m| _ = m.class("<ephemeron>", &[]),
        &|m| m.forget_top_level("name"),
        &|m| m.begin_part("another"),
        &|m| m.parse_more("entry.mw", "builtin <integer> as <fixnum>").unwrap(),
    ];
    let before = text_of(&session);
    for (index, change) in changes.into_iter().enumerate() {
        let entry = |m: &mut Module| {
            // What is logged, on both sides of what is not.
            m.define_top_level("name", ConstId::TRUE);
            m.add_method(generic, spare);
            change(m);
            m.redefine_variable(variable, ConstId::FALSE);
            m.top_level("new");
            m.mistake(Problem::Unsupported, "given up");
            Ok(())
        };
        assert!(matches!(session.add(entry), Err(Error::Invalid(_))));
        assert_eq!(text_of(&session), before, "change {index}");
    }
    let call_generic = |b: &mut Builder| {
        assert_eq!([b.find_top_level("name"), b.find_top_level("new")], [Some(variable), None]);
        let function = b.read(variable);
        b.call(function, &[Value::TRUE])
    };
    assert_eq!(evaluate(&session, call_generic).unwrap(), 1);
}

#[test]
fn a_session_survives_a_failed_first_entry_and_a_panic() {
    let session = Session::default();
    assert!(add(&session, "builtin <integer> as <fixnum>\nvar @x = @nothing").is_err());
    assert_eq!(text_of(&session), Module::new().to_string());
    enter(&session, "f", |_| Value::integer(1));
    let panics = || enter(&session, "f", |_| std::panic::resume_unwind(Box::new(())));
    assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
    assert_eq!(evaluate(&session, |b| call(b, "f")).unwrap(), 1);
}

#[test]
fn an_entry_whose_code_fails_keeps_its_definitions() {
    let session = Session::default();
    let fails = |b: &mut Builder| {
        define(b, "f", |_| Value::integer(1));
        call(b, "undefined")
    };
    assert!(matches!(evaluate(&session, fails), Err(Error::Unhandled { .. })));
    assert_eq!(evaluate(&session, |b| call(b, "f")).unwrap(), 1);
}

#[test]
fn entries_do_not_nest() {
    let session = Session::default();
    let error = session.add(|_| add(&session, FIRST)).unwrap_err();
    assert!(error.to_string().contains("while another is being built"), "{error}");
    add(&session, FIRST).unwrap();
}

#[test]
fn running_code_can_add_an_entry_and_sees_its_definitions() {
    extern "C" fn redefine(session: *const Session) -> isize {
        // SAFETY: the test passes its session, which is running this.
        let session = unsafe { &*session };
        enter(session, "f", |_| Value::integer(2));
        evaluate(session, |b| call(b, "f")).unwrap() as isize
    }
    for level in LEVELS {
        let session = session(level);
        session.jit().register("redefine", redefine as extern "C" fn(*const Session) -> isize);
        let entry = |m: &mut Module| {
            define(m, "f", |_| Value::integer(1));
            let redefine = m.c_function("redefine", Signature::new([Type::Pointer], [Type::Word]));
            let outer = m.export("outer", Signature::new([Type::Pointer], [Type::Object]));
            m.define(outer, |b, session| {
                call(b, "f");
                b.call(redefine, session);
                call(b, "f")
            });
            Ok(())
        };
        session.add(entry).unwrap();
        let outer = session.jit().function::<fn(*const Session) -> Handle>("outer").unwrap();
        // SAFETY: as in `evaluate`.
        assert_eq!(unsafe { outer.call(&raw const session) }.unwrap().as_integer(), Some(2));
    }
}
