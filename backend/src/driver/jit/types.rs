//! The Rust types that calls into and out of the JIT can pass.

use super::Shared;
use crate::{Error, Narrow, Parameter, Signature, Type};
use std::sync::Arc;

/// The JIT and the module that a call goes to.
#[derive(Clone)]
pub struct Home {
    pub(super) shared: Arc<Shared>,
    pub(super) module: u32,
}

/// How a type crosses a call. Hosts cannot name this trait, so they cannot implement it.
pub trait Crossing: Sized {
    type Raw: Copy;
    fn parameter() -> Option<Parameter>;
    fn to_raw(&self, home: &Home) -> Result<Self::Raw, Error>;
    fn from_raw(raw: Self::Raw, home: &Home) -> Self;
}

/// The type of an argument or a result.
///
/// | In the module | In Rust |
/// | --- | --- |
/// | `word` | `isize`, `usize`, and on a 64-bit machine `i64` and `u64` |
/// | `i8` to `u32`, `f32`, `f64` | The same |
/// | `pointer` | `*const T`, `*mut T` |
/// | `object` | [`Handle`](crate::Handle) |
/// | No result | `()` |
pub trait JitType: Crossing {}
impl<T: Crossing> JitType for T {}

macro_rules! raw_types {
    ($([$($generic:ident)?] $rust:ty => $parameter:expr;)*) => {$(
        impl$(<$generic>)? Crossing for $rust {
            type Raw = Self;
            fn parameter() -> Option<Parameter> {
                $parameter.map(Parameter::from)
            }
            fn to_raw(&self, _: &Home) -> Result<Self, Error> {
                Ok(*self)
            }
            fn from_raw(raw: Self, _: &Home) -> Self {
                raw
            }
        }
    )*};
}

raw_types! {
    [] () => None::<Type>;
    [] isize => Some(Type::Word);
    [] usize => Some(Type::Word);
    [] i8 => Some(Narrow::I8);
    [] u8 => Some(Narrow::U8);
    [] i16 => Some(Narrow::I16);
    [] u16 => Some(Narrow::U16);
    [] i32 => Some(Narrow::I32);
    [] u32 => Some(Narrow::U32);
    [] f32 => Some(Type::F32);
    [] f64 => Some(Type::F64);
    [T] *const T => Some(Type::Pointer);
    [T] *mut T => Some(Type::Pointer);
}

#[cfg(target_pointer_width = "64")]
raw_types! {
    [] i64 => Some(Type::Word);
    [] u64 => Some(Type::Word);
}

/// What a function type says. Hosts cannot name this trait.
pub trait Described {
    fn signature() -> Signature;
}

/// A type such as `fn(isize, Handle) -> f64`, with up to twelve parameters of [`JitType`]s.
pub trait JitSignature: Described {}
impl<F: Described> JitSignature for F {}

/// Where a function is. Hosts cannot name this trait.
pub trait Located {
    fn parts(self) -> (usize, Signature);
}

/// A pointer such as `extern "C" fn(isize) -> f64`, over any [`JitType`] but [`Handle`](crate::Handle).
pub trait HostFunction: Located {}
impl<F: Located> HostFunction for F {}
