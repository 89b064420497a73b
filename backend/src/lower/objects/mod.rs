//! Making objects, reaching their slots, and testing their classes.

mod allocation;
mod class_ids;
pub(super) mod class_sets;
pub(super) mod classes;
mod matching;
mod packed;
mod races;
pub(super) mod slots;
pub(super) mod type_tests;
