//! Replaces generic calls by class tests and direct calls.
//!
//! A call with one possible chain of methods is resolved where it stands. Any other goes to a
//! dispatcher, a function that holds the whole decision, and that is inlined if it is small.

use super::{
    Goal, Simplifier,
    budget::Means,
    calls::{Call, Destination},
    decision::{Chain, Decision, is_callable},
    dispatchers::MOST_SMALL_LEAVES,
    guards,
    plans::Plan,
    rewrite::{Heat, Rewriter, Types},
    sealed,
};
use crate::{
    Builtin, Cause, ConstId, Constant, FuncId, GenericId, Type, VarId,
    ir::{Block, Op, TerminatorKind},
    optimise::writer::Want,
};

/// About how many instructions the tests and the call for one leaf take.
const LEAF_SIZE: usize = 4;
/// The greatest cost of a method that gets a test of its own in front of a dispatcher.
const FAST_CASE_COST: usize = 14;
/// In a part, such a method still has tests of its own, which those in front will settle.
const FAST_CASE_COST_IN_PART: usize = 40;

/// A generic call that is being replaced.
struct Site<'a> {
    call: &'a Call,
    want: Want,
    /// What runs for [`Decision::Dynamic`].
    fallback: Call,
    /// The blocks that all dynamic and all failing leaves share.
    shared: [Option<Block>; 2],
}

