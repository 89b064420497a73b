//! Loading modules into this process, and calling them from Rust.

use milkwood::{
    Cause, Emit, Error, Handle, Jit, Level, Module, Narrow, Options, Parameter, Signature, SlotId,
    Target,
    Type::{F32, F64, Object, Pointer, Word},
    Value,
};
use milkwood_tests::LEVELS;
use std::{any::Any, thread};

fn load(jit: &Jit, module: &Module, level: Level) -> Result<(), Error> {
    jit.load(&module.compile(&Options::new(Target::host(), level))?)
}

fn loaded(module: &Module, level: Level) -> Jit {
    let jit = Jit::new();
    load(&jit, module, level).unwrap();
    jit
}

/// Calls a function of one word.
fn call(jit: &Jit, name: &str, argument: isize) -> Result<isize, Error> {
    // SAFETY: the modules of these tests check what they do.
    unsafe { jit.function::<fn(isize) -> isize>(name)?.call(argument) }
}

fn cause(outcome: Result<isize, Error>) -> Cause {
    match outcome {
        Err(Error::Unhandled { cause, .. }) => cause,
        other => panic!("expected an unhandled error, not {other:?}"),
    }
}

fn of_a_word() -> Signature {
    Signature::new([Word], [Word])
}

/// Exports `name(n)`, which is `callee(n) + 1` for a C function `callee`.
fn successor(name: &str, callee: &str) -> Module {
    let mut module = Module::new();
    let callee = module.c_function(callee, of_a_word());
    let function = module.export(name, of_a_word());
    module.define(function, |b, n| {
        let inner = b.call(callee, n);
        b.op("machine-word-add", &[inner, Value::word(1)])
    });
    module
}

/// Exports `divide(n)`, which is `60 / n`, and `descend(n)`, which recurses `n` deep.
fn failing() -> Module {
    let mut module = Module::new();
    let divide = module.export("divide", of_a_word());
    module.define(divide, |b, n| b.op("machine-word-divide-quotient", &[Value::word(60), n[0]]));
    let descend = module.export("descend", of_a_word());
    module.define(descend, |b, n| {
        let is_last = b.op("machine-word-equal?", &[n[0], Value::word(0)]);
        b.when(is_last, |b| b.ret(&[Value::word(1)]));
        let next = b.op("machine-word-subtract", &[n[0], Value::word(1)]);
        let below = b.call(descend, &[next]);
        b.op("machine-word-divide-quotient", &[below, below])
    });
    module
}

/// Exports `wrap(object)` and `unwrap(vector)`, and `churn(n)`, which makes `n` vectors.
fn boxes() -> Module {
    let mut module = Module::new();
    let wrap = module.export("wrap", Signature::new([Object], [Object]));
    module.define(wrap, |b, object| b.op("make-vector", &[Value::word(1), object[0]]));
    let unwrap = module.export("unwrap", Signature::new([Object], [Object]));
    module.define(unwrap, |b, v| b.load_element(v[0], SlotId::VECTOR_ELEMENT, Value::word(0)));
    let last = module.variable("last", milkwood::ConstId::FALSE);
    let peek = module.export("peek", Signature::objects(0).returning([Object]));
    module.define(peek, |b, _| b.read(last));
    let churn = module.export("churn", of_a_word());
    module.define(churn, |b, n| {
        let is_below = |b: &mut milkwood::Builder, i| b.op("machine-word-less-than?", &[i, n[0]]);
        b.while_loop(Value::word(0), is_below, |b, i| {
            let vector = b.call(wrap, &[Value::integer(-1)]);
            b.write(last, vector);
            b.op("machine-word-add", &[i, Value::word(1)])
        })
    });
    module
}

#[test]
fn a_wrong_signature_is_an_error() {
    let jit = loaded(&failing(), Level::O2);
    assert!(jit.function::<fn(usize) -> i64>("divide").is_ok());
    let errors = [
        jit.function::<fn(i32) -> isize>("divide").err(),
        jit.function::<fn(isize) -> i32>("divide").err(),
        jit.function::<fn(f64) -> isize>("divide").err(),
        jit.function::<fn(Handle) -> isize>("divide").err(),
        jit.function::<fn(*const u8) -> isize>("divide").err(),
        jit.function::<fn() -> isize>("divide").err(),
        jit.function::<fn(isize, isize) -> isize>("divide").err(),
        jit.function::<fn(isize)>("divide").err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Mismatch(_)))), "{errors:?}");
    assert_eq!(
        errors[0].as_ref().unwrap().to_string(),
        "the module has `intptr_t divide(intptr_t)`, not `intptr_t divide(int32_t)`"
    );
    assert!(matches!(call(&jit, "absent", 1), Err(Error::Undefined(names)) if names == ["absent"]));
}

