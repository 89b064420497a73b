//! What is done with the types of the final code.

pub(super) mod cold;
pub(super) mod hints;
pub(super) mod hoist;
mod packing;
pub(super) mod remarks;
