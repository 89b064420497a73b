//! What the collector knows about the instances of a class.

use crate::abi::class_record;
use crate::dispatch::Signature;
use crate::model::{Layout, Representation};
use crate::object::{NATIVE, Object, WORD, items};
use crate::views::{Class, View};
use alloc::{boxed::Box, vec, vec::Vec};
use core::{iter, mem::offset_of};

const BITS: usize = usize::BITS as usize;

/// Always as `abi::class_record` describes, with a bitmap and objects that outlive it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Record {
    fixed_words: usize,
    repeated: usize,
    references: usize,
    class: usize,
    signature: usize,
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
    /// The record of a class that is made at run time. A bitmap that needs more than a word is added to `bitmaps`.
    ///
    /// # Safety
    /// The class and that bitmap outlive the record and its copies.
    pub unsafe fn new(
        class: Class,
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
        Self { fixed_words, repeated, references, class: class.object().word(), signature: 0 }
    }

    /// Zero if the id is not in use.
    pub fn fixed_words(&self) -> usize {
        self.fixed_words
    }

    pub fn is_repeated(&self) -> bool {
        self.repeated != 0
    }

    /// The bitmap of the object slots, if the fixed words fit one word. Zero only if there is none.
    pub fn references(&self) -> usize {
        self.references
    }

    pub fn class(&self) -> Option<Class> {
        // SAFETY: it is a class that outlives the record.
        (self.class != 0).then(|| unsafe { Class::unchecked(Object::from_word(self.class)) })
    }

    pub fn signature(&self) -> Option<Signature> {
        // SAFETY: it is a signature that outlives the record.
        (self.signature != 0)
            .then(|| unsafe { Signature::unchecked(Object::from_word(self.signature)) })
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

    /// The length of the repeated slot.
    ///
    /// # Safety
    /// The object is of this class, which has such a slot.
    pub unsafe fn length_of(&self, object: Object) -> usize {
        // SAFETY: as the caller promises.
        unsafe { object.get(self.fixed_words - 1) }.untagged() as usize
    }

    /// # Safety
    /// The object is of this class.
    #[inline]
    pub unsafe fn words_of(&self, object: Object) -> usize {
        match self.element() {
            None => self.fixed_words,
            Some(element) => {
                // SAFETY: as the caller promises.
                let length = unsafe { self.length_of(object) } as u64;
                self.fixed_words + Layout::element_words(NATIVE, element, length) as usize
            }
        }
    }
}
