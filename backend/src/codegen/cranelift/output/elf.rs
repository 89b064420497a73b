//! An object as ELF. It is laid out here, as the `object` crate's writers spend longer on the
//! names of a small unit than the linker does on all of it.

use super::{Contents, LabelData, Object, Scope, Section};
use crate::Architecture;
use cranelift_entity::EntityRef;
use object::{
    I64, LittleEndian as LE, Pod, U16, U32, U64,
    elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64},
    pod::{bytes_of, bytes_of_slice},
};

impl Section {
    fn flags(self) -> u32 {
        match self {
            Self::Text => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            Self::Constants | Self::Frames => elf::SHF_ALLOC,
            Self::Addresses | Self::Data | Self::Zeros => elf::SHF_ALLOC | elf::SHF_WRITE,
            Self::Debug(_) => 0,
        }
    }
}

/// The file so far. Sections and symbols share one table of names.
struct File {
    bytes: Vec<u8>,
    headers: Vec<SectionHeader64<LE>>,
    symbols: Vec<Sym64<LE>>,
    names: Vec<u8>,
}

impl Object {
    /// The object's own sections come first, and each has a symbol with its index.
    pub fn elf(&self) -> Vec<u8> {
        let mut file = File::new();
        for (&section, Contents { bytes, size, alignment, .. }) in &self.sections {
            let kind = if section == Section::Zeros { elf::SHT_NOBITS } else { elf::SHT_PROGBITS };
            let st_shndx = U16::new(LE, file.headers.len() as u16);
            file.symbols.push(Sym64 { st_info: elf::STT_SECTION, st_shndx, ..Sym64::default() });
            let header = file.add_section(&[section.name()], kind, bytes, *alignment);
            header.sh_flags.set(LE, section.flags().into());
            header.sh_size.set(LE, *size);
        }
        // Without this, a linker makes the stack executable.
        file.add_section(&[".note.GNU-stack"], elf::SHT_PROGBITS, &[], 1);

        // For each label, a symbol and the distance from that.
        let (mut targets, mut first_global) = (vec![(0, 0); self.labels.len()], 0);
        for is_global in [false, true] {
            first_global = file.symbols.len() as u32;
            for (label, target) in self.labels.values().zip(&mut targets) {
                if matches!(label.scope, Scope::Hidden | Scope::Global) == is_global {
                    *target = self.add_label(label, &mut file);
                }
            }
        }
        let (symbols, symbol_table) =
            (std::mem::take(&mut file.symbols), file.headers.len() as u32);
        file.add_table(&[".symtab"], elf::SHT_SYMTAB, &symbols, [symbol_table + 1, first_global]);
        let name_table = file.headers.len();
        file.add_section(&[".strtab"], elf::SHT_STRTAB, &[], 1);

        for ((section, contents), index) in self.sections.iter().zip(1..) {
            let entries = Vec::from_iter(contents.relocations.iter().map(|relocation| {
                let (symbol, distance) = targets[relocation.label.index()];
                let (kind, _) = relocation.kind.in_elf(self.architecture);
                Rela64 {
                    r_offset: U64::new(LE, relocation.offset),
                    r_info: Rela64::r_info(LE, false, symbol, kind),
                    r_addend: I64::new(LE, relocation.addend + distance),
                }
            }));
            if !entries.is_empty() {
                let name = [".rela", section.name()];
                let header = file.add_table(&name, elf::SHT_RELA, &entries, [symbol_table, index]);
                header.sh_flags.set(LE, elf::SHF_INFO_LINK.into());
            }
        }
        file.finish(self.architecture, name_table)
    }

