//! Removes the poll from an innermost loop that steps through memory.
//!
//! Such a loop ends with its object, as a primitive that fills or copies one does. With a poll,
//! LLVM would neither vectorise it nor take its bounds checks out.

use crate::{
    cfg::Cfg,
    low::{Block, Body, Constant, Inst, Op, Terminator, Type, Val},
};
use milkwood_primitives::emitter::{Binary, Overflowing};
use milkwood_runtime::model::word::{INTEGER_TAG, TAG_BITS};
use rustc_hash::{FxHashMap, FxHashSet};

/// Larger steps could go round the address space, and come back to where they started.
const MOST_SCALE: u64 = 1 << 20;

/// A poll that ends the header of a loop, and that no call relies on as its stack test.
#[derive(Clone, Copy)]
pub(crate) struct Poll {
    pub header: Block,
    /// How many instructions come before it.
    pub start: usize,
}

/// `scale * n + offset`, for a number `n` that changes from trip to trip. The offset is the same
/// on every trip, even if it is unknown.
#[derive(Clone, Copy, PartialEq)]
struct Linear {
    scale: i64,
    offset: Option<i64>,
}

pub(crate) fn run(body: &mut Body, polls: &[Poll]) {
    if polls.is_empty() {
        return;
    }
    let cfg = Cfg::new(body);
    for &Poll { header, start } in polls {
        let Some(blocks) = cfg.innermost_loop(header) else { continue };
        let mut parameters = 0..body.blocks[header].parameters.len();
        if parameters.any(|index| steps_through_memory(body, &cfg, &blocks, index)) {
            let data = &mut body.blocks[header];
            let Terminator::Branch { condition, .. } = data.terminator else { continue };
            data.insts.truncate(start);
            body.values[condition.0 as usize].constant = Some(Constant::Bits([0, 0]));
        }
    }
}

/// Whether each trip adds one constant to this parameter of the header, and uses an address that
/// moves with it.
fn steps_through_memory(body: &Body, cfg: &Cfg, blocks: &[Block], index: usize) -> bool {
    let header = blocks[0];
    let Some(step) = step(body, blocks, index) else { return false };
    let forms = Forms::new(body, blocks, index, Linear { scale: step, offset: None });
    let latches = || cfg.predecessors[header].iter().filter(|&&it| cfg.is_retreating(it, header));
    let on_every_trip =
        blocks.iter().filter(|&&block| latches().all(|&latch| cfg.dominates(block, latch)));
    let mut addresses = on_every_trip
        .flat_map(|&block| &body.blocks[block].insts)
        .filter(|inst| matches!(inst.op, Op::Load { .. } | Op::Store(_)))
        .filter_map(|inst| forms.of(inst.operands[0]));
    addresses.any(|it| it.scale != 0)
}

fn step(body: &Body, blocks: &[Block], index: usize) -> Option<i64> {
    let header = &body.blocks[blocks[0]];
    let is_tagged = |it: &Inst| it.op == Op::Integer && it.operands[0] == header.parameters[index];
    let (scale, tag) = match header.insts.iter().any(is_tagged) {
        true => (1 << TAG_BITS, INTEGER_TAG as i64),
        false => (1, 0),
    };
    let forms = Forms::new(body, blocks, index, Linear { scale, offset: Some(tag) });
    let next = forms.passed(blocks[0], index).filter(|next| next.scale == scale)?;
    next.offset?.checked_sub(tag).filter(|step| step.unsigned_abs() < MOST_SCALE)
}

/// The values of a loop given the form of one parameter of its header.
struct Forms<'b> {
    body: &'b Body,
    /// Those that the loop defines.
    inside: FxHashSet<u32>,
    known: FxHashMap<u32, Linear>,
    /// What the edges so far pass to each parameter of a block, if they agree.
    passed: FxHashMap<(Block, usize), Option<Linear>>,
}

