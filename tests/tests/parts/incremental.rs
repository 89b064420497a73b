//! Parts that join a JIT while earlier ones are running.

use crate::separately;
use milkwood::{Cause, Emit, Error, Handle, Jit, Level, Module, Options, Target};
use milkwood_tests::LEVELS;
use std::{any::Any, thread};

const FIRST: &str = r#"part @first
class <node> { @next }
var @chain = #f
generic @describe(object) { @describe-any }

func @describe-any(%x) -> object {
  return 0
}

open func @answer() -> object {
  return 1
}

export func @ask(%ignored) -> object {
  %answer = call @answer()
  return %answer
}

export func @describe-it(%x) -> object {
  %description = invoke @describe(%x)
  return %description
}

export func @intern-it(%ignored) -> object {
  %symbol = intern "later"
  return %symbol
}

export func @make-a-class(%ignored) -> object {
  %class = make-class "made", #[<node>], ""
  %instance = allocate-instance %class, 0
  return %instance
}

export func @chain-length(%ignored) -> object {
  collect-garbage
  %chain = read @chain
  jump walk(%chain, 0)
walk(%node, %count: word):
  if %node, more, end
more:
  check %node, <node>
  %next = load %node, @next
  %more = machine-word-add %count, 1
  jump walk(%next, %more)
end:
  %length = box-integer %count
  return %length
}
"#;

/// A subclass of `<node>` with a method, an instance on the chain, and a new answer.
fn extension(n: usize) -> String {
    format!(
        "part @p{n}
class <node{n}>(<node>)
methods @describe {{ @describe{n} }}
func @describe{n}(%x: <node{n}>) -> object {{
  return {n}
}}
redefine func @answer() -> object {{
  return {n}
}}
on-start @start{n}
func @start{n}() {{
  %chain = read @chain
  %node = new <node{n}>(%chain)
  write @chain, %node
  return
}}
export func @newest{n}(%ignored) -> object {{
  %node = read @chain
  return %node
}}
"
    )
}

struct Session {
    module: Module,
    jit: Jit,
    level: Level,
}

impl Session {
    fn new(level: Level) -> Self {
        let mut session = Self { module: Module::new(), jit: Jit::new(), level };
        session.add(FIRST).unwrap();
        session
    }

    fn add(&mut self, text: &str) -> Result<(), Error> {
        self.module.parse_more("part.mw", text)?;
        let mut options = separately(Target::host(), self.level);
        options.verify_each &= self.level == Level::O2;
        self.jit.load(&self.module.compile(&options)?)
    }

    fn call(&self, name: &str, argument: &Handle) -> Result<Handle, Error> {
        // SAFETY: the parts of these tests check what they do.
        unsafe { self.jit.function::<fn(Handle) -> Handle>(name)?.call(argument.clone()) }
    }

    fn get(&self, name: &str) -> Handle {
        self.call(name, &Handle::FALSE).unwrap()
    }

    fn describe(&self, object: &Handle) -> Option<i64> {
        self.call("describe-it", object).unwrap().as_integer()
    }
}

