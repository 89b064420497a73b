//! How entries that Cranelift has compiled meet LLVM's, on x86-64 and AArch64.
//!
//! The two keep the context in different registers, and place the other words differently too. The
//! address of an entry always suits LLVM's callers, so one of Cranelift's starts with a *stub*.

/// A stub jumps here, with the address of the code that follows it in `rax` or `x8`.
pub const ENTER: &str = "mw_enter_quick";
/// Cranelift's code calls an entry through this, with its address in the first float register.
pub const LEAVE: &str = "mw_leave_quick";
/// The distance from a stub to the code.
pub const STUB_BYTES: u32 = 32;
/// A stub starts with this instruction, which does nothing and which no compiler emits.
pub const X86_64_MARK: u64 = u64::from_le_bytes(*b"\x0f\x1f\x84\x00milk");
/// The same for AArch64: `movz xzr, #0x6d77`.
pub const AARCH64_MARK: u32 = 0xd280_001f | 0x6d77 << 5;
