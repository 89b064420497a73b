//! Types every operand of one body. A test or check narrows its subject in what it dominates.

use super::{Analysis, Key, Many, Ty, Universe, calls::Arguments};
use crate::{
    Builtin, ClassId, ConstId, Constant, FuncId, Type,
    ir::{Block, Body, Cfg, Inst, Local, Op, Operand, Terminator, TerminatorKind, Visit},
};
use cranelift_entity::SecondaryMap;
use milkwood_primitives::{Kind, Role};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;

/// After this many walks over a body, its loops may carry anything.
const MOST_WALKS: usize = 40;

/// Which code is taken to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Exact,
    /// Also what follows an instruction that cannot finish, or a test of nothing.
    PastDeadEnds,
}

type LocalTypes = SmallVec<[(Local, Ty); 2]>;

#[derive(Default)]
pub(crate) struct Typing {
    /// The type of each local where it is defined.
    pub locals: SecondaryMap<Local, Ty>,
    pub values: FxHashMap<Local, Many>,
    pub returns: Many,
    blocks: SecondaryMap<Block, Option<Reached>>,
    operands: Vec<Ty>,
}

/// A block that can run.
#[derive(Clone)]
pub(crate) struct Reached {
    start: usize,
    /// The index of an instruction that never finishes.
    pub stops_at: Option<usize>,
    /// Which edges can be taken.
    pub edges: SmallVec<[bool; 2]>,
}

/// A block, and the index of an instruction or, just past those, of the terminator.
pub(crate) type Position = (Block, usize);

impl Typing {
    /// Each instruction and terminator that can run, with the types of its operands.
    pub fn steps<'t>(&'t self, body: &Body) -> impl Iterator<Item = (Position, &'t [Ty])> {
        body.blocks
            .iter()
            .filter_map(|(block, data)| {
                let (reached, mut types) = self.block(block)?;
                let counts = data.insts.iter().map(|inst| inst.operands.len());
                let counts = counts.chain([data.terminator.operands.len()]).enumerate();
                let steps = counts.take(reached.stops_at.map_or(usize::MAX, |last| last + 1));
                Some(steps.map(move |(index, count)| {
                    ((block, index), types.split_off(..count).unwrap_or_default())
                }))
            })
            .flatten()
    }

    /// How far a block runs, and the types of the operands of its instructions and its
    /// terminator, one after another.
    pub fn block(&self, block: Block) -> Option<(&Reached, &[Ty])> {
        self.blocks[block].as_ref().map(|reached| (reached, &self.operands[reached.start..]))
    }
}

/// What a boolean local says about other values.
#[derive(Clone, Copy)]
enum Condition {
    Is(Operand, ConstId),
    Same(Operand, Operand, bool),
}

struct Flow<'a, 'b> {
    analysis: &'a mut Analysis<'b>,
    universe: Rc<Universe>,
    body: &'a Body,
    cfg: &'a Cfg,
    typing: Typing,
    /// The types at the current position, and how to restore those further out.
    current: SecondaryMap<Local, Ty>,
    undo: Vec<(Local, Ty)>,
    conditions: SecondaryMap<Local, Option<Condition>>,
    /// For a block that can run, what its only edge has shown.
    entries: SecondaryMap<Block, Option<LocalTypes>>,
    visited: SecondaryMap<Block, bool>,
    again: bool,
    walks: usize,
    reach: Reach,
}

