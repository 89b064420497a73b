//! Makes each call as direct as its operands' types allow.

use super::{
    Goal, Simplifier,
    budget::Means,
    rewrite::{Rewriter, Types},
};
use crate::{
    Builtin, ClassId, ConstId, Constant, FuncId,
    ir::{Inst, Local, Module, Op, Operand, Operands, Provenance, Terminator, TerminatorKind},
    optimise::{
        canonical::known_calls::{can_skip_entry, check_arguments},
        types::Ty,
        writer::Want,
    },
};
use milkwood_runtime::model::{check_keywords, keyword_value};

/// A call of one of this many closures tests for each.
const MOST_CALLEES: usize = 6;

#[derive(Clone)]
pub(super) struct Call {
    pub op: Op,
    pub operands: Operands,
    pub types: Types,
    pub provenance: Provenance,
}

/// The results of a call, or `None` for a tail call.
pub(super) type Destination<'a> = Option<&'a [Local]>;

impl Call {
    /// The direct call that this one comes down to.
    pub fn redirected(&self, callee: FuncId, operands: Operands, types: Types) -> Self {
        let provenance =
            Provenance { from_cycle: self.provenance.from_cycle, ..Provenance::default() };
        Self { op: Op::Call { callee, trusted: true }, operands, types, provenance }
    }

    /// The same call, as what remains once its fast cases are split off.
    pub fn slow_path(&self) -> Self {
        Self { provenance: Provenance { is_slow_path: true, ..self.provenance }, ..self.clone() }
    }

    fn push(&mut self, operand: Operand, ty: Ty) {
        self.operands.push(operand);
        self.types.push(ty);
    }
}

