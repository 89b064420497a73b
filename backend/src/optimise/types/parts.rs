//! Inference within a part, or a unit of a running program.
//!
//! Other parts can call all its function objects, and put anything anywhere. But they call its
//! functions directly only through copies of their own. So what is learnt of parameters and results
//! holds, and all else stays unknown.

use super::{Analysis, Key};
use crate::optimise::program::Program;

impl Key {
    /// Whether only the calls of this module decide it.
    pub(super) fn is_private(self) -> bool {
        use Key::*;
        matches!(self, Parameter(..) | Results(_) | SharedArgument(..) | SharedResults(_))
    }
}

impl Analysis<'_> {
    pub(super) fn start_part(&mut self, program: &Program) {
        for function in program.functions() {
            if program.is_address_taken(function) {
                let parameters = self.module.functions[function].parameter_types();
                let arguments: Vec<_> = parameters.map(|ty| self.outside(ty)).collect();
                self.facts.entered.insert(function);
                self.call(function, &arguments);
            }
        }
    }
}
