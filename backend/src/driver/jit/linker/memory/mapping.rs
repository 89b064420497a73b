//! Pages from the system. None is ever writable and executable at once.

use crate::{
    Error,
    driver::jit::linker::{platform, refusal},
};
use std::{io, ops::Range, ptr, slice};

pub(super) fn page_size() -> usize {
    // SAFETY: it only asks.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The pages that `range` lies in.
pub(super) fn whole_pages(range: &Range<usize>) -> Range<usize> {
    let page = page_size();
    range.start / page * page..range.end.next_multiple_of(page)
}

/// Pages of zeros.
pub(in crate::driver::jit::linker) struct Mapping {
    pages: Range<usize>,
    /// How many bytes at the start are writable.
    writable: usize,
}

impl Mapping {
    pub fn new(size: usize) -> Result<Self, Error> {
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: the system chooses addresses that are not in use.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, access, kind, -1, 0) };
        check(start != libc::MAP_FAILED, format_args!("get {size} bytes"))?;
        Ok(Self { pages: start as usize..start as usize + size, writable: size })
    }

    pub fn address(&self) -> usize {
        self.pages.start
    }

    /// Those that are writable.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the pages are this object's.
        unsafe { slice::from_raw_parts_mut(self.pages.start as *mut u8, self.writable) }
    }

    /// `offset` is a page boundary.
    pub fn executable_from(mut self, offset: usize) -> Result<Self, Error> {
        let access = libc::PROT_READ | libc::PROT_EXEC;
        self.writable = self.writable.min(offset);
        let (start, size) = (self.pages.start + offset, self.pages.len() - offset);
        // SAFETY: the range is within the mapping, which nothing borrows.
        let is_done = unsafe { libc::mprotect(start as *mut _, size, access) } == 0;
        check(is_done, format_args!("protect the pages of code")).map(|()| self)
    }

    /// Makes its first pages executable, and moves them over `pages`. A thread that touches those
    /// meanwhile finds the old ones or the new ones.
    ///
    /// # Safety
    ///
    /// `pages` are the caller's, and what is in use in them is the same here.
    pub unsafe fn replace_code(self, pages: &Range<usize>) -> Result<(), Error> {
        assert!(pages.len() <= self.pages.len());
        let mut code = self.executable_from(0)?;
        let start = code.pages.start;
        // SAFETY: both ranges are mapped, and the caller promises the rest.
        unsafe {
            platform::flush_instruction_cache(start, start + pages.len());
            check(platform::move_pages(start, pages), format_args!("put code in its place"))?;
            code.pages.start += pages.len();
            platform::flush_instruction_cache(pages.start, pages.end);
        }
        Ok(())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if !self.pages.is_empty() {
            // SAFETY: whatever can reach the pages keeps their owner alive.
            unsafe { libc::munmap(self.pages.start as *mut _, self.pages.len()) };
        }
    }
}

fn check(is_done: bool, action: std::fmt::Arguments) -> Result<(), Error> {
    let failure = || refusal(format!("cannot {action}: {}", io::Error::last_os_error()));
    is_done.then_some(()).ok_or_else(failure)
}
