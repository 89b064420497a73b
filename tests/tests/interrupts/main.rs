//! Interrupts from other threads and from signal handlers, and the masks that make them wait.

mod loops;

use milkwood::{
    Builder, Cause, ConstId, Emit, Error, FuncId, Handle, Interrupter, Jit, Level, Module, Options,
    Session, Signature, Target,
    Type::{Object, Word},
    Value,
};
use std::{
    cell::RefCell,
    sync::{OnceLock, mpsc},
    thread,
};

const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

thread_local! {
    /// What a call of `request` does.
    static ON_REQUEST: RefCell<Box<dyn Fn()>> = RefCell::new(Box::new(|| {}));
    static NOTES: RefCell<Vec<isize>> = const { RefCell::new(Vec::new()) };
}

extern "C" fn request() {
    ON_REQUEST.with_borrow(|act| act());
}

extern "C" fn note(number: isize) {
    NOTES.with_borrow_mut(|notes| notes.push(number));
}

const ENDLESS: &str = include_str!("endless.mw");

fn options(level: Level) -> Options {
    Options { interruptible: true, ..Options::new(Target::host(), level) }
}

#[derive(Clone, Copy)]
struct Calls {
    request: FuncId,
    /// Notes its argument after some polls.
    work: FuncId,
}

impl Calls {
    fn new(module: &mut Module) -> Self {
        let request = module.c_function("request", Signature::new([Word; 0], [Word; 0]));
        let note = module.c_function("note", Signature::new([Word], [Word; 0]));
        let work = module.function("work", Signature::new([Word], [Word; 0]));
        module.define(work, |b, id| {
            let goes_on =
                |b: &mut Builder, n| b.op("machine-word-less-than?", &[n, Value::word(99)]);
            b.while_loop(id[0], goes_on, |b, n| b.op("machine-word-add", &[n, Value::word(1)]));
            b.call_results(note, id, 0);
        });
        Self { request, work }
    }

    fn work(self, b: &mut Builder, id: i64) {
        b.call_results(self.work, &[Value::word(id)], 0);
    }

    fn request_and_work(self, b: &mut Builder, id: i64) {
        b.call_results(self.request, &[], 0);
        self.work(b, id);
    }
}

fn parse(text: &str) -> Module {
    let mut module = Module::new();
    Calls::new(&mut module);
    module.parse_more("interrupts.mw", text).unwrap();
    module
}

/// A JIT whose code interrupts itself by `request`.
fn load(module: &Module, options: &Options) -> Jit {
    let jit = Jit::new();
    jit.register("request", request as extern "C" fn());
    jit.register("note", note as extern "C" fn(isize));
    jit.load(&module.compile(options).unwrap()).unwrap();
    let interrupter = jit.interrupter();
    ON_REQUEST.set(Box::new(move || interrupter.interrupt()));
    jit
}

fn cause<T>(outcome: Result<T, Error>) -> Option<Cause> {
    match outcome {
        Ok(_) => None,
        Err(Error::Unhandled { cause, .. }) => Some(cause),
        Err(other) => panic!("{other}"),
    }
}

/// How the export ends, and what it notes.
fn run(jit: &Jit, name: &str) -> (Option<Cause>, Vec<isize>) {
    // SAFETY: the modules use nothing unchecked.
    (cause(unsafe { jit.function::<fn()>(name).unwrap().call() }), NOTES.take())
}

fn interrupted(notes: &[isize]) -> (Option<Cause>, Vec<isize>) {
    (Some(Cause::Interrupted), notes.into())
}

#[test]
fn another_thread_stops_endless_code() {
    for level in LEVELS {
        let jit = load(&parse(ENDLESS), &options(level));
        let (interrupter, (ask, asked)) = (jit.interrupter(), mpsc::channel());
        thread::spawn(move || asked.iter().for_each(|()| interrupter.interrupt()));
        ON_REQUEST.set(Box::new(move || ask.send(()).unwrap()));
        for name in ["loop", "irreducible", "known_tails", "unknown_tails", "recursion"] {
            assert_eq!(run(&jit, name), interrupted(&[]), "{name} at {level:?}");
            assert_eq!(run(&jit, "finite"), (None, vec![1]));
        }
    }
}

#[test]
fn a_signal_handler_stops_endless_code() {
    static INTERRUPTER: OnceLock<Interrupter> = OnceLock::new();
    extern "C" fn handle(_: i32) {
        INTERRUPTER.get().inspect(|it| it.interrupt());
    }
    let jit = load(&parse(ENDLESS), &options(Level::O2));
    INTERRUPTER.get_or_init(|| jit.interrupter());
    // SAFETY: the handler is async-signal-safe, and this thread waits for the signal.
    unsafe {
        libc::signal(libc::SIGUSR1, handle as *const () as libc::sighandler_t);
        let own = libc::pthread_self();
        let send = move || _ = libc::pthread_kill(own, libc::SIGUSR1);
        ON_REQUEST.set(Box::new(move || _ = thread::spawn(send)));
    }
    assert_eq!(run(&jit, "loop"), interrupted(&[]));
}

#[test]
fn a_request_waits_for_code_until_it_is_cancelled() {
    let jit = load(&parse(ENDLESS), &options(Level::O1));
    let interrupter = jit.interrupter();
    // First before the context exists.
    for _ in 0..2 {
        interrupter.interrupt();
        interrupter.interrupt();
        assert_eq!(run(&jit, "finite"), interrupted(&[]));
        assert!(!interrupter.cancel());
        interrupter.interrupt();
        assert!(interrupter.cancel());
        assert_eq!(run(&jit, "finite"), (None, vec![1]));
    }
    drop(jit);
    interrupter.interrupt();
}

