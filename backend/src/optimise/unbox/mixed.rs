//! Keeps a double raw in a block parameter that also holds other objects.
//!
//! Such parameters merge the arms of generic arithmetic, and carry sums that start as an integer.
//! Each gets a raw shadow. While the value is a double, the shadow has it and the parameter has
//! some other double, which is all that a class test needs.

use crate::{
    Builtin, ConstId, Constant, FuncId, Type,
    ir::{Block, Body, Cfg, Edge, Inst, Local, Op, Operand, Terminator, TerminatorKind},
    optimise::{
        local::simplify_cfg,
        program::Program,
        types::{Analysis, Facts, Ty, Typing},
        writer::Writer,
    },
};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

pub(super) fn run(program: &mut Program, facts: &mut Facts) {
    program.edit_bodies(|program, function, writer| {
        let unboxing = program.roles.unboxing(Type::F64);
        if writer.body.insts().any(|inst| inst.op == unboxing) {
            split(program, facts, function, writer);
        }
    });
}

fn split(program: &mut Program, facts: &mut Facts, function: FuncId, writer: &mut Writer) {
    let (module, hierarchy, body) = (&program.module, &program.hierarchy, &writer.body);
    let typing = Analysis { module, hierarchy, facts }.type_body(function, body, &Cfg::new(body));
    let chosen = choose(body, &typing, facts, program.roles.unboxing(Type::F64));
    if chosen.is_empty() {
        return;
    }
    let mut shadows = SecondaryMap::new();
    for block in writer.body.blocks.keys() {
        for parameter in writer.body.blocks[block].parameters.clone() {
            if chosen.contains(&parameter) {
                shadows[parameter] = Some(writer.body.add_parameter(block, Type::F64).into());
            }
        }
    }
    let mut splitter = Splitter {
        doubles: program.module.class_type(Builtin::DoubleFloat),
        stand_in: program.constant(Constant::Double(1_f64.to_bits())),
        blank: program.constant(Constant::blank(Type::F64)),
        program,
        facts,
        writer,
        typing: &typing,
        shadows,
    };
    splitter.writer.body.blocks.keys().for_each(|block| splitter.block(block));
    simplify_cfg::renumber_blocks(&mut writer.body);
}

/// The mixed parameters that lie on a way from a computed double to an unboxing.
fn choose(body: &Body, typing: &Typing, facts: &Facts, unboxing: Op) -> FxHashSet<Local> {
    let is_double = |local| facts.universe.is_all(typing.locals[local], Builtin::DoubleFloat);
    let is_mixed = |local| {
        facts.universe.may_be(typing.locals[local], Builtin::DoubleFloat) && !is_double(local)
    };
    let [mut onward, mut back] = [(); 2].map(|()| SecondaryMap::<Local, Vec<Local>>::new());
    for edge in body.blocks.values().flat_map(|block| &block.terminator.edges) {
        for (&parameter, argument) in
            body.blocks[edge.target].parameters.iter().zip(&edge.arguments)
        {
            if let Some(argument) = argument.local() {
                onward[argument].push(parameter);
                back[parameter].push(argument);
            }
        }
    }
    let spread = |mut pending: Vec<Local>, next: &SecondaryMap<Local, Vec<Local>>| {
        let mut reached = EntitySet::new();
        while let Some(local) = pending.pop() {
            if reached.insert(local) {
                pending.extend(next[local].iter().filter(|&&next| is_mixed(next)));
            }
        }
        reached
    };
    let fed = spread(body.locals.keys().filter(|&local| is_double(local)).collect(), &onward);
    let unboxed = body.insts().filter(|inst| inst.op == unboxing);
    let wanted = spread(unboxed.filter_map(|inst| inst.operands[0].local()).collect(), &back);
    let is_chosen =
        |&local: &Local| is_mixed(local) && fed.contains(local) && wanted.contains(local);
    body.locals.keys().filter(is_chosen).collect()
}

struct Splitter<'a, 's> {
    program: &'a Program<'s>,
    facts: &'a mut Facts,
    writer: &'a mut Writer,
    typing: &'a Typing,
    shadows: SecondaryMap<Local, Option<Operand>>,
    doubles: ConstId,
    stand_in: Operand,
    blank: Operand,
}

impl Splitter<'_, '_> {
    fn block(&mut self, block: Block) {
        let (insts, mut terminator) = self.writer.reopen(block);
        let Some((reached, mut types)) = self.typing.block(block) else { return };
        let mut take = |count| types.split_off(..count).unwrap_or_default();
        for (index, inst) in insts.into_iter().enumerate() {
            self.writer.place = inst.place;
            let types = take(inst.operands.len());
            self.instruction(inst, types);
            if reached.stops_at == Some(index) {
                return self.writer.leave(TerminatorKind::Unreachable, &[]);
            }
        }
        self.writer.place = terminator.place;
        if !matches!(terminator.kind, TerminatorKind::If | TerminatorKind::Match(_)) {
            let types = take(terminator.operands.len());
            self.restore_all(&mut terminator.operands, types);
        }
        self.end(terminator);
    }

