//! Lets a part dispatch over the methods that it knows, although others can add and remove some.
//!
//! The decision is that of a closed program, and sends the classes that the part does not know to
//! the cache. Each method that is not sealed runs behind a *guard*: a variable that the runtime
//! clears when a method comes or goes that could apply to the same calls.

use super::decision::Decision;
use crate::{
    ConstId, FuncId, GenericId, VarId,
    ir::{BlockData, Module},
};
use std::sync::Arc;

/// Whether the calls of `generic` are decided behind guards.
pub(super) fn are_needed(module: &Module, generic: GenericId) -> bool {
    module.open.is_some() && !module.generics[generic].sealed
}

/// Whether `block` only makes the call that a part's tests and guards have left over.
pub(in crate::optimise) fn is_fallback(module: &Module, block: &BlockData) -> bool {
    module.open.is_some()
        && match &block.insts[..] {
            [] => block.terminator.provenance.is_slow_path,
            [only] => only.provenance.is_slow_path,
            _ => false,
        }
}

pub(super) fn add(module: &mut Module, generic: GenericId, decision: Decision) -> Decision {
    let mut below = |decision: Decision| add(module, generic, decision);
    match decision {
        Decision::NoMethod | Decision::Dynamic => Decision::Dynamic,
        Decision::Run(ref chain) => match chain.methods[0] {
            method if module.functions[method].is_sealed => decision,
            method => Decision::Installed {
                variable: guard(module, generic, method),
                yes: decision.into(),
                no: Decision::Dynamic.into(),
            },
        },
        Decision::Test { argument, ty, yes, no } => match (below(*yes), below(*no)) {
            (yes, no) if yes == no => yes,
            (yes, no) => Decision::Test { argument, ty, yes: yes.into(), no: no.into() },
        },
        Decision::Match { argument, cases, otherwise } => {
            let otherwise = below(*otherwise);
            let cases = cases.into_iter().map(|(classes, case)| (classes, below(case)));
            let cases: Vec<_> = cases.filter(|(_, case)| *case != otherwise).collect();
            match cases.is_empty() {
                true => otherwise,
                false => Decision::Match { argument, cases, otherwise: otherwise.into() },
            }
        }
        Decision::Installed { .. } => unreachable!("only a closed program has method variables"),
    }
}

fn guard(module: &mut Module, generic: GenericId, method: FuncId) -> VarId {
    let known = module.open.as_ref().and_then(|open| open.guards.get(&generic)?.get(&method));
    known.copied().unwrap_or_else(|| {
        let name = module.fresh_name("guard");
        let variable = module.variable(&name, ConstId::FALSE);
        let open = Arc::make_mut(module.open.as_mut().expect("only a part has guards"));
        open.guards.entry(generic).or_default().insert(method, variable);
        variable
    })
}
