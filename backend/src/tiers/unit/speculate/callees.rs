//! Which other functions a unit gets, and which operands of a call are worth a guard.

use super::{Speculator, Walk, is_hot};
use crate::{
    Builtin, ClassId, ConstId, Constant, FuncId, GenericId,
    ir::{Block, Local, Op, Operand},
    tiers::{
        assumptions::Assumption,
        profile::{self, Position, Site},
    },
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::collections::VecDeque;

/// The instructions of all the functions of a unit, before any is inlined.
const MOST_IN_ALL: usize = 4000;
/// A function of this size is taken even for a call that seldom runs.
const SMALL: usize = 40;
/// A function whose own optimised code is larger than this is called there.
const LARGE: usize = 250;
/// A call with more callees than this is left alone, and so is a test with more classes.
const MOST_CALLEES: usize = 6;
const MOST_METHODS: usize = 1024;

#[derive(Default)]
pub(super) struct Callees {
    pending: VecDeque<FuncId>,
    wanted: FxHashSet<FuncId>,
    /// The methods that each generic function has, if the unit may rely on them.
    methods: IndexMap<GenericId, Option<Vec<FuncId>>, FxBuildHasher>,
    /// Methods that matter once the code names this constant, with whether their call is hot.
    waiting: Vec<(ConstId, FuncId, bool)>,
    mentioned: FxHashSet<ConstId>,
}

/// What an instruction does with its operands.
pub(super) enum Uses {
    Nothing,
    /// It tests the first, or calls it.
    First,
    /// It passes those from this index on to a function.
    Arguments(usize, FuncId),
    /// It dispatches on the arguments that are marked.
    Dispatch(Vec<bool>),
}

impl Speculator<'_> {
    pub(super) fn add_callees(&mut self) {
        let mut room = MOST_IN_ALL;
        while let Some(own) = self.callees.pending.pop_front().or_else(|| self.wake()) {
            let Some(function) = self.unit.function_origins[own] else { continue };
            let size = self.state.program.body(function).map_or(usize::MAX, |body| body.size());
            if size <= room
                && let Some(body) = self.body(function, None)
            {
                room -= size;
                let data = &mut self.unit.module.functions[own];
                (data.body, data.is_opaque) = (Some(body), false);
            }
        }
        for (generic, methods) in std::mem::take(&mut self.callees.methods) {
            if let Some(methods) = methods {
                let data = &mut self.unit.module.generics[generic];
                (data.methods, data.sealed) = (methods, true);
            }
        }
    }

    fn wake(&mut self) -> Option<FuncId> {
        let Callees { waiting, mentioned, .. } = &mut self.callees;
        let woken: Vec<_> = waiting.extract_if(.., |it| mentioned.contains(&it.0)).collect();
        woken.into_iter().for_each(|(_, method, is_hot)| self.want(method, is_hot));
        self.callees.pending.pop_front()
    }

    /// Asks for the body of a function, if it has ever run.
    pub(super) fn want(&mut self, own: FuncId, is_hot: bool) {
        let Some(function) = self.unit.function_origins[own] else { return };
        let is_small = self.state.program.body(function).is_some_and(|body| body.size() <= SMALL);
        let Some(profile) = self.state.profile(function).filter(|it| it.calls() > 0) else {
            return;
        };
        if !(is_hot || is_small) || !self.callees.wanted.insert(own) {
            return;
        }
        self.unit.resident().busy_methods.insert(own);
        // A copy would not be inlined, and so gains only if it gets fewer classes.
        let is_large = self.state.code.optimised_size(function).is_some_and(|it| it > LARGE);
        let has_varied =
            profile.site(Position::Start(Block::ENTRY)).is_some_and(|it| it.has_varied());
        if !is_large || has_varied || function == self.root {
            self.callees.pending.push_back(own);
        }
    }

    /// A function that is passed on may be called once that callee is inlined.
    pub(super) fn note_mention(&mut self, operand: Operand) {
        let Some(constant) = operand.constant().filter(|&it| self.callees.mentioned.insert(it))
        else {
            return;
        };
        if let Constant::Function(function) = self.unit.module[constant] {
            self.want(function, false);
        }
    }

    fn methods(&mut self, own: GenericId) -> Option<Vec<FuncId>> {
        if let Some(known) = self.callees.methods.get(&own) {
            return known.clone();
        }
        let generic = self.unit.generic_origins[own]?;
        let is_sealed = self.state.program.module.generics[generic].sealed;
        let methods = self.state.stable_methods(generic);
        let methods =
            methods.filter(|it| (self.may_assume || is_sealed) && it.len() <= MOST_METHODS);
        let methods: Option<Vec<_>> = methods.map(|methods| {
            self.result.assumptions.push(Assumption::Methods(generic));
            methods.into_iter().map(|it| self.unit.closure(&self.state.program, it)).collect()
        });
        self.callees.methods.entry(own).or_insert(methods).clone()
    }

    /// Asks for the functions that an instruction has called.
    pub(super) fn plan_site(
        &mut self,
        walk: &Walk,
        (op, operands): (Op, &[Operand]),
        site: &Site,
        observed: &[(usize, Local)],
    ) -> Uses {
        let is_hot = is_hot(site, walk.profile);
        let constant =
            |it: &Operand| it.constant().or_else(|| walk.known.get(&it.local()?).copied());
        for (index, argument) in operands.iter().enumerate() {
            match constant(argument).map(|it| &self.unit.module[it]) {
                Some(&Constant::Generic(generic))
                    if index > 0 || !matches!(op, Op::Invoke | Op::Apply) =>
                {
                    self.methods(generic).into_iter().flatten().for_each(|it| self.want(it, false));
                }
                Some(&Constant::Function(function)) => self.want(function, is_hot),
                _ => {}
            }
        }
        let classes = |this: &mut Self, index| -> Option<Vec<ClassId>> {
            let ids = site.classes(observed.iter().position(|it| it.0 == index)?)?;
            let class = |id| {
                Some(this.unit.class(&this.state.program, this.state.statics.class_with_id(id)?))
            };
            ids.into_iter().map(class).collect()
        };
        match (op, operands.first().and_then(constant).map(|it| &self.unit.module[it])) {
            (Op::Call { callee, .. }, _) => {
                self.want(callee, is_hot);
                Uses::Arguments(0, callee)
            }
            (Op::Is | Op::Check, _) => Uses::First,
            (Op::Invoke, Some(&Constant::Function(function))) => Uses::Arguments(
                usize::from(!self.unit.module.functions[function].takes_self),
                function,
            ),
            (Op::Invoke | Op::Apply, Some(&Constant::Generic(generic))) => {
                let Some(methods) = self.methods(generic) else { return Uses::Nothing };
                let required = self.unit.module.generics[generic].signature.required.len();
                let given = operands.len() - usize::from(op == Op::Apply);
                let seen: Vec<_> =
                    (1..given.min(required + 1)).map(|it| classes(self, it)).collect();
                Uses::Dispatch(self.want_methods(&methods, &seen, is_hot))
            }
            (_, None) => {
                let mut classes = classes(self, 0).filter(|it| it.len() <= MOST_CALLEES);
                classes.iter_mut().for_each(|it| it.retain(|&it| it != Builtin::Generic.into()));
                let calls = |class: ClassId| self.unit.module.classes[class].calls;
                let callees: Option<Vec<_>> =
                    classes.and_then(|it| it.into_iter().map(calls).collect());
                let Some(callees) = callees else { return Uses::Nothing };
                callees.into_iter().for_each(|it| self.want(it, is_hot));
                Uses::First
            }
            _ => Uses::Nothing,
        }
    }

    /// Asks for the methods that may apply to arguments of the classes that have been `seen`.
    /// Returns whether any method is specialised on each argument.
    fn want_methods(
        &mut self,
        methods: &[FuncId],
        seen: &[Option<Vec<ClassId>>],
        is_hot: bool,
    ) -> Vec<bool> {
        let mut is_specialised = vec![false; seen.len()];
        for &method in methods {
            let (module, hierarchy) = self.unit.with_hierarchy();
            let (mut applies, mut needs) = (true, None);
            let parameters = module.functions[method].signature.required.iter();
            for ((parameter, seen), is_specialised) in parameters.zip(seen).zip(&mut is_specialised)
            {
                match parameter.declared.map(|it| &module[it]) {
                    None => continue,
                    Some(&Constant::Class(class)) if class == Builtin::Object.into() => {
                        continue;
                    }
                    Some(&Constant::Class(class)) => {
                        applies &= seen
                            .as_ref()
                            .is_none_or(|it| it.iter().any(|&it| hierarchy.is_subclass(it, class)));
                    }
                    Some(&Constant::Singleton(only))
                        if matches!(module[only], Constant::Class(_)) =>
                    {
                        needs = Some(only)
                    }
                    _ => {}
                }
                *is_specialised = true;
            }
            match needs {
                _ if !applies => {}
                Some(constant) => self.callees.waiting.push((constant, method, is_hot)),
                None => self.want(method, is_hot),
            }
        }
        is_specialised
    }
}

impl Uses {
    /// `classes` are those that the operand at `index` has had.
    pub fn is_worth_a_guard(&self, speculator: &Speculator, index: usize, classes: &[u32]) -> bool {
        match *self {
            Self::Nothing => false,
            Self::First => index == 0 && classes.len() <= MOST_CALLEES,
            Self::Dispatch(ref tested) => index > 0 && tested.get(index - 1) == Some(&true),
            Self::Arguments(first, callee) => {
                let (module, state) = (&speculator.unit.module, &*speculator.state);
                let data = &module.functions[callee];
                let required = index.checked_sub(first + data.first_required());
                let declared = required.and_then(|it| data.signature.required.get(it)?.declared);
                if let Some(declared) = declared {
                    return profile::needs_lookup(&module[declared])
                        && classes.len() <= MOST_CALLEES;
                }
                // A function that many share has seen more than this call gives it.
                let profile =
                    speculator.unit.function_origins[callee].and_then(|it| state.profile(it));
                let entry = profile
                    .filter(|it| it.has_calls.get())
                    .and_then(|it| it.site(Position::Start(Block::ENTRY)));
                required.is_some() && classes.len() == 1 && entry.is_some_and(|it| it.has_varied())
            }
        }
    }
}
