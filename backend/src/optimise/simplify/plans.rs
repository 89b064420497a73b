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

/// An argument with more classes is told apart from others only as far as the methods do.
const MOST_CLASSES: usize = 64;

pub(super) type Plans = FxHashMap<(GenericId, Types, bool), Option<Rc<Plan>>>;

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
        let key = (generic, Types::from(types), may_split);
        if let Some(known) = self.plans.get(&key) {
            return known.clone();
        }
        let anything = self.universe.anything();
        let coarser = match self.analysis().candidates(generic, types) {
            Some(_) => Some((0..types.len()).map(|it| self.coarsen(generic, types, it)).collect()),
            None => may_split.then(|| Types::from_elem(anything, types.len())),
        };
        let plan = coarser.map(|coarser: Types| {
            let key = (generic, coarser, true);
            if let Some(Some(known)) = self.plans.get(&key) {
                return known.clone();
            }
            let object = self.program.module.class_type(Builtin::Object);
            let plan =
                Rc::new(Plan::new(decision::plan(&self.analysis(), generic, &key.1, object)));
            self.plans.insert(key, Some(plan.clone()));
            plan
        });
        self.plans.insert(key, plan.clone());
        plan
    }

    /// A wider type for an argument of many classes, which many calls have in common.
    fn coarsen(&mut self, generic: GenericId, types: &[Ty], argument: usize) -> Ty {
        let (universe, ty) = (self.universe.clone(), types[argument]);
        let analysis = self.analysis();
        let methods = &analysis.module.generics[generic].methods;
        if methods.len() > MOST_CLASSES || !universe.has_more_classes(ty.set, MOST_CLASSES) {
            return ty;
        }
        let (mut wider, mut admitted) = (universe.anything(), Ty::NOTHING);
        for &method in methods {
            let declared = analysis.module.functions[method].signature.required[argument].declared;
            if analysis.passing(ty, declared).is_nothing() {
                wider = analysis.failing(wider, declared);
            } else if analysis.failing(ty, declared).is_nothing() {
                wider = analysis.passing(wider, declared);
            } else {
                admitted = universe.join(admitted, analysis.passing(universe.anything(), declared));
            }
        }
        if universe.join(admitted, ty) == admitted {
            wider = universe.meet(wider, admitted);
        }
        universe.join(wider, ty)
    }
}
