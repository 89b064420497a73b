//! Calls between LLVM's convention for entries and Cranelift's. See [`crate::abi::quick`].
//!
//! Each adapter needs a frame, to restore the other side's register for the context. So that tail
//! calls back and forth take bounded stack, one that leaves drops the frame of the one that entered.

use crate::abi::quick;
use core::arch::naked_asm;

/// How far into [`mw_enter_quick`] its call returns.
const RETURN_OFFSET: usize = if cfg!(target_arch = "x86_64") { 7 } else { 44 };

macro_rules! adapters {
    (enter: [$($enter:literal),*], leave: [$($leave:literal),*], mark: $mark:expr) => {
        #[unsafe(naked)]
        #[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
        pub(crate) unsafe extern "C" fn mw_enter_quick() {
            naked_asm!(".cfi_startproc", $($enter,)* ".cfi_endproc")
        }

        #[unsafe(naked)]
        #[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
        pub(crate) unsafe extern "C" fn mw_leave_quick() {
            naked_asm!(
                ".cfi_startproc", $($leave,)* ".cfi_endproc",
                mark = const $mark,
                stub_bytes = const quick::STUB_BYTES,
                enter = sym mw_enter_quick,
                return_offset = const RETURN_OFFSET,
            )
        }
    };
}

// LLVM has the context in r13 and the second result in rdx, and Cranelift in r15 and rcx.
#[cfg(target_arch = "x86_64")]
adapters! {
    enter: [
        "push r15",
        ".cfi_def_cfa_offset 16; .cfi_offset r15, -16",
        "mov r15, r13",
        "call rax",
        "mov rdx, rcx",
        "pop r15",
        ".cfi_def_cfa_offset 8",
        "ret"
    ],
    leave: [
        "movq rax, xmm0",
        "movabs r11, {mark}; cmp [rax], r11; jne 2f",
        "add rax, {stub_bytes}; jmp rax",
        "2:",
        "mov r11, [rip + {enter}@GOTPCREL]; add r11, {return_offset}; cmp [rsp], r11; jne 3f",
        "pop r11; pop r15; jmp rax",
        "3:",
        "push r13",
        ".cfi_def_cfa_offset 16; .cfi_offset r13, -16",
        "mov r13, r15",
        "call rax",
        "mov rcx, rdx",
        "pop r13",
        ".cfi_def_cfa_offset 8",
        "ret"
    ],
    mark: quick::X86_64_MARK
}

// LLVM has the context in x20 and the other words from x0 on, and Cranelift in x21 and from x2 on.
#[cfg(target_arch = "aarch64")]
adapters! {
    enter: [
        "stp x29, x30, [sp, -32]!",
        ".cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24",
        "mov x29, sp",
        "str x21, [sp, 16]; mov x21, x20",
        "mov x7, x5; mov x6, x4; mov x5, x3; mov x4, x2; mov x3, x1; mov x2, x0",
        "blr x8",
        "mov x0, x2; mov x1, x3",
        "ldr x21, [sp, 16]; ldp x29, x30, [sp], 32",
        "ret"
    ],
    leave: [
        "fmov x8, d0",
        "movz w9, {mark} & 0xffff; movk w9, {mark} >> 16, lsl 16",
        "ldr w10, [x8]; cmp w9, w10; b.ne 2f",
        "add x8, x8, {stub_bytes}; br x8",
        "2:",
        "mov x0, x2; mov x1, x3; mov x2, x4; mov x3, x5; mov x4, x6; mov x5, x7",
        "adrp x9, :got:{enter}; ldr x9, [x9, :got_lo12:{enter}]",
        "add x9, x9, {return_offset}; cmp x9, x30; b.ne 3f",
        "ldr x21, [sp, 16]; ldp x29, x30, [sp], 32; br x8",
        "3:",
        "stp x29, x30, [sp, -32]!",
        ".cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24",
        "mov x29, sp",
        "str x20, [sp, 16]; mov x20, x21",
        "blr x8",
        "mov x2, x0; mov x3, x1",
        "ldr x20, [sp, 16]; ldp x29, x30, [sp], 32",
        "ret"
    ],
    mark: quick::AARCH64_MARK
}
