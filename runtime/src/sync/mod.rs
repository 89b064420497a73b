//! How the runtime's threads wait for each other.
//!
//! Only `platform` knows the machine. The model checker runs the other files as they are, on a
//! platform of its own.

mod lock;
mod platform;
mod poll_word;
mod pool;
mod presence;

pub(crate) use lock::{Condition, Lock, Locked, RawLock};
pub(crate) use {poll_word::PollWord, pool::Pool, presence::Presence};