impl Rewriter<'_, '_, '_> {
    pub fn call(&mut self, mut call: Call, results: Destination) {
        if call.op == Op::Apply
            && let Some(elements) = call.operands.last().and_then(|&vector| self.elements(vector))
        {
            self.spread_last(&mut call, elements);
            call.op = Op::Invoke;
        }
        let module = &self.simplifier.program.module;
        let callee = call.operands.first().and_then(|&callee| module.as_constant(callee));
        match (call.op, callee) {
            (Op::Call { .. }, _) => {}
            (Op::Invoke | Op::Apply, Some(&Constant::Generic(generic))) => {
                return self.call_generic(generic, call, results);
            }
            (Op::Invoke, _) => {
                let is_link = matches!(callee, Some(&Constant::Object(it)) if module.is_link(it));
                if let Some(function) = self.known_function(&call)
                    && accepts(module, function, &call.operands[1..], is_link.then_some(None))
                {
                    (call, self.changed) = (self.enter(function, &call, false), true);
                } else if let Some(classes) = self.few_callees(&call) {
                    return self.branching(results, |this, want| this.split(&call, &classes, want));
                }
            }
            (Op::Catch, _) => return self.catch(call, results),
            _ => {}
        }
        let inline = self.improve(&mut call);
        self.finish(call, inline, results);
    }

    /// Replaces the last operand, a vector, by its elements.
    pub fn spread_last(&mut self, call: &mut Call, elements: Operands) {
        call.operands.pop();
        call.types.pop();
        elements.into_iter().for_each(|element| call.push(element, self.ty(element)));
        self.changed = true;
    }

    /// Emits a call, or the body of its callee.
    pub fn finish(&mut self, call: Call, inline: bool, results: Destination) {
        if inline {
            return self.branching(results, |this, want| this.inline(&call, want));
        }
        let Call { op, operands, provenance, .. } = call;
        let place = self.writer.place;
        match results {
            Some(results) => {
                self.writer.push(Inst { provenance, ..Inst::new(op, &operands, results, place) })
            }
            None => self.writer.end(Terminator {
                provenance,
                ..Terminator::leave(TerminatorKind::TailCall(op), &operands, place)
            }),
        }
    }

    /// Lets `emit` replace a call by code that has blocks of its own.
    pub fn branching(&mut self, results: Destination, emit: impl FnOnce(&mut Self, Want)) {
        let want = results.map_or(Want::Tail, |results| Want::Join(self.writer.join(results)));
        emit(self, want);
        if let Want::Join(join) = want {
            self.writer.block = join;
        }
        self.changed = true;
    }

    /// The function whose closure the first operand is, if it can be no other.
    pub fn known_function(&self, call: &Call) -> Option<FuncId> {
        let (module, universe) = (&self.simplifier.program.module, &self.simplifier.universe);
        match module.as_constant(call.operands[0]) {
            Some(&Constant::Function(function)) => Some(function),
            _ => module.classes[universe.class(universe.sets.only(call.types[0].set)?)].calls,
        }
    }

    /// The closure classes of the first operand, if a test for each would pay.
    fn few_callees(&self, call: &Call) -> Option<Vec<ClassId>> {
        let Simplifier { program, universe, goal, .. } = &*self.simplifier;
        if *goal < Goal::Split || call.provenance.is_slow_path || self.means() < Means::Ample {
            return None;
        }
        let callees = universe.sets.intersection(call.types[0].set, universe.functions);
        let mut classes: Vec<_> = universe.classes(callees).take(MOST_CALLEES + 1).collect();
        if classes.len() > MOST_CALLEES || self.room < classes.len() {
            return None;
        }
        let module = &program.module;
        let takes = |function| accepts(module, function, &call.operands[1..], None);
        classes.retain(|&class| module.classes[class].calls.is_some_and(takes));
        (!classes.is_empty()).then_some(classes)
    }

    /// Repeats a call for each class of its callee. The next walk then knows each function.
    fn split(&mut self, call: &Call, classes: &[ClassId], want: Want) {
        let module = &mut self.simplifier.program.module;
        let types = classes.iter().map(|&class| module.constant(Constant::Exactly([class].into())));
        for block in self.writer.match_classes(call.operands[0], types.collect()) {
            self.writer.block = block;
            self.writer.call(
                call.op,
                &call.operands,
                Provenance { is_slow_path: true, ..call.provenance },
                want,
            );
        }
    }

    /// Does what the entry of `function` would do for a call that it [`accepts`].
    pub fn enter(&mut self, function: FuncId, call: &Call, checked: bool) -> Call {
        let module = &self.simplifier.program.module;
        let data = &module.functions[function];
        let first_optional = 1 + data.signature.required.len();
        let start = usize::from(!data.takes_self);
        let (operands, types) =
            (&call.operands[start..first_optional], &call.types[start..first_optional]);
        let mut direct = call.redirected(function, operands.into(), types.into());
        if !checked {
            check_arguments(module, self.writer, function, &call.operands[1..]);
        }
        let optional = &call.operands[first_optional..];
        let universe = self.simplifier.universe.clone();
        if data.signature.rest {
            direct.push(self.rest_vector(optional), universe.instances(Builtin::Vector));
        }
        for &symbol in
            self.simplifier.program.module.functions[function].signature.keyword_symbols()
        {
            match keyword_value(optional, &symbol.into()) {
                Some(index) => direct.push(optional[index], call.types[first_optional + index]),
                None => direct.push(Operand::UNBOUND, universe.instances(Builtin::Unbound)),
            }
        }
        direct
    }
}

/// Whether the count and the keywords of `arguments` are known to be right for `function`.
/// For a method, `allowed` has the keywords of the whole generic call.
pub(super) fn accepts(
    module: &Module,
    function: FuncId,
    arguments: &[Operand],
    allowed: Option<Option<&[ConstId]>>,
) -> bool {
    can_skip_entry(&module.functions[function]) && fits(module, function, arguments, allowed)
}

/// The same for a function that may be called only as an object.
pub(super) fn fits(
    module: &Module,
    function: FuncId,
    arguments: &[Operand],
    allowed: Option<Option<&[ConstId]>>,
) -> bool {
    let data = &module.functions[function];
    if !data.signature.accepts_count(arguments.len()) {
        return false;
    }
    let own = data.signature.keywords.as_ref();
    let checked =
        allowed.unwrap_or(own.filter(|own| !own.allow_others).map(|own| &own.symbols[..]));
    if own.is_none() && checked.is_none() {
        return true;
    }
    let optional = &arguments[data.signature.required.len()..];
    let is_allowed = |key: Operand| {
        let symbol = key.constant().filter(|&key| matches!(module[key], Constant::Symbol(_)));
        symbol.is_some_and(|symbol| checked.is_none_or(|symbols| symbols.contains(&symbol)))
    };
    check_keywords(optional, is_allowed).is_ok()
}
