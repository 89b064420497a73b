//! Brings what a host may write into the form that the other passes and the lowering expect.

pub(super) mod bindings;
pub(crate) mod declared_results;
pub(super) mod instructions;
pub(super) mod known_calls;
pub(super) mod masks;
