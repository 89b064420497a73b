//! Running code that compiles and loads more code.

use milkwood::{Builder, ConstId, Constant, Error, FuncId, Handle, Module, Session, Value};

/// Loads the text form, and gives the function that its first line names in a comment.
fn translate(module: &mut Module, text: &[u8]) -> Result<ConstId, Error> {
    let text = std::str::from_utf8(text).unwrap();
    module.parse_more("loaded.mw", text)?;
    let name = text.lines().next().and_then(|line| line.strip_prefix("; ")).expect("a name");
    let variable = module.top_level(name);
    let name = module.fresh_name("result");
    let function = module.function(&name, milkwood::Signature::objects(0));
    module.define(function, |b, _| b.read(variable));
    Ok(module.constant(Constant::Function(function)))
}

fn session() -> (Session, FuncId) {
    let session = Session::default();
    let load = session.add_loader(translate).unwrap();
    let name = |module: &mut Module| {
        let (load, seven) = (Constant::Function(load), Constant::Integer(7));
        let [load, seven] = [load, seven].map(|it| module.constant(it));
        module.define_top_level("seven", seven);
        Ok(module.define_top_level("load", load))
    };
    session.add(name).unwrap();
    (session, load)
}

fn evaluate(session: &Session, build: impl FnOnce(&mut Builder) -> Value) -> Handle {
    // SAFETY: these tests give primitives only what they take.
    unsafe { session.evaluate(build) }.unwrap()
}

/// The message of a load that fails.
fn message(session: &Session, load: FuncId, text: &str) -> String {
    let message = |b: &mut Builder| {
        let text = b.string(text);
        let values = b.call_values(load, &[text.into()]);
        b.nth(values, 1)
    };
    evaluate(session, |b| {
        let (variable, message) = (b.top_level("message"), message(b));
        b.write(variable, message);
        Value::FALSE
    });
    let number = |primitive: &str, more: &[Value]| {
        let read = |b: &mut Builder| {
            let variable = b.top_level("message");
            let operands = [&[b.read(variable)], more].concat();
            let word = b.op(primitive, &operands);
            b.op("box-integer", &[word])
        };
        evaluate(session, read).as_integer().unwrap()
    };
    let byte = |index| number("string-byte", &[Value::word(index)]) as u8 as char;
    (0..number("string-size", &[]).min(40)).map(byte).collect()
}

#[test]
fn the_program_calls_what_it_loads() {
    let (session, load) = session();
    let eval = |b: &mut Builder| {
        let text = b.string("; seven");
        let function = b.call(load, &[text.into()]);
        b.call(function, &[])
    };
    assert_eq!(evaluate(&session, eval).as_integer(), Some(7));
}

#[test]
fn a_mistake_or_a_panic_comes_back_as_a_message() {
    let (session, load) = session();
    assert!(message(&session, load, "; seven\nvar @x = @nothing").contains("loaded.mw:2"));
    assert_eq!(message(&session, load, ""), "the host's compiler has panicked");
    assert!(message(&session, load, "; seven\nfunc").contains("loaded.mw:2"));
}

#[test]
fn a_hot_loop_sees_what_it_loads() {
    let session = Session::default();
    let redefine = |module: &mut Module, text: &[u8]| {
        let name = module.fresh_name("step");
        let function = module.function(&name, milkwood::Signature::objects(0));
        module.define(function, |_, _| Value::integer(text.len() as i64));
        let function = module.constant(Constant::Function(function));
        module.define_top_level("step", function);
        Ok(function)
    };
    let load = session.add_loader(redefine).unwrap();
    session.add(|module| redefine(module, b"1")).unwrap();
    const TRIPS: i64 = 2_000_000;
    let sum = |b: &mut Builder| {
        let (step, text) = (b.top_level("step"), b.string("123"));
        let [_, sum] = b.while_loop(
            [Value::word(0); 2],
            |b, [trip, _]| b.op("machine-word-less-than?", &[trip, Value::word(2 * TRIPS)]),
            |b, [trip, sum]| {
                let is_halfway = b.op("machine-word-equal?", &[trip, Value::word(TRIPS)]);
                b.when(is_halfway, |b| b.call(load, &[text.into()]));
                let step = b.read(step);
                let step = b.call(step, &[]);
                let step = b.op("unbox-integer", &[step]);
                let next = b.op("machine-word-add", &[trip, Value::word(1)]);
                [next, b.op("machine-word-add", &[sum, step])]
            },
        );
        b.op("box-integer", &[sum])
    };
    assert_eq!(evaluate(&session, sum).as_integer(), Some(TRIPS + 3 * TRIPS));
}
