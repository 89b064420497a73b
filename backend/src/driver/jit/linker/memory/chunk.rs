//! Pages of data followed by pages of code, and which of their bytes are free.
//!
//! A page of code is never writable. To add to one, a copy with the addition takes its place in one
//! step, so other threads can go on running in it. The pages stay private and anonymous, as `fork`,
//! breakpoints and profilers' maps need.

use super::{
    Extent,
    free_list::{FreeList, GRAIN},
    mapping::{Mapping, page_size, whole_pages},
};
use crate::Error;
use std::{ops::Range, slice};

/// A shared chunk has this much for data, and as much for code.
const SHARED_BYTES: usize = 256 << 10;
/// The kernel counts each run of pages that has been replaced as a mapping. Past this many in a
/// chunk, they are replaced by one.
const MOST_PATCHES: usize = 8;

pub(super) struct Chunk {
    mapping: Mapping,
    pub is_shared: bool,
    data: FreeList,
    code: FreeList,
    /// The pages of code that have ever been written.
    written: Range<usize>,
    patches: Vec<Range<usize>>,
    images: usize,
}

impl Chunk {
    /// Whether it should share a chunk.
    pub fn is_small(extent: Extent) -> bool {
        extent.size + extent.alignment <= SHARED_BYTES / 4
    }

    pub fn shared() -> Result<Self, Error> {
        Self::new(SHARED_BYTES, SHARED_BYTES, true)
    }

    /// A chunk for one image.
    pub fn alone(data: Extent, code: Extent) -> Result<Self, Error> {
        let room = |it: Extent| (it.size + it.alignment + GRAIN).next_multiple_of(page_size());
        Self::new(room(data), room(code), false)
    }

    fn new(data: usize, code: usize, is_shared: bool) -> Result<Self, Error> {
        // `perf` hears of the pages that become executable, but not of those that move.
        let mapping = Mapping::new(data + code)?.executable_from(data)?;
        let middle = mapping.address() + data;
        let [data, code] = [middle - data..middle, middle..middle + code].map(FreeList::new);
        let (written, patches) = (middle..middle, Vec::new());
        Ok(Self { mapping, is_shared, data, code, written, patches, images: 0 })
    }

    pub fn address(&self) -> usize {
        self.mapping.address()
    }

    pub fn is_empty(&self) -> bool {
        self.images == 0
    }

    pub fn allocate(&mut self, data: Extent, code: Extent) -> Option<(Range<usize>, Range<usize>)> {
        let code = self.code.take(code)?;
        let Some(data) = self.data.take(data) else {
            self.code.give(code);
            return None;
        };
        self.images += 1;
        Some((data, code))
    }

    pub fn shrink(&mut self, code: &mut Range<usize>, size: usize) {
        let end = code.start + size.max(1).next_multiple_of(GRAIN);
        self.code.give(end..code.end);
        code.end = end;
    }

    pub fn free(&mut self, data: &Range<usize>, code: &Range<usize>) {
        self.data.give(data.clone());
        self.code.give(code.clone());
        self.images -= 1;
    }

    /// `draft` stands for the pages from the one where `code` starts, and has its bytes.
    pub fn install(&mut self, code: &Range<usize>, mut draft: Mapping) -> Result<(), Error> {
        let pages = whole_pages(code);
        for neighbours in [pages.start..code.start, code.end..pages.end.min(self.written.end)] {
            self.copy(neighbours, &mut draft, pages.start);
        }
        // SAFETY: the pages are this chunk's, and keep all that is in use.
        unsafe { draft.replace_code(&pages) }?;
        self.written.end = self.written.end.max(pages.end);
        if !self.patches.contains(&pages) {
            self.patches.push(pages);
        }
        if self.patches.len() > MOST_PATCHES {
            let mut whole = Mapping::new(self.written.len())?;
            self.copy(self.written.clone(), &mut whole, self.written.start);
            // SAFETY: the pages are this chunk's, and keep all that they have.
            unsafe { whole.replace_code(&self.written) }?;
            self.patches.clear();
        }
        Ok(())
    }

    /// Copies some of the code into `draft`, which stands for the pages from `start` on.
    fn copy(&self, code: Range<usize>, draft: &mut Mapping, start: usize) {
        // SAFETY: all of the code can be read, and changes only under the pool's lock.
        let bytes = unsafe { slice::from_raw_parts(code.start as *const u8, code.len()) };
        draft.bytes()[code.start - start..][..bytes.len()].copy_from_slice(bytes);
    }
}