impl Analysis<'_> {
    pub fn type_body(&mut self, function: FuncId, body: &Body, cfg: &Cfg) -> Typing {
        self.type_body_with(function, body, cfg, Reach::Exact)
    }

    pub(super) fn type_body_with(
        &mut self,
        function: FuncId,
        body: &Body,
        cfg: &Cfg,
        reach: Reach,
    ) -> Typing {
        let operands = Vec::with_capacity(2 * body.locals.len());
        let (locals, blocks) = (body.local_table(), body.block_table());
        let mut typing = Typing { locals, blocks, operands, ..Typing::default() };
        let data = &self.module.functions[function];
        for (index, &local) in body.parameters().iter().enumerate() {
            let ty = self.facts.get(Key::Parameter(function, index as u32));
            let position = index.checked_sub(data.first_required());
            let required = position.and_then(|position| data.signature.required.get(position));
            typing.locals[local] = match required {
                _ if body.locals[local] != Type::Object => Ty::RAW,
                Some(parameter) => self.passing(ty, parameter.declared),
                None if data.signature.rest && position == Some(data.signature.required.len()) => {
                    self.facts.universe.within(ty, self.facts.universe.of_class(Builtin::Vector))
                }
                None => ty,
            };
        }
        let mut flow = Flow {
            universe: self.facts.universe.clone(),
            analysis: self,
            body,
            cfg,
            typing,
            current: body.local_table(),
            undo: Vec::new(),
            conditions: body.local_table(),
            entries: body.block_table(),
            visited: body.block_table(),
            again: true,
            walks: 0,
            reach,
        };
        flow.entries[Block::ENTRY] = Some(SmallVec::new());
        while std::mem::take(&mut flow.again) {
            flow.visit_blocks();
            flow.walks += 1;
        }
        flow.typing
    }
}

impl Flow<'_, '_> {
    fn visit_blocks(&mut self) {
        self.visited.values_mut().for_each(|visited| *visited = false);
        self.typing.operands.clear();
        self.typing.blocks.values_mut().for_each(|reached| *reached = None);
        let mut scopes = Vec::new();
        for visit in self.cfg.walk() {
            match visit {
                Visit::Enter(block) => {
                    scopes.push(self.undo.len());
                    self.visit(block);
                }
                Visit::Leave => self.restore(scopes.pop().unwrap_or(0)),
            }
        }
    }

    fn visit(&mut self, block: Block) {
        self.visited[block] = true;
        let Some(shown) = self.entries[block].take() else { return };
        for &(local, ty) in &shown {
            self.narrow(local.into(), ty);
        }
        self.entries[block] = Some(shown);
        let data = &self.body.blocks[block];
        for &parameter in &data.parameters {
            self.current[parameter] = self.typing.locals[parameter];
        }
        let start = self.typing.operands.len();
        let stops_at = data
            .insts
            .iter()
            .position(|inst| !self.instruction(inst) && self.reach == Reach::Exact);
        let edges =
            if stops_at.is_none() { self.terminator(&data.terminator) } else { SmallVec::new() };
        self.typing.blocks[block] = Some(Reached { start, stops_at, edges });
    }

    fn ty(&mut self, operand: Operand) -> Ty {
        match operand {
            Operand::Local(local) => self.current[local],
            Operand::Const(constant) => self.analysis.constant(constant),
        }
    }

    fn record(&mut self, operands: &[Operand]) -> SmallVec<[Ty; 4]> {
        let start = self.typing.operands.len();
        for &operand in operands {
            let ty = self.ty(operand);
            self.typing.operands.push(ty);
        }
        SmallVec::from_slice(&self.typing.operands[start..])
    }

    /// The values that one operand of type `Values` holds, or that several objects make.
    fn many(&self, operands: &[Operand], types: &[Ty]) -> Many {
        match *operands {
            [Operand::Local(only)] if self.body.locals[only] == Type::Values => {
                self.typing.values.get(&only).cloned().unwrap_or_default()
            }
            _ => self.universe.exactly(types),
        }
    }

    fn define(&mut self, local: Local, ty: Ty) {
        let ty = if self.body.locals[local] == Type::Object { ty } else { Ty::RAW };
        (self.current[local], self.typing.locals[local]) = (ty, ty);
    }

    fn define_many(&mut self, results: &[Local], many: Many) -> bool {
        for (index, &result) in results.iter().enumerate() {
            self.define(result, self.universe.nth(&many, index));
            if self.body.locals[result] == Type::Values {
                self.typing.values.insert(result, many.clone());
            }
        }
        !many.is_never()
    }

