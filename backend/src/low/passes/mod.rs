//! Low IR to low IR, in the order in which the lowering runs them.
//!
//! | Pass | Runs | Because |
//! | --- | --- | --- |
//! | `polls` | On each optimised function | Each poll still ends the block that it was put in |
//! | `indices` | On each function that LLVM is to optimise | Templates have been expanded, so all arithmetic shows |
//! | `branches` | On each other optimised function | Blocks that it joins can share an allocation |
//! | `allocations` | Next | An allocation is still one instruction |
//! | `context` | On all bodies | The wrappers of the exports depend on it |
//! | `bases` | Last | No call or address may be added to a body after it |
//! | `bridges` | In the driver, if both generators have a share | Only then is it known which calls cross |

pub(crate) mod allocations;
pub(crate) mod bases;
pub(crate) mod branches;
pub(crate) mod bridges;
pub(crate) mod context;
pub(crate) mod indices;
pub(crate) mod polls;
