//! What the locks need of the machine.

use crate::sys::futex;
use core::hint;

pub(super) use crate::sys::futex::{Deadline, wait, wake};
pub(super) use core::sync::atomic::{AtomicU32, AtomicUsize};

const PAUSES: u32 = 100;

/// Waits a little without sleeping, and returns whether it `is_done` by then. With `yields`, other
/// threads get the processor that often, which suits a wait for one of them.
pub(super) fn spin(yields: u32, mut is_done: impl FnMut() -> bool) -> bool {
    (0..PAUSES + yields).any(|round| {
        if round < PAUSES {
            hint::spin_loop()
        } else {
            futex::give_way()
        }
        is_done()
    })
}
