//! Tracing, without recursion.

use super::{conservative::Resolver, record_of, space::Extent};
use crate::classes::Record;
use crate::model::{Builtin, Representation, word::WATCHED};
use crate::object::Object;
use alloc::vec::Vec;
use core::ops::Range;

/// Longer vectors are scanned in pieces, so that their elements do not all wait on the stack.
const PIECE: usize = 256;
/// The most objects that a simple record refers to.
const MAX_SIMPLE_REFERENCES: usize = usize::BITS as usize;

pub(super) struct Marker<'a> {
    extent: Extent,
    records: &'a [Record],
    resolver: &'a Resolver,
    /// Marked objects whose slots have not been read.
    stack: &'a mut Vec<Object>,
    pieces: Vec<&'a [Object]>,
    /// The size of the objects that were marked.
    pub marked_words: usize,
    /// How many roots and remembered slots were read.
    pub root_words: usize,
}

impl<'a> Marker<'a> {
    pub fn new(
        extent: Extent,
        records: &'a [Record],
        resolver: &'a Resolver,
        stack: &'a mut Vec<Object>,
    ) -> Self {
        Self {
            extent,
            records,
            resolver,
            stack,
            pieces: Vec::new(),
            marked_words: 0,
            root_words: 0,
        }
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
    pub fn visit_ambiguous(&mut self, words: &[Object]) {
        self.root_words += words.len();
        for &word in words {
            if self.extent.is_near(word.0) {
                self.resolver.objects_at(word).into_iter().for_each(|object| self.mark(object));
            }
        }
    }

    /// Reads the slots of an old object or a constant that lie in `words`.
    pub fn visit_slots(&mut self, object: Object, words: Range<usize>) {
        let record = record_of(self.records, object);
        let (start, fixed) = (words.start, record.fixed_words);
        if start < fixed {
            record.object_words().for_each(|word| self.visit(object.get(word)));
        }
        if record.element() == Some(Representation::Object) {
            let elements = start.max(fixed)..words.end.min(fixed + record.length_of(object));
            self.visit_all(object.words(elements.start, elements.len()));
        }
    }

    #[inline]
    fn mark(&mut self, object: Object) {
        if self.extent.index(object).is_some_and(|index| self.extent.marks.insert(index)) {
            self.stack.push(object);
        }
    }

    /// Marks all that the marked objects reach.
    pub fn finish(&mut self) {
        loop {
            if let Some(object) = self.scan_simple_objects() {
                self.scan_other(object);
            } else if let Some(elements) = self.pieces.pop() {
                self.scan_elements(elements);
            } else if self.stack.is_empty() {
                return;
            }
        }
    }

    /// The collector's inner loop. It stops at the first object that is not simple, which it
    /// returns, and when the stack is empty or needs to grow.
    #[inline(never)]
    fn scan_simple_objects(&mut self) -> Option<Object> {
        self.stack.reserve(2 * MAX_SIMPLE_REFERENCES);
        let (extent, records) = (self.extent, self.records);
        let (stack, mut height) = (self.stack.as_mut_ptr(), self.stack.len());
        let full_height = self.stack.capacity() - MAX_SIMPLE_REFERENCES;
        let (mut words, mut other) = (0, None);
        while height.wrapping_sub(1) < full_height {
            height -= 1;
            // SAFETY: entries below `height` are initialised.
            let object = unsafe { stack.add(height).read() };
            let record = record_of(records, object);
            object.set_flag(WATCHED, true);
            if !record.is_simple() {
                other = Some(object);
                break;
            }
            words += record.fixed_words;
            let mut references = record.references;
            while references != 0 {
                let child = object.get(references.trailing_zeros() as usize);
                references &= references - 1;
                if extent.index(child).is_some_and(|index| extent.marks.insert(index)) {
                    // SAFETY: `full_height` leaves room for all of one object's children.
                    unsafe { stack.add(height).write(child) };
                    height += 1;
                }
            }
        }
        // SAFETY: the loop kept `height` within the capacity, and all below it initialised.
        unsafe { self.stack.set_len(height) };
        self.marked_words += words;
        other
    }

    fn scan_other(&mut self, object: Object) {
        let record = record_of(self.records, object);
        self.marked_words += record.words_of(object);
        if record.references != 0 {
            record.object_words().for_each(|word| self.mark(object.get(word)));
        }
        if record.element() == Some(Representation::Object) {
            self.scan_elements(object.words(record.fixed_words, record.length_of(object)));
        } else if object.header_class() == Builtin::TracedBlock.id() {
            self.visit_ambiguous(object.elements());
        }
    }

    fn scan_elements(&mut self, elements: &'a [Object]) {
        let (now, later) = elements.split_at(elements.len().min(PIECE));
        if !later.is_empty() {
            self.pieces.push(later);
        }
        now.iter().for_each(|&element| self.mark(element));
    }
}
