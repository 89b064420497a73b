//! Writing what a compilation yields.

pub(super) mod header;
pub(super) mod output;
