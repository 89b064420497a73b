//! The classes that every program has.

use super::Representation;

/// A fixed slot of a built-in class.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Unique within the class.
    pub name: &'static str,
    /// How it is stored.
    pub representation: Representation,
}

macro_rules! builtins {
    ($($(#[$doc:meta])* $variant:ident $name:literal $(: $parent:ident)?
        $({ $($field:literal: $representation:ident),* })? $([$element:ident])?;)*) => {
        /// A class that the runtime knows. Its discriminant is its class id.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u32)]
        pub enum Builtin { $($(#[$doc])* $variant),* }

        impl Builtin {
            /// Every built-in class, indexed by its id.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that it has unless the host gives another.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// The superclass that it has unless the host puts classes in between.
            pub const fn parent(self) -> Option<Self> {
                match self { $(Self::$variant => builtins!(@some $(Self::$parent)?)),* }
            }

            /// Its fixed slots.
            pub const fn fields(self) -> &'static [Field] {
                match self {
                    $(Self::$variant => &[$($(Field {
                        name: $field,
                        representation: Representation::$representation,
                    }),*)?]),*
                }
            }

            /// The representation of its repeated slot.
            pub const fn repeated(self) -> Option<Representation> {
                match self {
                    $(Self::$variant => builtins!(@some $(Representation::$element)?)),*
                }
            }
        }
    };
    (@some) => { None };
    (@some $value:expr) => { Some($value) };
}

// The first four ids are read straight from the object word; see `word::SPECIAL_SHIFT`.
builtins! {
    /// Codes 0 to 255: the elements of strings.
    ByteCharacter "<byte-character>": Character;
    /// The hidden class of `#f`.
    False "<false>": Boolean;
    /// The hidden class of `#t`.
    True "<true>": Boolean;
    /// The class of the unbound marker.
    Unbound "<unbound>": Object;
    /// Tagged integers.
    Integer "<integer>": Object;
    /// Any Unicode code.
    UnicodeCharacter "<unicode-character>": Character;
    /// Self-tagged where `word::tag_double` allows, else boxed.
    DoubleFloat "<double-float>": Object { "value": F64 };
    /// Always boxed.
    SingleFloat "<single-float>": Object { "value": F32 };
    /// A boxed word.
    MachineWord "<machine-word>": Object { "value": Word };
    /// A two-word integer.
    DoubleInteger "<double-integer>": Object { "low": Word, "high": Word };
    /// A boxed address.
    CPointer "<c-pointer>": Object { "address": Pointer };
    /// A fixed number of objects.
    Vector "<vector>": Object [Object];
    /// A fixed number of bytes.
    String "<string>": Object [U8];
    /// An interned name.
    Symbol "<symbol>": Object { "name": Object };
    /// `id` is a tagged integer, `superclasses` a vector of the direct ones, and `slots` a string
    /// with the representation code of each slot that the class adds (plus 128 if repeated).
    /// `flags` is a tagged sum of `abi::class_flags`.
    Class "<class>": Type {
        "id": Object, "name": Object, "superclasses": Object, "slots": Object, "flags": Object
    };
    /// The type of one object.
    Singleton "<singleton>": Type { "object": Object };
    /// `members` is a vector of types.
    Union "<union>": Type { "members": Object };
    /// Each bound is inclusive: a tagged integer, or `#f` for none.
    IntegerRange "<integer-range>": Type { "min": Object, "max": Object };
    /// The type of a class and its subclasses.
    Subclass "<subclass>": Type { "class": Object };
    /// The root of its own dispatch cache, so it starts like a node. `methods` is a vector that
    /// alternates functions and their vectors of specialisers; `sealed` is a boolean.
    Generic "<generic-function>": Function {
        "entry": Pointer, "mask": Word, "table": Object, "required": Word, "surplus": Word,
        "name": Object, "signature": Object, "methods": Object, "sealed": Object
    };
    /// A step of a dispatch cache. `table` is a vector of `mask + 1` pairs: a tagged class id,
    /// and the function to go on with. The rest belongs to the runtime.
    DispatchNode "<dispatch-node>": Function {
        "entry": Pointer, "mask": Word, "table": Object, "required": Word, "surplus": Word,
        "generic": Object, "state": Object
    };
    /// The exit function of one activation of a block.
    Exit "<exit>": Function { "entry": Pointer };
    /// `required` is a vector of types, `keywords` a vector of symbols, and `flags` a tagged sum
    /// of `abi::signature_flags`.
    Signature "<signature>": Object {
        "name": Object, "required": Object, "keywords": Object, "flags": Object
    };
    /// Refers to an object without keeping it alive.
    Weak "<weak-reference>": Object { "target": Word };
    /// Keeps its value alive while something else reaches its key. Then it breaks: `key` becomes
    /// zero and `value` `#f`.
    Ephemeron "<ephemeron>": Object { "key": Word, "value": Word };
    /// Raw words that the collector scans conservatively.
    TracedBlock "<traced-block>": Object [Word];
    /// `state` is an `abi::CoroutineState`. The words after it belong to the runtime.
    Coroutine "<coroutine>": Object {
        "function": Object, "state": Word, "thread": Word, "side": Pointer
    };
    /// A lock, a semaphore, a notification or the end of a thread. Its words belong to the runtime.
    Synchroniser "<synchroniser>": Object {
        "kind": Word, "lock": Word, "condition": Word, "owner": Word, "count": Word, "waiting": Word
    };
    /// The root of the hierarchy.
    Object "<object>";
    /// `#t` and `#f`.
    Boolean "<boolean>": Object;
    /// Both kinds of character.
    Character "<character>": Object;
    /// Everything that can be called. Each function has a hidden subclass for its closures.
    Function "<function>": Object;
    /// Everything that describes a set of objects.
    Type "<type>": Object;
}

impl Builtin {
    /// Its class id.
    pub const fn id(self) -> u32 {
        self as u32
    }

    /// Whether it has no direct instances.
    pub const fn is_abstract(self) -> bool {
        self.id() >= Self::Object.id()
    }

    /// Whether `object-class` answers with its parent instead.
    pub const fn is_hidden(self) -> bool {
        matches!(self, Self::False | Self::True)
    }
}

/// Word indices that hold for both word sizes; the header is word 0.
pub mod field {
    /// The contents of a box, the name of a symbol, and the id of a class.
    pub const FIRST: u32 = 1;
    /// The tagged length of a vector or string.
    pub const LENGTH: u32 = 1;
    /// The first element of a vector or string.
    pub const ELEMENTS: u32 = 2;
    /// The uniform entry of any function object. A closure's captures follow.
    pub const ENTRY: u32 = 1;
    /// The first capture of a method that uses its next method.
    pub const NEXT_METHOD: u32 = 2;
    /// One less than the number of pairs in a dispatch table.
    pub const DISPATCH_MASK: u32 = 2;
    /// The table of a generic function or dispatch node.
    pub const DISPATCH_TABLE: u32 = 3;
    /// How many arguments the generic function requires.
    pub const DISPATCH_REQUIRED: u32 = 4;
    /// The bits that the number of further arguments must not have; see [`surplus_mask`].
    pub const DISPATCH_SURPLUS: u32 = 5;

    /// All bits, or for a function that takes further arguments just a bit that a deficit has.
    pub const fn surplus_mask(takes_more: bool) -> u32 {
        if takes_more { 1 << 31 } else { u32::MAX }
    }
}
