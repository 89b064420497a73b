//! The records that generated code reads and writes, as word indices unless stated.

/// The state of one thread. The word before it is the *poll word*, which code that polls tests
/// in place of the stack limit, and which other threads write.
pub mod context {
    /// The address of the next object.
    pub const CURSOR: u32 = 0;
    /// An allocation fits if the cursor after it is at most this.
    pub const LIMIT: u32 = 1;
    /// A stack pointer below this has exhausted the stack.
    pub const STACK_LIMIT: u32 = 2;
    /// The innermost wind record.
    pub const WIND: u32 = 3;
    /// The address of the class records, indexed by class id. It moves when classes are made.
    pub const CLASSES: u32 = 4;
    /// The code of the cause for which a service has just returned zero.
    pub const FAILURE_CAUSE: u32 = 5;
    /// That failure's value.
    pub const FAILURE_VALUE: u32 = 6;
    /// That failure's detail.
    pub const FAILURE_DETAIL: u32 = 7;
    /// Not zero from the call of the error function until an exit has left that behind.
    pub const IN_ERROR: u32 = 8;
    /// The first [saved frame](super::frame), or `#f`.
    pub const FRAMES: u32 = 9;
    /// `MAX_ARGUMENTS` words: argument or value `i` travels in word `i` when it has no register.
    /// It is no root, except for the part that a service is told about.
    pub const BUFFER: u32 = 16;
    /// The values of the [thread variables](super::thread_variable).
    pub const THREAD_VARIABLES: u32 = BUFFER + crate::abi::MAX_ARGUMENTS as u32;
}

/// The data of a variable of which each thread and each coroutine has its own.
pub mod thread_variable {
    /// What it starts as.
    pub const INITIAL: u32 = 0;
    /// Set by the runtime to the word of the context that has its value.
    pub const WORD: u32 = 1;
    /// Words in the data.
    pub const WORDS: u32 = 2;
}

/// What `mw_catch` passes to `mw_resume`, `mw_yield` and `mw_close`, and to the body of a coroutine.
/// It starts as a [`wind`](super::wind) record does.
pub mod switch {
    /// The context.
    pub const CONTEXT: u32 = 3;
    /// The coroutine, or for its body the function.
    pub const SUBJECT: u32 = 4;
    /// The first value. The others are in the buffer.
    pub const FIRST: u32 = 5;
    /// How many values there are.
    pub const COUNT: u32 = 6;
    /// For `mw_resume`, the address of the body.
    pub const BODY: u32 = 7;
    /// Words in the record.
    pub const WORDS: u32 = 8;
    /// Added to the count that a switch returns, makes its first word an exit to call with that many
    /// words of the buffer, or zero for a failure. The body adds it to the count of its results.
    pub const DIVERTED: u64 = 1 << 20;
}

/// A record on the stack for a block, a cleanup, a mask or an entry from C.
pub mod wind {
    /// The next record outward.
    pub const PREVIOUS: u32 = 0;
    /// The exit function of a block, the stack pointer of a cleanup's frame, or a mark below.
    pub const OBJECT: u32 = 1;
    /// The stack pointer that `mw_catch` saved, or the function of a cleanup.
    pub const STACK: u32 = 2;
    /// Words in the record of a block or a cleanup. Generated code may keep more after them.
    pub const WORDS: u32 = 3;
    /// Words in the record of an entry from C, which the runtime fills.
    pub const ENTRY_WORDS: u32 = 8;
    /// In place of an object, marks an entry from C.
    pub const BARRIER: u64 = 0;
    /// In place of an object, marks a mask: interrupts wait until it is popped.
    pub const MASK: u64 = 1;
}

/// The elements of a vector that holds what optimised code has left for other code to finish.
pub mod frame {
    /// A tagged integer that says which code that is.
    pub const CODE: u32 = 0;
    /// The frame of the call that this one waits for, or `#f`.
    pub const INNER: u32 = 1;
    /// The first of its values.
    pub const VALUES: u32 = 2;
}

