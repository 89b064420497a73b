//! Gives each section and global symbol of some objects an offset in one image.
//!
//! ```text
//! | data, zeros | code | constants, unwinding tables | addresses and stubs |
//!  writable      ^ a page boundary, after which all is readable and executable
//! ```
//!
//! Constants share the code's pages, so a small image takes two.

use super::{
    input::{Location, Object, Section},
    refusal,
    relocate::{self, Machine},
};
use crate::{Architecture, Error};
use indexmap::IndexMap;
use object::{
    LittleEndian as LE, elf,
    read::elf::{SectionHeader, Sym},
};
use rustc_hash::FxBuildHasher;

/// More than any address space has room for, and far from overflowing.
const MOST_BYTES: u64 = 1 << 48;

pub(super) struct Layout<'a> {
    pub machine: &'static Machine,
    pub objects: Vec<Object<'a>>,
    globals: IndexMap<&'a str, (Strength, Location), FxBuildHasher>,
    /// The offsets of the unwinding tables.
    pub frames: Vec<u64>,
    pub code_start: u64,
    pub table_start: u64,
    pub size: u64,
    pub alignment: u64,
}

/// Of two definitions of a name, the greater wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Weak,
    Common { size: u64 },
    Strong,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    Data,
    Code,
    Constants,
}

impl<'a> Layout<'a> {
    pub fn new(
        architecture: Architecture,
        inputs: &[(&'a str, &'a [u8])],
        page_size: u64,
    ) -> Result<Self, Error> {
        let machine = Machine::of(architecture)?;
        let parse = |&(name, bytes)| Object::parse(name, bytes, machine.number);
        let mut objects = inputs.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let mut layout = Self {
            machine,
            objects: Vec::new(),
            globals: IndexMap::default(),
            frames: Vec::new(),
            code_start: 0,
            table_start: 0,
            size: 0,
            alignment: 1,
        };
        layout.place(&mut objects, Segment::Data)?;
        objects.iter().try_for_each(|object| layout.place_common_symbols(object))?;
        layout.code_start = layout.reserve(0, page_size)?;
        layout.place(&mut objects, Segment::Code)?;
        layout.place(&mut objects, Segment::Constants)?;

        // Any relocation may need an entry, but the pages that stay untouched cost nothing.
        let mut entries = 1;
        for object in &objects {
            entries += object.relocations()?.iter().map(|it| it.entries.len() as u64).sum::<u64>();
            layout.define_symbols(object)?;
        }
        layout.table_start = layout.reserve(entries * relocate::MOST_ENTRY_BYTES, 16)?;
        Ok(Self { objects, ..layout })
    }

    pub fn global(&self, name: &str) -> Option<Location> {
        match self.globals.get(name) {
            Some(&(_, location)) => Some(location),
            None => {
                (name == "_GLOBAL_OFFSET_TABLE_").then_some(Location::InImage(self.table_start))
            }
        }
    }

    pub fn globals(&self) -> impl Iterator<Item = (&'a str, Location)> {
        self.globals.iter().map(|(&name, &(_, location))| (name, location))
    }

    fn reserve(&mut self, size: u64, alignment: u64) -> Result<u64, Error> {
        let alignment = alignment.max(1);
        if !alignment.is_power_of_two() || self.size.max(size).max(alignment) > MOST_BYTES {
            return Err(refusal(format!(
                "there is no room for {size} bytes aligned to {alignment}"
            )));
        }
        let offset = self.size.next_multiple_of(alignment);
        (self.size, self.alignment) = (offset + size, self.alignment.max(alignment));
        Ok(offset)
    }

    fn place(&mut self, objects: &mut [Object], segment: Segment) -> Result<(), Error> {
        for object in objects {
            for (index, section) in object.sections.enumerate() {
                if Segment::of(object, section)? != Some(segment) {
                    continue;
                }
                let offset = self.reserve(section.sh_size(LE), section.sh_addralign(LE))?;
                object.offsets[index.0] = Some(offset);
                if object.section_name(section) == b".eh_frame" {
                    self.frames.push(offset);
                    // The unwinder reads on until it finds a record of no length.
                    self.reserve(4, 1)?;
                }
            }
        }
        Ok(())
    }

    fn place_common_symbols(&mut self, object: &Object<'a>) -> Result<(), Error> {
        for symbol in object.symbols.iter().filter(|symbol| symbol.is_common(LE)) {
            let size = symbol.st_size(LE);
            let location = Location::InImage(self.reserve(size, symbol.st_value(LE))?);
            self.define(object.symbol_name(symbol), Strength::Common { size }, location)?;
        }
        Ok(())
    }

    fn define_symbols(&mut self, object: &Object<'a>) -> Result<(), Error> {
        for (index, symbol) in object.symbols.enumerate() {
            let name = || object.symbol_name(symbol);
            if symbol.st_type() == elf::STT_GNU_IFUNC {
                return Err(object.unsupported(format_args!("the indirect function `{}`", name())));
            }
            let strength = match symbol.st_bind() {
                elf::STB_LOCAL => continue,
                elf::STB_GLOBAL => Strength::Strong,
                _ => Strength::Weak,
            };
            if name().is_empty() {
                return Err(object.unsupported("a symbol whose name is not UTF-8"));
            }
            if let Some(location) = object.location(index, symbol) {
                self.define(name(), strength, location)?;
            }
        }
        Ok(())
    }

    fn define(&mut self, name: &'a str, strength: Strength, at: Location) -> Result<(), Error> {
        match self.globals.get(name).map(|&(earlier, _)| earlier) {
            Some(Strength::Strong) if strength == Strength::Strong => {
                return Err(refusal(format!("`{name}` is defined twice")));
            }
            Some(earlier) if earlier >= strength => {}
            _ => _ = self.globals.insert(name, (strength, at)),
        }
        Ok(())
    }
}

impl Segment {
    fn of(object: &Object, section: &Section) -> Result<Option<Self>, Error> {
        let has = |flag: u32| section.sh_flags(LE) & u64::from(flag) != 0;
        match (has(elf::SHF_WRITE), has(elf::SHF_EXECINSTR)) {
            _ if !has(elf::SHF_ALLOC) => Ok(None),
            _ if has(elf::SHF_TLS) => Err(object.unsupported("thread-local data")),
            (true, true) => Err(object.unsupported("code that can be written to")),
            (true, false) => Ok(Some(Self::Data)),
            (false, true) => Ok(Some(Self::Code)),
            (false, false) => Ok(Some(Self::Constants)),
        }
    }
}
