//! Classes and their slots. The hierarchy itself has refused cycles and conflicts.

use super::{Check, Report, Verifier, constants::can_be_object, require};
use crate::{Builtin, ClassId, FuncId, print::Global};

const MAX_SLOTS: usize = 65_536;

impl Verifier<'_> {
    pub(super) fn classes(&self, report: &mut Report) {
        for id in report.scope.ids(self.module) {
            report.note(self.module.classes[id].place, || self.class(id));
        }
    }

    pub(super) fn class_name(&self, class: ClassId) -> Global<'_> {
        Global(&self.module.classes[class].name)
    }

    fn class(&self, id: ClassId) -> Check {
        let (classes, name) = (&self.module.classes, self.class_name(id));
        let class = &classes[id];
        require!(
            !class.hidden || class.superclasses.len() == 1,
            Structure,
            "the hidden class `{name}` must have one superclass"
        );
        // Only an id of another module lets a host name such a class.
        require!(
            class.calls.is_none_or(|function| self.is_plain_closure_class(id, function)),
            Structure,
            "the class of the closures of `{name}` cannot be changed"
        );
        for &parent in &class.superclasses {
            let parent_name = self.class_name(parent);
            require!(
                !classes[parent].hidden,
                Structure,
                "the hidden class `{parent_name}` cannot be a superclass"
            );
            let is_usual = |parent| match id.builtin() {
                Some(builtin) => usual_ancestors(builtin).any(|ancestor| ancestor == parent),
                None if class.calls.is_some() => parent == Builtin::Function,
                None => parent == Builtin::Object,
            };
            require!(
                parent.builtin().is_none_or(is_usual),
                Structure,
                "`{name}` cannot inherit from the built-in class `{parent_name}`"
            );
        }
        let slots: usize = self.hierarchy.precedence(id).map(|id| classes[id].slots.len()).sum();
        require!(slots <= MAX_SLOTS, Limit, "`{name}` has more than {MAX_SLOTS} slots");
        let Some(builtin) = id.builtin() else { return Ok(()) };

        let has_elements = matches!(builtin, Builtin::Vector | Builtin::String);
        require!(
            slots == 0 && (has_elements || self.hierarchy.repeated(id).is_none()),
            Structure,
            "the built-in class `{name}` can neither add nor inherit slots"
        );
        require!(
            class.is_abstract == builtin.is_abstract(),
            Structure,
            "the built-in class `{name}` has instances, so it cannot be abstract"
        );
        if let Some(parent) = builtin.parent().map(ClassId::from) {
            require!(
                self.hierarchy.is_subclass(id, parent),
                Structure,
                "the built-in class `{name}` must still inherit from `{}`",
                self.class_name(parent)
            );
        }
        Ok(())
    }

    fn is_plain_closure_class(&self, id: ClassId, function: FuncId) -> bool {
        let class = &self.module.classes[id];
        class.superclasses == [Builtin::Function.into()]
            && (class.slots.is_empty() || self.module.functions[function].takes_self)
            && class.repeated.is_none()
            && !class.is_abstract
    }

    /// Whether code or data can make a direct instance by listing its contents.
    pub(super) fn instantiable(&self, class: ClassId) -> Check {
        let name = self.class_name(class);
        require!(!self.module.classes[class].is_abstract, Type, "`{name}` is abstract");
        require!(
            matches!(class.builtin(), None | Some(Builtin::Vector | Builtin::String)),
            Type,
            "only primitives make instances of the built-in class `{name}`"
        );
        let calls = self.module.classes[class].calls;
        calls.map_or(Ok(()), |function| can_be_object(&self.module.functions[function]))
    }
}

fn usual_ancestors(builtin: Builtin) -> impl Iterator<Item = Builtin> {
    std::iter::successors(builtin.parent(), |ancestor| ancestor.parent())
}
