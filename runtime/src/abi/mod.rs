//! What generated code and the runtime agree on. `docs/runtime-abi.md` tells the story.

mod cause;
pub mod quick;
mod records;
mod service;
mod threads;

pub use cause::{Cause, Payload};
pub use records::{
    call_sites, class_flags, class_record, context, frame, guarded, module, place, signature_flags,
    switch, thread_variable, wind,
};
pub use service::{Effects, Service};
pub use threads::{CoroutineState, Synchroniser, status};

macro_rules! enter_symbol {
    () => {
        "mw_enter_runtime_abi_2"
    };
}
#[cfg(milkwood_standalone)]
pub(crate) use enter_symbol;

/// The symbol through which C enters generated code. Its number is the version of this ABI, so an
/// object does not link with a runtime of another. A release that changes the ABI raises it.
pub const ENTER: &str = enter_symbol!();
/// In place of the index of a place, tells [`ENTER`] that its caller tests the stack.
pub const CALLER_TESTS_STACK: u64 = u32::MAX as u64;
/// Has the linker make a program end with [`check_output`](crate::check_output). A library goes
/// without, since it does not own the process.
pub const PROGRAM_LINKER_OPTION: &str = "--defsym=mw_at_exit=mw_check_output";
/// `int (uint64_t bytes, main, argc, argv, envp)`: calls `main` on a new stack of that size.
pub const RUN_MAIN: &str = "mw_run_main";
/// The most arguments in a call, and the most values in a return.
pub const MAX_ARGUMENTS: usize = 65_536;
/// The most variables that a program declares for each thread to have its own.
pub const MAX_THREAD_VARIABLES: usize = 16_384;
/// How many arguments a uniform entry receives as parameters; the rest are in the buffer.
pub const REGISTER_ARGUMENTS: usize = 4;
/// An entry receives `count << 1`, plus this bit if dispatch has checked the required arguments.
pub const TRUSTED: u64 = 1;
/// Generated code allocates objects up to this size from the cursor, and larger ones by a call.
pub const MAX_INLINE_BYTES: u64 = 2048;
/// Added to the representation code of a slot that is repeated, in a class object.
pub const REPEATED_SLOT: u8 = 128;
/// The exit status of a program that ends with an unhandled error.
pub const UNHANDLED_STATUS: i32 = 70;
/// The key of a dispatch table is a tagged class id, with the argument's position from this bit on.
pub const POSITION_SHIFT: u32 = 28;
