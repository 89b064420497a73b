//! The runtime of code that milkwood generates.
//!
//! [`model`] and [`abi`] are plain descriptions that take a word size, so the compiler and the
//! running program share them. Everything else runs inside the program. A linked program needs no
//! set-up; a JIT resolves symbols with [`exports`] and makes its calls through a [`Mutator`].

#![no_std]
#![warn(missing_docs)]

extern crate alloc;

pub mod abi;
pub mod model;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod adapters;
mod attachment;
mod backtrace;
mod classes;
mod collection;
mod context;
mod coroutines;
mod dispatch;
mod entries;
mod errors;
mod fibres;
mod frames;
mod heap;
#[cfg(not(milkwood_standalone))]
mod images;
mod instances;
mod interrupts;
mod marks;
mod module;
mod mutator;
mod object;
mod parts;
mod print;
mod program;
#[cfg(not(milkwood_standalone))]
mod resident;
mod roots;
mod safepoints;
mod services;
mod settings;
mod shims;
mod stack;
#[cfg(milkwood_standalone)]
mod standalone;
mod start;
mod symbols;
mod sync;
mod sys;
mod thread;
mod thread_list;
mod threads;
mod types;
mod views;

pub use errors::Failure;
pub use heap::Statistics;
pub use interrupts::Interrupter;
pub use mutator::Mutator;
#[cfg(not(milkwood_standalone))]
pub use resident::{Exclusive, Resident, SpareStack};
pub use roots::Root;
pub use services::exports;
pub use settings::{Settings, parse_size};
pub use sys::{check_output, flush_output};
