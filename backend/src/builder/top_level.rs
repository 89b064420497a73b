//! The names that a host's program can use before it defines them, and define again.

use super::{Builder, Callee, Module, Value};
use crate::{ConstId, Constant, VarId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

#[derive(Clone, Default)]
pub(super) struct TopLevel {
    by_name: FxHashMap<Arc<str>, VarId>,
    /// Those that have lost their names too.
    pub variables: FxHashSet<VarId>,
    /// Whether the tiers will see what the variables hold, so that code need not guess.
    pub is_watched: bool,
}

impl TopLevel {
    /// Returns what `name` meant before.
    pub fn rebind(&mut self, name: Arc<str>, meaning: Option<VarId>) -> Option<VarId> {
        match meaning {
            Some(variable) => self.by_name.insert(name, variable),
            None => self.by_name.remove(&name),
        }
    }
}

/// Top-level variables. Their names are apart from those of the module's definitions.
impl Module {
    /// The top-level variable called `name`, which has no value until something defines or writes
    /// it. Code can [read](Builder::read) it before then, and a later [entry](crate::Session) can
    /// define it again: all code sees the new value at once. A call of what was read is direct for
    /// as long as the variable keeps a function of the same part, or a generic function.
    ///
    /// Programs do not show a suffix such as `#2`, so a host with several namespaces can use one
    /// for each.
    pub fn top_level(&mut self, name: &str) -> VarId {
        self.find_top_level(name).unwrap_or_else(|| {
            let unique = self.fresh_name(crate::ir::display_name(name));
            let variable = self.variable(&unique, ConstId::UNBOUND);
            self.rebind_top_level(name, Some(variable));
            self.top_level.variables.insert(variable);
            variable
        })
    }

    /// The [top-level variable](Self::top_level) called `name`, if anything has mentioned it.
    pub fn find_top_level(&self, name: &str) -> Option<VarId> {
        self.top_level.by_name.get(name).copied()
    }

    /// Gives a [top-level variable](Self::top_level) a value, from the start of the current part.
    pub fn define_top_level(&mut self, name: &str, value: ConstId) -> VarId {
        let variable = self.top_level(name);
        self.redefine_variable(variable, value);
        variable
    }

    /// Makes a variable a [thread variable](Self::thread_variable), and returns whether it is one.
    /// It is too late for one that an earlier part has mentioned.
    pub fn make_per_thread(&mut self, variable: VarId) -> bool {
        if self.owns(variable) && !self.is_earlier(variable) {
            self.variables[variable].is_per_thread = true;
        }
        self.variables.get(variable).is_some_and(|it| it.is_per_thread)
    }

    pub(crate) fn watch_top_level(&mut self) {
        self.top_level.is_watched = true;
    }

    /// Frees `name` for a new [top-level variable](Self::top_level). Earlier code keeps the old one.
    pub fn forget_top_level(&mut self, name: &str) {
        self.rebind_top_level(name, None);
    }
}

impl Builder<'_> {
    pub(super) fn note_read(&mut self, variable: VarId, value: Value) {
        let TopLevel { variables, is_watched, .. } = &self.top_level;
        if *is_watched || !variables.contains(&variable) || !self.is_reachable() {
            return;
        }
        let latest = self.module.variables[variable].initial;
        let is_worth_a_guard = match self[latest] {
            // One of an earlier part would have to be compiled again to be called directly.
            Constant::Function(function) => !self.is_earlier(function),
            Constant::Generic(_) => true,
            _ => false,
        };
        if is_worth_a_guard {
            self.likely.insert(value, latest);
        }
    }

    /// If `callee` has a likely value, builds `call` for that and for any other.
    pub(super) fn call_likely(
        &mut self,
        callee: Callee,
        call: impl Fn(&mut Self, Callee) -> Value,
    ) -> Option<Value> {
        let (function, callee): (_, fn(Value) -> Callee) = match callee {
            Callee::Direct(_) => return None,
            Callee::Object(function) => (function, Callee::Object),
            Callee::Apply(function) => (function, Callee::Apply),
        };
        // So that `call` does not guess again.
        let likely = self.likely.remove(&function)?;
        let result = self.guess(function, likely, |b, function| call(b, callee(function)));
        self.likely.insert(function, likely);
        Some(result)
    }
}
