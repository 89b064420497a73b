//! Low IR to low IR.

pub(crate) mod bases;
pub(crate) mod context;
