//! Replacing locals throughout a body.

use super::{Body, Local, Operand};
use cranelift_entity::SecondaryMap;

/// What stands for each local that has been replaced. Replacements may chain.
#[derive(Default)]
pub(crate) struct Substitution {
    replacements: SecondaryMap<Local, Option<Operand>>,
    used: bool,
}

impl Substitution {
    pub fn replace(&mut self, local: Local, with: Operand) {
        let with = self.resolve(with);
        if with != Operand::Local(local) {
            self.replacements[local] = Some(with);
            self.used = true;
        }
    }

    pub fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(next) = operand.local().and_then(|local| self.replacements[local]) {
            operand = next;
        }
        operand
    }

    pub fn update<'a>(&self, operands: impl IntoIterator<Item = &'a mut Operand>) {
        for operand in operands {
            *operand = self.resolve(*operand);
        }
    }

    pub fn apply(&self, body: &mut Body) {
        if self.used {
            self.update(body.uses_mut());
            self.update(body.tracked.iter_mut().map(|variable| &mut variable.value));
        }
    }
}
