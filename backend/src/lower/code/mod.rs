//! The function under construction, and its values.

mod calls;
mod control;
mod emitter;
pub(super) mod fragments;
pub(super) mod memory;
pub(super) mod routines;

pub(super) use crate::low::Odds;

use crate::{
    FuncId, Place, Type,
    low::{self, Builder, Constant, Op, Symbol, Word, passes},
    lower::{Consumer, Unit},
};
use milkwood_primitives::emitter::{Emitter, Scalar, Val};
use std::ops::{Deref, DerefMut};

pub(super) struct Code<'u, 'c> {
    pub unit: &'u mut Unit<'c>,
    pub symbol: Symbol,
    pub builder: Builder,
    pub context: Val,
    /// The host's function, once the code is that of its body.
    pub source: Option<FuncId>,
    /// The site of all its calls, if it signals for its caller.
    pub signalling: Option<u32>,
    /// Where a failed check says that it is.
    pub origin: Origin,
    /// Whether every path here has tested the stack limit.
    pub stack_tested: bool,
    pub optional_polls: Vec<passes::polls::Poll>,
    /// The largest of its passing records, and how many words that has.
    passing_record: Option<(Val, u32)>,
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Fixed(Place),
    /// The caller's place in this count word, or else the given one.
    Caller(Val, Place),
    /// This index among the module's places.
    Index(Val),
}

/// The short operations of `dyn Emitter` serve the lowering's own code as well.
impl<'u> Deref for Code<'u, '_> {
    type Target = dyn Emitter + 'u;

    fn deref(&self) -> &Self::Target {
        self
    }
}

impl DerefMut for Code<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self
    }
}

impl Unit<'_> {
    pub(super) fn scalar(&self, ty: Type) -> Scalar {
        match ty {
            Type::F32 => Scalar::F32,
            Type::F64 => Scalar::F64,
            _ => Scalar::Int(self.word.bits()),
        }
    }

    pub(super) fn function_mut(&mut self, symbol: Symbol) -> &mut low::Function {
        self.low.function_mut(symbol).expect("the symbol is a function")
    }

    pub(super) fn signature_of(&self, symbol: Symbol) -> low::SignatureId {
        self.low.function(symbol).expect("the symbol is a function").signature
    }
}

impl<'u, 'c> Code<'u, 'c> {
    /// Its first parameter is taken for the context, if it has one.
    pub fn new(unit: &'u mut Unit<'c>, symbol: Symbol) -> Self {
        let mut builder = Builder::new(unit.low[unit.signature_of(symbol)].parameter_types());
        let context = builder.body.parameters().first().copied();
        Self {
            unit,
            symbol,
            context: context
                .unwrap_or_else(|| builder.constant(low::Type::Address, Constant::Undefined)),
            builder,
            source: None,
            signalling: None,
            origin: Origin::Fixed(Place::UNKNOWN),
            stack_tested: false,
            optional_polls: Vec::new(),
            passing_record: None,
        }
    }

    pub fn finish(mut self) {
        if self.unit.optimising() {
            passes::polls::run(&mut self.builder.body, &self.optional_polls);
            if self.unit.consumer == Consumer::Quick || self.unit.function_mut(self.symbol).is_cold
            {
                passes::branches::run(&mut self.builder.body);
            } else {
                passes::indices::run(&mut self.builder, self.unit.word);
            }
            passes::allocations::run(&mut self.builder);
            self.expand_allocations();
        }
        self.unit.function_mut(self.symbol).body = Some(self.builder.body.into());
        self.unit.low.order.push(self.symbol);
    }

    pub fn val(&mut self, word: impl Into<Word>) -> Val {
        match word.into() {
            Word::Bits(bits) => self.word(bits),
            Word::Address(symbol) => {
                self.builder.constant(self.unit.low.word_type(), Constant::Symbol(symbol))
            }
        }
    }

    /// The number or the address that `value` is known to be.
    pub fn known(&self, value: Val) -> Option<Word> {
        match self.builder.body[value].constant? {
            Constant::Bits([bits, 0]) => Some(Word::Bits(bits)),
            Constant::Symbol(symbol) => Some(symbol.into()),
            _ => None,
        }
    }

    pub fn word_of_pointer(&mut self, pointer: Val) -> Val {
        self.builder.value(Op::AddressToWord, &[pointer], self.unit.low.word_type())
    }

    pub fn pointer_of_word(&mut self, word: Val) -> Val {
        self.builder.value(Op::WordToAddress, &[word], low::Type::Address)
    }

    pub fn pointer_to(&mut self, symbol: Symbol) -> Val {
        self.builder.constant(low::Type::Address, Constant::Symbol(symbol))
    }

    /// The parameters after the context.
    pub fn parameters(&self) -> Vec<Val> {
        self.builder.body.parameters()[1..].into()
    }

    pub fn parameter_array<const N: usize>(&self) -> [Val; N] {
        self.parameters().try_into().expect("the routine has this many parameters")
    }

    /// The address of `count` words in this function's frame.
    pub fn stack_words(&mut self, count: u32) -> Val {
        let words = self.stack_slot(self.word_type(), count);
        self.word_of_pointer(words)
    }

    /// The same, for a record that is done with when its one call returns. Such records share room.
    pub fn passing_record(&mut self, count: u32) -> Val {
        let known = self.passing_record.filter(|&(_, words)| words >= count);
        let words = count.next_power_of_two();
        let record = known.unwrap_or_else(|| (self.stack_slot(self.word_type(), words), words));
        self.passing_record = Some(record);
        self.word_of_pointer(record.0)
    }

    pub fn stack_slot(&mut self, element: Scalar, count: u32) -> Val {
        self.builder.constant(low::Type::Address, Constant::StackSlot { element, count })
    }
}
