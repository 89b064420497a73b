//! Has Cranelift compile one function.

use super::translate::{Floats, Origin, Shared, translate};
use crate::{
    Architecture, Error,
    codegen::{Job, Product},
    low::{Function, Module, Scalar, Symbol, Type},
};
use cranelift_codegen::{Context, isa::TargetIsa};
use tracing::info_span;

/// The translation does not know how C passes a 128-bit integer.
pub(crate) fn can_compile(module: &Module, function: &Function) -> bool {
    let calls = function.body.iter().flat_map(|body| body.calls.values());
    let signatures = calls.map(|call| &module[call.signature]);
    let mut types = signatures.flat_map(|it| it.parameter_types().chain(it.result_types()));
    types.all(|ty| ty != Scalar::Int(128).into())
}

/// Leaves the code in `context`, and returns the meaning of each of its source locations.
///
/// On RISC-V, Cranelift uses `fs1` without saving it, though a callee must. It comes to that
/// register only when many floats are live, so such a function is compiled again with few.
pub(super) fn compile(
    job: &Job,
    isa: &dyn TargetIsa,
    symbol: Symbol,
    shared: &mut Shared,
    context: &mut Context,
) -> Result<Vec<Origin>, Error> {
    let function = job.module.function(symbol).expect("the symbol is a function");
    let failure = |what| Error::Internal(format!("in `{}`: {what}", job.module[symbol].name));
    if !can_compile(job.module, function) {
        let reason =
            "the quick code generator cannot exchange a 128-bit integer with C; use its two halves";
        return Err(Error::Unsupported(reason.into()));
    }
    let mut values = function.body.iter().flat_map(|body| &body.values);
    let may_lose_fs1 = job.target.architecture() == Architecture::RiscV64
        && values.any(|value| matches!(value.ty, Type::Scalar(Scalar::F32 | Scalar::F64)));
    for floats in [Floats::Anywhere, Floats::InIntegerRegisters] {
        context.clear();
        context.set_disasm(may_lose_fs1 || job.product == Product::Assembly);
        let origins = info_span!("translate-low")
            .in_scope(|| translate(job, function, floats, shared, &mut context.func));
        let _span = info_span!("cranelift").entered();
        let code = context.compile(isa, &mut Default::default());
        let listing = &code.map_err(|error| failure(format!("{:?}", error.inner)))?.vcode;
        let mut words = listing.iter().flat_map(|it| it.split(|c: char| !c.is_alphanumeric()));
        if !(may_lose_fs1 && words.any(|word| word == "fs1")) {
            return Ok(origins);
        }
    }
    Err(failure("Cranelift insists on `fs1`".into()))
}
