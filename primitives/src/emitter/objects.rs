//! Short ways to work with tagged values and the words of objects.

use super::{Binary, Emitter, Memory, Operand, Val};
use milkwood_runtime::{
    abi::Cause,
    model::{
        Builtin, Layout, field,
        word::{self, INTEGER_TAG, TAG_BITS},
    },
};

impl dyn Emitter + '_ {
    /// `payload` shifted past a tag, which loses its top bits.
    pub fn tag(&mut self, payload: Val, tag: u64) -> Val {
        let shifted = self.shift_left(payload, TAG_BITS);
        self.or(shifted, tag)
    }

    /// A word as a tagged integer, without its top bits.
    pub fn box_integer(&mut self, x: Val) -> Val {
        self.tag(x, INTEGER_TAG)
    }

    /// The value of a tagged integer.
    pub fn unbox_integer(&mut self, integer: Val) -> Val {
        // An exact shift cancels against the scaling of an index, and the tag joins the offset.
        let (scaled, count) = (self.subtract(integer, INTEGER_TAG), self.word(TAG_BITS));
        self.binary(Binary::ExactShiftRight, scaled, count)
    }

    /// Whether `object` is anything but `#f`.
    pub fn is_true(&mut self, object: Val) -> Val {
        self.not_equal(object, word::FALSE)
    }

    /// Whether `object` is the address of a header.
    pub fn is_on_heap(&mut self, object: Val) -> Val {
        let tag = self.and(object, self.word_size().pointer_mask());
        self.equal(tag, 0)
    }

    /// Signals that `object` has the wrong type unless it is an instance of `class`.
    pub fn check_instance(&mut self, object: Val, class: Builtin) {
        let right = self.is_instance(object, class);
        let (wrong, class) = (self.not(right), self.class_object(class));
        self.signal_if(wrong, Cause::WrongType, object, class);
    }

    /// The bytes in `count` words.
    pub fn words_to_bytes(&mut self, count: impl Operand) -> Val {
        let count = self.word(count);
        self.shift_left(count, self.word_size().bytes().ilog2())
    }

    /// Word `index` of an object or a record.
    pub fn load_word(&mut self, base: Val, index: impl Operand, memory: Memory) -> Val {
        let offset = self.words_to_bytes(index);
        self.load(self.word_type(), base, offset, memory)
    }

    /// The slot called `name` of an instance of `class`. It must fill one word.
    pub fn load_field(&mut self, object: Val, class: Builtin, name: &str, memory: Memory) -> Val {
        let slot = class.fields().iter().position(|field| field.name == name);
        let slot = slot.unwrap_or_else(|| panic!("{} has no slot `{name}`", class.name()));
        let representations = class.fields().iter().map(|field| field.representation);
        let layout = Layout::new(self.word_size(), representations, None);
        self.load_word(object, layout.slot_words[slot], memory)
    }

    /// Stores the object `value` at byte `offset` of `object`, and runs the barrier.
    pub fn store_object(&mut self, value: Val, object: Val, offset: Val) {
        self.store(value, object, offset, Memory::Aligned);
        let one = self.word(1);
        self.barrier_for(value, object, offset, one);
    }

    /// Runs the barrier for `count` words that now hold `value`, unless that is an immediate.
    pub fn barrier_for(&mut self, value: Val, object: Val, offset: Val, count: Val) {
        let traced = self.is_on_heap(value);
        self.if_else(traced, |e| e.write_barrier(object, offset, count), |_| ());
    }

    /// The number of elements of a vector or a string.
    pub fn length(&mut self, object: Val) -> Val {
        let tagged = self.load_word(object, field::LENGTH, Memory::Immutable);
        self.unbox_integer(tagged)
    }

    /// The address of the first element of a vector or a string.
    pub fn elements(&mut self, object: Val) -> Val {
        let offset = self.words_to_bytes(field::ELEMENTS);
        self.add(object, offset)
    }

    /// Word `index` of the record of the class of `object`; see `abi::class_record`.
    pub fn class_word(&mut self, object: Val, index: u32) -> Val {
        let id = self.class_id(object);
        let record = self.class_record(id);
        self.load_word(record, index, Memory::Immutable)
    }
}
