//! What depends on the size of a word.

use super::{Check, Report, Scope, constants::report_uses, data::fits, require};
use crate::{
    ConstId, Constant, Error, WordSize,
    ir::{Module, TerminatorKind},
    print::Global,
};
use milkwood_runtime::model::Layout;
use rustc_hash::FxHashMap;

/// Code reaches data by 32-bit offsets, on 64-bit targets too.
const MAX_ARRAY_BYTES: u64 = 1 << 30;

/// Reports the literals and sizes of a verified module that are beyond a target.
pub(crate) fn fits_target(module: &Module, scope: &Scope, word: WordSize) -> Result<(), Error> {
    let mut report = Report::new(module, scope);
    report_uses(&mut report, |id| literal(&module[id], word));
    report.end_phase()?;
    let mut total = 0u64;
    // The verified arrays count towards the total, which only a new one can raise.
    let has_arrays = scope.arrays(module).next().is_some();
    for array in module.globals.values().take_while(|_| has_arrays) {
        report.note(array.place, || {
            let bytes = array.length.saturating_mul(array.element.bytes(word).into());
            require!(
                total.saturating_add(bytes) <= MAX_ARRAY_BYTES,
                Limit,
                "with `{}` the module's arrays take more than 1 GiB",
                Global(&array.name)
            );
            total += bytes;
            Ok(())
        });
    }
    for object in scope.objects(module) {
        report.note(object.place, || {
            let (length, most) = (object.elements.len() as u64, Layout::max_length(word));
            require!(length <= most, Limit, "an object has at most {most} elements on this target");
            Ok(())
        });
    }
    for end in
        scope.bodies(module).flat_map(|body| body.blocks.values()).map(|block| &block.terminator)
    {
        if let TerminatorKind::Switch(cases) = &end.kind {
            report.note(end.place, || distinct_cases(module, cases, word));
        }
    }
    report.end_phase()
}

fn literal(constant: &Constant, word: WordSize) -> Check {
    let bits = word.bits();
    let tagged = |n: i64| {
        let is_within = (word.min_integer()..=word.max_integer()).contains(&n);
        require!(is_within, Limit, "{n} does not fit a tagged integer on a {bits}-bit target");
        Ok(())
    };
    match *constant {
        Constant::Word(n) => require!(fits(n, bits), Limit, "{n} does not fit a {bits}-bit word"),
        Constant::Integer(n) => tagged(n)?,
        Constant::IntegerRange(min, max) => min.into_iter().chain(max).try_for_each(tagged)?,
        _ => {}
    }
    Ok(())
}

/// A signed and an unsigned literal may be one word.
fn distinct_cases(module: &Module, cases: &[ConstId], word: WordSize) -> Check {
    let (bits, mut seen) = (word.bits(), FxHashMap::default());
    for &case in cases {
        if let Constant::Word(n) = module[case] {
            let same = *seen.entry(n.rem_euclid(1 << bits)).or_insert(n);
            require!(same == n, Duplicate, "the cases {same} and {n} are one {bits}-bit word");
        }
    }
    Ok(())
}
