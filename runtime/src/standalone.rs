//! What `std` would supply, for the archive that is linked into programs.

use crate::{stack, sys, thread::Thread};
use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{c_int, c_void};
use core::fmt::{self, Write};
use core::mem::ManuallyDrop;

unsafe extern "C" {
    fn realloc(block: *mut c_void, bytes: usize) -> *mut c_void;
    fn free(block: *mut c_void);
    safe fn abort() -> !;
}

struct Malloc;

#[global_allocator]
static ALLOCATOR: Malloc = Malloc;

fn or_exhausted(block: *mut c_void) -> *mut u8 {
    if block.is_null() {
        sys::fatal("heap exhausted: the system has no memory left");
    }
    block.cast()
}

// SAFETY: `malloc` aligns to two words, and `alloc` refuses to promise more.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        assert!(layout.align() <= 2 * size_of::<usize>());
        or_exhausted(sys::malloc(layout.size()))
    }

    unsafe fn realloc(&self, block: *mut u8, _: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the block came from `malloc`.
        or_exhausted(unsafe { realloc(block.cast(), bytes) })
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the block came from `malloc`.
        unsafe { free(block.cast()) }
    }
}

struct StandardError;

impl Write for StandardError {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        sys::write_error(text.as_bytes());
        Ok(())
    }
}

/// Names only the place. The messages would link much of `core::fmt` into every program.
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    sys::write_error(b"milkwood's runtime panicked");
    if let Some(place) = info.location() {
        sys::write_error(b" at ");
        sys::write_error(place.file().as_bytes());
        _ = write!(StandardError, ":{}", place.line());
    }
    sys::write_error(b"\n");
    abort()
}

/// [`crate::abi::RUN_MAIN`].
#[unsafe(no_mangle)]
unsafe extern "C" fn mw_run_main(
    bytes: u64,
    main: unsafe extern "C" fn(c_int, *mut c_void, *mut c_void) -> c_int,
    count: c_int,
    arguments: *mut c_void,
    environment: *mut c_void,
) -> c_int {
    // SAFETY: the thread outlives this call.
    let (thread, mut status) = (unsafe { Thread::current() }, 0);
    // SAFETY: no `catch` is running, so a failure ends the program.
    let stack = stack::allocate(bytes).unwrap_or_else(|it| unsafe { thread.fail(it) });
    // Other threads and exit handlers may still refer to it.
    let stack = ManuallyDrop::new(stack);
    // SAFETY: the stack is new, and no generated code runs when `main` is called.
    unsafe { thread.call_on(&stack, &mut || status = main(count, arguments, environment)) };
    status
}

extern "C" fn do_nothing() {}

// `exit` calls `mw_at_exit`, which `abi::PROGRAM_LINKER_OPTION` overrides.
core::arch::global_asm!(
    ".weak mw_at_exit",
    ".hidden mw_at_exit",
    ".set mw_at_exit, {default}",
    ".pushsection .fini_array, \"aw\"",
    ".balign {word}",
    ".dc.a mw_at_exit",
    ".popsection",
    default = sym do_nothing,
    word = const size_of::<usize>(),
);

// The precompiled `core` and `alloc` name this routine, though nothing unwinds. It is weak, so
// that a program can also link Rust's standard library.
core::arch::global_asm!(
    ".pushsection .rodata.rust_eh_personality, \"a\"",
    ".weak rust_eh_personality",
    ".hidden rust_eh_personality",
    "rust_eh_personality:",
    ".byte 0",
    ".popsection",
);
