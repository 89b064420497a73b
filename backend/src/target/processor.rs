//! The processor that code is tuned for, and the instructions that it may use.

use super::{Architecture, Target};

/// A CPU and features in LLVM's terms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Processor {
    pub cpu: String,
    pub features: String,
}

impl Processor {
    pub fn baseline(target: Target) -> Self {
        Self { cpu: target.baseline_cpu().into(), features: target.baseline_features().into() }
    }
}

impl Target {
    /// The processors that [`Options::cpu`](crate::Options::cpu) may name, besides `native` on this
    /// machine.
    pub fn cpus(self) -> impl Iterator<Item = &'static str> {
        let names = match self.architecture() {
            Architecture::X86_64 => {
                "x86-64 x86-64-v2 x86-64-v3 x86-64-v4 nehalem sandybridge haswell skylake \
                 skylake-avx512 icelake-server alderlake sapphirerapids znver1 znver2 znver3 znver4"
            }
            Architecture::X86 => "pentium4 prescott core2 nehalem sandybridge haswell skylake",
            Architecture::AArch64 => {
                "generic cortex-a53 cortex-a55 cortex-a72 cortex-a76 cortex-a78 neoverse-n1 \
                 neoverse-n2 neoverse-v1 neoverse-v2 apple-m1 apple-m2 apple-m3"
            }
            Architecture::Arm => "generic cortex-a7 cortex-a8 cortex-a9 cortex-a15 cortex-a17",
            Architecture::RiscV64 => "generic-rv64 sifive-u74 sifive-p450 sifive-p670 spacemit-x60",
        };
        names.split(' ')
    }

    /// The features that [`Options::features`](crate::Options::features) may add or remove. None
    /// of them changes the ABI.
    pub fn features(self) -> impl Iterator<Item = &'static str> {
        let names = match self.architecture() {
            Architecture::X86_64 | Architecture::X86 => {
                "sse3 ssse3 sse4.1 sse4.2 popcnt lzcnt bmi bmi2 movbe adx avx avx2 fma f16c \
                 avx512f avx512bw avx512cd avx512dq avx512vl"
            }
            Architecture::AArch64 => "crc lse rdm dotprod fullfp16 sve sve2 cssc",
            Architecture::Arm => "neon d32 vfp4 hwdiv-arm",
            Architecture::RiscV64 => "c zba zbb zbs zicond zfa v",
        };
        names.split(' ')
    }
}
