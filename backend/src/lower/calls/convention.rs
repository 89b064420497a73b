//! Where the parameters and results of generated functions travel.

use crate::{
    FuncId, Results, Type,
    low::{Constant, Convention, Signature},
    lower::{
        Unit,
        code::{Code, Origin},
    },
};
use milkwood_primitives::emitter::{Emitter, Scalar, Val, Vals};
use milkwood_runtime::abi::{MAX_ARGUMENTS, REGISTER_ARGUMENTS, TRUSTED};

/// The parameters of the uniform prototype after the context: the callee, the count word, and the
/// first arguments.
pub(in crate::lower) const UNIFORM_WORDS: usize = 2 + REGISTER_ARGUMENTS;
/// A count word holds the `TRUSTED` bit, the count, and from this bit on the caller's place.
const PLACE_SHIFT: u32 = 2 + MAX_ARGUMENTS.ilog2();
/// Some targets return no more than this many values in registers.
const RESULT_REGISTERS: usize = 2;

/// How some values cross a call.
pub(in crate::lower) struct Passing {
    /// The types of the low IR's parameters or results.
    pub registers: Vec<Scalar>,
    homes: Vec<(Scalar, Home)>,
}

#[derive(Clone, Copy)]
enum Home {
    Register(usize),
    Buffer(usize),
}

impl Passing {
    pub fn uses_buffer(&self) -> bool {
        self.homes.iter().any(|(_, home)| matches!(home, Home::Buffer(_)))
    }

    pub fn result_words(unit: &Unit, count: usize) -> Self {
        Self::natural(unit, vec![unit.scalar(Type::Word); count], RESULT_REGISTERS)
    }

    /// The first `limit` values as themselves.
    fn natural(unit: &Unit, types: Vec<Scalar>, limit: usize) -> Self {
        let registers: Vec<_> = types.iter().copied().take(limit).collect();
        let order = 0..registers.len();
        Self::assign(unit, types, registers, order)
    }

    /// Each value that fits the next register of `order` goes there, and the others in the buffer.
    fn assign(
        unit: &Unit,
        types: Vec<Scalar>,
        registers: Vec<Scalar>,
        order: impl IntoIterator<Item = usize>,
    ) -> Self {
        let (mut order, mut next_word) = (order.into_iter().peekable(), 0);
        let mut home = |ty: Scalar| match order.next_if(|&it| ty.bits() <= registers[it].bits()) {
            Some(register) => Home::Register(register),
            None => {
                let word = next_word;
                next_word += ty.bits().div_ceil(unit.word.bits()) as usize;
                Home::Buffer(word)
            }
        };
        let homes = types.into_iter().map(|ty| (ty, home(ty))).collect();
        Self { registers, homes }
    }
}

impl<'c> Unit<'c> {
    pub fn uniform_signature(&self) -> Signature {
        let words = self.words_signature(UNIFORM_WORDS, RESULT_REGISTERS);
        Signature { convention: Convention::Tail, ..words }
    }

    pub fn body_signature(&self, function: FuncId) -> Signature {
        if self.graph.is_in_tail_cycle(function) {
            return self.uniform_signature();
        }
        let (parameters, results) =
            (self.parameter_passing(function), self.result_passing(function));
        self.signature_with_context(&parameters.registers, &results.registers)
    }

    pub fn parameter_passing(&self, function: FuncId) -> Passing {
        let data = &self.module.functions[function];
        let types = data.parameter_types().map(|ty| self.scalar(ty)).collect();
        if !self.graph.is_in_tail_cycle(function) {
            return Passing::natural(self, types, usize::MAX);
        }
        // The closure and the first arguments stay where the function's entry received them.
        let (callee, count) = (0, 1);
        let (first, last) =
            if data.takes_self { (Some(callee), None) } else { (None, Some(callee)) };
        let order = first.into_iter().chain(2..UNIFORM_WORDS).chain([count]).chain(last);
        Passing::assign(self, types, vec![self.scalar(Type::Word); UNIFORM_WORDS], order)
    }

