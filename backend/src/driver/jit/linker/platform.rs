//! What the kernel, the unwinder, the processor and debuggers must be told about new code.

use super::debugger::Descriptor;
use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
};

/// Room for libgcc's `struct object`, which has six or seven words.
#[derive(Default)]
#[repr(C)]
pub(super) struct FrameRecord([AtomicUsize; 8]);

impl FrameRecord {
    pub fn points_to(&self, other: &Self) -> bool {
        self.0.iter().any(|word| word.load(Ordering::Relaxed) == &raw const *other as usize)
    }
}

/// Moves the pages at `from` over those of `to` in one step, and says whether it could.
///
/// # Safety
///
/// Both are the caller's, and nothing relies on the old contents of `to`.
pub(super) unsafe fn move_pages(from: usize, to: &Range<usize>) -> bool {
    cfg_select! {
        target_os = "linux" => {
            let (size, how) = (to.len(), libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
            // SAFETY: as the caller promises.
            unsafe { libc::mremap(from as _, size, size, how, to.start) != libc::MAP_FAILED }
        }
        _ => { _ = (from, to); false }
    }
}

/// # Safety
///
/// The range is mapped.
pub(super) unsafe fn flush_instruction_cache(start: usize, end: usize) {
    cfg_select! {
        all(target_os = "linux", target_arch = "aarch64") => {
            unsafe extern "C" {
                fn __clear_cache(start: usize, end: usize);
            }
            // SAFETY: as the caller promises.
            unsafe { __clear_cache(start, end) }
        }
        // `fence.i` would reach only the hart that this thread is on.
        all(target_os = "linux", target_arch = "riscv64") => {
            unsafe extern "C" {
                fn __riscv_flush_icache(start: usize, end: usize, flags: usize) -> i32;
            }
            // SAFETY: as the caller promises. It fails only for flags that it does not know.
            unsafe { __riscv_flush_icache(start, end, 0) };
        }
        // x86 keeps its caches coherent.
        _ => { _ = (start, end); }
    }
}

cfg_select! {
    all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")
    ) => {
        // Debuggers look for these two names. They are weak, since LLVM or another JIT in the
        // process may define them too, and in assembly so that no optimiser makes them local.
        std::arch::global_asm!(
            ".pushsection .text.__jit_debug_register_code, \"ax\", %progbits",
            ".weak __jit_debug_register_code",
            ".type __jit_debug_register_code, %function",
            ".balign 4",
            "__jit_debug_register_code:",
            "ret",
            ".popsection",
            ".pushsection .data.__jit_debug_descriptor, \"aw\", %progbits",
            ".weak __jit_debug_descriptor",
            ".type __jit_debug_descriptor, %object",
            ".size __jit_debug_descriptor, 24",
            ".balign 8",
            "__jit_debug_descriptor:",
            ".long 1, 0",
            ".quad 0, 0",
            ".popsection",
        );

        unsafe extern "C" {
            /// libgcc's, which takes a whole table. Rust and the C library's `backtrace` use it.
            #[link_name = "__register_frame"]
            pub(super) fn register_frames(table: usize);
            #[link_name = "__deregister_frame"]
            pub(super) fn deregister_frames(table: usize);
            #[link_name = "__register_frame_info"]
            pub(super) fn register_frames_in(table: usize, record: *const FrameRecord);
            /// Takes the addresses of some tables, and then a zero.
            #[link_name = "__register_frame_info_table"]
            pub(super) fn register_frame_list(tables: *const usize, record: *const FrameRecord);
            /// Undoes either of those two.
            #[link_name = "__deregister_frame_info"]
            pub(super) fn deregister_frames_in(table_or_list: usize);
            /// A debugger has a breakpoint here.
            #[link_name = "__jit_debug_register_code"]
            pub(super) safe fn notify_debugger();
            #[link_name = "__jit_debug_descriptor"]
            pub(super) static mut DESCRIPTOR: Descriptor;
        }
    }
    // The JIT loads nothing here, and these only let the crate link.
    _ => {
        pub(super) unsafe fn register_frames(_: usize) {}
        pub(super) unsafe fn deregister_frames(_: usize) {}
        pub(super) unsafe fn register_frames_in(_: usize, _: *const FrameRecord) {}
        pub(super) unsafe fn register_frame_list(_: *const usize, _: *const FrameRecord) {}
        pub(super) unsafe fn deregister_frames_in(_: usize) {}
        pub(super) fn notify_debugger() {}
        // SAFETY: its fields are integers and pointers.
        pub(super) static mut DESCRIPTOR: Descriptor = unsafe { std::mem::zeroed() };
    }
}
