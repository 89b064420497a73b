//! Finding the objects that words of unknown meaning point into.

use super::{end_of, record_of, space::Space};
use crate::classes::Record;
use crate::object::{Object, WORD};
use alloc::vec::Vec;
use core::ops::Range;

/// All such words are resolved before marking, while the marks still show the old objects.
#[derive(Default)]
pub(super) struct Resolver {
    /// Sorted by `resolve`.
    candidates: Vec<usize>,
    /// Per candidate: the object that it points into, and the one that it points just past.
    found: Vec<[Object; 2]>,
}

/// Whether a pointer just past `object` keeps it alive.
///
/// # Safety
/// It is not immediate.
unsafe fn is_indexed(records: &[Record], object: Object) -> bool {
    // SAFETY: as the caller promises.
    unsafe { record_of(records, object) }.is_repeated()
}

impl Resolver {
    pub fn clear(&mut self) {
        self.candidates.clear();
        self.found.clear();
    }

    pub fn add(&mut self, space: &Space, words: &[usize]) {
        let extent = space.extent();
        self.candidates.extend(words.iter().copied().filter(|&word| extent.is_near(word)));
    }

    /// Finds the young objects, which fill `runs`, and with `full` the old ones too.
    ///
    /// # Safety
    /// The heap's terms hold.
    pub unsafe fn resolve(
        &mut self,
        space: &Space,
        records: &[Record],
        runs: &[Range<usize>],
        full: bool,
    ) {
        self.candidates.sort_unstable();
        self.candidates.dedup();
        self.found.resize(self.candidates.len(), [Object::FALSE; 2]);
        for run in runs {
            // SAFETY: as the caller promises.
            unsafe { self.walk(records, run) };
        }
        if !full {
            return;
        }
        for (&word, [inside, past]) in self.candidates.iter().zip(&mut self.found) {
            if let Some(object) = space.old_object_before(word)
                // SAFETY: it is an old object.
                && word < unsafe { end_of(records, object) }
            {
                *inside = object;
            }
            if let Some(object) = space.old_object_before(word.wrapping_sub(WORD))
// SAFETY: it is an old object.
&& unsafe { word == end_of(records, object) && is_indexed(records, object) }
            {
                *past = object;
            }
        }
    }

    /// Steps through a run once, and only as far as its last candidate.
    ///
    /// # Safety
    /// The heap's terms hold.
    unsafe fn walk(&mut self, records: &[Record], run: &Range<usize>) {
        let first = self.candidates.partition_point(|&word| word < run.start);
        let (mut object, mut end) = (Object::FALSE, run.start);
        let candidates = self.candidates[first..].iter().take_while(|&&word| word <= run.end);
        for (&word, [inside, past]) in candidates.zip(&mut self.found[first..]) {
            while end <= word {
                // SAFETY: past the start, it is the object before.
                if end == word && end != run.start && unsafe { is_indexed(records, object) } {
                    *past = object;
                }
                if end == run.end {
                    return;
                }
                // SAFETY: in a run, one object starts where another ends.
                unsafe {
                    object = Object::from_word(end);
                    end = end_of(records, object);
                }
            }
            *inside = object;
        }
    }

    /// The objects that `word` keeps alive, or `#f`. It must have been added.
    ///
    /// # Safety
    /// Nothing has been freed since [`Self::resolve`].
    pub unsafe fn objects_at(&self, word: usize) -> [Object; 2] {
        self.candidates.binary_search(&word).map_or([Object::FALSE; 2], |index| self.found[index])
    }
}
