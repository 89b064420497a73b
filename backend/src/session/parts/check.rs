//! How the parts of a module fit together.

use crate::{
    Constant, Error, Module, Problem, WordSize,
    diagnostic::MAX_DIAGNOSTICS,
    ir::{Counts, Hierarchy},
    print::Global,
    verify::{self, Extenders, Scope},
};
use std::{cmp::Ordering, mem};

impl Module {
    /// Verifies all but the bodies that are still archived.
    pub(in crate::session) fn verify_fetched(&self) -> Result<(), Error> {
        let scope = Scope { extenders: self.extenders(0), ..Scope::default() };
        self.verify_scope(&scope, &mut Hierarchy::default())
    }

    /// Verifies the one part that has begun since the checkpoint, given that the others have
    /// passed. Unless it has changed their definitions, that takes time in proportion to its size.
    pub(crate) fn verify_entry(&mut self, word: WordSize) -> Result<(), Error> {
        let _span = tracing::info_span!("verify").entered();
        let mut scope = self.additions();
        let last = self.parts.len() - 1;
        if self.parts_added() != 1 {
            self.mistake(Problem::Unsupported, "an entry is one part, and cannot begin another");
        }
        let mut hierarchy = mem::take(&mut self.hierarchy);
        if self.before_changes().is_some() {
            let start = Counts { functions: scope.start.functions, ..Counts::default() };
            scope = Scope { start, extenders: self.extenders(0), ..Scope::default() };
            hierarchy = Hierarchy::default();
        } else {
            scope.assigned.extend(self.parts[last].assignments.keys());
            scope.extenders = self.extenders(last);
        }
        let outcome = self.verify_scope(&scope, &mut hierarchy);
        self.hierarchy = hierarchy;
        outcome?;
        verify::fits_target(self, &scope, word)?;

        let changed = match self.before_changes() {
            _ if last > 0 && self.has_new_error_function() => Some(0),
            Some(before) => {
                (0..last).find(|&it| before.hash_definitions(it) != self.hash_definitions(it))
            }
            None => None,
        };
        changed.map_or(Ok(()), |part| Err(self.changed_part(part)))
    }

    pub(super) fn changed_part(&self, index: usize) -> Error {
        let part = &self.parts[index];
        let message =
            format!("the definitions of the part `{}` have changed since it ended", part.name);
        self.diagnostic(Problem::Structure, part.place, message).into()
    }

    /// The methods that the parts from `first` on give the generic functions of earlier ones.
    fn extenders(&self, first: usize) -> Extenders {
        let mut extenders = Extenders::default();
        for (part, index) in self.parts[first..].iter().zip(first..) {
            part.methods.iter().for_each(|it| extenders.entry(it.0).or_default().push(index));
        }
        extenders
    }

    fn verify_scope(&self, scope: &Scope, hierarchy: &mut Hierarchy) -> Result<(), Error> {
        if !self.mistakes.is_empty() {
            return Err(Error::Invalid(
                self.mistakes.iter().take(MAX_DIAGNOSTICS).cloned().collect(),
            ));
        }
        verify::module(self, scope, hierarchy)?;
        self.check_parts(scope)
    }

    fn check_parts(&self, scope: &Scope) -> Result<(), Error> {
        if self.parts.len() < 2 {
            return Ok(());
        }
        let mut mistakes = Vec::new();
        let classes = scope.ids(self).map(|id| (id, &self.classes[id]));
        for (id, class) in classes.filter(|(_, class)| class.calls.is_none()) {
            for &parent in &class.superclasses {
                let reason = match self.part_of(parent).cmp(&self.part_of(id)) {
                    Ordering::Less if self.classes[parent].sealed => "is sealed in an earlier",
                    Ordering::Greater => "belongs to a later",
                    _ => continue,
                };
                let [name, parent] = [&class.name, &self.classes[parent].name].map(|it| Global(it));
                let message =
                    format!("`{name}` cannot inherit from `{parent}`, which {reason} part");
                mistakes.push(self.diagnostic(Problem::Structure, class.place, message));
            }
        }
        if let Some(&Constant::Function(function)) = self.error_function.map(|id| &self[id])
            && self.part_of(function) != 0
        {
            let message = "the error function must be in the first part";
            mistakes.push(self.diagnostic(
                Problem::Structure,
                self.functions[function].place,
                message,
            ));
        }
        mistakes.truncate(MAX_DIAGNOSTICS);
        if mistakes.is_empty() { Ok(()) } else { Err(Error::Invalid(mistakes)) }
    }
}
