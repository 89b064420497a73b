//! Runs the templates of primitives to emit their code.

use super::{
    code::{Code, Odds, built},
    memory::{Access, Region},
};
use crate::{Architecture, Builtin, Cause, System, WordSize};
use inkwell::{
    FloatPredicate, IntPredicate,
    types::{BasicTypeEnum, FunctionType},
    values::{BasicValueEnum, CallSiteValue, InstructionOpcode as Opcode},
};
use milkwood_primitives::emitter::{
    Arm, Binary, CEffects, Comparison, Conversion, Emitter, Machine, Memory, Overflowing, Round,
    Scalar, Service, Unary, Val, Vals,
};
use milkwood_runtime::abi::{class_record, context};

impl Emitter for Code<'_, '_> {
    fn word_size(&self) -> WordSize {
        self.unit.word
    }

    fn c_long(&self) -> Scalar {
        let is_windows = self.unit.options.target.system() == System::Windows;
        Scalar::Int(if is_windows { 32 } else { self.unit.word.bits() })
    }

    fn type_of(&self, value: Val) -> Scalar {
        match self.llvm(value).get_type() {
            BasicTypeEnum::IntType(integer) => Scalar::Int(integer.get_bit_width()),
            float if float == self.unit.llvm_type(Scalar::F32) => Scalar::F32,
            _ => Scalar::F64,
        }
    }

    fn known_word(&self, value: Val) -> Option<u64> {
        let BasicValueEnum::IntValue(integer) = self.llvm(value) else { return None };
        integer.get_zero_extended_constant()
    }

    fn constant(&mut self, ty: Scalar, bits: u128) -> Val {
        let bits = bits & u128::MAX >> (128 - ty.bits());
        let integer = self.unit.llvm_type(Scalar::Int(ty.bits())).into_int_type();
        let value =
            self.val(integer.const_int_arbitrary_precision(&[bits as u64, (bits >> 64) as u64]));
        self.convert(Conversion::Reinterpret, value, ty)
    }

    fn unary(&mut self, op: Unary, x: Val) -> Val {
        let zero_is_poison = self.bit(false);
        match op {
            Unary::LeadingZeros => self.overloaded("llvm.ctlz", &[x, zero_is_poison])[0],
            Unary::TrailingZeros => self.overloaded("llvm.cttz", &[x, zero_is_poison])[0],
            Unary::CountOnes => self.overloaded("llvm.ctpop", &[x])[0],
            Unary::FloatSqrt => self.overloaded("llvm.sqrt", &[x])[0],
            Unary::FloatNegate => {
                self.val(built(self.unit.builder.build_float_neg(self.float(x), "")))
            }
        }
    }

    fn binary(&mut self, op: Binary, x: Val, y: Val) -> Val {
        if let Some(number) = self.untagged(op, x, y) {
            return number;
        }
        let opcode = match op {
            Binary::Add => Opcode::Add,
            Binary::Subtract => Opcode::Sub,
            Binary::Multiply => Opcode::Mul,
            Binary::SignedDivide => Opcode::SDiv,
            Binary::SignedRemainder => Opcode::SRem,
            Binary::UnsignedDivide => Opcode::UDiv,
            Binary::UnsignedRemainder => Opcode::URem,
            Binary::And => Opcode::And,
            Binary::Or => Opcode::Or,
            Binary::Xor => Opcode::Xor,
            Binary::ShiftLeft => Opcode::Shl,
            Binary::SignedShiftRight | Binary::ExactShiftRight => Opcode::AShr,
            Binary::UnsignedShiftRight => Opcode::LShr,
            Binary::RotateLeft => return self.overloaded("llvm.fshl", &[x, x, y])[0],
            Binary::FloatAdd => Opcode::FAdd,
            Binary::FloatSubtract => Opcode::FSub,
            Binary::FloatMultiply => Opcode::FMul,
            Binary::FloatDivide => Opcode::FDiv,
        };
        let result = built(self.unit.builder.build_binop(opcode, self.llvm(x), self.llvm(y), ""));
        if op == Binary::ExactShiftRight
            && let Some(shift) = result.into_int_value().as_instruction()
        {
            shift.set_exact_flag(true).expect("a shift can be exact");
        }
        let result = self.val(result);
        self.note_retagging(op, x, y, result);
        result
    }

    fn overflowing(&mut self, op: Overflowing, x: Val, y: Val) -> (Val, Val) {
        if let Some(sum) = self.index_sum(op, x, y) {
            return sum;
        }
        let name = match op {
            Overflowing::Add => "llvm.sadd.with.overflow",
            Overflowing::Subtract => "llvm.ssub.with.overflow",
            Overflowing::Multiply => "llvm.smul.with.overflow",
        };
        let results = self.overloaded(name, &[x, y]);
        (results[0], results[1])
    }

