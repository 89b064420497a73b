//! Computes with the integers that become indices as plain numbers.
//!
//! LLVM sees no induction variable through a tag and an overflow flag, so it would drop no bounds
//! check and vectorise nothing. Templates work on tagged words, though. So each word that is known
//! to be a number shifted past a tag carries that number, and operations use it where they can.

use crate::{
    WordSize,
    cfg::Cfg,
    low::{Block, Body, Builder, Inst, Op, Scalar, Terminator, Val, Vals},
};
use milkwood_primitives::emitter::{Binary, Comparison, Overflowing};
use milkwood_runtime::model::word::{INTEGER_TAG, TAG_BITS, TAG_MASK};
use rustc_hash::{FxHashMap, FxHashSet};

/// A word that is exactly `number << TAG_BITS | tag`.
#[derive(Clone, Copy)]
struct Shifted {
    /// Absent if it would have to be computed from the word.
    number: Option<Val>,
    tag: u64,
}

struct Pass<'a> {
    builder: &'a mut Builder,
    size: WordSize,
    /// The values from which an index is computed.
    sources: Vec<bool>,
    /// The parameters that travel without their tags.
    untagged: FxHashSet<u32>,
    known: FxHashMap<u32, Shifted>,
    replaced: FxHashMap<u32, Val>,
    /// The overflow bit of a sum, and the sum, which is exact where that bit is clear.
    untested: Option<(Val, Val, Shifted)>,
}

pub(crate) fn run(builder: &mut Builder, size: WordSize) {
    let body = &builder.body;
    let Some(sources) = sources(body) else { return };
    // A block that starts by calling its parameter an integer gets nothing else.
    let integers = body.blocks.values().skip(1).flat_map(|block| {
        let marks = block.insts.iter().take_while(|inst| inst.op == Op::Integer);
        marks.map(|inst| inst.operands[0]).filter(|word| block.parameters.contains(word))
    });
    let untagged = integers.map(|word| word.0).filter(|&word| sources[word as usize]).collect();
    let (order, (known, replaced)) = (Cfg::new(body).order, Default::default());
    let mut pass = Pass { builder, size, sources, untagged, known, replaced, untested: None };
    order.into_iter().for_each(|block| pass.block(block));
}

/// Nothing, unless a tagged integer is among them.
fn sources(body: &Body) -> Option<Vec<bool>> {
    let insts = || body.blocks.values().flat_map(|block| &block.insts);
    let indices = insts().filter(|inst| matches!(inst.op, Op::Element(_))).map(|it| it.operands[1]);
    let mut pending: Vec<_> = indices.filter(|&index| body[index].constant.is_none()).collect();
    if pending.is_empty() || insts().all(|inst| inst.op != Op::Integer) {
        return None;
    }
    let mut inputs = vec![Vals::new(); body.values.len()];
    for inst in insts() {
        if let Op::Integer
        | Op::Unary(_)
        | Op::Binary(_)
        | Op::Overflowing(_)
        | Op::Convert(_)
        | Op::Select = inst.op
        {
            inputs[inst.results[0].0 as usize] = inst.operands.clone();
        }
    }
    for edge in body.blocks.values().flat_map(|block| block.terminator.edges()) {
        let parameters = body.blocks[edge.target].parameters.iter();
        parameters
            .zip(&edge.arguments)
            .for_each(|(it, &argument)| inputs[it.0 as usize].push(argument));
    }
    let mut sources = vec![false; body.values.len()];
    while let Some(Val(value)) = pending.pop() {
        sources[value as usize] = true;
        pending.extend(inputs[value as usize].drain(..));
    }
    Some(sources)
}

