//! Low IR to low IR, in the order in which the lowering runs them.
//!
//! | Pass | Runs | Because |
//! | --- | --- | --- |
//! | `indices` | On each function, at `-O2` | Templates have been expanded, so all arithmetic shows |
//! | `allocations` | Next | An allocation is still one instruction |
//! | `context` | On all bodies | The wrappers of the exports depend on it |
//! | `bases` | Last | No call or address may be added after it |

pub(crate) mod allocations;
pub(crate) mod bases;
pub(crate) mod context;
pub(crate) mod indices;
