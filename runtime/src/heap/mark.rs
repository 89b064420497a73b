//! Tracing, without recursion.

use super::worklist::{Queue, WorkList, prefetch};
use super::{bitmap::BITS, conservative::Resolver, record_of, space::Extent};
use crate::classes::Record;
use crate::model::{Builtin, Representation, word::WATCHED};
use crate::{coroutines::Coroutine, object::Object, views::View};
use alloc::vec::Vec;
use core::ops::{Range, RangeInclusive};

/// Longer vectors are scanned in pieces, so that their elements do not all wait on the stack.
const PIECE: usize = 128;
/// The classes whose instances have words that may be anything.
const CONSERVATIVE: RangeInclusive<u32> = Builtin::TracedBlock.id()..=Builtin::Coroutine.id();
const _: () = assert!(BITS + PIECE <= WorkList::MAX_PUSHES);

/// What a collection reads in order to trace.
#[derive(Clone, Copy)]
pub(super) struct Tracer<'a> {
    pub extent: Extent<'a>,
    pub records: &'a [Record],
    pub resolver: &'a Resolver,
}

/// What is marked, but whose slots have not been read.
#[derive(Default)]
pub(super) struct Unscanned<'a> {
    pub objects: Vec<Object>,
    pieces: Vec<&'a [Object]>,
}

impl Unscanned<'_> {
    /// Takes about half, unless there is too little to divide.
    pub fn split(&mut self) -> Option<Self> {
        if self.objects.len() < 2 && self.pieces.iter().all(|piece| piece.len() <= PIECE) {
            return None;
        }
        // Every other one, since the objects at the bottom of the stack lead to the most.
        let mut is_taken = false;
        let taken = self.objects.extract_if(.., |_| {
            is_taken = !is_taken;
            is_taken
        });
        let halves = self.pieces.iter_mut().filter_map(|it| it.split_off(it.len() / 2..));
        Some(Self { objects: taken.collect(), pieces: halves.collect() })
    }
}

/// Exists only during a collection. If it is `SHARED`, so do others on other threads.
pub(super) struct Marker<'a, const SHARED: bool = false> {
    pub tracer: Tracer<'a>,
    pub unscanned: Unscanned<'a>,
    /// The size of the objects that were marked.
    pub marked_words: usize,
    /// How many roots and remembered slots were read.
    pub root_words: usize,
}

impl<'a, const SHARED: bool> Marker<'a, SHARED> {
    /// `stack` is empty, and only lends its capacity.
    ///
    /// # Safety
    /// The heap's terms hold. A collection is running, which has resolved its ambiguous words, and
    /// which finishes the marker before it frees anything. Markers that run at once are `SHARED`.
    pub unsafe fn new(tracer: Tracer<'a>, stack: Vec<Object>) -> Self {
        let unscanned = Unscanned { objects: stack, pieces: Vec::new() };
        Self { tracer, unscanned, marked_words: 0, root_words: 0 }
    }

    /// Marks a root. Immediates, constants and objects on the stack are outside the space.
    #[inline]
    pub fn visit(&mut self, object: Object) {
        self.root_words += 1;
        self.mark(object);
    }

    pub fn visit_all(&mut self, objects: &[Object]) {
        objects.iter().for_each(|&object| self.visit(object));
    }

    /// Marks whatever `words` point into. The resolver must have seen them.
    pub fn visit_ambiguous(&mut self, words: &[usize]) {
        self.root_words += words.len();
        for &word in words {
            if self.tracer.extent.is_near(word) {
                // SAFETY: nothing is freed while there is a marker.
                unsafe { self.tracer.resolver.objects_at(word) }
                    .into_iter()
                    .for_each(|object| self.mark(object));
            }
        }
    }

    /// Reads the slots of an old object or a constant that lie in `words`.
    ///
    /// # Safety
    /// It is not immediate.
    pub unsafe fn visit_slots(&mut self, object: Object, words: Range<usize>) {
        // SAFETY: its record says which slots it has.
        unsafe {
            let record = record_of(self.tracer.records, object);
            let (start, fixed) = (words.start, record.fixed_words());
            if start < fixed {
                record.object_words().for_each(|word| self.visit(object.get(word)));
            }
            if record.element() == Some(Representation::Object) {
                let elements = start.max(fixed)..words.end.min(fixed + record.length_of(object));
                self.visit_all(object.slice(elements.start, elements.len()));
            }
        }
    }

    #[inline]
    pub fn mark(&mut self, object: Object) {
        // SAFETY: it goes on the stack, to be scanned.
        if unsafe { self.tracer.extent.mark::<SHARED>(object) } {
            prefetch(object.word());
            self.unscanned.objects.push(object);
        }
    }

