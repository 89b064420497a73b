//! One relocation that is being applied, and the table of addresses and stubs that it can add to.

use super::{JUMP_BYTES, Jump};
use rustc_hash::FxHashMap;

pub(super) enum Fault {
    Unknown,
    OutOfReach,
    Damaged,
}

/// The global offset table, with the stubs for distant calls among its entries.
pub(super) struct Table {
    pub bytes: Vec<u8>,
    pub address: u64,
    stub: Jump,
    /// The address of each entry, by its target and whether it is a stub.
    entries: FxHashMap<(u64, bool), u64>,
    /// The distance that the instruction at each address has the high part of, on RISC-V.
    pub high_parts: FxHashMap<u64, i64>,
}

impl Table {
    pub fn new(address: u64, jump: fn(i32) -> Jump) -> Self {
        let (bytes, entries, high_parts) = Default::default();
        Self { bytes, address, stub: jump(JUMP_BYTES as i32), entries, high_parts }
    }

    /// The address of a word that holds `target`.
    pub fn slot(&mut self, target: u64) -> u64 {
        self.entry(target, false)
    }

    fn entry(&mut self, target: u64, is_stub: bool) -> u64 {
        *self.entries.entry((target, is_stub)).or_insert_with(|| {
            let address = self.address + self.bytes.len() as u64;
            for part in [if is_stub { &self.stub[..] } else { &[] }, &target.to_le_bytes()] {
                self.bytes.extend(part);
            }
            address
        })
    }
}

pub(super) struct Fixup<'a> {
    pub kind: u32,
    /// What the ABIs call S, A and P.
    pub symbol: u64,
    pub addend: i64,
    pub place: u64,
    /// The rest of the section, from the place on.
    pub bytes: &'a mut [u8],
    pub table: &'a mut Table,
}

impl Fixup<'_> {
    /// S + A.
    pub fn target(&self) -> u64 {
        self.symbol.wrapping_add_signed(self.addend)
    }

    /// From the place to `address`.
    pub fn distance_to(&self, address: u64) -> i64 {
        address.wrapping_sub(self.place) as i64
    }

    /// S + A - P.
    pub fn distance(&self) -> i64 {
        self.distance_to(self.target())
    }

    /// The distance to a word that holds S, plus A.
    pub fn slot_distance(&mut self) -> i64 {
        let slot = self.table.slot(self.symbol);
        self.distance_to(slot).wrapping_add(self.addend)
    }

    /// The distance to the target if that has at most so many bits, or else to a stub. `bias` is
    /// the part of the addend that belongs to the instruction, and not to the callee's address.
    pub fn call_distance(&mut self, bits: u32, bias: i64) -> i64 {
        signed(self.distance(), bits).unwrap_or_else(|_| {
            let stub = self.table.entry(self.target().wrapping_sub(bias as u64), true);
            self.distance_to(stub).wrapping_add(bias)
        })
    }

    /// Replaces the little-endian integer of `size` bytes at the place.
    pub fn update(&mut self, size: usize, change: impl FnOnce(u64) -> u64) -> Result<(), Fault> {
        let (field, mut word) = (self.bytes.get_mut(..size).ok_or(Fault::Damaged)?, [0; 8]);
        word[..size].copy_from_slice(field);
        field.copy_from_slice(&change(u64::from_le_bytes(word)).to_le_bytes()[..size]);
        Ok(())
    }

    pub fn store(&mut self, size: usize, value: u64) -> Result<(), Fault> {
        self.update(size, |_| value)
    }

    pub fn store_signed(&mut self, size: usize, value: i64) -> Result<(), Fault> {
        self.store(size, signed(value, 8 * size as u32)? as u64)
    }

    pub fn store_unsigned(&mut self, size: usize, value: u64) -> Result<(), Fault> {
        if value >> (8 * size) == 0 { self.store(size, value) } else { Err(Fault::OutOfReach) }
    }

    /// Scatters `value` over an instruction of `size` bytes.
    pub fn encode(&mut self, size: usize, fields: &[Field], value: i64) -> Result<(), Fault> {
        self.update(size, |instruction| {
            fields.iter().fold(instruction, |instruction, &(from, width, to)| {
                let mask = (1 << width) - 1;
                instruction & !(mask << to) | (value as u64 >> from & mask) << to
            })
        })
    }

    /// Like [`Self::encode`], for fields that must hold all of the value but its low zeros.
    pub fn encode_whole(&mut self, size: usize, fields: &[Field], value: i64) -> Result<(), Fault> {
        let lowest = fields.iter().map(|&(from, ..)| from).min().unwrap_or(0);
        let bits = fields.iter().map(|&(from, width, _)| from + width).max().unwrap_or(0);
        self.encode(size, fields, signed(aligned(value, lowest)?, bits)?)
    }
}

/// The lowest bit of a run in a value, the run's width, and its lowest bit in an instruction.
pub(super) type Field = (u32, u32, u32);

pub(super) fn signed(value: i64, bits: u32) -> Result<i64, Fault> {
    if matches!(value >> (bits - 1), 0 | -1) { Ok(value) } else { Err(Fault::OutOfReach) }
}

pub(super) fn aligned(value: i64, zeros: u32) -> Result<i64, Fault> {
    if value.trailing_zeros() >= zeros { Ok(value) } else { Err(Fault::Damaged) }
}
