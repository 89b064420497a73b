//! Writing what a compilation yields.

pub(crate) mod header;
pub(super) mod output;
