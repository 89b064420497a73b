//! Addresses, loads and stores, and what the collector needs of them.
//!
//! Cranelift may fold a sum into each access that uses it, and then keeps only the operands. So an
//! object that is computed from another word must be made opaque.

use super::{Form, Translation};
use crate::{
    Architecture,
    codegen::cranelift::abi::ir_type,
    low::{Inst, Op, Race, Val},
};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, types::I64};
use milkwood_primitives::emitter::{Binary, Fence};

const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();
/// An address has zeros here.
const TAG_MASK: u128 = 0b11;

/// `base + (index << shift) + offset`.
#[derive(Clone, Copy)]
pub(super) struct Address {
    base: Val,
    index: Option<(Value, u8)>,
    offset: i32,
}

impl Translation<'_> {
    fn address(&self, value: Val) -> Address {
        match self.forms[value.0 as usize] {
            Form::Address(address) => address,
            _ => Address { base: value, index: None, offset: 0 },
        }
    }

    /// `step` is a count, and the bytes of each thing counted.
    pub(super) fn define_address(&mut self, result: Val, start: Val, step: Option<(Val, u32)>) {
        let mut address = self.address(start);
        if let Some((count, size)) = step {
            let offset = self.body.bits(count).and_then(|count| {
                let bytes = i32::try_from(count as i64).ok()?.checked_mul(size as i32)?;
                address.offset.checked_add(bytes)
            });
            if offset.is_none() && address.index.is_some() {
                let (whole, index) = (self.compute(address), self.value(count));
                let bytes = self.scaled(index, size.ilog2() as u8);
                let sum = self.cursor.ins().iadd(whole, bytes);
                return self.define(result, sum);
            }
            match offset {
                Some(offset) => address.offset = offset,
                None => self.set_index(&mut address, count, size.ilog2() as u8),
            }
        }
        self.forms[result.0 as usize] = Form::Address(address);
    }

    fn set_index(&mut self, address: &mut Address, index: Val, shift: u8) {
        // The scale takes the place of a tag's shift, and the tag joins the offset.
        let tagged = self.tagged(index).and_then(|it| {
            let rest = shift.checked_sub(it.shift)?;
            Some((it.word, rest, address.offset.checked_sub((it.tag as i32) << rest)?))
        });
        let (index, shift, offset) = tagged.unwrap_or((index, shift, address.offset));
        (address.index, address.offset) = (Some((self.value(index), shift)), offset);
    }

    fn scaled(&mut self, index: Value, shift: u8) -> Value {
        if shift == 0 { index } else { self.cursor.ins().ishl_imm_u(index, i64::from(shift)) }
    }

    fn without_offset(&mut self, address: Address) -> Value {
        let base = self.value(address.base);
        let Some((index, shift)) = address.index else { return base };
        let bytes = self.scaled(index, shift);
        self.cursor.ins().iadd(base, bytes)
    }

    pub(super) fn compute(&mut self, address: Address) -> Value {
        let start = self.without_offset(address);
        match address.offset {
            0 => start,
            offset => self.cursor.ins().iadd_imm_s(start, i64::from(offset)),
        }
    }

    pub(super) fn load(&mut self, from: Val, result: Val) -> Value {
        let address = self.address(from);
        let start = self.without_offset(address);
        self.cursor.ins().load(ir_type(self.body[result].ty), ACCESS, start, address.offset)
    }

    pub(super) fn store(&mut self, to: Val, value: Val, race: Race) {
        let address = self.address(to);
        if race == Race::Release && !self.keeps_order() {
            let (to, value) = (self.compute(address), self.value(value));
            self.cursor.ins().atomic_store(ACCESS, value, to);
            return;
        }
        let (start, value) = (self.without_offset(address), self.value(value));
        self.cursor.ins().store(ACCESS, value, start, address.offset);
    }

    pub(super) fn compare_and_swap(&mut self, operands: &[Val]) -> Value {
        let given = self.values(operands);
        self.cursor.ins().atomic_cas(ACCESS, given[0], given[1], given[2])
    }

    /// Without its optimiser, Cranelift moves no access past a store, a call or a fence.
    pub(super) fn fence(&mut self, kind: Fence) {
        if kind == Fence::Full || (kind != Fence::Compiler && !self.keeps_order()) {
            self.cursor.ins().fence();
        } else {
            self.cursor.ins().sequence_point();
        }
    }

    /// Whether the processor reorders nothing but a store with a later load.
    fn keeps_order(&self) -> bool {
        self.job.target.architecture() == Architecture::X86_64
    }

    pub(super) fn add_slot(&mut self, bytes: u32, alignment: u32) -> ir::StackSlot {
        let (kind, shift) = (ir::StackSlotKind::ExplicitSlot, alignment.max(1).ilog2() as u8);
        self.cursor.func.create_sized_stack_slot(ir::StackSlotData::new(kind, bytes, shift))
    }

    /// Cranelift drops any use without an effect, so this is a store.
    pub(super) fn keep_alive(&mut self, value: Val) {
        let slot = self.keeper.unwrap_or_else(|| self.add_slot(8, 8));
        self.keeper = Some(slot);
        let word = self.value(value);
        self.cursor.ins().stack_store(I64, word, slot, 0);
    }

    /// The same word, in a register of its own. It takes no code, and Cranelift does not look
    /// through it when it selects instructions.
    pub(super) fn opaque(&mut self, word: Value) -> Value {
        let pair = self.cursor.ins().iconcat(word, word);
        self.cursor.ins().isplit(pair).0
    }

    /// Whether `inst` may make, from words that keep nothing alive, one that does.
    pub(super) fn may_compute_reference(&self, inst: &Inst) -> bool {
        let sets_tag = || self.body.bits(inst.operands[1]).is_some_and(|it| it & TAG_MASK != 0);
        self.body[inst.results[0]].reference.is_some()
            && match inst.op {
                Op::Binary(Binary::Or) => !sets_tag(),
                Op::Unary(_) | Op::Binary(_) | Op::Exact(_) | Op::Overflowing(_) => true,
                Op::Convert(_) | Op::AddressToWord => true,
                _ => false,
            }
    }
}
