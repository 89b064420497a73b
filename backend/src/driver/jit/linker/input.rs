//! One input of the linker: a 64-bit, little-endian, relocatable ELF object.

use super::refusal;
use crate::Error;
use object::{
    LittleEndian as LE, SectionIndex, SymbolIndex, elf,
    read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable},
};
use std::{fmt::Display, mem::offset_of};

type Header = elf::FileHeader64<LE>;
pub(super) type Section = elf::SectionHeader64<LE>;
pub(super) type Symbol = elf::Sym64<LE>;

/// Where a symbol is.
#[derive(Clone, Copy)]
pub(super) enum Location {
    InImage(u64),
    Absolute(u64),
}

impl Location {
    pub fn address(self, base: u64) -> u64 {
        match self {
            Self::InImage(offset) => base.wrapping_add(offset),
            Self::Absolute(address) => address,
        }
    }
}

/// Those of one section.
pub(super) struct Relocations<'a> {
    /// The section's offset in the image.
    pub start: u64,
    pub size: u64,
    pub entries: &'a [elf::Rela64<LE>],
}

pub(super) struct Object<'a> {
    name: &'a str,
    bytes: &'a [u8],
    header: &'a Header,
    pub sections: SectionTable<'a, Header>,
    pub symbols: SymbolTable<'a, Header>,
    /// The offset in the image of each section that is loaded.
    pub offsets: Vec<Option<u64>>,
}

impl<'a> Object<'a> {
    pub fn parse(name: &'a str, bytes: &'a [u8], machine: u16) -> Result<Self, Error> {
        let is_usable = |header: &&Header| {
            header.is_little_endian()
                && (header.e_type(LE), header.e_machine(LE)) == (elf::ET_REL, machine)
        };
        let Some(header) = Header::parse(bytes).ok().filter(is_usable) else {
            return Err(refusal(format!("{name} is no object for this machine")));
        };
        let damaged = |error| refusal(format!("{name}: {error}"));
        let sections = header.sections(LE, bytes).map_err(damaged)?;
        let symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB).map_err(damaged)?;
        Ok(Self { name, bytes, header, sections, symbols, offsets: vec![None; sections.len()] })
    }

    pub fn damaged(&self, how: impl Display) -> Error {
        refusal(format!("{}: {how}", self.name))
    }

    /// It has something that only a full linker deals with.
    pub fn unsupported(&self, what: impl Display) -> Error {
        Error::NeedsLinking(format!("{}, which has {what}", self.name))
    }

    pub fn contents(&self, section: &Section) -> Result<&'a [u8], Error> {
        section.data(LE, self.bytes).map_err(|error| self.damaged(error))
    }

    /// Whether it is an unwinding table.
    pub fn has_frames(&self, section: &Section) -> bool {
        self.sections.section_name(LE, section).is_ok_and(|name| name == b".eh_frame")
    }

    pub fn symbol_name(&self, symbol: &Symbol) -> &'a str {
        let name = self.symbols.symbol_name(LE, symbol).unwrap_or_default();
        str::from_utf8(name).unwrap_or_default()
    }

    /// Nothing for a symbol that is undefined, common, or in a section that is not loaded.
    pub fn location(&self, index: SymbolIndex, symbol: &Symbol) -> Option<Location> {
        if symbol.is_absolute(LE) {
            return Some(Location::Absolute(symbol.st_value(LE)));
        }
        let section = self.symbols.symbol_section(LE, symbol, index).ok()??;
        let start = (*self.offsets.get(section.0)?)?;
        Some(Location::InImage(start.wrapping_add(symbol.st_value(LE))))
    }

    /// Those of the sections that are loaded.
    pub fn relocations(&self) -> Result<Vec<Relocations<'a>>, Error> {
        let mut tables = Vec::new();
        for table in self.sections.iter() {
            if ![elf::SHT_RELA, elf::SHT_REL, elf::SHT_CREL].contains(&table.sh_type(LE)) {
                continue;
            }
            let index = SectionIndex(table.sh_info(LE) as usize);
            let section = self.sections.section(index).map_err(|error| self.damaged(error))?;
            let Some(start) = self.offsets[index.0] else { continue };
            let size = section.sh_size(LE);
            match table.rela(LE, self.bytes).map_err(|error| self.damaged(error))? {
                Some((entries, _)) => tables.push(Relocations { start, size, entries }),
                None => return Err(self.unsupported("relocations in another form than RELA")),
            }
        }
        Ok(tables)
    }

    pub fn functions(&self) -> impl Iterator<Item = (&'a str, Location, u64)> {
        let functions = self.symbols.enumerate().filter(|(_, it)| it.st_type() == elf::STT_FUNC);
        functions.filter_map(|(index, symbol)| {
            Some((self.symbol_name(symbol), self.location(index, symbol)?, symbol.st_size(LE)))
        })
    }

    /// A copy whose sections say where they are. A debugger relocates the DWARF from that.
    pub fn with_addresses(&self, base: u64) -> Vec<u8> {
        let mut copy = self.bytes.to_vec();
        let headers = copy[self.header.e_shoff(LE) as usize..].chunks_mut(size_of::<Section>());
        for (header, offset) in headers.zip(&self.offsets) {
            if let Some(offset) = offset {
                let field = &mut header[offset_of!(Section, sh_addr)..][..8];
                field.copy_from_slice(&(base + offset).to_le_bytes());
            }
        }
        copy
    }
}
