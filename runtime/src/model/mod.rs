//! The object model, for either word size.

mod builtin;
mod hierarchy;
mod keywords;
mod layout;
mod methods;
mod types;
pub mod word;

pub use builtin::{Builtin, Field, field};
pub use hierarchy::{linearise, slot_owners};
pub use keywords::{KeywordError, KeywordList, allowed_keywords, check_keywords, keyword_value};
pub use layout::{Layout, Representation};
pub use methods::{
    Arity, Incongruence, Specialiser, check_congruence, may_overlap, same_specialisers,
    specialisers_within,
};
pub use types::{
    MethodOrder, TypeView, Types, always_precedes, is_instance, is_subtype, order_methods,
};
pub use word::WordSize;
