//! One object: the code and data that it defines, the names that it uses, and its tables.

use super::{
    Name, function, has_stub, internal, isa,
    output::{Kind, Label, Object, Place, Scope, Section, dwarf},
    stubs::Stub,
    translate::{Origin, Shared},
};
use crate::{
    Error,
    codegen::Job,
    low::{Data, Definition, Function, Linkage, Symbol},
};
use cranelift_codegen::{
    CompiledCode, Context, FinalizedMachReloc, FinalizedRelocTarget,
    binemit::Reloc,
    ir::{self, ExternalName},
    isa::{OwnedTargetIsa, unwind::UnwindInfo},
};
use milkwood_runtime::abi::{
    call_sites::{FUNCTION_START, SILENT},
    quick::{ENTER, STUB_BYTES},
};
use rustc_hash::FxHashMap;
use std::cell::Cell;

const FUNCTION_ALIGNMENT: u32 = 16;
const WORD_BYTES: u64 = 8;

/// A context that has grown to compile more bytes of code than this is not kept.
const LARGEST_FOR_SPARE: u64 = 16 << 10;

thread_local! {
    /// A small unit would spend much of its time on the buffers of a new one.
    static SPARE_CONTEXT: Cell<Option<Box<Context>>> = const { Cell::new(None) };
}

pub(super) struct Unit<'a> {
    job: &'a Job<'a>,
    isa: OwnedTargetIsa,
    object: Object,
    shared: Shared,
    labels: FxHashMap<Name, Label>,
    /// The names of the tables of call sites of all units.
    tables: Vec<String>,
    /// The offset of each return address, in order, with its site.
    call_sites: Vec<(u64, u32)>,
    functions: Vec<dwarf::Function>,
}

impl<'a> Unit<'a> {
    pub fn build(job: &'a Job<'a>, number: usize) -> Result<Object, Error> {
        let mut unit = Self {
            job,
            isa: isa::get(job)?,
            object: Object::new(job.target.architecture()),
            shared: Shared::default(),
            labels: FxHashMap::default(),
            tables: job.partition.call_site_tables(job.module),
            call_sites: vec![(0, FUNCTION_START)],
            functions: Vec::new(),
        };
        let mut context = SPARE_CONTEXT.take().unwrap_or_else(|| Box::new(Context::new()));
        for &symbol in &job.partition.units[number].symbols {
            match &job.module[symbol].definition {
                Definition::Function(function) => {
                    unit.add_function(symbol, function, &mut context)?
                }
                Definition::Data(data) => unit.add_data(symbol, data),
                Definition::CallSites => unit.add_list_of_tables(symbol),
            }
        }
        if unit.functions.iter().all(|function| function.size <= LARGEST_FOR_SPARE) {
            SPARE_CONTEXT.set(Some(context));
        }
        if number < unit.tables.len() {
            unit.add_call_sites(number);
        }
        let Self { mut object, functions, isa, .. } = unit;
        if let Some(common) = isa.create_systemv_cie().filter(|_| !functions.is_empty()) {
            object.add_frames(common, &functions).map_err(internal)?;
        }
        if let Some(info) = &job.module.debug {
            object.add_debug_info(info, &functions).map_err(internal)?;
        }
        Ok(object)
    }

    fn label(&mut self, name: Name) -> Label {
        let label = self.labels.get(&name).copied().unwrap_or_else(|| self.declare(name));
        self.labels.insert(name, label);
        label
    }

