//! The threads that a program starts, and what it has for each thread.

mod locks;
mod start;

pub(crate) use {locks::reply, start::Entry};

use crate::context::Context;
use crate::object::Object;
use crate::sync::{Condition, Lock};
use alloc::vec::Vec;

#[derive(Default)]
pub(crate) struct Threads {
    /// Of the thread variables that are made at run time.
    pub initial_values: Lock<Vec<Object>>,
    /// Held for any change to the state of a thread's handle.
    endings: Lock<()>,
    has_ended: Condition,
}

pub(crate) struct PerThread {
    /// What the program knows the thread as.
    pub object: Object,
    /// Of the first few of the variables that are made at run time.
    pub values: Vec<Object>,
}

impl Default for PerThread {
    fn default() -> Self {
        Self { object: Object::FALSE, values: Vec::new() }
    }
}

impl Context {
    /// Returns its handle, which is not zero.
    pub fn make_thread_variable(&mut self, initial: Object) -> usize {
        let mut all = self.program().threads.initial_values.lock();
        all.push(initial);
        all.len()
    }

    #[inline]
    pub fn thread_variable(&mut self, handle: usize) -> &mut Object {
        if handle > self.thread.values.len() {
            let all = self.program().threads.initial_values.lock();
            self.thread.values.extend_from_slice(&all[self.thread.values.len()..]);
        }
        &mut self.thread.values[handle - 1]
    }
}
