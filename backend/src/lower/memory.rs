//! Loads and stores, and what LLVM is told about which of them can overlap.

use super::{
    Unit,
    code::{Code, built},
};
use crate::{Representation, SlotId, VarId, ir::Packing};
use inkwell::{
    attributes::AttributeLoc,
    values::{BasicValue, CallSiteValue, InstructionValue, MetadataValue, PointerValue},
};
use milkwood_primitives::emitter::{Emitter, Memory, Scalar, Val};
use milkwood_runtime::abi::context;
use rustc_hash::FxHashMap;

/// Accesses to different regions never overlap, except that the first two overlap all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Region {
    Unaligned,
    Any,
    /// Headers, lengths, entries and the fields of built-in classes. Generated code writes them
    /// only when it allocates.
    Frozen,
    Slot(SlotId),
    Packed(Packing),
    Variable(VarId),
    Context(u32),
    Buffer,
    Wind,
}

#[derive(Clone, Copy)]
pub(super) struct Address<'c> {
    pub pointer: PointerValue<'c>,
    pub region: Region,
}

/// What a call may do to memory, as the bits of LLVM's `memory` attribute: one to read and one to
/// write each kind of location, of which the second is memory that the module cannot reach.
#[derive(Clone, Copy)]
pub(super) struct Access(u64);

impl Access {
    const LOCATIONS: u32 = match () {
        () if cfg!(any(feature = "llvm19", feature = "llvm20")) => 3,
        () if cfg!(feature = "llvm21") => 4,
        () => 6,
    };
    pub const NONE: Self = Self(0);
    pub const READS: Self = Self(0x5555 >> (16 - 2 * Self::LOCATIONS));
    pub const PRIVATE: Self = Self(0b1100);
    pub const READS_AND_PRIVATE: Self = Self(Self::READS.0 | Self::PRIVATE.0);
}

#[derive(Default)]
pub(super) struct Tags<'c>(FxHashMap<Region, MetadataValue<'c>>);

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
    pub(super) fn stored_type(&self, representation: Representation) -> Scalar {
        match representation {
            Representation::F32 => Scalar::F32,
            Representation::F64 => Scalar::F64,
            integer => Scalar::Int(8 * integer.bytes(self.word)),
        }
    }

    fn tag(&mut self, region: Region) -> MetadataValue<'c> {
        let Self { context, module, .. } = *self;
        *self.tags.0.entry(region).or_insert_with(|| {
            let name = match region {
                Region::Slot(slot) => format!("slot {}", module.slots[slot].name),
                Region::Variable(variable) => {
                    format!("variable {}", module.variables[variable].name)
                }
                other => format!("{other:?}"),
            };
            let zero = context.i64_type().const_zero().into();
            let root = context.metadata_node(&[context.metadata_string("milkwood").into()]);
            let name = context.metadata_string(&name.escape_debug().to_string());
            let ty = context.metadata_node(&[name.into(), root.into(), zero]);
            context.metadata_node(&[ty.into(), ty.into(), zero])
        })
    }
}

impl<'c> Code<'_, 'c> {
    /// `offset` bytes past `base`.
    pub fn address(&mut self, base: Val, offset: Val, region: Region) -> Address<'c> {
        let base = Address { pointer: self.pointer_of_word(base), region };
        if self.known_word(offset) == Some(0) {
            return base;
        }
        let (bytes, offset) = (self.unit.context.i8_type(), [self.int(offset)]);
        // SAFETY: one index suits any element type.
        let pointer = unsafe { self.unit.builder.build_gep(bytes, base.pointer, &offset, "") };
        Address { pointer: built(pointer), region }
    }

    /// Element `index` of an array at `start`. It must lie within the same object.
    pub fn element(&mut self, start: Address<'c>, ty: Scalar, index: Val) -> Address<'c> {
        if self.known_word(index) == Some(0) {
            return start;
        }
        let (builder, ty) = (&self.unit.builder, self.unit.llvm_type(ty));
        // SAFETY: one index suits any element type.
        let pointer =
            unsafe { builder.build_in_bounds_gep(ty, start.pointer, &[self.int(index)], "") };
        Address { pointer: built(pointer), ..start }
    }

    /// Word `index` of an object or a record.
    pub fn field(&mut self, base: Val, index: u32, region: Region) -> Address<'c> {
        let index = self.word(index);
        self.field_at(base, index, region)
    }

    pub fn field_at(&mut self, base: Val, index: Val, region: Region) -> Address<'c> {
        let start = Address { pointer: self.pointer_of_word(base), region };
        self.element(start, self.word_type(), index)
    }

    pub fn context_field(&mut self, index: u32) -> Address<'c> {
        let start = Address { pointer: self.context(), region: Region::Context(index) };
        let index = self.word(index);
        self.element(start, self.word_type(), index)
    }

    pub fn buffer(&mut self, index: usize) -> Address<'c> {
        let start = Address { pointer: self.context(), region: Region::Buffer };
        let index = self.word(u64::from(context::BUFFER) + index as u64);
        self.element(start, self.word_type(), index)
    }

    pub fn buffer_at(&mut self, index: Val) -> Address<'c> {
        let start = self.buffer(0);
        self.element(start, self.word_type(), index)
    }

    pub fn read(&mut self, ty: Scalar, from: Address<'c>) -> Val {
        let value = built(self.unit.builder.build_load(self.unit.llvm_type(ty), from.pointer, ""));
        self.describe(value.as_instruction_value().expect("it is a load"), ty, from.region);
        self.val(value)
    }

    pub fn write(&mut self, value: Val, to: Address<'c>) {
        let store = built(self.unit.builder.build_store(to.pointer, self.llvm(value)));
        self.describe(store, self.type_of(value), to.region);
    }

    fn describe(&mut self, access: InstructionValue<'c>, ty: Scalar, region: Region) {
        let natural = (ty.bits() / 8).clamp(1, self.unit.word.bytes());
        let alignment = if region == Region::Unaligned { 1 } else { natural };
        access.set_alignment(alignment).expect("it is a power of two");
        if self.unit.optimising() && !matches!(region, Region::Unaligned | Region::Any) {
            let (tag, kind) = (self.unit.tag(region), self.unit.context.get_kind_id("tbaa"));
            access.set_metadata(tag, kind).expect("it is a node");
        }
    }

    pub fn read_word(&mut self, from: Address<'c>) -> Val {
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
    pub fn copy(&mut self, to: Address<'c>, from: Address<'c>, bytes: Val) {
        built(self.unit.builder.build_memmove(to.pointer, 1, from.pointer, 1, self.int(bytes)));
    }

    /// Promises that a loaded word is below `end`.
    pub fn promise_below(&mut self, loaded: Val, end: u64) {
        let context = self.unit.context;
        let range = context.metadata_node(&[0, end].map(|bound| self.unit.word(bound).into()));
        let load = self.llvm(loaded).as_instruction_value().expect("it is a load");
        load.set_metadata(range, context.get_kind_id("range")).expect("it is a node");
    }

    pub fn limit_access(&self, call: CallSiteValue<'c>, Access(bits): Access) {
        call.add_attribute(AttributeLoc::Function, self.unit.attribute("memory", bits));
    }

    /// Promises that a call returns, and does no more to memory than `access`.
    pub fn tame(&self, call: CallSiteValue<'c>, access: Access) {
        self.limit_access(call, access);
        self.add_attributes(call, &["nounwind", "willreturn"]);
    }

    pub fn add_attributes(&self, call: CallSiteValue<'c>, names: &[&str]) {
        for name in names {
            call.add_attribute(AttributeLoc::Function, self.unit.attribute(name, 0));
        }
    }
}
