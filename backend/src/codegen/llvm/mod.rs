//! LLVM as the code generator. Nothing else in the crate names inkwell.

mod attributes;
mod call_sites;
mod debug;
mod function;
mod machine;
mod passes;
mod unit;

pub(crate) use machine::host_processor;

use super::Product;
use crate::{Error, Level, target::Processor};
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
    ops::Deref,
};
use tracing::info_span;
use unit::Unit;

/// A job, and how hard LLVM works on one of its units.
struct Job<'a> {
    shared: &'a super::Job<'a>,
    level: Level,
}

impl<'a> Deref for Job<'a> {
    type Target = super::Job<'a>;

    fn deref(&self) -> &Self::Target {
        self.shared
    }
}

pub(super) fn compile(job: &super::Job, unit: usize, level: Level) -> Result<Vec<u8>, Error> {
    Job { shared: job, level }.compile(unit)
}

impl Job<'_> {
    /// Each unit has a context of its own, so threads share nothing.
    fn compile(&self, unit: usize) -> Result<Vec<u8>, Error> {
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
        let tables = self.partition.call_site_tables(self.module);
        let module =
            info_span!("translate-low").in_scope(|| Unit::translate(self, &context, unit, &tables));
        let bytes = self.finish(&module, tables.get(unit))?;
        match &errors.take()[..] {
            [] => Ok(bytes),
            errors => Err(Error::Internal(errors.join("\n"))),
        }
    }

    fn finish(&self, module: &Module, call_sites: Option<&String>) -> Result<Vec<u8>, Error> {
        if self.verifies {
            info_span!("llvm-verify").in_scope(|| module.verify()).map_err(internal)?;
        }
        let machine = machine::get(self.target, self.level, &self.processor);
        if self.level.optimises() && self.product != Product::LoweredText {
            info_span!("llvm-passes")
                .in_scope(|| passes::run(module, &machine, self.level))
                .map_err(internal)?;
        }
        let _span = info_span!("llvm-emit").entered();
        let is_for_linker = matches!(self.product, Product::Object | Product::Assembly);
        if let Some(table) = call_sites {
            call_sites::begin_table(module, table, self.partition.is_cut());
            call_sites::mark_calls(module, self.target.architecture());
        }
        if is_for_linker && self.target.is_elf() && self.level.optimises() {
            split_sections(module, call_sites.is_none());
        }
        self.emit(module, &machine)
    }

    fn emit(&self, module: &Module, machine: &TargetMachine) -> Result<Vec<u8>, Error> {
        if self.product.is_llvm_ir() {
            record_processor(module, &self.processor);
        }
        let file_type = match self.product {
            Product::Assembly => FileType::Assembly,
            Product::Object | Product::JitObject => FileType::Object,
            Product::Bitcode => return Ok(module.write_bitcode_to_memory().as_slice().to_vec()),
            Product::LoweredText | Product::Text => {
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
/// A table of call sites keeps the code anyway.
fn split_sections(module: &Module, with_code: bool) {
    let functions = module.get_functions().filter(|_| with_code);
    let functions = functions.map(|function| (".text", function.as_global_value()));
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
    // SAFETY: LLVM passes a live diagnostic and the pointer that `Job::compile` gave it.
    unsafe {
        if LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
            let description = LLVMGetDiagInfoDescription(info);
            let text = CStr::from_ptr(description).to_string_lossy().into_owned();
            (*errors.cast::<RefCell<Vec<String>>>()).borrow_mut().push(text);
            LLVMDisposeMessage(description);
        }
    }
}
