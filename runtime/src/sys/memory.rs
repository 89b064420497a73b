//! Address space, and how much memory the process may use.

use alloc::vec::Vec;
use core::ffi::{c_char, c_int, c_long, c_ulong, c_void};
use core::sync::atomic::{AtomicUsize, Ordering};
use core::{mem, ops::Range};

const PROT_READ_WRITE: c_int = 3;
const MAP_PRIVATE_ANONYMOUS_NORESERVE: c_int = 0x2 | 0x20 | 0x4000;
const MADV_DONTNEED: c_int = 4;
const MADV_HUGEPAGE: c_int = 14;
const MADV_NOHUGEPAGE: c_int = 15;
const SC_PAGESIZE: c_int = 30;
const SC_PHYS_PAGES: c_int = 85;

unsafe extern "C" {
    safe fn sysconf(name: c_int) -> c_long;
    safe fn getrlimit(resource: c_int, limits: &mut [c_ulong; 2]) -> c_int;
    fn mmap(at: usize, bytes: usize, access: c_int, flags: c_int, fd: c_int, from: c_long)
    -> usize;
    fn munmap(at: usize, bytes: usize) -> c_int;
    fn madvise(at: usize, bytes: usize, advice: c_int) -> c_int;
    fn fopen(path: *const u8, mode: *const c_char) -> *mut c_void;
    fn fread(bytes: *mut u8, size: usize, count: usize, file: *mut c_void) -> usize;
    fn fclose(file: *mut c_void) -> c_int;
}

/// Zeroed address space, which takes memory only where it is touched.
pub(crate) struct Mapping {
    start: usize,
    bytes: usize,
}

impl Mapping {
    pub fn new(bytes: usize) -> Option<Self> {
        Self::near(0, bytes)
    }

    /// `None` unless those very addresses are free.
    pub fn at(address: usize, bytes: usize) -> Option<Self> {
        Self::near(address, bytes).filter(|mapping| mapping.start == address)
    }

    /// `bytes` and `alignment` are multiples of the page size.
    pub fn aligned(bytes: usize, alignment: usize) -> Option<Self> {
        let mut padding = Self::new(bytes + alignment)?;
        let mut mapping = padding.split_off(padding.start.next_multiple_of(alignment));
        mapping.split_off(mapping.start + bytes);
        Some(mapping)
    }

    fn near(hint: usize, bytes: usize) -> Option<Self> {
        // SAFETY: whatever the hint, the kernel picks addresses that nothing uses.
        let start =
            unsafe { mmap(hint, bytes, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS_NORESERVE, -1, 0) };
        (start != usize::MAX).then(|| Self { start, bytes })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn end(&self) -> usize {
        self.start + self.bytes
    }

    /// Takes the pages from `address` on.
    pub fn split_off(&mut self, address: usize) -> Self {
        assert!((self.start..=self.end()).contains(&address));
        let rest = Self { start: address, bytes: self.end() - address };
        self.bytes -= rest.bytes;
        rest
    }

    /// Takes over the pages of `next` if they follow its own, and returns whether they do.
    pub fn absorb(&mut self, next: &mut Self) -> bool {
        let follows = next.start == self.end();
        if follows {
            self.bytes += mem::take(&mut next.bytes);
        }
        follows
    }

    pub fn prefer_huge_pages(&self, range: Range<usize>) {
        // SAFETY: this advice changes no contents.
        unsafe { madvise(range.start, range.len(), MADV_HUGEPAGE) };
    }

    pub fn refuse_huge_pages(&self) {
        // SAFETY: this advice changes no contents.
        unsafe { madvise(self.start, self.bytes, MADV_NOHUGEPAGE) };
    }

    /// Gives the whole pages in `range` back to the system, which forgets their contents.
    ///
    /// # Safety
    /// Nothing needs those contents.
    pub unsafe fn release(&mut self, range: Range<usize>) {
        assert!(self.start <= range.start && range.end <= self.end());
        let page = page_bytes();
        let pages = range.start.next_multiple_of(page)..range.end / page * page;
        // SAFETY: the pages are this mapping's.
        unsafe { madvise(pages.start, pages.len(), MADV_DONTNEED) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.bytes != 0 {
            // SAFETY: these pages are this mapping's alone.
            unsafe { munmap(self.start, self.bytes) };
        }
    }
}

/// An address among those that the kernel hands out when it is given no hint.
pub(crate) fn usual_address() -> Option<usize> {
    static KNOWN: AtomicUsize = AtomicUsize::new(0);
    if KNOWN.load(Ordering::Relaxed) == 0 {
        KNOWN.store(Mapping::new(1)?.start, Ordering::Relaxed);
    }
    Some(KNOWN.load(Ordering::Relaxed))
}

pub(crate) fn page_bytes() -> usize {
    sysconf(SC_PAGESIZE) as usize
}

pub(crate) fn physical_bytes() -> usize {
    (sysconf(SC_PHYS_PAGES) as usize).saturating_mul(page_bytes())
}

/// What `ulimit -d`, `ulimit -s` and `ulimit -v` limit.
pub(crate) enum Resource {
    Data = 2,
    Stack = 3,
    Addresses = 9,
}

/// In bytes, with `usize::MAX` for none.
pub(crate) fn limit_on(resource: Resource) -> usize {
    let mut limits = [c_ulong::MAX; 2];
    getrlimit(resource as c_int, &mut limits);
    limits[0] as usize
}

/// The contents of a file in which the kernel describes the process, or nothing if there is none.
/// `path` comes in pieces.
#[inline(never)]
pub(crate) fn read_file(path: &[&[u8]]) -> Vec<u8> {
    let (mut path, mut text, mut chunk) = (path.concat(), Vec::new(), [0; 512]);
    path.push(0);
    // SAFETY: both are C strings, `fread` fills no more than the chunk, and the file is open.
    unsafe {
        let file = fopen(path.as_ptr(), c"re".as_ptr());
        if file.is_null() {
            return text;
        }
        while let count @ 1.. = fread(chunk.as_mut_ptr(), 1, chunk.len(), file) {
            text.extend_from_slice(&chunk[..count]);
        }
        fclose(file);
    }
    text
}
