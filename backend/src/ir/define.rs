//! Adding definitions. Nothing is checked here: the builder does that for hosts.

use super::{
    Class, ClassId, ConstId, Constant, Definition, FuncId, Function, Linkage, Module, Place,
    Signature, Startup, VarId, Variable,
};
use cranelift_entity::{EntityRef, PrimaryMap};
use milkwood_primitives::Table;
use milkwood_runtime::model::Builtin;
use std::sync::Arc;

impl Module {
    /// It has not even the built-in classes.
    pub(crate) fn empty() -> Self {
        Self {
            primitives: Table::standard(),
            names: Default::default(),
            functions: PrimaryMap::new(),
            classes: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            generics: PrimaryMap::new(),
            variables: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            objects: PrimaryMap::new(),
            constants: Default::default(),
            files: PrimaryMap::new(),
            places: [None].into_iter().collect(),
            error_function: None,
            initialisers: Vec::new(),
            startup: Startup::default(),
            open: None,
            resident: None,
        }
    }

    /// `stem`, with a suffix if it is taken.
    pub(crate) fn fresh_name(&self, stem: &str) -> String {
        self.fresh_name_after(stem, &mut 1)
    }

    /// The same, with a suffix above `last`, which becomes that suffix.
    pub(crate) fn fresh_name_after(&self, stem: &str, last: &mut u64) -> String {
        if !self.names.contains_key(stem) {
            return stem.into();
        }
        let name = |suffix| format!("{stem}#{suffix}");
        // Thousands of definitions may share a stem, so the steps double while they find names.
        let mut step = 1;
        loop {
            let candidate = name(*last + step);
            if self.names.contains_key(&*candidate) {
                (*last, step) = (*last + step, (2 * step).min(1 << 16));
            } else if step > 1 {
                step = 1;
            } else {
                *last += 1;
                return candidate;
            }
        }
    }

    /// A name that is taken keeps its meaning.
    pub(crate) fn add_name(&mut self, name: &str, definition: Definition) -> Arc<str> {
        let name: Arc<str> = name.into();
        self.names.entry(name.clone()).or_insert(definition);
        name
    }

    pub(crate) fn constant(&mut self, constant: Constant) -> ConstId {
        if let Constant::Function(function) = constant
            && self.functions.is_valid(function)
        {
            self.closure_class(function);
        }
        ConstId::new(self.constants.insert_full(constant).0)
    }

    pub(crate) fn class_type(&mut self, class: impl Into<ClassId>) -> ConstId {
        self.constant(Constant::Class(class.into()))
    }

    pub(crate) fn variable(&mut self, name: &str, initial: ConstId) -> VarId {
        let name = self.add_name(name, Definition::Variable(self.variables.next_key()));
        let (ty, place) = (self[initial].ty(), Place::UNKNOWN);
        self.variables.push(Variable { name, ty, initial, is_per_thread: false, place })
    }

    pub(crate) fn add_function(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: Signature,
    ) -> FuncId {
        let name = self.add_name(name, Definition::Function(self.functions.next_key()));
        self.functions.push(Function {
            name,
            linkage,
            signature,
            class: None,
            takes_self: false,
            uses_next: false,
            never_inline: false,
            is_cold: false,
            is_outlined: false,
            is_sealed: false,
            is_opaque: false,
            body: None,
            place: Place::UNKNOWN,
        })
    }

    pub(crate) fn swap_names(&mut self, a: FuncId, b: FuncId) {
        let names = [b, a].map(|function| self.functions[function].name.clone());
        for (function, name) in [a, b].into_iter().zip(names) {
            self.names.insert(name.clone(), Definition::Function(function));
            self.functions[function].name = name;
        }
    }

    /// The hidden class of a function's closures. It shares the function's name.
    pub(crate) fn closure_class(&mut self, function: FuncId) -> ClassId {
        if let Some(class) = self.functions[function].class {
            return class;
        }
        let Function { name, place, .. } = &self.functions[function];
        let class = self.classes.push(Class {
            sealed: true,
            hidden: true,
            calls: Some(function),
            ..Class::new(name.clone(), &[Builtin::Function.into()], *place)
        });
        self.functions[function].class = Some(class);
        class
    }

    pub(crate) fn replace_superclasses(&mut self, class: ClassId, superclasses: &[ClassId]) {
        self.classes[class].superclasses = or_object(superclasses);
        if self.classes[class].precedence.get().is_some() {
            self.classes.values_mut().for_each(|class| class.precedence = Default::default());
        }
    }
}

impl Class {
    pub fn new(name: Arc<str>, superclasses: &[ClassId], place: Place) -> Self {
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
