//! What the collector knows about the instances of a class.

use crate::abi::class_record;
use crate::model::{Layout, Representation};
use crate::object::{NATIVE, Object, WORD, items};
use alloc::{boxed::Box, vec, vec::Vec};
use core::{iter, mem::offset_of};

const BITS: usize = usize::BITS as usize;

/// See `abi::class_record`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Record {
    pub fixed_words: usize,
    pub repeated: usize,
    pub references: usize,
    pub class: Object,
    pub signature: Object,
}

const _: () = {
    assert!(offset_of!(Record, fixed_words) == class_record::FIXED_WORDS as usize * WORD);
    assert!(offset_of!(Record, repeated) == class_record::REPEATED as usize * WORD);
    assert!(offset_of!(Record, references) == class_record::REFERENCES as usize * WORD);
    assert!(offset_of!(Record, class) == class_record::CLASS as usize * WORD);
    assert!(offset_of!(Record, signature) == class_record::SIGNATURE as usize * WORD);
    assert!(size_of::<Record>() == class_record::WORDS as usize * WORD);
};

impl Record {
    /// A record without objects. A bitmap that needs more than a word is added to `bitmaps`.
    pub fn new(
        fixed: &[Representation],
        repeated: Option<Representation>,
        bitmaps: &mut Vec<Box<[usize]>>,
    ) -> Self {
        let layout = Layout::new(NATIVE, fixed.iter().copied(), repeated);
        let fixed_words = layout.fixed_words as usize;
        let mut bitmap = vec![0; fixed_words.div_ceil(BITS)].into_boxed_slice();
        for (&slot, &word) in iter::zip(fixed, &layout.slot_words) {
            let is_object = usize::from(slot == Representation::Object);
            bitmap[word as usize / BITS] |= is_object << (word as usize % BITS);
        }
        let references = match *bitmap {
            [only] => only,
            _ => bitmaps.push_mut(bitmap).as_ptr() as usize,
        };
        let repeated = repeated.map_or(0, |element| element as usize + 1);
        Self { fixed_words, repeated, references, class: Object(0), signature: Object(0) }
    }

    pub fn element(&self) -> Option<Representation> {
        Representation::ALL.get(self.repeated.wrapping_sub(1)).copied()
    }

    /// The indices of the fixed words that hold objects.
    pub fn object_words(&self) -> impl Iterator<Item = usize> {
        let bitmap = match self.fixed_words.div_ceil(BITS) {
            0 | 1 => core::slice::from_ref(&self.references),
            // SAFETY: such a record holds the address of a bitmap that lasts as long as it does.
            words => unsafe { items(self.references, words) },
        };
        (1..self.fixed_words).filter(|word| bitmap[word / BITS] >> (word % BITS) & 1 != 0)
    }

    /// The length of the repeated slot, which the class must have.
    pub fn length_of(&self, object: Object) -> usize {
        object.get(self.fixed_words - 1).untagged() as usize
    }

    #[inline]
    pub fn words_of(&self, object: Object) -> usize {
        match self.element() {
            None => self.fixed_words,
            Some(element) => {
                let length = self.length_of(object) as u64;
                self.fixed_words + Layout::element_words(NATIVE, element, length) as usize
            }
        }
    }
}
