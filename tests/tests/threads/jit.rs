//! Rust's threads and the JIT.

use crate::within_time;
use milkwood::{Error, Handle, Jit, Level, Module, Options, Target, primitives::primitive};
use milkwood_tests::LEVELS;
use std::sync::{Barrier, mpsc};
use std::thread;

const LISTS: &str = "
class <holder> { @handle }
extern func @meet()

export func @link(%rest) -> object {
  %link = new <vector>(%rest)
  return %link
}

export func @length(%list) -> word {
entry:
  collect-garbage
  jump walk(%list, 0)
walk(%link, %length: word):
  if %link, next, done
next:
  %rest = vector-element %link, 0
  %longer = machine-word-add %length, 1
  jump walk(%rest, %longer)
done:
  return %length
}

export func @meet_twice() {
  collect-garbage
  call @meet()
  call @meet()
  return
}

export func @fail_in_coroutine() {
  %coroutine = make-coroutine @fail
  %none = pack
  resume-coroutine %coroutine, %none
  return
}

func @fail() -> values {
  signal overflow
}";

const STARTS: &str = "
export func @start_failing() {
  %thread = new <holder>(#f)
  make-thread %thread, @fail, 0
  thread-join-single %thread
  return
}

export func @start_meeting() {
  %thread = new <holder>(#f)
  make-thread %thread, @meet-often, 0
  return
}

func @meet-often() -> values {
  call @meet_twice()
  call @meet_twice()
  return
}";

fn load(text: &str, level: Level, shared_heap: bool, meet: extern "C" fn()) -> Jit {
    let (jit, options) =
        (Jit::new(), Options { shared_heap, ..Options::new(Target::host(), level) });
    jit.register("meet", meet);
    jit.load(&Module::parse("lists.mw", text).unwrap().compile(&options).unwrap()).unwrap();
    jit
}

extern "C" fn nobody() {}

fn call(jit: &Jit, name: &str) -> Result<(), Error> {
    // SAFETY: the modules here use their unchecked primitives rightly.
    unsafe { jit.function::<fn()>(name).unwrap().call() }
}

#[test]
fn handles_cross_between_threads_that_call_at_once() {
    within_time(|| {
        for level in LEVELS {
            let jit = load(LISTS, level, true, nobody);
            let link = jit.function::<fn(Handle) -> Handle>("link").unwrap();
            let length = jit.function::<fn(Handle) -> usize>("length").unwrap();
            let (sender, lists) = mpsc::channel();
            thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| {
                        // SAFETY: see `call`.
                        let longer = |rest, _| unsafe { link.call(rest) }.unwrap();
                        (0..20).for_each(|_| {
                            sender.send((0..500).fold(Handle::FALSE, longer)).unwrap()
                        });
                    });
                }
                // SAFETY: see `call`.
                lists
                    .iter()
                    .take(60)
                    .for_each(|list| assert_eq!(unsafe { length.call(list) }.unwrap(), 500));
            });
        }
    });
}

#[test]
fn a_heap_that_is_not_shared_takes_one_thread_at_a_time() {
    static MEETING: Barrier = Barrier::new(2);
    extern "C" fn meet() {
        MEETING.wait();
    }
    within_time(|| {
        let jit = load(LISTS, Level::O0, false, meet);
        // SAFETY: see `call`.
        let length = || unsafe {
            jit.function::<fn(Handle) -> usize>("length").unwrap().call(Handle::FALSE)
        };
        assert_eq!(length().unwrap(), 0);
        thread::scope(|scope| {
            scope.spawn(|| call(&jit, "meet_twice").unwrap());
            MEETING.wait();
            let refusal = length().unwrap_err().to_string();
            MEETING.wait();
            assert!(refusal.contains("Options::shared_heap"), "{refusal}");
        });
        assert_eq!(length().unwrap(), 0);
    });
}

#[test]
fn a_started_thread_outlives_its_jit() {
    static MEETING: Barrier = Barrier::new(2);
    extern "C" fn meet() {
        MEETING.wait();
    }
    within_time(|| {
        call(&load(&[LISTS, STARTS].concat(), Level::O2, false, meet), "start_meeting").unwrap();
        (0..4).for_each(|_| _ = MEETING.wait());
    });
}

#[test]
fn unhandled_errors_in_threads_and_coroutines_leave_the_jit_usable() {
    within_time(|| {
        let jit = load(&[LISTS, STARTS].concat(), Level::O2, false, nobody);
        for _ in 0..3 {
            let joined = call(&jit, "start_failing").unwrap_err().to_string();
            assert!(joined.contains("the thread that was joined has failed"), "{joined}");
            assert!(call(&jit, "fail_in_coroutine").unwrap_err().to_string().contains("overflow"));
            call(&jit, "meet_twice").unwrap();
        }
    });
}

#[test]
fn older_hosts_keep_the_names_that_threads_have_taken() {
    let mut module = Module::new();
    module.register_primitive(primitive! {
        /// A host's own.
        "sleep"(x: Word) -> Word, [Pure], |e| e.add(x, 1)
    });
    let text = "class <coroutine> { @own }\nclass <synchroniser>\n\
                export func @next(%x: word) -> word {\n%y = sleep %x\nreturn %y\n}";
    module.parse_more("old.mw", text).unwrap();
    let jit = Jit::new();
    jit.load(&module.compile(&Options::default()).unwrap()).unwrap();
    // SAFETY: it only adds.
    assert_eq!(unsafe { jit.function::<fn(usize) -> usize>("next").unwrap().call(1) }.unwrap(), 2);
}