    fn compare(&mut self, op: Comparison, x: Val, y: Val) -> Val {
        let (x, y) = self.comparable(op, x, y);
        let builder = &self.unit.builder;
        let integers =
            |predicate| builder.build_int_compare(predicate, self.int(x), self.int(y), "");
        let floats =
            |predicate| builder.build_float_compare(predicate, self.float(x), self.float(y), "");
        let bit = match op {
            Comparison::Equal => integers(IntPredicate::EQ),
            Comparison::NotEqual => integers(IntPredicate::NE),
            Comparison::SignedLess => integers(IntPredicate::SLT),
            Comparison::SignedLessOrEqual => integers(IntPredicate::SLE),
            Comparison::UnsignedLess => integers(IntPredicate::ULT),
            Comparison::UnsignedLessOrEqual => integers(IntPredicate::ULE),
            Comparison::FloatEqual => floats(FloatPredicate::OEQ),
            Comparison::FloatLess => floats(FloatPredicate::OLT),
            Comparison::FloatLessOrEqual => floats(FloatPredicate::OLE),
        };
        self.val(built(bit))
    }

    fn convert(&mut self, op: Conversion, x: Val, to: Scalar) -> Val {
        let from = self.type_of(x);
        if from == to {
            return x;
        }
        let (value, ty, narrows) = (self.llvm(x), self.unit.llvm_type(to), to.bits() < from.bits());
        let opcode = match op {
            Conversion::UnsignedResize | Conversion::SignedResize if narrows => Opcode::Trunc,
            Conversion::UnsignedResize => Opcode::ZExt,
            Conversion::SignedResize => Opcode::SExt,
            Conversion::Reinterpret => Opcode::BitCast,
            Conversion::IntegerToFloat => Opcode::SIToFP,
            Conversion::FloatResize if narrows => Opcode::FPTrunc,
            Conversion::FloatResize => Opcode::FPExt,
            Conversion::FloatToInteger => {
                let call =
                    self.intrinsic("llvm.fptosi.sat", &[ty, value.get_type()], &[value.into()]);
                return self.results_of(call)[0];
            }
        };
        self.val(built(self.unit.builder.build_cast(opcode, value, ty, "")))
    }

    fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val {
        let (yes, no) = (self.llvm(yes), self.llvm(no));
        self.val(built(self.unit.builder.build_select(self.int(condition), yes, no, "")))
    }

    fn branch(&mut self, condition: Val, likely: Option<bool>, yes: Arm, no: Arm) -> Vals {
        let odds = match (self.known_word(condition), likely) {
            (Some(0), _) => return no(self),
            (Some(_), _) => return yes(self),
            (_, Some(true)) => Odds::NearlyAlways,
            (_, Some(false)) => Odds::NearlyNever,
            (_, None) => Odds::Unknown,
        };
        self.both_ways(condition, odds, |code, holds| if holds { yes(code) } else { no(code) })
    }

    fn repeat(&mut self, initial: &[Val], round: Round) -> Vals {
        let head = self.label_like("loop", initial);
        self.goto(&head, initial);
        let state = self.enter(&head);
        let (again, next) = round(self, &state);
        self.supply(&head, &next);
        self.jump_if(again, Odds::Unknown, head.block);
        next
    }

    fn signal_if(&mut self, condition: Val, cause: Cause, value: Val, detail: Val) {
        self.note_clear(condition);
        self.when(condition, Odds::Unknown, |code| code.signal(cause, value, detail));
    }

    fn load(&mut self, ty: Scalar, base: Val, offset: Val, memory: Memory) -> Val {
        let from = self.address(base, offset, memory.into());
        self.read(ty, from)
    }

    fn store(&mut self, value: Val, base: Val, offset: Val, memory: Memory) {
        let to = self.address(base, offset, memory.into());
        self.write(value, to);
    }

    fn fill_words(&mut self, value: Val, base: Val, offset: Val, count: Val) {
        let start = self.address(base, offset, Region::Any);
        self.fill(start, count, value);
    }

    fn fill_bytes(&mut self, value: Val, base: Val, offset: Val, count: Val) {
        let start = self.address(base, offset, Region::Unaligned);
        self.fill(start, count, value);
    }

    fn move_bytes(&mut self, to: (Val, Val), from: (Val, Val), count: Val) {
        let [to, from] =
            [to, from].map(|(base, offset)| self.address(base, offset, Region::Unaligned));
        self.copy(to, from, count);
    }

