//! The relocations of the RISC-V ELF psABI.

use super::{
    Fault, Fixup, Machine,
    fixup::{Field, signed},
};
use object::elf::*;

pub(super) static MACHINE: Machine = Machine {
    number: EM_RISCV,
    // auipc t1, high; ld t1, low(t1); jr t1
    jump: |distance| {
        let (high, low) = ((distance + 0x800) as u32 & !0xfff, (distance as u32) << 20);
        super::encode([0x0317 | high, 0x0003_3303 | low, 0x0003_0067, 0])
    },
    apply,
    dependent: &[R_RISCV_PCREL_LO12_I, R_RISCV_PCREL_LO12_S],
};

const I_TYPE: &[Field] = &[(0, 12, 20)];
const S_TYPE: &[Field] = &[(0, 5, 7), (5, 7, 25)];
const U_TYPE: &[Field] = &[(12, 20, 12)];
const B_TYPE: &[Field] = &[(1, 4, 8), (5, 6, 25), (11, 1, 7), (12, 1, 31)];
const J_TYPE: &[Field] = &[(1, 10, 21), (11, 1, 20), (12, 8, 12), (20, 1, 31)];
const CB_TYPE: &[Field] = &[(1, 2, 3), (3, 2, 10), (5, 1, 2), (6, 2, 5), (8, 1, 12)];
const CJ_TYPE: &[Field] =
    &[(1, 3, 3), (4, 1, 11), (5, 1, 2), (6, 1, 7), (7, 1, 6), (8, 2, 9), (10, 1, 8), (11, 1, 12)];
/// The `jalr` after an `auipc`.
const SECOND_I_TYPE: &[Field] = &[(0, 12, 52)];

fn apply(mut it: Fixup) -> Result<(), Fault> {
    let (target, distance) = (it.target(), it.distance());
    let (add, subtract) =
        (|old: u64| old.wrapping_add(target), |old: u64| old.wrapping_sub(target));
    match it.kind {
        // Nothing is relaxed, so the padding that an assembler left stays, as `nop`s.
        R_RISCV_NONE | R_RISCV_RELAX | R_RISCV_ALIGN => Ok(()),
        R_RISCV_64 => it.store(8, target),
        R_RISCV_32 => it.store_unsigned(4, target),
        R_RISCV_32_PCREL => it.store_signed(4, distance),
        R_RISCV_BRANCH => it.encode_whole(4, B_TYPE, distance),
        R_RISCV_JAL => it.encode_whole(4, J_TYPE, distance),
        R_RISCV_RVC_BRANCH => it.encode_whole(2, CB_TYPE, distance),
        R_RISCV_RVC_JUMP => it.encode_whole(2, CJ_TYPE, distance),
        R_RISCV_CALL | R_RISCV_CALL_PLT => {
            // Not 32 bits, since the high part is rounded.
            let distance = it.call_distance(31, 0);
            encode_high_part(&mut it, distance)?;
            it.encode(8, SECOND_I_TYPE, distance)
        }
        R_RISCV_PCREL_HI20 | R_RISCV_GOT_HI20 => {
            let distance = if it.kind == R_RISCV_GOT_HI20 { it.slot_distance() } else { distance };
            it.table.high_parts.insert(it.place, distance);
            encode_high_part(&mut it, distance)
        }
        // The symbol is a label on the instruction that has the high part.
        R_RISCV_PCREL_LO12_I | R_RISCV_PCREL_LO12_S => {
            let distance = *it.table.high_parts.get(&target).ok_or(Fault::Damaged)?;
            it.encode(4, if it.kind == R_RISCV_PCREL_LO12_I { I_TYPE } else { S_TYPE }, distance)
        }
        // Differences of labels, as in jump tables and unwinding tables.
        R_RISCV_ADD8 => it.update(1, add),
        R_RISCV_ADD16 => it.update(2, add),
        R_RISCV_ADD32 => it.update(4, add),
        R_RISCV_ADD64 => it.update(8, add),
        R_RISCV_SUB6 => it.update(1, |old| old & 0xc0 | subtract(old) & 0x3f),
        R_RISCV_SUB8 => it.update(1, subtract),
        R_RISCV_SUB16 => it.update(2, subtract),
        R_RISCV_SUB32 => it.update(4, subtract),
        R_RISCV_SUB64 => it.update(8, subtract),
        R_RISCV_SET6 => it.encode(1, &[(0, 6, 0)], target as i64),
        R_RISCV_SET8 => it.store(1, target),
        R_RISCV_SET16 => it.store(2, target),
        R_RISCV_SET32 => it.store(4, target),
        _ => Err(Fault::Unknown),
    }
}

/// It is rounded to the nearest, because the low part has a sign.
fn encode_high_part(it: &mut Fixup, value: i64) -> Result<(), Fault> {
    it.encode(4, U_TYPE, signed(value.wrapping_add(0x800), 32)?)
}
