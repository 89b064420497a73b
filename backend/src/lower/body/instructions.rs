//! The code of each instruction.

use super::{Walk, forms};
use crate::{
    Builtin, Cause, ConstId, Constant, Representation, Type, VarId,
    ir::{Hints, Inst, Op, Operand, Subject},
    low::{self, Word},
    lower::{
        calls::values::{Held, Returned},
        code::{
            Code,
            memory::{Address, Region},
        },
    },
};
use milkwood_primitives::{
    Implementation, Kind, PrimitiveId, Role,
    emitter::{Emitter, Scalar, Val, Vals},
};
use milkwood_runtime::{abi::thread_variable, model::word::UNBOUND};

impl Walk<'_, '_, '_> {
    /// A boolean result may be a bit, and a double raw.
    #[expect(clippy::unit_arg, reason = "`none` keeps the arms that only have an effect short")]
    pub fn inst(&mut self, inst: &Inst) -> Returned {
        let (module, hints, subject) = (self.code.unit.module, inst.hints, inst.hints.subject);
        let one = |value| Returned::Fixed(Vals::from_slice(&[value]));
        let none = |()| Returned::Fixed(Vals::new());
        // A test against a constant needs no object for its type.
        let ty =
            inst.operands.get(1).and_then(|ty| ty.constant()).filter(|&ty| module[ty].is_type());
        let count = match inst.op {
            Op::Assume | Op::Save(_) => 0,
            Op::Is | Op::Check if ty.is_some() => 1,
            _ => inst.operands.len(),
        };
        let (objects, doubles) =
            inst.operands[..count].split_at(forms::first_raw_operand(module, inst).min(count));
        let mut given = self.words(objects);
        given.extend(doubles.iter().map(|&operand| self.double(operand)));
        self.check_callee(inst.op, &inst.operands, &given, hints);
        let (code, packing) = (&mut *self.code, hints.packings.iter().next());
        match (inst.op, ty) {
            (op, _)
                if forms::double_role(module, op).is_some()
                    && code.type_of(given[0]) == Scalar::F64 =>
            {
                one(given[0])
            }
            (Op::Primitive(it), _)
                if module.primitives[it].role == Role::Unboxes(Builtin::Integer) =>
            {
                let integer = code.as_integer(given[0]);
                Returned::Fixed(code.primitive(it, &[integer]))
            }
            (Op::Primitive(primitive), _) => {
                let mut results = code.primitive(primitive, &given);
                for (result, &kind) in results.iter_mut().zip(&module.primitives[primitive].results)
                {
                    if kind == Kind::RawBoolean {
                        *result = code.to_word(*result);
                    }
                }
                Returned::Fixed(results)
            }
            (Op::Call { .. } | Op::Invoke | Op::Apply | Op::Catch | Op::Resume, _) => {
                code.call(self.function, inst.op, &given, inst.hints)
            }
            (Op::Wind, _) if inst.operands[0] == Operand::MASK => none(code.mask()),
            (Op::Wind, _) => none(code.wind(given[0])),
            (Op::Unwind, _) => {
                code.unwind();
                none(code.forget_polls())
            }
            (Op::New(class), _) if class == Builtin::Exit.into() => one(code.new_exit()),
            (Op::New(class), _) => one(code.new_instance((class, packing), &given)),
            (Op::NewFilled(class), _) => one(code.new_filled((class, packing), &given)),
            (Op::LoadElement(_), _) if packing.is_some() => {
                one(code.load_vector_element(given[0], given[1], hints))
            }
            (Op::StoreElement(_), _) if packing.is_some() => {
                none(code.store_vector_element(given[0], given[1], given[2], hints))
            }
            (Op::Load(slot) | Op::LoadElement(slot), _) => {
                let from = code.slot_address(given[0], slot, given.get(1).copied(), subject);
                one(code.load_slot(slot, from))
            }
            (Op::Store(slot) | Op::StoreElement(slot), _) => {
                let (&value, target) = given.split_last().expect("a store has a value");
                let to = code.slot_address(target[0], slot, target.get(1).copied(), subject);
                none(code.store_slot(target[0], slot, to, value, hints))
            }
            (Op::Length(slot), _) => one(code.slot_length(given[0], slot, subject)),
            (Op::Read(variable), _) => {
                let from = code.variable(variable);
                one(code.read(code.unit.scalar(module.variables[variable].ty), from))
            }
            (Op::Write(variable), _) => {
                let to = code.variable(variable);
                none(code.assign(given[0], to, true))
            }
            (Op::CompareAndSwap(slot) | Op::CompareAndSwapElement(slot), _) => {
                let (target, &values) = given.split_last_chunk().expect("it has two values");
                let at = code.slot_address(target[0], slot, target.get(1).copied(), subject);
                let is_object = module.slots[slot].representation == Representation::Object;
                let found = code.compare_and_swap(at, values, is_object);
                code.barrier(target[0], slot, at, values[1], hints);
                one(found)
            }
            (Op::CompareAndSwapVariable(variable), _) => {
                let (at, ty) = (code.variable(variable), module.variables[variable].ty);
                one(code.compare_and_swap(at, [given[0], given[1]], ty == Type::Object))
            }
            (Op::ResumeCoroutine, _) => {
                let values = code.release(Held::from_words(&given[1..]));
                code.resume_coroutine(given[0], values)
            }
            (Op::YieldCoroutine, _) => {
                let values = code.release(Held::from_words(&given));
                code.yield_coroutine(values)
            }
            (Op::CloseCoroutine, _) => code.close_coroutine(given[0]),
            (Op::Is, Some(ty)) => {
                one(code.as_bit(|code, arms| code.test_type(given[0], ty, subject, arms)))
            }
            (Op::Is, None) => one(code.belongs_to(given[0], given[1])),
            (Op::Check, Some(ty)) => none(code.check_type(given[0], ty, subject)),
            (Op::Check, None) => {
                let belongs = code.belongs_to(given[0], given[1]);
                let wrong = code.not(belongs);
                none(code.signal_if(wrong, Cause::WrongType, given[0], given[1]))
            }
            (Op::Bind(_), _) => none(code.bind_variable(self.body, inst, given[0])),
            (Op::Save(frame), _) => none(self.save(frame, &inst.operands)),
            (Op::Assume | Op::Cold | Op::EndTry, _) => none(()),
            (Op::CheckBound(cause), _) => {
                let unbound = code.equal(given[0], UNBOUND);
                none(code.signal_if(unbound, cause, given[1], given[2]))
            }
            (Op::Pack, _) => Returned::Fixed(given),
            (Op::Nth(index), _) => one(code.nth(Held::from_words(&given), index as usize)),
            (Op::Rest(start), _) => one(code.rest(Held::from_words(&given), start as usize)),
            (Op::Spread, _) => code.spread(given[0]),
        }
    }

    pub fn check_callee(&mut self, op: Op, operands: &[Operand], given: &[Val], hints: Hints) {
        if op.is_call() && op.subject() == Subject::Tested {
            let known = self.code.unit.module.as_constant(operands[0]);
            if !matches!(known, Some(Constant::Function(_) | Constant::Generic(_))) {
                self.code.check_function(given[0], hints.subject);
            }
        }
    }
}

