//! The memory of images, which are packed into chunks that the whole process shares.

mod chunk;
mod free_list;
mod mapping;
mod unwinder;

pub(super) use mapping::Mapping;

use crate::Error;
use chunk::Chunk;
use mapping::whole_pages;
use std::{
    cell::Cell,
    collections::BTreeMap,
    ops::Range,
    slice,
    sync::{Mutex, MutexGuard, Once, PoisonError},
};
use unwinder::Unwinder;

/// How much room something needs. The alignment is a power of two.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub size: usize,
    pub alignment: usize,
}

/// Room for an image: writable zeros for its data, and for its code a higher address nearby.
pub(super) struct Memory {
    chunk: usize,
    data: Range<usize>,
    code: Range<usize>,
    /// The addresses of the unwinding tables that are registered.
    frames: Vec<usize>,
}

struct Pool {
    /// By their addresses.
    chunks: BTreeMap<usize, Chunk>,
    /// The one that an image last went to. It stays even if it is empty.
    current: usize,
    unwinder: Unwinder,
}

/// Holding this across a `fork` gives the child a pool that is whole and unlocked.
static POOL: Mutex<Pool> =
    Mutex::new(Pool { chunks: BTreeMap::new(), current: 0, unwinder: Unwinder::new() });

fn pool() -> MutexGuard<'static, Pool> {
    thread_local!(static HELD: Cell<Option<MutexGuard<'static, Pool>>> = const { Cell::new(None) });
    fn lock() -> MutexGuard<'static, Pool> {
        POOL.lock().unwrap_or_else(PoisonError::into_inner)
    }
    extern "C" fn before_fork() {
        _ = HELD.try_with(|held| held.set(Some(lock())));
    }
    extern "C" fn after_fork() {
        _ = HELD.try_with(Cell::take);
    }
    static HANDLERS: Once = Once::new();
    // SAFETY: the handlers only lock and unlock.
    HANDLERS.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork));
    });
    lock()
}

impl Pool {
    fn chunk(&mut self, address: usize) -> &mut Chunk {
        self.chunks.get_mut(&address).expect("a chunk outlives its images")
    }
}

impl Memory {
    pub fn new(data: Extent, code: Extent) -> Result<Self, Error> {
        let pool = &mut *pool();
        let take = |chunk: &mut Chunk| {
            let (data, code) = chunk.allocate(data, code)?;
            Some(Self { chunk: chunk.address(), data, code, frames: Vec::new() })
        };
        let is_small = Chunk::is_small(data) && Chunk::is_small(code);
        let mut found = None;
        if is_small {
            found = pool.chunks.get_mut(&pool.current).and_then(take);
            let mut shared = pool.chunks.values_mut().filter(|chunk| chunk.is_shared);
            found = found.or_else(|| shared.find_map(take));
        }
        let memory = match found {
            Some(memory) => memory,
            None => {
                let chunk = if is_small { Chunk::shared() } else { Chunk::alone(data, code) }?;
                take(pool.chunks.entry(chunk.address()).or_insert(chunk)).expect("it has room")
            }
        };
        if is_small {
            pool.current = memory.chunk;
            // SAFETY: the range is writable and ours. Another image may have had it.
            unsafe { (memory.data.start as *mut u8).write_bytes(0, memory.data.len()) };
        }
        Ok(memory)
    }

    pub fn data_address(&self) -> usize {
        self.data.start
    }

    pub fn code_address(&self) -> usize {
        self.code.start
    }

    /// Has `write` fill the data and the code, which are zeros, and say how much of the code it has
    /// used. That becomes executable, and the rest is given back. `frames` are the addresses in it
    /// of unwinding tables, each of which ends with a zero.
    pub fn fill(
        mut self,
        frames: Vec<usize>,
        write: impl FnOnce(&mut [u8], &mut [u8]) -> Result<usize, Error>,
    ) -> Result<Self, Error> {
        let pages = whole_pages(&self.code);
        let mut draft = Mapping::new(pages.len())?;
        // SAFETY: the range is writable, and no code knows of it yet.
        let data = unsafe { slice::from_raw_parts_mut(self.data.start as _, self.data.len()) };
        let code = &mut draft.bytes()[self.code.start - pages.start..][..self.code.len()];
        let used = write(data, code)?;

        let mut pool = pool();
        let chunk = pool.chunk(self.chunk);
        chunk.shrink(&mut self.code, used);
        chunk.install(&self.code, draft)?;
        // SAFETY: the tables are in place, and are withdrawn before their room is freed.
        unsafe { pool.unwinder.add(self.chunk, &frames) };
        self.frames = frames;
        drop(pool);
        Ok(self)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.unwinder.remove(self.chunk, &self.frames);
        pool.chunk(self.chunk).free(&self.data, &self.code);
        if self.chunk != pool.current && pool.chunk(self.chunk).is_empty() {
            pool.chunks.remove(&self.chunk);
        }
    }
}