    /// Returns whether any object is left.
    fn narrow(&mut self, operand: Operand, ty: Ty) -> bool {
        if let Operand::Local(local) = operand
            && self.current[local] != ty
        {
            self.undo.push((local, std::mem::replace(&mut self.current[local], ty)));
        }
        !ty.is_nothing()
    }

    fn restore(&mut self, mark: usize) {
        for &(local, ty) in self.undo[mark..].iter().rev() {
            self.current[local] = ty;
        }
        self.undo.truncate(mark);
    }

    /// The constant type that an operand is known to be.
    fn as_type(&self, operand: Operand) -> Option<ConstId> {
        operand.constant().filter(|&constant| self.analysis.module[constant].is_type())
    }

    /// Returns whether the instruction can finish.
    fn instruction(&mut self, inst: &Inst) -> bool {
        let (module, u) = (self.analysis.module, self.universe.clone());
        let types = self.record(&inst.operands);
        let operands = &inst.operands;
        let mut condition = None;
        let result = match inst.op {
            Op::Call { .. } | Op::Invoke | Op::Apply => {
                let results = self.call(inst.op, operands, &types);
                return self.define_many(&inst.results, results);
            }
            Op::Resume => {
                return self.define_many(&inst.results, Many::any_number_of(u.anything()));
            }
            Op::Catch => {
                let exit = u.ty(u.of_site(Builtin::Exit.into(), inst.provenance.allocation_site));
                let mut results =
                    self.analysis.invoke(types[0], Arguments { fixed: &[exit], more: None });
                for abstract_object in u.sets.members(exit.set) {
                    let passed = self.analysis.facts.get_many(Key::Exit(abstract_object));
                    results = u.join_many(&results, &passed);
                }
                return self.define_many(&inst.results, results);
            }
            Op::ResumeCoroutine | Op::YieldCoroutine | Op::CloseCoroutine => {
                if inst.op != Op::CloseCoroutine {
                    let last = operands.len() - 1;
                    self.analysis.escape(u.from(&self.many(&operands[last..], &[]), 0));
                }
                let received = self.analysis.facts.get(Key::Escaped);
                return self.define_many(&inst.results, Many::any_number_of(received));
            }
            Op::Pack => return self.define_many(&inst.results, u.exactly(&types)),
            Op::Spread => {
                let elements = self.analysis.load_elements(types[0]);
                return self.define_many(&inst.results, Many::any_number_of(elements));
            }
            Op::Check | Op::Assume => {
                let passing = self.analysis.passing(types[0], self.as_type(operands[1]));
                return self.narrow(operands[0], passing);
            }
            Op::CheckBound(_) => {
                return self.narrow(operands[0], u.without(types[0], u.of_class(Builtin::Unbound)));
            }
            Op::Primitive(primitive) => {
                let descriptor = &module.primitives[primitive];
                let objects = self.analysis.primitive(descriptor, &types);
                condition = match descriptor.role {
                    Role::Identical | Role::Equivalent => {
                        Some(Condition::Same(operands[0], operands[1], true))
                    }
                    Role::Distinct => Some(Condition::Same(operands[0], operands[1], false)),
                    Role::Not => Some(Condition::Same(operands[0], Operand::FALSE, true)),
                    Role::Truth => Some(Condition::Same(operands[0], Operand::FALSE, false)),
                    _ => None,
                };
                if condition.is_none() {
                    for (&result, &kind) in inst.results.iter().zip(&descriptor.results) {
                        self.define(
                            result,
                            if kind == Kind::Boolean { u.boolean(true, true) } else { objects },
                        );
                    }
                    return true;
                }
                objects
            }
            Op::Is => match self.as_type(operands[1]) {
                Some(ty) => {
                    condition = Some(Condition::Is(operands[0], ty));
                    let passes = !self.analysis.passing(types[0], Some(ty)).is_nothing();
                    u.boolean(passes, !self.analysis.failing(types[0], Some(ty)).is_nothing())
                }
                None => u.boolean(true, true),
            },
            Op::New(class) | Op::NewFilled(class) => self.allocate(inst, class, &types),
            Op::Rest(skip) => {
                let vector =
                    u.ty(u.of_site(Builtin::Vector.into(), inst.provenance.allocation_site));
                self.analysis
                    .store_elements(vector, u.from(&self.many(operands, &types), skip as usize));
                vector
            }
            Op::Nth(index) => u.nth(&self.many(operands, &types), index as usize),
            Op::Load(slot) => self.analysis.facts.get(Key::Slot(slot)),
            Op::LoadElement(_) => self.analysis.load_elements(types[0]),
            Op::CompareAndSwap(slot) => {
                self.analysis.facts.learn(Key::Slot(slot), types[2]);
                self.analysis.facts.get(Key::Slot(slot))
            }
            Op::CompareAndSwapElement(_) => {
                self.analysis.store_elements(types[0], u.within(types[3], u.objects));
                self.analysis.load_elements(types[0])
            }
            Op::Read(variable) | Op::CompareAndSwapVariable(variable) => {
                if let Some(&new) = types.last() {
                    self.analysis.facts.learn(Key::Variable(variable), new);
                }
                let initial = self.analysis.constant(module.variables[variable].initial);
                u.join(initial, self.analysis.facts.get(Key::Variable(variable)))
            }
            Op::Store(slot) => {
                self.analysis.facts.learn(Key::Slot(slot), types[1]);
                return true;
            }
            Op::Write(variable) => {
                self.analysis.facts.learn(Key::Variable(variable), types[0]);
                return true;
            }
            Op::StoreElement(_) => {
                if types[2] != Ty::RAW {
                    self.analysis.store_elements(types[0], types[2]);
                }
                return true;
            }
            Op::Wind => {
                self.analysis.invoke(types[0], Arguments { fixed: &[], more: None });
                return true;
            }
            Op::Unwind | Op::Cold | Op::Bind(_) | Op::Length(_) => Ty::RAW,
            Op::Save(_) | Op::EndTry => Ty::RAW,
        };
        if let Some(&local) = inst.results.first() {
            self.define(local, result);
            self.conditions[local] = condition;
        }
        true
    }

