//! Why an operation signals.

macro_rules! causes {
    ($($(#[$doc:meta])* $variant:ident $name:literal $message:literal;)*) => {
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
        }
    };
}

causes! {
    /// A result does not fit.
    Overflow "overflow" "integer overflow";
    /// An integer divisor is zero.
    DivisionByZero "division-by-zero" "division by zero";
    /// The value does not belong to the type in the detail.
    WrongType "wrong-type" "wrong type";
    /// The value has no element at the index in the detail.
    OutOfBounds "out-of-bounds" "index out of bounds";
    /// A slot of the value is unbound; the detail is its name or index.
    UnboundSlot "unbound-slot" "unbound slot";
    /// The variable that the detail names is unbound.
    UnboundVariable "unbound-variable" "unbound variable";
    /// A length is negative or too large.
    AllocationSize "allocation-size" "invalid allocation size";
    /// The heap cannot grow.
    HeapExhausted "heap-exhausted" "heap exhausted";
    /// Calls are nested too deeply.
    StackExhausted "stack-exhausted" "stack exhausted";
    /// The value was called and is no function.
    NotAFunction "not-a-function" "call of an object that is not a function";
    /// The function in the value does not take the number of arguments in the detail.
    ArgumentCount "argument-count" "wrong number of arguments";
    /// The function in the value does not take the keyword in the detail.
    UnknownKeyword "unknown-keyword" "unknown keyword";
    /// The function in the value got a keyword without a value.
    OddKeywords "odd-keywords" "keyword without a value";
    /// A call or return has more than `MAX_ARGUMENTS` objects.
    TooManyValues "too-many-values" "too many arguments or values";
    /// No method of the generic function in the value fits the vector of arguments in the detail.
    NoApplicableMethod "no-applicable-method" "no applicable method";
    /// As above, but several fit and none is the most specific.
    AmbiguousMethods "ambiguous-methods" "ambiguous methods";
    /// The generic function in the value cannot take the method in the detail.
    IncongruentMethod "incongruent-method" "method does not fit its generic function";
    /// The value is a sealed generic function or class, and cannot be extended.
    Sealed "sealed" "sealed definition";
    /// The superclasses in the value cannot be combined, or the class there has no instances.
    InvalidClass "invalid-class" "invalid class";
    /// The value is the exit of a block that has ended.
    StaleExit "stale-exit" "exit from a block that has ended";
    /// The value is the exit of a block beyond C frames.
    ExitAcrossC "exit-across-c" "exit across C frames";
    /// The host gave up, with the message in the value. It never reaches the error function.
    Failure "failure" "error";
}

impl Cause {
    /// The cause called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|cause| cause.name() == name)
    }
}
