//! Decides which direct calls to inline, and copies bodies into their callers.

use super::{
    budget::Means,
    calls::Call,
    rewrite::{Heat, Rewriter},
    summary::Summary,
};
use crate::{
    Constant, FuncId, Place,
    ir::{
        Block, Body, Inst, Locals, Module, Op, Operand, Operands, PlaceData, TerminatorKind,
        Tracked,
    },
    optimise::writer::{Want, Writer},
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

// The greatest cost of a callee that is inlined...
/// ...anywhere, as it is no more than the call.
const TRIVIAL: usize = 5;
/// ...where means are scarce.
const THRIFTY: usize = 12;
/// ...in a loop, where means are scarce.
const THRIFTY_HOT: usize = 40;
/// ...in code that runs once per call of its function.
const ORDINARY: usize = 24;
/// ...in a loop or a recursive function.
const HOT: usize = 60;
/// ...where that may dissolve a closure, a rest vector or keywords, or is its one hot call.
const PROMISING: usize = 160;
/// The longest rest vector that a function is cloned for.
const MOST_COUNTED: usize = 8;

impl Rewriter<'_, '_, '_> {
    /// Points a direct call at a clone if that pays, and says whether to inline it.
    pub fn improve(&mut self, call: &mut Call) -> bool {
        self.pass_rest_separately(call);
        let Op::Call { callee, .. } = call.op else { return false };
        let summary = self.simplifier.simplify(callee);
        if call.provenance.is_slow_path {
            return false;
        }
        if summary.as_ref().is_some_and(|summary| self.pays(callee, summary, call)) {
            return true;
        }
        // A call that runs once may still lead to the loops that take all the time.
        let may_clone = self.heat != Heat::Cold && self.has_budget();
        let worthwhile = may_clone && summary.as_ref().is_none_or(|s| s.returns);
        let Some(clone) =
            worthwhile.then(|| self.simplifier.specialise(callee, &call.types)).flatten()
        else {
            return false;
        };
        (call.op, self.changed) = (Op::Call { callee: clone, trusted: true }, true);
        self.simplifier.simplify(clone).is_some_and(|summary| self.pays(clone, &summary, call))
    }

    pub fn pass_rest_separately(&mut self, call: &mut Call) {
        let Op::Call { callee, .. } = call.op else { return };
        if self.simplifier.program.module.functions[callee].signature.rest
            && let Some(elements) =
                call.operands.last().and_then(|&rest| self.private_elements(rest))
            && elements.len() <= MOST_COUNTED
            && let Some(clone) = self.simplifier.with_rest_count(callee, elements.len())
        {
            self.spread_last(call, elements);
            call.op = Op::Call { callee: clone, trusted: true };
        }
    }

    pub fn pays(&self, callee: FuncId, summary: &Summary, call: &Call) -> bool {
        let program = &self.simplifier.program;
        if program.module.functions[callee].never_inline
            || (summary.closes_cycle && call.provenance.from_cycle)
        {
            return false;
        }
        let signature = &program.module.functions[callee].signature;
        let is_closure =
            |operand| match (program.module.as_constant(operand), self.definition(operand)) {
                (Some(Constant::Function(_) | Constant::Generic(_)), _) => true,
                (_, Some((Op::New(class), _))) => program.module.classes[class].calls.is_some(),
                _ => false,
            };
        let takes_self = program.module.functions[callee].takes_self;
        let mut arguments = call.operands.iter().zip(&summary.examined).enumerate();
        let gets_closure = arguments.any(|(index, (&operand, &examined))| {
            (examined || (takes_self && index == 0)) && is_closure(operand)
        });
        let is_only_call = program.usage.calls[callee] == 1 && !program.is_address_taken(callee);
        let limit = match self.heat {
            // Even an error path should not keep a closure or an exit from staying local.
            _ if !summary.returns && !gets_closure => return summary.size <= 2,
            _ if gets_closure && self.has_budget() => PROMISING,
            Heat::Cold => TRIVIAL,
            _ if self.means() == Means::Ample && signature.takes_more() => PROMISING,
            Heat::Hot if self.means() == Means::Scarce => THRIFTY_HOT,
            // Its keywords fold away, and a vector that it makes gets a type of its own.
            _ if self.means() < Means::Ample
                && (signature.takes_more() || summary.makes_vector) =>
            {
                ORDINARY
            }
            _ if self.means() == Means::Spent => TRIVIAL,
            _ if self.means() == Means::Scarce => THRIFTY,
            Heat::Hot if is_only_call => PROMISING,
            Heat::Hot => HOT,
            _ => ORDINARY,
        };
        let fits = summary.size <= self.room && summary.size <= 4 * limit + 20;
        summary.cost <= limit && fits && !summary.recursive
    }

    pub fn inline(&mut self, call: &Call, want: Want) {
        let Op::Call { callee, .. } = call.op else {
            unreachable!("only direct calls are inlined")
        };
        let closes_cycle = self.simplifier.simplify(callee).is_some_and(|it| it.closes_cycle);
        let from_cycle = closes_cycle || call.provenance.from_cycle;
        let module = &mut self.simplifier.program.module;
        let body = module.functions[callee].body.take().expect("a simplified function has a body");
        let size = body.size();
        splice(module, self.writer, &body, &call.operands, want, from_cycle);
        module.functions[callee].body = Some(body);
        self.spend(size);
    }
}

