//! Declaring classes and slots.

use crate::{
    Builtin, ClassId, ConstId, Diagnostic, Module, Problem, Representation, SlotId,
    ir::{Class, Definition, Id, Slot},
};

/// Classes.
impl Module {
    /// Declares a class. With no `superclasses` it inherits from [`Builtin::Object`].
    pub fn class(&mut self, name: &str, superclasses: &[ClassId]) -> ClassId {
        let name = self.claim(name, Definition::Class(self.ir.classes.next_key()));
        let superclasses = if self.owns_all(superclasses) { superclasses } else { &[] };
        self.ir.classes.push(Class::new(name, superclasses, self.here))
    }

    /// Replaces the superclasses of a class. A built-in class may get ones that have no slots,
    /// as long as it still inherits from its usual parent.
    pub fn set_superclasses(&mut self, class: ClassId, superclasses: &[ClassId]) {
        if self.may_change(class) && self.owns_all(superclasses) {
            self.replace_superclasses(class, superclasses);
        }
    }

    /// Gives a class, usually a built-in one, another name.
    pub fn rename_class(&mut self, class: ClassId, name: &str) {
        if !self.may_change(class) {
            return;
        }
        if self.ir.classes[class].calls.is_some() {
            // It shares the name of its function.
            self.mistake(Problem::Structure, "a class of closures cannot be renamed");
        } else {
            self.ir.names.shift_remove(&self.ir.classes[class].name);
            self.ir.classes[class].name = self.claim(name, Definition::Class(class));
        }
    }

    /// Forbids direct instances.
    pub fn make_abstract(&mut self, class: ClassId) {
        if self.may_change(class) {
            self.ir.classes[class].is_abstract = true;
        }
    }

    /// Forbids making direct subclasses at run time.
    pub fn seal_class(&mut self, class: ClassId) {
        if self.may_change(class) {
            self.ir.classes[class].sealed = true;
        }
    }

    /// Adds a slot. All of a class's slots must exist before code makes an instance.
    pub fn slot(&mut self, class: ClassId, name: &str, representation: Representation) -> SlotId {
        let slot = self.add_slot(class, name, representation, false);
        self.ir.classes[self.ir.slots[slot].owner].slots.push(slot);
        slot
    }

    /// Adds the slot that holds any number of elements. A class has or inherits at most one.
    pub fn repeated_slot(&mut self, class: ClassId, name: &str, element: Representation) -> SlotId {
        let slot = self.add_slot(class, name, element, true);
        if self.ir.classes[self.ir.slots[slot].owner].repeated.replace(slot).is_some() {
            self.mistake(Problem::Duplicate, format!("`{name}` is a second repeated slot"));
        }
        slot
    }

    /// The fixed slots of a class, inherited ones included, in storage order.
    pub fn slots_of(&self, class: ClassId) -> Vec<SlotId> {
        self.ir.slots_of(class)
    }

    /// The precedence list of a class, itself first, or why it has none.
    pub fn precedence_of(&self, class: ClassId) -> Result<Vec<ClassId>, Diagnostic> {
        if !class.is_in(self) {
            return Err(self.diagnostic(Problem::Undefined, self.here, ClassId::FOREIGN));
        }
        self.ir.precedence_of(class)
    }

    /// Whether every instance of `narrow` belongs to `wide`, by the rule that orders methods.
    ///
    /// `None` if either is no type, has a class without a precedence list, or is the singleton of a
    /// class, a function or an instance, which may still change.
    ///
    /// ```
    /// use milkwood::{Builtin, Constant, Module};
    ///
    /// let mut module = Module::new();
    /// let digit = module.constant(Constant::IntegerRange(Some(0), Some(9)));
    /// let integer = module.class_type(Builtin::Integer);
    /// assert_eq!(module.is_subtype(digit, integer), Some(true));
    /// assert_eq!(module.is_subtype(integer, digit), Some(false));
    /// assert_eq!(module.is_subtype(milkwood::ConstId::FALSE, integer), None);
    /// ```
    pub fn is_subtype(&self, narrow: ConstId, wide: ConstId) -> Option<bool> {
        self.ir.is_subtype(narrow, wide)
    }

    fn add_slot(
        &mut self,
        owner: ClassId,
        name: &str,
        representation: Representation,
        repeated: bool,
    ) -> SlotId {
        let owner = if self.may_change(owner) { owner } else { Builtin::Object.into() };
        let name = self.claim(name, Definition::Slot(self.ir.slots.next_key()));
        self.ir.slots.push(Slot { name, owner, representation, repeated })
    }
}

#[test]
fn a_module_answers_as_its_hierarchy_does_while_superclasses_change() {
    let mut module = Module::new();
    let classes: Vec<_> = (0..6).map(|n| module.class(&format!("<c{n}>"), &[])).collect();
    for (n, &class) in classes.iter().enumerate() {
        module.slot(class, &format!("s{n}"), Representation::Object);
    }
    let mut consistent = 0;
    for choice in (0..500_u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20) {
        for (n, &class) in classes.iter().enumerate() {
            let parents = (0..n).rev().filter(|earlier| choice >> (6 * n + earlier) & 1 == 1);
            module.set_superclasses(class, &Vec::from_iter(parents.map(|it| classes[it])));
        }
        let Ok(hierarchy) = crate::ir::Hierarchy::new(&module) else { continue };
        consistent += 1;
        for &class in &classes {
            let mut precedence = module.precedence_of(class).unwrap();
            let mut ancestors = module.superclasses_first([class], |_| false).unwrap();
            precedence.sort_unstable();
            ancestors.sort_unstable();
            assert_eq!(precedence, ancestors);
            assert_eq!(module.slots_of(class), Vec::from_iter(hierarchy.slots(&module, class)));
        }
    }
    assert!(consistent > 100);
}
