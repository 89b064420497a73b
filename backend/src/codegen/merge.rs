//! Joins the ELF objects of a module's units into one, as `ld -r` would. An object needs no tools.

use indexmap::IndexMap;
use object::{
    Endianness, elf,
    read::elf::{Crel, FileHeader, SectionHeader, Sym},
    write::elf as out,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::error::Error;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The sections of one name, end to end.
#[derive(Default)]
struct Section {
    kind: u32,
    flags: u64,
    alignment: u64,
    size: u64,
    bytes: Vec<u8>,
    /// The section that it describes, for ARM's unwinding tables.
    link: Option<usize>,
    /// Their symbols are indices into `Merged::symbols`.
    relocations: Vec<out::Rel>,
}

struct Symbol<'a> {
    name: &'a [u8],
    section: Option<usize>,
    entry: out::Sym,
}

#[derive(Default)]
struct Merged<'a> {
    sections: IndexMap<&'a [u8], Section, FxBuildHasher>,
    symbols: Vec<Symbol<'a>>,
    globals: FxHashMap<&'a [u8], usize>,
    has_addends: bool,
}

/// The `internal` symbols were global only so that the units could refer to each other.
pub(crate) fn merge<'a>(
    objects: &[&'a [u8]],
    internal: impl Iterator<Item = &'a [u8]>,
) -> Outcome<Vec<u8>> {
    match object::FileKind::parse(objects[0])? {
        object::FileKind::Elf32 => merge_as::<elf::FileHeader32<Endianness>>(objects, internal),
        _ => merge_as::<elf::FileHeader64<Endianness>>(objects, internal),
    }
}

fn merge_as<'a, Elf: FileHeader<Endian = Endianness>>(
    objects: &[&'a [u8]],
    internal: impl Iterator<Item = &'a [u8]>,
) -> Outcome<Vec<u8>> {
    let mut merged = Merged::default();
    objects.iter().try_for_each(|object| merged.add::<Elf>(object))?;
    for &index in internal.filter_map(|name| merged.globals.get(name)) {
        let entry = &mut merged.symbols[index].entry;
        (entry.st_info, entry.st_other) = (entry.st_info & 0xf, entry.st_other & !3);
    }
    merged.write(Elf::parse(objects[0])?)
}

impl<'a> Merged<'a> {
    fn add<Elf: FileHeader<Endian = Endianness>>(&mut self, data: &'a [u8]) -> Outcome<()> {
        let header = Elf::parse(data)?;
        let endian = header.endian()?;
        let sections = header.sections(endian, data)?;
        // The merged section and the offset in it of each section that has contents.
        let mut places = vec![None; sections.len()];
        for (index, section) in sections.enumerate() {
            let name = sections.section_name(endian, section)?;
            let is_loaded = section.sh_flags(endian).into() & u64::from(elf::SHF_ALLOC) != 0;
            places[index.0] = match section.sh_type(endian) {
                elf::SHT_NULL | elf::SHT_SYMTAB | elf::SHT_SYMTAB_SHNDX | elf::SHT_STRTAB => None,
                elf::SHT_REL | elf::SHT_RELA => None,
                elf::SHT_GROUP => return Err("a unit has a section group".into()),
                // Notes and attributes are the same in every unit.
                _ if !is_loaded && self.sections.contains_key(name) => None,
                _ => Some(self.add_section(name, section, endian, data)?),
            };
        }

        let table = sections.symbols(endian, data, elf::SHT_SYMTAB)?;
        let mut symbols = Vec::with_capacity(table.len());
        for (index, symbol) in table.enumerate() {
            let place = table.symbol_section(endian, symbol, index)?.and_then(|it| places[it.0]);
            let entry = out::Sym {
                name: None,
                section: None,
                // A section's symbol now stands for a place within a larger one.
                st_info: if symbol.st_type() == elf::STT_SECTION { 0 } else { symbol.st_info() },
                st_other: symbol.st_other(),
                st_shndx: symbol.st_shndx(endian),
                st_value: symbol.st_value(endian).into() + place.map_or(0, |(_, offset)| offset),
                st_size: symbol.st_size(endian).into(),
            };
            let (name, section) = (table.symbol_name(endian, symbol)?, place.map(|it| it.0));
            let is_kept = place.is_some() || !symbol.is_local();
            symbols.push(is_kept.then(|| self.add_symbol(Symbol { name, section, entry })));
        }

        for (index, section) in sections.enumerate() {
            let place_of = |index: u32| places.get(index as usize).copied().flatten();
            if let Some((own, _)) = places[index.0] {
                self.sections[own].link = place_of(section.sh_link(endian)).map(|it| it.0);
            }
            let relocations: Vec<_> = if let Some((all, _)) = section.rela(endian, data)? {
                self.has_addends = true;
                all.iter().map(|it| Crel::from_rela(it, endian, false)).collect()
            } else if let Some((all, _)) = section.rel(endian, data)? {
                all.iter().map(|it| Crel::from_rel(it, endian)).collect()
            } else {
                continue;
            };
            let (target, offset) = place_of(section.sh_info(endian)).ok_or("a stray relocation")?;
            self.sections[target].relocations.extend(relocations.into_iter().map(|it| out::Rel {
                r_offset: it.r_offset + offset,
                r_sym: symbols[it.r_sym as usize].map_or(u32::MAX, |index| index as u32),
                r_type: it.r_type,
                r_addend: it.r_addend,
            }));
        }
        Ok(())
    }

