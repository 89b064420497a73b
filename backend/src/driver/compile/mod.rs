//! A module on its way to a target.

pub(super) mod codegen;
mod processor;
pub(crate) mod resident;
mod shares;
mod units;

use super::{
    emit::{header, output},
    link::{self, Linked},
};
use crate::{
    Error, Options, Remark, Target,
    ir::Module,
    optimise::{self, Prepared, Settings},
    print::Printer,
};
use codegen::Product;
use std::path::Path;
use tracing::info_span;

/// A form that a [`Compilation`] can take. Up to `Header` they need no other tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "command", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Emit {
    /// The text form, after the optimiser.
    Ir,
    /// The low IR: what the lowering made of that, for one target.
    Low,
    /// LLVM IR as the lowering made it, before LLVM's passes.
    #[cfg_attr(feature = "command", value(name = "lowered"))]
    LoweredLlvm,
    /// LLVM IR.
    Llvm,
    /// LLVM bitcode.
    #[cfg_attr(feature = "command", value(name = "bc"))]
    Bitcode,
    /// Assembly.
    #[cfg_attr(feature = "command", value(name = "asm"))]
    Assembly,
    /// An object, without the runtime.
    #[cfg_attr(feature = "command", value(name = "obj"))]
    Object,
    /// A C header for the exports.
    Header,
    /// A static library, with the runtime.
    #[cfg_attr(feature = "command", value(name = "lib"))]
    StaticLibrary,
    /// A shared library, with the runtime.
    #[cfg_attr(feature = "command", value(name = "shared"))]
    SharedLibrary,
    /// A program.
    #[cfg_attr(feature = "command", value(name = "exe"))]
    Executable,
}

/// A verified and optimised module, which can become files, a program or code in memory.
pub struct Compilation {
    pub(super) prepared: Prepared,
    pub(crate) options: Options,
}

impl Compilation {
    /// `module` must have been verified.
    pub(crate) fn new(module: Module, options: &Options) -> Result<Self, Error> {
        // It would end the process at the first one that passes arguments on the stack.
        if cfg!(feature = "llvm19") && options.target.architecture() == crate::Architecture::Arm {
            let reason = "LLVM 19 cannot make tail calls on 32-bit ARM; build with a later LLVM";
            return Err(Error::Unsupported(reason.into()));
        }
        let settings = settings(options);
        let prepared = info_span!("optimise").in_scope(|| optimise::prepare(module, &settings))?;
        Ok(Self { prepared, options: options.clone() })
    }

    /// The machine that the code is for.
    pub fn target(&self) -> Target {
        self.options.target
    }

    /// The module's text after each run of the pass that [`Options::dump_after`] names.
    pub fn dumps(&self) -> &[String] {
        &self.prepared.dumps
    }

    /// What the optimiser could not do, if [`Options::remarks`] asked: each cause once, the
    /// hottest first.
    pub fn remarks(&self) -> &[Remark] {
        &self.prepared.remarks
    }

    /// The bytes of one form.
    pub fn emit(&self, form: Emit) -> Result<Vec<u8>, Error> {
        match form {
            Emit::Ir => Ok(Printer::new(&self.prepared.module).to_string().into_bytes()),
            Emit::Low => {
                let module = codegen::lower(&self.prepared, &self.options, Product::Object)?;
                Ok(module.to_string().into_bytes())
            }
            Emit::LoweredLlvm => self.generate(Product::LoweredText),
            Emit::Llvm => self.generate(Product::Text),
            Emit::Bitcode => self.generate(Product::Bitcode),
            Emit::Assembly => self.generate(Product::Assembly),
            Emit::Object => self.generate(Product::Object),
            Emit::Header => Ok(header::of(&self.prepared.module, self.target()).into_bytes()),
            Emit::StaticLibrary => link::archive(self),
            Emit::SharedLibrary => link::link(self, Linked::SharedLibrary),
            Emit::Executable => link::link(self, Linked::Executable),
        }
    }

    /// [`Compilation::emit`] for a form that is text.
    pub fn text(&self, form: Emit) -> Result<String, Error> {
        String::from_utf8(self.emit(form)?)
            .map_err(|_| Error::Unsupported(format!("{form:?} is not text")))
    }

    /// Writes one form to a file. If that fails, whatever was there before stays.
    pub fn write(&self, form: Emit, path: impl AsRef<Path>) -> Result<(), Error> {
        let is_runnable = matches!(form, Emit::Executable | Emit::SharedLibrary);
        output::write(path.as_ref(), &self.emit(form)?, is_runnable)
    }

    /// Hurried code takes two or three times as much stack as other unoptimised code.
    #[cfg(feature = "command")]
    pub(crate) fn has_large_frames_in_jit(&self) -> bool {
        codegen::is_hurried(&self.options, Product::JitObject)
    }

    pub(super) fn generate(&self, product: Product) -> Result<Vec<u8>, Error> {
        codegen::generate(&self.prepared, &self.options, product)
    }
}

fn settings(options: &Options) -> Settings {
    Settings {
        word: options.target.word_size(),
        optimise: options.level.optimises(),
        interruptible: options.interruptible,
        shared_heap: options.shared_heap,
        debug_info: options.debug_info,
        verify_each: options.verify_each,
        dump_after: options.dump_after.clone(),
        remarks: options.remarks,
    }
}
