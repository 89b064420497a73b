//! Fills an image: copies the sections, and applies their relocations.

mod aarch64;
mod fixup;
mod riscv64;
mod x86_64;

use super::{
    Imports,
    input::{Object, Relocations},
    layout::Layout,
    refusal,
};
use crate::{Architecture, Error};
use fixup::{Fault, Fixup, Table};
use object::{
    LittleEndian as LE, SymbolIndex, elf,
    read::elf::{Rela, Sym},
};

pub(super) const JUMP_BYTES: usize = 16;
type Jump = [u8; JUMP_BYTES];

/// Instructions of four bytes each.
fn encode(instructions: [u32; 4]) -> Jump {
    std::array::from_fn(|index| instructions[index / 4].to_le_bytes()[index % 4])
}

/// All that the linker knows of an architecture.
pub(super) struct Machine {
    /// Its number in ELF's header.
    pub number: u16,
    /// Code that jumps through the word at this distance from its start, and spoils no argument.
    pub jump: fn(i32) -> Jump,
    apply: fn(Fixup) -> Result<(), Fault>,
    /// The types of relocation that read what others have computed, and so come last.
    dependent: &'static [u32],
}

impl Machine {
    pub fn of(architecture: Architecture) -> Result<&'static Self, Error> {
        match architecture {
            Architecture::X86_64 => Ok(&x86_64::MACHINE),
            Architecture::AArch64 => Ok(&aarch64::MACHINE),
            Architecture::RiscV64 => Ok(&riscv64::MACHINE),
            Architecture::X86 | Architecture::Arm => Err(Error::NeedsLinking("32-bit code".into())),
        }
    }
}

/// What the table takes if every symbol turns out to be far away.
pub(super) fn most_table_bytes(machine: &Machine, objects: &[Object]) -> Result<u64, Error> {
    let (mut table, mut first) = (Table::new(0, machine.jump), 1);
    for object in objects {
        for entry in object.relocations()?.iter().flat_map(|it| it.entries) {
            let symbol = (first + u64::from(entry.r_sym(LE, false))) << 34;
            let (kind, addend, table) = (entry.r_type(LE, false), entry.r_addend(LE), &mut table);
            _ = (machine.apply)(Fixup { kind, symbol, addend, place: 0, bytes: &mut [], table });
        }
        first += object.symbols.len() as u64;
    }
    Ok(table.bytes.len() as u64)
}

/// Writes into `data` and `code`, which are zeros, what they must hold if the data is at the
/// address `base`. Returns how much of `code` that takes.
pub(super) fn write(
    layout: &Layout,
    imports: &Imports,
    base: u64,
    data: &mut [u8],
    code: &mut [u8],
) -> Result<usize, Error> {
    let mut image = Image { data, code, code_start: layout.code_start };
    let mut table = Table::new(base + layout.table_start, layout.machine.jump);
    for object in &layout.objects {
        for (section, offset) in object.sections.iter().zip(&object.offsets) {
            if let &Some(offset) = offset {
                let contents = object.contents(section)?;
                image.bytes_from(offset)[..contents.len()].copy_from_slice(contents);
            }
        }
        let addresses = addresses(layout, object, imports, base)?;
        let tables = object.relocations()?;
        for is_last in [false, true] {
            for &Relocations { start, size, entries } in &tables {
                let section = &mut image.bytes_from(start)[..size as usize];
                for entry in entries {
                    let (kind, offset) = (entry.r_type(LE, false), entry.r_offset(LE));
                    if layout.machine.dependent.contains(&kind) != is_last {
                        continue;
                    }
                    let symbol = addresses.get(entry.r_sym(LE, false) as usize).copied().flatten();
                    let outcome = match (symbol, section.get_mut(offset as usize..)) {
                        (Some(symbol), Some(bytes)) => {
                            let (place, addend) = (base + start + offset, entry.r_addend(LE));
                            let table = &mut table;
                            (layout.machine.apply)(Fixup {
                                kind,
                                symbol,
                                addend,
                                place,
                                bytes,
                                table,
                            })
                        }
                        _ => Err(Fault::Damaged),
                    };
                    outcome.map_err(|fault| describe(fault, object, entry))?;
                }
            }
        }
    }
    let room = image.bytes_from(layout.table_start).get_mut(..table.bytes.len());
    room.ok_or_else(|| refusal("the relocations make no sense".into()))?
        .copy_from_slice(&table.bytes);
    Ok((layout.table_start - layout.code_start) as usize + table.bytes.len())
}

struct Image<'a> {
    data: &'a mut [u8],
    code: &'a mut [u8],
    code_start: u64,
}

impl Image<'_> {
    fn bytes_from(&mut self, offset: u64) -> &mut [u8] {
        match offset.checked_sub(self.code_start) {
            Some(offset) => &mut self.code[offset as usize..],
            None => &mut self.data[offset as usize..],
        }
    }
}

/// The address of each of the object's symbols that has one.
fn addresses(
    layout: &Layout,
    object: &Object,
    imports: &Imports,
    base: u64,
) -> Result<Vec<Option<u64>>, Error> {
    let address = |(index, symbol): (SymbolIndex, &elf::Sym64<LE>)| {
        if index.0 == 0 {
            return Ok(Some(0));
        }
        if symbol.is_local() {
            return Ok(object.location(index, symbol).map(|location| location.address(base)));
        }
        let name = object.symbol_name(symbol);
        let own = layout.global(name).map(|location| location.address(base));
        match own.or_else(|| imports.get(name).copied()) {
            None if symbol.is_weak() => Ok(Some(0)),
            None if symbol.is_undefined(LE) => Err(Error::Undefined(vec![name.into()])),
            address => Ok(address),
        }
    };
    object.symbols.enumerate().map(address).collect()
}

fn describe(fault: Fault, object: &Object, entry: &elf::Rela64<LE>) -> Error {
    let symbol = object.symbols.symbol(SymbolIndex(entry.r_sym(LE, false) as usize));
    let target = match symbol.map_or("", |symbol| object.symbol_name(symbol)) {
        "" => "a local address".into(),
        name => format!("`{name}`"),
    };
    let relocation = format!("relocation of type {} for {target}", entry.r_type(LE, false));
    match fault {
        Fault::Unknown => object.unsupported(format_args!("an unsupported {relocation}")),
        Fault::OutOfReach => object.unsupported(format_args!(
            "a {relocation} that cannot reach it (was it compiled with -fPIC?)"
        )),
        Fault::Damaged => object.damaged(format_args!("a {relocation} makes no sense")),
    }
}
