//! The types of values, and how a function is called.

use super::ConstId;
use crate::Builtin;
use milkwood_primitives::Kind;
use milkwood_runtime::model::{Arity, KeywordList, Representation};
use smallvec::SmallVec;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A tagged value that the collector knows about.
    Object,
    /// A raw integer as wide as a pointer.
    Word,
    /// A raw address.
    Pointer,
    /// A raw single float.
    F32,
    /// A raw double float.
    F64,
    /// Any number of objects, as a call returns them. It lives only inside one function.
    Values,
}

impl Type {
    /// The class of the objects that stand for its raw values in a call of a function object.
    pub(crate) fn box_class(self) -> Option<Builtin> {
        match self {
            Self::Word => Some(Builtin::Integer),
            Self::Pointer => Some(Builtin::CPointer),
            Self::F32 => Some(Builtin::SingleFloat),
            Self::F64 => Some(Builtin::DoubleFloat),
            Self::Object | Self::Values => None,
        }
    }

    /// The class of the boxes that keep all the bits of a raw value.
    pub(crate) fn saved_class(self) -> Builtin {
        self.box_class().filter(|_| self != Self::Word).unwrap_or(Builtin::MachineWord)
    }
}

/// A C integer that is narrower than a word on some target. It is a word inside a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Narrow {
    /// `int8_t`.
    I8,
    /// `uint8_t`.
    U8,
    /// `int16_t`.
    I16,
    /// `uint16_t`.
    U16,
    /// `int32_t`.
    I32,
    /// `uint32_t`.
    U32,
}

/// A parameter or a result. It converts from a [`Type`], a [`Narrow`] or a declared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// Its type inside the function. Calls of function objects pass a raw one as an integer, a
    /// float or a C pointer object.
    pub ty: Type,
    /// For a word of an exported or external function, its C type.
    pub narrow: Option<Narrow>,
    /// A type that it is checked against, and that a method is specialised on.
    pub declared: Option<ConstId>,
    /// How many C structs begin with it, and how many end with it.
    pub(crate) opens: u8,
    pub(crate) closes: u8,
}

/// What a function returns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Results {
    /// Exactly these. If all are objects, other counts are cut, or padded with `#f`.
    Fixed(Vec<Parameter>),
    /// Any number of objects.
    Any,
}

/// The keyword parameters of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Keywords {
    /// One symbol per parameter. An absent keyword's parameter is unbound.
    pub symbols: Vec<ConstId>,
    /// Whether other keywords are ignored, rather than signalled.
    pub allow_others: bool,
}

/// How a function is called. Its body sees the required parameters, then the rest vector, then
/// one parameter per keyword.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The required parameters.
    pub required: Vec<Parameter>,
    /// Whether further arguments arrive in a vector. For a C function: whether it is variadic.
    pub rest: bool,
    /// Present if further arguments are keywords and values.
    pub keywords: Option<Keywords>,
    /// The results.
    pub results: Results,
}

impl Signature {
    /// Fixed parameters and results.
    pub fn new<P: Into<Parameter>, R: Into<Parameter>>(
        required: impl IntoIterator<Item = P>,
        results: impl IntoIterator<Item = R>,
    ) -> Self {
        Self::taking(required).returning(results)
    }

    /// Fixed parameters, and any number of results.
    pub fn taking<P: Into<Parameter>>(required: impl IntoIterator<Item = P>) -> Self {
        let required = required.into_iter().map(Into::into).collect();
        Self { required, rest: false, keywords: None, results: Results::Any }
    }

    /// `count` objects, and any number of results.
    pub fn objects(count: usize) -> Self {
        Self::taking(vec![Type::Object; count])
    }

    /// The same with fixed results.
    pub fn returning<R: Into<Parameter>>(self, results: impl IntoIterator<Item = R>) -> Self {
        Self { results: Results::Fixed(results.into_iter().map(Into::into).collect()), ..self }
    }

    /// The same without results.
    pub fn returning_nothing(self) -> Self {
        Self { results: Results::Fixed(Vec::new()), ..self }
    }

    /// The same with a rest parameter, or for a C function with `...`.
    pub fn with_rest(self) -> Self {
        Self { rest: true, ..self }
    }

    /// The same with keyword parameters.
    pub fn with_keywords(self, symbols: Vec<ConstId>, allow_others: bool) -> Self {
        Self { keywords: Some(Keywords { symbols, allow_others }), ..self }
    }

    /// Its parameters and fixed results.
    pub(crate) fn crossing(&self) -> impl Iterator<Item = &Parameter> {
        let results = match &self.results {
            Results::Fixed(results) => &results[..],
            Results::Any => &[],
        };
        self.required.iter().chain(results)
    }

    pub(crate) fn declared_types(&self) -> impl Iterator<Item = ConstId> {
        self.crossing().filter_map(|parameter| parameter.declared)
    }

    pub(crate) fn keyword_symbols(&self) -> &[ConstId] {
        self.keywords.as_ref().map_or(&[], |keywords| &keywords.symbols)
    }

    pub(crate) fn takes_more(&self) -> bool {
        self.rest || self.keywords.is_some()
    }

    pub(crate) fn accepts_count(&self, count: usize) -> bool {
        Arity { required: self.required.len(), takes_more: self.takes_more() }.accepts(count)
    }

    /// The declared type of each required parameter.
    pub(crate) fn specialisers(&self) -> SmallVec<[Option<ConstId>; 4]> {
        self.required.iter().map(|parameter| parameter.declared).collect()
    }

    pub(crate) fn keyword_list(&self) -> Option<KeywordList<'_, ConstId>> {
        let Keywords { symbols, allow_others } = self.keywords.as_ref()?;
        Some(KeywordList { symbols, allow_others: *allow_others })
    }
}

impl Results {
    /// Whether a caller may take any number of objects.
    pub(crate) fn are_objects(&self) -> bool {
        match self {
            Self::Fixed(results) => results.iter().all(|result| result.ty == Type::Object),
            Self::Any => true,
        }
    }
}

impl From<Type> for Parameter {
    fn from(ty: Type) -> Self {
        Self { ty, narrow: None, declared: None, opens: 0, closes: 0 }
    }
}

impl From<Narrow> for Parameter {
    fn from(narrow: Narrow) -> Self {
        Self { narrow: Some(narrow), ..Type::Word.into() }
    }
}

impl From<ConstId> for Parameter {
    fn from(declared: ConstId) -> Self {
        Some(declared).into()
    }
}

impl From<Option<ConstId>> for Parameter {
    fn from(declared: Option<ConstId>) -> Self {
        Self { declared, ..Type::Object.into() }
    }
}

impl From<Representation> for Type {
    fn from(representation: Representation) -> Self {
        match representation {
            Representation::Object => Self::Object,
            Representation::Pointer => Self::Pointer,
            Representation::F32 => Self::F32,
            Representation::F64 => Self::F64,
            _ => Self::Word,
        }
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Object | Kind::Boolean | Kind::Rest => Self::Object,
            Kind::Word | Kind::RawBoolean => Self::Word,
            Kind::Pointer => Self::Pointer,
            Kind::F32 => Self::F32,
            Kind::F64 => Self::F64,
        }
    }
}

impl From<Type> for Representation {
    fn from(ty: Type) -> Self {
        match ty {
            Type::Object | Type::Values => Self::Object,
            Type::Word => Self::Word,
            Type::Pointer => Self::Pointer,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
        }
    }
}
