//! Tells libgcc of unwinding tables, so that thousands of them do not slow it down.
//!
//! Since GCC 13 it keeps what is registered in a tree, and gets each table alone. Before that it
//! walks a list for every frame and every withdrawal, and gets all those of a chunk as one.

use crate::driver::jit::linker::platform::{self, FrameRecord};
use std::{
    collections::{BTreeMap, VecDeque},
    sync::LazyLock,
};

/// A thread that is unwinding reads a record just after it has let go of libgcc's lock, so one that
/// is withdrawn is kept until this many more have been.
const RETIRED_RECORDS: usize = 4096;

static KEEPS_LIST: LazyLock<bool> = LazyLock::new(|| {
    let records = [(); 2].map(|()| FrameRecord::default());
    // Each has a common entry, and a frame's entry for one byte that is no code.
    let tables = records.each_ref().map(|record| {
        let byte = &raw const *record as u64;
        [
            12,
            0,
            u32::from_le_bytes([1, 0, 1, 1]),
            0,
            20,
            20,
            byte as u32,
            (byte >> 32) as u32,
            1,
            0,
            0,
        ]
    });
    let [first, second] = tables.each_ref().map(|it| it.as_ptr() as usize);
    // SAFETY: the tables are whole, and are withdrawn before they and their records go.
    unsafe {
        platform::register_frames_in(first, &records[0]);
        platform::register_frames_in(second, &records[1]);
        let is_linked = records[1].points_to(&records[0]);
        platform::deregister_frames_in(second);
        platform::deregister_frames_in(first);
        is_linked
    }
});

pub(super) struct Unwinder {
    /// By the addresses of their chunks.
    groups: BTreeMap<usize, Group>,
    retired: VecDeque<Box<FrameRecord>>,
}

struct Group {
    /// The addresses of some tables, and then a zero.
    tables: Vec<usize>,
    record: Box<FrameRecord>,
}

impl Unwinder {
    pub const fn new() -> Self {
        Self { groups: BTreeMap::new(), retired: VecDeque::new() }
    }

    /// # Safety
    ///
    /// Each table ends with a zero, and stays until it is removed. It describes code of `chunk`.
    pub unsafe fn add(&mut self, chunk: usize, tables: &[usize]) {
        if !*KEEPS_LIST {
            // SAFETY: as the caller promises.
            tables.iter().for_each(|&table| unsafe { platform::register_frames(table) });
        } else if !tables.is_empty() {
            let others = self.groups.get(&chunk).map_or(&[0][..], |group| &group.tables);
            self.replace(chunk, [tables, others].concat());
        }
    }

    /// The tables are those of one call of [`Self::add`].
    pub fn remove(&mut self, chunk: usize, tables: &[usize]) {
        if !*KEEPS_LIST {
            // SAFETY: they are registered, and so still there.
            tables.iter().for_each(|&table| unsafe { platform::deregister_frames(table) });
        } else if let Some(first) = tables.first() {
            let all = &self.groups[&chunk].tables;
            let start = all.iter().position(|it| it == first).expect("it has been added");
            self.replace(chunk, [&all[..start], &all[start + tables.len()..]].concat());
        }
    }

    /// The new group comes before the old one goes, as other threads may be unwinding.
    fn replace(&mut self, chunk: usize, tables: Vec<usize>) {
        let old = if tables == [0] {
            self.groups.remove(&chunk)
        } else {
            let group = Group { tables, record: Box::default() };
            // SAFETY: neither the list nor the record moves, nor goes before it is withdrawn.
            unsafe { platform::register_frame_list(group.tables.as_ptr(), &*group.record) };
            self.groups.insert(chunk, group)
        };
        if let Some(Group { tables, record }) = old {
            // SAFETY: it is registered.
            unsafe { platform::deregister_frames_in(tables.as_ptr() as usize) };
            self.retired.truncate(RETIRED_RECORDS - 1);
            self.retired.push_front(record);
        }
    }
}
