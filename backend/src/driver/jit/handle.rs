//! Objects that Rust holds between calls.

use super::types::{Crossing, Home};
use crate::{Error, Parameter, Type, WordSize};
use milkwood_runtime::{
    Root,
    model::word::{FALSE, INTEGER_TAG, TAG_BITS, TAG_MASK, TRUE},
};
use std::{fmt, ptr::NonNull, sync::Arc};

/// An object, kept alive for as long as the handle or a clone of it lasts. Handles are equal if
/// their objects are identical.
///
/// An object on the heap can be passed only to the module that it came from, and to the other
/// [parts](crate::Module::begin_part) of that.
#[derive(Clone)]
pub struct Handle {
    /// Objects never move.
    word: usize,
    root: Option<Arc<OwnedRoot>>,
}

struct OwnedRoot {
    raw: NonNull<usize>,
    home: Home,
}

// SAFETY: any thread may release a root.
unsafe impl Send for OwnedRoot {}
// SAFETY: nothing else uses the pointer.
unsafe impl Sync for OwnedRoot {}

impl Handle {
    /// `#f`.
    pub const FALSE: Self = Self { word: FALSE as usize, root: None };
    /// `#t`.
    pub const TRUE: Self = Self { word: TRUE as usize, root: None };

    /// A tagged integer, if `n` fits one.
    pub fn integer(n: i64) -> Option<Self> {
        let range = WordSize::NATIVE.min_integer()..=WordSize::NATIVE.max_integer();
        let word = (n as usize) << TAG_BITS | INTEGER_TAG as usize;
        range.contains(&n).then_some(Self { word, root: None })
    }

    /// Its value, if it is a tagged integer.
    pub fn as_integer(&self) -> Option<i64> {
        let is_integer = self.word as u64 & TAG_MASK == INTEGER_TAG;
        is_integer.then_some((self.word as isize >> TAG_BITS) as i64)
    }
}

impl Crossing for Handle {
    type Raw = usize;

    fn parameter() -> Option<Parameter> {
        Some(Type::Object.into())
    }

    fn to_raw(&self, to: &Home) -> Result<usize, Error> {
        let is_foreign =
            |from: &Home| !Arc::ptr_eq(&from.shared, &to.shared) || from.module != to.module;
        if self.root.as_ref().is_some_and(|root| is_foreign(&root.home)) {
            return Err(Error::Mismatch("the object belongs to another module".into()));
        }
        Ok(self.word)
    }

    fn from_raw(word: usize, home: &Home) -> Self {
        let is_address = word as u64 & WordSize::NATIVE.pointer_mask() == 0;
        let root = is_address.then(|| {
            // SAFETY: a call has just returned the object, which nothing can have freed since.
            let raw = unsafe { home.shared.mutator.root(word) }.into_raw();
            Arc::new(OwnedRoot { raw, home: home.clone() })
        });
        Self { word, root }
    }
}

impl Drop for OwnedRoot {
    fn drop(&mut self) {
        // SAFETY: the root came from this mutator, and is released only here.
        drop(unsafe { Root::from_raw(&self.home.shared.mutator, self.raw) });
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        self.word == other.word
    }
}

impl Eq for Handle {}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_integer(), self.word as u64) {
            (Some(n), _) => write!(f, "{n}"),
            (_, FALSE) => f.write_str("#f"),
            (_, TRUE) => f.write_str("#t"),
            (_, word) => write!(f, "object {word:#x}"),
        }
    }
}
