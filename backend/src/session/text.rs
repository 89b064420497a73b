//! A module as text, with the bodies of all its parts.

use crate::{Module, print::Printer, verify};
use std::fmt::{self, Display, Formatter};

/// The text form, which [`Module::parse`] reads back. A module that has ids of another one cannot
/// be written, so it gives only comments that say so.
impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let module = self.with_all_bodies();
        match verify::owns_its_ids(&module, &verify::Scope::default()) {
            Ok(()) => Printer::new(&module).fmt(f),
            Err(error) => error.to_string().lines().try_for_each(|line| writeln!(f, "; {line}")),
        }
    }
}