#[test]
fn a_masked_request_outlasts_an_exhausted_stack() {
    for level in LEVELS {
        let jit = load(&parse(ENDLESS), &options(level));
        assert_eq!(run(&jit, "masked_overflow"), (Some(Cause::StackExhausted), vec![]));
        assert_eq!(run(&jit, "finite"), interrupted(&[]));
    }
}

#[test]
fn a_mask_holds_in_another_module() {
    let jit = load(&parse(ENDLESS), &options(Level::O1));
    let caller = parse(
        "extern func @finite()
        export func @caller() {
          wind #unbound
          call @request()
          call @finite()
          unwind
          call @finite()
          return
        }",
    );
    jit.load(&caller.compile(&options(Level::O1)).unwrap()).unwrap();
    assert_eq!(run(&jit, "caller"), interrupted(&[1]));
}

/// Calls an exit from this many frames down.
fn define_leave(module: &mut Module) -> FuncId {
    let leave = module.function("leave", Signature::new([Object, Word], [Word]));
    module.forbid_inlining(leave);
    module.define(leave, |b, given| {
        let is_bottom = b.op("machine-word-equal?", &[given[1], Value::word(0)]);
        b.when(is_bottom, |b| b.call(given[0], &[]));
        let less = b.op("machine-word-subtract", &[given[1], Value::word(1)]);
        let below = b.call(leave, &[given[0], less]);
        b.op("machine-word-divide-quotient", &[below, less])
    });
    leave
}

fn with_masks_and_cleanups() -> Module {
    let mut module = Module::new();
    let (calls, leave) = (Calls::new(&mut module), define_leave(&mut module));
    let mut define = |name: &str, body: &dyn Fn(&mut Builder)| {
        let export = module.export(name, Signature::objects(0).returning_nothing());
        module.define(export, |b, _| {
            body(b);
            calls.work(b, 9);
        });
    };
    define("nested_masks", &|b| {
        b.mask_interrupts(|b| {
            b.mask_interrupts(|b| calls.request_and_work(b, 1));
            calls.work(b, 2);
        })
    });
    define("normal_cleanup", &|b| {
        b.protect(|b| calls.work(b, 1), |b| calls.request_and_work(b, 2))
    });
    for (name, depth) in [("local_exit", None), ("near_exit", Some(0)), ("far_exit", Some(500))] {
        define(name, &|b| {
            b.block(|b, exit| {
                let leave = |b: &mut Builder| match depth {
                    Some(depth) => _ = b.call(leave, &[exit, Value::word(depth)]),
                    None => _ = b.call(exit, &[]),
                };
                let inner = |b: &mut Builder| {
                    b.protect(|b| b.mask_interrupts(leave), |b| calls.request_and_work(b, 1))
                };
                b.protect(inner, |b| calls.work(b, 2));
                Value::FALSE
            });
        });
    }
    module
}

const MASKED: [&str; 5] = ["nested_masks", "normal_cleanup", "local_exit", "near_exit", "far_exit"];

#[test]
fn interrupts_wait_in_masks_and_cleanups() {
    for level in LEVELS {
        let jit = load(&with_masks_and_cleanups(), &options(level));
        for name in MASKED {
            assert_eq!(run(&jit, name), interrupted(&[1, 2]), "{name} at {level:?}");
        }
    }
}

#[test]
fn other_code_has_neither_polls_nor_masks() {
    let module = with_masks_and_cleanups();
    for level in LEVELS {
        let options = Options::new(Target::host(), level);
        let compilation = module.compile(&options).unwrap();
        assert!(!compilation.text(Emit::Ir).unwrap().contains("wind #unbound"));
        assert!(!compilation.text(Emit::Low).unwrap().contains("poll"));
        let jit = load(&module, &options);
        for name in MASKED {
            assert_eq!(run(&jit, name), (None, vec![1, 2, 9]), "{name} at {level:?}");
        }
    }
}

#[test]
fn the_error_function_can_leave_through_cleanups() {
    let mut module = Module::new();
    let (calls, variable) = (Calls::new(&mut module), module.variable("exit", ConstId::UNBOUND));
    let handler = module.function("handle", Signature::objects(3));
    module.set_error_function(handler);
    module.define(handler, |b, given| {
        let exit = b.read(variable);
        b.call(exit, &given[..1])
    });
    let guarded = module.export("guarded", Signature::objects(0).returning([Object]));
    module.define(guarded, |b, _| {
        let cause = b.block(|b, exit| {
            b.write(variable, exit);
            b.protect(|b| calls.request_and_work(b, 1), |b| calls.request_and_work(b, 2));
            Value::FALSE
        });
        let operands = [b.first(cause), b.symbol("interrupted").into()];
        b.op("id?", &operands)
    });
    for level in LEVELS {
        let jit = load(&module, &options(level));
        // SAFETY: the module uses nothing unchecked.
        let result = unsafe { jit.function::<fn() -> Handle>("guarded").unwrap().call() };
        assert_eq!((result.unwrap(), NOTES.take()), (Handle::TRUE, vec![2]));
        assert!(jit.interrupter().cancel(), "the cleanup's request is still pending");
    }
}

#[test]
fn a_session_goes_on_after_an_interrupt() {
    let session = Session::default();
    let spin = |b: &mut Builder| b.while_loop(Value::FALSE, |_, _| Value::TRUE, |_, it| it);
    session.jit().interrupter().interrupt();
    // SAFETY: the entries use nothing unchecked.
    unsafe {
        assert_eq!(cause(session.evaluate(spin)), Some(Cause::Interrupted));
        assert_eq!(session.evaluate(|_| Value::integer(7)).unwrap().as_integer(), Some(7));
    }
}