#[test]
fn compiled_code_sees_what_later_parts_define() {
    for level in LEVELS {
        let mut session = Session::new(level);
        let (symbol, made) = (session.get("intern-it"), session.get("make-a-class"));
        assert_eq!((session.get("ask").as_integer(), session.describe(&made)), (Some(1), Some(0)));

        session.add(&extension(7)).unwrap();
        assert_eq!(session.get("ask").as_integer(), Some(7));
        let node = session.get("newest7");
        assert_eq!((session.describe(&node), session.describe(&made)), (Some(7), Some(0)));

        let last = "part @last
methods @describe { @again, @describe-node }
func @again(%x: <node7>) -> object {\n  return 8\n}
func @describe-node(%x: <node>) -> object {\n  return 9\n}
redefine var @chain = #f
export func @literal(%ignored) -> object {\n  return #\"later\"\n}\n";
        assert_eq!(session.get("chain-length").as_integer(), Some(1));
        session.add(last).unwrap();
        assert_eq!(session.get("chain-length").as_integer(), Some(0));
        assert_eq!((session.describe(&node), session.describe(&made)), (Some(8), Some(9)));
        assert_eq!(session.get("literal"), symbol);
    }
}

#[test]
fn a_thousand_parts_each_extend_the_first() {
    let mut session = Session::new(Level::O0);
    for n in 1..=1000 {
        if n % 50 == 0 {
            session.add(&extension(n)).unwrap();
            assert_eq!(session.describe(&session.get(&format!("newest{n}"))), Some(n as i64));
        } else {
            let text =
                format!("part @p{n}\nredefine func @answer() -> object {{\n  return {n}\n}}");
            session.add(&text).unwrap();
        }
        assert_eq!(session.get("ask").as_integer(), Some(n as i64));
    }
    assert_eq!(session.get("chain-length").as_integer(), Some(20));
}

#[test]
fn a_sealed_method_is_inlined_and_cannot_be_overridden() {
    let text = r#"part @sealing
generic @double(object) { @double-integer }
sealed func @double-integer(%n: <integer>) -> object {
  return 42
}
func @double-zero(%n: singleton(0)) -> object {
  return 0
}
part @using
methods @double { @double-any }
func @double-any(%x) -> object {
  return %x
}
export func @double-it(%x) -> object {
  %doubled = invoke @double(%x)
  return %doubled
}
export func @override(%ignored) -> object {
  %old = add-method @double, @double-zero, #f
  return %old
}
generic @halve(object) { @double-zero }
export func @seal-late(%ignored) -> object {
  %old = add-method @halve, @double-integer, #f
  return %old
}
export func @remove-it(%ignored) -> object {
  %was-there = remove-method @double, @double-integer
  return %was-there
}
"#;
    let (sealing, using) = text.split_at(text.find("part @using").unwrap());
    for level in LEVELS {
        let mut session = Session::new(level);
        [sealing, using].into_iter().for_each(|text| session.add(text).unwrap());
        for name in ["override", "seal-late", "remove-it"] {
            let outcome = session.call(name, &Handle::FALSE);
            assert!(
                matches!(outcome, Err(Error::Unhandled { cause: Cause::Sealed, .. })),
                "{name}"
            );
        }
        let double = |x| session.call("double-it", &x).unwrap();
        assert_eq!(double(Handle::integer(0).unwrap()).as_integer(), Some(42));
        assert_eq!(double(Handle::TRUE), Handle::TRUE);

        let compilation = session.module.compile(&separately(Target::host(), level)).unwrap();
        let ir = compilation.text(Emit::Ir).unwrap();
        let body = ir.split("func @double-it(").nth(1).unwrap().split("\n}").next().unwrap();
        assert_eq!(body.contains("42"), level != Level::O0, "{body}");
    }
}

#[test]
fn an_initialiser_that_fails_leaves_the_jit_usable() {
    let mut session = Session::new(Level::O2);
    let text = "part @bad\non-start @fail\nfunc @fail() {\n  signal overflow\n}\n";
    session.add(text).unwrap();
    session.add(&extension(2)).unwrap();
    // SAFETY: the parts check what they do.
    let started = unsafe { session.jit.start() };
    assert!(matches!(started, Err(Error::Unhandled { cause: Cause::Overflow, .. })), "{started:?}");
    assert_eq!(session.get("ask").as_integer(), Some(2));
}

#[test]
fn a_backtrace_runs_through_several_parts() {
    let mut session = Session::new(Level::O0);
    session.add("part @bad\nredefine func @answer() -> object {\n  signal overflow\n}\n").unwrap();
    let message = session.call("ask", &Handle::FALSE).unwrap_err().to_string();
    assert!(message.contains("part.mw:3:3 in answer") && message.contains(" in ask"), "{message}");
}

#[test]
fn a_callee_reports_the_place_of_a_call_in_another_part() {
    for level in LEVELS {
        let mut session = Session::new(level);
        session.add(&extension(1)).unwrap();
        let call = "export func @bad(%x) -> object {\n  invoke @describe(%x, %x)\n  return %x\n}";
        session.add(&format!("part @caller\n{call}")).unwrap();
        session.add(&extension(2)).unwrap();
        let message = session.call("bad", &Handle::FALSE).unwrap_err().to_string();
        assert!(message.contains("at part.mw:3:3 in bad"), "{message}");
    }
}

#[test]
fn a_part_copies_only_the_nearest_of_a_long_chain_of_functions() {
    let link = |n: usize| {
        let calls = format!("invoke @f{0}(%x)\n  invoke @f{0}(%x)", n - 1);
        format!("func @f{n}(%x) {{\n  {calls}\n  return\n}}\n")
    };
    let chain: String = (1..=4000).map(link).collect();
    let text = format!(
        "part @chain\nfunc @f0(%x) {{\n  return\n}}\n{chain}part @end\nexport {}",
        link(4001)
    );
    let options =
        Options { dump_after: Some("prune".into()), ..separately(Target::host(), Level::O2) };
    let compilation = Module::parse("chain.mw", &text).unwrap().compile(&options).unwrap();
    let calls = |n: usize| compilation.dumps()[0].contains(&format!("@f{n}(%x)\n"));
    assert!(calls(3999) && !calls(300), "{}", compilation.dumps()[0]);
}

#[test]
fn a_part_is_loaded_once_and_after_the_earlier_ones() {
    let session = Session::new(Level::O0);
    let options = separately(Target::host(), Level::O0);
    let again = session.jit.load(&session.module.compile(&options).unwrap()).unwrap_err();
    assert_eq!(again.to_string(), "the part `first` is loaded already");

    let mut module = session.module.clone();
    module.parse_more("part.mw", &(extension(1) + &extension(2))).unwrap();
    let early = session.jit.load(&module.compile(&options).unwrap()).unwrap_err();
    assert_eq!(early.to_string(), "the part `p1` is not loaded, or not as it is here");
    assert_eq!(session.get("ask").as_integer(), Some(1));
}

#[test]
fn any_order_of_dropping_is_safe() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut session = Session::new(Level::O0);
        session.add(&extension(3)).unwrap();
        let node = session.get("newest3");
        let describe = session.jit.function::<fn(Handle) -> Handle>("describe-it").unwrap();
        let things: [Box<dyn Any>; 3] = [Box::new(session), Box::new(describe), Box::new(node)];
        let mut things = things.map(Some);
        for index in order {
            things[index] = None;
            if let [_, Some(describe), Some(node)] = &things {
                let describe: &milkwood::JitFunction<fn(Handle) -> Handle> =
                    describe.downcast_ref().unwrap();
                // SAFETY: `describe-it` takes any object.
                let answer =
                    unsafe { describe.call(node.downcast_ref::<Handle>().unwrap().clone()) };
                assert_eq!(answer.unwrap().as_integer(), Some(3));
            }
        }
    }
}

