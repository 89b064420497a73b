//! Values that are known when compiling.

use super::{ClassId, ConstId, FuncId, GenericId, GlobalId, ObjectId, Type};
use std::sync::Arc;

/// A value that needs no code. Types are constants too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A raw word. It must fit the target, as a signed or as an unsigned number.
    Word(i128),
    /// The bits of a raw single float.
    F32(u32),
    /// The bits of a raw double float.
    F64(u64),
    /// The null pointer.
    Null,
    /// The address of these bytes, followed by a zero.
    CString(Arc<[u8]>),
    /// The address of an array.
    Address(GlobalId),
    /// The address of an exported or external function, for C to call.
    Code(FuncId),

    /// `#t` or `#f`.
    Boolean(bool),
    /// The marker of something that has no value.
    Unbound,
    /// Fills a slot that is written before it can be read, as in a cycle of closures.
    #[doc(hidden)]
    Undefined,
    /// A tagged integer. It must fit the target.
    Integer(i64),
    /// A byte character.
    ByteCharacter(u8),
    /// A Unicode character.
    Character(char),
    /// The bits of a single float object.
    Single(u32),
    /// The bits of a double float object.
    Double(u64),
    /// An interned symbol.
    Symbol(Arc<str>),
    /// A function that captures nothing, as an object. Its next method is `#f`.
    Function(FuncId),
    /// A generic function.
    Generic(GenericId),
    /// A string, vector or instance that is emitted as data.
    Object(ObjectId),

    /// A class.
    Class(ClassId),
    /// The type of one object.
    Singleton(ConstId),
    /// The union of some types.
    Union(Arc<[ConstId]>),
    /// The integers between two inclusive bounds.
    IntegerRange(Option<i64>, Option<i64>),
    /// The type of a class and its subclasses.
    Subclass(ClassId),
    /// The direct instances of these classes, in order of id. It is only ever tested against.
    #[doc(hidden)]
    Exactly(Arc<[ClassId]>),
}

/// The repeated slot of an object that is emitted as data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Elements {
    /// No elements.
    #[default]
    None,
    /// Bytes.
    Bytes(Arc<[u8]>),
    /// Objects, or raw values other than bytes.
    Constants(Arc<[ConstId]>),
}

impl Constant {
    /// The type of the value.
    pub fn ty(&self) -> Type {
        match self {
            Self::Word(_) => Type::Word,
            Self::F32(_) => Type::F32,
            Self::F64(_) => Type::F64,
            Self::Null | Self::CString(_) | Self::Address(_) | Self::Code(_) => Type::Pointer,
            _ => Type::Object,
        }
    }

    /// What a slot of this type holds before it is given a value.
    pub(crate) fn blank(ty: Type) -> Self {
        match ty {
            Type::Word => Self::Word(0),
            Type::Pointer => Self::Null,
            Type::F32 => Self::F32(0),
            Type::F64 => Self::F64(0),
            Type::Object | Type::Values => Self::Unbound,
        }
    }

    /// Whether it is a type.
    pub fn is_type(&self) -> bool {
        use Constant::{Class, Exactly, IntegerRange, Singleton, Subclass, Union};
        matches!(
            self,
            Class(_) | Singleton(_) | Union(_) | IntegerRange(..) | Subclass(_) | Exactly(_)
        )
    }
}

impl Elements {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Bytes(bytes) => bytes.len(),
            Self::Constants(constants) => constants.len(),
        }
    }

    pub(crate) fn constants(&self) -> &[ConstId] {
        match self {
            Self::Constants(constants) => constants,
            _ => &[],
        }
    }
}
