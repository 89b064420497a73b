//! What is declared about a primitive.

use crate::emitter::{Emitter, Val, Vals};
use milkwood_runtime::model::Builtin;
use std::{borrow::Cow, sync::Arc};

/// The type of a primitive's parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Any tagged value.
    Object,
    /// `#t` or `#f`: an object in the IR, and one bit when a template returns it.
    Boolean,
    /// A raw machine word.
    Word,
    /// A word that is false when zero.
    RawBoolean,
    /// A raw address.
    Pointer,
    /// A raw single float.
    F32,
    /// A raw double float.
    F64,
    /// Any number of further objects.
    Rest,
}

impl Kind {
    /// How the reference spells it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::Boolean => "boolean",
            Self::Word => "word",
            Self::RawBoolean => "raw-boolean",
            Self::Pointer => "pointer",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Rest => "...",
        }
    }
}

/// What a pass may do with a call. The default permits nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// An unused call may be dropped.
    pub side_effect_free: bool,
    /// It touches no mutable state and allocates nothing, so equal calls may be shared.
    pub stateless: bool,
    /// It neither keeps nor returns an argument. This says nothing of an argument's contents.
    pub dynamic_extent: bool,
    /// It may signal, so it is neither dropped nor moved.
    pub can_signal: bool,
    /// It is valid only for arguments that the caller has checked, and never moves above a check.
    pub unchecked: bool,
}

impl Attributes {
    /// Those in `list`, and no others.
    pub fn of(list: &[Attribute]) -> Self {
        let pure = list.contains(&Attribute::Pure);
        Self {
            side_effect_free: pure || list.contains(&Attribute::SideEffectFree),
            stateless: pure || list.contains(&Attribute::Stateless),
            dynamic_extent: pure || list.contains(&Attribute::DynamicExtent),
            can_signal: list.contains(&Attribute::CanSignal),
            unchecked: list.contains(&Attribute::Unchecked),
        }
    }

    /// How the reference spells those that hold.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let all = [
            (self.side_effect_free, "side-effect-free"),
            (self.stateless, "stateless"),
            (self.dynamic_extent, "dynamic-extent"),
            (self.can_signal, "can-signal"),
            (self.unchecked, "unchecked"),
        ];
        all.into_iter().filter_map(|(holds, name)| holds.then_some(name))
    }

    /// Whether a call whose results are unused may go.
    pub fn may_drop(self) -> bool {
        self.side_effect_free && !self.can_signal
    }

    /// Whether a call may run before code that would have come first.
    pub fn may_reorder(self) -> bool {
        self.stateless && !self.can_signal && !self.unchecked
    }

    /// Whether a call may reuse the results of an equal call that always runs before it.
    pub fn may_share(self) -> bool {
        self.stateless
    }
}

/// One of the [`Attributes`], as [`primitive!`](crate::primitive) lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// An unused call may be dropped.
    SideEffectFree,
    /// Equal calls may be shared, and calls on constants folded.
    Stateless,
    /// It neither keeps nor returns an argument, though it may their contents.
    DynamicExtent,
    /// It may signal an error.
    CanSignal,
    /// The caller answers for the classes, indices and addresses that it passes.
    Unchecked,
    /// The first three together.
    Pure,
}

