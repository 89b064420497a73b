//! The relocations of the System V ABI for x86-64.

use super::{Fault, Fixup, Machine};
use object::elf::*;

pub(super) static MACHINE: Machine = Machine {
    number: EM_X86_64,
    // jmp *word(%rip), and then int3
    jump: |distance| {
        let mut code = [0xcc; _];
        code[..2].copy_from_slice(&[0xff, 0x25]);
        code[2..6].copy_from_slice(&(distance - 6).to_le_bytes());
        code
    },
    apply,
    dependent: &[],
};

fn apply(mut it: Fixup) -> Result<(), Fault> {
    let (target, table) = (it.target(), it.table.address);
    match it.kind {
        R_X86_64_NONE => Ok(()),
        R_X86_64_64 => it.store(8, target),
        R_X86_64_32 => it.store_unsigned(4, target),
        R_X86_64_32S => it.store_signed(4, target as i64),
        R_X86_64_PC64 => it.store_signed(8, it.distance()),
        R_X86_64_PC32 => it.store_signed(4, it.distance()),
        R_X86_64_PC16 => it.store_signed(2, it.distance()),
        R_X86_64_PC8 => it.store_signed(1, it.distance()),
        R_X86_64_PLT32 => {
            let distance = it.call_distance(32, it.addend);
            it.store_signed(4, distance)
        }
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => {
            let distance = it.slot_distance();
            it.store_signed(4, distance)
        }
        // The medium and large code models reach things from the table's address.
        R_X86_64_GOTPC32 | R_X86_64_GOTPC64 => {
            let size = if it.kind == R_X86_64_GOTPC32 { 4 } else { 8 };
            it.store_signed(size, it.distance_to(table.wrapping_add_signed(it.addend)))
        }
        R_X86_64_GOTOFF64 | R_X86_64_PLTOFF64 => it.store(8, target.wrapping_sub(table)),
        R_X86_64_GOT64 => {
            let offset = it.table.slot(it.symbol) - table;
            it.store(8, offset.wrapping_add_signed(it.addend))
        }
        _ => Err(Fault::Unknown),
    }
}
