//! The table of primitives: its declarations, its reference page and the code that it yields.
//! The oracle covers what the scalar ones compute, and `tests/files/primitives` the others.

mod behaviour;
mod folding;
mod host;
mod reference;
mod snapshots;
mod table;
mod widths;