/// What a primitive means for the objects that it is given, by argument index. The default is
/// always sound. Whatever its role, a primitive that signals may pass its arguments to the error
/// function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Unknown code gets the arguments: it may keep, call and change them and all they reach.
    #[default]
    Opaque,
    /// Like `Opaque`, but it never reads which methods a generic function has.
    Escapes,
    /// Like `Escapes`, and the code that follows sees what other threads have done.
    Synchronises,
    /// Like `Synchronises`, and other threads share the heap from then on.
    StartsThread,
    /// Like `Inspects`. It has no results, and goes from code that only one thread runs.
    GuardsAgainstRaces,
    /// It changes no object slot of its arguments, and hands none of their contents on, except
    /// the string that names a symbol, class or function.
    Inspects,
    /// Whether two objects have the same bits.
    Identical,
    /// Whether two objects differ in any bit.
    Distinct,
    /// Like `Identical`, but boxed numbers of one class with the same bits count as well.
    Equivalent,
    /// Whether the argument is `#f`.
    Not,
    /// Whether the argument is not `#f`.
    Truth,
    /// The visible class of the argument.
    ClassOf,
    /// An instance from which the `Unboxes` primitive of that class gets the argument back.
    Boxes(Builtin),
    /// The raw contents of an instance of that class.
    Unboxes(Builtin),
    /// Returns the object in some slot or element of `from`, or its length.
    Reads {
        /// The object that is read.
        from: u8,
    },
    /// Stores `value` in slots or elements of `into`, and returns `value` if anything.
    Writes {
        /// The object that changes.
        into: u8,
        /// What it gets.
        value: u8,
    },
    /// Copies slots or elements between two objects.
    Copies {
        /// The object that changes.
        into: u8,
        /// The object that is read.
        from: u8,
    },
    /// Returns a vector with the elements of the first argument.
    CopiesVector,
    /// Lets raw code read and change the contents of `object`.
    Exposes {
        /// The object whose address is taken.
        object: u8,
    },
    /// Takes a generic function, a function and its specialisers or `#f`, and does as `add-method`.
    AddsMethod,
    /// Takes a generic function and a function, and does as `remove-method`.
    RemovesMethod,
    /// Makes classes, or instances of classes that are not named in the code; otherwise opaque.
    ExtendsClasses,
}

impl Role {
    /// Whether unknown code gets the arguments.
    pub fn lets_escape(self) -> bool {
        matches!(self, Self::Opaque | Self::Escapes | Self::Synchronises | Self::StartsThread)
    }
}

/// A primitive that the IR has an instruction for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// That of `instance?`.
    InstanceOf,
    /// That of `integer?`.
    IsInteger,
    /// That of `type-check`.
    TypeCheck,
    /// That of `the`.
    The,
    /// That of `apply`.
    Apply,
    /// That of `values`.
    Values,
    /// That of `vector`.
    Vector,
    /// `(length: word, fill: object) -> object`
    MakeVector,
    /// `(length: word, fill: word) -> object`
    MakeString,
    /// That of `vector-size`.
    VectorSize,
    /// That of `vector-element`.
    VectorElement,
    /// That of `vector-element-setter`.
    SetVectorElement,
    /// `(string: object) -> word`
    StringSize,
    /// `(string: object, index: word) -> word`
    StringByte,
    /// `(byte: word, string: object, index: word) -> word`
    SetStringByte,
}

/// Emits a primitive's results from its arguments.
pub type Template = Arc<dyn Fn(&mut dyn Emitter, &[Val]) -> Vals + Send + Sync>;

/// The one definition of what a primitive does.
#[derive(Clone)]
pub enum Implementation {
    /// Run by the lowering to emit code, and by the folder on constants.
    Template(Template),
    /// Replaced by an instruction before any pass sees it.
    Instruction(Instruction),
}

/// Everything that is known about a primitive.
#[derive(Clone)]
pub struct Descriptor {
    /// Its name in the text form.
    pub name: Cow<'static, str>,
    /// The group that the reference lists it in.
    pub family: &'static str,
    /// One line of documentation.
    pub summary: Cow<'static, str>,
    /// The name and type of each parameter.
    pub parameters: Vec<(&'static str, Kind)>,
    /// The type of each result.
    pub results: Vec<Kind>,
    /// What a pass may do with a call.
    pub attributes: Attributes,
    /// What it means for objects.
    pub role: Role,
    /// The direct classes that an object result can have; empty if they are not known. This says
    /// nothing of the result's contents.
    pub result_classes: &'static [Builtin],
    /// What it does.
    pub implementation: Implementation,
}

impl Descriptor {
    /// Its parameters and results, as in `(x: word, y: word) -> word, boolean`.
    pub fn signature(&self) -> String {
        let parameters = self.parameters.iter();
        let parameters: Vec<_> =
            parameters.map(|(name, kind)| format!("{name}: {}", kind.name())).collect();
        let results: Vec<_> = self.results.iter().map(|kind| kind.name()).collect();
        let arrow = if results.is_empty() { "" } else { " -> " };
        format!("({}){arrow}{}", parameters.join(", "), results.join(", "))
    }
}
