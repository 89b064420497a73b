//! The machines that milkwood compiles for.

mod processor;

pub(crate) use processor::Processor;

use crate::WordSize;
use std::fmt;
use target_lexicon::{self as lexicon, Environment, OperatingSystem, Triple};

/// A family of processors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// 64-bit x86.
    X86_64,
    /// 32-bit x86 with SSE2.
    X86,
    /// 64-bit ARM.
    AArch64,
    /// ARMv7-A with VFPv3-D16, passing floats in its registers.
    Arm,
    /// RV64GC, passing floats in its registers.
    RiscV64,
}

/// An operating system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum System {
    /// Linux with the GNU C library.
    Linux,
    /// macOS 11 or later.
    MacOs,
    /// Windows, with Microsoft's ABI.
    Windows,
    /// FreeBSD.
    FreeBsd,
}

/// An architecture and a system. It parses from the usual spellings of a triple.
///
/// ```
/// use milkwood::{Target, WordSize};
///
/// let target: Target = "armv7-unknown-linux-gnueabihf".parse()?;
/// assert_eq!(target.name(), "arm-linux-gnueabihf");
/// assert_eq!(target.word_size(), WordSize::Bits32);
/// # Ok::<(), milkwood::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    architecture: Architecture,
    system: System,
    name: &'static str,
    llvm_triple: &'static str,
}

const fn target(
    architecture: Architecture,
    system: System,
    name: &'static str,
    llvm_triple: &'static str,
) -> Target {
    Target { architecture, system, name, llvm_triple }
}

use {Architecture::*, System::*};

impl Target {
    /// `x86_64-linux-gnu`.
    pub const X86_64_LINUX: Self =
        target(X86_64, Linux, "x86_64-linux-gnu", "x86_64-unknown-linux-gnu");
    /// `i686-linux-gnu`.
    pub const I686_LINUX: Self = target(X86, Linux, "i686-linux-gnu", "i686-unknown-linux-gnu");

    /// The targets whose programs can be linked and run.
    pub const RUNNABLE: [Self; 5] = [
        Self::X86_64_LINUX,
        Self::I686_LINUX,
        target(AArch64, Linux, "aarch64-linux-gnu", "aarch64-unknown-linux-gnu"),
        target(Arm, Linux, "arm-linux-gnueabihf", "armv7-unknown-linux-gnueabihf"),
        target(RiscV64, Linux, "riscv64-linux-gnu", "riscv64-unknown-linux-gnu"),
    ];

    /// The targets that get objects, but no programs.
    pub const OBJECTS_ONLY: [Self; 6] = [
        target(AArch64, MacOs, "aarch64-apple-darwin", "arm64-apple-macosx11.0.0"),
        target(X86_64, MacOs, "x86_64-apple-darwin", "x86_64-apple-macosx11.0.0"),
        target(X86_64, Windows, "x86_64-pc-windows-msvc", "x86_64-pc-windows-msvc"),
        target(X86, Windows, "i686-pc-windows-msvc", "i686-pc-windows-msvc"),
        target(X86_64, FreeBsd, "x86_64-unknown-freebsd", "x86_64-unknown-freebsd"),
        target(AArch64, FreeBsd, "aarch64-unknown-freebsd", "aarch64-unknown-freebsd"),
    ];

    /// The machine that runs the compiler, or x86-64 Linux if that is no target.
    pub fn host() -> Self {
        Self::native().unwrap_or(Self::X86_64_LINUX)
    }

    /// Its shortest usual triple.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Its processor family.
    pub fn architecture(self) -> Architecture {
        self.architecture
    }

    /// Its operating system.
    pub fn system(self) -> System {
        self.system
    }

    /// The width of its pointers and words.
    pub fn word_size(self) -> WordSize {
        match self.architecture {
            X86 | Arm => WordSize::Bits32,
            X86_64 | AArch64 | RiscV64 => WordSize::Bits64,
        }
    }

    /// Whether this process could run its code.
    pub fn is_host(self) -> bool {
        Self::native() == Some(self)
    }

    pub(crate) fn is_elf(self) -> bool {
        matches!(self.system(), System::Linux | System::FreeBsd)
    }

    pub(crate) fn llvm_triple(self) -> &'static str {
        self.llvm_triple
    }

    /// The oldest processor that the code runs on, as LLVM names it.
    pub(crate) fn baseline_cpu(self) -> &'static str {
        match (self.architecture, self.system) {
            (X86_64, _) => "x86-64",
            (X86, _) => "pentium4",
            (AArch64, MacOs) => "apple-m1",
            (AArch64 | Arm, _) => "generic",
            (RiscV64, _) => "generic-rv64",
        }
    }

    /// What a bare triple lacks: LLVM would otherwise use x87 or software floats.
    pub(crate) fn baseline_features(self) -> &'static str {
        match self.architecture {
            X86_64 | X86 => "+sse2",
            AArch64 => "+neon",
            Arm => "+vfp3d16,-d32,-neon",
            RiscV64 => "+m,+a,+f,+d,+c",
        }
    }

    /// LLVM's name for the C ABI, where the triple does not settle it.
    pub(crate) fn abi(self) -> Option<&'static str> {
        (self.architecture == RiscV64).then_some("lp64d")
    }

    fn native() -> Option<Self> {
        Self::matching(&target_lexicon::HOST)
    }

    fn matching(triple: &Triple) -> Option<Self> {
        use lexicon::{
            Aarch64Architecture as A64, ArmArchitecture as A32, Riscv64Architecture as Rv,
            X86_32Architecture as I32,
        };
        let architecture = match triple.architecture {
            lexicon::Architecture::X86_64 => X86_64,
            lexicon::Architecture::X86_32(I32::I386 | I32::I686) => X86,
            lexicon::Architecture::Aarch64(A64::Aarch64) => AArch64,
            lexicon::Architecture::Arm(A32::Arm | A32::Armv7 | A32::Armv7a) => Arm,
            lexicon::Architecture::Riscv64(Rv::Riscv64 | Rv::Riscv64gc) => RiscV64,
            _ => return None,
        };
        let system = match (triple.operating_system, triple.environment, architecture) {
            (OperatingSystem::Linux, Environment::Gnueabihf, Arm) => Linux,
            (OperatingSystem::Linux, _, Arm) => return None,
            (OperatingSystem::Linux, Environment::Gnu | Environment::Unknown, _) => Linux,
            (OperatingSystem::Darwin(_) | OperatingSystem::MacOSX(_), ..) => MacOs,
            (OperatingSystem::Windows, Environment::Msvc | Environment::Unknown, _) => Windows,
            (OperatingSystem::Freebsd, ..) => FreeBsd,
            _ => return None,
        };
        let mut all = Self::RUNNABLE.into_iter().chain(Self::OBJECTS_ONLY);
        all.find(|target| (target.architecture, target.system) == (architecture, system))
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::host()
    }
}

impl Target {
    pub(crate) fn named(name: &str) -> Option<Self> {
        // Spellings that clang and `uname` use, and target-lexicon does not know.
        let respelt = name.replacen("armv7l-", "armv7-", 1).replacen("-macosx", "-macos", 1);
        let triple = match respelt.split_once("-freebsd") {
            Some((start, _version)) => format!("{start}-freebsd"),
            None => respelt.replacen("-macos", "-macosx", 1),
        };
        Self::matching(&triple.parse().ok()?)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