    fn declare(&mut self, name: Name) -> Label {
        match name {
            Name::Address(symbol) => {
                let (data, shared) =
                    (&self.job.module[symbol], self.job.partition.shared_name(symbol));
                let scope = match data.linkage {
                    _ if shared.is_some() => Scope::Hidden,
                    Linkage::Private => Scope::Private,
                    Linkage::Internal => Scope::Local,
                    Linkage::Part if data.is_defined() => Scope::Hidden,
                    Linkage::Part | Linkage::Host | Linkage::Library => Scope::Global,
                };
                self.object.declare(shared.unwrap_or(&data.name), scope)
            }
            Name::Code(symbol) => self.label(Name::Address(symbol)),
            Name::Library(name) => self.object.declare(name, Scope::Global),
            Name::CallSites(unit) => {
                let scope =
                    if self.job.partition.is_cut() { Scope::Hidden } else { Scope::Private };
                self.object.declare(&self.tables[unit], scope)
            }
            Name::Cell(symbol) => {
                let target = self.label(Name::Address(symbol));
                let place = self.add_addresses(&[target], 1);
                self.object.mark("", Scope::Private, place)
            }
            Name::Variadic(symbol) => {
                let place = self.add_stub(Stub::variadic(), Some(Name::Address(symbol)), 0);
                self.object.mark("", Scope::Private, place)
            }
            Name::CycleCounter => {
                let place =
                    self.add_stub(Stub::cycle_counter(self.job.target.architecture()), None, 0);
                self.object.mark("", Scope::Private, place)
            }
        }
    }

    fn add_stub(&mut self, stub: Stub, target: Option<Name>, size: u64) -> Place {
        let place = self.object.append(Section::Text, FUNCTION_ALIGNMENT.into(), &stub.bytes, size);
        if let Some(((offset, addend), target)) = stub.jump.zip(target) {
            let target = self.label(target);
            self.object.relocate(place.plus(offset), Kind::Call, target, addend);
        }
        place
    }

    /// A constant array of `words` words, which are zero after the addresses.
    fn add_addresses(&mut self, targets: &[Label], words: usize) -> Place {
        let place =
            self.object.append(Section::Addresses, WORD_BYTES, &[], words as u64 * WORD_BYTES);
        for (index, &target) in (0..).zip(targets) {
            self.object.relocate(place.plus(index * WORD_BYTES), Kind::Absolute64, target, 0);
        }
        place
    }

    fn define(&mut self, symbol: Symbol, place: Place, size: u64) -> Label {
        let label = self.label(Name::Address(symbol));
        self.object.define(label, place, size);
        label
    }

    fn add_data(&mut self, symbol: Symbol, data: &Data) {
        let contents = data.contents.as_ref().expect("a unit has only what is defined");
        let section = match (data.is_constant, contents.addresses.is_empty()) {
            (true, true) => Section::Constants,
            (true, false) => Section::Addresses,
            (false, true) if contents.bytes.iter().all(|&byte| byte == 0) => Section::Zeros,
            (false, _) => Section::Data,
        };
        let size = contents.bytes.len() as u64 + contents.zeros;
        // Even what is empty has an address of its own.
        let place =
            self.object.append(section, data.alignment.max(1).into(), &contents.bytes, size.max(1));
        self.define(symbol, place, size);
        for address in &contents.addresses {
            let target = self.label(Name::Address(address.symbol));
            self.object.relocate(place.plus(address.offset as u64), Kind::Absolute64, target, 0);
        }
    }

    fn add_function(
        &mut self,
        symbol: Symbol,
        function: &Function,
        context: &mut Context,
    ) -> Result<(), Error> {
        let origins = function::compile(self.job, &*self.isa, symbol, &mut self.shared, context)?;
        let code = context.compiled_code().expect("it has been compiled");

        let stub = has_stub(self.job, symbol).then(|| {
            let stub = Stub::entry(self.job.target.architecture());
            self.add_stub(stub, Some(Name::Library(ENTER)), STUB_BYTES.into())
        });
        let wanted = if stub.is_some() { 0 } else { function.alignment };
        let alignment = wanted.max(FUNCTION_ALIGNMENT).into();
        let start = self.object.append(Section::Text, alignment, code.code_buffer(), 0);
        let (first, size) = (stub.unwrap_or(start), code.code_buffer().len() as u64);
        let label = self.define(symbol, first, start.offset + size - first.offset);
        self.object.listings.extend(code.vcode.clone().map(|listing| (label, listing)));
        for relocation in code.buffer.relocs() {
            self.relocate(start, relocation, &context.func)?;
        }
        self.describe(function, start, code, &origins)
    }

