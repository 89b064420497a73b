//! Saving and restoring the callee-saved registers, and moving the stack pointer.

use crate::abi::wind;
use core::arch::naked_asm;

/// Defines the shims from what differs between architectures. `save` pushes the registers and
/// calls the body, `restore` pops them, and `switch` moves to the saved stack with the results.
/// `continue_on` describes the frame that `save` made as its own.
macro_rules! shims {
    (save: [$($save:literal),*], switch: [$($switch:literal),*], restore: [$($restore:literal),*],
     after_catch: [$($after_catch:literal),*], after_throw: [$($after_throw:literal),*],
     continue_on: [$($continue_on:literal),*]) => {
        /// Calls `body`, whose two result registers it leaves alone.
        #[unsafe(naked)]
        #[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
        pub(crate) unsafe extern "C" fn mw_catch(
            record: *mut usize,
            body: unsafe extern "C" fn(*mut usize),
        ) {
            naked_asm!(
                $($save,)* $($restore,)* $($after_catch,)*
                stack = const wind::STACK as usize * size_of::<usize>(),
            )
        }

        /// Returns from the call of `mw_catch` that saved `stack`.
        #[unsafe(naked)]
        #[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
        pub(crate) unsafe extern "C" fn mw_throw(stack: usize, first: usize, count: usize) -> ! {
            naked_asm!($($switch,)* $($restore,)* $($after_throw,)*)
        }

        /// Calls `body(argument)` with the stack pointer at `top`. It clears the callee-saved
        /// registers, so that they keep no object alive. To an unwinder, the caller of `body` is
        /// the call of `mw_catch` that saved `saved`.
        #[unsafe(naked)]
        pub(crate) unsafe extern "C" fn continue_on(
            argument: usize,
            body: unsafe extern "C" fn(usize) -> !,
            top: usize,
            saved: usize,
        ) -> ! {
            naked_asm!($($continue_on,)*)
        }
    };
}

// A throw ends in a jump on x86, where a return would always be mispredicted.
#[cfg(target_arch = "x86_64")]
shims! {
    save: [
        ".cfi_startproc",
        "push rbp; push rbx; push r12; push r13; push r14; push r15; push rdi",
        ".cfi_def_cfa_offset 64",
        ".cfi_offset rbp, -16; .cfi_offset rbx, -24; .cfi_offset r12, -32",
        ".cfi_offset r13, -40; .cfi_offset r14, -48; .cfi_offset r15, -56",
        "mov [rdi + {stack}], rsp",
        "call rsi"
    ],
    switch: ["mov rsp, rdi", "mov rax, rsi"],
    restore: ["pop rcx; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp"],
    after_catch: [".cfi_def_cfa_offset 8", "ret", ".cfi_endproc"],
    after_throw: ["pop rcx", "jmp rcx"],
    continue_on: [
        ".cfi_startproc",
        "mov rbx, rcx",
        ".cfi_def_cfa rbx, 64",
        ".cfi_offset rbp, -16; .cfi_offset rbx, -24; .cfi_offset r12, -32",
        ".cfi_offset r13, -40; .cfi_offset r14, -48; .cfi_offset r15, -56",
        "and rdx, -16; mov rsp, rdx",
        ".irp name, ebp, r12d, r13d, r14d, r15d", "xor \\name, \\name", ".endr",
        "call rsi",
        "ud2",
        ".cfi_endproc"
    ]
}

#[cfg(target_arch = "x86")]
shims! {
    save: [
        ".cfi_startproc",
        "mov eax, [esp + 4]; mov ecx, [esp + 8]",
        "push ebp; push ebx; push esi; push edi; push eax; push eax; push eax",
        ".cfi_def_cfa_offset 32",
        ".cfi_offset ebp, -8; .cfi_offset ebx, -12; .cfi_offset esi, -16; .cfi_offset edi, -20",
        "mov [eax + {stack}], esp",
        "call ecx"
    ],
    switch: ["mov eax, [esp + 8]; mov edx, [esp + 12]; mov esp, [esp + 4]"],
    restore: ["add esp, 12; pop edi; pop esi; pop ebx; pop ebp"],
    after_catch: [".cfi_def_cfa_offset 4", "ret", ".cfi_endproc"],
    after_throw: ["pop ecx", "jmp ecx"],
    continue_on: [
        ".cfi_startproc",
        "mov eax, [esp + 4]; mov ecx, [esp + 8]; mov edx, [esp + 12]; mov ebx, [esp + 16]",
        ".cfi_def_cfa ebx, 32",
        ".cfi_offset ebp, -8; .cfi_offset ebx, -12; .cfi_offset esi, -16; .cfi_offset edi, -20",
        "and edx, -16; lea esp, [edx - 12]",
        "xor ebp, ebp; xor esi, esi; xor edi, edi",
        "push eax; call ecx",
        "ud2",
        ".cfi_endproc"
    ]
}

#[cfg(target_arch = "aarch64")]
shims! {
    save: [
        ".cfi_startproc",
        "stp x29, x30, [sp, -160]!",
        ".cfi_def_cfa_offset 160; .cfi_offset x29, -160; .cfi_offset x30, -152",
        "mov x29, sp",
        "stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]",
        "stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]",
        "stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]",
        "stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]",
        "str x29, [x0, {stack}]",
        "blr x1"
    ],
    switch: ["mov sp, x0; mov x0, x1; mov x1, x2"],
    restore: [
        "ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]",
        "ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]",
        "ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]",
        "ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]",
        "ldp x29, x30, [sp], 160",
        "ret"
    ],
    after_catch: [".cfi_endproc"],
    after_throw: [],
    continue_on: [
        ".cfi_startproc",
        "mov x29, x3",
        ".cfi_def_cfa x29, 160; .cfi_offset x29, -160; .cfi_offset x30, -152",
        "and sp, x2, -16",
        ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28", "mov x\\n, xzr", ".endr",
        "blr x1",
        "brk 0",
        ".cfi_endproc"
    ]
}

