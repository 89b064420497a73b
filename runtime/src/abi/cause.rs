//! Why an operation signals.

/// Where the value or the detail of an error comes from.
///
/// The optimiser reads this to learn what the error function can get hold of, and the runtime
/// checks its own errors against it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    /// `#f`.
    Nothing,
    /// An object that the failing operation was given, or a part of one.
    Operand,
    /// An integer, or `#f` for a number that has none.
    Count,
    /// A declared type, or a built-in class.
    Type,
    /// The function that was called. For a generic function, that may be one of its methods.
    Callee,
    /// An operand, or a method of a generic function that is one.
    Method,
    /// A new vector of the arguments of a call.
    Arguments,
}

macro_rules! causes {
    (@part) => { ("", Payload::Nothing) };
    (@part $label:literal $payload:ident) => { ($label, Payload::$payload) };
    ($(
        $(#[$doc:meta])* $variant:ident $name:literal $message:literal
        $(, value: $value_label:literal $value:ident)? $(, detail: $detail_label:literal $detail:ident)?;
    )*) => {
        /// Why an operation signals. The host's error function receives the cause's name as a
        /// symbol, then a value and a detail, which are `#f` unless described here.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        pub enum Cause { $($(#[$doc])* $variant),* }

        impl Cause {
            /// Every cause, indexed by its code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in the text form and for the host's error function.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// What an unhandled error prints.
            pub const fn message(self) -> &'static str {
                match self { $(Self::$variant => $message),* }
            }

            /// What an unhandled error calls its value and its detail, and what each is. A host's
            /// own `signal` may pass any operands.
            pub const fn payloads(self) -> [(&'static str, Payload); 2] {
                match self {
                    $(Self::$variant => [
                        causes!(@part $($value_label $value)?),
                        causes!(@part $($detail_label $detail)?),
                    ]),*
                }
            }
        }
    };
}

causes! {
    /// A result does not fit.
    Overflow "overflow" "integer overflow";
    /// An integer divisor is zero.
    DivisionByZero "division-by-zero" "division by zero";
    /// The value does not belong to the type in the detail.
    WrongType "wrong-type" "wrong type",
        value: "value" Operand, detail: "expected" Type;
    /// The value has no element at the index in the detail.
    OutOfBounds "out-of-bounds" "index out of bounds",
        value: "value" Operand, detail: "index" Count;
    /// A slot of the value is unbound; the detail is its name or index.
    UnboundSlot "unbound-slot" "unbound slot",
        value: "value" Operand, detail: "slot" Operand;
    /// The variable that the detail names is unbound.
    UnboundVariable "unbound-variable" "unbound variable",
        detail: "name" Operand;
    /// The length in the value is negative or too large.
    AllocationSize "allocation-size" "invalid allocation size",
        value: "length" Count;
    /// The heap cannot grow.
    HeapExhausted "heap-exhausted" "heap exhausted";
    /// Calls are nested too deeply.
    StackExhausted "stack-exhausted" "stack exhausted";
    /// The value was called and is no function.
    NotAFunction "not-a-function" "call of an object that is not a function",
        value: "value" Operand;
    /// The function in the value does not take the number of arguments in the detail.
    ArgumentCount "argument-count" "wrong number of arguments",
        value: "function" Callee, detail: "count" Count;
    /// The function in the value does not take the keyword in the detail.
    UnknownKeyword "unknown-keyword" "unknown keyword",
        value: "function" Callee, detail: "keyword" Operand;
    /// The function in the value got a keyword without a value.
    OddKeywords "odd-keywords" "keyword without a value",
        value: "function" Callee;
    /// A call or return has more than `MAX_ARGUMENTS` objects.
    TooManyValues "too-many-values" "too many arguments or values";
    /// No method of the generic function in the value fits the vector of arguments in the detail.
    NoApplicableMethod "no-applicable-method" "no applicable method",
        value: "function" Callee, detail: "arguments" Arguments;
    /// As above, but several fit and none is the most specific.
    AmbiguousMethods "ambiguous-methods" "ambiguous methods",
        value: "function" Callee, detail: "arguments" Arguments;
    /// The generic function in the value cannot take the method in the detail.
    IncongruentMethod "incongruent-method" "method does not fit its generic function",
        value: "function" Operand, detail: "method" Operand;
    /// The value is a sealed generic function, method or class, and cannot be changed or extended.
    Sealed "sealed" "sealed definition",
        value: "definition" Method;
    /// The superclasses in the value cannot be combined, or the class there has no instances.
    InvalidClass "invalid-class" "invalid class",
        value: "classes" Operand;
    /// The value is the exit of a block that has ended.
    StaleExit "stale-exit" "exit from a block that has ended",
        value: "exit" Callee;
    /// The value is the exit of a block beyond C frames.
    ExitAcrossC "exit-across-c" "exit across C frames",
        value: "exit" Callee;
    /// The host gave up, with the message in the value. It never reaches the error function.
    Failure "failure" "error",
        value: "message" Operand;
    /// The host has interrupted the code.
    Interrupted "interrupted" "interrupted";
    /// The value is a coroutine that has ended, and so cannot be resumed.
    CoroutineEnded "coroutine-ended" "the coroutine has ended",
        value: "coroutine" Operand;
    /// The value is a coroutine that is running, and so can be neither resumed nor closed.
    CoroutineRunning "coroutine-running" "the coroutine is running",
        value: "coroutine" Operand;
    /// The value is a coroutine that another thread has started.
    CoroutineElsewhere "coroutine-elsewhere" "the coroutine belongs to another thread",
        value: "coroutine" Operand;
    /// No coroutine is running, or the one in the value is being closed.
    InvalidYield "invalid-yield" "yield outside a coroutine, or in one that is being closed",
        value: "coroutine" Operand;
    /// There are C frames inside the coroutine in the value.
    YieldAcrossC "yield-across-c" "yield across C frames",
        value: "coroutine" Operand;
}

// A poll returns zero for no cause.
const _: () = assert!(Cause::StackExhausted as u32 != 0 && Cause::Interrupted as u32 != 0);

impl Cause {
    /// The cause called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|cause| cause.name() == name)
    }
}