impl Pass<'_> {
    fn block(&mut self, block: Block) {
        let (insts, mut terminator, location) = self.builder.take(block);
        self.builder.resume(block);
        self.builder.location = insts.first().map_or(location, |inst| inst.location);
        for parameter in self.builder.body.blocks[block].parameters.clone() {
            if self.untagged.contains(&parameter.0) {
                self.builder.body.values[parameter.0 as usize].reference = None;
                let factor = self.word(1 << TAG_BITS);
                let shifted = self.exact(Overflowing::Multiply, parameter, factor);
                let tagged = self.with(Binary::Or, shifted, INTEGER_TAG);
                self.learn(tagged, Shifted { number: Some(parameter), tag: INTEGER_TAG });
                self.replaced.insert(parameter.0, tagged);
            }
        }
        for mut inst in insts {
            self.rename(&mut inst.operands);
            self.builder.location = inst.location;
            match self.improve(&mut inst) {
                Some(results) => {
                    self.replaced.extend(inst.results.iter().map(|it| it.0).zip(results))
                }
                None => self.builder.push(inst),
            }
        }
        self.builder.location = location;
        self.terminator(&mut terminator);
        self.builder.end(terminator);
    }

    fn rename(&self, values: &mut [Val]) {
        values.iter_mut().for_each(|it| *it = self.replaced.get(&it.0).copied().unwrap_or(*it));
    }

    fn terminator(&mut self, terminator: &mut Terminator) {
        self.rename(terminator.operands_mut());
        for edge in terminator.edges_mut() {
            self.rename(&mut edge.arguments);
            let parameters = self.builder.body.blocks[edge.target].parameters.clone();
            for (parameter, argument) in parameters.iter().zip(&mut edge.arguments) {
                if self.untagged.contains(&parameter.0) {
                    // It is an integer, so there is nothing to keep alive for it.
                    self.builder.body.values[argument.0 as usize].reference = None;
                    *argument = self.number_in(*argument);
                }
            }
        }
        // All that follows runs only if the bit is clear, provided that the other way is an error
        // which has no use for the sum.
        if let (Some((overflow, sum, shifted)), Terminator::Branch { condition, edges, .. }) =
            (self.untested.take(), terminator)
            && *condition == overflow
            && let error = &self.builder.body.blocks[edges[0].target]
            && matches!(error.terminator, Terminator::Unreachable)
            && error
                .insts
                .iter()
                .flat_map(|it| &it.operands)
                .all(|it| self.replaced.get(&it.0) != Some(&sum))
        {
            self.learn(sum, shifted);
        }
    }

    /// The results of `inst`, if it need not run. Otherwise it may have got other operands.
    fn improve(&mut self, inst: &mut Inst) -> Option<Vals> {
        match (inst.op, &inst.operands[..]) {
            (Op::Integer, &[word]) if self.known.contains_key(&word.0) => {
                return Some(Vals::from_slice(&[word]));
            }
            (Op::Integer, _) => {
                self.learn(inst.results[0], Shifted { number: None, tag: INTEGER_TAG })
            }
            (Op::Binary(Binary::ExactShiftRight | Binary::SignedShiftRight), &[x, count])
                if self.bits(count) == Some(TAG_BITS.into()) =>
            {
                return Some(Vals::from_slice(&[self.number(x)?]));
            }
            (Op::Binary(op @ (Binary::Add | Binary::Subtract)), &[x, change]) => {
                let (&shifted, change) = (self.known.get(&x.0)?, self.bits(change)?);
                let tag = if op == Binary::Add { u64::checked_add } else { u64::checked_sub };
                let tag = tag(shifted.tag, change).filter(|&tag| tag <= TAG_MASK)?;
                self.learn(inst.results[0], Shifted { tag, ..shifted });
            }
            (Op::Compare(op), &[x, y]) => {
                use Comparison::{Equal, NotEqual, SignedLess, SignedLessOrEqual};
                if matches!(op, Equal | NotEqual | SignedLess | SignedLessOrEqual)
                    && self.number(x).or(self.number(y)).is_some()
                    && self.tag(x) == self.tag(y)
                {
                    inst.operands = Vals::from_slice(&[self.number_in(x), self.number_in(y)]);
                }
            }
            (Op::Overflowing(op), &[x, y]) if self.sources[inst.results[0].0 as usize] => {
                return self.sum(op, x, y);
            }
            _ => {}
        }
        None
    }

    /// A sum or a difference and its overflow bit, from the numbers in the operands.
    fn sum(&mut self, op: Overflowing, x: Val, y: Val) -> Option<Vals> {
        let is_word = self.builder.body[x].ty == self.word_type().into();
        let (x_tag, y_tag) = self.tag(x).zip(self.tag(y)).filter(|_| is_word)?;
        let tag = match op {
            Overflowing::Add => Some(x_tag + y_tag).filter(|&tag| tag <= TAG_MASK)?,
            Overflowing::Subtract => x_tag.checked_sub(y_tag)?,
            Overflowing::Multiply => return None,
        };
        let (a, b) = (self.number_in(x), self.number_in(y));
        let number = self.exact(op, a, b);
        let [least, greatest] =
            [self.size.min_integer(), self.size.max_integer()].map(|it| self.word(it as u64));
        let above = self.builder.compare(Comparison::SignedLess, greatest, number);
        let below = self.builder.compare(Comparison::SignedLess, number, least);
        let overflow = match self.bits(b).map(|step| step >> (self.size.bits() - 1)) {
            Some(sign) if (sign == 0) == (op == Overflowing::Add) => above,
            Some(_) => below,
            None => self.builder.binary(Binary::Or, above, below),
        };
        let shifted = self.with(Binary::ShiftLeft, number, TAG_BITS.into());
        let word = self.with(Binary::Or, shifted, tag);
        self.untested = Some((overflow, word, Shifted { number: Some(number), tag }));
        Some(Vals::from_slice(&[word, overflow]))
    }

    fn learn(&mut self, word: Val, shifted: Shifted) {
        self.builder.body.values[word.0 as usize].reference = None;
        self.known.insert(word.0, shifted);
    }

    fn number(&self, word: Val) -> Option<Val> {
        self.known.get(&word.0)?.number
    }

    /// `word` without its tag.
    fn number_in(&mut self, word: Val) -> Val {
        self.number(word)
            .unwrap_or_else(|| self.with(Binary::SignedShiftRight, word, TAG_BITS.into()))
    }

    fn tag(&self, word: Val) -> Option<u64> {
        let constant = || self.bits(word).map(|bits| bits & TAG_MASK);
        self.known.get(&word.0).map(|shifted| shifted.tag).or_else(constant)
    }

    fn bits(&self, value: Val) -> Option<u64> {
        self.builder.body.bits(value)?.try_into().ok()
    }

    fn word_type(&self) -> Scalar {
        Scalar::Int(self.size.bits())
    }

    fn word(&mut self, bits: u64) -> Val {
        self.builder.number(self.word_type(), bits.into())
    }

    fn with(&mut self, op: Binary, x: Val, constant: u64) -> Val {
        let constant = self.word(constant);
        self.builder.binary(op, x, constant)
    }

    fn exact(&mut self, op: Overflowing, x: Val, y: Val) -> Val {
        self.builder.value(Op::Exact(op), &[x, y], self.word_type())
    }
}
