//! The pages of an image. None is ever writable and executable at once.

use super::{platform, refusal};
use crate::Error;
use std::{io, ptr, slice};

pub(super) fn page_size() -> u64 {
    // SAFETY: it only asks.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// A mapping of zeros, which starts out writable.
pub(super) struct Memory {
    mapping: usize,
    /// Where the part that is aligned as asked starts.
    start: usize,
    end: usize,
}

impl Memory {
    pub fn new(size: usize, alignment: usize) -> Result<Self, Error> {
        let length = size + alignment.saturating_sub(page_size() as usize);
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: the system chooses addresses that are not in use.
        let mapping = unsafe { libc::mmap(ptr::null_mut(), length, access, kind, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(refusal(format!(
                "cannot get {length} bytes: {}",
                io::Error::last_os_error()
            )));
        }
        let mapping = mapping as usize;
        Ok(Self { mapping, start: mapping.next_multiple_of(alignment), end: mapping + length })
    }

    pub fn address(&self) -> u64 {
        self.start as u64
    }

    /// # Safety
    ///
    /// None of it has been made executable.
    pub unsafe fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is this object's, and the caller promises that it is writable.
        unsafe { slice::from_raw_parts_mut(self.start as *mut u8, self.end - self.start) }
    }

    /// Turns all from `offset` on, which is a page boundary, into code.
    pub fn make_executable(&mut self, offset: usize) -> Result<(), Error> {
        let (start, access) = (self.start + offset, libc::PROT_READ | libc::PROT_EXEC);
        assert!(start <= self.end);
        // SAFETY: the range is within the mapping, which nothing borrows.
        unsafe {
            if libc::mprotect(start as *mut _, self.end - start, access) != 0 {
                let reason = io::Error::last_os_error();
                return Err(refusal(format!("cannot make memory executable: {reason}")));
            }
            platform::flush_instruction_cache(start, self.end);
        }
        Ok(())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: whatever can call the code keeps its image alive.
        unsafe { libc::munmap(self.mapping as *mut _, self.end - self.mapping) };
    }
}
