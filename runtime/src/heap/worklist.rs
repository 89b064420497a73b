//! The order in which marked objects are scanned.
//!
//! Depth first suits objects that lie near their parents, as they do when they were made together.
//! A distant one is prefetched and waits in a short queue, so that cache misses overlap.

use crate::object::Object;
use alloc::vec::Vec;

const QUEUE_LENGTH: usize = 16;
const NEAR_BYTES: usize = 4096;

pub(super) type Queue = [usize; QUEUE_LENGTH];

/// Borrows the mark stack, with its height in a register. Dropping it puts everything back there.
pub(super) struct WorkList<'a> {
    owner: &'a mut Vec<Object>,
    stack: *mut Object,
    height: usize,
    /// Up to this height, there is room for `MAX_PUSHES` and the queue.
    max_height: usize,
    queue: &'a mut Queue,
    /// How many objects have left the queue, and how many have entered it.
    left: usize,
    entered: usize,
}

impl<'a> WorkList<'a> {
    /// How many pushes may follow a pop.
    pub const MAX_PUSHES: usize = 256;

    #[inline]
    pub fn new(owner: &'a mut Vec<Object>, queue: &'a mut Queue) -> Self {
        let margin = Self::MAX_PUSHES + QUEUE_LENGTH;
        owner.reserve(2 * margin);
        let (stack, height, max_height) =
            (owner.as_mut_ptr(), owner.len(), owner.capacity() - margin);
        Self { owner, stack, height, max_height, queue, left: 0, entered: 0 }
    }

    /// `None` if the list is empty, or if it is full and a new one must take over.
    #[inline]
    pub fn pop(&mut self) -> Option<Object> {
        if self.height.wrapping_sub(1) < self.max_height {
            self.height -= 1;
            // SAFETY: the entries below the height are initialised.
            return Some(unsafe { self.stack.add(self.height).read() });
        }
        // SAFETY: it is not empty.
        (self.height == 0 && self.left != self.entered).then(|| unsafe { self.dequeue() })
    }

    /// # Safety
    /// At most [`Self::MAX_PUSHES`] calls may follow each successful pop.
    #[inline]
    pub unsafe fn push(&mut self, parent: Object, mut child: Object) {
        if child.word().wrapping_sub(parent.word()).wrapping_add(NEAR_BYTES) >= 2 * NEAR_BYTES {
            prefetch(child.word());
            // SAFETY: it is not empty.
            let oldest =
                (self.entered - self.left == QUEUE_LENGTH).then(|| unsafe { self.dequeue() });
            self.queue[self.entered % QUEUE_LENGTH] = child.word();
            self.entered += 1;
            let Some(oldest) = oldest else { return };
            child = oldest;
        }
        // SAFETY: `pop` made sure of the room.
        unsafe { self.stack.add(self.height).write(child) };
        self.height += 1;
    }

    /// # Safety
    /// The queue is not empty.
    #[inline]
    unsafe fn dequeue(&mut self) -> Object {
        self.left += 1;
        // SAFETY: so `push` has put an object here.
        unsafe { Object::from_word(self.queue[(self.left - 1) % QUEUE_LENGTH]) }
    }
}

impl Drop for WorkList<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the height is within the capacity, and the entries below it are initialised.
        unsafe { self.owner.set_len(self.height) };
        while self.left != self.entered {
            // SAFETY: it is not empty.
            let object = unsafe { self.dequeue() };
            self.owner.push(object);
        }
    }
}

#[inline]
pub(super) fn prefetch(address: usize) {
    macro_rules! hint {
        ($instruction:literal) => {
            // SAFETY: a prefetch has no effect that the program can see.
            unsafe { core::arch::asm!($instruction, in(reg) address, options(readonly, nostack, preserves_flags)) }
        };
    }
    core::cfg_select! {
        any(target_arch = "x86", target_arch = "x86_64") => { hint!("prefetcht0 [{}]") }
        target_arch = "aarch64" => { hint!("prfm pldl1keep, [{}]") }
        target_arch = "arm" => { hint!("pld [{}]") }
        _ => { _ = address }
    }
}
