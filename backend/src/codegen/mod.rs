//! From the low IR to machine code.

mod cranelift;
#[cfg(feature = "llvm")]
mod llvm;
mod merge;
mod partition;

#[cfg(not(feature = "llvm"))]
pub(crate) use cranelift::host_processor;
#[cfg(feature = "llvm")]
pub(crate) use llvm::host_processor;
pub(crate) use merge::merge;
pub(crate) use partition::{Partition, Unit};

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
    /// Whether Cranelift's code may meet LLVM's, from this module or from another part.
    pub is_mixed: bool,
    /// Whether the time that compiling takes matters more than the speed of the code.
    pub is_hurried: bool,
}

/// What makes the machine code of a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Generator {
    Llvm(Level),
    Cranelift,
}

impl Generator {
    /// The one that is meant for a level, or what stands in for it.
    pub fn for_level(level: Level, target: Target, product: Product) -> Self {
        let prefers_cranelift = level == Level::O1 || cfg!(not(feature = "llvm"));
        if prefers_cranelift && cranelift::supports(target) && !product.is_llvm_ir() {
            Self::Cranelift
        } else {
            Self::Llvm(level)
        }
    }

    /// The one that takes the least time, where this is for unoptimised code.
    pub fn quickest(self, target: Target) -> Self {
        if cranelift::supports(target) { Self::Cranelift } else { self }
    }

    /// The one for code that seldom runs, where this is for the rest.
    pub fn for_cold_code(self, target: Target) -> Self {
        match self {
            Self::Llvm(Level::O0) => self,
            _ if cranelift::supports(target) => Self::Cranelift,
            _ => Self::Llvm(Level::O1),
        }
    }

    pub fn can_compile(self, module: &low::Module, function: &low::Function) -> bool {
        !self.is_quick() || cranelift::can_compile(module, function)
    }

    pub fn is_quick(self) -> bool {
        self == Self::Cranelift
    }
}

impl Job<'_> {
    pub fn compile(&self, unit: usize) -> Result<Vec<u8>, Error> {
        match self.partition.units[unit].generator {
            Generator::Cranelift => cranelift::compile(self, unit),
            #[cfg(feature = "llvm")]
            Generator::Llvm(level) => llvm::compile(self, unit, level),
            #[cfg(not(feature = "llvm"))]
            Generator::Llvm(_) => Err(Error::Missing {
                what: match self.product.is_llvm_ir() {
                    true => "LLVM, which makes LLVM IR".into(),
                    false => format!("LLVM, which makes the code for {}", self.target),
                },
                remedy: "build the compiler again with the cargo feature `llvm22`".into(),
            }),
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
