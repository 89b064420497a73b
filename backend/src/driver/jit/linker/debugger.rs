//! GDB's JIT interface: a list of the objects in memory, and a call whenever it changes.

use super::platform::{DESCRIPTOR, notify_debugger};
use std::{
    ptr,
    sync::{Mutex, PoisonError},
};

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
pub(super) struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

/// Guards the descriptor and all the entries.
static LIST: Mutex<()> = Mutex::new(());

/// An object that debuggers see until this is dropped.
pub(super) struct Announcement {
    entry: *mut Entry,
    _object: Vec<u8>,
}

// SAFETY: the entry is touched only under the lock.
unsafe impl Send for Announcement {}

impl Announcement {
    pub fn new(object: Vec<u8>) -> Self {
        let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and an entry is alive while it is in the list.
        unsafe {
            let (next, previous) = (DESCRIPTOR.first, ptr::null_mut());
            let entry =
                Entry { next, previous, object: object.as_ptr(), size: object.len() as u64 };
            let entry = Box::into_raw(Box::new(entry));
            if let Some(next) = next.as_mut() {
                next.previous = entry;
            }
            (DESCRIPTOR.first, DESCRIPTOR.relevant, DESCRIPTOR.action) = (entry, entry, REGISTER);
            notify_debugger();
            Self { entry, _object: object }
        }
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and the entry came from a box, which is freed only here.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => DESCRIPTOR.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            (DESCRIPTOR.relevant, DESCRIPTOR.action) = (self.entry, UNREGISTER);
            notify_debugger();
            drop(Box::from_raw(self.entry));
        }
    }
}
