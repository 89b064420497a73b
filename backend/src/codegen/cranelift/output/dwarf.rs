//! Unwinding tables, and the functions and lines that a debugger is told about.

use super::{Kind, Label, Object, Scope, Section};
use crate::low::debug::{self, ScopeKind};
use cranelift_codegen::{
    gimli::{
        self, LittleEndian, SectionId,
        write::{
            Address, AttributeValue, CommonInformationEntry, DwarfUnit, EhFrame, EndianVec,
            FrameTable, LineProgram, LineString, Range, RangeList, RelocateWriter, Relocation,
            RelocationTarget, Result, Sections,
        },
    },
    isa::unwind::systemv::UnwindInfo,
};
use cranelift_entity::EntityRef;

const ENCODING: gimli::Encoding =
    gimli::Encoding { format: gimli::Format::Dwarf32, version: 4, address_size: 8 };

/// What the tables say of one function.
pub(in crate::codegen::cranelift) struct Function {
    pub start: Label,
    pub size: u64,
    pub frame: Option<UnwindInfo>,
    pub scope: Option<debug::Scope>,
    /// The place of the code from each offset on.
    pub lines: Vec<(u32, debug::Location)>,
}

#[derive(Clone)]
struct Writer {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Writer {
    fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Writer {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl Function {
    fn address(&self) -> Address {
        Address::Symbol { symbol: self.start.index(), addend: 0 }
    }
}

impl Object {
    pub fn add_frames(
        &mut self,
        mut common: CommonInformationEntry,
        functions: &[Function],
    ) -> Result<()> {
        common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
        let (mut table, mut section) = (FrameTable::default(), EhFrame(Writer::new()));
        let common = table.add_cie(common);
        for function in functions {
            let entry = function.frame.as_ref().map(|frame| frame.to_fde(function.address()));
            entry.into_iter().for_each(|entry| table.add_fde(common, entry));
        }
        table.write_eh_frame(&mut section)?;
        self.add_table(Section::Frames, 8, &section.0);
        Ok(())
    }

    pub fn add_debug_info(&mut self, info: &debug::Info, functions: &[Function]) -> Result<()> {
        let mut dwarf = DwarfUnit::new(ENCODING);
        dwarf.unit.line_program = lines(info, functions);
        let text = |text: &str| AttributeValue::String(spelling(text));
        let ranges =
            functions.iter().map(|it| Range::StartLength { begin: it.address(), length: it.size });
        let ranges = dwarf.unit.ranges.add(RangeList(ranges.collect()));
        let root = dwarf.unit.root();
        let whole = dwarf.unit.get_mut(root);
        whole.set(gimli::DW_AT_producer, text("milkwood"));
        whole.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C));
        whole.set(gimli::DW_AT_name, text(&info.name));
        whole.set(gimli::DW_AT_comp_dir, text(&info.folder));
        whole.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        whole.set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
        for function in functions {
            let Some(scope) = function.scope.map(|scope| &info.scopes[scope]) else { continue };
            let ScopeKind::Function { name, is_artificial } = &scope.kind else { continue };
            let entry = dwarf.unit.add(root, gimli::DW_TAG_subprogram);
            let entry = dwarf.unit.get_mut(entry);
            entry.set(gimli::DW_AT_name, text(name));
            entry.set(gimli::DW_AT_artificial, AttributeValue::Flag(*is_artificial));
            entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(function.address()));
            entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(function.size));
        }
        let mut sections = Sections::new(Writer::new());
        dwarf.write(&mut sections)?;
        sections.for_each(|id, table| {
            self.add_table(Section::Debug(id.name()), 1, table);
            Ok(())
        })
    }

    fn add_table(&mut self, section: Section, alignment: u64, table: &Writer) {
        if table.bytes.slice().is_empty() {
            return;
        }
        let start = self.append(section, alignment, table.bytes.slice(), 0);
        for relocation in &table.relocations {
            let label = match relocation.target {
                RelocationTarget::Symbol(index) => Label::new(index),
                RelocationTarget::Section(id) => self.start_of(id),
            };
            let kind = match (relocation.eh_pe, relocation.size) {
                (Some(_), _) => Kind::Relative32,
                (None, 4) => Kind::Absolute32,
                (None, _) => Kind::Absolute64,
            };
            self.relocate(start.plus(relocation.offset as u64), kind, label, relocation.addend);
        }
    }

    fn start_of(&mut self, id: SectionId) -> Label {
        let end = self.append(Section::Debug(id.name()), 1, &[], 0);
        self.mark("", Scope::Private, super::Place { offset: 0, ..end })
    }
}

/// DWARF can hold neither a zero byte in a name, nor an empty name of a file.
fn spelling(name: &str) -> Vec<u8> {
    if name.is_empty() { "?".into() } else { name.replace('\0', " ").into() }
}

fn lines(info: &debug::Info, functions: &[Function]) -> LineProgram {
    let text = |text: &str| LineString::String(spelling(text));
    let (folder, name) = (text(&info.folder), text(&info.name));
    let mut program = LineProgram::new(ENCODING, Default::default(), folder, None, name, None);
    let folder = program.default_directory();
    let files =
        Vec::from_iter(info.files.values().map(|it| program.add_file(text(it), folder, None)));
    for function in functions {
        let Some(scope) = function.scope.map(|scope| &info.scopes[scope]) else { continue };
        program.begin_sequence(Some(function.address()));
        let places = function.lines.iter().map(|&(offset, location)| {
            let place = &info.locations[location];
            (offset, info.scopes[place.scope].file, place.line, place.column)
        });
        for (offset, file, line, column) in
            [(0, scope.file, scope.line, 0)].into_iter().chain(places)
        {
            let row = program.row();
            (row.address_offset, row.file) = (offset.into(), files[file.index()]);
            (row.line, row.column) = (line.into(), column.into());
            program.generate_row();
        }
        program.end_sequence(function.size);
    }
    program
}
