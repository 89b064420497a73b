//! Runs a template on constants.

mod evaluate;

use crate::{
    Builtin, Cause, Descriptor, Implementation, Kind, WordSize,
    emitter::{
        Arm, Binary, CEffects, Comparison, Conversion, Emitter, Machine, Memory, Overflowing,
        Round, Scalar, Service, Unary, Val, Vals,
    },
};
pub use evaluate::Number;
use milkwood_runtime::model::word::{FALSE, TRUE};
use smallvec::SmallVec;

/// What a call comes to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Folded {
    /// It has these results, and does nothing else.
    Values(SmallVec<[u64; 3]>),
    /// It signals, with `#f` as the value and as the detail.
    Signals(Cause),
    /// Only the running program can tell.
    Unknown,
}

/// Computes a call at the target's word size, with `None` for each argument that is not known.
///
/// Arguments and results are bit patterns, extended with zeros: raw words, floats, and objects
/// that are immediates. A `Boolean` is the object `#t` or `#f`.
pub fn fold(descriptor: &Descriptor, word: WordSize, arguments: &[Option<u64>]) -> Folded {
    let Some((folder, results)) = Folder::run(descriptor, word, arguments) else {
        return Folded::Unknown;
    };
    if let Some(outcome) = folder.outcome {
        return outcome;
    }
    let values = descriptor.results.iter().zip(results).map(|(kind, result)| {
        let bits = folder.number(result)?.bits as u64;
        Some(match kind {
            Kind::Boolean if bits == 0 => FALSE,
            Kind::Boolean => TRUE,
            _ => bits,
        })
    });
    values.collect::<Option<_>>().map_or(Folded::Unknown, Folded::Values)
}

/// A longer loop is left to the running program.
const MAX_ROUNDS: usize = 1024;

struct Folder {
    word: WordSize,
    /// Each value's type, and its bits if they are known.
    values: Vec<(Scalar, Option<u128>)>,
    /// Set by the first signal or the first step that needs a program. The template still runs to
    /// its end, but nothing more counts.
    outcome: Option<Folded>,
}

impl Folder {
    fn run(descriptor: &Descriptor, word: WordSize, bits: &[Option<u64>]) -> Option<(Self, Vals)> {
        let Implementation::Template(template) = &descriptor.implementation else { return None };
        if bits.len() != descriptor.parameters.len() {
            return None;
        }
        let values = Vec::with_capacity(32);
        let mut folder = Self { word, values, outcome: None };
        let arguments = descriptor.parameters.iter().zip(bits).map(|(&(_, kind), bits)| {
            let ty = match kind {
                Kind::F32 => Scalar::F32,
                Kind::F64 => Scalar::F64,
                _ => Scalar::Int(word.bits()),
            };
            folder.push(ty, bits.map(u128::from))
        });
        let arguments: SmallVec<[Val; 8]> = arguments.collect();
        let results = template(&mut folder, &arguments);
        Some((folder, results))
    }

    fn push(&mut self, ty: Scalar, bits: Option<u128>) -> Val {
        self.values.push((ty, bits.map(|bits| Number::new(ty, bits).bits)));
        Val(self.values.len() as u32 - 1)
    }

    fn number(&self, value: Val) -> Option<Number> {
        let (ty, bits) = self.values[value.0 as usize];
        Some(Number { ty, bits: bits? })
    }

    fn give_up(&mut self) {
        self.outcome.get_or_insert(Folded::Unknown);
    }

    fn unknown_word(&mut self) -> Val {
        self.give_up();
        self.push(Scalar::Int(self.word.bits()), None)
    }

    /// Whether a bit that control depends on is known to be set.
    fn decide(&mut self, condition: Val) -> bool {
        let known = self.number(condition);
        if known.is_none() {
            self.give_up();
        }
        known.is_some_and(|bit| bit.bits != 0)
    }
}

impl Emitter for Folder {
    fn word_size(&self) -> WordSize {
        self.word
    }

    fn type_of(&self, value: Val) -> Scalar {
        self.values[value.0 as usize].0
    }

    fn known_word(&self, value: Val) -> Option<u64> {
        self.number(value).map(|number| number.bits as u64)
    }

    fn constant(&mut self, ty: Scalar, bits: u128) -> Val {
        self.push(ty, Some(bits))
    }

    fn unary(&mut self, op: Unary, x: Val) -> Val {
        self.push(self.type_of(x), self.number(x).map(|x| x.unary(op)))
    }