#[test]
fn every_raw_type_crosses_intact() {
    let mut module = Module::new();
    let narrow = [Narrow::I8, Narrow::U8, Narrow::I16, Narrow::U16, Narrow::I32, Narrow::U32];
    let parameters = narrow.map(Parameter::from).into_iter().chain([F32, Pointer].map(Into::into));
    let sum = module.export("sum", Signature::new(parameters, [F64]));
    module.define(sum, |b, p| {
        let words =
            p[..6].iter().fold(Value::word(0), |sum, &n| b.op("machine-word-add", &[sum, n]));
        let floats = [
            b.op("integer-as-double-float", &[words]),
            b.op("single-float-as-double", &[p[6]]),
            b.op("c-double-at", &[p[7], Value::word(0), Value::word(0)]),
        ];
        floats.into_iter().reduce(|x, y| b.op("double-float-add", &[x, y])).unwrap()
    });
    for level in LEVELS {
        let jit = loaded(&module, level);
        let sum = jit.function::<fn(i8, u8, i16, u16, i32, u32, f32, *const f64) -> f64>("sum");
        // SAFETY: the pointer is to a double.
        let sum = unsafe { sum.unwrap().call(-1, 255, -2, 65_535, -3, u32::MAX, 0.5, &0.25) };
        assert_eq!(sum.unwrap(), 4_295_033_079.75);
    }
}

#[test]
fn errors_come_back_and_leave_the_jit_usable() {
    let check = |level| {
        let jit = loaded(&failing(), level);
        for _ in 0..3 {
            assert_eq!(cause(call(&jit, "divide", 0)), Cause::DivisionByZero);
            assert_eq!(call(&jit, "divide", 5).unwrap(), 12);
            assert_eq!(cause(call(&jit, "descend", isize::MAX)), Cause::StackExhausted);
            assert_eq!(call(&jit, "descend", 100).unwrap(), 1);
        }
    };
    for level in LEVELS {
        check(level);
        let small = thread::Builder::new().stack_size(512 << 10);
        small.spawn(move || check(level)).unwrap().join().unwrap();
    }
}

#[test]
fn an_export_whose_call_gives_nothing_new_still_signals() {
    let text = "
        export func @probe(%n: word) {
          %quotient = call @divide(%n)
          return
        }
        noinline func @divide(%n: word) -> word {
          %quotient = machine-word-divide-quotient 7, %n
          return %quotient
        }
        export noinline func @same(%n: word) -> word {
          call @probe(%n)
          return %n
        }
        export func @outer(%n: word) -> word {
          %same = call @same(%n)
          return %same
        }";
    for level in LEVELS {
        let jit = loaded(&Module::parse("probe.mw", text).unwrap(), level);
        // SAFETY: the module checks what it does.
        let outcome = unsafe { jit.function::<fn(isize)>("probe").unwrap().call(0) };
        assert_eq!(cause(outcome.map(|()| 0)), Cause::DivisionByZero);
        for name in ["same", "outer"] {
            assert_eq!(cause(call(&jit, name, 0)), Cause::DivisionByZero);
        }
    }
}

#[test]
fn handles_keep_objects_through_collections() {
    for level in LEVELS {
        let jit = loaded(&boxes(), level);
        let [wrap, unwrap] =
            ["wrap", "unwrap"].map(|name| jit.function::<fn(Handle) -> Handle>(name).unwrap());
        // SAFETY: `unwrap` is given only what `wrap` made.
        unsafe {
            let twice = |n| wrap.call(wrap.call(Handle::integer(n).unwrap()).unwrap()).unwrap();
            let held: Vec<Handle> = (0..1000).map(twice).collect();
            call(&jit, "churn", 10_000_000).unwrap();
            for (n, outer) in (0..).zip(held) {
                assert_eq!(unwrap.call(unwrap.call(outer).unwrap()).unwrap().as_integer(), Some(n));
            }
        }
    }
}

#[test]
fn an_object_cannot_go_to_another_module() {
    let [first, second] = [(); 2].map(|()| loaded(&boxes(), Level::O0));
    let wrap = |jit: &Jit| jit.function::<fn(Handle) -> Handle>("wrap").unwrap();
    // SAFETY: `wrap` takes any object.
    unsafe {
        let object = wrap(&first).call(Handle::TRUE).unwrap();
        assert!(matches!(wrap(&second).call(object.clone()), Err(Error::Mismatch(_))));
        load(&first, &boxes(), Level::O0).unwrap();
        assert!(matches!(wrap(&first).call(object), Err(Error::Mismatch(_))));
    }
}