/// What a module tells the runtime about itself. It is writable data.
pub mod module {
    /// Zero at first, then the program whose heap the module uses.
    pub const OWNER: u32 = 0;
    /// The address of the class records, indexed by class id, or zero if it has no objects.
    pub const CLASSES: u32 = 1;
    /// How many class records there are.
    pub const CLASS_COUNT: u32 = 2;
    /// The address of the addresses of the variables that hold objects.
    pub const ROOTS: u32 = 3;
    /// How many such variables there are.
    pub const ROOT_COUNT: u32 = 4;
    /// The address of the symbols that were emitted as data.
    pub const SYMBOLS: u32 = 5;
    /// How many such symbols there are.
    pub const SYMBOL_COUNT: u32 = 6;
    /// The address of the places.
    pub const PLACES: u32 = 7;
    /// The address of the zero-terminated names that places refer to.
    pub const NAMES: u32 = 8;
    /// The shared empty vector.
    pub const EMPTY_VECTOR: u32 = 9;
    /// The uniform entry that asks `mw_dispatch` what to call, or zero if nothing dispatches.
    pub const RESOLVE_ENTRY: u32 = 10;
    /// `REGISTER_ARGUMENTS` uniform entries that look the class of that argument up in a table.
    pub const DISPATCH_ENTRIES: u32 = 11;
    /// The address of the addresses of its tables of [`call_sites`](super::call_sites), which end
    /// with a zero. Itself zero for no backtraces.
    pub const CALL_SITES: u32 = 15;
    /// The function that runs its initialisers, or zero.
    pub const INITIALISE: u32 = 16;
    /// Set by the runtime when an entry into this module is to run [`Service::NextToStart`]'s
    /// functions, and cleared by that entry.
    ///
    /// [`Service::NextToStart`]: crate::abi::Service::NextToStart
    pub const IS_DUE: u32 = 17;

    /// The function that changes earlier modules, or zero. Only open modules use the rest.
    pub const EXTEND: u32 = 18;
    /// The address of the records of the modules that it was compiled after, in order.
    pub const IMPORTS: u32 = 19;
    /// How many such modules there are.
    pub const IMPORT_COUNT: u32 = 20;
    /// Set by the runtime to the id of its first class record. It has only those of its own classes.
    pub const FIRST_ID: u32 = 21;
    /// The address of a pair for each class that it knows, by its own id for the class: a module
    /// record or zero, and what to add to that module's first id. The runtime adds it in place.
    pub const IDS: u32 = 22;
    /// How many such pairs there are.
    pub const ID_COUNT: u32 = 23;
    /// Set by the runtime to the address of its own ids in 32 bits, indexed by the program's.
    pub const OWN_IDS: u32 = 24;
    /// The last index of those, which stands for all later ones. At first, zero if none are wanted.
    pub const LAST_OWN_ID: u32 = 25;
    /// The address of the objects that were emitted as data, with own ids and own symbols.
    pub const OBJECTS: u32 = 26;
    /// How many such objects there are.
    pub const OBJECT_COUNT: u32 = 27;
    /// Set by the runtime to what its code adds to the index of a place, other than 0.
    pub const FIRST_PLACE: u32 = 28;
    /// The greatest such index.
    pub const PLACE_COUNT: u32 = 29;
    /// The address of the rows for its [`guarded`](super::guarded) generic functions.
    pub const GUARDED: u32 = 30;
    /// How many such rows there are.
    pub const GUARDED_COUNT: u32 = 31;

    /// Not zero if its code lets threads share its heap.
    pub const IS_THREADED: u32 = 32;
    /// The address of the addresses of its [thread variables](super::thread_variable).
    pub const THREAD_VARIABLES: u32 = 33;
    /// How many of those there are.
    pub const THREAD_VARIABLE_COUNT: u32 = 34;
    /// Words in the record.
    pub const WORDS: u32 = 35;
}

