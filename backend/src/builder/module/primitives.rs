//! Why a name is no primitive.

use super::Module;
use crate::{Problem, print::spelling};
use milkwood_primitives::Unavailable;

impl Module {
    /// The complaint about a `name` that is neither a primitive nor one of the `instructions`.
    pub(crate) fn why_no_primitive(&self, name: &str, instructions: &[&str]) -> (Problem, String) {
        let shown = spelling::PrimitiveName(name);
        if let Some(reason) = Unavailable::named(name) {
            let message = format!("the primitive `{shown}` is unsupported: {reason}");
            return (Problem::Unsupported, message);
        }
        let primitives = self.primitives.iter().map(|(_, descriptor)| &*descriptor.name);
        let known = primitives.chain(instructions.iter().copied());
        let near = spelling::suggestion(name, known, |name| name);
        let kind = if instructions.is_empty() { "primitive" } else { "instruction or primitive" };
        (Problem::Undefined, format!("there is no {kind} `{shown}`{near}"))
    }
}