    fn add_label(&self, label: &LabelData, file: &mut File) -> (u32, i64) {
        let (section, offset) = label.place.map_or((0, 0), |place| {
            (self.sections.get_index_of(&place.section).expect("it has a place") + 1, place.offset)
        });
        let (binding, st_other) = match label.scope {
            Scope::Private if section != 0 => return (section as u32, offset as i64),
            Scope::Private | Scope::Local => (elf::STB_LOCAL, elf::STV_DEFAULT),
            Scope::Hidden => (elf::STB_GLOBAL, elf::STV_HIDDEN),
            Scope::Global => (elf::STB_GLOBAL, elf::STV_DEFAULT),
        };
        let kind = match label.place.map(|place| place.section) {
            Some(Section::Text) if label.size != 0 => elf::STT_FUNC,
            Some(Section::Text) | None => elf::STT_NOTYPE,
            Some(_) => elf::STT_OBJECT,
        };
        let symbol = Sym64 {
            st_name: file.add_name(&[&label.name]),
            st_info: binding << 4 | kind,
            st_other,
            st_shndx: U16::new(LE, section as u16),
            st_value: U64::new(LE, offset),
            st_size: U64::new(LE, label.size),
        };
        file.symbols.push(symbol);
        (file.symbols.len() as u32 - 1, 0)
    }
}

impl File {
    fn new() -> Self {
        let (bytes, symbols) = (vec![0; size_of::<FileHeader64<LE>>()], vec![Sym64::default()]);
        Self { bytes, headers: vec![zeroed()], symbols, names: vec![0] }
    }

    fn add_name(&mut self, parts: &[&str]) -> U32<LE> {
        let start = U32::new(LE, self.names.len() as u32);
        parts.iter().for_each(|part| self.names.extend_from_slice(part.as_bytes()));
        self.names.push(0);
        start
    }

    fn append(&mut self, bytes: &[u8]) -> U64<LE> {
        let start = self.bytes.len().next_multiple_of(8);
        self.bytes.resize(start, 0);
        self.bytes.extend_from_slice(bytes);
        U64::new(LE, start as u64)
    }

    fn add_section(
        &mut self,
        name: &[&str],
        kind: u32,
        bytes: &[u8],
        alignment: u64,
    ) -> &mut SectionHeader64<LE> {
        let header = SectionHeader64 {
            sh_name: self.add_name(name),
            sh_type: U32::new(LE, kind),
            sh_offset: self.append(bytes),
            sh_size: U64::new(LE, bytes.len() as u64),
            sh_addralign: U64::new(LE, alignment),
            ..zeroed()
        };
        self.headers.push_mut(header)
    }

    fn add_table<T: Pod>(
        &mut self,
        name: &[&str],
        kind: u32,
        entries: &[T],
        [link, info]: [u32; 2],
    ) -> &mut SectionHeader64<LE> {
        let header = self.add_section(name, kind, bytes_of_slice(entries), 8);
        (header.sh_link, header.sh_info) = (U32::new(LE, link), U32::new(LE, info));
        header.sh_entsize.set(LE, size_of::<T>() as u64);
        header
    }

    fn finish(mut self, architecture: Architecture, name_table: usize) -> Vec<u8> {
        let (names, mut headers) =
            (std::mem::take(&mut self.names), std::mem::take(&mut self.headers));
        headers[name_table].sh_offset = self.append(&names);
        headers[name_table].sh_size.set(LE, names.len() as u64);
        let (machine, flags) = match architecture {
            Architecture::AArch64 => (elf::EM_AARCH64, 0),
            Architecture::RiscV64 => {
                (elf::EM_RISCV, elf::EF_RISCV_RVC | elf::EF_RISCV_FLOAT_ABI_DOUBLE)
            }
            _ => (elf::EM_X86_64, 0),
        };
        let half = |n: usize| U16::new(LE, n as u16);
        let header = FileHeader64 {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                ..zeroed::<FileHeader64<LE>>().e_ident
            },
            e_type: U16::new(LE, elf::ET_REL),
            e_machine: U16::new(LE, machine),
            e_version: U32::new(LE, elf::EV_CURRENT.into()),
            e_shoff: self.append(bytes_of_slice(&headers)),
            e_flags: U32::new(LE, flags),
            e_ehsize: half(size_of::<FileHeader64<LE>>()),
            e_shentsize: half(size_of::<SectionHeader64<LE>>()),
            e_shnum: half(headers.len()),
            e_shstrndx: half(name_table),
            ..zeroed()
        };
        self.bytes[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
        self.bytes
    }
}

/// A header, which has at most 64 bytes.
fn zeroed<T: Pod>() -> T {
    *object::pod::from_bytes(bytes_of(&[0_u64; 8])).expect("it is large and aligned enough").0
}
