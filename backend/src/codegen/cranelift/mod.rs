//! Cranelift as the code generator: the quick one. Nothing else in the crate names it.
//!
//! | Module | Job |
//! | --- | --- |
//! | `translate` | The low IR of one function to Cranelift's |
//! | `function` | That to machine code |
//! | `abi` | Where arguments travel |
//! | `unit` | The code and data of a unit, with their names and tables |
//! | `output` | ELF, assembly and DWARF |

mod abi;
mod function;
#[cfg(not(feature = "llvm"))]
mod host;
mod isa;
mod output;
mod stubs;
mod translate;
mod unit;

pub(super) use function::can_compile;
#[cfg(not(feature = "llvm"))]
pub(crate) use host::host_processor;

use super::{Job, Product};
use crate::{
    Architecture, Error, System, Target,
    low::{self, Convention, Linkage, Symbol},
};
use tracing::info_span;
use unit::Unit;

/// What code can refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Name {
    Address(Symbol),
    /// A word that holds the address of what may be far away, or replaced by the dynamic linker.
    Cell(Symbol),
    /// Where a call of a function goes, which is past its stub.
    Code(Symbol),
    /// A function of the runtime or the C library that the low IR does not name.
    Library(&'static str),
    /// What a call of a variadic function goes through.
    Variadic(Symbol),
    CycleCounter,
    /// The table of a unit.
    CallSites(usize),
}

impl Name {
    fn for_address(module: &low::Module, symbol: Symbol) -> Self {
        let data = &module[symbol];
        let is_near = data.is_defined() && (data.is_internal() || data.linkage == Linkage::Part);
        if is_near { Self::Address(symbol) } else { Self::Cell(symbol) }
    }
}

pub(super) fn supports(target: Target) -> bool {
    use Architecture::{AArch64, RiscV64, X86_64};
    target.system() == System::Linux && matches!(target.architecture(), X86_64 | AArch64 | RiscV64)
}

/// Whether a call with this signature may cross between the generators, which disagree about it.
fn adapts(job: &Job, signature: &low::Signature) -> bool {
    job.is_mixed
        && signature.convention == Convention::Tail
        && job.target.architecture() != Architecture::RiscV64
}

/// Whether a function is Cranelift's, and starts with a stub for those who do not know that.
fn has_stub(job: &Job, symbol: Symbol) -> bool {
    let function = job.module.function(symbol).filter(|_| job.partition.is_quick(symbol));
    function.is_some_and(|function| adapts(job, &job.module[function.signature]))
}

pub(super) fn compile(job: &Job, unit: usize) -> Result<Vec<u8>, Error> {
    let object = Unit::build(job, unit)?;
    let _span = info_span!("write-object").entered();
    match job.product {
        Product::Assembly => Ok(object.to_string().into_bytes()),
        _ => Ok(object.elf()),
    }
}

fn internal(error: impl std::fmt::Debug) -> Error {
    Error::Internal(format!("{error:?}"))
}
