//! The stacks of coroutines. Many share a mapping, and each takes memory only as far as it is used.

use crate::object::WORD;
use crate::sys::memory::{Mapping, page_bytes};
use alloc::vec::Vec;
use core::ops::Range;

/// 100,000 of them fit the addresses that Linux gives a 64-bit process on every target.
const USUAL_BYTES: usize = if WORD == 8 { 2560 << 10 } else { 512 << 10 };
const LEAST_BYTES: usize = 128 << 10;
/// What one in use counts for in the heap's accounts: its first pages, and a page table.
pub(crate) const COST_BYTES: usize = 16 << 10;
/// So many free ones keep their pages, which saves a short coroutine two calls of the system.
const MOST_WARM: usize = 64;
const MOST_PER_MAPPING: usize = 1024;

pub(crate) struct Stacks {
    bytes: usize,
    mappings: Vec<Mapping>,
    /// Where the free ones start.
    warm: Vec<usize>,
    cold: Vec<usize>,
    pub in_use: usize,
}

impl Stacks {
    pub fn new(bytes: Option<usize>) -> Self {
        let bytes = bytes.unwrap_or(USUAL_BYTES).clamp(LEAST_BYTES, usize::MAX / 4);
        Self { bytes, mappings: Vec::new(), warm: Vec::new(), cold: Vec::new(), in_use: 0 }
    }

    /// An odd number of pages spreads the stacks over the sets of caches.
    fn stride(&self) -> usize {
        (self.bytes.div_ceil(page_bytes()) | 1) * page_bytes()
    }

    pub fn take(&mut self) -> Option<Range<usize>> {
        if self.warm.is_empty() && self.cold.is_empty() {
            self.grow()?;
        }
        let start = self.warm.pop().or_else(|| self.cold.pop())?;
        self.in_use += 1;
        Some(start..start + self.bytes / 16 * 16)
    }

    #[cold]
    fn grow(&mut self) -> Option<()> {
        let (stride, wanted) = (self.stride(), self.in_use.clamp(1, MOST_PER_MAPPING));
        let mapping =
            [wanted, 1].into_iter().find_map(|it| Mapping::new(stride.checked_mul(it)?))?;
        mapping.refuse_huge_pages();
        self.cold.extend((mapping.start()..mapping.end()).step_by(stride));
        self.mappings.push(mapping);
        Some(())
    }

    /// # Safety
    /// It is where a stack from [`Self::take`] starts, and nothing runs on that any more.
    pub unsafe fn give_back(&mut self, start: usize) {
        self.in_use -= 1;
        if self.warm.len() < MOST_WARM {
            return self.warm.push(start);
        }
        let end = start + self.stride();
        let mapping = self.mappings.iter_mut().find(|it| (it.start()..it.end()).contains(&start));
        // SAFETY: as the caller promises.
        unsafe { mapping.expect("it came from one").release(start..end) };
        self.cold.push(start);
    }
}
