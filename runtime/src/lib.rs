//! The runtime of code that milkwood generates.
//!
//! [`model`] and [`abi`] are plain descriptions that take a word size, so the compiler and the
//! running program share them. Everything else runs inside the program.

#![no_std]

extern crate alloc;

pub mod abi;
pub mod model;
