//! Transformations of one body that need no inference.

pub(super) mod dead_code;
pub(super) mod multiple_values;
pub(super) mod scalar_replacement;
pub(crate) mod simplify_cfg;
mod sinking;
pub(super) mod tail_recursion;
pub(super) mod tries;
pub(super) mod versions;
