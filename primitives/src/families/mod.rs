//! The standard primitives, one file per family.

use crate::Descriptor;

pub(crate) fn all() -> Vec<Descriptor> {
    Vec::new()
}
