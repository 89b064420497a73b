//! A whole program gets only those functions of the prelude that it can reach by name, as a
//! linker takes members from an archive. A prelude that is compiled alone has them all.

use super::{Translator, globals::named_function};
use crate::syntax::{Form, Name};
use milkwood::Module;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// The prelude's functions and methods that have no bodies yet, as the indices of their forms.
#[derive(Clone, Default)]
pub struct Library {
    unused: FxHashMap<Name, Vec<usize>>,
    wanted: VecDeque<usize>,
}

impl Library {
    /// Notes that something names the prelude's `name`.
    pub fn want(&mut self, name: &str) {
        self.wanted.extend(self.unused.remove(name).into_iter().flatten());
    }
}

impl<'a> Translator<'a> {
    /// The name of the function that a form defines or extends, if it waits until that is used.
    pub(super) fn library_name(&self, index: usize) -> Option<&'a Name> {
        match self.forms.at(index) {
            _ if index >= self.prelude_length || self.has_parts => None,
            Form::Method(name, _) => Some(name),
            form => named_function(form).map(|(name, _)| name),
        }
    }

    pub(super) fn index_library(&mut self) {
        for index in self.first_form..self.prelude_length {
            if let Some(name) = self.library_name(index) {
                self.library.unused.entry(name.clone()).or_default().push(index);
            }
        }
    }

    /// Defines what is wanted, and what that wants in turn. Returns whether there was anything.
    pub(super) fn define_wanted(&mut self, m: &mut Module) -> bool {
        let is_any = !self.library.wanted.is_empty();
        while let Some(index) = self.library.wanted.pop_front() {
            self.define_form(m, index);
        }
        is_any
    }
}
