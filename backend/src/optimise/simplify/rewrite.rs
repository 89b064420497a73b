//! One walk over a body, in which each instruction is kept, replaced or dropped.

use super::{
    Simplifier,
    budget::{self, Means},
    calls::Call,
};
use crate::{
    Builtin, ConstId, FuncId, Type,
    ir::{
        Block, Body, Cfg, Inst, Local, Locals, Op, Operand, Operands, Substitution, Terminator,
        TerminatorKind, Visit,
    },
    optimise::{
        heat,
        types::{Ty, Typing},
        writer::Writer,
    },
};
use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub(super) type Types = SmallVec<[Ty; 4]>;

pub(super) struct Rewriter<'a, 'p, 's> {
    pub simplifier: &'a mut Simplifier<'p, 's>,
    pub function: FuncId,
    pub writer: &'a mut Writer,
    pub typing: &'a Typing,
    pub substitution: Substitution,
    /// The instruction whose first result each local is.
    definitions: SecondaryMap<Local, Option<(Op, Operands)>>,
    /// Locals that are used other than by reading their elements.
    touched: SecondaryMap<Local, bool>,
    uses: SecondaryMap<Local, u32>,
    /// The results of the sharable instructions that dominate the current position.
    available: IndexMap<(Op, Operands), Locals, FxBuildHasher>,
    /// How often the current block runs.
    pub heat: Heat,
    /// How many instructions inlining may still add.
    pub room: usize,
    /// How many it has added.
    added: usize,
    /// How many it may add without the budget.
    allowance: usize,
    pub changed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Heat {
    Cold,
    /// It runs once at most, in a program so large that much does.
    Once,
    Ordinary,
    Hot,
}

/// Returns whether anything changed, and how much of the budget it has used.
pub(super) fn run(
    simplifier: &mut Simplifier,
    function: FuncId,
    writer: &mut Writer,
    cfg: &Cfg,
    typing: &Typing,
    size_limit: usize,
) -> (bool, usize) {
    let blocks = heat::of_blocks(&simplifier.program.module, &writer.body);
    let recursive = writer.body.operations().any(|(op, _)| op.calls(function));
    let hot = recursive || simplifier.dispatch.is_dispatcher(function);
    let is_cold = simplifier.program.module.functions[function].is_cold;
    let runs_once = simplifier.budget.standings[function].runs_once;
    let (size, first_size) = (writer.body.size(), simplifier.program.first_sizes[function]);
    let mut rewriter = Rewriter {
        touched: touched_locals(&writer.body),
        uses: writer.body.use_counts(),
        definitions: writer.body.local_table(),
        room: size_limit.saturating_sub(size),
        allowance: first_size.map_or(0, budget::allowance).saturating_sub(size),
        added: 0,
        simplifier,
        function,
        writer,
        typing,
        substitution: Substitution::default(),
        available: IndexMap::default(),
        heat: Heat::Ordinary,
        changed: false,
    };
    let mut scopes = Vec::new();
    for visit in cfg.walk() {
        let Visit::Enter(block) = visit else {
            let mark = scopes.pop().unwrap_or(0);
            while rewriter.available.len() > mark {
                rewriter.available.pop();
            }
            continue;
        };
        scopes.push(rewriter.available.len());
        rewriter.heat = match is_cold || blocks[block].is_cold {
            true => Heat::Cold,
            false if hot || blocks[block].in_loop => Heat::Hot,
            false if runs_once => Heat::Once,
            false => Heat::Ordinary,
        };
        rewriter.block(block);
    }
    rewriter.substitution.apply(&mut rewriter.writer.body);
    (rewriter.changed, rewriter.added)
}

fn touched_locals(body: &Body) -> SecondaryMap<Local, bool> {
    let mut touched = body.local_table::<bool>();
    let mut touch = |operand: Operand| operand.local().into_iter().for_each(|l| touched[l] = true);
    for (op, operands) in body.operations() {
        op.exposed(operands).iter().copied().for_each(&mut touch);
    }
    for terminator in body.blocks.values().map(|block| &block.terminator) {
        terminator.edges.iter().flat_map(|edge| &edge.arguments).copied().for_each(&mut touch);
    }
    touched
}

