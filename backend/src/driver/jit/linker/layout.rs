//! Gives each section and global symbol of some objects an offset in one image.
//!
//! ```text
//! | data, zeros | ... | code | constants, unwinding tables | addresses and stubs |
//!  writable            readable and executable
//! ```
//!
//! The gap is known only once both ends have their room.

use super::{
    input::{Location, Object, Section},
    memory::Extent,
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
}

/// A layout that does not yet know how far its code is from its data.
pub(super) struct Draft<'a> {
    layout: Layout<'a>,
    pub data: Extent,
    pub code: Extent,
    /// The object and the index of each section whose offset is from the start of the code.
    code_sections: Vec<(usize, usize)>,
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

impl<'a> Draft<'a> {
    pub fn new(architecture: Architecture, inputs: &[(&'a str, &'a [u8])]) -> Result<Self, Error> {
        let machine = Machine::of(architecture)?;
        let parse = |&(name, bytes)| Object::parse(name, bytes, machine.number);
        let mut objects = inputs.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let layout = Layout {
            machine,
            objects: Vec::new(),
            globals: IndexMap::default(),
            frames: Vec::new(),
            code_start: 0,
            table_start: 0,
        };
        let empty = Extent { size: 0, alignment: 1 };
        let mut draft = Self { layout, data: empty, code: empty, code_sections: Vec::new() };
        for segment in [Segment::Data, Segment::Code, Segment::Constants] {
            draft.place(&mut objects, segment)?;
        }
        objects.iter().try_for_each(|object| draft.place_common_symbols(object))?;
        let table_size = relocate::most_table_bytes(machine, &objects)?;
        draft.layout.table_start = reserve(&mut draft.code, table_size, 8)?;
        draft.layout.objects = objects;
        Ok(draft)
    }

    /// `code_start` is the offset of the code, which is past the data.
    pub fn finish(self, code_start: u64) -> Result<Layout<'a>, Error> {
        let mut layout = Layout { code_start, ..self.layout };
        let mut objects = std::mem::take(&mut layout.objects);
        for (object, section) in self.code_sections {
            objects[object].offsets[section].iter_mut().for_each(|offset| *offset += code_start);
        }
        layout.frames.iter_mut().for_each(|offset| *offset += code_start);
        layout.table_start += code_start;
        objects.iter().try_for_each(|object| layout.define_symbols(object))?;
        Ok(Layout { objects, ..layout })
    }

    fn place(&mut self, objects: &mut [Object], segment: Segment) -> Result<(), Error> {
        let extent = if segment == Segment::Data { &mut self.data } else { &mut self.code };
        for (number, object) in objects.iter_mut().enumerate() {
            for (index, section) in object.sections.enumerate() {
                if Segment::of(object, section)? != Some(segment) {
                    continue;
                }
                let offset = reserve(extent, section.sh_size(LE), section.sh_addralign(LE))?;
                object.offsets[index.0] = Some(offset);
                self.code_sections.extend((segment != Segment::Data).then_some((number, index.0)));
                if object.has_frames(section) {
                    self.layout.frames.push(offset);
                    // The unwinder reads on until it finds a record of no length.
                    reserve(extent, 4, 1)?;
                }
            }
        }
        Ok(())
    }

    fn place_common_symbols(&mut self, object: &Object<'a>) -> Result<(), Error> {
        for symbol in object.symbols.iter().filter(|symbol| symbol.is_common(LE)) {
            let size = symbol.st_size(LE);
            let location = Location::InImage(reserve(&mut self.data, size, symbol.st_value(LE))?);
            self.layout.define(object.symbol_name(symbol), Strength::Common { size }, location)?;
        }
        Ok(())
    }
}

/// Adds to `extent`, and returns the offset of the addition.
fn reserve(extent: &mut Extent, size: u64, alignment: u64) -> Result<u64, Error> {
    let (end, alignment) = (extent.size as u64, alignment.max(1));
    if !alignment.is_power_of_two() || end.max(size).max(alignment) > MOST_BYTES {
        return Err(refusal(format!("there is no room for {size} bytes aligned to {alignment}")));
    }
    let offset = end.next_multiple_of(alignment);
    extent.size = (offset + size) as usize;
    extent.alignment = extent.alignment.max(alignment as usize);
    Ok(offset)
}

impl<'a> Layout<'a> {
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
            // Some assemblers make these writable.
            _ if object.has_frames(section) => Ok(Some(Self::Constants)),
            (true, true) => Err(object.unsupported("code that can be written to")),
            (true, false) => Ok(Some(Self::Data)),
            (false, true) => Ok(Some(Self::Code)),
            (false, false) => Ok(Some(Self::Constants)),
        }
    }
}