    fn write_barrier(&mut self, object: Val, offset: Val, count: Val) {
        self.when_watched(object, |code| {
            let start = code.address(object, offset, Region::Any);
            let start = code.word_of_pointer(start.pointer);
            code.remember(object, start, count);
        });
    }

    fn allocate(&mut self, class: Builtin, fields: &[Val]) -> Val {
        self.new_builtin(class, fields)
    }

    fn class_id(&mut self, object: Val) -> Val {
        self.any_class_id(object)
    }

    fn class_record(&mut self, class_id: Val) -> Val {
        self.unit.require_heap();
        let records = self.read_context(context::CLASSES);
        let words = self.multiply(class_id, class_record::WORDS);
        let offset = self.words_to_bytes(words);
        self.add(records, offset)
    }

    fn class_object(&mut self, class: Builtin) -> Val {
        let object = self.unit.class_object(class.into());
        self.val(object)
    }

    fn is_instance(&mut self, object: Val, class: Builtin) -> Val {
        self.as_bit(|code, arms| code.test_builtin(object, class, None, arms))
    }

    fn call_service(&mut self, service: Service, arguments: &[Val]) -> Val {
        self.checked_service(service, arguments)
    }

    fn call_c(
        &mut self,
        symbol: &str,
        effects: CEffects,
        arguments: &[Val],
        result: Option<Scalar>,
    ) -> Option<Val> {
        self.unit.refuse_rival(symbol);
        let call = self.call_library(symbol, arguments, result.map(|ty| self.unit.llvm_type(ty)));
        match effects {
            CEffects::None => self.tame(call, Access::NONE),
            CEffects::Reads => self.tame(call, Access::READS),
            CEffects::Writes => {}
            CEffects::Ends => {
                self.unreachable();
                self.start(self.block("dead"));
            }
        }
        self.results_of(call).first().copied()
    }

    fn machine(&mut self, op: Machine, arguments: &[Val]) -> Option<Val> {
        let word = self.unit.word_type;
        let call = match (op, self.unit.options.target.architecture()) {
            (Machine::CycleCounter, Architecture::X86_64 | Architecture::X86) => {
                let call = self.intrinsic("llvm.readcyclecounter", &[], &[]);
                let cycles = self.results_of(call)[0];
                return Some(self.to_word(cycles));
            }
            // Linux forbids the cycle counters of these, and allows their timers.
            (Machine::CycleCounter, Architecture::AArch64) => {
                self.assembly(word.fn_type(&[], false), "mrs $0, cntvct_el0", "=r", &[])
            }
            (Machine::CycleCounter, Architecture::RiscV64) => {
                self.assembly(word.fn_type(&[], false), "rdtime $0", "=r", &[])
            }
            (Machine::CycleCounter, Architecture::Arm) => return Some(self.word(0)),
            (Machine::ReturnAddress, _) => {
                let depth = self.unit.context.i32_type().const_zero();
                let call = self.intrinsic("llvm.returnaddress", &[], &[depth.into()]);
                let address = call.try_as_basic_value().basic()?.into_pointer_value();
                return Some(self.word_of_pointer(address));
            }
            (Machine::Breakpoint, _) => self.intrinsic("llvm.debugtrap", &[], &[]),
            (Machine::KeepAlive, _) => {
                self.assembly(self.unit.prototype(&[word.into()], None, false), "", "r", arguments)
            }
        };
        self.results_of(call).first().copied()
    }
}

impl<'c> Code<'_, 'c> {
    /// Calls an intrinsic that is named for the type of its first argument.
    fn overloaded(&mut self, name: &str, arguments: &[Val]) -> Vals {
        let values: Vec<_> = arguments.iter().map(|&argument| self.llvm(argument).into()).collect();
        let call = self.intrinsic(name, &[self.llvm(arguments[0]).get_type()], &values);
        self.results_of(call)
    }

    /// Assembly that stays in order with calls, and touches no memory.
    pub fn assembly(
        &mut self,
        prototype: FunctionType<'c>,
        text: &str,
        constraints: &str,
        arguments: &[Val],
    ) -> CallSiteValue<'c> {
        let (context, text, constraints) = (self.unit.context, text.into(), constraints.into());
        let code =
            context.create_inline_asm(prototype, text, constraints, true, false, None, false);
        let arguments: Vec<_> = arguments.iter().map(|&it| self.llvm(it).into()).collect();
        let call = self.call_pointer(prototype, code, &arguments);
        self.tame(call, Access::PRIVATE);
        call
    }
}