    fn allocate(&mut self, inst: &Inst, class: ClassId, types: &[Ty]) -> Ty {
        let u = self.universe.clone();
        let object = u.ty(u.of_site(class, inst.provenance.allocation_site));
        let mut types = types.iter().copied();
        for (slot, ty) in self.analysis.hierarchy.slots(self.analysis.module, class).zip(&mut types)
        {
            self.analysis.facts.learn(Key::Slot(slot), ty);
        }
        self.analysis.store_elements(object, u.within(u.join_all(types), u.objects));
        object
    }

    fn call(&mut self, op: Op, operands: &[Operand], types: &[Ty]) -> Many {
        let arguments = match (op, types) {
            (Op::Call { callee, .. }, _) => return self.analysis.call(callee, types),
            // The object runs other code than the body that is here.
            _ if self.analysis.module.is_resident() => {
                return Many::any_number_of(self.universe.anything());
            }
            (Op::Apply, [_, fixed @ .., vector]) => {
                Arguments { fixed, more: Some(self.analysis.load_elements(*vector)) }
            }
            _ => Arguments { fixed: &types[1..], more: None },
        };
        // A function that a pass has just made has no abstract object of its own.
        if let Some(&Constant::Function(function)) = self.analysis.module.as_constant(operands[0]) {
            return self.analysis.enter(function, arguments);
        }
        self.analysis.invoke(types[0], arguments)
    }

