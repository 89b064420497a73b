//! A relocatable object under construction, and the forms that it can be written in.

mod assembly;
pub(super) mod dwarf;
mod elf;
mod relocation;

pub(super) use relocation::Kind;

use crate::Architecture;
use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(super) struct Object {
    architecture: Architecture,
    sections: IndexMap<Section, Contents, FxBuildHasher>,
    labels: PrimaryMap<Label, LabelData>,
    globals: FxHashMap<String, Label>,
    /// For the assembly form: the instructions of each function.
    pub listings: FxHashMap<Label, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Section {
    Text,
    Constants,
    /// Constant once it has been relocated.
    Addresses,
    Data,
    Zeros,
    Frames,
    Debug(&'static str),
}

#[derive(Default)]
struct Contents {
    bytes: Vec<u8>,
    /// Only [`Section::Zeros`] has more than its bytes.
    size: u64,
    alignment: u64,
    relocations: Vec<Relocation>,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub section: Section,
    pub offset: u64,
}

/// A place that relocations can name, here or in another object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Label(u32);
entity_impl!(Label);

struct LabelData {
    name: String,
    scope: Scope,
    place: Option<Place>,
    size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// The symbol table leaves it out.
    Private,
    Local,
    /// Global within one executable or library.
    Hidden,
    Global,
}

struct Relocation {
    offset: u64,
    kind: Kind,
    label: Label,
    addend: i64,
}

impl Section {
    fn name(self) -> &'static str {
        match self {
            Self::Text => ".text",
            Self::Constants => ".rodata",
            Self::Addresses => ".data.rel.ro",
            Self::Data => ".data",
            Self::Zeros => ".bss",
            Self::Frames => ".eh_frame",
            Self::Debug(name) => name,
        }
    }
}

impl Place {
    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

impl Object {
    pub fn new(architecture: Architecture) -> Self {
        let (sections, labels, globals, listings) = Default::default();
        Self { architecture, sections, labels, globals, listings }
    }

    /// Appends `bytes`, and then as many zeros as make up `size`.
    pub fn append(&mut self, section: Section, alignment: u64, bytes: &[u8], size: u64) -> Place {
        let contents = self.sections.entry(section).or_default();
        let offset = contents.size.next_multiple_of(alignment);
        contents.alignment = contents.alignment.max(alignment);
        contents.size = offset + size.max(bytes.len() as u64);
        if section != Section::Zeros {
            contents.bytes.resize(offset as usize, 0);
            contents.bytes.extend(bytes);
            contents.bytes.resize(contents.size as usize, 0);
        }
        Place { section, offset }
    }

    /// The linker takes all labels with one name and a global scope to be the same.
    pub fn declare(&mut self, name: &str, scope: Scope) -> Label {
        let mut add =
            || self.labels.push(LabelData { name: name.into(), scope, place: None, size: 0 });
        match scope {
            Scope::Private | Scope::Local => add(),
            Scope::Hidden | Scope::Global => *self.globals.entry(name.into()).or_insert_with(add),
        }
    }

    pub fn define(&mut self, label: Label, place: Place, size: u64) {
        let data = &mut self.labels[label];
        (data.place, data.size) = (Some(place), size);
    }

    /// A new label for a place that has no size.
    pub fn mark(&mut self, name: &str, scope: Scope, place: Place) -> Label {
        let label = self.declare(name, scope);
        self.define(label, place, 0);
        label
    }

    pub fn relocate(&mut self, at: Place, kind: Kind, label: Label, addend: i64) {
        let relocations = &mut self.sections[&at.section].relocations;
        relocations.push(Relocation { offset: at.offset, kind, label, addend });
    }
}
