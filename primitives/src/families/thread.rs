//! Threads, and what they wait for each other with.
//!
//! A *holder* is an instance whose first slot takes an object. A *status* is a tagged integer: 0 for
//! success, and -1 if an argument is not what the primitive takes.

use crate::{
    Descriptor,
    emitter::{Emitter, Fence, Machine, Memory, Service, Val},
    primitive,
};
use milkwood_runtime::{abi::Synchroniser, model::word::FALSE};

pub(super) fn primitives() -> Vec<Descriptor> {
    let kinds = [
        ("simple-lock", Synchroniser::SimpleLock),
        ("recursive-lock", Synchroniser::RecursiveLock),
        ("semaphore", Synchroniser::Semaphore),
        ("notification", Synchroniser::Notification),
    ];
    let synchronisers = kinds.into_iter().flat_map(|(name, kind)| synchroniser(name, kind));
    [threads(), synchronisers.collect(), variables(), fences()].concat()
}

fn threads() -> Vec<Descriptor> {
    let set_current =
        |e: &mut dyn Emitter, thread| _ = e.call_service(Service::SetCurrentThread, &[thread]);
    vec![
        primitive! {
            /// Starts a thread that calls `function`, and records it in the holder `thread`. The
            /// status is 1 if the system refuses. `synchronous` has no effect.
            "make-thread"(thread: Object, function: Object, synchronous: RawBoolean) -> Object, [],
            role: StartsThread, classes: [Integer],
            |e| {
                let (entry, _) = (e.machine(Machine::ThreadEntry, &[]), synchronous);
                e.call_service(Service::StartThread, &[thread, function, entry.expect("it is an address")])
            }
        },
        primitive! {
            /// Makes a thread that has ended unknown to the other primitives, and returns a status.
            "destroy-thread"(thread: Object) -> Object, [DynamicExtent],
            role: Inspects, classes: [Integer],
            |e| on(e, Service::DestroySynchroniser, thread, Synchroniser::Thread, &[])
        },
        primitive! {
            /// Keeps a thread from being joined.
            "detach-thread"(thread: Object), [DynamicExtent], role: Inspects,
            |e| _ = e.call_service(Service::DetachThread, &[thread])
        },
        primitive! {
            /// Waits until a thread has ended. The status is -1 if it is joined or being joined.
            "thread-join-single"(thread: Object) -> Object, [DynamicExtent],
            role: Synchronises, classes: [Integer],
            |e| {
                let any = e.word(0);
                e.call_service(Service::JoinThread, &[thread, any])
            }
        },
        primitive! {
            /// Joins and returns whichever thread in a vector ends first, or returns -1 as above.
            "thread-join-multiple"(threads: Object) -> Object, [DynamicExtent], role: Synchronises,
            |e| {
                let any = e.word(1);
                e.call_service(Service::JoinThread, &[threads, any])
            }
        },
        primitive! {
            /// Offers the processor to other threads.
            "thread-yield"(), [DynamicExtent], role: Synchronises,
            |e| _ = e.call_service(Service::GiveWay, &[])
        },
        primitive! {
            /// The holder of the calling thread, or `#f` if it has none.
            "current-thread"() -> Object, [SideEffectFree, DynamicExtent],
            |e| e.call_service(Service::CurrentThread, &[])
        },
        primitive! {
            /// Has `current-thread` return `thread` on this thread. `synchronous` has no effect.
            "initialize-current-thread"(thread: Object, synchronous: RawBoolean), [], role: Escapes,
            |e| {
                _ = synchronous;
                set_current(e, thread)
            }
        },
        primitive! {
            /// The same, for a thread that `make-thread` did not start.
            "initialize-special-thread"(thread: Object), [], role: Escapes,
            |e| set_current(e, thread)
        },
        primitive! {
            /// Waits for at least this many milliseconds, a tagged integer.
            "sleep"(milliseconds: Object), [DynamicExtent], role: Synchronises,
            |e| _ = e.call_service(Service::Sleep, &[milliseconds])
        },
    ]
}

fn on(e: &mut dyn Emitter, service: Service, holder: Val, kind: Synchroniser, more: &[Val]) -> Val {
    let kind = e.word(kind as u32);
    e.call_service(service, &[&[holder, kind], more].concat())
}

/// The primitives of one kind, whose name stands for the `*` in theirs.
fn synchroniser(name: &str, kind: Synchroniser) -> Vec<Descriptor> {
    let destroy = primitive! {
        /// Makes it unknown to the other primitives, and returns a status. Nothing needs this.
        "destroy-*"(holder: Object) -> Object, [DynamicExtent], role: Inspects, classes: [Integer],
        |e| on(e, Service::DestroySynchroniser, holder, kind, &[])
    };
    let own = match kind {
        Synchroniser::Semaphore => [vec![make_semaphore()], waits(kind), vec![release(kind)]],
        Synchroniser::Notification => [vec![make(kind)], notifications(), Vec::new()],
        _ => [vec![make(kind)], waits(kind), locks(kind)],
    };
    let named = |it: Descriptor| Descriptor { name: it.name.replace('*', name).into(), ..it };
    own.into_iter().flatten().chain([destroy]).map(named).collect()
}

fn make(kind: Synchroniser) -> Descriptor {
    primitive! {
        /// Puts a new one in the first slot of `holder`, and returns a status. `name` is not kept.
        "make-*"(holder: Object, name: Object) -> Object, [], role: Escapes, classes: [Integer],
        |e| {
            let (zero, _) = (e.word(0), name);
            let zero = e.box_integer(zero);
            on(e, Service::MakeSynchroniser, holder, kind, &[zero, zero])
        }
    }
}