#[test]
fn modules_call_rust_and_the_c_library() {
    extern "C" fn double(n: isize) -> isize {
        2 * n
    }
    extern "C" fn halve(x: f64) -> f64 {
        x / 2.0
    }
    let jit = Jit::new();
    jit.register("double", double as extern "C" fn(_) -> _);
    jit.register("halve", halve as extern "C" fn(_) -> _);
    load(&jit, &successor("f", "double"), Level::O2).unwrap();
    load(&jit, &successor("g", "labs"), Level::O0).unwrap();
    assert_eq!([call(&jit, "f", 20).unwrap(), call(&jit, "g", -20).unwrap()], [41, 21]);

    let error = load(&jit, &successor("h", "halve"), Level::O2).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the module declares `intptr_t halve(intptr_t)`, but it is `double halve(double)`"
    );
}

#[test]
fn a_missing_symbol_is_named_and_changes_nothing() {
    let jit = loaded(&successor("f", "labs"), Level::O0);
    let error = load(&jit, &successor("f", "no_such_function"), Level::O0).unwrap_err();
    assert_eq!(error.to_string(), "undefined symbol: `no_such_function`");
    assert_eq!(call(&jit, "f", -1).unwrap(), 2);
}

#[test]
fn a_jit_has_nothing_of_one_that_was_dropped() {
    drop(loaded(&successor("f", "labs"), Level::O0));
    let jit = Jit::new();
    let error = load(&jit, &successor("g", "f"), Level::O0).unwrap_err();
    assert_eq!(error.to_string(), "undefined symbol: `f`");
    load(&jit, &successor("f", "lrand48"), Level::O0).unwrap();
    drop(jit);

    let jit = loaded(&failing(), Level::O0);
    load(&jit, &successor("f", "divide"), Level::O0).unwrap();
    assert_eq!(call(&jit, "f", 6).unwrap(), 11);
}

#[test]
fn a_thousand_modules_each_call_the_one_before() {
    let jit = loaded(&successor("f0", "labs"), Level::O0);
    for n in 1..1000 {
        load(&jit, &successor(&format!("f{n}"), &format!("f{}", n - 1)), Level::O0).unwrap();
    }
    assert_eq!(call(&jit, "f999", -5).unwrap(), 1005);
}

#[test]
fn an_error_in_an_earlier_module_reaches_rust() {
    let jit = loaded(&failing(), Level::O2);
    load(&jit, &successor("f", "divide"), Level::O2).unwrap();
    assert_eq!(cause(call(&jit, "f", 0)), Cause::DivisionByZero);
    assert_eq!(call(&jit, "f", 6).unwrap(), 11);
}

#[test]
fn code_for_another_target_is_refused() {
    let target = Target::RUNNABLE.into_iter().find(|target| !target.is_host()).unwrap();
    let compilation = failing().compile(&Options::new(target, Level::O0)).unwrap();
    assert!(matches!(Jit::new().load(&compilation), Err(Error::NeedsLinking(_))));
}

#[test]
fn any_order_of_dropping_is_safe() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let jit = loaded(&boxes(), Level::O0);
        let wrap = jit.function::<fn(Handle) -> Handle>("wrap").unwrap();
        // SAFETY: `wrap` takes any object.
        let object = unsafe { wrap.call(Handle::TRUE) }.unwrap();
        let mut parts: [Option<Box<dyn Any>>; 3] =
            [Some(Box::new(jit)), Some(Box::new(wrap)), Some(Box::new(object))];
        for index in order {
            parts[index] = None;
            if let Some(wrap) = &parts[1] {
                let wrap: &milkwood::JitFunction<fn(Handle) -> Handle> =
                    wrap.downcast_ref().unwrap();
                // SAFETY: as above.
                assert_eq!(unsafe { wrap.call(Handle::FALSE) }.unwrap().as_integer(), None);
            }
        }
    }
}

#[test]
fn eight_threads_compile_and_run_at_once() {
    let module = boxes();
    let work = || {
        let compilation = module.compile(&Options::default()).unwrap();
        for _ in 0..5 {
            let jit = loaded(&failing(), Level::O2);
            jit.load(&compilation).unwrap();
            assert_eq!(call(&jit, "churn", 300_000).unwrap(), 300_000);
            assert_eq!(cause(call(&jit, "divide", 0)), Cause::DivisionByZero);
        }
        compilation.emit(Emit::Object).unwrap()
    };
    let objects =
        thread::scope(|scope| [(); 8].map(|()| scope.spawn(work)).map(|t| t.join().unwrap()));
    assert!(objects.iter().all(|object| *object == objects[0]));
}

/// The callers in the backtrace of `@probe(0)`, each with the line of its call.
fn callers(text: &str, level: Level) -> Vec<String> {
    let jit = loaded(&Module::parse("frames.mw", text).unwrap(), level);
    let message = call(&jit, "probe", 0).unwrap_err().to_string();
    let callers = message.lines().filter_map(|line| line.strip_prefix("  called from "));
    let line_of = |caller: &str| caller.split(':').nth(1).unwrap().to_owned();
    callers.map(|it| format!("{}:{}", it.rsplit(' ').next().unwrap(), line_of(it))).collect()
}

