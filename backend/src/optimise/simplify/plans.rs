//! Keeps the decisions of generic calls, so that no call costs in proportion to the program.

use super::{
    Simplifier,
    calls::fits,
    decision::{self, Chain, Decision},
    guards,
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
    /// Whether it leaves some calls to the cache because other modules may have a say.
    pub is_guarded: bool,
    /// The answers of [`Self::accepts`], by the optional arguments that may be keywords.
    accepted: RefCell<FxHashMap<Vec<Option<ConstId>>, bool>>,
}

impl Plan {
    fn new(decision: Decision, has_guards: bool) -> Self {
        let decision = Rc::new(decision);
        let (leaves, examined) = decision.leaves_and_tested();
        let is_guarded = has_guards && leaves.contains(&&Decision::Dynamic);
        let rare = if is_guarded { Decision::Dynamic } else { Decision::NoMethod };
        let live: Vec<_> = leaves.iter().filter(|&&leaf| *leaf != rare).collect();
        let resolved = matches!(live[..], [Decision::Run(_)]) || (live.is_empty() && !is_guarded);
        let leaves = if is_guarded { live.len() + 1 } else { leaves.len() };
        Self { decision, leaves, examined, resolved, is_guarded, accepted: RefCell::default() }
    }

    /// Whether each method that it can run is known to accept the number and the keywords.
    pub fn accepts(&self, module: &Module, arguments: &[Operand], required: usize) -> bool {
        let optional = arguments[required..].iter().enumerate();
        let keywords = optional.map(|(index, it)| it.constant().filter(|_| index % 2 == 0));
        *self.accepted.borrow_mut().entry(keywords.collect()).or_insert_with(|| {
            self.decision.leaves_and_tested().0.into_iter().all(|leaf| match leaf {
                Decision::Run(Chain { methods, keywords, .. }) => {
                    fits(module, methods[0], arguments, Some(keywords.as_deref()))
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
        let mut decision = decision::plan(&self.analysis(), *generic, types, object);
        let module = &mut self.program.module;
        if guards::are_needed(module, *generic) {
            decision = guards::add(module, *generic, decision);
        }
        Rc::new(Plan::new(decision, module.open.is_some()))
    }
}
