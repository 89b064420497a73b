//! Keeps the decisions of generic calls, so that no call costs in proportion to the program.

use super::{
    Simplifier,
    calls::accepts,
    decision::{self, Chain, Decision},
    rewrite::Types,
};
use crate::{
    Builtin, ConstId, GenericId,
    ir::{Module, Operand},
    optimise::types::Ty,
};
use rustc_hash::FxHashMap;
use std::{cell::RefCell, rc::Rc};

#[derive(Default)]
pub(super) struct Plans {
    /// A megamorphic call has none of its own.
    own: FxHashMap<(GenericId, Types), Option<Rc<Plan>>>,
    shared: FxHashMap<GenericId, Rc<Plan>>,
}

/// A decision, with what each call wants to know of it.
pub(super) struct Plan {
    pub decision: Rc<Decision>,
    pub leaves: usize,
    /// The arguments that it looks at.
    pub examined: Vec<usize>,
    /// Whether at most one chain of methods can run.
    pub resolved: bool,
    /// The answers of [`Self::accepts`], by the optional arguments that may be keywords.
    accepted: RefCell<FxHashMap<Vec<Option<ConstId>>, bool>>,
}

impl Plan {
    fn new(decision: Decision) -> Self {
        let decision = Rc::new(decision);
        let (leaves, examined) = decision.leaves_and_tested();
        let live: Vec<_> = leaves.iter().filter(|&&leaf| *leaf != Decision::NoMethod).collect();
        let (resolved, leaves) = (matches!(live[..], [] | [Decision::Run(_)]), leaves.len());
        Self { decision, leaves, examined, resolved, accepted: RefCell::default() }
    }

    /// Whether each method that it can run is known to accept the number and the keywords.
    pub fn accepts(&self, module: &Module, arguments: &[Operand], required: usize) -> bool {
        let optional = arguments[required..].iter().enumerate();
        let keywords = optional.map(|(index, it)| it.constant().filter(|_| index % 2 == 0));
        *self.accepted.borrow_mut().entry(keywords.collect()).or_insert_with(|| {
            self.decision.leaves_and_tested().0.into_iter().all(|leaf| match leaf {
                Decision::Run(Chain { methods, keywords, .. }) => {
                    accepts(module, methods[0], arguments, Some(keywords.as_deref()))
                }
                _ => true,
            })
        })
    }
}

impl Simplifier<'_, '_> {
    /// `types` are those of the required arguments. All megamorphic calls share one plan, which is
    /// of use only to one that `may_split`.
    pub fn plan(&mut self, generic: GenericId, types: &[Ty], may_split: bool) -> Option<Rc<Plan>> {
        let key = (generic, Types::from_slice(types));
        let own = self.plans.own.get(&key).cloned().unwrap_or_else(|| {
            let plan = self.analysis().candidates(generic, types).map(|_| self.new_plan(&key));
            self.plans.own.entry(key).or_insert(plan).clone()
        });
        if own.is_some() || !may_split {
            return own;
        }
        let key = (generic, Types::from_elem(self.universe.anything(), types.len()));
        let shared =
            self.plans.shared.get(&generic).cloned().unwrap_or_else(|| self.new_plan(&key));
        Some(self.plans.shared.entry(generic).or_insert(shared).clone())
    }

    fn new_plan(&mut self, (generic, types): &(GenericId, Types)) -> Rc<Plan> {
        let object = self.program.module.class_type(Builtin::Object);
        Rc::new(Plan::new(decision::plan(&self.analysis(), *generic, types, object)))
    }
}
