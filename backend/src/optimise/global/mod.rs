//! Transformations of the whole program.

pub(super) mod alarms;
pub(super) mod dead_arguments;
pub(super) mod method_guards;
pub(super) mod one_thread;
pub(super) mod reachability;
