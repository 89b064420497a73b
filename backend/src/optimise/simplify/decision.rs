//! Works out which tests of a generic call's arguments decide which methods run.

use super::groups::{Argument, Group};
use crate::{
    Builtin, ClassId, ConstId, Constant, FuncId, GenericId, VarId,
    ir::{ConstantTypes, Function, Op, Operand},
    optimise::{
        canonical::known_calls::can_skip_entry,
        types::{Analysis, Ty},
    },
};
use indexmap::IndexMap;
use milkwood_runtime::model::{KeywordList, allowed_keywords, is_subtype, order_methods};
use rustc_hash::FxBuildHasher;

/// A larger tree is left to the run-time cache.
const MOST_NODES: usize = 8192;
/// More tests of one value than this are left to it too, since it hashes.
const MOST_VALUE_TESTS: usize = 48;
const LONGEST_CHAIN: usize = 32;
/// How many methods that come and go are tried before the cache is.
const MOST_TRIED: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Decision {
    Run(Chain),
    NoMethod,
    /// Only the running program can tell.
    Dynamic,
    Test {
        argument: usize,
        ty: ConstId,
        yes: Box<Decision>,
        no: Box<Decision>,
    },
    /// Whether the method of this variable is part of the generic function just now.
    Installed {
        variable: VarId,
        yes: Box<Decision>,
        no: Box<Decision>,
    },
    Match {
        argument: usize,
        cases: Vec<(Vec<ClassId>, Decision)>,
        otherwise: Box<Decision>,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Chain {
    /// The first method, and those that it can reach as next methods.
    pub methods: Vec<FuncId>,
    /// The keywords that the call may use, unless it may use any.
    pub keywords: Option<Vec<ConstId>>,
    /// The variable that holds the one method, if that is a closure.
    pub closure: Option<VarId>,
}

impl Decision {
    /// The leaves, and the arguments that are looked at.
    pub fn leaves_and_tested(&self) -> (Vec<&Decision>, Vec<usize>) {
        let (mut leaves, mut arguments, mut pending) = (Vec::new(), Vec::new(), vec![self]);
        while let Some(decision) = pending.pop() {
            match decision {
                Self::Test { argument, yes, no, .. } => {
                    arguments.push(*argument);
                    pending.extend([&**yes, &**no]);
                }
                Self::Installed { yes, no, .. } => pending.extend([&**yes, &**no]),
                Self::Match { argument, cases, otherwise } => {
                    arguments.push(*argument);
                    pending.extend(cases.iter().map(|(_, case)| case).chain([&**otherwise]));
                }
                leaf => leaves.push(leaf),
            }
        }
        arguments.sort_unstable();
        arguments.dedup();
        (leaves, arguments)
    }
}

struct Planner<'a, 'b> {
    analysis: &'a Analysis<'b>,
    generic: GenericId,
    types: &'a [Ty],
    /// The root class, which stands for a missing specialiser.
    object: ConstId,
    /// For each argument decided so far, a class that orders methods as its own does.
    classes: Vec<ClassId>,
    nodes: usize,
}

/// `types` are those of the required arguments.
pub(super) fn plan(
    analysis: &Analysis,
    generic: GenericId,
    types: &[Ty],
    object: ConstId,
) -> Decision {
    let mut planner = Planner { analysis, generic, types, object, classes: Vec::new(), nodes: 0 };
    let applies = |&method: &FuncId| {
        (0..types.len())
            .all(|i| !analysis.passing(types[i], Some(planner.specialiser(method, i))).is_nothing())
    };
    let all = || analysis.module.generics[generic].methods.to_vec();
    let declared = analysis.candidates(generic, types).unwrap_or_else(all).into_iter();
    let guards =
        analysis.facts.method_guards.get(&generic).into_iter().flat_map(|it| it.keys().copied());
    let permanent = declared.filter(|&method| planner.variable(method).is_none());
    let methods: Vec<_> = permanent.chain(guards).filter(applies).collect();
    let decision = planner.by_class(&methods);
    if planner.nodes > MOST_NODES { Decision::Dynamic } else { decision }
}

impl Planner<'_, '_> {
    fn specialiser(&self, method: FuncId, argument: usize) -> ConstId {
        let required = &self.analysis.module.functions[method].signature.required;
        required[argument].declared.unwrap_or(self.object)
    }

    /// The variable of a method that is not always installed.
    fn variable(&self, method: FuncId) -> Option<VarId> {
        self.analysis.facts.method_guards.get(&self.generic)?.get(&method).copied()
    }

    /// Decides the next argument, and those after it.
    fn by_class(&mut self, methods: &[FuncId]) -> Decision {
        let argument = self.classes.len();
        self.nodes += 1;
        if methods.is_empty() {
            return Decision::NoMethod;
        } else if self.nodes > MOST_NODES {
            return Decision::Dynamic;
        } else if argument == self.types.len() {
            return self.leaf(methods);
        }
        let mut users = IndexMap::<ConstId, Vec<FuncId>, FxBuildHasher>::default();
        methods.iter().for_each(|&method| {
            users.entry(self.specialiser(method, argument)).or_default().push(method)
        });
        if users.len() == 1
            && self
                .analysis
                .failing(self.types[argument], Some(*users.keys().next().unwrap_or(&self.object)))
                .is_nothing()
        {
            return self.below(Builtin::Object.into(), |planner| planner.by_class(methods));
        }
        let mut outcomes = IndexMap::<Decision, Vec<ClassId>, FxBuildHasher>::default();
        let (ty, specialisers) = (self.types[argument], &Vec::from_iter(users.keys().copied()));
        let groups = Argument { analysis: self.analysis, ty, specialisers }.groups();
        for Group { specialisers, classes, ty, is_foreign } in groups {
            let mut methods: Vec<_> =
                specialisers.iter().flat_map(|ty| &users[ty]).copied().collect();
            methods.sort_unstable();
            let undecided = specialisers
                .into_iter()
                .filter(|&s| !self.analysis.failing(ty, Some(s)).is_nothing());
            let undecided: Vec<_> = undecided.collect();
            let foreign = is_foreign && !undecided.is_empty();
            let decision = if foreign || undecided.len() > MOST_VALUE_TESTS {
                Decision::Dynamic
            } else {
                self.below(classes[0], |planner| {
                    planner.by_value(argument, ty, &methods, &undecided)
                })
            };
            outcomes.entry(decision).or_default().extend(classes);
        }
        assemble(argument, outcomes)
    }

    fn below(&mut self, class: ClassId, decide: impl FnOnce(&mut Self) -> Decision) -> Decision {
        self.classes.push(class);
        let decision = decide(self);
        self.classes.pop();
        decision
    }

    /// Tests the specialisers that the class of an argument leaves `undecided`.
    fn by_value(
        &mut self,
        argument: usize,
        ty: Ty,
        methods: &[FuncId],
        undecided: &[ConstId],
    ) -> Decision {
        let module = self.analysis.module;
        let is_singleton = |ty: ConstId| matches!(module[ty], Constant::Singleton(_));
        let Some(&test) = undecided.iter().find(|&&ty| is_singleton(ty)).or(undecided.first())
        else {
            return self.by_class(methods);
        };
        let world = ConstantTypes(module, self.analysis.hierarchy);
        let mut outcome = |passed: bool| {
            let analysis = self.analysis;
            let ty = if passed {
                analysis.passing(ty, Some(test))
            } else {
                analysis.failing(ty, Some(test))
            };
            let verdict = |other: ConstId| match passed {
                true if is_subtype(&world, test, other) => Some(true),
                true if is_singleton(test) => Some(false),
                false if is_subtype(&world, other, test) => Some(false),
                _ if analysis.passing(ty, Some(other)).is_nothing() => Some(false),
                _ => analysis.failing(ty, Some(other)).is_nothing().then_some(true),
            };
            let refuted: Vec<_> =
                undecided.iter().copied().filter(|&s| verdict(s) == Some(false)).collect();
            let undecided: Vec<_> =
                undecided.iter().copied().filter(|&s| verdict(s).is_none()).collect();
            let survives =
                |&method: &FuncId| !refuted.contains(&self.specialiser(method, argument));
            let methods: Vec<_> = methods.iter().copied().filter(survives).collect();
            self.nodes += 1;
            match self.nodes > MOST_NODES {
                true => Decision::Dynamic,
                false => self.by_value(argument, ty, &methods, &undecided),
            }
        };
        let (yes, no) = (outcome(true), outcome(false));
        if yes == no {
            yes
        } else {
            Decision::Test { argument, ty: test, yes: yes.into(), no: no.into() }
        }
    }

    fn leaf(&self, applicable: &[FuncId]) -> Decision {
        let (module, hierarchy) = (self.analysis.module, self.analysis.hierarchy);
        // Methods for the same types replace each other, so one at most is installed.
        let mut rivals = IndexMap::<Vec<ConstId>, Vec<FuncId>, FxBuildHasher>::default();
        for &method in applicable {
            let specialisers = (0..self.types.len()).map(|i| self.specialiser(method, i));
            rivals.entry(specialisers.collect()).or_default().push(method);
        }
        // C3 keeps the order of a class's ancestors in all its subclasses, so for `subclass` types
        // the narrowest one orders them as the argument itself would.
        let narrowest = |argument: usize| {
            let classes = rivals.keys().filter_map(|list| match module[list[argument]] {
                Constant::Subclass(class) => Some(class),
                _ => None,
            });
            classes.max_by_key(|&class| hierarchy.precedence(class).count()).map(ClassId::as_u32)
        };
        let classes: Vec<_> =
            self.classes.iter().enumerate().map(|(i, c)| (c.as_u32(), narrowest(i))).collect();
        let lists: Vec<_> = rivals.keys().map(Vec::as_slice).collect();
        let order = order_methods(&ConstantTypes(module, hierarchy), &classes, &lists);
        let ranks: Vec<_> = order.ordered.iter().map(|&index| &rivals[index][..]).collect();
        let heads =
            ranks.iter().enumerate().flat_map(|(i, rank)| rank.iter().map(move |&m| (i, m)));
        let mut heads: Vec<_> = heads.take(MOST_TRIED + 1).collect();
        // Nothing after a method that is always installed can be the first to run.
        if let Some(last) = heads.iter().position(|&(_, head)| self.variable(head).is_none()) {
            heads.truncate(last + 1);
        }
        heads.into_iter().rfold(Decision::Dynamic, |otherwise, (rank, head)| {
            let later = ranks[rank + 1..].iter().map(|rank| rank[0]);
            let chain = [head].into_iter().chain(later).collect();
            let run = self.chain(chain, !order.ambiguous.is_empty(), applicable);
            self.if_installed(head, run, otherwise)
        })
    }

    /// Runs the first of `methods`, which is known to be installed.
    fn chain(&self, mut methods: Vec<FuncId>, ambiguous: bool, applicable: &[FuncId]) -> Decision {
        let functions = &self.analysis.module.functions;
        match methods.iter().position(|&method| !functions[method].uses_next) {
            Some(last) => methods.truncate(last + 1),
            None if ambiguous => return Decision::Dynamic,
            None => {}
        }
        let head = &functions[methods[0]];
        let is_closure = head.takes_self && !head.uses_next;
        let closure = self.variable(methods[0]).filter(|_| is_closure && is_callable(head));
        let links = match &self.analysis.module.resident {
            Some(resident) => is_callable(head) || resident.busy_methods.contains(methods[0]),
            None => closure.is_some() || methods.iter().all(|&method| self.can_link(method)),
        };
        if methods.len() > LONGEST_CHAIN || !links {
            return Decision::Dynamic;
        }
        let is_sure =
            |method: &FuncId| self.variable(*method).is_none() || methods.contains(method);
        let keywords = self.keywords(applicable, is_sure);
        let run = Decision::Run(Chain { methods: methods.clone(), keywords, closure });
        methods[1..].iter().fold(run, |run, &next| self.if_installed(next, run, Decision::Dynamic))
    }

    fn if_installed(&self, method: FuncId, yes: Decision, no: Decision) -> Decision {
        match self.variable(method) {
            Some(variable) if yes != no => {
                Decision::Installed { variable, yes: yes.into(), no: no.into() }
            }
            _ => yes,
        }
    }

    /// Whether the method uses its closure only to find its next method.
    fn can_link(&self, method: FuncId) -> bool {
        let data = &self.analysis.module.functions[method];
        let Some(body) = data.body.as_ref().filter(|_| is_callable(data)) else { return false };
        !data.takes_self || {
            let closure = Operand::Local(body.parameters()[0]);
            let class = data.class.filter(|_| data.uses_next);
            let next = class.map(|class| Op::Load(self.analysis.module.classes[class].slots[0]));
            let loads =
                body.insts().filter(|inst| Some(inst.op) == next && inst.operands[0] == closure);
            loads.count() == body.uses().filter(|&operand| operand == closure).count()
        }
    }

    /// The keywords that are allowed whichever of the methods that are not sure are installed.
    fn keywords(
        &self,
        applicable: &[FuncId],
        is_sure: impl Fn(&FuncId) -> bool,
    ) -> Option<Vec<ConstId>> {
        let module = self.analysis.module;
        let lists = applicable.iter().filter_map(|method| {
            let list = module.functions[*method].signature.keyword_list()?;
            Some(if is_sure(method) {
                list
            } else {
                KeywordList { symbols: &[], allow_others: false }
            })
        });
        allowed_keywords(lists.chain(module.generics[self.generic].signature.keyword_list()))
    }
}

pub(super) fn is_callable(method: &Function) -> bool {
    method.body.is_some() && can_skip_entry(method)
}

/// A match on `argument`. Its last case is the one that has classes with no id, or else the
/// failure.
fn assemble(
    argument: usize,
    mut outcomes: IndexMap<Decision, Vec<ClassId>, FxBuildHasher>,
) -> Decision {
    let has_no_id = |classes: &Vec<ClassId>| {
        classes.iter().any(|c| c.builtin().is_some_and(Builtin::is_abstract))
    };
    let unnamed = outcomes.values().filter(|classes| has_no_id(classes)).count();
    if unnamed > 1 {
        outcomes.retain(|decision, classes| !has_no_id(classes) && *decision != Decision::Dynamic);
        outcomes.insert(Decision::Dynamic, vec![Builtin::Object.into()]);
    }
    // The cache signals as well, and needs no tests of its own.
    if outcomes.contains_key(&Decision::Dynamic)
        && let Some(failing) = outcomes.shift_remove(&Decision::NoMethod)
    {
        outcomes[&Decision::Dynamic].extend(failing);
    }
    let rank = |(decision, classes): (&Decision, &Vec<ClassId>)| {
        (has_no_id(classes), *decision == Decision::NoMethod, classes.len())
    };
    let last = outcomes
        .iter()
        .enumerate()
        .max_by_key(|&(_, outcome)| rank(outcome))
        .map(|(index, _)| index);
    let Some((otherwise, _)) = last.and_then(|index| outcomes.shift_remove_index(index)) else {
        return Decision::NoMethod;
    };
    if outcomes.is_empty() {
        return otherwise;
    }
    let cases = outcomes.into_iter().map(|(decision, classes)| (classes, decision)).collect();
    Decision::Match { argument, cases, otherwise: otherwise.into() }
}
