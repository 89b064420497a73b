//! Addresses that stay the same while the code behind them is replaced.
//!
//! A page of words is followed by a page of jumps, each through the word one page before it.

use super::{
    memory::{Memory, page_size},
    relocate::{JUMP_BYTES, Machine},
};
use crate::{Error, Target};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Its trampolines last as long as it does.
#[derive(Default)]
pub(crate) struct Trampolines {
    pages: Vec<Memory>,
    /// How many of the last page have not been given out.
    spare: usize,
}

/// Jumps to its target, and changes only a register that no convention passes anything in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Trampoline(usize);

impl Trampolines {
    pub fn add(&mut self, target: usize) -> Result<Trampoline, Error> {
        let page = page_size() as usize;
        if self.spare == 0 {
            self.pages.push(new_pages(page)?);
            self.spare = page / JUMP_BYTES;
        }
        self.spare -= 1;
        let words = self.pages.last().expect("it has spare ones").address() as usize;
        let trampoline = Trampoline(words + page + self.spare * JUMP_BYTES);
        // SAFETY: its page is here, and nothing can call it yet.
        unsafe { trampoline.retarget(target) };
        Ok(trampoline)
    }
}

fn new_pages(page: usize) -> Result<Memory, Error> {
    let jump = (Machine::of(Target::host().architecture())?.jump)(-(page as i32));
    let mut memory = Memory::new(2 * page, page)?;
    // SAFETY: all of the memory is still writable.
    let (jumps, _) = unsafe { memory.bytes()[page..].as_chunks_mut() };
    jumps.fill(jump);
    memory.make_executable(page)?;
    Ok(memory)
}

impl Trampoline {
    pub fn address(self) -> usize {
        self.0
    }

    /// A thread that is calling it meanwhile reaches the old target or the new one.
    ///
    /// # Safety
    ///
    /// Its [`Trampolines`] is alive, and `target` is code that all its callers may call.
    pub unsafe fn retarget(self, target: usize) {
        let word = (self.0 - page_size() as usize) as *mut usize;
        // SAFETY: the word is aligned and writable, and Rust touches it only here.
        unsafe { AtomicUsize::from_ptr(word) }.store(target, Ordering::Release);
    }
}