impl Rewriter<'_, '_, '_> {
    /// Accounts for instructions that are about to be added.
    pub fn spend(&mut self, size: usize) {
        (self.room, self.added) = (self.room.saturating_sub(size), self.added + size);
        self.simplifier.budget.spend(size);
    }

    pub fn has_budget(&self) -> bool {
        self.simplifier.budget.is_left_for(self.function)
    }

    /// How far the code here may grow in order to run faster.
    pub fn means(&self) -> Means {
        match (self.heat, self.has_budget()) {
            (Heat::Hot | Heat::Ordinary, true) => Means::Ample,
            (Heat::Once, true) => Means::Scarce,
            (Heat::Hot, false) if self.added < self.allowance => Means::Scarce,
            (Heat::Hot, false) if self.is_own_hot_code() => Means::Scarce,
            _ => Means::Spent,
        }
    }

    /// A part's loops need their guards, however much its copies from other parts have taken.
    fn is_own_hot_code(&self) -> bool {
        let Simplifier { program, budget, .. } = &*self.simplifier;
        let is_own = program.module.open.is_some() && !program.module.imports(self.function);
        is_own && !budget.standings[self.function].is_cool
    }

    fn block(&mut self, block: Block) {
        let (insts, mut terminator) = self.writer.reopen(block);
        let typing = self.typing;
        let Some((reached, mut types)) = typing.block(block) else { return };
        let mut take = |count| types.split_off(..count).unwrap_or_default();
        let count = insts.len();
        for (index, mut inst) in insts.into_iter().enumerate() {
            let types = take(inst.operands.len());
            self.propagate_constants(&mut inst.operands, types);
            self.writer.place = inst.place;
            self.instruction(inst, types);
            if reached.stops_at == Some(index) {
                self.changed |= index + 1 < count || terminator.kind != TerminatorKind::Unreachable;
                return self.writer.leave(TerminatorKind::Unreachable, &[]);
            }
        }
        let types = take(terminator.operands.len());
        self.propagate_constants(&mut terminator.operands, types);
        for edge in &mut terminator.edges {
            let types: Types = edge.arguments.iter().map(|&argument| self.ty(argument)).collect();
            self.propagate_constants(&mut edge.arguments, &types);
        }
        self.writer.place = terminator.place;
        self.terminator(terminator, types, &reached.edges);
    }

    /// Replaces the operands that can be only one object by that constant.
    fn propagate_constants(&mut self, operands: &mut Operands, types: &[Ty]) {
        for (operand, &ty) in operands.iter_mut().zip(types) {
            *operand = self.substitution.resolve(*operand);
            let Simplifier { universe, program, .. } = &mut *self.simplifier;
            if operand.local().is_some()
                && let Some(constant) = universe.as_constant(&program.module, ty)
            {
                *operand = program.module.constant(constant).into();
                self.changed = true;
            }
        }
    }

    /// The type of an operand where it is defined.
    pub fn ty(&self, operand: Operand) -> Ty {
        let Simplifier { universe, program, .. } = &*self.simplifier;
        match operand {
            Operand::Const(constant) => universe.constant(&program.module, constant),
            Operand::Local(local) if self.writer.body.locals[local] != Type::Object => Ty::RAW,
            Operand::Local(local) if self.typing.locals[local].is_nothing() => universe.anything(),
            Operand::Local(local) => self.typing.locals[local],
        }
    }

    pub fn definition(&self, operand: Operand) -> Option<(Op, &[Operand])> {
        self.definitions[operand.local()?].as_ref().map(|(op, operands)| (*op, &operands[..]))
    }

    /// The elements of a vector that is made here and never changed.
    pub fn elements(&self, vector: Operand) -> Option<Operands> {
        match (vector, self.definition(vector)) {
            (Operand::Const(ConstId::EMPTY_VECTOR), _) => Some(Operands::new()),
            (Operand::Local(local), Some((Op::New(class), elements)))
                if class == Builtin::Vector.into() && !self.touched[local] =>
            {
                Some(elements.into())
            }
            _ => None,
        }
    }

    /// The elements of a vector that is made here for one use only.
    pub fn private_elements(&self, vector: Operand) -> Option<Operands> {
        match (vector, self.definition(vector)) {
            (Operand::Local(local), Some((Op::New(class), elements)))
                if class == Builtin::Vector.into() =>
            {
                (self.uses[local] <= 1).then(|| elements.into())
            }
            _ => self.elements(vector),
        }
    }

    pub fn rest_vector(&mut self, elements: &[Operand]) -> Operand {
        if elements.is_empty() {
            return ConstId::EMPTY_VECTOR.into();
        }
        let (vector, op) =
            (self.writer.body.locals.push(Type::Object), Op::New(Builtin::Vector.into()));
        self.writer.define(&[vector], op, elements);
        (self.definitions[vector], self.touched[vector]) = (Some((op, elements.into())), true);
        vector.into()
    }

    fn instruction(&mut self, mut inst: Inst, types: &[Ty]) {
        if inst.op.is_call() {
            let Inst { op, operands, results, provenance, .. } = inst;
            let call = Call { op, operands, types: Types::from_slice(types), provenance };
            return self.call(call, Some(&results));
        }
        if let Some(results) = self.fold(&mut inst, types) {
            return self.replace(&inst, &results);
        }
        if self.may_share(inst.op) {
            let key = (inst.op, Operands::from_slice(&inst.operands));
            match self.available.get(&key) {
                Some(earlier) if earlier.len() >= inst.results.len() => {
                    let earlier: Operands = earlier.iter().map(|&local| local.into()).collect();
                    return self.replace(&inst, &earlier);
                }
                Some(_) => {}
                None => drop(self.available.insert(key, Locals::from_slice(&inst.results))),
            }
        }
        if let Some(&result) = inst.results.first() {
            self.definitions[result] = Some((inst.op, Operands::from_slice(&inst.operands)));
        }
        self.writer.push(inst);
    }

    fn replace(&mut self, inst: &Inst, results: &[Operand]) {
        for (&result, &value) in inst.results.iter().zip(results) {
            self.substitution.replace(result, value);
        }
        self.changed = true;
    }

    fn may_share(&self, op: Op) -> bool {
        let Simplifier { facts, program, .. } = &*self.simplifier;
        program.module.may_share(op, |slot| facts.is_immutable(&program.module, slot))
    }

    fn terminator(&mut self, mut terminator: Terminator, types: &[Ty], possible: &[bool]) {
        match &mut terminator.kind {
            TerminatorKind::TailCall(op) => {
                let call = Call {
                    op: *op,
                    operands: terminator.operands,
                    types: Types::from_slice(types),
                    provenance: terminator.provenance,
                };
                return self.call(call, None);
            }
            TerminatorKind::Return if self.writer.are_values(&terminator.operands) => {
                let values =
                    terminator.operands[0].local().and_then(|l| self.typing.values.get(&l));
                if let Some(count @ ..=16) = values.and_then(|values| values.count()) {
                    terminator.operands = self.writer.exactly(count as usize, &terminator.operands);
                    self.changed = true;
                }
            }
            TerminatorKind::Match(cases) if possible.contains(&false) => {
                let mut flags = possible.iter();
                cases.retain(|_| flags.next() == Some(&true));
                let mut flags = possible.iter();
                terminator.edges.retain(|_| flags.next() == Some(&true));
                cases.truncate(terminator.edges.len().saturating_sub(1));
                return self.end_with_fewer_edges(terminator);
            }
            TerminatorKind::If if possible.contains(&false) => {
                let mut flags = possible.iter();
                terminator.edges.retain(|_| flags.next() == Some(&true));
                return self.end_with_fewer_edges(terminator);
            }
            _ => self.changed |= self.fold_branch(&mut terminator),
        }
        self.writer.end(terminator);
    }

    fn end_with_fewer_edges(&mut self, terminator: Terminator) {
        self.changed = true;
        match &terminator.edges[..] {
            [] => self.writer.leave(TerminatorKind::Unreachable, &[]),
            [only] => self.writer.jump(only.target, &only.arguments),
            _ => self.writer.end(terminator),
        }
    }
}
