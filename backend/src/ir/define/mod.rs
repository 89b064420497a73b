//! How a host adds definitions to a module: here their names and places, below each kind.

mod classes;
mod data;
mod functions;

use super::{
    ClassId, Constant, Definition, Elements, FileId, Module, Place, PlaceData, SourceFile,
    display_name,
};
use crate::Problem;
use cranelift_entity::PrimaryMap;
use milkwood_primitives::{Descriptor, Table};
use milkwood_runtime::model::{Builtin, Representation};
use std::sync::Arc;

impl Default for Module {
    fn default() -> Self {
        Self::new()
    }
}

/// Names and places.
impl Module {
    /// A module with the built-in classes and the standard primitives.
    pub fn new() -> Self {
        let mut module = Self {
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
            startup: Default::default(),
            parts: Vec::new(),
            shelves: Vec::new(),
            cells: Default::default(),
            open: None,
            here: Place::UNKNOWN,
            mistakes: Vec::new(),
            suffixes: Default::default(),
        };
        for &builtin in Builtin::ALL {
            let class = module.class(builtin.name(), &[]);
            let data = &mut module.classes[class];
            data.superclasses = builtin.parent().into_iter().map(ClassId::from).collect();
            data.is_abstract = builtin.is_abstract();
            data.hidden = builtin.is_hidden();
            data.sealed = builtin != Builtin::Object;
        }
        module.repeated_slot(Builtin::Vector.into(), "<vector>.element", Representation::Object);
        module.repeated_slot(Builtin::String.into(), "<string>.byte", Representation::U8);
        let empty = module.add_object(None, Builtin::Vector.into(), Vec::new(), Elements::None);
        // In the order of `ConstId`'s constants.
        use Constant::{Boolean, Unbound, Undefined};
        let known = [Boolean(false), Boolean(true), Unbound, Constant::Object(empty), Undefined];
        module.constants.extend(known);
        module
    }

    /// Makes a primitive of the host's own available by its name.
    pub fn register_primitive(&mut self, descriptor: Descriptor) {
        if let Err(error) = self.primitives.register(descriptor) {
            self.mistake(Problem::Duplicate, error.to_string());
        }
    }

    /// The primitives that this module can name.
    pub fn primitives(&self) -> &Table {
        &self.primitives
    }

    /// `stem`, with a suffix such as `#2` if it is taken. Programs do not show the suffix.
    pub fn fresh_name(&mut self, stem: &str) -> String {
        let mut name = stem.to_owned();
        while self.names.contains_key(name.as_str()) {
            let suffix = self.suffixes.entry(stem.into()).or_insert(1);
            *suffix += 1;
            name = format!("{stem}#{suffix}");
        }
        name
    }

    /// A source file, with its text if diagnostics should quote it.
    pub fn file(&mut self, name: &str, text: Option<&str>) -> FileId {
        self.files.push(SourceFile { name: name.into(), text: text.map(Into::into), is_ir: false })
    }

    /// A line and a column of `file`, both counted from 1.
    pub fn place(&mut self, file: FileId, line: u32, column: u32) -> Place {
        if !self.owns(file) {
            return Place::UNKNOWN;
        }
        self.intern_place(PlaceData { file, line, column, function: None, caller: Place::UNKNOWN })
    }

    /// Sets the place of the definitions that follow.
    pub fn at(&mut self, place: Place) {
        if self.owns(place) {
            self.here = place;
        }
    }

    /// Frees `name` if the built-in class of ephemerons has it. Programs that are older than that
    /// class may have a definition of their own by its name.
    pub(crate) fn make_way_for(&mut self, name: &str) {
        let class = Builtin::Ephemeron;
        if display_name(name) == class.name()
            && self.names.get(name) == Some(&Definition::Class(class.into()))
        {
            let other = self.fresh_name(class.name());
            self.rename_class(class.into(), &other);
        }
    }

    fn claim(&mut self, name: &str, definition: Definition) -> Arc<str> {
        self.make_way_for(name);
        let name: Arc<str> = name.into();
        if self.names.contains_key(&name) {
            self.mistake(Problem::Duplicate, format!("`{name}` is defined twice"));
        } else {
            self.names.insert(name.clone(), definition);
        }
        name
    }
}