    fn add_section(
        &mut self,
        name: &'a [u8],
        header: &impl SectionHeader<Endian = Endianness>,
        endian: Endianness,
        data: &[u8],
    ) -> Outcome<(usize, u64)> {
        let entry = self.sections.entry(name);
        let (index, section) = (entry.index(), entry.or_default());
        let alignment = header.sh_addralign(endian).into().max(1);
        let offset = section.size.next_multiple_of(alignment);
        section.kind = header.sh_type(endian);
        // A linker can follow a merged constant only from the symbol of its section.
        section.flags |=
            header.sh_flags(endian).into() & !u64::from(elf::SHF_MERGE | elf::SHF_STRINGS);
        section.alignment = section.alignment.max(alignment);
        section.size = offset + header.sh_size(endian).into();
        if section.kind != elf::SHT_NOBITS {
            section.bytes.resize(offset as usize, 0);
            section.bytes.extend(header.data(endian, data)?);
        }
        Ok((index, offset))
    }

    fn add_symbol(&mut self, symbol: Symbol<'a>) -> usize {
        let next = self.symbols.len();
        let index = match symbol.is_local() {
            true => next,
            false => *self.globals.entry(symbol.name).or_insert(next),
        };
        if index == next {
            self.symbols.push(symbol);
        } else if symbol.section.is_some() {
            self.symbols[index] = symbol;
        }
        index
    }

    fn write(&self, like: &impl FileHeader<Endian = Endianness>) -> Outcome<Vec<u8>> {
        let (endian, rela) = (like.endian()?, self.has_addends);
        let prefix: &[u8] = if rela { b".rela" } else { b".rel" };
        let relocated = self.sections.iter().enumerate();
        let relocated = relocated.filter(|(_, (_, section))| !section.relocations.is_empty());
        let relocated: Vec<_> = relocated
            .map(|(index, (name, section))| (index, [prefix, name].concat(), &section.relocations))
            .collect();
        let mut order: Vec<_> = (0..self.symbols.len()).collect();
        order.sort_by_key(|&index| !self.symbols[index].is_local());
        let locals = order.partition_point(|&index| self.symbols[index].is_local());

        let mut bytes = Vec::new();
        let mut file = out::Writer::new(endian, like.is_class_64(), &mut bytes);
        file.reserve_file_header();
        let sections = Vec::from_iter(self.sections.iter().map(|(name, section)| {
            let offset = file.reserve(section.bytes.len(), section.alignment as usize);
            (file.reserve_section_index(), file.add_section_name(name), offset as u64)
        }));
        let tables = Vec::from_iter(relocated.iter().map(|(_, name, relocations)| {
            file.reserve_section_index();
            (file.add_section_name(name), file.reserve_relocations(relocations.len(), rela))
        }));
        let mut numbers = vec![0; order.len()];
        let symbols = Vec::from_iter(order.iter().map(|&index| {
            let Symbol { name, section, ref entry } = self.symbols[index];
            let section = section.map(|it| sections[it].0);
            numbers[index] = file.reserve_symbol_index(section).0;
            let name = (!name.is_empty()).then(|| file.add_string(name));
            out::Sym { name, section, ..entry.clone() }
        }));
        let symbol_table = file.reserve_symtab_section_index();
        if file.symtab_shndx_needed() {
            file.reserve_symtab_shndx_section_index();
        }
        file.reserve_strtab_section_index();
        file.reserve_shstrtab_section_index();
        file.reserve_symtab();
        file.reserve_symtab_shndx();
        file.reserve_strtab();
        file.reserve_shstrtab();
        file.reserve_section_headers();

        file.write_file_header(&out::FileHeader {
            os_abi: like.e_ident().os_abi,
            abi_version: like.e_ident().abi_version,
            e_type: elf::ET_REL,
            e_machine: like.e_machine(endian),
            e_entry: 0,
            e_flags: like.e_flags(endian),
        })?;
        for section in self.sections.values() {
            file.write_align(section.alignment as usize);
            file.write(&section.bytes);
        }
        for (_, _, relocations) in &relocated {
            file.write_align_relocation();
            for relocation in *relocations {
                let r_sym = numbers.get(relocation.r_sym as usize).copied().unwrap_or(0);
                file.write_relocation(rela, &out::Rel { r_sym, ..relocation.clone() });
            }
        }
        file.write_null_symbol();
        symbols.iter().for_each(|symbol| file.write_symbol(symbol));
        file.write_symtab_shndx();
        file.write_strtab();
        file.write_shstrtab();

        file.write_null_section_header();
        for (section, &(_, name, sh_offset)) in self.sections.values().zip(&sections) {
            file.write_section_header(&out::SectionHeader {
                name: Some(name),
                sh_type: section.kind,
                sh_flags: section.flags,
                sh_addr: 0,
                sh_offset,
                sh_size: section.size,
                sh_link: section.link.map_or(0, |it| sections[it].0.0),
                sh_info: 0,
                sh_addralign: section.alignment,
                sh_entsize: 0,
            });
        }
        for ((target, _, relocations), (name, offset)) in relocated.iter().zip(tables) {
            let (target, count) = (sections[*target].0, relocations.len());
            file.write_relocation_section_header(name, target, symbol_table, offset, count, rela);
        }
        file.write_symtab_section_header(1 + locals as u32);
        file.write_symtab_shndx_section_header();
        file.write_strtab_section_header();
        file.write_shstrtab_section_header();
        Ok(bytes)
    }
}

impl Symbol<'_> {
    fn is_local(&self) -> bool {
        self.entry.st_info >> 4 == elf::STB_LOCAL
    }
}
