//! What `MILKWOOD_STATS` prints.

use core::fmt;

/// What the collector has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Collections of the young objects.
    pub minor: u64,
    /// Collections of all objects.
    pub full: u64,
    /// The time that minor collections took.
    pub minor_nanoseconds: u64,
    /// The time that full collections took.
    pub full_nanoseconds: u64,
    /// The time that the longest collection took.
    pub longest_nanoseconds: u64,
    /// The size of all objects ever made.
    pub allocated_bytes: u64,
    /// The size of the objects that collections found alive, summed over the collections.
    pub marked_bytes: u64,
    /// The size of the blocks in use now.
    pub heap_bytes: u64,
    /// The most that this has been.
    pub peak_bytes: u64,
}

impl Statistics {
    pub(super) fn count(&mut self, full: bool, allocated: usize, marked: usize, nanoseconds: u64) {
        let (count, time) = match full {
            true => (&mut self.full, &mut self.full_nanoseconds),
            false => (&mut self.minor, &mut self.minor_nanoseconds),
        };
        *count += 1;
        *time += nanoseconds;
        self.longest_nanoseconds = self.longest_nanoseconds.max(nanoseconds);
        self.allocated_bytes += allocated as u64;
        self.marked_bytes += marked as u64;
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.minor += other.minor;
        self.full += other.full;
        self.minor_nanoseconds += other.minor_nanoseconds;
        self.full_nanoseconds += other.full_nanoseconds;
        self.longest_nanoseconds = self.longest_nanoseconds.max(other.longest_nanoseconds);
        self.allocated_bytes += other.allocated_bytes;
        self.marked_bytes += other.marked_bytes;
        self.heap_bytes += other.heap_bytes;
        self.peak_bytes += other.peak_bytes;
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "minor collections: {} in {} us", self.minor, self.minor_nanoseconds / 1000)?;
        writeln!(out, "full collections: {} in {} us", self.full, self.full_nanoseconds / 1000)?;
        writeln!(out, "longest pause: {} us", self.longest_nanoseconds / 1000)?;
        writeln!(out, "allocated: {} bytes", self.allocated_bytes)?;
        writeln!(out, "marked: {} bytes", self.marked_bytes)?;
        write!(out, "peak heap: {} bytes", self.peak_bytes)
    }
}
