//! Settles how each function of a resident unit leaves, and how its callers find out.
//!
//! A function that abandons returns no results, so inference need not allow for those of the
//! unoptimised code. Its callers test for that. One that may return straight to other code, being
//! the root or making a tail call out of the unit, resumes its frames by a tail call instead.

use crate::{
    FuncId, Results, Type,
    ir::{Alarm, Block, Body, Edge, Inst, Linkage, Module, Op, Operands, TerminatorKind},
    optimise::{
        local::{dead_code, simplify_cfg, tries},
        program::Program,
        writer::Writer,
    },
};
use cranelift_entity::{EntitySet, SecondaryMap};

#[derive(Default)]
struct Leaving {
    /// The functions whose results may be those of other code.
    open_ended: EntitySet<FuncId>,
    /// The others that may abandon.
    abandoning: EntitySet<FuncId>,
    assumes: bool,
}

pub(in crate::optimise) fn run(program: &mut Program) {
    let Some(resident) = &program.module.resident else { return };
    let mut leaving = Leaving { assumes: resident.assumes, ..Leaving::default() };
    let (module, functions) = (&program.module, program.functions());
    let body = |function: FuncId| module.functions[function].body.as_ref().expect("it is listed");
    // Callees tend to come later.
    let grow = |add: &mut dyn FnMut(FuncId) -> bool| {
        while functions.iter().rev().filter(|&&it| add(it)).count() > 0 {}
    };
    grow(&mut |it| leaving.is_open_ended(module, it, body(it)) && leaving.open_ended.insert(it));
    grow(&mut |it| {
        !leaving.open_ended.contains(it)
            && leaving.may_abandon(module, body(it))
            && leaving.abandoning.insert(it)
    });
    let alarms: Vec<_> = functions.iter().map(|&it| leaving.alarms(module, body(it))).collect();
    let mut alarms = alarms.into_iter();
    program.edit_bodies(|program, function, writer| {
        let (module, alarms) = (&program.module, alarms.next().unwrap_or_default());
        let is_open_ended = leaving.open_ended.contains(function);
        let alarm = |op: Op| alarms.iter().find(|it| it.0 == op).map(|it| it.1);
        end_tail_calls(module, writer, |op| match op {
            Op::Call { callee, .. } if module.functions[callee].linkage == Linkage::Extern => {
                alarm(op).is_some()
            }
            _ => is_open_ended && alarm(op) == Some(Alarm::Abandoned),
        });
        place_tries(writer, alarm);
        if is_open_ended {
            resume_in_place(module, function, writer);
        }
        simplify_cfg::renumber_blocks(&mut writer.body);
        if program.settings.optimise {
            dead_code::run(module, &mut writer.body);
            simplify_cfg::run(&mut writer.body);
        }
    });
}

impl Leaving {
    fn is_open_ended(&self, module: &Module, function: FuncId, body: &Body) -> bool {
        module.is_root(function)
            || body.blocks.values().any(|block| match block.terminator.kind {
                TerminatorKind::TailCall(Op::Call { callee, .. }) => {
                    module.is_elsewhere(callee) || self.open_ended.contains(callee)
                }
                TerminatorKind::TailCall(_) => true,
                _ => false,
            })
    }

    fn alarm(&self, module: &Module, op: Op) -> Option<Alarm> {
        match op {
            Op::Call { callee, .. }
                if module.functions[callee].body.is_some() && !self.open_ended.contains(callee) =>
            {
                self.abandoning.contains(callee).then_some(Alarm::Abandoned)
            }
            _ => (self.assumes && module.may_run_code(op)).then_some(Alarm::Invalid),
        }
    }

    /// Each operation of `body` that needs one, once.
    fn alarms(&self, module: &Module, body: &Body) -> Vec<(Op, Alarm)> {
        let mut alarms = indexmap::IndexMap::<_, _, rustc_hash::FxBuildHasher>::default();
        alarms.extend(body.operations().filter_map(|(op, _)| Some((op, self.alarm(module, op)?))));
        alarms.into_iter().collect()
    }

    /// A way out that only the edges of `Try`s lead to counts by their calls.
    fn may_abandon(&self, module: &Module, body: &Body) -> bool {
        let mut reached = SecondaryMap::<Block, bool>::new();
        reached[Block::ENTRY] = true;
        body.blocks.iter().any(|(block, data)| {
            let end = &data.terminator;
            let edges = if let TerminatorKind::Try(_) = end.kind { 1 } else { usize::MAX };
            if !reached[block] {
                return false;
            }
            end.edges.iter().take(edges).for_each(|edge| reached[edge.target] = true);
            end.kind == TerminatorKind::Abandon
                || data.operations().any(|(op, _)| self.alarm(module, op).is_some())
        })
    }
}

/// Turns the tail calls that `must_return` into calls.
fn end_tail_calls(module: &Module, writer: &mut Writer, must_return: impl Fn(Op) -> bool) {
    for block in writer.body.blocks.keys() {
        let end = writer.body.blocks[block].terminator.clone();
        if let TerminatorKind::TailCall(op @ Op::Call { callee, .. }) = end.kind
            && must_return(op)
        {
            (writer.block, writer.place) = (block, end.place);
            let results = match &module.functions[callee].signature.results {
                Results::Fixed(fixed) => {
                    writer.results(op, &end.operands, fixed.iter().map(|it| it.ty))
                }
                Results::Any => writer.results(op, &end.operands, [Type::Values]),
            };
            writer.leave(TerminatorKind::Return, &results);
        }
    }
}

/// A call outside any `Try` stands for a tail call, so its function has no frame to save.
fn place_tries(writer: &mut Writer, alarm: impl Fn(Op) -> Option<Alarm>) {
    let place = |inst: &Inst, handler: Option<&Edge>, writer: &mut Writer| {
        Some(match (alarm(inst.op)?, handler) {
            (alarm, Some(handler)) => (alarm, handler.clone()),
            (alarm, None) => {
                let way_out = writer.body.add_block([]);
                writer.body.blocks[way_out].terminator.kind = TerminatorKind::Abandon;
                let alarm = if alarm == Alarm::Abandoned { Alarm::AbandonedInTail } else { alarm };
                (alarm, Edge::to(way_out))
            }
        })
    };
    tries::rebuild(writer, |_| true, place);
}

fn resume_in_place(module: &Module, function: FuncId, writer: &mut Writer) {
    let results = &module.functions[function].signature.results;
    for block in writer.body.blocks.keys() {
        let end = &writer.body.blocks[block].terminator;
        if end.kind != TerminatorKind::Abandon {
            continue;
        }
        (writer.block, writer.place) = (block, crate::Place::UNKNOWN);
        match results {
            Results::Any => writer.leave(TerminatorKind::TailCall(Op::Resume), &[]),
            Results::Fixed(results) => {
                let boxes = writer.results(Op::Resume, &[], results.iter().map(|_| Type::Object));
                let pairs = boxes.into_iter().zip(results);
                let raw: Operands =
                    pairs.map(|(it, to)| writer.unboxed(module, it, to.ty)).collect();
                writer.leave(TerminatorKind::Return, &raw);
            }
        }
    }
}
