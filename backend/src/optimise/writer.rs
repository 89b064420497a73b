//! Appends code to a body while a pass rebuilds it.

use crate::{
    Builtin, ConstId, Place, Type,
    ir::{
        Alarm, Block, Body, Edge, Inst, Local, Locals, Module, Op, Operand, Operands, Provenance,
        Terminator, TerminatorKind,
    },
};
use milkwood_primitives::Role;

pub(crate) struct Writer {
    pub body: Body,
    pub block: Block,
    pub place: Place,
}

/// Where the results of a call go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Want {
    /// They are the function's own.
    Tail,
    /// To the parameters of this block.
    Join(Block),
}

impl Writer {
    pub fn new(body: Body) -> Self {
        Self { body, block: Block::ENTRY, place: Place::UNKNOWN }
    }

    /// Empties `block` and continues there. Returns what it held.
    pub fn reopen(&mut self, block: Block) -> (Vec<Inst>, Terminator) {
        self.block = block;
        let data = &mut self.body.blocks[block];
        let fresh = Vec::with_capacity(data.insts.len());
        let unreachable = Terminator::leave(TerminatorKind::Unreachable, &[], Place::UNKNOWN);
        (
            std::mem::replace(&mut data.insts, fresh),
            std::mem::replace(&mut data.terminator, unreachable),
        )
    }

    pub fn push(&mut self, inst: Inst) {
        self.body.blocks[self.block].insts.push(inst);
    }

    pub fn define(&mut self, results: &[Local], op: Op, operands: &[Operand]) {
        self.push(Inst::new(op, operands, results, self.place));
    }

    pub fn effect(&mut self, op: Op, operands: &[Operand]) {
        self.define(&[], op, operands);
    }

    pub fn value(&mut self, op: Op, operands: &[Operand], ty: Type) -> Operand {
        self.results(op, operands, [ty])[0]
    }

    pub fn results(
        &mut self,
        op: Op,
        operands: &[Operand],
        types: impl IntoIterator<Item = Type>,
    ) -> Operands {
        let results: Locals = types.into_iter().map(|ty| self.body.locals.push(ty)).collect();
        self.define(&results, op, operands);
        results.into_iter().map(Operand::Local).collect()
    }

    pub fn end(&mut self, terminator: Terminator) {
        self.body.blocks[self.block].terminator = terminator;
    }

    pub fn leave(&mut self, exit: TerminatorKind, operands: &[Operand]) {
        self.end(Terminator::leave(exit, operands, self.place));
    }

    pub fn jump(&mut self, target: Block, arguments: &[Operand]) {
        self.end(Terminator::jump(Edge::new(target, arguments), self.place));
    }

    /// Ends the block with a test, and returns the two new blocks that follow it.
    pub fn branch(&mut self, condition: Operand) -> [Block; 2] {
        let [yes, no] = [(); 2].map(|()| self.body.add_block([]));
        self.end(Terminator::branch(condition, Edge::to(yes), Edge::to(no), self.place));
        [yes, no]
    }

    /// Ends the block with a `Match`, and returns a new block for each type and one for all else.
    pub fn match_classes(&mut self, subject: Operand, types: Vec<ConstId>) -> Vec<Block> {
        let blocks: Vec<_> = (0..=types.len()).map(|_| self.body.add_block([])).collect();
        let edges = blocks.iter().copied().map(Edge::to).collect();
        self.end(Terminator {
            edges,
            ..Terminator::leave(TerminatorKind::Match(types), &[subject], self.place)
        });
        blocks
    }

    /// Emits `inst` inside a `Try`, and continues in a new block.
    pub fn attempt(&mut self, inst: Inst, alarm: Alarm, handler: Edge) {
        let next = self.body.add_block([]);
        let end = Terminator::leave(TerminatorKind::Try(alarm), &[], inst.place);
        self.end(Terminator { edges: [Edge::to(next), handler].into(), ..end });
        self.block = next;
        self.push(inst);
        self.effect(Op::EndTry, &[]);
    }

    /// An object that stands for a value of any type, as a saved frame holds it.
    pub fn boxed(&mut self, module: &Module, value: Operand) -> Operand {
        match module.type_of(&self.body, value) {
            Type::Object => value,
            Type::Values => self.value(Op::Rest(0), &[value], Type::Object),
            raw => self.value(playing(module, Role::Boxes, raw), &[value], Type::Object),
        }
    }

    /// The inverse of [`Self::boxed`].
    pub fn unboxed(&mut self, module: &Module, object: Operand, ty: Type) -> Operand {
        match ty {
            Type::Object => object,
            Type::Values => self.value(Op::Spread, &[object], ty),
            raw => self.value(playing(module, Role::Unboxes, raw), &[object], ty),
        }
    }

    /// A block that defines these locals as its parameters.
    pub fn join(&mut self, results: &[Local]) -> Block {
        let block = self.body.add_block([]);
        self.body.blocks[block].parameters = results.to_vec();
        block
    }

    /// Ends the block with a call.
    pub fn call(&mut self, op: Op, operands: &[Operand], provenance: Provenance, want: Want) {
        let Want::Join(join) = want else {
            let call = Terminator::leave(TerminatorKind::TailCall(op), operands, self.place);
            return self.end(Terminator { provenance, ..call });
        };
        let parameters = self.body.blocks[join].parameters.clone();
        let results: Locals =
            parameters.into_iter().map(|p| self.body.locals.push(self.body.locals[p])).collect();
        self.push(Inst { provenance, ..Inst::new(op, operands, &results, self.place) });
        self.jump(join, &results.into_iter().map(Operand::Local).collect::<Operands>());
    }

    /// Ends the block by handing on `results`, as if a call had returned them.
    pub fn deliver(&mut self, results: &[Operand], want: Want) {
        let Want::Join(join) = want else { return self.leave(TerminatorKind::Return, results) };
        let parameters: Operands =
            self.body.blocks[join].parameters.iter().map(|&local| local.into()).collect();
        let arguments = match (self.are_values(&parameters), self.are_values(results)) {
            (true, true) => results.into(),
            (true, false) => self.results(Op::Pack, results, [Type::Values]),
            (false, _) => self.exactly(parameters.len(), results),
        };
        self.jump(join, &arguments);
    }

    /// The first `count` of `results`, padded with `#f`.
    pub fn exactly(&mut self, count: usize, results: &[Operand]) -> Operands {
        if self.are_values(results) {
            (0..count as u32).map(|n| self.value(Op::Nth(n), results, Type::Object)).collect()
        } else {
            results.iter().copied().chain(std::iter::repeat(Operand::FALSE)).take(count).collect()
        }
    }

    pub fn are_values(&self, operands: &[Operand]) -> bool {
        matches!(operands, [Operand::Local(only)] if self.body.locals[*only] == Type::Values)
    }
}

fn playing(module: &Module, role: fn(Builtin) -> Role, raw: Type) -> Op {
    let primitive = module.primitives.with_role(role(raw.saved_class()));
    Op::Primitive(primitive.expect("the standard table has this role"))
}