    /// Marks all that the marked objects reach.
    pub fn finish(&mut self) {
        while !self.advance(usize::MAX) {}
    }

    /// Goes on for about `words`, and returns whether nothing is left.
    pub fn advance(&mut self, mut words: usize) -> bool {
        while words > 0 {
            let before = self.marked_words;
            let other = self.scan_small_objects(words);
            // What follows reads a piece at most, however large its object is.
            words = words.saturating_sub(self.marked_words - before + PIECE);
            if let Some(object) = other {
                // SAFETY: it came from the stack.
                unsafe { self.scan_other(object) };
            } else if self.unscanned.objects.is_empty() {
                let Some(elements) = self.unscanned.pieces.pop() else { return true };
                self.scan_elements(elements);
            }
        }
        false
    }

    /// A marked object that the caller must [scan](Self::scan), until there is none.
    pub fn next_unscanned(&mut self) -> Option<Object> {
        while self.unscanned.objects.is_empty() {
            let elements = self.unscanned.pieces.pop()?;
            self.scan_elements(elements);
        }
        self.unscanned.objects.pop()
    }

    /// # Safety
    /// It came from [`Self::next_unscanned`].
    pub unsafe fn scan(&mut self, object: Object) {
        // SAFETY: as the caller promises, and it is old from now on.
        unsafe {
            object.set_flag(WATCHED, true);
            self.scan_other(object);
        }
    }

    /// The collector's inner loop. It stops at the first object that is large or needs special
    /// care, which it returns, after `most` words, and when the work list is empty or needs to grow.
    #[inline(never)]
    fn scan_small_objects(&mut self, most: usize) -> Option<Object> {
        let Tracer { extent, records, .. } = self.tracer;
        let mut queue = Queue::default();
        let mut work = WorkList::new(&mut self.unscanned.objects, &mut queue);
        // Neighbours are often of one class. Guessing so takes the record's loads off the
        // critical path.
        let (mut class, mut fixed_words, mut references) = (u32::MAX, 0, 0_usize);
        let mut words = 0;
        // SAFETY: the list has only objects of the heap, whose records say which slots they have.
        // What is marked goes on it: after a pop, at most `BITS` fixed slots and `PIECE` elements.
        let other = unsafe {
            loop {
                if words >= most {
                    break None;
                }
                let Some(object) = work.pop() else { break None };
                let mut reach = |child| {
                    if extent.mark::<SHARED>(child) {
                        work.push(object, child);
                    }
                };
                object.set_flag(WATCHED, true);
                if object.header_class() != class {
                    let record = record_of(records, object);
                    (class, fixed_words) = (object.header_class(), record.fixed_words());
                    references = record.references();
                    if fixed_words > BITS || CONSERVATIVE.contains(&class) {
                        break Some(object);
                    }
                    if record.is_repeated() {
                        if record.element() == Some(Representation::Object) {
                            let length = record.length_of(object);
                            if length > PIECE {
                                break Some(object);
                            }
                            object
                                .slice(fixed_words, length)
                                .iter()
                                .for_each(|&child| reach(child));
                        }
                        (class, fixed_words) = (u32::MAX, record.words_of(object));
                    }
                }
                words += fixed_words;
                let mut remaining = references;
                while remaining != 0 {
                    reach(object.get(remaining.trailing_zeros() as usize));
                    remaining &= remaining - 1;
                }
            }
        };
        drop(work);
        self.marked_words += words;
        other
    }

    /// # Safety
    /// It is not immediate.
    unsafe fn scan_other(&mut self, object: Object) {
        // SAFETY: its record says which slots it has, and marking changes none.
        unsafe {
            let record = record_of(self.tracer.records, object);
            self.marked_words += record.words_of(object);
            if record.references() != 0 {
                record.object_words().for_each(|word| self.mark(object.get(word)));
            }
            if record.element() == Some(Representation::Object) {
                self.scan_elements(object.slice(record.fixed_words(), record.length_of(object)));
            } else if object.header_class() == Builtin::TracedBlock.id() {
                self.visit_ambiguous(object.traced_words());
            } else if let Some(coroutine) = Coroutine::of(object) {
                coroutine.words().into_iter().for_each(|words| self.visit_ambiguous(words));
            }
        }
    }

    fn scan_elements(&mut self, elements: &'a [Object]) {
        let (now, later) = elements.split_at(elements.len().min(PIECE));
        if !later.is_empty() {
            self.unscanned.pieces.push(later);
        }
        now.iter().for_each(|&element| self.mark(element));
    }
}
