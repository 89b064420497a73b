//! An object as text for an assembler.
//!
//! Cranelift's listing is for people only, so it goes in comments, before the bytes that it describes.

use super::{Contents, Label, Object, Scope, Section};
use rustc_hash::FxHashSet;
use std::fmt::{self, Display, Formatter};

const BYTES_PER_LINE: usize = 24;

impl Section {
    fn attributes(self) -> &'static str {
        match self {
            Self::Text => "\"ax\", %progbits",
            Self::Constants => "\"a\", %progbits",
            Self::Frames => "\"a\"",
            Self::Addresses | Self::Data => "\"aw\", %progbits",
            Self::Zeros => "\"aw\", %nobits",
            Self::Debug(_) => "\"\", %progbits",
        }
    }
}

impl Display for Object {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut taken: FxHashSet<_> = self.globals.keys().collect();
        let names = Vec::from_iter(self.labels.iter().map(|(label, data)| match data.scope {
            Scope::Private => format!(".L{}", label.as_u32()),
            Scope::Local if !taken.insert(&data.name) => {
                format!("\"{}.{}\"", data.name, label.as_u32())
            }
            _ => format!("\"{}\"", data.name),
        }));
        let name = |label: Label| &names[label.as_u32() as usize];
        for (index, (&section, contents)) in self.sections.iter().enumerate() {
            writeln!(f, "\t.section {}, {}", section.name(), section.attributes())?;
            writeln!(f, "\t.balign {}\n.Lsection{index}:", contents.alignment)?;
            let places = self.labels.iter().filter_map(|(label, it)| Some((it.place?, label)));
            let mut places: Vec<_> = places.filter(|(place, _)| place.section == section).collect();
            places.sort_by_key(|(place, _)| place.offset);
            let mut written = 0;
            for (place, label) in places {
                write_bytes(
                    f,
                    contents,
                    std::mem::replace(&mut written, place.offset),
                    place.offset,
                )?;
                self.write_label(f, label, name(label), section)?;
            }
            write_bytes(f, contents, written, contents.size)?;
            for it in &contents.relocations {
                let (kind, target) = (it.kind.in_elf(self.architecture).1, name(it.label));
                writeln!(
                    f,
                    "\t.reloc .Lsection{index}+{}, {kind}, {target}{:+}",
                    it.offset, it.addend
                )?;
            }
        }
        writeln!(f, "\t.section .note.GNU-stack, \"\", %progbits")
    }
}

impl Object {
    fn write_label(
        &self,
        f: &mut Formatter,
        label: Label,
        name: &str,
        section: Section,
    ) -> fmt::Result {
        let data = &self.labels[label];
        if matches!(data.scope, Scope::Hidden | Scope::Global) {
            writeln!(f, "\t.globl {name}")?;
        }
        if data.scope == Scope::Hidden {
            writeln!(f, "\t.hidden {name}")?;
        }
        if data.scope != Scope::Private && data.size != 0 {
            let kind = if section == Section::Text { "function" } else { "object" };
            writeln!(f, "\t.type {name}, %{kind}\n\t.size {name}, {}", data.size)?;
        }
        writeln!(f, "{name}:")?;
        let listing = self.listings.get(&label).into_iter().flat_map(|text| text.lines());
        listing.into_iter().try_for_each(|line| writeln!(f, "#\t{line}"))
    }
}

fn write_bytes(f: &mut Formatter, contents: &Contents, start: u64, end: u64) -> fmt::Result {
    let bytes = contents.bytes.get(start as usize..end as usize).unwrap_or_default();
    if start < end && bytes.iter().all(|&byte| byte == 0) {
        return writeln!(f, "\t.zero {}", end - start);
    }
    for line in bytes.chunks(BYTES_PER_LINE) {
        writeln!(f, "\t.byte {}", Vec::from_iter(line.iter().map(u8::to_string)).join(","))?;
    }
    Ok(())
}
