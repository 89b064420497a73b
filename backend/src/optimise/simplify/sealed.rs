//! Works out the tests that send a call of an open generic function to its sealed methods.

use super::decision::{Chain, Decision};
use crate::{
    FuncId, GenericId,
    optimise::{
        canonical::known_calls::can_skip_entry,
        types::{Analysis, Ty},
    },
};

/// Any further sealed methods are found at run time.
const MOST_TESTED: usize = 2;

/// `types` are those of all the arguments.
pub(super) fn plan(analysis: &Analysis, generic: GenericId, types: &[Ty]) -> Decision {
    let module = analysis.module;
    let specialisers = |method: FuncId| {
        let required = module.functions[method].signature.required.iter();
        required.enumerate().filter_map(|(argument, it)| Some((argument, it.declared?)))
    };
    let applies = |&method: &FuncId| {
        let data = &module.functions[method];
        let may_pass = |(at, ty): (usize, _)| !analysis.passing(types[at], Some(ty)).is_nothing();
        (data.is_sealed && data.body.is_some() && can_skip_entry(data))
            && data.signature.required.len() == types.len()
            && specialisers(method).all(may_pass)
    };
    let methods = module.generics[generic].methods.iter().copied().filter(applies);
    let methods: Vec<_> = methods.take(MOST_TESTED).collect();
    methods.into_iter().rev().fold(Decision::Dynamic, |others, method| {
        let may_fail = |&(at, ty): &(usize, _)| !analysis.failing(types[at], Some(ty)).is_nothing();
        let tests: Vec<_> = specialisers(method).filter(may_fail).collect();
        let run = Decision::Run(Chain { methods: vec![method], keywords: None, closure: None });
        // Only the first test leads on to the other methods, so that no code is repeated.
        tests.into_iter().enumerate().rev().fold(run, |yes, (index, (argument, ty))| {
            let no = if index == 0 { others.clone() } else { Decision::Dynamic };
            Decision::Test { argument, ty, yes: yes.into(), no: no.into() }
        })
    })
}
