//! An object as ELF.

use super::{Object, Scope, Section};
use crate::Architecture;
use cranelift_entity::EntityRef;
use object::{
    BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf, write,
};

impl Section {
    fn kind(self) -> SectionKind {
        match self {
            Self::Text => SectionKind::Text,
            Self::Constants | Self::Frames => SectionKind::ReadOnlyData,
            Self::Addresses | Self::Data => SectionKind::Data,
            Self::Zeros => SectionKind::UninitializedData,
            Self::Debug(_) => SectionKind::Debug,
        }
    }
}

impl Object {
    pub fn elf(&self) -> write::Result<Vec<u8>> {
        let (architecture, e_flags) = match self.architecture {
            Architecture::AArch64 => (object::Architecture::Aarch64, 0),
            Architecture::RiscV64 => {
                (object::Architecture::Riscv64, elf::EF_RISCV_RVC | elf::EF_RISCV_FLOAT_ABI_DOUBLE)
            }
            _ => (object::Architecture::X86_64, 0),
        };
        let mut file = write::Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
        file.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags };
        let ids = Vec::from_iter(self.sections.iter().map(|(section, contents)| {
            let id = file.add_section(Vec::new(), section.name().into(), section.kind());
            match section {
                Section::Zeros => {
                    _ = file.append_section_bss(id, contents.size, contents.alignment)
                }
                _ => file.set_section_data(id, &contents.bytes[..], contents.alignment),
            }
            id
        }));
        // Without this, a linker makes the stack executable.
        file.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);

        let id_of = |section| ids[self.sections.get_index_of(&section).expect("it has a place")];
        // For each label, a symbol and the distance from that.
        let symbols = Vec::from_iter(self.labels.values().map(|label| {
            let scope = match (label.scope, label.place) {
                (Scope::Private, Some(place)) => {
                    return (file.section_symbol(id_of(place.section)), place.offset as i64);
                }
                (Scope::Private | Scope::Local, _) => SymbolScope::Compilation,
                (Scope::Hidden, _) => SymbolScope::Linkage,
                (Scope::Global, _) => SymbolScope::Dynamic,
            };
            let (kind, section) = match label.place {
                None => (SymbolKind::Unknown, write::SymbolSection::Undefined),
                Some(place) => {
                    let kind = match place.section {
                        Section::Text if label.size == 0 => SymbolKind::Label,
                        Section::Text => SymbolKind::Text,
                        _ => SymbolKind::Data,
                    };
                    (kind, write::SymbolSection::Section(id_of(place.section)))
                }
            };
            let symbol = file.add_symbol(write::Symbol {
                name: label.name.as_bytes().into(),
                value: label.place.map_or(0, |place| place.offset),
                size: label.size,
                kind,
                scope,
                weak: false,
                section,
                flags: SymbolFlags::None,
            });
            (symbol, 0)
        }));
        for (contents, &id) in self.sections.values().zip(&ids) {
            for relocation in &contents.relocations {
                let (symbol, distance) = symbols[relocation.label.index()];
                let (offset, addend) = (relocation.offset, relocation.addend + distance);
                let flags =
                    RelocationFlags::Elf { r_type: relocation.kind.in_elf(self.architecture).0 };
                file.add_relocation(id, write::Relocation { offset, symbol, addend, flags })?;
            }
        }
        file.write()
    }
}
