//! Calls whose types have been checked.

use super::{
    Jit,
    types::{Crossing, Described, Home, JitSignature, JitType, Located},
};
use crate::{Error, Signature, driver::emit::header::prototype};
use std::{fmt, marker::PhantomData};

/// An export of a loaded module. It keeps the JIT's code alive.
pub struct JitFunction<F> {
    address: usize,
    home: Home,
    signature: PhantomData<fn() -> F>,
}

impl Jit {
    /// The export called `name`, provided that `F` is its type.
    pub fn function<F: JitSignature>(&self, name: &str) -> Result<JitFunction<F>, Error> {
        let definition = self.definition(name)?;
        let Some(actual) = &definition.signature else {
            return Err(Error::Mismatch(format!("`{name}` is no function of a module")));
        };
        let (actual, wanted) = (prototype(name, actual), prototype(name, &F::signature()));
        if actual != wanted {
            return Err(Error::Mismatch(format!("the module has `{actual}`, not `{wanted}`")));
        }
        let home = Home { shared: self.0.clone(), module: definition.module };
        Ok(JitFunction { address: definition.address, home, signature: PhantomData })
    }
}

impl<F> Clone for JitFunction<F> {
    fn clone(&self) -> Self {
        Self { home: self.home.clone(), ..*self }
    }
}

impl<F> fmt::Debug for JitFunction<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:#x}", std::any::type_name::<F>(), self.address)
    }
}

/// Implements the traits for the given parameters, and for each shorter list.
macro_rules! arities {
    () => { arities!(@one); };
    ($first:ident: $First:ident $(, $name:ident: $Type:ident)*) => {
        arities!(@one $first: $First $(, $name: $Type)*);
        arities!($($name: $Type),*);
    };
    (@one $($name:ident: $Type:ident),*) => {
        impl<$($Type: JitType,)* R: JitType> Described for fn($($Type),*) -> R {
            fn signature() -> Signature {
                let parameters: &[Option<crate::Parameter>] = &[$($Type::parameter()),*];
                Signature::new(parameters.iter().flatten().copied(), R::parameter())
            }
        }

        impl<$($Type: Crossing<Raw = $Type>,)* R: Crossing<Raw = R>> Located
            for extern "C" fn($($Type),*) -> R
        {
            fn parts(self) -> (usize, Signature) {
                (self as usize, <fn($($Type),*) -> R>::signature())
            }
        }

        impl<$($Type: JitType,)* R: JitType> JitFunction<fn($($Type),*) -> R> {
            /// Calls it. An error that the module does not handle, such as an exhausted stack,
            /// comes back as [`Error::Unhandled`], and the JIT can be used again.
            ///
            /// # Safety
            ///
            /// With these arguments, the module must be right in its use of unchecked primitives
            /// and C functions.
            #[allow(clippy::too_many_arguments)]
            pub unsafe fn call(&self, $($name: $Type),*) -> Result<R, Error> {
                $(let $name = $name.to_raw(&self.home)?;)*
                // SAFETY: `Jit::function` checked the types, and the closure holds raw values.
                unsafe {
                    let function: unsafe extern "C" fn($($Type::Raw),*) -> R::Raw =
                        std::mem::transmute(self.address);
                    // Once the JIT is left, another thread may collect.
                    self.home.shared.enter(|| R::from_raw(function($($name),*), &self.home))
                }
            }
        }
    };
}

arities!(l: L, k: K, j: J, i: I, h: H, g: G, f: F, e: E, d: D, c: C, b: B, a: A);
