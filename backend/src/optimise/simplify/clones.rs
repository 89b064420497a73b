//! Copies a function for the classes and functions that one call passes it.

use super::{Progress, Simplifier};
use crate::{
    Builtin, ConstId, FuncId, Parameter, Type,
    ir::{Block, Inst, Op, Operands, Substitution},
    optimise::types::{AbstractObject, Key, Set, Ty},
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

const LARGEST: usize = 600;
/// How many clones of one function a round makes for mere classes.
const MOST_FOR_CLASSES: usize = 6;

/// What a clone knows about each parameter, beyond what its original does.
type Knowledge = SmallVec<[Option<Set>; 4]>;

#[derive(Default)]
pub(super) struct Clones {
    made: FxHashMap<(FuncId, Knowledge), FuncId>,
    counted: FxHashMap<(FuncId, usize), Option<FuncId>>,
    counts: FxHashMap<FuncId, usize>,
    all: FxHashSet<FuncId>,
}

impl Simplifier<'_, '_> {
    /// A clone of `callee` that knows more about these arguments than it does, if that helps.
    pub fn specialise(&mut self, callee: FuncId, arguments: &[Ty]) -> Option<FuncId> {
        let size = self.program.module.functions[callee].body.as_ref()?.size();
        // A recursive function is cloned when it is called from outside, and then by its clone.
        let Progress::Done(summary) = self.progress[callee].clone() else { return None };
        if size > LARGEST
            || self.clones.all.contains(&callee)
            || self.dispatch.is_dispatcher(callee)
        {
            return None;
        }
        let examined = (0..).zip(arguments).zip(&summary.examined);
        let knowledge: Knowledge = examined
            .map(|((index, &ty), &examined)| {
                examined.then(|| self.news(callee, index, ty)).flatten()
            })
            .collect();
        if knowledge.iter().all(Option::is_none) {
            return None;
        }
        let key = (callee, knowledge);
        if let Some(&clone) = self.clones.made.get(&key) {
            return Some(clone);
        }
        let for_code = key.1.iter().flatten().any(|&set| self.is_code(set));
        let count = self.clones.counts.entry(callee).or_default();
        if !for_code && (*count >= MOST_FOR_CLASSES || !self.facts.knows_calls()) {
            return None;
        }
        self.budget.spend(size);
        *count += usize::from(!for_code);
        let clone = self.copy(callee);
        self.budget.standings[clone].is_cool = false;
        for (index, set) in (0..).zip(&key.1).filter_map(|(index, set)| Some((index, (*set)?))) {
            let known = self.facts.get(Key::Parameter(clone, index));
            self.facts.set(Key::Parameter(clone, index), self.universe.within(known, set));
        }
        self.clones.all.insert(clone);
        self.clones.made.insert(key, clone);
        Some(clone)
    }

    /// A clone of `callee` that takes `count` arguments in place of its rest vector, if knowing
    /// their number makes it much smaller.
    pub fn with_rest_count(&mut self, callee: FuncId, count: usize) -> Option<FuncId> {
        let before = self
            .simplify(callee)
            .filter(|summary| summary.counts_rest && summary.size <= LARGEST)?;
        if let Some(&known) = self.clones.counted.get(&(callee, count)) {
            return known;
        }
        self.clones.counted.insert((callee, count), None);
        let clone = self.copy(callee);
        let data = &mut self.program.module.functions[clone];
        data.signature.rest = false;
        data.signature.required.extend(vec![Parameter::from(Type::Object); count]);
        let body = data.body.as_mut()?;
        let vector = body.blocks[Block::ENTRY].parameters.pop()?;
        let first = body.parameters().len();
        let elements: Operands =
            (0..count).map(|_| body.add_parameter(Block::ENTRY, Type::Object).into()).collect();
        if count == 0 {
            let mut substitution = Substitution::default();
            substitution.replace(vector, ConstId::EMPTY_VECTOR.into());
            substitution.apply(body);
        } else {
            let make = Inst::new(Op::New(Builtin::Vector.into()), &elements, &[vector], data.place);
            body.blocks[Block::ENTRY].insts.insert(0, make);
        }
        for index in first..first + count {
            self.facts.set(Key::Parameter(clone, index as u32), self.universe.anything());
        }
        let after = self.simplify(clone)?;
        let result = (2 * after.cost <= before.cost + 8).then_some(clone);
        self.clones.counted.insert((callee, count), result);
        result
    }

    /// What `argument` says of a parameter that is worth a clone.
    fn news(&mut self, callee: FuncId, index: u32, argument: Ty) -> Option<Set> {
        let data = &self.program.module.functions[callee];
        let position = (index as usize).checked_sub(data.first_required())?;
        let declared =
            data.signature.required.get(position).and_then(|parameter| parameter.declared);
        let parameter = self.facts.get(Key::Parameter(callee, index));
        let parameter = self.analysis().passing(parameter, declared);
        let argument = self.analysis().passing(argument, declared);
        let universe = &self.universe;
        if argument.is_nothing()
            || argument == Ty::RAW
            || universe.has_more_classes(argument.set, 3)
        {
            return None;
        }
        let set = if self.is_code(argument.set) {
            argument.set
        } else {
            universe.whole_classes(argument.set)
        };
        (!universe.sets.is_subset(parameter.set, set)).then_some(set)
    }

    /// Whether the set is one function or one class, so that knowing it decides what runs.
    fn is_code(&self, set: Set) -> bool {
        let universe = &self.universe;
        universe.sets.only(set).is_some_and(|abstract_object| {
            match universe.abstract_object(abstract_object) {
                AbstractObject::Constant(_) => {
                    matches!(
                        universe.class(abstract_object).builtin(),
                        Some(Builtin::Class | Builtin::Generic)
                    )
                }
                _ => self.program.module.classes[universe.class(abstract_object)].calls.is_some(),
            }
        })
    }
}
