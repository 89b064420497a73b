//! From a prepared module through LLVM. Each run has a context of its own, so threads share nothing.

use super::{
    Level, Options, System, frames, machine, merge,
    passes::{self, Stage},
    processor::Processor,
    units::{self, Unit},
};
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
    targets::{FileType, TargetMachine},
};
use std::{
    cell::RefCell,
    ffi::{CStr, c_void},
    rc::Rc,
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
    job.in_context(|context| job.generate(context, prepared))
}

struct Job<'a> {
    options: &'a Options,
    product: Product,
    processor: Processor,
}

impl Job<'_> {
    fn in_context(
        &self,
        work: impl FnOnce(&Context) -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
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
        let bytes = work(&context)?;
        let errors = errors.take();
        if errors.is_empty() { Ok(bytes) } else { Err(Error::Internal(errors.join("\n"))) }
    }

    fn generate(&self, context: &Context, prepared: &Prepared) -> Result<Vec<u8>, Error> {
        let Lowered { llvm: module, sources } =
            info_span!("lower").in_scope(|| lower(context, prepared, self.options))?;
        info_span!("llvm-verify").in_scope(|| module.verify()).map_err(internal)?;
        if self.product == Product::LoweredText {
            return Ok(module.print_to_string().to_bytes().to_vec());
        }

        // Only plain ELF objects can be merged.
        let is_object = matches!(self.product, Product::Object | Product::JitObject);
        let can_cut = is_object && self.is_elf() && !self.options.debug_info;
        let count = if can_cut { units::count(&module) } else { 1 };
        let machine = self.machine();
        info_span!("llvm-passes").in_scope(|| {
            if count == 1 {
                return self.optimise(&module, &machine, Stage::Whole);
            }
            self.optimise(&module, &machine, Stage::Early)?;
            let between = || self.optimise(&module, &machine, Stage::BetweenUnits);
            units::with_data_unlinked(&module, between)
        })?;

        let _span = if count == 1 { info_span!("llvm-emit") } else { info_span!("llvm-units") };
        let _span = _span.entered();
        if self.options.target.system() == System::Linux {
            frames::add_table(&module, &prepared.module, &sources);
        }
        let is_for_linker = matches!(self.product, Product::Object | Product::Assembly);
        if is_for_linker && self.is_elf() && self.options.level == Level::O2 {
            split_sections(&module);
        }
        if count == 1 { self.emit(&module, &machine) } else { self.emit_in_units(module, count) }
    }

    fn emit_in_units(&self, module: Module, count: usize) -> Result<Vec<u8>, Error> {
        let (internal, units) = (units::share_symbols(&module), units::cut(&module, count));
        let bitcode = module.write_bitcode_to_memory().as_slice().to_vec();
        drop(module);
        let objects = units::compile_all(&units, self.options.threads, |unit| {
            self.in_context(|context| {
                let (module, machine) = (units::read(context, &bitcode, unit)?, self.machine());
                run(&module, &machine, "elim-avail-extern")?;
                if let Unit::Code(_) = unit {
                    units::drop_data(&module);
                    self.optimise(&module, &machine, Stage::Late)?;
                }
                self.emit(&module, &machine)
            })
        });
        let objects: Vec<_> = objects.into_iter().collect::<Result<_, _>>()?;
        merge::merge(&objects, &internal).map_err(|error| Error::Internal(error.to_string()))
    }

    fn is_elf(&self) -> bool {
        matches!(self.options.target.system(), System::Linux | System::FreeBsd)
    }

    fn machine(&self) -> Rc<TargetMachine> {
        machine::get(self.options.target, self.options.level, &self.processor)
    }

    fn optimise(
        &self,
        module: &Module,
        machine: &TargetMachine,
        stage: Stage,
    ) -> Result<(), Error> {
        passes::pipeline(self.options.level, stage).map_or(Ok(()), |it| run(module, machine, &it))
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

fn run(module: &Module, machine: &TargetMachine, passes: &str) -> Result<(), Error> {
    module.run_passes(passes, machine, tuning()).map_err(internal)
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
