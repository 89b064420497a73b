//! Addresses that stay the same while the code behind them is replaced.

use super::{
    memory::{Extent, Memory},
    relocate::{JUMP_BYTES, Machine},
};
use crate::{Error, Target};
use std::sync::atomic::{AtomicUsize, Ordering};

/// They are made a page at a time.
const BATCH: usize = 4096 / JUMP_BYTES;
const WORD_BYTES: usize = size_of::<usize>();

/// Its trampolines last as long as it does.
#[derive(Default)]
pub(crate) struct Trampolines {
    batches: Vec<Memory>,
    /// How many of the last batch have not been given out.
    spare: usize,
}

/// Jumps through a word, and changes only a register that no convention passes anything in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Trampoline {
    code: usize,
    word: usize,
}

impl Trampolines {
    pub fn add(&mut self, target: usize) -> Result<Trampoline, Error> {
        if self.spare == 0 {
            self.batches.push(new_batch()?);
            self.spare = BATCH;
        }
        self.spare -= 1;
        let trampoline =
            Trampoline::of(self.batches.last().expect("it has spare ones"), self.spare);
        // SAFETY: its batch is here, and nothing can call it yet.
        unsafe { trampoline.retarget(target) };
        Ok(trampoline)
    }
}

fn new_batch() -> Result<Memory, Error> {
    let jump = Machine::of(Target::host().architecture())?.jump;
    let room = |bytes| Extent { size: BATCH * bytes, alignment: bytes };
    let memory = Memory::new(room(WORD_BYTES), room(JUMP_BYTES))?;
    let all = (0..BATCH).map(|index| Trampoline::of(&memory, index));
    let jumps = Vec::from_iter(all.flat_map(|it| jump(it.word.wrapping_sub(it.code) as i32)));
    memory.fill(Vec::new(), |_, code| {
        code.copy_from_slice(&jumps);
        Ok(jumps.len())
    })
}

impl Trampoline {
    fn of(batch: &Memory, index: usize) -> Self {
        let code = batch.code_address() + index * JUMP_BYTES;
        Self { code, word: batch.data_address() + index * WORD_BYTES }
    }

    pub fn address(self) -> usize {
        self.code
    }

    /// A thread that is calling it meanwhile reaches the old target or the new one.
    ///
    /// # Safety
    ///
    /// Its [`Trampolines`] is alive, and `target` is code that all its callers may call.
    pub unsafe fn retarget(self, target: usize) {
        // SAFETY: the word is aligned and writable, and Rust touches it only here.
        unsafe { AtomicUsize::from_ptr(self.word as *mut usize) }.store(target, Ordering::Release);
    }
}