    fn binary(&mut self, op: Binary, x: Val, y: Val) -> Val {
        let bits = self.number(x).zip(self.number(y)).and_then(|(x, y)| x.binary(op, y));
        self.push(self.type_of(x), bits)
    }

    fn overflowing(&mut self, op: Overflowing, x: Val, y: Val) -> (Val, Val) {
        let both = self.number(x).zip(self.number(y));
        let (bits, overflow) = both.map(|(x, y)| x.overflowing(op, y)).unzip();
        let result = self.push(self.type_of(x), bits);
        (result, self.push(Scalar::Int(1), overflow.map(u128::from)))
    }

    fn compare(&mut self, op: Comparison, x: Val, y: Val) -> Val {
        let truth = self.number(x).zip(self.number(y)).map(|(x, y)| x.compare(op, y));
        self.push(Scalar::Int(1), truth.map(u128::from))
    }

    fn convert(&mut self, op: Conversion, x: Val, to: Scalar) -> Val {
        self.push(to, self.number(x).map(|x| x.convert(op, to)))
    }

    fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val {
        match self.number(condition) {
            Some(Number { bits: 0, .. }) => no,
            Some(_) => yes,
            None => self.push(self.type_of(yes), None),
        }
    }

    fn branch(&mut self, condition: Val, _: Option<bool>, yes: Arm, no: Arm) -> Vals {
        if self.decide(condition) { yes(self) } else { no(self) }
    }

    fn repeat(&mut self, initial: &[Val], round: Round) -> Vals {
        let mut values = Vals::from_slice(initial);
        for _ in 0..MAX_ROUNDS {
            let again;
            (again, values) = round(self, &values);
            if !self.decide(again) || self.outcome.is_some() {
                return values;
            }
        }
        self.give_up();
        values
    }

    fn signal_if(&mut self, condition: Val, cause: Cause, value: Val, detail: Val) {
        if self.decide(condition) {
            let bare = [value, detail].iter().all(|&part| self.known_word(part) == Some(FALSE));
            self.outcome.get_or_insert(if bare { Folded::Signals(cause) } else { Folded::Unknown });
        }
    }

    fn load(&mut self, ty: Scalar, _: Val, _: Val, _: Memory) -> Val {
        self.give_up();
        self.push(ty, None)
    }

    fn store(&mut self, _: Val, _: Val, _: Val, _: Memory) {
        self.give_up();
    }

    fn fill_words(&mut self, _: Val, _: Val, _: Val, _: Val) {
        self.give_up();
    }

    fn fill_bytes(&mut self, _: Val, _: Val, _: Val, _: Val) {
        self.give_up();
    }

    fn move_bytes(&mut self, _: (Val, Val), _: (Val, Val), _: Val) {
        self.give_up();
    }

    fn write_barrier(&mut self, _: Val, _: Val, _: Val) {
        self.give_up();
    }

    fn allocate(&mut self, _: Builtin, _: &[Val]) -> Val {
        self.unknown_word()
    }

    fn class_id(&mut self, _: Val) -> Val {
        self.unknown_word()
    }

    fn class_record(&mut self, _: Val) -> Val {
        self.unknown_word()
    }

    fn class_object(&mut self, _: Builtin) -> Val {
        // Only a signal that is not raised may want it, so this is no reason to give up.
        self.push(Scalar::Int(self.word.bits()), None)
    }

    fn is_instance(&mut self, _: Val, _: Builtin) -> Val {
        self.push(Scalar::Int(1), None)
    }

    fn call_service(&mut self, _: Service, _: &[Val]) -> Val {
        self.unknown_word()
    }

    fn call_c(
        &mut self,
        symbol: &str,
        _: CEffects,
        arguments: &[Val],
        result: Option<Scalar>,
    ) -> Option<Val> {
        let arguments: Option<SmallVec<[Number; 2]>> =
            arguments.iter().map(|&argument| self.number(argument)).collect();
        let bits = arguments.and_then(|arguments| evaluate::libm(symbol, &arguments));
        if bits.is_none() {
            self.give_up();
        }
        result.map(|ty| self.push(ty, bits))
    }

    fn machine(&mut self, op: Machine, _: &[Val]) -> Option<Val> {
        let word = self.unknown_word();
        matches!(op, Machine::CycleCounter | Machine::ReturnAddress | Machine::ThreadEntry)
            .then_some(word)
    }
}
