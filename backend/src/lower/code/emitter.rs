//! Runs the templates of primitives to emit their code.

use super::{Code, Odds, memory::Region, routines::Routine};
use crate::{
    Builtin, Cause, System, WordSize,
    low::{Edge, Op, Type},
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
        match self.builder.body[value].ty {
            Type::Scalar(scalar) => scalar,
            Type::Address => Scalar::Int(self.unit.word.bits()),
        }
    }

    fn known_word(&self, value: Val) -> Option<u64> {
        let is_word = matches!(self.type_of(value), Scalar::Int(..=64));
        self.builder.body.bits(value).filter(|_| is_word).map(|bits| bits as u64)
    }

    fn constant(&mut self, ty: Scalar, bits: u128) -> Val {
        self.builder.number(ty, bits)
    }

    fn unary(&mut self, op: Unary, x: Val) -> Val {
        self.builder.value(Op::Unary(op), &[x], self.type_of(x))
    }

    fn binary(&mut self, op: Binary, x: Val, y: Val) -> Val {
        self.builder.binary(op, x, y)
    }

    fn overflowing(&mut self, op: Overflowing, x: Val, y: Val) -> (Val, Val) {
        let types = [self.type_of(x), Scalar::Int(1)].map(Into::into);
        let results = self.builder.emit(Op::Overflowing(op), &[x, y], &types);
        (results[0], results[1])
    }

    fn compare(&mut self, op: Comparison, x: Val, y: Val) -> Val {
        self.builder.compare(op, x, y)
    }

    fn convert(&mut self, op: Conversion, x: Val, to: Scalar) -> Val {
        if self.type_of(x) == to { x } else { self.builder.value(Op::Convert(op), &[x], to) }
    }

    fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val {
        self.builder.value(Op::Select, &[condition, yes, no], self.type_of(yes))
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
        self.goto(head, initial);
        let state = self.enter(head);
        let (again, next) = round(self, &state);
        let (back, done) = (Edge { target: head, arguments: next.clone() }, self.block(""));
        self.builder.branch(again, Odds::Unknown, back, Edge::to(done));
        self.start(done);
        next
    }

    fn signal_if(&mut self, condition: Val, cause: Cause, value: Val, detail: Val) {
        self.when(condition, Odds::Unknown, |code| code.signal(cause, value, detail));
    }

    fn load(&mut self, ty: Scalar, base: Val, offset: Val, memory: Memory) -> Val {
        let from = self.address(base, offset, memory.into());
        self.read(ty, from)
    }

    fn store(&mut self, value: Val, base: Val, offset: Val, memory: Memory) {
        let to = self.address(base, offset, memory.into());
        self.assign(value, to, true);
    }

    fn fill_words(&mut self, value: Val, base: Val, offset: Val, count: Val) {
        let start = self.address(base, offset, Region::Any);
        self.publish();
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

    fn move_objects(&mut self, to: (Val, Val), from: (Val, Val), count: Val) {
        let [to, from] =
            [to, from].map(|(base, offset)| self.address(base, offset, Region::Unaligned));
        self.copy_objects(to, from, count);
    }

    fn write_barrier(&mut self, object: Val, offset: Val, count: Val) {
        self.when_watched(object, |code| {
            let start = code.address(object, offset, Region::Any);
            let start = code.word_of_pointer(start.pointer);
            code.service(Service::Remember, &[object, start, count]);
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
        let returned = self.call_named(symbol, effects, arguments, result);
        if effects == CEffects::Ends {
            let dead = self.block("dead");
            self.start(dead);
        }
        returned
    }

    fn call_math(&mut self, name: &str, arguments: &[Val]) -> Val {
        self.call_math_library(name, arguments)
    }

    fn machine(&mut self, op: Machine, arguments: &[Val]) -> Option<Val> {
        let word = [self.unit.low.word_type()];
        let (op, results) = match op {
            Machine::CycleCounter => (Op::CycleCounter, &word[..]),
            Machine::ReturnAddress => (Op::ReturnAddress, &word[..]),
            Machine::Breakpoint => (Op::Breakpoint, &[][..]),
            Machine::KeepAlive => (Op::KeepAlive, &[][..]),
            Machine::Fence(kind) => (Op::Fence(kind), &[][..]),
            Machine::ThreadEntry => {
                let entry = self.unit.routine_address(Routine::ThreadEntry);
                return Some(self.val(entry));
            }
        };
        self.builder.emit(op, arguments, results).first().copied()
    }
}
