//! The few pieces of machine code that Cranelift cannot be asked for.

use crate::Architecture;
use milkwood_runtime::abi::quick::{AARCH64_MARK, STUB_BYTES, X86_64_MARK};

pub(super) struct Stub {
    pub bytes: Vec<u8>,
    /// If it ends in a jump, the offset and the addend of the relocation for that.
    pub jump: Option<(u64, i64)>,
}

impl Stub {
    fn of_words(words: &[u32]) -> Self {
        Self { bytes: words.iter().flat_map(|word| word.to_le_bytes()).collect(), jump: None }
    }

    fn then_jump_on_x86(mut bytes: Vec<u8>) -> Self {
        bytes.extend([0xe9, 0, 0, 0, 0]);
        Self { jump: Some((bytes.len() as u64 - 4, -4)), bytes }
    }

    /// What a caller of LLVM's convention runs: the mark, and a jump to the runtime's adapter with the
    /// address of the code that follows.
    pub fn entry(architecture: Architecture) -> Self {
        if architecture == Architecture::X86_64 {
            // lea rax, [rip + rest]
            let lea = [0x48, 0x8d, 0x05, STUB_BYTES as u8 - 15, 0, 0, 0];
            return Self::then_jump_on_x86([&X86_64_MARK.to_le_bytes()[..], &lea].concat());
        }
        // adr x8, rest; b
        let adr = 0x1000_0008 | (STUB_BYTES / 4 - 1) << 5;
        Self { jump: Some((8, 0)), ..Self::of_words(&[AARCH64_MARK, adr, 0x1400_0000]) }
    }

    /// On x86-64 a variadic function is told the most float registers that may hold arguments.
    pub fn variadic() -> Self {
        // mov al, 8
        Self::then_jump_on_x86(vec![0xb0, 8])
    }

    /// Linux forbids the cycle counters of all but x86-64, and allows their timers.
    pub fn cycle_counter(architecture: Architecture) -> Self {
        match architecture {
            // mrs x0, cntvct_el0; ret
            Architecture::AArch64 => Self::of_words(&[0xd53b_e040, 0xd65f_03c0]),
            // rdtime a0; ret
            Architecture::RiscV64 => Self::of_words(&[0xc010_2573, 0x0000_8067]),
            // rdtsc; shl rdx, 32; or rax, rdx; ret
            _ => Self {
                bytes: vec![0x0f, 0x31, 0x48, 0xc1, 0xe2, 32, 0x48, 0x09, 0xd0, 0xc3],
                jump: None,
            },
        }
    }
}
