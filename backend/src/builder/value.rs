//! The values that a host passes around.

use super::FrameId;
use crate::{ConstId, Type, ir::Local};

/// A constant, a parameter or a result. A closure that uses a value of an enclosing function
/// captures it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) Source);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Local(FrameId, Local, Type),
    Constant(ConstId),
    Word(i64),
    Integer(i64),
    F32(u32),
    F64(u64),
    /// Made by code that never runs.
    Never(Type),
}

impl Value {
    /// `#f`.
    pub const FALSE: Self = Self(Source::Constant(ConstId::FALSE));
    /// `#t`.
    pub const TRUE: Self = Self(Source::Constant(ConstId::TRUE));
    /// The marker of a slot, variable or keyword parameter that has no value.
    pub const UNBOUND: Self = Self(Source::Constant(ConstId::UNBOUND));
    pub(super) const NEVER: Self = Self(Source::Never(Type::Object));

    /// A raw word.
    pub const fn word(n: i64) -> Self {
        Self(Source::Word(n))
    }

    /// A tagged integer.
    pub const fn integer(n: i64) -> Self {
        Self(Source::Integer(n))
    }

    /// A raw single float.
    pub const fn f32(x: f32) -> Self {
        Self(Source::F32(x.to_bits()))
    }

    /// A raw double float.
    pub const fn f64(x: f64) -> Self {
        Self(Source::F64(x.to_bits()))
    }

    /// The constant that this value was made from, if any.
    pub fn as_constant(self) -> Option<ConstId> {
        match self.0 {
            Source::Constant(constant) => Some(constant),
            _ => None,
        }
    }
}

impl From<ConstId> for Value {
    fn from(constant: ConstId) -> Self {
        Self(Source::Constant(constant))
    }
}

/// What an arm, a loop or a body hands on: nothing, one [`Value`], or an array of them.
pub trait Merge: Copy {
    /// The values, in order.
    fn values(&self) -> &[Value];
    /// The same shape, with the value at each position taken from `value`.
    fn from_fn(value: impl FnMut(usize) -> Value) -> Self;
}

impl Merge for () {
    fn values(&self) -> &[Value] {
        &[]
    }

    fn from_fn(_: impl FnMut(usize) -> Value) {}
}

impl Merge for Value {
    fn values(&self) -> &[Value] {
        std::slice::from_ref(self)
    }

    fn from_fn(mut value: impl FnMut(usize) -> Value) -> Self {
        value(0)
    }
}

impl<const N: usize> Merge for [Value; N] {
    fn values(&self) -> &[Value] {
        self
    }

    fn from_fn(value: impl FnMut(usize) -> Value) -> Self {
        std::array::from_fn(value)
    }
}
