//! From a prepared module through LLVM. Each unit has a context of its own, so threads share nothing.

use super::{Level, Options, System, machine, merge, passes, processor::Processor, units};
use crate::{
    Error,
    lower::{Lowered, Lowering},
    optimise::Prepared,
};
use inkwell::{
    GlobalVisibility,
    attributes::AttributeLoc,
    context::Context,
    llvm_sys::{
        LLVMDiagnosticSeverity,
        core::{
            LLVMContextSetDiagnosticHandler, LLVMContextSetDiscardValueNames, LLVMDisposeMessage,
            LLVMGetDiagInfoDescription, LLVMGetDiagInfoSeverity,
        },
        prelude::LLVMDiagnosticInfoRef,
    },
    module::{Linkage, Module},
    targets::{FileType, TargetMachine},
};
use std::{
    cell::RefCell,
    ffi::{CStr, c_void},
};
use tracing::info_span;

/// What LLVM is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Product {
    LoweredText,
    Text,
    Bitcode,
    Assembly,
    Object,
    /// An object that goes to no linker.
    JitObject,
}

pub(super) fn generate(
    prepared: &Prepared,
    options: &Options,
    product: Product,
) -> Result<Vec<u8>, Error> {
    let default = match product {
        Product::JitObject => Processor::native(),
        _ => Processor::baseline(options.target),
    };
    let job = Job { options, product, processor: Processor::choose(options, default)? };
    // Only plain ELF objects can be merged.
    let is_object = matches!(product, Product::Object | Product::JitObject);
    let lowering =
        Lowering::new(prepared, options, is_object && job.is_elf() && !options.debug_info);
    let next = || job.next_unit(&lowering).transpose();
    if !lowering.is_cut() {
        return Ok(next().expect("a module has a first unit")?.bytes);
    }
    let mut units: Vec<_> =
        units::drain(options.threads, next).into_iter().collect::<Result<_, _>>()?;
    units.sort_by_key(|unit| unit.number);
    let objects: Vec<_> = units.iter().map(|unit| &unit.bytes[..]).collect();
    let internal = units.iter().flat_map(|unit| &unit.internal).map(String::as_bytes);
    let merged = info_span!("merge").in_scope(|| merge::merge(&objects, internal));
    merged.map_err(|error| Error::Internal(error.to_string()))
}

struct Job<'a> {
    options: &'a Options,
    product: Product,
    processor: Processor,
}

/// What has become of a [`Lowered`].
struct Compiled {
    number: usize,
    internal: Vec<String>,
    bytes: Vec<u8>,
}

impl Job<'_> {
    fn next_unit(&self, lowering: &Lowering) -> Result<Option<Compiled>, Error> {
        let errors = RefCell::new(Vec::<String>::new());
        let context = Context::create();
        let keep_names =
            matches!(self.product, Product::LoweredText | Product::Text | Product::Assembly);
        // SAFETY: `errors` is what the handler expects, and it outlives the context.
        unsafe {
            let errors = std::ptr::from_ref(&errors).cast_mut().cast();
            LLVMContextSetDiagnosticHandler(context.raw(), Some(keep_error), errors);
            LLVMContextSetDiscardValueNames(context.raw(), (!keep_names).into());
        }
        let Some(mut unit) = lowering.next_unit(&context)? else { return Ok(None) };
        let bytes = self.compile(&mut unit)?;
        match &errors.take()[..] {
            [] => Ok(Some(Compiled { number: unit.number, internal: unit.internal, bytes })),
            errors => Err(Error::Internal(errors.join("\n"))),
        }
    }

    fn compile(&self, unit: &mut Lowered) -> Result<Vec<u8>, Error> {
        info_span!("llvm-verify").in_scope(|| unit.llvm.verify()).map_err(internal)?;
        if self.product == Product::LoweredText {
            unit.leave_frame_table_empty();
            return Ok(unit.llvm.print_to_string().to_bytes().to_vec());
        }
        let Options { target, level, .. } = *self.options;
        let machine = machine::get(target, level, &self.processor);
        if level == Level::O2 {
            info_span!("llvm-passes")
                .in_scope(|| passes::run(&unit.llvm, &machine, self.product == Product::JitObject))
                .map_err(internal)?;
        }
        let _span = info_span!("llvm-emit").entered();
        unit.add_frame_table();
        let is_for_linker = matches!(self.product, Product::Object | Product::Assembly);
        if is_for_linker && self.is_elf() && level == Level::O2 {
            split_sections(&unit.llvm);
        }
        self.emit(&unit.llvm, &machine)
    }

    fn is_elf(&self) -> bool {
        matches!(self.options.target.system(), System::Linux | System::FreeBsd)
    }

    fn emit(&self, module: &Module, machine: &TargetMachine) -> Result<Vec<u8>, Error> {
        let file_type = match self.product {
            Product::Assembly => FileType::Assembly,
            Product::Object | Product::JitObject => FileType::Object,
            Product::Bitcode => {
                record_processor(module, &self.processor);
                return Ok(module.write_bitcode_to_memory().as_slice().to_vec());
            }
            Product::LoweredText | Product::Text => {
                record_processor(module, &self.processor);
                return Ok(module.print_to_string().to_bytes().to_vec());
            }
        };
        let buffer = machine.write_to_memory_buffer(module, file_type).map_err(internal)?;
        Ok(buffer.as_slice().to_vec())
    }
}

/// Whoever compiles the IR later would otherwise fall back to x87 or software floats.
fn record_processor(module: &Module, processor: &Processor) {
    let context = module.get_context();
    let attributes = [("target-cpu", &processor.cpu), ("target-features", &processor.features)]
        .map(|(key, value)| context.create_string_attribute(key, value));
    for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
        for attribute in attributes {
            function.add_attribute(AttributeLoc::Function, attribute);
        }
    }
}

/// Lets the linker drop the exports that a program does not use, and the code behind them. The
/// C API has no switch for this. Internal data stays together: there may be a great deal of it.
fn split_sections(module: &Module) {
    let functions = module.get_functions().map(|function| (".text", function.as_global_value()));
    let exported = module.get_globals().filter(|global| {
        global.get_linkage() == Linkage::External
            && global.get_visibility() == GlobalVisibility::Default
    });
    let data = exported.filter(|global| !global.is_constant()).filter_map(|global| {
        let initial = global.get_initializer()?;
        let is_zero = initial == initial.get_type().const_zero();
        Some((if is_zero { ".bss" } else { ".data" }, global))
    });
    for (index, (kind, global)) in functions.chain(data).enumerate() {
        if !global.is_declaration() && global.get_section().is_none() {
            global.set_section(Some(&format!("{kind}.{index}")));
        }
    }
}

fn internal(message: inkwell::support::LLVMString) -> Error {
    Error::Internal(message.to_string_lossy().into_owned())
}

/// Without a handler LLVM prints its diagnostics, and ends the process at the first error.
extern "C" fn keep_error(info: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic and the pointer that `next_unit` gave it.
    unsafe {
        if LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
            let description = LLVMGetDiagInfoDescription(info);
            let text = CStr::from_ptr(description).to_string_lossy().into_owned();
            (*errors.cast::<RefCell<Vec<String>>>()).borrow_mut().push(text);
            LLVMDisposeMessage(description);
        }
    }
}