#[test]
fn a_closure_outlives_the_definition_that_made_it_and_the_jit() {
    let first = "part @closures
func @constantly[@value](%self) -> object {\n  %value = load %self, @value\n  return %value\n}
open func @maker(%x) -> object {\n  %closure = new @constantly(%x)\n  return %closure\n}
export func @make(%x) -> object {\n  tail call @maker(%x)\n}
export func @run(%f) -> object {\n  collect-garbage\n  %value = invoke %f()\n  return %value\n}\n";
    let mut session = Session::new(Level::O2);
    session.add(first).unwrap();
    let closure = session.call("make", &Handle::TRUE).unwrap();
    session.add("part @later\nredefine func @maker(%x) -> object {\n  return #f\n}\n").unwrap();
    assert_eq!(session.get("make"), Handle::FALSE);
    let run = session.jit.function::<fn(Handle) -> Handle>("run").unwrap();
    drop(session);
    // SAFETY: `run` checks that it gets a function.
    assert_eq!(unsafe { run.call(closure) }.unwrap(), Handle::TRUE);
}

#[test]
fn eight_threads_each_grow_a_program_and_emit_the_same_bytes() {
    let grow = || {
        let mut session = Session::new(Level::O2);
        (1..=4).for_each(|n| session.add(&extension(n)).unwrap());
        assert_eq!(session.get("chain-length").as_integer(), Some(4));
        let options = separately(Target::host(), Level::O2);
        session.module.compile(&options).unwrap().emit(Emit::Object).unwrap()
    };
    let threads = [(); 8].map(|()| thread::spawn(grow));
    let objects = threads.map(|thread| thread.join().unwrap());
    assert!(objects.iter().all(|object| *object == objects[0]));
}
