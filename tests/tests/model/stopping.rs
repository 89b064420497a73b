//! Stopping the world, as `runtime/src/safepoints.rs` puts it together.

use crate::poll_word::{POISON, PollWord};
use crate::{Plain, check, lock::RawLock, presence::Presence};
use loom::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// What a thread has of the heap is its own while it is present, and else the collector's.
struct Thread {
    presence: Presence,
    poll: PollWord,
    objects: Plain,
}

struct World {
    stopping: RawLock,
    threads: [Thread; 2],
}

impl World {
    fn new() -> Self {
        let new = || Thread {
            presence: Presence::away(),
            poll: PollWord::default(),
            objects: Plain::default(),
        };
        Self { stopping: RawLock::default(), threads: [new(), new()] }
    }

    fn others(&self, own: Option<usize>) -> impl Iterator<Item = &Thread> {
        (0..).zip(&self.threads).filter(move |it| Some(it.0) != own).map(|it| it.1)
    }

    /// For a thread that holds `stopping`.
    fn collect(&self, own: Option<usize>) {
        for thread in self.others(own) {
            thread.presence.ask_to_stop();
            thread.poll.poison();
        }
        self.others(own).for_each(|it| it.presence.wait_until_stopped());
        self.threads.iter().for_each(|it| it.objects.add(10));
        self.others(own).for_each(|it| it.presence.resume());
        self.stopping.release();
    }

    /// As a thread does that has yet to get a context.
    fn collect_from_outside(&self) {
        self.stopping.acquire();
        self.collect(None);
    }

    fn call(&self, own: usize, body: impl FnOnce(&Thread)) {
        let thread = &self.threads[own];
        assert!(thread.presence.arrive());
        thread.objects.add(1);
        body(thread);
        thread.presence.depart();
    }

    fn call_and_collect(&self, own: usize) {
        self.call(own, |thread| {
            // It gives up after its second try, as it does when the other's collection was enough.
            for _ in 0..2 {
                if self.stopping.try_acquire() {
                    return self.collect(Some(own));
                }
                thread.presence.depart();
                assert!(thread.presence.arrive());
            }
        });
    }

    fn objects(&self) -> [u32; 2] {
        self.threads.each_ref().map(|it| it.objects.get())
    }
}

#[test]
fn a_thread_that_comes_and_goes_never_meets_a_collection() {
    let calls = |world: &World| (0..2).for_each(|_| world.call(0, |_| ()));
    let collections = |world: &World| (0..2).for_each(|_| world.collect_from_outside());
    check(4, World::new, &[calls, collections], |it| assert_eq!(it.objects(), [22, 20]));
}

#[test]
fn an_entry_that_is_present_already_stays_so() {
    let nested = |world: &World| {
        world.call(0, |thread| {
            assert!(!thread.presence.arrive());
            thread.objects.add(1);
        });
    };
    let threads = [nested, World::collect_from_outside];
    check(5, World::new, &threads, |it| assert_eq!(it.objects(), [12, 10]));
}

#[test]
fn two_threads_that_both_want_to_collect_take_turns() {
    let threads: [fn(&World); 2] = [|it| it.call_and_collect(0), |it| it.call_and_collect(1)];
    check(4, World::new, &threads, |it| assert!([[11; 2], [21; 2]].contains(&it.objects())));
}

#[test]
fn a_new_thread_stops_one_that_collects_and_one_that_leaves() {
    let threads: [fn(&World); 3] =
        [World::collect_from_outside, |it| it.call_and_collect(0), |it| it.call(1, |_| ())];
    check(2, World::new, &threads, |it| assert!([[11; 2], [21; 2]].contains(&it.objects())));
}

#[test]
fn a_change_of_the_stack_limit_hides_no_request() {
    type State = (World, AtomicBool);
    fn switch_stacks((world, is_interrupted): &State, counts_interrupts: bool) {
        let Thread { presence, poll, .. } = &world.threads[0];
        poll.reset(1, || match counts_interrupts {
            true => is_interrupted.load(Relaxed),
            false => presence.is_asked_to_stop(),
        });
    }
    let stop: fn(&State) = |(world, _)| {
        world.threads[0].presence.ask_to_stop();
        world.threads[0].poll.poison();
    };
    let interrupt: fn(&State) = |(world, is_interrupted)| {
        is_interrupted.store(true, Relaxed);
        world.threads[0].poll.poison();
    };
    // Each request must survive by itself, whatever the other does to the word.
    for switch in [|it: &State| switch_stacks(it, true), |it: &State| switch_stacks(it, false)] {
        let is_poisoned = |it: &State| assert_eq!(it.0.threads[0].poll.0.load(Relaxed), POISON);
        check(5, || (World::new(), false.into()), &[switch, stop, interrupt], is_poisoned);
    }
}
