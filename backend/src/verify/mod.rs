//! Checks a module before anything relies on it.

mod shape;

pub(crate) use shape::{Further, Shape, Yields};