impl<'c> Code<'_, 'c> {
    pub fn primitive(&mut self, primitive: PrimitiveId, arguments: &[Val]) -> Vals {
        match &self.unit.module.primitives[primitive].implementation {
            Implementation::Template(template) => template(self, arguments),
            Implementation::Instruction(_) => unreachable!("a pass has replaced the primitive"),
        }
    }

    /// The same word, known from here on to be a tagged integer.
    pub fn as_integer(&mut self, word: Val) -> Val {
        self.builder.value(low::Op::Integer, &[word], self.word_type())
    }

    pub fn constant_value(&mut self, constant: ConstId) -> Val {
        let module = self.unit.module;
        if let (true, Constant::Symbol(name)) = (module.open.is_some(), &module[constant]) {
            return self.shared_symbol(constant, name);
        }
        match (self.unit.constant_bits(constant), self.unit.scalar(module[constant].ty())) {
            (Word::Bits(bits), ty) => self.constant(ty, bits.into()),
            (address, _) => self.val(address),
        }
    }

    fn variable(&mut self, variable: VarId) -> Address {
        let pointer = match self.unit.variable(variable) {
            Word::Address(symbol) => self.pointer_to(symbol),
            Word::Bits(address) => {
                let address = self.word(address);
                self.pointer_of_word(address)
            }
        };
        if !self.unit.module.variables[variable].is_per_thread {
            return Address { pointer, region: Region::Variable(variable) };
        }
        let (data, index) =
            (Address { pointer, region: Region::Frozen }, self.word(thread_variable::WORD));
        let from = self.element(data, self.word_type(), index);
        let context = Address { pointer: self.context, region: Region::ThreadVariable(variable) };
        let word = self.read_word(from);
        self.element(context, self.word_type(), word)
    }
}