    fn instruction(&mut self, mut inst: Inst, types: &[Ty]) {
        let subject = inst.operands.first().copied();
        let Some((subject, shadow)) = subject.and_then(|it| Some((it, self.shadow(it)?))) else {
            self.restore_all(&mut inst.operands, types);
            return self.writer.push(inst);
        };
        if inst.op == self.program.roles.unboxing(Type::F64) {
            let join = self.writer.join(&inst.results);
            self.writer.jump(join, &[shadow][..inst.results.len()]);
            return self.writer.block = join;
        }
        let verdict = matches!(inst.op, Op::Is | Op::Check | Op::Assume)
            .then(|| self.verdict_on_doubles(inst.operands[1]))
            .flatten();
        // A failed check reports the value itself.
        let is_refused = inst.op == Op::Check && verdict == Some(false);
        let kept = usize::from(verdict.is_some() && !is_refused);
        self.restore_all(&mut inst.operands[kept..], &types[kept..]);
        let promise = is_refused.then(|| [subject, inst.operands[1]]);
        self.writer.push(inst);
        promise.inspect(|operands| self.writer.effect(Op::Assume, operands));
    }

    /// Whether doubles belong to a type, if that is the same for all of them.
    fn verdict_on_doubles(&mut self, ty: Operand) -> Option<bool> {
        let Program { module, hierarchy, .. } = self.program;
        let ty = ty.constant().filter(|&ty| module[ty].is_type())?;
        let doubles = self.facts.universe.instances(Builtin::DoubleFloat);
        let analysis = Analysis { module, hierarchy, facts: self.facts };
        let none_pass = analysis.passing(doubles, Some(ty)).is_nothing();
        (none_pass || analysis.failing(doubles, Some(ty)).is_nothing()).then_some(!none_pass)
    }

    fn end(&mut self, mut terminator: Terminator) {
        let source = self.writer.block;
        for edge in terminator.edges.iter_mut().filter(|edge| !edge.arguments.is_empty()) {
            let first = self.writer.body.add_block([]);
            self.writer.block = first;
            let parameters = self.writer.body.blocks[edge.target].parameters.clone();
            for (index, parameter) in parameters.into_iter().enumerate().take(edge.arguments.len())
            {
                let argument = edge.arguments[index];
                let ty = self.ty(argument);
                if self.shadows[parameter].is_none() {
                    edge.arguments[index] = self.restore(argument, ty);
                    continue;
                }
                let raw = self.shadow(argument).unwrap_or_else(|| self.unbox(argument, ty));
                edge.arguments.push(raw);
                if self.facts.universe.is_all(ty, Builtin::DoubleFloat) {
                    edge.arguments[index] = self.stand_in;
                }
            }
            self.writer.jump(edge.target, &edge.arguments);
            *edge = Edge::to(first);
        }
        self.writer.block = source;
        self.writer.end(terminator);
    }

    fn shadow(&self, operand: Operand) -> Option<Operand> {
        self.shadows[operand.local()?]
    }

    fn ty(&self, operand: Operand) -> Ty {
        match operand {
            Operand::Local(local) => self.typing.locals[local],
            Operand::Const(constant) => {
                self.facts.universe.constant(&self.program.module, constant)
            }
        }
    }

    fn restore_all(&mut self, operands: &mut [Operand], types: &[Ty]) {
        for (operand, &ty) in operands.iter_mut().zip(types) {
            *operand = self.restore(*operand, ty);
        }
    }

    /// The object that `operand` stands for.
    fn restore(&mut self, operand: Operand, ty: Ty) -> Operand {
        let Some(shadow) = self.shadow(operand) else { return operand };
        let boxing = self.program.roles.boxing(Type::F64);
        self.if_double(operand, ty, (boxing, shadow, Type::Object), operand)
    }

    fn unbox(&mut self, operand: Operand, ty: Ty) -> Operand {
        let unboxing = self.program.roles.unboxing(Type::F64);
        self.if_double(operand, ty, (unboxing, operand, Type::F64), self.blank)
    }

    /// The result of a conversion if `subject` is a double, and else `otherwise`.
    fn if_double(
        &mut self,
        subject: Operand,
        ty: Ty,
        (conversion, operand, result): (Op, Operand, Type),
        otherwise: Operand,
    ) -> Operand {
        if !self.facts.universe.may_be(ty, Builtin::DoubleFloat) {
            return otherwise;
        } else if self.facts.universe.is_all(ty, Builtin::DoubleFloat) {
            return self.writer.value(conversion, &[operand], result);
        }
        let is_double = self.writer.value(Op::Is, &[subject, self.doubles.into()], Type::Object);
        let ([yes, no], join) =
            (self.writer.branch(is_double), self.writer.body.add_block([result]));
        self.writer.block = yes;
        let converted = self.writer.value(conversion, &[operand], result);
        self.writer.jump(join, &[converted]);
        self.writer.block = no;
        self.writer.jump(join, &[otherwise]);
        self.writer.block = join;
        self.writer.body.blocks[join].parameters[0].into()
    }
}