/// Ends the writer's block with a copy of `callee`.
pub(super) fn splice(
    module: &mut Module,
    writer: &mut Writer,
    callee: &Body,
    arguments: &[Operand],
    want: Want,
    from_cycle: bool,
) {
    let mut places = Places { site: writer.place, known: FxHashMap::default() };
    let mut locals = callee.local_table::<Option<Operand>>();
    for (&parameter, &argument) in callee.parameters().iter().zip(arguments) {
        locals[parameter] = Some(argument);
    }
    let mut blocks = SecondaryMap::with_default(writer.block);
    for (block, data) in &callee.blocks {
        if block != Block::ENTRY {
            blocks[block] = writer.body.add_block([]);
            for &parameter in &data.parameters {
                locals[parameter] =
                    Some(writer.body.add_parameter(blocks[block], callee.locals[parameter]).into());
            }
        }
        for &result in data.insts.iter().flat_map(|inst| &inst.results) {
            locals[result] = Some(writer.body.locals.push(callee.locals[result]).into());
        }
    }
    let rename =
        |operand: Operand| operand.local().and_then(|local| locals[local]).unwrap_or(operand);
    for Tracked { name, value, place } in callee.tracked.iter().cloned() {
        if let Some(value) = value.local().map_or(Some(value), |local| locals[local]) {
            writer.body.tracked.push(Tracked { name, value, place: places.inlined(module, place) });
        }
    }
    for (block, data) in &callee.blocks {
        writer.block = blocks[block];
        writer.body.blocks[writer.block].insts.reserve(data.insts.len());
        for old in &data.insts {
            let (operands, results) =
                (Operands::from_slice(&old.operands), Locals::from_slice(&old.results));
            let mut inst = Inst { operands, results, ..*old };
            inst.operands.iter_mut().for_each(|operand| *operand = rename(*operand));
            inst.results
                .iter_mut()
                .for_each(|it| *it = rename((*it).into()).local().unwrap_or(*it));
            inst.place = places.inlined(module, inst.place);
            inst.provenance.from_cycle |= from_cycle;
            writer.push(inst);
        }
        let mut terminator = data.terminator.clone();
        terminator.uses_mut().for_each(|operand| *operand = rename(*operand));
        terminator.edges.iter_mut().for_each(|edge| edge.target = blocks[edge.target]);
        terminator.place = places.inlined(module, terminator.place);
        terminator.provenance.from_cycle |= from_cycle;
        writer.place = terminator.place;
        match terminator.kind {
            TerminatorKind::Return => writer.deliver(&terminator.operands, want),
            TerminatorKind::TailCall(op) => {
                writer.call(op, &terminator.operands, terminator.provenance, want)
            }
            _ => writer.end(terminator),
        }
    }
    writer.place = places.site;
}

/// The places of a callee, as seen from one call.
struct Places {
    site: Place,
    known: FxHashMap<Place, Place>,
}

impl Places {
    /// Longer chains lose their middle.
    const LONGEST: usize = 12;

    fn inlined(&mut self, module: &mut Module, place: Place) -> Place {
        *self.known.entry(place).or_insert_with(|| {
            let next = |data: &PlaceData| module.place_data(data.caller);
            let chain: Vec<_> =
                std::iter::successors(module.place_data(place), next).take(Self::LONGEST).collect();
            chain
                .into_iter()
                .rev()
                .fold(self.site, |caller, data| module.intern_place(PlaceData { caller, ..data }))
        })
    }
}
