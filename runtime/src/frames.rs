//! The frames that optimised code saves when it gives up.

use crate::errors::{Outcome, Reserve};
use crate::model::{Builtin, word};
use crate::object::{Object, WORD};
use crate::{abi::Cause, context::Context};
use alloc::vec;

impl Context {
    /// # Safety
    /// The first `count` words of the buffer are objects, or doubles where `doubles` has a bit.
    pub unsafe fn save_frame(&mut self, code: Object, count: usize, doubles: usize) -> Outcome {
        // The program has not asked for this memory, and cannot go on without it.
        self.local.reserve = Reserve::Open;
        // SAFETY: as the caller promises.
        let frame = unsafe { self.frame(code, count, doubles) };
        self.set_reserve(Cause::HeapExhausted);
        self.frames = frame?;
        Ok(Object::TRUE)
    }

    /// # Safety
    /// As for [`Self::save_frame`].
    unsafe fn frame(&mut self, code: Object, count: usize, doubles: usize) -> Outcome {
        let mut elements = vec![code, self.frames];
        for index in 0..count {
            let bits = self.buffer[index];
            let is_double = WORD == 8 && doubles.unbounded_shr(index as u32) & 1 != 0;
            // SAFETY: as the caller promises, and a boxed double has only its bits.
            elements.push(unsafe {
                match word::tag_double(bits as u64) {
                    _ if !is_double => Object::from_word(bits),
                    Some(tagged) => Object::from_word(tagged as usize),
                    None => self.record(Builtin::DoubleFloat, &[bits])?,
                }
            });
        }
        self.vector(&elements)
    }
}