/// A generic function whose methods an open module calls directly, behind guards.
pub mod guarded {
    /// The generic function.
    pub const GENERIC: u32 = 0;
    /// The methods that the module knows, in a vector like the generic function's own.
    pub const METHODS: u32 = 1;
    /// The address of a word for each of those: the address of its guard, or zero. A guard starts
    /// as `#f`, and the runtime makes it `#t` while the module may call the method directly.
    pub const VARIABLES: u32 = 2;
    /// Words in a row.
    pub const WORDS: u32 = 3;
}

/// What a backtrace learns from a return address.
///
/// A table is pairs of 32-bit fields, in any order: the distance from the first field to an address
/// in the code, and a *site*. A distance of zero ends it. A return address has the site of the
/// nearest address from there on. A site is the index of a place, above some flags.
pub mod call_sites {
    /// The address is in the first block of a function, so no call before it is described.
    pub const FUNCTION_START: u32 = u32::MAX;
    /// The frame is the back end's own, and a backtrace leaves it out.
    pub const SILENT: u32 = 0;
    /// The frame signals for its caller, whose own call has no site.
    pub const FOR_CALLER: u32 = 1;
    /// The error has the place of the call that led here.
    pub const AT_CALL: u32 = 2;
    /// The call is that of the error function.
    pub const HANDLING: u32 = 4;
    /// The call may become a jump, and then has no entry.
    pub const TAIL: u32 = 8;
    /// The index of the place starts at this bit.
    pub const PLACE_SHIFT: u32 = 4;
}

/// What the collector and dispatch know about a class. An id that is not in use has zeros.
pub mod class_record {
    /// `Layout::fixed_words`.
    pub const FIXED_WORDS: u32 = 0;
    /// Zero without a repeated slot, else one more than the code of its representation.
    pub const REPEATED: u32 = 1;
    /// Bit `i` is set if word `i` is an object slot. When the fixed words outnumber a word's
    /// bits, this is the address of such a bitmap instead, in words.
    pub const REFERENCES: u32 = 2;
    /// The class object that `object-class` returns: for a hidden class, its parent's. Zero if
    /// the program cannot ask.
    pub const CLASS: u32 = 3;
    /// For the hidden class of a function, its signature object, or zero.
    pub const SIGNATURE: u32 = 4;
    /// Words in the record.
    pub const WORDS: u32 = 5;
}

/// A place in the host's source, as indices of 32-bit fields. Place 0 is unknown.
pub mod place {
    /// The offset of the file's name in the module's names.
    pub const FILE: u32 = 0;
    /// The offset of the function's name there.
    pub const FUNCTION: u32 = 1;
    /// Counted from 1.
    pub const LINE: u32 = 2;
    /// Counted from 1.
    pub const COLUMN: u32 = 3;
    /// The place of the call that this code was inlined into, or 0.
    pub const CALLER: u32 = 4;
    /// Fields in a place.
    pub const FIELDS: u32 = 5;
}

/// The flags of a class object.
pub mod class_flags {
    /// It has no direct instances.
    pub const ABSTRACT: i64 = 1;
    /// No direct subclass may be made at run time.
    pub const SEALED: i64 = 2;
}

/// The flags of a signature object.
pub mod signature_flags {
    /// It takes any number of further arguments.
    pub const REST: i64 = 1;
    /// The further arguments are keywords and values.
    pub const KEYS: i64 = 2;
    /// Every keyword is allowed.
    pub const ALL_KEYS: i64 = 4;
    /// Its first capture is its next method. So a chain is ordinary closures, and calls carry no
    /// extra argument.
    pub const NEXT_METHOD: i64 = 8;
    /// As a method, it cannot be removed, replaced or overridden.
    pub const SEALED: i64 = 16;
}
