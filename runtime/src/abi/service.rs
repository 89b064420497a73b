//! The functions that generated code calls.

/// What a call of a service may do, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effects {
    /// Writes nothing that generated code reads, and never fails.
    Reads,
    /// Writes, but never collects or fails.
    Writes,
    /// May collect, or let another thread do so, but never fails.
    Waits,
    /// May collect. Returns zero if it fails, with the failure in the context.
    Collects,
    /// Never returns.
    Ends,
}

macro_rules! services {
    ($($(#[$doc:meta])* $variant:ident $symbol:ident($($parameter:ident),*) $effects:ident;)*) => {
        /// A C function of the runtime. It takes the context and then words, and returns a word.
        /// None has generated code return to it, so no exit crosses its frames.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Service { $($(#[$doc])* $variant),* }

        impl Service {
            /// Every service.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name for the linker.
            pub const fn symbol(self) -> &'static str {
                match self { $(Self::$variant => stringify!($symbol)),* }
            }

            /// The names of its parameters after the context.
            pub const fn parameters(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$(stringify!($parameter)),*]),* }
            }

            /// What a call may do.
            pub const fn effects(self) -> Effects {
                match self { $(Self::$variant => Effects::$effects),* }
            }
        }
    };
}

services! {
    /// Ends the entry from C that [`ENTER`](super::ENTER) began.
    Leave mw_leave(record) Writes;
    /// Keeps an object that C is about to get alive for a while, since other threads may collect.
    Hold mw_hold(object) Writes;
    /// Lets other threads collect while this one is in C. All its objects are above `stack`.
    Depart mw_depart(stack) Writes;
    /// Comes back from there.
    Arrive mw_arrive() Waits;
    /// Forgets the entries from C that have records below `address`, since C has jumped over them.
    ForgetEntries mw_forget_entries(address) Writes;
    /// For an exit that has come to a barrier, with `count` values in the buffer. If its block lies
    /// outside the running coroutine, this adds it to them, and returns the exit to take first.
    LeaveCoroutine mw_leave_coroutine(exit, count) Collects;
    /// The code of the cause to signal for a poll that has failed, or 0 to go on. The code wants
    /// `margin` bytes of stack. Only the next poll sees what this writes.
    Poll mw_poll(margin) Reads;
    /// The same in threaded code, which takes an interrupt only if `interruptible` is not zero.
    Safepoint mw_safepoint(margin, interruptible) Waits;
    /// Takes the next function that starts a module which has just been entered, or returns `#f`.
    NextToStart mw_next_to_start() Writes;
    /// Notes an error and its place before the error function runs. For stack and heap
    /// exhaustion it opens the reserve, and ends the program if that is open already.
    BeginError mw_begin_error(cause, value, detail, module, place) Writes;
    /// Reports an error that nothing handled: to the JIT's caller, else by ending the program.
    Unhandled mw_unhandled(cause, value, detail, module, place) Ends;
    /// A vector of at most `most` places of running calls: from its own, or unless `of_error` is
    /// zero from the innermost error that is being handled.
    Backtrace mw_backtrace(most, of_error) Collects;
    /// Forgets the errors that an exit to the block with this wind record leaves behind, and
    /// closes their reserves.
    Recover mw_recover(record) Writes;
    /// Calls the C function `onward` with the context, on the stack below `frame`, to run the
    /// cleanup with this wind record. `saved` is what `mw_catch` saved for the exit's block.
    Unwind mw_unwind(record, frame, saved, onward) Ends;

    /// Room for an object, whose header, length and object slots the caller writes before
    /// anything else can collect.
    Allocate mw_allocate(bytes) Collects;
    /// The write barrier's slow path: `count` words at `address` in a watched object changed.
    Remember mw_remember(object, address, count) Writes;
    /// The same for one word, which now holds `value`. It touches no word of the object but the header.
    RememberWord mw_remember_word(object, address, value) Writes;
    /// Collects now: everything, or if `full` is zero only the young. Returns `#t`.
    Collect mw_collect(full) Collects;
    /// The address of `count` zeroed words that are scanned conservatively.
    AllocateTraced mw_allocate_traced(count) Collects;
    /// The address of `bytes` zeroed bytes that are collected but not scanned.
    AllocateUntraced mw_allocate_untraced(bytes) Collects;
    /// The address of `bytes` bytes from `malloc`.
    AllocateManual mw_allocate_manual(bytes) Collects;
    /// Keeps `object` alive until as many unpins have followed.
    Pin mw_pin(object) Writes;
    /// Ends one pin.
    Unpin mw_unpin(object) Writes;
    /// A weak reference, whose target becomes `#f` once nothing else reaches it.
    MakeWeak mw_make_weak(object) Collects;
    /// An ephemeron, which keeps `value` alive until nothing else reaches `key`.
    MakeEphemeron mw_make_ephemeron(key, value) Collects;
    /// Queues `object` for [`Service::NextFinalisable`] once nothing reaches it.
    Finalise mw_finalise(object) Writes;
    /// Takes an object from that queue, or returns `#f`.
    NextFinalisable mw_next_finalisable() Writes;

    /// A vector of the `count` objects at `address`; the shared empty vector for none.
    MakeVector mw_make_vector(address, count) Collects;
    /// A string of the `count` bytes at `address`.
    MakeString mw_make_string(address, count) Collects;
    /// The symbol that `string` names, ignoring ASCII case unless `fold` is zero. A new symbol
    /// gets a copy of the string.
    Intern mw_intern(string, fold) Collects;
    /// The symbol of the same name as `symbol`, ignoring ASCII case; interns it if there is none.
    ResolveSymbol mw_resolve_symbol(symbol) Writes;
    /// A vector of the interned symbols, oldest first.
    Symbols mw_symbols() Collects;
    /// A vector of the command line's strings.
    Arguments mw_arguments() Collects;
    /// Writes bytes through C's standard output (stream 1) or standard error (stream 2).
    Write mw_write(stream, address, count) Waits;

    /// A vector of buffer words `start..count`. All `count` words are roots, and stay in place.
    CollectBuffer mw_collect_buffer(start, count) Collects;
    /// Puts a [frame](super::frame) with `count` words of the buffer in front of the context's. Those
    /// with a bit in `doubles` are raw. Returns `#t`.
    Save mw_save(code, count, doubles) Collects;

    /// 1 if `object` belongs to `ty`, else 0. `ty` is a type.
    IsInstance mw_is_instance(object, ty) Reads;
    /// 1 if the class with id `class` is or inherits from that with id `ancestor`, in constant
    /// time, else 0.
    IsSubclass mw_is_subclass(class, ancestor) Reads;
    /// `#t` or `#f`. Fails unless both are types.
    IsSubtype mw_is_subtype(narrow, wide) Collects;
    /// A union of the types in the vector `members`. Fails unless they are all types.
    MakeUnion mw_make_union(members) Collects;
    /// A new open class from a string, a vector of classes and a string of slot codes.
    MakeClass mw_make_class(name, superclasses, slots) Collects;
    /// The precedence list of a class, as a vector.
    Precedence mw_precedence(class) Collects;
    /// An instance of a host's class, with object slots unbound and raw ones zero.
    AllocateInstance mw_allocate_instance(class, length) Collects;
    /// The word at which instances of the class with id `class` keep slot `index` of the class
    /// with id `owner`, in constant time; 0 if they do not.
    SlotWord mw_slot_word(class, owner, index) Reads;

    /// The function that takes over a call of a generic function or dispatch node, whose `count`
    /// arguments are all in the buffer and stay there. Fills the cache on the way.
    Dispatch mw_dispatch(callee, count) Collects;
    /// An open generic function without methods: a string, a raw count and signature flags.
    MakeGeneric mw_make_generic(name, required, flags) Collects;
    /// Adds `function`, with a vector of specialisers or `#f` for its parameters' types.
    /// Returns the method that it replaces, or `#f`.
    AddMethod mw_add_method(generic, function, specialisers) Collects;
    /// Removes `function`, and returns whether it was a method.
    RemoveMethod mw_remove_method(generic, function) Collects;
    /// How many calls have had to sort methods so far.
    DispatchMisses mw_dispatch_misses() Writes;

    /// A fresh coroutine. Fails unless it gets a function.
    MakeCoroutine mw_make_coroutine(function) Collects;
    /// The coroutine that is running, or `#f`.
    CurrentCoroutine mw_current_coroutine() Writes;

    /// Starts a thread that passes `function` to the C function `entry`. This and those that follow
    /// keep a [`Synchroniser`](super::Synchroniser) in the first slot of a holder, and return a
    /// [`status`](super::status).
    StartThread mw_start_thread(holder, function, entry) Collects;
    /// Waits for a thread to end, or unless `any` is zero for one in a vector, which it returns.
    JoinThread mw_join_thread(holder, any) Collects;
    /// Keeps a thread from being joined.
    DetachThread mw_detach_thread(holder) Writes;
    /// Makes one of this kind. The counts are tagged, and zero except for a semaphore.
    MakeSynchroniser mw_make_synchroniser(holder, kind, count, most) Collects;
    /// Has later operations fail.
    DestroySynchroniser mw_destroy_synchroniser(holder, kind) Writes;
    /// Takes a lock, or one from a semaphore. The time is tagged, or `#f` for no limit.
    Acquire mw_acquire(holder, kind, milliseconds) Waits;
    /// Undoes that: once, or unless `wholly` is zero as often as a lock is held.
    Release mw_release(holder, kind, wholly) Writes;
    /// The tagged integer 1 if this thread holds a lock, else 0.
    Owns mw_owns(holder, kind) Writes;
    /// Lets go of a simple lock until it is notified.
    Await mw_await(notification, lock, milliseconds) Waits;
    /// Wakes one thread that waits so, or all.
    Notify mw_notify(notification, lock, all) Writes;
    /// Waits for a tagged time.
    Sleep mw_sleep(milliseconds) Waits;
    /// Offers the processor to other threads.
    GiveWay mw_give_way() Waits;
    /// The object that stands for this thread, or `#f`.
    CurrentThread mw_current_thread() Writes;
    /// Sets that.
    SetCurrentThread mw_set_current_thread(object) Writes;
    /// The handle of a new variable, of which each thread has its own.
    MakeThreadVariable mw_make_thread_variable(initial) Writes;
    /// The address of this thread's, until the next call of this service.
    ThreadVariable mw_thread_variable(handle) Writes;
}
