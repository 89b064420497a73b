//! Classes and their hierarchy.

use super::{Translator, constants::as_class, go_to, instances::InitKeywords, slots::SlotInfo};
use crate::syntax::{Class, Form, Name, Position};
use indexmap::IndexMap;
use milkwood::{Builtin, ClassId, ConstId, Module, Problem, SlotId, Type};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The prelude's names for built-in classes that Dylan calls something else.
const RENAMED: [(Builtin, &str); 3] = [
    (Builtin::Vector, "<simple-object-vector>"),
    (Builtin::String, "<byte-string>"),
    (Builtin::IntegerRange, "<limited-integer>"),
];

#[derive(Clone, Default)]
pub struct Classes {
    pub all: IndexMap<ClassId, ClassInfo>,
    /// Each class with all that inherit from it.
    pub descendants: FxHashMap<ClassId, Vec<ClassId>>,
    /// The class of each `define class`, by the index of its form.
    pub of_form: FxHashMap<usize, ClassId>,
    pub element_types: FxHashMap<SlotId, Type>,
    pub init_keywords: InitKeywords,
    /// Limited collection classes, by superclass and options.
    pub limited: FxHashMap<(ClassId, Vec<(Name, ConstId)>), ClassId>,
    /// One vector for each list of dimensions, so that equal options give one type.
    pub dimensions: IndexMap<Vec<i64>, ConstId>,
}

#[derive(Clone)]
pub struct ClassInfo {
    pub at: Position,
    /// The index of the form that defines it.
    pub form: usize,
    pub name: Name,
    pub is_instantiable: bool,
    pub slots: Vec<Rc<SlotInfo>>,
}

fn builtin_called(name: &str) -> Option<Builtin> {
    let name_of = |builtin: Builtin| {
        RENAMED.iter().find(|entry| entry.0 == builtin).map_or(builtin.name(), |entry| entry.1)
    };
    Builtin::ALL.iter().copied().find(|&builtin| name_of(builtin) == name)
}

pub fn rename_builtins(m: &mut Module) {
    for (builtin, name) in RENAMED {
        m.rename_class(builtin.into(), name);
    }
}

impl<'a> Translator<'a> {
    /// The prelude's definition of a built-in class only names it and places it in the hierarchy.
    pub(super) fn declare_class(&mut self, m: &mut Module, class: &Class) -> ClassId {
        let builtin = builtin_called(&class.name).filter(|_| self.in_prelude());
        let id = builtin.map(ClassId::from).unwrap_or_else(|| {
            go_to(m, class.at);
            let name = m.fresh_name(&class.name);
            m.class(&name, &[])
        });
        if class.is_abstract {
            m.make_abstract(id);
        }
        if class.is_sealed {
            m.seal_class(id);
        }
        let is_instantiable = builtin.is_none() && !class.is_abstract;
        let (at, form, name) = (class.at, self.form, class.name.clone());
        self.classes
            .all
            .insert(id, ClassInfo { at, form, name, is_instantiable, slots: Vec::new() });
        self.classes.of_form.insert(self.form, id);
        id
    }

    fn class_forms(&self) -> Vec<(usize, ClassId, &'a Class)> {
        let classes = self.new_forms().into_iter().filter_map(|(index, form)| match form {
            Form::Class(class) => Some((index, self.classes.of_form[&index], class)),
            _ => None,
        });
        classes.collect()
    }

    /// Gives every class its superclasses, and then its slots.
    pub(super) fn lay_out_classes(&mut self, m: &mut Module) {
        let classes = self.class_forms();
        for &(form, id, class) in &classes {
            self.form = form;
            self.set_superclasses(m, id, class);
        }
        for &(_, id, _) in &classes {
            match m.precedence_of(id) {
                Ok(ancestors) => ancestors.into_iter().for_each(|ancestor| {
                    self.classes.descendants.entry(ancestor).or_default().push(id);
                }),
                Err(diagnostic) => return self.diagnostics.push(diagnostic),
            }
        }
        for (form, id, class) in classes {
            self.form = form;
            for slot in &class.slots {
                let info = self.slot_info(m, id, slot);
                self.classes.all[&id].slots.push(Rc::new(info));
            }
        }
    }

    fn set_superclasses(&mut self, m: &mut Module, id: ClassId, class: &'a Class) {
        let mut superclasses = Vec::new();
        for superclass in &class.superclasses {
            match self.constant(m, superclass).and_then(|constant| as_class(m, constant)) {
                Some(superclass) => superclasses.push(superclass),
                None => {
                    let message = "a superclass must be the name of a class that is defined";
                    self.report(m, Problem::Undefined, superclass.at, message.into());
                }
            }
        }
        if id != Builtin::Object.into() {
            m.set_superclasses(id, &superclasses);
        }
    }
}
