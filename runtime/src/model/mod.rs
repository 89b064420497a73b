//! The object model, for either word size.

mod builtin;
mod hierarchy;
mod layout;
mod types;
pub mod word;

pub use builtin::{Builtin, Field, field};
pub use hierarchy::{linearise, slot_owners};
pub use layout::{Layout, Representation};
pub use types::{
    MethodOrder, TypeView, Types, always_precedes, is_instance, is_subtype, order_methods,
    same_specialisers,
};
pub use word::WordSize;
