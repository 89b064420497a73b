//! From the low IR to machine code.

pub(crate) mod llvm;
mod merge;
mod partition;

pub(crate) use merge::merge;
pub(crate) use partition::Partition;

use crate::{Error, Level, Target, low, target::Processor};

/// What all the units of a module have in common. The module has been verified.
pub(crate) struct Job<'a> {
    pub module: &'a low::Module,
    pub partition: &'a Partition,
    pub target: Target,
    pub processor: Processor,
    pub product: Product,
    /// Whether the code generator checks the translation too.
    pub verifies: bool,
}

/// What makes the machine code of a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Generator {
    Llvm(Level),
}

impl Job<'_> {
    pub fn compile(&self, unit: usize, generator: Generator) -> Result<Vec<u8>, Error> {
        match generator {
            Generator::Llvm(level) => llvm::compile(self, unit, level),
        }
    }
}

/// What a code generator is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Product {
    /// LLVM IR, before LLVM's passes.
    LoweredText,
    Text,
    Bitcode,
    Assembly,
    Object,
    /// An object that goes to no linker.
    JitObject,
}

impl Product {
    pub fn is_object(self) -> bool {
        matches!(self, Self::Object | Self::JitObject)
    }

    /// Whether someone else makes the machine code, with passes of their own.
    pub fn is_llvm_ir(self) -> bool {
        matches!(self, Self::LoweredText | Self::Text | Self::Bitcode)
    }
}
