//! Address space, and how much memory the process may use.

use core::ffi::{c_int, c_long};
use core::ops::Range;

const PROT_READ_WRITE: c_int = 3;
const MAP_PRIVATE_ANONYMOUS_NORESERVE: c_int = 0x2 | 0x20 | 0x4000;
const MADV_DONTNEED: c_int = 4;
const MADV_HUGEPAGE: c_int = 14;
const SC_PAGESIZE: c_int = 30;
const SC_PHYS_PAGES: c_int = 85;

unsafe extern "C" {
    safe fn sysconf(name: c_int) -> c_long;
    fn mmap(at: usize, bytes: usize, access: c_int, flags: c_int, fd: c_int, from: c_long)
    -> usize;
    fn munmap(at: usize, bytes: usize) -> c_int;
    fn madvise(at: usize, bytes: usize, advice: c_int) -> c_int;
}

/// Zeroed address space, which takes memory only where it is touched.
pub(crate) struct Mapping {
    start: usize,
    bytes: usize,
}

impl Mapping {
    pub fn new(bytes: usize) -> Option<Self> {
        // SAFETY: the kernel picks an address that nothing uses.
        let start =
            unsafe { mmap(0, bytes, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS_NORESERVE, -1, 0) };
        (start != usize::MAX).then(|| Self { start, bytes })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn prefer_huge_pages(&self, range: Range<usize>) {
        // SAFETY: this advice changes no contents.
        unsafe { madvise(range.start, range.len(), MADV_HUGEPAGE) };
    }

    /// Gives the whole pages in `range` back to the system, which forgets their contents.
    pub fn release(&mut self, range: Range<usize>) {
        assert!(self.start <= range.start && range.end <= self.start + self.bytes);
        let page = page_bytes();
        let pages = range.start.next_multiple_of(page)..range.end / page * page;
        // SAFETY: the pages are this mapping's.
        unsafe { madvise(pages.start, pages.len(), MADV_DONTNEED) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `new` mapped exactly this.
        unsafe { munmap(self.start, self.bytes) };
    }
}

pub(super) fn page_bytes() -> usize {
    sysconf(SC_PAGESIZE) as usize
}

pub(crate) fn physical_bytes() -> usize {
    (sysconf(SC_PHYS_PAGES) as usize).saturating_mul(page_bytes())
}
