//! Computes with the integers that become indices as plain numbers.
//!
//! LLVM sees no induction variable through a tag and an overflow flag, so it would drop no bounds
//! check and vectorise nothing. Templates work on tagged words, though. So each word that is known
//! to be a number shifted past a tag carries that number, and operations use it where they can.

use super::code::Code;
use crate::ir::{Body, Local, Module, Op, Operand};
use crate::low::{self, Block};
use cranelift_entity::{EntitySet, SecondaryMap};
use milkwood_primitives::emitter::{Binary, Comparison, Emitter, Overflowing, Val};
use milkwood_runtime::model::word::{INTEGER_TAG, TAG_BITS, TAG_MASK};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A word that is exactly `number << TAG_BITS | tag`.
#[derive(Clone, Copy)]
struct Shifted {
    /// Absent if it would have to be computed from the word.
    number: Option<Val>,
    tag: u64,
}

#[derive(Default)]
pub(super) struct Indices {
    known: FxHashMap<u32, Shifted>,
    /// Whether the current instruction's result leads to an index.
    pub wanted: bool,
    /// A sum that is exact once its overflow bit has been tested in the same block.
    untested: Option<(Val, Block, Val, Shifted)>,
}

/// The locals from which an index is computed.
pub(super) fn sources(module: &Module, body: &Body) -> EntitySet<Local> {
    let mut inputs = SecondaryMap::<Local, SmallVec<[Operand; 2]>>::new();
    let mut pending = Vec::new();
    for block in body.blocks.values() {
        for inst in &block.insts {
            match (inst.op, &inst.results[..]) {
                (Op::LoadElement(_) | Op::StoreElement(_), _) => pending.push(inst.operands[1]),
                (Op::Primitive(it), &[result]) if module.primitives[it].attributes.stateless => {
                    inputs[result].extend_from_slice(&inst.operands);
                }
                _ => {}
            }
        }
        for edge in &block.terminator.edges {
            let parameters = body.blocks[edge.target].parameters.iter();
            parameters.zip(&edge.arguments).for_each(|(&it, &argument)| inputs[it].push(argument));
        }
    }
    let mut sources = EntitySet::new();
    while let Some(operand) = pending.pop() {
        if let Some(local) = operand.local().filter(|&local| sources.insert(local)) {
            pending.extend_from_slice(&inputs[local]);
        }
    }
    sources
}

impl Code<'_, '_> {
    /// The tagged integer for a number that has one.
    pub fn tagged_index(&mut self, number: Val) -> Val {
        let factor = self.word(1_u64 << TAG_BITS);
        let shifted = self.exact(Overflowing::Multiply, number, factor);
        let tagged = self.or(shifted, INTEGER_TAG);
        self.indices.known.insert(tagged.0, Shifted { number: Some(number), tag: INTEGER_TAG });
        tagged
    }

    /// The same word, known from here on to be a tagged integer.
    pub fn as_integer(&mut self, word: Val) -> Val {
        if self.is_known_integer(word) {
            return word;
        }
        let integer = self.builder.value(low::Op::Integer, &[word], self.word_type());
        self.indices.known.insert(integer.0, Shifted { number: None, tag: INTEGER_TAG });
        integer
    }

    pub fn is_known_integer(&self, word: Val) -> bool {
        self.indices.known.contains_key(&word.0)
    }

    fn exact(&mut self, op: Overflowing, x: Val, y: Val) -> Val {
        self.builder.value(low::Op::Exact(op), &[x, y], self.word_type())
    }

    /// `word` without its tag.
    pub fn number_in(&mut self, word: Val) -> Val {
        self.native_number(word).unwrap_or_else(|| self.shift_right(word, TAG_BITS))
    }

    fn native_number(&self, word: Val) -> Option<Val> {
        self.indices.known.get(&word.0)?.number
    }

    fn tag_of(&self, word: Val) -> Option<u64> {
        let constant = || self.known_word(word).map(|bits| bits & TAG_MASK);
        self.indices.known.get(&word.0).map(|shifted| shifted.tag).or_else(constant)
    }

    /// The result of `op`, if it only takes the tag off.
    pub fn untagged(&mut self, op: Binary, x: Val, y: Val) -> Option<Val> {
        let shifts = matches!(op, Binary::ExactShiftRight | Binary::SignedShiftRight);
        self.native_number(x).filter(|_| shifts && self.known_word(y) == Some(TAG_BITS.into()))
    }

    /// Lets `result` carry the number of `x`, if `op` changed only its tag.
    pub fn note_retagging(&mut self, op: Binary, x: Val, y: Val, result: Val) {
        let (Some(&shifted), Some(change)) = (self.indices.known.get(&x.0), self.known_word(y))
        else {
            return;
        };
        let tag = match op {
            Binary::Add => shifted.tag.checked_add(change),
            Binary::Subtract => shifted.tag.checked_sub(change),
            _ => None,
        };
        if let Some(tag @ ..=TAG_MASK) = tag {
            self.indices.known.insert(result.0, Shifted { tag, ..shifted });
        }
    }

    /// Operands that compare as `x` and `y` do.
    pub fn comparable(&mut self, op: Comparison, x: Val, y: Val) -> (Val, Val) {
        use Comparison::{Equal, NotEqual, SignedLess, SignedLessOrEqual};
        let helps = matches!(op, Equal | NotEqual | SignedLess | SignedLessOrEqual)
            && self.native_number(x).or(self.native_number(y)).is_some();
        if helps && self.tag_of(x) == self.tag_of(y) {
            return (self.number_in(x), self.number_in(y));
        }
        (x, y)
    }

    /// A sum or a difference and its overflow bit, from the numbers in the operands.
    pub fn index_sum(&mut self, op: Overflowing, x: Val, y: Val) -> Option<(Val, Val)> {
        let is_word = self.indices.wanted && self.type_of(x) == self.word_type();
        let (x_tag, y_tag) = self.tag_of(x).zip(self.tag_of(y)).filter(|_| is_word)?;
        let tag = match op {
            Overflowing::Add => Some(x_tag + y_tag).filter(|&tag| tag <= TAG_MASK)?,
            Overflowing::Subtract => x_tag.checked_sub(y_tag)?,
            Overflowing::Multiply => return None,
        };
        let (a, b) = (self.number_in(x), self.number_in(y));
        let number = self.exact(op, a, b);
        let [least, greatest] = [self.unit.word.min_integer(), self.unit.word.max_integer()]
            .map(|bound| self.word(i128::from(bound)));
        let (above, below) = (self.less(greatest, number), self.less(number, least));
        let overflow = match self.known_word(b).map(|step| step >> (self.unit.word.bits() - 1)) {
            Some(sign) if (sign == 0) == (op == Overflowing::Add) => above,
            Some(_) => below,
            None => self.or(above, below),
        };
        let word = self.tag(number, tag);
        let shifted = Shifted { number: Some(number), tag };
        self.indices.untested = Some((overflow, self.builder.current_block(), word, shifted));
        Some((word, overflow))
    }

    /// Notes that all that follows runs only if `condition` is clear.
    pub fn note_clear(&mut self, condition: Val) {
        if let Some((overflow, block, word, shifted)) = self.indices.untested.take()
            && (overflow, block) == (condition, self.builder.current_block())
        {
            self.indices.known.insert(word.0, shifted);
        }
    }
}