    /// For any number of objects, the values are the first one and their count.
    pub fn result_passing(&self, function: FuncId) -> Passing {
        let pair = vec![self.scalar(Type::Word); RESULT_REGISTERS];
        let types = match &self.module.functions[function].signature.results {
            Results::Fixed(results) => {
                results.iter().map(|result| self.scalar(result.ty)).collect()
            }
            Results::Any => pair.clone(),
        };
        if self.graph.is_in_tail_cycle(function) {
            Passing::assign(self, types, pair, 0..RESULT_REGISTERS)
        } else {
            Passing::natural(self, types, RESULT_REGISTERS)
        }
    }
}

impl Code<'_, '_> {
    /// Fills the buffer, and returns the registers.
    pub fn send(&mut self, passing: &Passing, values: &[Val]) -> Vec<Val> {
        let mut registers = vec![self.unused_word(); passing.registers.len()];
        for (&(ty, home), &value) in passing.homes.iter().zip(values) {
            match home {
                Home::Register(index) if passing.registers[index] == ty => registers[index] = value,
                Home::Register(index) => {
                    let bits = self.reinterpret(value, Scalar::Int(ty.bits()));
                    registers[index] = self.to_word(bits);
                }
                Home::Buffer(word) => self.write_buffer(word, &[value]),
            }
        }
        registers
    }

    /// The inverse of [`Self::send`].
    pub fn receive(&mut self, passing: &Passing, registers: &[Val]) -> Vals {
        let take = |&(ty, home): &(Scalar, Home)| match home {
            Home::Register(index) if passing.registers[index] == ty => registers[index],
            Home::Register(index) => {
                let bits = self.resize(registers[index], Scalar::Int(ty.bits()));
                self.reinterpret(bits, ty)
            }
            Home::Buffer(word) => {
                let from = self.buffer(word);
                self.read(ty, from)
            }
        };
        passing.homes.iter().map(take).collect()
    }

    /// Fills a register that nothing looks at.
    pub fn unused_word(&mut self) -> Val {
        self.builder.constant(self.unit.low.word_type(), Constant::Undefined)
    }

    pub fn count_word(&mut self, count: Val) -> Val {
        let mut place = self.place();
        let room = self.unit.word.bits() - PLACE_SHIFT;
        let fits = match self.origin {
            // Its places follow those of other modules, however many.
            Origin::Fixed(_) if self.unit.module.is_open() => room >= u32::BITS,
            Origin::Fixed(_) => self.known_word(place).is_some_and(|index| index >> room == 0),
            Origin::Caller(..) | Origin::Index(_) => false,
        };
        if !fits {
            place = self.word(0);
        }
        let (place, count) = (self.shift_left(place, PLACE_SHIFT), self.shift_left(count, 1));
        self.or(place, count)
    }

    pub fn count_in(&mut self, count_word: Val) -> Val {
        let low = self.and(count_word, (1_u32 << PLACE_SHIFT) - 1);
        self.unsigned_shift_right(low, 1)
    }

    pub fn has_wrong_count(&mut self, count_word: Val, required: usize, takes_more: bool) -> Val {
        let (doubled, required) =
            (self.and(count_word, (1_u32 << PLACE_SHIFT) - 2), required as u64);
        match takes_more {
            true if required == 0 => self.bit(false),
            true => self.unsigned_less(doubled, 2 * required),
            false => self.not_equal(doubled, 2 * required),
        }
    }

    /// Whether a call is anything but a trusted one with `count` arguments.
    pub fn differs_from_dispatch(&mut self, count_word: Val, count: usize) -> Val {
        let low = self.and(count_word, (1_u32 << PLACE_SHIFT) - 1);
        self.not_equal(low, 2 * count as u64 + TRUSTED)
    }

    pub fn place_in(&mut self, count_word: Val) -> Val {
        self.unsigned_shift_right(count_word, PLACE_SHIFT)
    }
}
