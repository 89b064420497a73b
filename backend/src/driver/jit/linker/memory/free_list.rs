//! The free parts of a range of addresses. It keeps nothing in them, as they may not be writable.

use super::Extent;
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

/// Every range starts and ends at a multiple of this.
pub(super) const GRAIN: usize = 16;

#[derive(Default)]
pub(super) struct FreeList {
    /// The end of each hole, by its start. No two touch.
    ends: BTreeMap<usize, usize>,
    /// The size and start of each.
    by_size: BTreeSet<(usize, usize)>,
}

impl FreeList {
    pub fn new(all: Range<usize>) -> Self {
        let mut list = Self::default();
        list.give(all);
        list
    }

    /// Takes from the smallest hole that will do. The result is never empty.
    pub fn take(&mut self, Extent { size, alignment }: Extent) -> Option<Range<usize>> {
        let size = size.max(1).next_multiple_of(GRAIN);
        let (hole, start) = self.by_size.range((size, 0)..).find_map(|&(room, hole)| {
            let start = hole.next_multiple_of(alignment);
            (start + size <= hole + room).then_some((hole, start))
        })?;
        let end = self.remove(hole)?;
        self.give(hole..start);
        self.give(start + size..end);
        Some(start..start + size)
    }

    pub fn give(&mut self, Range { mut start, end }: Range<usize>) {
        if start == end {
            return;
        }
        if let Some((&before, _)) = self.ends.range(..start).next_back().filter(|it| *it.1 == start)
        {
            self.remove(before);
            start = before;
        }
        let end = self.remove(end).unwrap_or(end);
        self.ends.insert(start, end);
        self.by_size.insert((end - start, start));
    }

    /// Returns the end of the hole, if one starts there.
    fn remove(&mut self, start: usize) -> Option<usize> {
        let end = self.ends.remove(&start)?;
        self.by_size.remove(&(end - start, start));
        Some(end)
    }
}

#[test]
fn ranges_are_aligned_and_apart_and_join_up_again() {
    let all = 0x1000..0x9000;
    let (mut list, mut taken) = (FreeList::new(all.clone()), Vec::<Range<usize>>::new());
    for choice in (0..5000_u64).map(|n| (n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 36) as usize) {
        let (size, alignment) = (choice % 700, 1 << (choice % 9));
        let Some(range) = list.take(Extent { size, alignment }) else {
            list.give(taken.swap_remove(choice % taken.len()));
            continue;
        };
        assert!(range.len() >= size && range.start % alignment == 0);
        assert!(all.start <= range.start && range.end <= all.end);
        assert!(taken.iter().all(|other| other.end <= range.start || range.end <= other.start));
        taken.push(range);
    }
    taken.into_iter().for_each(|range| list.give(range));
    assert_eq!(list.take(Extent { size: all.len(), alignment: 1 }), Some(all));
}
