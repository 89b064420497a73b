//! From the low IR to machine code.

pub(crate) mod llvm;
mod merge;
mod partition;

pub(crate) use merge::merge;
pub(crate) use partition::Partition;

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
