//! Sessions that change while other threads run their code.

use crate::within_time;
use milkwood::{
    Builder, Constant, Location, Options, Representation, Session, Signature, Type::Word, Value,
};
use std::thread;

fn define_answer(session: &Session, n: i64) {
    let define = |module: &mut milkwood::Module| {
        let name = module.fresh_name("answer");
        let function = module.function(&name, Signature::objects(0));
        module.define(function, |_, _| Value::integer(n));
        let function = module.constant(Constant::Function(function));
        Ok(module.define_top_level("answer", function))
    };
    session.add(define).unwrap();
    // SAFETY: these entries use no unchecked primitive.
    unsafe { session.run() }.unwrap();
}

fn evaluate(session: &Session, build: impl FnOnce(&mut Builder) -> Value) -> Option<i64> {
    // SAFETY: these entries use their unchecked primitives rightly.
    unsafe { session.evaluate(build) }.unwrap().as_integer()
}

/// Calls `answer` until it gives this, in a loop that the optimiser makes empty.
fn await_answer(b: &mut Builder, n: i64) {
    let is_other = |b: &mut Builder, ()| {
        let answer = b.top_level("answer");
        let function = b.read(answer);
        let given = b.call(function, &[]);
        b.op("not-id?", &[given, Value::integer(n)])
    };
    b.while_loop((), is_other, |_, ()| ());
}

#[test]
fn a_loop_on_another_thread_sees_a_redefinition() {
    within_time(|| {
        let session = Session::default();
        define_answer(&session, 0);
        let start = |module: &mut milkwood::Module| {
            let holder = module.class("<holder>", &[]);
            module.slot(holder, "handle", Representation::Object);
            Ok(module.instance(holder, &[milkwood::ConstId::FALSE]))
        };
        let holder = Value::from(session.add(start).unwrap());
        // The second waits for long enough to be in final code.
        for (n, pause) in [(1, 0), (2, 300), (3, 30)] {
            let started = evaluate(&session, |b| {
                let wait = b.closure("wait", Signature::objects(0), |b, _| await_answer(b, n));
                let status = b.op("make-thread", &[holder, wait, Value::word(0)]);
                b.op("sleep", &[Value::integer(pause)]);
                status
            });
            define_answer(&session, n);
            let joined = evaluate(&session, |b| b.op("thread-join-single", &[holder]));
            assert_eq!([started, joined], [Some(0); 2]);
        }
    });
}

#[test]
fn threads_load_code_and_count_atomically_at_once() {
    within_time(|| {
        let session = Session::new(Options { shared_heap: true, ..Options::default() });
        let load = session
            .add_loader(|module, text| Ok(module.constant(Constant::Integer(text.len() as i64))));
        let load = load.unwrap();
        let define = |module: &mut milkwood::Module| {
            let zero = module.constant(Constant::Word(0));
            let total = Location::Variable(module.variable("total", zero));
            let add = module.export("add_length", Signature::new([Word], [Word]));
            module.define(add, |b, length| {
                let text = b.op("make-string", &[length[0], Value::word(0)]);
                let loaded = b.call(load, &[text]);
                let loaded = b.op("unbox-integer", &[loaded]);
                b.atomic_update(total, |b, old| b.op("machine-word-add", &[old, loaded]));
                loaded
            });
            Ok(total)
        };
        let total = session.add(define).unwrap();
        let add = session.jit().function::<fn(usize) -> usize>("add_length").unwrap();
        thread::scope(|scope| {
            for length in 1..=3 {
                let add = &add;
                scope.spawn(move || {
                    for _ in 0..400 {
                        // SAFETY: the loader gives an integer.
                        let result = unsafe { add.call(length) };
                        assert_eq!(result.unwrap(), length);
                    }
                });
            }
        });
        let take = |b: &mut Builder| {
            let sum = b.atomic_load(total);
            b.atomic_store(total, Value::word(0));
            b.op("box-integer", &[sum])
        };
        assert_eq!([evaluate(&session, take), evaluate(&session, take)], [Some(2400), Some(0)]);
    });
}

#[test]
fn a_suspended_coroutine_outlasts_redefinition_and_the_freeing_of_code() {
    let session = Session::default();
    define_answer(&session, 0);
    let next = |b: &mut Builder| {
        let variable = b.top_level("generator");
        let coroutine = b.read(variable);
        b.resume(coroutine, &[])
    };
    evaluate(&session, |b| {
        let body = b.closure("answers", Signature::objects(0), |b, _| {
            b.while_loop(
                (),
                |_, ()| Value::TRUE,
                |b, ()| {
                    let answer = b.top_level("answer");
                    let function = b.read(answer);
                    let given = b.call(function, &[]);
                    b.suspend(&[given]);
                },
            )
        });
        let (variable, coroutine) = (b.top_level("generator"), b.coroutine(body));
        b.write(variable, coroutine);
        // Enough trips for it to be suspended in optimised code.
        let is_short =
            |b: &mut Builder, n| b.op("machine-word-less-than?", &[n, Value::word(3_000_000)]);
        b.while_loop(Value::word(0), is_short, |b, n| {
            next(b);
            b.op("machine-word-add", &[n, Value::word(1)])
        });
        Value::FALSE
    });
    for n in 1..=1500 {
        assert_eq!(evaluate(&session, |_| Value::integer(n)), Some(n));
    }
    define_answer(&session, 42);
    assert_eq!(evaluate(&session, next), Some(42));
}