impl<'b> Forms<'b> {
    fn new(body: &'b Body, blocks: &[Block], index: usize, form: Linear) -> Self {
        let (inside, known, passed) = Default::default();
        let mut forms = Self { body, inside, known, passed };
        forms.known.insert(body.blocks[blocks[0]].parameters[index].0, form);
        for &block in blocks {
            let data = &body.blocks[block];
            for (index, &value) in data.parameters.iter().enumerate() {
                // An unknown offset may differ from edge to edge.
                let form = forms.passed(block, index).filter(|it| it.offset.is_some());
                forms.define(value, form);
            }
            for inst in &data.insts {
                let form = forms.compute(inst.op, &inst.operands);
                for (index, &result) in inst.results.iter().enumerate() {
                    forms.define(result, form.filter(|_| index == 0));
                }
            }
            for edge in data.terminator.edges() {
                for (index, &argument) in edge.arguments.iter().enumerate() {
                    let form = forms.of(argument);
                    let earlier = forms.passed.entry((edge.target, index)).or_insert(form);
                    *earlier = form.filter(|_| *earlier == form);
                }
            }
        }
        forms
    }

    fn passed(&self, block: Block, index: usize) -> Option<Linear> {
        self.passed.get(&(block, index)).copied().flatten()
    }

    fn define(&mut self, value: Val, form: Option<Linear>) {
        self.inside.insert(value.0);
        self.known.extend(form.map(|form| (value.0, form)));
    }

    fn of(&self, value: Val) -> Option<Linear> {
        if self.inside.contains(&value.0) {
            return self.known.get(&value.0).copied();
        }
        let signed = |bits: u128| match self.body[value].ty {
            Type::Scalar(ty) if ty.bits() == 32 => i64::from(bits as i32),
            _ => bits as i64,
        };
        Some(Linear { scale: 0, offset: self.body.bits(value).map(signed) })
    }

    fn compute(&self, op: Op, operands: &[Val]) -> Option<Linear> {
        let x = self.of(*operands.first()?)?;
        let y = || self.of(operands[1]);
        let constant = || y().filter(|it| it.scale == 0)?.offset;
        let power = || constant().filter(|bits| (0..20).contains(bits)).map(|bits| 1_i64 << bits);
        let arithmetic = match op {
            Op::Integer | Op::Opaque | Op::WordToAddress | Op::AddressToWord => return Some(x),
            Op::Element(ty) => return x.plus(y()?.times(i64::from(ty.bits() / 8))?),
            Op::Offset | Op::Binary(Binary::Add) => Overflowing::Add,
            Op::Binary(Binary::Subtract) => Overflowing::Subtract,
            Op::Binary(Binary::Multiply) => Overflowing::Multiply,
            Op::Exact(op) | Op::Overflowing(op) => op,
            Op::Binary(Binary::ShiftLeft) => return x.times(power()?),
            Op::Binary(
                Binary::SignedShiftRight | Binary::UnsignedShiftRight | Binary::ExactShiftRight,
            ) => {
                let power = power().filter(|power| x.scale % power == 0)?;
                let offset = x.offset.map(|offset| offset.div_euclid(power));
                return Some(Linear { scale: x.scale / power, offset });
            }
            // A tag, in bits that no step changes.
            Op::Binary(Binary::Or) => {
                let is_low = |tag: &i64| *tag >= 0 && (x.scale == 0 || *tag < x.scale & -x.scale);
                let tag = constant().filter(is_low)?;
                return Some(Linear { offset: x.offset.map(|offset| offset | tag), ..x });
            }
            _ => return None,
        };
        match (arithmetic, y()?) {
            (Overflowing::Add, y) => x.plus(y),
            (Overflowing::Subtract, y) => x.plus(y.times(-1)?),
            (_, Linear { scale: 0, offset: Some(factor) }) => x.times(factor),
            (_, y) if x.scale == 0 && y.scale == 0 => Some(Linear { scale: 0, offset: None }),
            (_, y) => y.times(x.offset.filter(|_| x.scale == 0)?),
        }
    }
}

impl Linear {
    fn new(scale: Option<i64>, offset: Option<i64>) -> Option<Self> {
        Some(Self { scale: scale.filter(|it| it.unsigned_abs() < MOST_SCALE)?, offset })
    }

    fn plus(self, other: Self) -> Option<Self> {
        let offset = self.offset.zip(other.offset).and_then(|(a, b)| a.checked_add(b));
        Self::new(self.scale.checked_add(other.scale), offset)
    }

    fn times(self, factor: i64) -> Option<Self> {
        Self::new(self.scale.checked_mul(factor), self.offset.and_then(|it| it.checked_mul(factor)))
    }
}
