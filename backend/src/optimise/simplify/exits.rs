//! Turns a block whose exit is only ever called from its own body into a plain call.

use super::{
    Simplifier,
    calls::{Call, Destination, accepts},
    rewrite::Rewriter,
};
use crate::{
    Builtin, FuncId, Results, Type,
    ir::{Block, Body, Inst, Module, Op, Operand, TerminatorKind, frame},
    optimise::{
        types::{Key, Many},
        writer::Writer,
    },
};
use cranelift_entity::SecondaryMap;

impl Rewriter<'_, '_, '_> {
    pub fn catch(&mut self, mut call: Call, results: Destination) {
        let Some(function) = self.local_block(&call) else {
            return self.finish(call, false, results);
        };
        let local = self.simplifier.with_local_exits(function);
        call.operands.push(Operand::FALSE);
        call.types.push(self.ty(Operand::FALSE));
        let call = self.enter(local, &call, true);
        let inline =
            self.simplifier.simplify(local).is_some_and(|summary| summary.size <= self.room);
        self.changed = true;
        self.finish(call, inline, results);
    }

    fn local_block(&mut self, call: &Call) -> Option<FuncId> {
        let function = self.known_function(call)?;
        self.simplifier.simplify(function)?;
        let module = &self.simplifier.program.module;
        let data = &module.functions[function];
        let plain = !data.signature.takes_more()
            && data.signature.required.iter().all(|p| p.declared.is_none());
        let body = data
            .body
            .as_ref()
            .filter(|_| plain && accepts(module, function, &[Operand::FALSE], None))?;
        let exit = exit_of(body);
        let calls = body.operations().filter(|&(op, operands)| is_exit(op, operands, exit)).count();
        // The call of a cleanup that a jump would make has no place to resume at.
        if module.is_resident() && calls > 0 && body.insts().any(|inst| inst.op == Op::Wind) {
            return None;
        }
        let side_exits = module.side_exits(body);
        let uses = body.blocks.iter().filter(|it| !side_exits[it.0]).flat_map(|it| it.1.uses());
        (uses.filter(|&operand| operand == exit).count() == calls).then_some(function)
    }
}

impl Simplifier<'_, '_> {
    /// One copy serves all blocks, or a body that is its own block would be copied without end.
    fn with_local_exits(&mut self, function: FuncId) -> FuncId {
        if let Some(&known) = self.local_blocks.get(&function) {
            return known;
        }
        let local = self.copy(function);
        self.local_blocks.insert(function, local);
        self.facts.set_many(Key::Results(local), Many::any_number_of(self.universe.anything()));
        let (masks, module) = (self.program.settings.interruptible, &mut self.program.module);
        let body = module.functions[local].body.take().map(|body| save_block(module, body));
        let data = &mut module.functions[local];
        data.signature.results = Results::Any;
        data.body = body.map(|body| exits_as_returns(body, masks));
        local
    }
}

fn exit_of(body: &Body) -> Operand {
    (*body.parameters().last().expect("the body of a block takes its exit")).into()
}

fn is_exit(op: Op, operands: &[Operand], exit: Operand) -> bool {
    op == Op::Invoke && operands[0] == exit
        || op == Op::Apply && operands.len() == 2 && operands[0] == exit
}

/// Has side exits that need the exit make one, and establish its block again.
fn save_block(module: &Module, mut body: Body) -> Body {
    let (exit, side_exits) = (exit_of(&body), module.side_exits(&body));
    if !body.blocks.iter().any(|it| side_exits[it.0] && it.1.uses().any(|used| used == exit)) {
        return body;
    }
    let made = body.locals.push(Type::Object);
    for (block, data) in &mut body.blocks {
        let place = data.terminator.place;
        let saved = data.uses_mut().filter(|used| side_exits[block] && **used == exit);
        saved.for_each(|used| *used = made.into());
        if data.terminator.kind == TerminatorKind::Abandon {
            data.insts.push(Inst::new(Op::Save(frame::BLOCK), &[made.into()], &[], place));
        }
        if block == Block::ENTRY {
            data.insts.insert(0, Inst::new(Op::New(Builtin::Exit.into()), &[], &[made], place));
        }
    }
    body
}

/// The blocks of `body` are in reverse postorder, so one walk knows the open cleanups everywhere.
fn exits_as_returns(body: Body, masks: bool) -> Body {
    let exit = exit_of(&body);
    let mut writer = Writer::new(body);
    let mut open = SecondaryMap::<Block, Vec<Operand>>::new();
    'blocks: for block in writer.body.blocks.keys() {
        let mut cleanups = open[block].clone();
        let (insts, terminator) = writer.reopen(block);
        for inst in insts {
            match inst.op {
                Op::Wind => cleanups.push(inst.operands[0]),
                Op::Unwind => drop(cleanups.pop()),
                op if is_exit(op, &inst.operands, exit) => {
                    writer.place = inst.place;
                    leave(&mut writer, op, &inst.operands[1..], &cleanups, masks);
                    continue 'blocks;
                }
                _ => {}
            }
            writer.push(inst);
        }
        terminator.edges.iter().for_each(|edge| open[edge.target] = cleanups.clone());
        writer.place = terminator.place;
        match terminator.kind {
            TerminatorKind::TailCall(op) if is_exit(op, &terminator.operands, exit) => {
                leave(&mut writer, op, &terminator.operands[1..], &[], masks);
            }
            _ => writer.end(terminator),
        }
    }
    writer.body
}

fn leave(writer: &mut Writer, op: Op, arguments: &[Operand], cleanups: &[Operand], masks: bool) {
    let values =
        writer.value(if op == Op::Apply { Op::Spread } else { Op::Pack }, arguments, Type::Values);
    for &cleanup in cleanups.iter().rev() {
        writer.effect(Op::Unwind, &[]);
        if cleanup == Operand::MASK {
            continue;
        }
        if masks {
            writer.effect(Op::Wind, &[Operand::MASK]);
        }
        writer.effect(Op::Invoke, &[cleanup]);
        if masks {
            writer.effect(Op::Unwind, &[]);
        }
    }
    writer.leave(TerminatorKind::Return, &[values]);
}
