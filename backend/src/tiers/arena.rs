//! Zeroed memory that lasts as long as the session.

use crate::Error;
use std::alloc::{self, Layout};

const CHUNK_BYTES: usize = 64 << 10;
/// That of an array, which is the greatest.
pub(super) const ALIGNMENT: usize = 16;

#[derive(Default)]
pub(super) struct Arena {
    chunks: Vec<(*mut u8, Layout)>,
    /// What is left of the latest small chunk.
    free: std::ops::Range<usize>,
}

impl Arena {
    pub fn allocate(&mut self, bytes: u64, alignment: usize) -> Result<usize, Error> {
        let (bytes, start) = (bytes.max(1) as usize, self.free.start.next_multiple_of(alignment));
        if bytes <= self.free.end.saturating_sub(start) {
            self.free.start = start + bytes;
            return Ok(start);
        }
        let no_room = || Error::Unsupported(format!("there is no room for {bytes} bytes of data"));
        let layout =
            Layout::from_size_align(bytes.max(CHUNK_BYTES), ALIGNMENT).map_err(|_| no_room())?;
        // SAFETY: the size is not zero.
        let chunk = std::ptr::NonNull::new(unsafe { alloc::alloc_zeroed(layout) })
            .ok_or_else(no_room)?
            .as_ptr();
        self.chunks.push((chunk, layout));
        let start = chunk.expose_provenance();
        if bytes < CHUNK_BYTES {
            self.free = start + bytes..start + CHUNK_BYTES;
        }
        Ok(start)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: each was allocated so, and the program has ended.
        self.chunks.iter().for_each(|&(chunk, layout)| unsafe { alloc::dealloc(chunk, layout) });
    }
}
