//! The relocations of ELF that the generator uses.

use crate::Architecture;
use object::elf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::codegen::cranelift) enum Kind {
    Absolute64,
    Absolute32,
    Relative32,
    /// A call or a jump, which the linker may send through a stub.
    Call,
    /// The first of the two instructions that make a relative address, where it takes two.
    High,
    /// The second. On RISC-V its label is that of the first.
    Low,
}

impl Kind {
    /// Its number and its name.
    pub(super) fn in_elf(self, architecture: Architecture) -> (u32, &'static str) {
        macro_rules! row {
            ($($name:ident),*) => { [$((elf::$name, stringify!($name))),*][self as usize] };
        }
        match architecture {
            Architecture::X86_64 => row!(R_X86_64_64, R_X86_64_32, R_X86_64_PC32, R_X86_64_PLT32),
            Architecture::AArch64 => row!(
                R_AARCH64_ABS64,
                R_AARCH64_ABS32,
                R_AARCH64_PREL32,
                R_AARCH64_CALL26,
                R_AARCH64_ADR_PREL_PG_HI21,
                R_AARCH64_ADD_ABS_LO12_NC
            ),
            Architecture::RiscV64 => row!(
                R_RISCV_64,
                R_RISCV_32,
                R_RISCV_32_PCREL,
                R_RISCV_CALL_PLT,
                R_RISCV_PCREL_HI20,
                R_RISCV_PCREL_LO12_I
            ),
            Architecture::X86 | Architecture::Arm => unreachable!("Cranelift has no such back end"),
        }
    }
}
