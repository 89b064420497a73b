//! What a part does to the definitions of earlier ones.

use super::Reader;
use crate::{
    Problem,
    ir::{Definition, Linkage},
    text::{
        Outcome, Refusal,
        spelling::Global,
        syntax::{Item, ItemKind},
    },
};

impl<'t> Reader<'_, 't> {
    /// The C function that `item` declares again, as each part may.
    pub(super) fn earlier_extern(&self, item: &Item) -> Option<Definition> {
        let definition = *self.module.names.get(&*item.name.text)?;
        let (Definition::Function(id), ItemKind::Function(_)) = (definition, &item.kind) else {
            return None;
        };
        let are_extern = [item.modifiers.linkage, self.module.functions[id].linkage];
        (are_extern == [Linkage::Extern; 2] && self.module.is_earlier(id)).then_some(definition)
    }

    /// The steps that need every signature and body.
    pub(super) fn amend(
        &mut self,
        item: &'t Item<'t>,
        definition: Option<Definition>,
    ) -> Outcome<()> {
        self.module.here = self.place(&item.origin, None);
        let (name, mistakes) = (&item.name, self.module.mistakes.len());
        match (&item.kind, definition) {
            (_, Some(Definition::Function(id))) if item.modifiers.redefines => {
                self.module.redefine(self.function(name, "a function")?, id);
            }
            (_, Some(Definition::Function(id))) if item.modifiers.is_open => {
                self.module.make_open(id);
            }
            (ItemKind::Variable { ty, initial }, None) => {
                let variable = self.variable(name)?;
                let (Some(initial), true) = (initial, *ty == self.module.variables[variable].ty)
                else {
                    let message = format!("`{}` needs a value of its old type", Global(&name.text));
                    return name.at.refuse(Problem::Type, message);
                };
                let value = self.constant(initial, Some(*ty))?;
                self.module.redefine_variable(variable, value);
            }
            (ItemKind::Methods(methods), _) => {
                let generic =
                    self.lookup(name, "a generic function", |definition| match definition {
                        Definition::Generic(generic) => Some(generic),
                        _ => None,
                    })?;
                for method in methods {
                    self.module.add_method(generic, self.function(method, "a function")?);
                }
            }
            (ItemKind::Initialiser, _) => {
                self.module.add_initialiser(self.function(name, "a function")?);
            }
            _ => {}
        }
        self.refuse_mistakes(item, mistakes)
    }

    pub(super) fn begin_part(&mut self, item: &'t Item<'t>) -> Outcome<()> {
        self.module.here = self.place(&item.origin, None);
        let mistakes = self.module.mistakes.len();
        self.module.begin_part(&item.name.text);
        self.refuse_mistakes(item, mistakes)
    }

    /// Turns the first mistake that the module has kept since it had `count` into a refusal.
    fn refuse_mistakes(&mut self, item: &Item, count: usize) -> Outcome<()> {
        let Some(mistake) = self.module.mistakes.drain(count..).next() else { return Ok(()) };
        Err(Refusal { problem: mistake.problem, at: item.name.at, message: mistake.message })
    }
}
