//! Loads and stores, and which of them can overlap.

use super::Code;
use crate::{
    Representation, SlotId, VarId,
    ir::Packing,
    low::{self, Access, Op, Race, Type},
    lower::Unit,
};
use milkwood_primitives::emitter::{Emitter, Memory, Scalar, Val};
use milkwood_runtime::abi::context;

/// Accesses to different regions never overlap, except that the first two overlap all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::lower) enum Region {
    Unaligned,
    Any,
    /// The first word of an object, whose flags the barrier changes.
    Header,
    /// Lengths, entries and the fields of built-in classes. Generated code writes them
    /// only when it allocates.
    Frozen,
    Slot(SlotId),
    Packed(Packing),
    Variable(VarId),
    ThreadVariable(VarId),
    Context(u32),
    /// The poll word, which other threads write.
    Poll,
    Buffer,
    Wind,
}

#[derive(Clone, Copy)]
pub(in crate::lower) struct Address {
    pub pointer: Val,
    pub region: Region,
}

impl From<Memory> for Region {
    fn from(memory: Memory) -> Self {
        match memory {
            Memory::Any => Self::Unaligned,
            Memory::Aligned => Self::Any,
            Memory::Immutable => Self::Frozen,
        }
    }
}

impl<'c> Unit<'c> {
    /// The type that holds a slot or an element in memory.
    pub fn stored_type(&self, representation: Representation) -> Scalar {
        match representation {
            Representation::F32 => Scalar::F32,
            Representation::F64 => Scalar::F64,
            integer => Scalar::Int(8 * integer.bytes(self.word)),
        }
    }

    pub fn alias_region(&mut self, region: Region) -> Option<low::Region> {
        let module = self.module;
        let name = || match region {
            Region::Slot(slot) => format!("slot {}", module.slots[slot].name),
            Region::Variable(variable) | Region::ThreadVariable(variable) => {
                format!("variable {}", module.variables[variable].name)
            }
            other => format!("{other:?}").to_lowercase(),
        };
        let is_apart = !matches!(region, Region::Unaligned | Region::Any);
        is_apart
            .then(|| *self.regions.entry(region).or_insert_with(|| self.low.regions.push(name())))
    }
}

impl Code<'_, '_> {
    /// `offset` bytes past `base`.
    pub fn address(&mut self, base: Val, offset: Val, region: Region) -> Address {
        let start = Address { pointer: self.pointer_of_word(base), region };
        self.step(Op::Offset, start, offset)
    }

    /// Element `index` of an array at `start`. It must lie within the same object.
    pub fn element(&mut self, start: Address, ty: Scalar, index: Val) -> Address {
        self.step(Op::Element(ty), start, index)
    }

    pub fn step(&mut self, op: Op, start: Address, count: Val) -> Address {
        if self.known_word(count) == Some(0) {
            return start;
        }
        Address { pointer: self.builder.value(op, &[start.pointer, count], Type::Address), ..start }
    }

    /// Word `index` of an object or a record.
    pub fn field(&mut self, base: Val, index: u32, region: Region) -> Address {
        let index = self.word(index);
        self.field_at(base, index, region)
    }

    pub fn field_at(&mut self, base: Val, index: Val, region: Region) -> Address {
        let start = Address { pointer: self.pointer_of_word(base), region };
        self.element(start, self.word_type(), index)
    }

    pub fn context_field(&mut self, index: u32) -> Address {
        let start = Address { pointer: self.context, region: Region::Context(index) };
        let index = self.word(index);
        self.element(start, self.word_type(), index)
    }

    pub fn buffer(&mut self, index: usize) -> Address {
        let start = Address { pointer: self.context, region: Region::Buffer };
        let index = self.word(u64::from(context::BUFFER) + index as u64);
        self.element(start, self.word_type(), index)
    }

    pub fn buffer_at(&mut self, index: Val) -> Address {
        let start = self.buffer(0);
        self.element(start, self.word_type(), index)
    }

    pub fn read(&mut self, ty: Scalar, from: Address) -> Val {
        self.read_below(ty, from, 0)
    }

    /// Promises that what it reads is less than `below`, unless that is zero.
    pub fn read_below(&mut self, ty: Scalar, from: Address, below: u64) -> Val {
        let access = self.access(ty, from.region, self.race_for(ty, from.region));
        self.builder.value(Op::Load { access, below }, &[from.pointer], ty)
    }

    /// For what no other thread can see yet, or ever.
    pub fn write(&mut self, value: Val, to: Address) {
        self.write_racing(value, to, Race::Absent);
    }

    /// Only a whole word can be an object or an address.
    pub fn race_for(&self, ty: Scalar, region: Region) -> Race {
        use Region::*;
        match region {
            _ if !self.unit.is_threaded => Race::Absent,
            Frozen | Context(_) | Poll | Buffer | Wind | ThreadVariable(_) => Race::Absent,
            Any | Slot(_) | Variable(_) if ty == self.word_type() => Race::Unordered,
            Unaligned | Any | Header | Slot(_) | Packed(_) | Variable(_) => Race::Torn,
        }
    }

    pub fn write_racing(&mut self, value: Val, to: Address, race: Race) {
        let access = self.access(self.type_of(value), to.region, race);
        self.builder.effect(Op::Store(access), &[to.pointer, value]);
    }

    fn access(&mut self, ty: Scalar, region: Region, race: Race) -> Access {
        let natural = (ty.bits() / 8).clamp(1, self.unit.word.bytes());
        let alignment = if region == Region::Unaligned { 1 } else { natural as u8 };
        let is_volatile = region == Region::Poll;
        Access { alignment, is_volatile, race, region: self.unit.alias_region(region).into() }
    }

    pub fn read_word(&mut self, from: Address) -> Val {
        self.read(self.word_type(), from)
    }

    pub fn read_field(&mut self, base: Val, index: u32, region: Region) -> Val {
        let from = self.field(base, index, region);
        self.read_word(from)
    }

    pub fn write_field(&mut self, value: Val, base: Val, index: u32, region: Region) {
        let to = self.field(base, index, region);
        self.write(value, to);
    }

    pub fn read_context(&mut self, index: u32) -> Val {
        let from = self.context_field(index);
        self.read_word(from)
    }

    pub fn write_context(&mut self, value: Val, index: u32) {
        let to = self.context_field(index);
        self.write(value, to);
    }

    pub fn read_buffer(&mut self, index: usize) -> Val {
        let from = self.buffer(index);
        self.read_word(from)
    }

    /// Writes `words` to the buffer from word `start` on.
    pub fn write_buffer(&mut self, start: usize, words: &[Val]) {
        for (index, &word) in (start..).zip(words) {
            let to = self.buffer(index);
            self.write(word, to);
        }
    }

    /// Copies `bytes` bytes. The two ends may overlap.
    pub fn copy(&mut self, to: Address, from: Address, bytes: Val) {
        self.builder.effect(Op::Copy, &[to.pointer, from.pointer, bytes]);
    }
}
