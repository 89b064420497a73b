//! From a prepared module through LLVM. Each run has a context of its own, so threads share nothing.

use super::{Level, Options, System, frames, machine, passes, processor::Processor};
use crate::{
    Error,
    lower::{Lowered, lower},
    optimise::Prepared,
};
use inkwell::{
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
    passes::PassBuilderOptions,
    targets::FileType,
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
    let errors = RefCell::new(Vec::<String>::new());
    let context = Context::create();
    let keep_names = matches!(product, Product::LoweredText | Product::Text | Product::Assembly);
    // SAFETY: `errors` is what the handler expects, and it outlives the context.
    unsafe {
        let errors = std::ptr::from_ref(&errors).cast_mut().cast();
        LLVMContextSetDiagnosticHandler(context.raw(), Some(keep_error), errors);
        LLVMContextSetDiscardValueNames(context.raw(), (!keep_names).into());
    }
    let bytes = generate_in(&context, prepared, options, product)?;
    let errors = errors.take();
    if errors.is_empty() { Ok(bytes) } else { Err(Error::Internal(errors.join("\n"))) }
}

fn generate_in(
    context: &Context,
    prepared: &Prepared,
    options: &Options,
    product: Product,
) -> Result<Vec<u8>, Error> {
    let target = options.target;
    let default = match product {
        Product::JitObject => Processor::native(),
        _ => Processor::baseline(target),
    };
    let processor = Processor::choose(options, default)?;

    let Lowered { llvm: module, sources } =
        info_span!("lower").in_scope(|| lower(context, prepared, options))?;
    info_span!("llvm-verify").in_scope(|| module.verify()).map_err(internal)?;
    if product == Product::LoweredText {
        return Ok(module.print_to_string().to_bytes().to_vec());
    }

    let machine = machine::create(target, options.level, &processor);
    info_span!("llvm-passes")
        .in_scope(|| module.run_passes(&passes::pipeline(options.level), &machine, tuning()))
        .map_err(internal)?;

    let _span = info_span!("llvm-emit").entered();
    if target.system() == System::Linux {
        frames::add_table(&module, &prepared.module, &sources);
    }
    let file_type = match product {
        Product::Assembly => FileType::Assembly,
        Product::Object | Product::JitObject => FileType::Object,
        Product::Bitcode => {
            record_processor(&module, &processor);
            return Ok(module.write_bitcode_to_memory().as_slice().to_vec());
        }
        Product::LoweredText | Product::Text => {
            record_processor(&module, &processor);
            return Ok(module.print_to_string().to_bytes().to_vec());
        }
    };
    let is_elf = matches!(target.system(), System::Linux | System::FreeBsd);
    if is_elf && product != Product::JitObject && options.level == Level::O2 {
        split_sections(&module);
    }
    let buffer = machine.write_to_memory_buffer(&module, file_type).map_err(internal)?;
    Ok(buffer.as_slice().to_vec())
}

fn tuning() -> PassBuilderOptions {
    let tuning = PassBuilderOptions::create();
    tuning.set_loop_interleaving(true);
    tuning.set_loop_vectorization(true);
    tuning.set_loop_slp_vectorization(true);
    tuning.set_loop_unrolling(true);
    tuning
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
    let exported = module.get_globals().filter(|global| global.get_linkage() == Linkage::External);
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
    // SAFETY: LLVM passes a live diagnostic and the pointer that `generate` gave it.
    unsafe {
        if LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
            let description = LLVMGetDiagInfoDescription(info);
            let text = CStr::from_ptr(description).to_string_lossy().into_owned();
            (*errors.cast::<RefCell<Vec<String>>>()).borrow_mut().push(text);
            LLVMDisposeMessage(description);
        }
    }
}