    fn terminator(&mut self, terminator: &Terminator) -> SmallVec<[bool; 2]> {
        let types = self.record(&terminator.operands);
        let returned = match terminator.kind {
            TerminatorKind::Return => self.many(&terminator.operands, &types),
            TerminatorKind::TailCall(op) => self.call(op, &terminator.operands, &types),
            _ => Many::never(),
        };
        if !returned.is_never() {
            self.typing.returns = self.universe.join_many(&self.typing.returns, &returned);
        }
        let mut unmatched = types.first().copied().unwrap_or_default();
        let goes_on = self.reach == Reach::PastDeadEnds && unmatched.is_nothing();
        let taken = |(index, edge): (usize, &crate::ir::Edge)| {
            let mark = self.undo.len();
            let possible = match &terminator.kind {
                TerminatorKind::If => self.assume(terminator.operands[0], index == 0),
                TerminatorKind::Match(cases) => {
                    let case = cases.get(index).copied();
                    let matched = self.analysis.passing(unmatched, case);
                    unmatched = self.analysis.failing(unmatched, case);
                    match case {
                        None if terminator.hints.refuses_boxes => !matched.is_nothing(),
                        _ => self.narrow(terminator.operands[0], matched),
                    }
                }
                _ => true,
            } || goes_on;
            if possible {
                self.follow(edge.target, &edge.arguments, mark);
            }
            self.restore(mark);
            possible
        };
        terminator.edges.iter().enumerate().map(taken).collect()
    }

    /// Narrows what `condition` is about, and returns whether it can have this truth.
    fn assume(&mut self, condition: Operand, truth: bool) -> bool {
        if !self.assume_same(condition, Operand::FALSE, !truth) {
            return false;
        }
        match condition.local().and_then(|local| self.conditions[local]) {
            Some(Condition::Is(subject, ty)) => {
                let before = self.ty(subject);
                let analysis = &self.analysis;
                let after = if truth {
                    analysis.passing(before, Some(ty))
                } else {
                    analysis.failing(before, Some(ty))
                };
                self.narrow(subject, after)
            }
            Some(Condition::Same(a, b, sense)) => self.assume_same(a, b, truth == sense),
            None => true,
        }
    }

    fn assume_same(&mut self, a: Operand, b: Operand, same: bool) -> bool {
        let (x, y) = (self.ty(a), self.ty(b));
        let filter = if same { Universe::identical_to } else { Universe::distinct_from };
        // Narrowing a constant tells nothing new, and can cost a walk over all abstract objects.
        let narrowed = |flow: &mut Self, operand: Operand, own, other| {
            operand.constant().is_some() && a.constant().is_none() | b.constant().is_none()
                || flow.narrow(operand, filter(&flow.universe, own, other))
        };
        narrowed(self, a, x, y) && narrowed(self, b, y, x)
    }

    fn follow(&mut self, target: Block, arguments: &[Operand], mark: usize) {
        let mut changed = self.entries[target].is_none();
        let (u, is_back_edge) = (self.universe.clone(), self.visited[target]);
        let gives_up = self.walks >= MOST_WALKS && self.cfg.is_loop_header(target);
        let join = |old, new| if is_back_edge { u.widen(old, new, 0) } else { u.join(old, new) };
        for (&parameter, &argument) in self.body.blocks[target].parameters.iter().zip(arguments) {
            let (old, kind) = (self.typing.locals[parameter], self.body.locals[parameter]);
            let ty =
                if gives_up && kind == Type::Object { u.anything() } else { self.ty(argument) };
            self.typing.locals[parameter] = join(old, ty);
            changed |= self.typing.locals[parameter] != old;
            if kind == Type::Values {
                let new = match gives_up {
                    true => Many::any_number_of(u.anything()),
                    false => self.many(&[argument], &[]),
                };
                let old = self.typing.values.entry(parameter).or_default();
                let joined = old.combined(&new, join);
                changed |= std::mem::replace(old, joined.clone()) != joined;
            }
        }
        let shown = if self.cfg.predecessors[target].len() == 1 { &self.undo[mark..] } else { &[] };
        self.entries[target] =
            Some(shown.iter().map(|&(local, _)| (local, self.current[local])).collect());
        self.again |= changed && is_back_edge;
    }
}
