//! Stands in for the parts that have not landed.

use crate::{Error, Target, optimise::Prepared};

fn absent<T>(part: &str) -> Result<T, Error> {
    Err(Error::Internal(format!("{part} is not wired in")))
}

pub fn lower<'c>(
    _: &'c inkwell::context::Context,
    _: &Prepared,
    _: &Target,
) -> Result<inkwell::module::Module<'c>, Error> {
    absent("the lowering")
}