#[test]
fn a_function_that_refuses_its_arguments_is_no_caller() {
    for arguments in ["#t", "1, 2"] {
        let text = format!(
            "export func @probe(%n: word) -> word {{
               %inner = call @caller(%n)
               %sum = machine-word-add %inner, %n
               return %sum
             }}
             noinline func @caller(%n: word) -> word {{
               %callee = vector-element #[@callee, #f], %n
               invoke %callee({arguments})
               return %n
             }}
             noinline func @callee(%x: <integer>) {{
               return
             }}"
        );
        for level in LEVELS {
            assert_eq!(callers(&text, level), ["probe:2"], "{arguments} {level:?}");
        }
    }
}

#[test]
fn a_function_with_outlined_parts_has_one_frame() {
    let padding = "write @v, %n\ncall @divide(1)\n".repeat(800);
    for (failing, expected) in
        [("call @divide(%n)", &["probe:1602"][..]), ("machine-word-divide-quotient 7, %n", &[])]
    {
        let text = format!(
            "export func @probe(%n: word) -> word {{
               {padding}%quotient = {failing}
               {padding}return %quotient
             }}
             var @v: word
             noinline func @divide(%n: word) -> word {{
               %quotient = machine-word-divide-quotient 7, %n
               return %quotient
             }}"
        );
        let module = Module::parse("frames.mw", &text).unwrap();
        let compiled = module.compile(&Options::new(Target::host(), Level::O2)).unwrap();
        assert!(compiled.text(Emit::Ir).unwrap().contains("func @probe#"), "nothing was outlined");
        assert_eq!(callers(&text, Level::O2), expected);
    }
}

fn parsed(text: &str) -> Module {
    Module::parse("names.mw", text).unwrap()
}

#[test]
fn a_registered_function_is_called_whatever_llvm_knows_by_its_name() {
    extern "C" fn round(x: f64) -> f64 {
        x.round_ties_even()
    }
    let module = parsed(
        "extern func @round(f64) -> f64
        export func @f(%x: f64) -> f64 {
          %constant = call @round(2.5)
          %variable = call @round(%x)
          %sum = double-float-add %constant, %variable
          return %sum
        }",
    );
    for level in LEVELS {
        let jit = Jit::new();
        jit.register("round", round as extern "C" fn(f64) -> f64);
        load(&jit, &module, level).unwrap();
        // SAFETY: `round` takes any number.
        assert_eq!(unsafe { jit.function::<fn(f64) -> f64>("f").unwrap().call(4.5) }.unwrap(), 6.0);
    }
}

#[test]
fn primitives_get_the_c_library_beside_the_hosts_functions_of_the_same_names() {
    extern "C" fn seven(_: isize) -> isize {
        7
    }
    let exports = "export func @pow(%x: word, %y: word) -> word { return %y }
        export func @log(%x: word) -> word { return %x }";
    let user = parsed(
        "extern func @pow(word, word) -> word
        extern func @strlen(word) -> word
        export func @f(%n: word) -> word {
          %x = integer-as-double-float %n
          %power = double-float-expt %x, 4
          %logarithm = double-float-log %x
          %sum = double-float-add %power, %logarithm
          %whole = double-float-as-integer %sum
          %second = call @pow(0, 100)
          %seven = call @strlen(0)
          %text = make-string %n, 65
          %raw = string-as-raw %text
          %copy = raw-as-string %raw
          %size = string-size %copy
          %a = machine-word-add %whole, %second
          %b = machine-word-add %a, %seven
          %c = machine-word-add %b, %size
          return %c
        }",
    );
    for level in LEVELS {
        let jit = loaded(&parsed(exports), level);
        jit.register("strlen", seven as extern "C" fn(isize) -> isize);
        load(&jit, &user, level).unwrap();
        assert_eq!(call(&jit, "f", 3).unwrap(), 82 + 100 + 7 + 3);
    }
}

#[test]
fn only_an_unsafe_call_loads_a_shared_library() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libdouble.so");
    let text = "export func @double(%n: word) -> word { %m = machine-word-add %n, %n\nreturn %m }";
    let compilation = parsed(text).compile(&Options::default()).unwrap();
    compilation.write(Emit::SharedLibrary, &library).unwrap();

    let mut options = Options::default();
    options.link.inputs.push(library);
    let (jit, user) = (Jit::new(), successor("f", "double").compile(&options).unwrap());
    assert!(jit.load(&user).unwrap_err().to_string().contains("load_with_libraries"));
    // SAFETY: the library's only constructors and destructors are the runtime's.
    unsafe { jit.load_with_libraries(&user) }.unwrap();
    assert_eq!(call(&jit, "f", 20).unwrap(), 41);
}
