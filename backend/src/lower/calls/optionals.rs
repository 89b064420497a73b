//! Rest and keyword arguments. Entries whose signatures have one shape share the code for them.

use super::{
    Uniform,
    convention::{Passing, UNIFORM_WORDS},
};
use crate::{
    Cause, FuncId, Signature,
    lower::code::{Code, Odds, Origin, memory::Region, routines::Routine},
};
use milkwood_primitives::emitter::{Emitter, Val, Vals};
use milkwood_runtime::{
    abi::REGISTER_ARGUMENTS,
    model::{
        field,
        word::{FALSE, LENIENT, UNBOUND},
    },
};

/// What the code needs to know of a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::lower) struct Optionals {
    required: usize,
    rest: bool,
    keywords: Option<usize>,
    allow_others: bool,
}

impl Optionals {
    /// Those of the entry, then the function's place and a vector of its keywords.
    pub const PARAMETERS: usize = UNIFORM_WORDS + 2;

    fn of(signature: &Signature) -> Self {
        let keywords = signature.keywords.as_ref();
        Self {
            required: signature.required.len(),
            rest: signature.rest,
            keywords: keywords.map(|it| it.symbols.len()),
            allow_others: keywords.is_some_and(|it| it.allow_others),
        }
    }

    pub fn results(self) -> usize {
        usize::from(self.rest) + self.keywords.unwrap_or(0)
    }
}

impl Code<'_, '_> {
    /// The rest vector and the value of each keyword. They displace the arguments in the buffer.
    pub fn optional_arguments(&mut self, function: FuncId, uniform: Uniform) -> Vals {
        let data = &self.unit.module.functions[function];
        let symbols = match data.signature.keyword_symbols() {
            [] => self.unit.word(0_u64),
            symbols => self.unit.vector_of(symbols.iter().copied()),
        };
        let further = [self.shared_place(data.place), self.val(symbols)];
        let shape = Optionals::of(&data.signature);
        let registers =
            self.call_routine(Routine::Optionals(shape), &[&uniform[..], &further].concat());
        self.receive(&Passing::result_words(self.unit, shape.results()), &registers)
    }

    pub fn define_optionals(&mut self, shape: Optionals) {
        let [callee, count_word, ref registers @ .., own_place, symbols] =
            self.parameter_array::<{ Optionals::PARAMETERS }>();
        self.origin = Origin::Index(self.caller_place(count_word, own_place));
        let (count, start) = (self.count_in(count_word), shape.required.min(REGISTER_ARGUMENTS));
        self.write_buffer(start, &registers[start..]);
        let values = shape.keywords.map(|_| self.find_keywords(shape, callee, symbols, count));
        let rest = shape.rest.then(|| self.vector_from_buffer(shape.required, count));
        let results: Vec<_> = rest.into_iter().chain(values.into_iter().flatten()).collect();
        let registers = self.send(&Passing::result_words(self.unit, results.len()), &results);
        self.ret(&registers);
    }

    /// The value of each of `symbols` among the buffer's words up to `count`.
    fn find_keywords(&mut self, shape: Optionals, callee: Val, symbols: Val, count: Val) -> Vals {
        let start = shape.required as u64;
        let further = self.subtract(count, start);
        let (odd, nothing) = (self.has_any(further, 1), self.word(FALSE));
        self.signal_if(odd, Cause::OddKeywords, callee, nothing);

        // From the right, so that the leftmost wins. No object is zero.
        let mut state = vec![count, self.word(0)];
        state.resize(2 + shape.keywords.unwrap_or(0), self.word(UNBOUND));
        let more = |code: &mut Self, state: &[Val]| code.not_equal(state[0], start);
        let state = self.while_loop(&state, more, |code, state| {
            let mut next = Vals::from_slice(state);
            next[0] = code.subtract(state[0], 2);
            let [key, value] = [2, 1].map(|back| {
                let index = code.subtract(state[0], back);
                let from = code.buffer_at(index);
                code.read_word(from)
            });
            next[1] = key;
            for (index, word) in (2..state.len()).zip(field::ELEMENTS..) {
                let symbol = code.read_field(symbols, word, Region::Frozen);
                let found = code.equal(key, symbol);
                next[1] = code.select(found, state[1], next[1]);
                next[index] = code.select(found, value, state[index]);
            }
            next
        });
        if !shape.allow_others {
            let any_unknown = self.not_equal(state[1], 0);
            self.when(any_unknown, Odds::Seldom, |code| {
                let lenient = code.has_flag(callee, LENIENT);
                let strict = code.not(lenient);
                code.signal_if(strict, Cause::UnknownKeyword, callee, state[1]);
            });
        }
        state[2..].into()
    }
}