impl Rewriter<'_, '_, '_> {
    pub fn call_generic(&mut self, generic: GenericId, mut call: Call, results: Destination) {
        // A dispatcher's first call is the one that it is for.
        let is_dispatcher = self.simplifier.dispatch.is_dispatcher(self.function);
        let blocks = &self.writer.body.blocks;
        let is_own = is_dispatcher && blocks.len() == 1 && blocks[Block::ENTRY].insts.is_empty();
        let Some(required) = self.required_arguments(generic, &call) else {
            return self.call_open_generic(generic, call, results);
        };
        let may_split = self.simplifier.goal >= Goal::Split && !call.provenance.is_slow_path;
        let may_split = may_split && call.op == Op::Invoke;
        let Some(plan) = self.simplifier.plan(generic, &call.types[1..=required], may_split) else {
            return self.finish(call, false, results);
        };
        let Plan { decision, leaves, examined, resolved, .. } = &*plan;
        if call.op == Op::Apply {
            if let Decision::Run(Chain { methods, keywords: None, .. }) = &**decision {
                (call.operands[0], self.changed) = (self.simplifier.link_object(methods), true);
            }
            return self.finish(call, false, results);
        }
        if plan.is_guarded && (call.provenance.is_slow_path || self.heat == Heat::Cold) {
            return self.finish(call, false, results);
        }
        let splits = may_split && **decision != Decision::Dynamic;
        let module = &self.simplifier.program.module;
        if !(*resolved || splits) || !plan.accepts(module, &call.operands[1..], required) {
            return self.finish(call, false, results);
        }
        let mut fallback = call.slow_path();
        let mut decision = decision.clone();
        // A dispatcher holds its own decision, and the small ones of its methods while there is
        // room. A method that delegates would else bring in the whole decision again and again.
        let size = LEAF_SIZE * leaves;
        let fits =
            *leaves <= MOST_SMALL_LEAVES && size <= self.room && self.means() == Means::Ample;
        if is_own || (is_dispatcher && fits && !plan.is_guarded) {
            self.spend(size);
        } else if !resolved {
            let Some(dispatcher) = self.simplifier.dispatcher(generic, &call, *leaves) else {
                return self.finish(call, false, results);
            };
            fallback =
                call.redirected(dispatcher, call.operands[1..].into(), call.types[1..].into());
            let summary = self.simplifier.simplify(dispatcher);
            let inline = summary.is_some_and(|summary| self.pays(dispatcher, &summary, &fallback));
            // Inference rules out few methods in a part, so most of a dispatcher would be dead weight.
            decision = match inline && !plan.is_guarded {
                true => Decision::Dynamic.into(),
                false => self.fast_cases(generic, &call, examined).into(),
            };
            if *decision == Decision::Dynamic {
                self.changed = true;
                return self.finish(fallback, inline, results);
            }
            fallback.provenance.is_slow_path = true;
        }
        self.branching(results, |this, want| {
            this.emit(&decision, &mut Site { call: &call, want, fallback, shared: [None; 2] });
        });
    }

    /// Tests for the sealed methods, which no other module can override.
    fn call_open_generic(&mut self, generic: GenericId, call: Call, results: Destination) {
        let is_due =
            call.op == Op::Invoke && !call.provenance.is_slow_path && self.heat != Heat::Cold;
        let decision = match is_due && self.simplifier.program.module.is_open() {
            true => sealed::plan(&self.simplifier.analysis(), generic, &call.types[1..]),
            false => Decision::Dynamic,
        };
        if decision == Decision::Dynamic {
            return self.finish(call, false, results);
        }
        let fallback = call.slow_path();
        self.branching(results, |this, want| {
            this.emit(&decision, &mut Site { call: &call, want, fallback, shared: [None; 2] });
        });
    }

    /// How many there are, if the call has them and the methods are known.
    fn required_arguments(&mut self, generic: GenericId, call: &Call) -> Option<usize> {
        let Simplifier { program, facts, universe, .. } = &mut *self.simplifier;
        let signature = &program.module.generics[generic].signature;
        let given = call.types.len() - 1 - usize::from(call.op == Op::Apply);
        let required = signature.required.len();
        let abstract_object = universe.sets.only(call.types[0].set)?;
        let counted =
            signature.accepts_count(given) && (call.op == Op::Invoke || signature.takes_more());
        let is_known = program.method_guards.contains_key(&generic)
            || guards::are_needed(&program.module, generic);
        if !counted || (!is_known && facts.is_open(&program.module, abstract_object, generic)) {
            return None;
        }
        Some(required)
    }

    /// Tests for the cases that dominate most programs, if their methods are cheap.
    fn fast_cases(&mut self, generic: GenericId, call: &Call, examined: &[usize]) -> Decision {
        use Builtin::{DoubleFloat, Integer, String, Vector};
        let is_due = self.means() > Means::Spent && self.heat != Heat::Once;
        let Some((&first, others)) = examined.split_first().filter(|_| is_due) else {
            return Decision::Dynamic;
        };
        let universe = self.simplifier.universe.clone();
        let required = self.simplifier.program.module.generics[generic].signature.required.len();
        let only = |argument, class: Builtin, then| {
            let cases = vec![(vec![class.into()], then)];
            Decision::Match { argument, cases, otherwise: Decision::Dynamic.into() }
        };
        let is_part = self.simplifier.program.module.open.is_some();
        let most = if is_part { FAST_CASE_COST_IN_PART } else { FAST_CASE_COST };
        let mut cases = Vec::new();
        for (class, other) in
            [(Integer, Integer), (DoubleFloat, DoubleFloat), (Vector, Integer), (String, Integer)]
        {
            let mut types: Types = call.types[1..=required].into();
            types[first] = universe.within(types[first], universe.of_class(class));
            let tested: Vec<_> =
                others.iter().copied().filter(|&i| universe.may_be(types[i], other)).collect();
            // Mixed arithmetic is too rare for a part to test for it at every call.
            if is_part && class == DoubleFloat && tested.len() < others.len() {
                continue;
            }
            tested
                .iter()
                .for_each(|&i| types[i] = universe.within(types[i], universe.of_class(other)));
            let Some(plan) = self.simplifier.plan(generic, &types, false) else { continue };
            let leaf = &plan.decision;
            let guarded = match &**leaf {
                Decision::Installed { yes, .. } if plan.is_guarded => yes,
                unguarded => unguarded,
            };
            let Decision::Run(chain) = guarded else { continue };
            let head = self.simplifier.link(&chain.methods);
            let summary = self.simplifier.simplify(head);
            let is_cheap = summary.is_some_and(|it| it.returns && it.cost <= most);
            if is_cheap && cases.len() < 2 {
                let then = tested
                    .iter()
                    .fold((**leaf).clone(), |then, &argument| only(argument, other, then));
                cases.push((vec![class.into()], then));
            }
        }
        if cases.is_empty() {
            Decision::Dynamic
        } else {
            Decision::Match { argument: first, cases, otherwise: Decision::Dynamic.into() }
        }
    }

    /// Ends the current block with the code of `decision`.
    fn emit(&mut self, decision: &Decision, site: &mut Site) {
        match decision {
            Decision::Run(Chain { methods, .. })
                if !is_callable(&self.simplifier.program.module.functions[methods[0]]) =>
            {
                let mut call = site.call.slow_path();
                call.operands[0] = self.simplifier.link_object(methods);
                self.writer.call(call.op, &call.operands, call.provenance, site.want);
            }
            Decision::Run(chain) => {
                let mut call = site.call.clone();
                let mut head = chain.methods[0];
                match chain.closure {
                    Some(variable) => self.pass_closure(variable, head, &mut call),
                    None => {
                        head = self.simplifier.link(&chain.methods);
                        if self.simplifier.program.module.functions[head].takes_self {
                            call.operands[0] = self.simplifier.link_object(&chain.methods);
                            call.types[0] = self.ty(call.operands[0]);
                        }
                    }
                }
                let mut call = self.enter(head, &call, true);
                self.pass_rest_separately(&mut call);
                let Op::Call { callee: head, .. } = call.op else {
                    unreachable!("an entry calls directly")
                };
                // Behind a test the arguments are narrower than they seem here, so a clone waits.
                let summary = self.simplifier.simplify(head);
                if summary.is_some_and(|summary| self.pays(head, &summary, &call)) {
                    self.inline(&call, site.want);
                } else {
                    self.writer.call(call.op, &call.operands, call.provenance, site.want);
                }
            }
            Decision::NoMethod | Decision::Dynamic => {
                self.emit_shared(*decision == Decision::NoMethod, site)
            }
            Decision::Test { argument, ty, yes, no } => {
                let passes = self.writer.value(
                    Op::Is,
                    &[site.call.operands[1 + argument], (*ty).into()],
                    Type::Object,
                );
                for (block, decision) in self.writer.branch(passes).into_iter().zip([yes, no]) {
                    self.writer.block = block;
                    self.emit(decision, site);
                }
            }
            Decision::Installed { variable, yes, no } => {
                let method = self.writer.value(Op::Read(*variable), &[], Type::Object);
                let test = self.writer.block;
                let arms = self.writer.branch(method);
                self.writer.body.blocks[test].terminator.hints.likely = true;
                for (block, decision) in arms.into_iter().zip([yes, no]) {
                    self.writer.block = block;
                    self.emit(decision, site);
                }
            }
            Decision::Match { argument, cases, otherwise } => {
                let exactly = |(classes, _): &(Vec<_>, _)| {
                    let mut classes = classes.clone();
                    classes.sort_unstable();
                    self.simplifier.program.module.constant(Constant::Exactly(classes.into()))
                };
                let types: Vec<ConstId> = cases.iter().map(exactly).collect();
                let test = self.writer.block;
                let blocks = self.writer.match_classes(site.call.operands[1 + argument], types);
                self.writer.body.blocks[test].terminator.hints.likely =
                    **otherwise == Decision::Dynamic;
                for (block, decision) in
                    blocks.into_iter().zip(cases.iter().map(|case| &case.1).chain([&**otherwise]))
                {
                    self.writer.block = block;
                    self.emit(decision, site);
                }
            }
        }
    }

    /// Makes the closure of `method` that `variable` holds the callee.
    fn pass_closure(&mut self, variable: VarId, method: FuncId, call: &mut Call) {
        let Simplifier { program, universe, .. } = &mut *self.simplifier;
        let class = program.module.functions[method].class.expect("a method is a function object");
        let exactly = program.constant(Constant::Exactly([class].into()));
        call.operands[0] = self.writer.value(Op::Read(variable), &[], Type::Object);
        call.types[0] = universe.instances(class);
        self.writer.effect(Op::Assume, &[call.operands[0], exactly]);
    }

    fn emit_shared(&mut self, fails: bool, site: &mut Site) {
        let known = site.shared[usize::from(fails)];
        let block = known.unwrap_or_else(|| self.writer.body.add_block([]));
        self.writer.jump(block, &[]);
        if known.is_some() {
            return;
        }
        (site.shared[usize::from(fails)], self.writer.block) = (Some(block), block);
        if fails {
            let arguments = &site.call.operands[1..];
            let callee = self.simplifier.argument_lister(arguments.len());
            let call = Op::Call { callee, trusted: true };
            let vector = self.writer.value(call, arguments, Type::Object);
            self.writer.body.blocks[block].insts[0].provenance.is_slow_path = true;
            self.writer.leave(
                TerminatorKind::Signal(Cause::NoApplicableMethod),
                &[site.call.operands[0], vector],
            );
        } else {
            self.writer.call(
                site.fallback.op,
                &site.fallback.operands,
                site.fallback.provenance,
                site.want,
            );
        }
    }
}
