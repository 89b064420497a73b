//! Computes what an instruction gives, from its operands' types and definitions.

use super::rewrite::Rewriter;
use crate::{
    Builtin, ConstId, Constant, SlotId, Type, WordSize,
    ir::{Inst, Module, Op, Operand, Operands, Terminator, TerminatorKind},
    optimise::types::Ty,
};
use milkwood_primitives::{Folded, PrimitiveId, Role, fold};
use milkwood_runtime::model::word;
use smallvec::{SmallVec, smallvec};

impl Rewriter<'_, '_, '_> {
    fn module(&self) -> &Module {
        &self.simplifier.program.module
    }

    fn intern(&mut self, constant: Constant) -> Operand {
        self.simplifier.program.constant(constant)
    }

    /// The results of `inst` if it need not run. Otherwise it may have become a simpler one.
    pub fn fold(&mut self, inst: &mut Inst, types: &[Ty]) -> Option<Operands> {
        let subject = inst.operands.first().copied();
        let result = match inst.op {
            Op::Primitive(primitive) => return self.fold_primitive(primitive, inst, types),
            Op::Check | Op::Assume => {
                let ty = inst.operands[1].constant().filter(|&ty| self.module()[ty].is_type());
                let holds =
                    ty.is_some() && self.simplifier.analysis().failing(types[0], ty).is_nothing();
                return holds.then(Operands::new);
            }
            Op::CheckBound(_) => {
                return (!self.simplifier.universe.may_be(types[0], Builtin::Unbound))
                    .then(Operands::new);
            }
            Op::Load(slot) => self.fold_load(subject?, slot)?,
            Op::Length(_) => self.fold_length(subject?)?,
            Op::LoadElement(SlotId::VECTOR_ELEMENT) => {
                let &Constant::Word(index) = self.module().as_constant(inst.operands[1])? else {
                    return None;
                };
                *self.elements(subject?)?.get(usize::try_from(index).ok()?)?
            }
            // Closures that were written with captures stay distinct, however many are left.
            Op::New(class)
                if inst.operands.is_empty()
                    && !self.simplifier.program.lost_captures.contains(class) =>
            {
                let function = self.module().classes[class].calls?;
                self.intern(Constant::Function(function))
            }
            Op::Spread => {
                (inst.operands, inst.op, self.changed) = (self.elements(subject?)?, Op::Pack, true);
                return None;
            }
            Op::Rest(skip) => {
                let values = self.typing.values.get(&subject?.local()?)?;
                let count = values.count().filter(|&count| count <= 16)?;
                if count <= skip {
                    return Some(smallvec![ConstId::EMPTY_VECTOR.into()]);
                }
                inst.operands =
                    self.writer.exactly(count as usize, &inst.operands)[skip as usize..].into();
                (inst.op, self.changed) = (Op::New(Builtin::Vector.into()), true);
                return None;
            }
            _ => return None,
        };
        Some(smallvec![result])
    }

    fn fold_load(&self, object: Operand, slot: SlotId) -> Option<Operand> {
        let (module, program) = (self.module(), &self.simplifier.program);
        if !self.simplifier.facts.is_immutable(module, slot) {
            return None;
        }
        let position =
            |class| program.hierarchy.slots(module, class).position(|other| other == slot);
        match (module.as_constant(object), self.definition(object)) {
            (Some(&Constant::Function(function)), _) => {
                position(module.functions[function].class?).map(|_next_method| Operand::FALSE)
            }
            (Some(&Constant::Object(it)), _) if module.is_resident() && !module.is_link(it) => None,
            (Some(&Constant::Object(object)), _) => {
                let object = &module.objects[object];
                self.as_stored(slot, object.slots[position(object.class)?].into())
            }
            (_, Some((Op::New(class) | Op::NewFilled(class), slots))) => {
                self.as_stored(slot, slots[position(class)?])
            }
            _ => None,
        }
    }

    /// `value`, unless the slot cuts it short.
    fn as_stored(&self, slot: SlotId, value: Operand) -> Option<Operand> {
        let representation = self.module().slots[slot].representation;
        (representation == Type::from(representation).into()).then_some(value)
    }

    fn fold_length(&mut self, object: Operand) -> Option<Operand> {
        let (module, hierarchy) = (self.module(), &self.simplifier.program.hierarchy);
        let length = match (module.as_constant(object), self.definition(object)) {
            (Some(&Constant::Object(id)), _)
                if !module.is_resident() || object == Operand::from(ConstId::EMPTY_VECTOR) =>
            {
                module.objects[id].elements.len()
            }
            (_, Some((Op::New(class), all))) => all.len() - hierarchy.slots(module, class).count(),
            (_, Some((Op::NewFilled(_), [.., length, _]))) => return Some(*length),
            _ => return None,
        };
        Some(self.intern(Constant::Word(length as i128)))
    }

    fn fold_primitive(
        &mut self,
        primitive: PrimitiveId,
        inst: &mut Inst,
        types: &[Ty],
    ) -> Option<Operands> {
        let (module, universe) = (self.module(), &self.simplifier.universe);
        let descriptor = &module.primitives[primitive];
        let argument = inst.operands.first().copied();
        let inner = argument.and_then(|argument| self.role_of(argument));
        let constant = argument.and_then(|argument| module.as_constant(argument));
        let converted = match (descriptor.role, inner, constant) {
            (Role::Unboxes(a), Some((Role::Boxes(b), raw)), _) if a == b => {
                return Some(raw[..1].into());
            }
            (Role::Boxes(a @ Builtin::Integer), Some((Role::Unboxes(b), object)), _) if a == b => {
                return Some(object[..1].into());
            }
            (Role::Unboxes(Builtin::DoubleFloat), _, Some(&Constant::Double(x))) => {
                Constant::F64(x)
            }
            (Role::Unboxes(Builtin::SingleFloat), _, Some(&Constant::Single(x))) => {
                Constant::F32(x)
            }
            (Role::Boxes(Builtin::DoubleFloat), _, Some(&Constant::F64(x))) => Constant::Double(x),
            (Role::Boxes(Builtin::SingleFloat), _, Some(&Constant::F32(x))) => Constant::Single(x),
            (role @ (Role::Identical | Role::Equivalent | Role::Distinct), ..)
                if inst.operands[0] == inst.operands[1] =>
            {
                Constant::Boolean(role != Role::Distinct)
            }
            (Role::Equivalent, ..) => {
                let shared = universe.sets.intersection(types[0].set, types[1].set);
                let word = self.simplifier.program.settings.word;
                let is_tagged = |&operand: &Operand| {
                    matches!(module.as_constant(operand), Some(&Constant::Double(x))
                        if word == WordSize::Bits64 && word::tag_double(x).is_some())
                };
                if !universe.sets.overlap(shared, universe.boxed_numbers)
                    || inst.operands.iter().any(is_tagged)
                {
                    inst.op = Op::Primitive(self.simplifier.program.roles.identical);
                    self.changed = true;
                }
                return None;
            }
            _ => return self.run_template(primitive, &inst.operands),
        };
        Some(smallvec![self.intern(converted)])
    }

    fn role_of(&self, operand: Operand) -> Option<(Role, &[Operand])> {
        match self.definition(operand)? {
            (Op::Primitive(primitive), operands) => {
                Some((self.module().primitives[primitive].role, operands))
            }
            _ => None,
        }
    }

    fn run_template(&mut self, primitive: PrimitiveId, operands: &[Operand]) -> Option<Operands> {
        let (module, word) = (self.module(), self.simplifier.program.settings.word);
        let descriptor = &module.primitives[primitive];
        let is_known = |(&operand, &(_, kind)): (&Operand, &(&str, _))| {
            operand.constant().is_some() || Type::from(kind) == Type::Object
        };
        let any_constant = operands.is_empty() || operands.iter().any(|o| o.constant().is_some());
        if !descriptor.attributes.stateless
            || !any_constant
            || !operands.iter().zip(&descriptor.parameters).all(is_known)
        {
            return None;
        }
        let arguments = module.known_bits(operands, word);
        let Folded::Values(results) = fold(descriptor, word, &arguments) else { return None };
        let decoded = results
            .iter()
            .zip(&descriptor.results)
            .map(|(&bits, &kind)| Constant::from_bits(bits, kind.into(), word));
        let constants: SmallVec<[_; 3]> = decoded.collect::<Option<_>>()?;
        Some(constants.into_iter().map(|constant| self.intern(constant)).collect())
    }

    /// Makes a branch test the value that its condition is about. Returns whether it changed.
    pub fn fold_branch(&mut self, terminator: &mut Terminator) -> bool {
        let word = self.simplifier.program.settings.word;
        match &terminator.kind {
            TerminatorKind::If => {
                let (subject, negated) = match self.role_of(terminator.operands[0]) {
                    Some((Role::Not, &[x]) | (Role::Identical, &[x, Operand::FALSE])) => (x, true),
                    Some((Role::Truth, &[x]) | (Role::Distinct, &[x, Operand::FALSE])) => {
                        (x, false)
                    }
                    _ => return false,
                };
                terminator.operands[0] = subject;
                if negated {
                    terminator.edges.swap(0, 1);
                    terminator.hints.likely = false;
                }
                true
            }
            TerminatorKind::Switch(keys) => {
                let module = self.module();
                let Some(subject) = module.as_constant(terminator.operands[0]) else {
                    return false;
                };
                let index =
                    keys.iter().position(|&key| module[key].bits(word) == subject.bits(word));
                let edge = terminator.edges[index.unwrap_or(keys.len())].clone();
                *terminator = Terminator::jump(edge, terminator.place);
                true
            }
            _ => false,
        }
    }
}
