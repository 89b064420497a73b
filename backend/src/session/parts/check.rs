//! How the parts of a module fit together.

use crate::{
    Constant, Error, Module, Problem,
    diagnostic::MAX_DIAGNOSTICS,
    print::Global,
    verify::{self, Extenders},
};
use std::cmp::Ordering;

impl Module {
    /// Verifies all but the bodies that are still archived.
    pub(in crate::session) fn verify_fetched(&self) -> Result<(), Error> {
        if !self.mistakes.is_empty() {
            return Err(Error::Invalid(
                self.mistakes.iter().take(MAX_DIAGNOSTICS).cloned().collect(),
            ));
        }
        let mut extenders = Extenders::default();
        for (index, part) in self.parts.iter().enumerate() {
            part.methods.iter().for_each(|it| extenders.entry(it.0).or_default().push(index));
        }
        verify::module(self, extenders)?;
        self.check_parts()
    }

    fn check_parts(&self) -> Result<(), Error> {
        if self.parts.len() < 2 {
            return Ok(());
        }
        let mut mistakes = Vec::new();
        for (id, class) in self.classes.iter().filter(|(_, class)| class.calls.is_none()) {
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