fn make_semaphore() -> Descriptor {
    primitive! {
        /// Puts a new one in the first slot of `holder`, and returns a status. Its count starts as
        /// `initial` and stays at most `most`, both tagged integers.
        "make-*"(holder: Object, name: Object, initial: Object, most: Object) -> Object, [],
        role: Escapes, classes: [Integer],
        |e| {
            _ = name;
            on(e, Service::MakeSynchroniser, holder, Synchroniser::Semaphore, &[initial, most])
        }
    }
}

fn waits(kind: Synchroniser) -> Vec<Descriptor> {
    vec![
        primitive! {
            /// Waits until it can take a lock, or one from a semaphore's count. The status is 2 for
            /// a simple lock that this thread holds.
            "wait-for-*"(holder: Object) -> Object, [DynamicExtent],
            role: Synchronises, classes: [Integer],
            |e| {
                let for_ever = e.word(FALSE);
                on(e, Service::Acquire, holder, kind, &[for_ever])
            }
        },
        primitive! {
            /// The same, with the status 1 once a tagged number of milliseconds has passed.
            "wait-for-*-timed"(holder: Object, milliseconds: Object) -> Object, [DynamicExtent],
            role: Synchronises, classes: [Integer],
            |e| on(e, Service::Acquire, holder, kind, &[milliseconds])
        },
    ]
}

fn release(kind: Synchroniser) -> Descriptor {
    primitive! {
        /// Undoes one wait. The status is 2 for a lock that this thread does not hold, and 3 for a
        /// semaphore that is at its most.
        "release-*"(holder: Object) -> Object, [DynamicExtent], role: Inspects, classes: [Integer],
        |e| {
            let wholly = e.word(0);
            on(e, Service::Release, holder, kind, &[wholly])
        }
    }
}

fn locks(kind: Synchroniser) -> Vec<Descriptor> {
    vec![
        release(kind),
        primitive! {
            /// Undoes every wait of this thread. The status is 2 only if another holds the lock.
            "unlock-*"(holder: Object) -> Object, [DynamicExtent], role: Inspects, classes: [Integer],
            |e| {
                let wholly = e.word(1);
                on(e, Service::Release, holder, kind, &[wholly])
            }
        },
        primitive! {
            /// The tagged integer 1 if this thread holds the lock, else 0.
            "owned-*"(holder: Object) -> Object, [SideEffectFree, DynamicExtent],
            role: Inspects, classes: [Integer],
            |e| on(e, Service::Owns, holder, kind, &[])
        },
    ]
}

fn notifications() -> Vec<Descriptor> {
    let notify = |e: &mut dyn Emitter, notification, lock, all: bool| {
        let all = e.word(u32::from(all));
        e.call_service(Service::Notify, &[notification, lock, all])
    };
    vec![
        primitive! {
            /// Releases a simple lock, waits to be woken, and takes the lock again. The status is 2
            /// if this thread does not hold it. A wait may end early, so test what it is for again.
            "wait-for-*"(notification: Object, lock: Object) -> Object, [DynamicExtent],
            role: Synchronises, classes: [Integer],
            |e| {
                let for_ever = e.word(FALSE);
                e.call_service(Service::Await, &[notification, lock, for_ever])
            }
        },
        primitive! {
            /// The same, with the status 1 once a tagged number of milliseconds has passed.
            "wait-for-*-timed"(notification: Object, lock: Object, milliseconds: Object) -> Object,
            [DynamicExtent], role: Synchronises, classes: [Integer],
            |e| e.call_service(Service::Await, &[notification, lock, milliseconds])
        },
        primitive! {
            /// Wakes a thread that waits. The status is 2 if this thread does not hold the lock.
            "release-*"(notification: Object, lock: Object) -> Object, [DynamicExtent],
            role: Inspects, classes: [Integer],
            |e| notify(e, notification, lock, false)
        },
        primitive! {
            /// The same for all that wait.
            "release-all-*"(notification: Object, lock: Object) -> Object, [DynamicExtent],
            role: Inspects, classes: [Integer],
            |e| notify(e, notification, lock, true)
        },
    ]
}

fn variables() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The handle of a new variable that starts as `initial` in each thread.
            "allocate-thread-variable"(initial: Object) -> Pointer, [], role: Escapes,
            |e| e.call_service(Service::MakeThreadVariable, &[initial])
        },
        primitive! {
            /// What the variable holds in this thread.
            "read-thread-variable"(handle: Pointer) -> Object,
            [SideEffectFree, DynamicExtent, Unchecked],
            |e| {
                let address = e.call_service(Service::ThreadVariable, &[handle]);
                e.load_word(address, 0, Memory::Aligned)
            }
        },
        primitive! {
            /// Sets the variable for this thread, and returns `value`.
            "write-thread-variable"(handle: Pointer, value: Object) -> Object, [Unchecked],
            role: Escapes,
            |e| {
                let (address, offset) = (e.call_service(Service::ThreadVariable, &[handle]), e.word(0));
                e.store(value, address, offset, Memory::Aligned);
                value
            }
        },
    ]
}

fn fences() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// The compiler moves no access to memory across this. The processor may.
            "sequence-point"(), [DynamicExtent], role: Synchronises,
            |e| _ = e.machine(Machine::Fence(Fence::Compiler), &[])
        },
        primitive! {
            /// No later access to memory comes before an earlier load.
            "acquire-fence"(), [DynamicExtent], role: Synchronises,
            |e| _ = e.machine(Machine::Fence(Fence::Acquire), &[])
        },
        primitive! {
            /// A sequentially consistent fence: no access to memory crosses it.
            "synchronize-side-effects"(), [DynamicExtent], role: Synchronises,
            |e| _ = e.machine(Machine::Fence(Fence::Full), &[])
        },
    ]
}
