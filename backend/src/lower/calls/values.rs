//! Multiple values: as a call leaves them, and as a function holds them across other calls.

use crate::{
    Builtin, Cause, SlotId,
    lower::code::{Code, Odds, fragments::Fragment, memory::Region},
};
use milkwood_primitives::emitter::{Emitter, Service, Val, Vals};
use milkwood_runtime::{
    abi::{MAX_ARGUMENTS, REGISTER_ARGUMENTS},
    model::{field, word::FALSE},
};

/// Holding more values than this takes an allocation.
const HELD: usize = REGISTER_ARGUMENTS;

/// The results of a call. Counted ones must be used before anything else can fill the buffer.
#[derive(Clone)]
pub(in crate::lower) enum Returned {
    Fixed(Vals),
    /// The first is `#f` if there are none, and the others are in the buffer.
    Counted {
        first: Val,
        count: Val,
    },
}

/// The words of a local of type `Values`.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Held {
    /// Those past the count mean nothing, except that the first is then `#f`.
    leading: [Val; HELD],
    count: Val,
    /// A vector of the other values, if there are any.
    others: Val,
}

impl Held {
    pub const WORDS: usize = HELD + 2;

    pub fn from_words(words: &[Val]) -> Self {
        let leading = std::array::from_fn(|index| words[index]);
        Self { leading, count: words[HELD], others: words[HELD + 1] }
    }

    pub fn words(self) -> impl Iterator<Item = Val> {
        self.leading.into_iter().chain([self.count, self.others])
    }
}

impl Code<'_, '_> {
    /// The first `wanted` values, padded with `#f`.
    pub fn take(&mut self, returned: Returned, wanted: usize) -> Vals {
        let nothing = self.word(FALSE);
        let nth = |index| match returned {
            Returned::Fixed(ref values) => values.get(index).copied().unwrap_or(nothing),
            Returned::Counted { first, .. } if index == 0 => first,
            Returned::Counted { count, .. } => {
                let value = self.read_buffer(index);
                self.unless_absent(value, index, count)
            }
        };
        (0..wanted).map(nth).collect()
    }

    fn unless_absent(&mut self, value: Val, index: usize, count: Val) -> Val {
        let (absent, nothing) = (self.unsigned_less(count, index as u64 + 1), self.word(FALSE));
        self.select(absent, nothing, value)
    }

    /// The first value and the count, with the other values in the buffer.
    pub fn counted(&mut self, returned: Returned) -> [Val; 2] {
        match returned {
            Returned::Counted { first, count } => [first, count],
            Returned::Fixed(values) => {
                self.write_buffer(1, values.get(1..).unwrap_or_default());
                let first = values.first().copied().unwrap_or_else(|| self.word(FALSE));
                [first, self.word(values.len() as u64)]
            }
        }
    }

    pub fn hold(&mut self, returned: Returned) -> Held {
        let nothing = self.word(FALSE);
        if let Returned::Fixed(values) = &returned
            && values.len() <= HELD
        {
            let leading =
                std::array::from_fn(|index| values.get(index).copied().unwrap_or(nothing));
            return Held { leading, count: self.word(values.len() as u64), others: nothing };
        }
        let [first, count] = self.counted(returned);
        let leading = std::array::from_fn(|it| if it == 0 { first } else { self.read_buffer(it) });
        let (fits, start) = (self.unsigned_less(count, HELD as u64 + 1), self.word(HELD as u64));
        let collect =
            |code: &mut Self| code.checked_service(Service::CollectBuffer, &[start, count]);
        let others = self.either(fits, Odds::NearlyAlways, |_| nothing, collect);
        Held { leading, count, others }
    }

    pub fn release(&mut self, held: Held) -> Returned {
        let Held { leading, count, others } = held;
        if let Some(values) = self.known_word(count).and_then(|count| leading.get(..count as usize))
        {
            return Returned::Fixed(values.into());
        }
        let single = self.unsigned_less(count, 2);
        let several = self.not(single);
        self.when(several, Odds::Seldom, |code| {
            code.write_buffer(1, &leading[1..]);
            let has_others = code.not_equal(others, FALSE);
            code.when(has_others, Odds::NearlyNever, |code| {
                let start = code.word(HELD as u64);
                let length = code.subtract(count, start);
                code.copy_to_buffer(start, others, length);
            });
        });
        Returned::Counted { first: leading[0], count }
    }

    pub fn nth(&mut self, held: Held, index: usize) -> Val {
        match held.leading.get(index) {
            Some(&first) if index == 0 => first,
            Some(&value) => self.unless_absent(value, index, held.count),
            None if index >= MAX_ARGUMENTS => self.word(FALSE),
            None => {
                let absent = self.unsigned_less(held.count, index as u64 + 1);
                let word = field::ELEMENTS + (index - HELD) as u32;
                let elements = Region::Slot(SlotId::VECTOR_ELEMENT);
                let read = |code: &mut Self| code.read_field(held.others, word, elements);
                self.either(absent, Odds::Unknown, |code| code.word(FALSE), read)
            }
        }
    }

    /// A vector of the values from `start` on.
    pub fn rest(&mut self, held: Held, start: usize) -> Val {
        let returned = self.release(held);
        let [first, count] = self.counted(returned);
        self.write_buffer(0, &[first]);
        self.vector_from_buffer(start, count)
    }

    pub fn vector_from_buffer(&mut self, start: usize, count: Val) -> Val {
        let start = self.word(start as u64);
        let (any, empty) = (self.unsigned_less(start, count), self.unit.empty_vector());
        let collect =
            |code: &mut Self| code.checked_service(Service::CollectBuffer, &[start, count]);
        self.either(any, Odds::Unknown, collect, |code| code.val(empty))
    }

    pub fn spread(&mut self, vector: Val) -> Returned {
        let count = self.append_to_buffer(0, vector);
        let first = self.read_buffer(0);
        Returned::Counted { first: self.unless_absent(first, 0, count), count }
    }

    /// Copies what is checked to be a vector to word `start` on, and returns the new count.
    pub fn append_to_buffer(&mut self, start: usize, vector: Val) -> Val {
        let start = self.word(start as u64);
        self.fragment(Fragment::Append, &[start, vector]).expect("it has a result")
    }

    pub fn expand_append(&mut self, start: Val, vector: Val) -> Val {
        self.check_instance(vector, Builtin::Vector);
        let length = self.length(vector);
        let (count, most) = (self.add(length, start), self.word(MAX_ARGUMENTS as u64));
        let too_many = self.unsigned_less(most, count);
        self.signal_when(too_many, Cause::TooManyValues);
        self.copy_to_buffer(start, vector, length);
        count
    }

    pub fn copy_to_buffer(&mut self, start: Val, vector: Val, length: Val) {
        let (to, from) = (self.buffer_at(start), self.field(vector, field::ELEMENTS, Region::Any));
        self.copy_objects(to, from, length);
    }
}
