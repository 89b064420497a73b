//! The relocations of "ELF for the Arm 64-bit Architecture".

use super::{
    Fault, Fixup, Machine,
    fixup::{Field, aligned},
};
use object::elf::*;

pub(super) static MACHINE: Machine = Machine {
    number: EM_AARCH64,
    // ldr x16, word; br x16
    jump: |distance| {
        super::encode([0x5800_0010 | (distance as u32 >> 2 & 0x7_ffff) << 5, 0xd61f_0200, 0, 0])
    },
    apply,
    dependent: &[],
};

const BRANCH: &[Field] = &[(2, 26, 0)];
const CONDITIONAL_OR_LITERAL: &[Field] = &[(2, 19, 5)];
const TEST_AND_BRANCH: &[Field] = &[(2, 14, 5)];
const ADR: &[Field] = &[(0, 2, 29), (2, 19, 5)];
const ADRP: &[Field] = &[(12, 2, 29), (14, 19, 5)];

fn apply(mut it: Fixup) -> Result<(), Fault> {
    let (target, distance) = (it.target(), it.distance());
    match it.kind {
        R_AARCH64_NONE => Ok(()),
        R_AARCH64_ABS64 => it.store(8, target),
        R_AARCH64_ABS32 => it.store_unsigned(4, target),
        R_AARCH64_PREL64 => it.store_signed(8, distance),
        R_AARCH64_PREL32 => it.store_signed(4, distance),
        R_AARCH64_PREL16 => it.store_signed(2, distance),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => {
            let distance = it.call_distance(28, 0);
            it.encode_whole(4, BRANCH, distance)
        }
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => {
            it.encode_whole(4, CONDITIONAL_OR_LITERAL, distance)
        }
        R_AARCH64_TSTBR14 => it.encode_whole(4, TEST_AND_BRANCH, distance),
        R_AARCH64_ADR_PREL_LO21 => it.encode_whole(4, ADR, distance),
        R_AARCH64_ADR_PREL_PG_HI21 => encode_page(it, target),
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => encode_offset(it, target, 0),
        R_AARCH64_LDST16_ABS_LO12_NC => encode_offset(it, target, 1),
        R_AARCH64_LDST32_ABS_LO12_NC => encode_offset(it, target, 2),
        R_AARCH64_LDST64_ABS_LO12_NC => encode_offset(it, target, 3),
        R_AARCH64_LDST128_ABS_LO12_NC => encode_offset(it, target, 4),
        R_AARCH64_ADR_GOT_PAGE => {
            let slot = it.table.slot(target);
            encode_page(it, slot)
        }
        R_AARCH64_LD64_GOT_LO12_NC => {
            let slot = it.table.slot(target);
            encode_offset(it, slot, 3)
        }
        // gcc's `-fpic`.
        R_AARCH64_LD64_GOTPAGE_LO15 => {
            let offset = it.table.slot(target) - page(it.table.address);
            if offset >> 15 != 0 {
                return Err(Fault::OutOfReach);
            }
            it.encode(4, &[(3, 12, 10)], offset as i64)
        }
        R_AARCH64_MOVW_UABS_G0_NC => it.encode(4, &[(0, 16, 5)], target as i64),
        R_AARCH64_MOVW_UABS_G1_NC => it.encode(4, &[(16, 16, 5)], target as i64),
        R_AARCH64_MOVW_UABS_G2_NC => it.encode(4, &[(32, 16, 5)], target as i64),
        R_AARCH64_MOVW_UABS_G3 => it.encode(4, &[(48, 16, 5)], target as i64),
        _ => Err(Fault::Unknown),
    }
}

fn page(address: u64) -> u64 {
    address & !0xfff
}

fn encode_page(mut it: Fixup, address: u64) -> Result<(), Fault> {
    it.encode_whole(4, ADRP, page(address).wrapping_sub(page(it.place)) as i64)
}

/// The offset within a page, in units of the size that the instruction accesses.
fn encode_offset(mut it: Fixup, address: u64, scale: u32) -> Result<(), Fault> {
    it.encode(4, &[(scale, 12, 10)], aligned(address as i64 & 0xfff, scale)?)
}