    fn relocate(
        &mut self,
        start: Place,
        relocation: &FinalizedMachReloc,
        function: &ir::Function,
    ) -> Result<(), Error> {
        let (name, label) = match relocation.target {
            FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                let name =
                    self.shared.names[function.params.user_named_funcs()[name].index as usize];
                (Some(name), self.label(name))
            }
            // A linker finds the first half of an address on RISC-V only by a symbol.
            FinalizedRelocTarget::Func(offset) => {
                (None, self.object.mark(".Lhigh", Scope::Local, start.plus(offset.into())))
            }
            FinalizedRelocTarget::ExternalName(_) => return Err(internal(relocation)),
        };
        let past = match name {
            Some(Name::Code(symbol)) if has_stub(self.job, symbol) => STUB_BYTES.into(),
            _ => 0,
        };
        let is_address = past != 0 || matches!(name, Some(Name::Address(_) | Name::Cell(_)));
        let kind = match relocation.kind {
            Reloc::X86CallPCRel4 if is_address => Kind::Relative32,
            Reloc::X86CallPCRel4 | Reloc::Arm64Call | Reloc::RiscvCallPlt => Kind::Call,
            Reloc::Aarch64AdrPrelPgHi21 | Reloc::RiscvPCRelHi20 => Kind::High,
            Reloc::Aarch64AddAbsLo12Nc | Reloc::RiscvPCRelLo12I => Kind::Low,
            _ => return Err(internal(relocation)),
        };
        self.object.relocate(
            start.plus(relocation.offset.into()),
            kind,
            label,
            relocation.addend + past,
        );
        Ok(())
    }

    /// Notes what backtraces, unwinders and debuggers need to know about a function.
    fn describe(
        &mut self,
        function: &Function,
        start: Place,
        code: &CompiledCode,
        origins: &[Origin],
    ) -> Result<(), Error> {
        let spans = code.buffer.get_srclocs_sorted();
        let origin = |index: usize| origins.get(spans.get(index)?.loc.bits() as usize);
        for call in code.buffer.call_sites() {
            let span = spans.partition_point(|span| span.end < call.ret_addr);
            let site = origin(span).and_then(|origin| origin.site).unwrap_or(SILENT);
            // An entry stands for the calls before it too.
            self.call_sites.pop_if(|last| last.1 == site);
            self.call_sites.push((start.offset + u64::from(call.ret_addr), site));
        }
        let line = |index: usize| Some((spans[index].start, origin(index)?.location.expand()?));
        let mut lines: Vec<_> = (0..spans.len()).filter_map(line).collect();
        lines.dedup_by_key(|line| line.1);
        let frame = match code.create_unwind_info(&*self.isa).map_err(internal)? {
            Some(UnwindInfo::SystemV(frame)) => Some(frame),
            _ => None,
        };
        let (start, size) =
            (self.object.mark("", Scope::Private, start), code.code_buffer().len() as u64);
        self.functions.push(dwarf::Function { start, size, frame, scope: function.scope, lines });
        Ok(())
    }

    /// The table follows the code, so that its distances need no relocations.
    fn add_call_sites(&mut self, unit: usize) {
        let start = self.object.append(Section::Text, 4, &[], 4).plus(4);
        let entries = (start.offset..).step_by(8).zip(&self.call_sites);
        let fields =
            entries.flat_map(|(here, &(address, site))| [address.wrapping_sub(here) as u32, site]);
        let bytes: Vec<_> = fields.chain([0]).flat_map(u32::to_le_bytes).collect();
        self.object.append(Section::Text, 4, &bytes, 0);
        let label = self.label(Name::CallSites(unit));
        self.object.define(label, start, 0);
    }

    fn add_list_of_tables(&mut self, symbol: Symbol) {
        let tables =
            Vec::from_iter((0..self.tables.len()).map(|unit| self.label(Name::CallSites(unit))));
        let place = self.add_addresses(&tables, tables.len() + 1);
        self.define(symbol, place, (tables.len() as u64 + 1) * WORD_BYTES);
    }
}
