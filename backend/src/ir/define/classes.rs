//! Declaring classes and slots.

use crate::{
    Builtin, ClassId, Module, Place, Problem, Representation, SlotId,
    ir::{Class, Definition, Slot},
};
use std::sync::Arc;

/// Classes.
impl Module {
    /// Declares a class. With no `superclasses` it inherits from [`Builtin::Object`].
    pub fn class(&mut self, name: &str, superclasses: &[ClassId]) -> ClassId {
        let name = self.claim(name, Definition::Class(self.classes.next_key()));
        let superclasses = if self.owns_all(superclasses) { superclasses } else { &[] };
        self.classes.push(Class::new(name, superclasses, self.here))
    }

    /// Replaces the superclasses of a class. A built-in class may get ones that have no slots,
    /// as long as it still inherits from its usual parent.
    pub fn set_superclasses(&mut self, class: ClassId, superclasses: &[ClassId]) {
        if self.owns(class) && self.owns_all(superclasses) {
            self.classes[class].superclasses = or_object(superclasses);
            if self.classes[class].precedence.get().is_some() {
                self.classes.values_mut().for_each(|class| class.precedence = Default::default());
            }
        }
    }

    /// Gives a class, usually a built-in one, another name.
    pub fn rename_class(&mut self, class: ClassId, name: &str) {
        if !self.owns(class) {
            return;
        }
        if self.classes[class].calls.is_some() {
            // It shares the name of its function.
            self.mistake(Problem::Structure, "a class of closures cannot be renamed");
        } else {
            self.names.shift_remove(&self.classes[class].name);
            self.classes[class].name = self.claim(name, Definition::Class(class));
        }
    }

    /// Forbids direct instances.
    pub fn make_abstract(&mut self, class: ClassId) {
        if self.owns(class) {
            self.classes[class].is_abstract = true;
        }
    }

    /// Forbids making direct subclasses at run time.
    pub fn seal_class(&mut self, class: ClassId) {
        if self.owns(class) {
            self.classes[class].sealed = true;
        }
    }

    /// Adds a slot. All of a class's slots must exist before code makes an instance.
    pub fn slot(&mut self, class: ClassId, name: &str, representation: Representation) -> SlotId {
        let slot = self.add_slot(class, name, representation, false);
        self.classes[self.slots[slot].owner].slots.push(slot);
        slot
    }

    /// Adds the slot that holds any number of elements. A class has or inherits at most one.
    pub fn repeated_slot(&mut self, class: ClassId, name: &str, element: Representation) -> SlotId {
        let slot = self.add_slot(class, name, element, true);
        if self.classes[self.slots[slot].owner].repeated.replace(slot).is_some() {
            self.mistake(Problem::Duplicate, format!("`{name}` is a second repeated slot"));
        }
        slot
    }

    fn add_slot(
        &mut self,
        owner: ClassId,
        name: &str,
        representation: Representation,
        repeated: bool,
    ) -> SlotId {
        let owner = if self.owns(owner) { owner } else { Builtin::Object.into() };
        let name = self.claim(name, Definition::Slot(self.slots.next_key()));
        self.slots.push(Slot { name, owner, representation, repeated })
    }
}

impl Class {
    pub(super) fn new(name: Arc<str>, superclasses: &[ClassId], place: Place) -> Self {
        Self {
            name,
            superclasses: or_object(superclasses),
            precedence: Default::default(),
            slots: Vec::new(),
            repeated: None,
            is_abstract: false,
            sealed: false,
            hidden: false,
            calls: None,
            place,
        }
    }
}

fn or_object(superclasses: &[ClassId]) -> Vec<ClassId> {
    if superclasses.is_empty() { vec![Builtin::Object.into()] } else { superclasses.to_vec() }
}
