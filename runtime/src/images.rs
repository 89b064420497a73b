//! Which JIT has loaded the module at an address. A thread that C has started is in no call of a
//! JIT, so if it is the first to enter a module, this says whose heap it is to make.

extern crate std;

use crate::abi::module;
use crate::{Mutator, module::Module, mutator::Shared};
use alloc::collections::BTreeMap;
use core::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// From the start of an image's data to its end, and the address of its mutator.
type Images = BTreeMap<usize, (usize, usize)>;

fn images() -> MutexGuard<'static, Images> {
    static IMAGES: Mutex<Images> = Mutex::new(BTreeMap::new());
    IMAGES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Mutator {
    /// Has the modules for threads that lie in `data` belong to this mutator, whichever thread is
    /// the first to enter them.
    ///
    /// # Safety
    /// The memory has no other use until the mutator is dropped, and no code runs there after that.
    pub unsafe fn adopt(&self, data: Range<usize>) {
        if !data.is_empty() {
            images().insert(data.start, (data.end, &raw const *self.0 as usize));
        }
    }
}

impl Shared {
    /// The mutator that has adopted a module, or else this one.
    pub fn owner_of(&self, module: Module) -> &Self {
        if self.is_jit || !module.has_objects() || module.get(module::IS_THREADED) == 0 {
            return self;
        }
        match images().range(..=module.address()).next_back() {
            // SAFETY: it outlasts the code of the module.
            Some((_, &(end, owner))) if module.address() < end => unsafe { &*(owner as *const _) },
            _ => self,
        }
    }

    pub fn forget_images(&self) {
        images().retain(|_, &mut (_, owner)| owner != &raw const *self as usize);
    }
}