// Under link-time optimisation the assembler is not told of the target's floating-point unit.
#[cfg(target_arch = "arm")]
shims! {
    save: [
        ".fpu vfpv3-d16",
        ".fnstart",
        ".save {{r3-r11, lr}}",
        "push {{r3-r11, lr}}",
        ".vsave {{d8-d15}}",
        "vpush {{d8-d15}}",
        "mov r2, sp",
        "str r2, [r0, #{stack}]",
        "blx r1"
    ],
    switch: [".fpu vfpv3-d16", "mov sp, r0", "mov r0, r1", "mov r1, r2"],
    restore: ["vpop {{d8-d15}}", "pop {{r3-r11, pc}}"],
    after_catch: [".fnend"],
    after_throw: [],
    continue_on: [
        ".fpu vfpv3-d16",
        ".fnstart",
        ".save {{r3-r11, lr}}",
        ".vsave {{d8-d15}}",
        "mov r4, r3",
        ".movsp r4",
        "bic r2, r2, #7",
        "mov sp, r2",
        ".irp n, 5, 6, 7, 8, 9, 10, 11", "mov r\\n, #0", ".endr",
        "blx r1",
        "udf #0",
        ".fnend"
    ]
}

#[cfg(target_arch = "riscv64")]
shims! {
    save: [
        ".option push", ".option arch, +d", ".cfi_startproc",
        "addi sp, sp, -208",
        "sd ra, 192(sp)",
        "sd ra, 200(sp)",
        ".cfi_def_cfa_offset 208", ".cfi_offset ra, -8",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11",
        "sd s\\n, 16 * \\n(sp)",
        "fsd fs\\n, 16 * \\n + 8(sp)",
        ".endr",
        "sd sp, {stack}(a0)",
        "jalr a1"
    ],
    switch: [".option push", ".option arch, +d", "mv sp, a0", "mv a0, a1", "mv a1, a2"],
    restore: [
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11",
        "ld s\\n, 16 * \\n(sp)",
        "fld fs\\n, 16 * \\n + 8(sp)",
        ".endr",
        "ld ra, 200(sp)",
        "addi sp, sp, 208",
        "ret",
        ".option pop"
    ],
    after_catch: [".cfi_endproc"],
    after_throw: [],
    continue_on: [
        ".cfi_startproc",
        "mv s1, a3",
        ".cfi_def_cfa s1, 208", ".cfi_offset ra, -8",
        "andi sp, a2, -16",
        ".irp n, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11", "li s\\n, 0", ".endr",
        "jalr a1",
        "unimp",
        ".cfi_endproc"
    ]
}

/// Calls `body` with a stack pointer above which every callee-saved register has been stored.
/// Passing that pointer to `mw_throw` returns from here.
pub(crate) fn with_saved_registers(body: &mut dyn FnMut(usize)) {
    #[repr(C)]
    struct Record<'a> {
        wind: [usize; wind::WORDS as usize],
        body: &'a mut dyn FnMut(usize),
    }

    unsafe extern "C" fn call(record: *mut usize) {
        // SAFETY: `mw_catch` passes on the record below.
        let record = unsafe { &mut *record.cast::<Record>() };
        (record.body)(record.wind[wind::STACK as usize]);
    }

    let mut record = Record { wind: [0; _], body };
    // SAFETY: the record starts with a wind record, and `call` knows the rest.
    unsafe { mw_catch((&raw mut record).cast(), call) }
}

/// What the first two result registers hold.
#[repr(C)]
pub(crate) struct Pair(pub [usize; 2]);

/// A type that C returns in those.
#[cfg(target_pointer_width = "64")]
type Returned = Pair;
#[cfg(target_pointer_width = "32")]
type Returned = u64;

#[cfg(target_pointer_width = "32")]
impl From<u64> for Pair {
    fn from(both: u64) -> Self {
        Self([both as usize, (both >> 32) as usize])
    }
}

/// `mw_catch`, as generated code calls it.
///
/// # Safety
/// `body` is a function that takes this record, which starts with a wind record.
pub(crate) unsafe fn catch_values(record: *mut usize, body: usize) -> impl Into<Pair> {
    type Catch = unsafe extern "C" fn(*mut usize, usize) -> Returned;
    // SAFETY: as the caller promises, and the shim leaves those registers alone.
    unsafe {
        core::mem::transmute::<*const (), Catch>(core::hint::black_box(mw_catch as _))(record, body)
    }
}

/// Calls `body` with the stack pointer at `top`.
///
/// # Safety
/// The memory below `top` is free, and enough for `body`.
pub(crate) unsafe fn call_on_stack(top: usize, body: &mut dyn FnMut()) {
    type Call<'a> = (&'a mut dyn FnMut(), usize);

    unsafe extern "C" fn run(call: usize) -> ! {
        // SAFETY: it gets the pair below, whose `mw_catch` is still running.
        unsafe {
            let (body, saved) = &mut *(call as *mut Call);
            body();
            mw_throw(*saved, 0, 0)
        }
    }

    with_saved_registers(&mut |saved| {
        let mut call: Call = (body, saved);
        // SAFETY: as the caller promises. The frames that `run` skips have nothing to drop.
        unsafe { continue_on(&raw mut call as usize, run, top, saved) }
    });
}
