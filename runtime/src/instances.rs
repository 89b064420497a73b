//! Making and changing objects. Nothing here collects: see [`Context::build`].

use crate::abi::{Cause, class_flags, module};
use crate::errors::{Fault, Outcome};
use crate::model::{Builtin, Layout, Representation, field, word};
use crate::object::{NATIVE, Object, WORD};
use crate::{classes, context::Context};
use alloc::vec::Vec;

const ELEMENTS: usize = field::ELEMENTS as usize;

impl Context {
    pub fn expect(&self, object: Object, class: Builtin) -> Outcome {
        self.expect_that(object.is(class), object, class)
    }

    pub fn expect_that(&self, holds: bool, object: Object, class: Builtin) -> Outcome {
        if holds {
            return Ok(object);
        }
        Err(Fault::new(Cause::WrongType, object, self.classes.object(class.id())))
    }

    #[inline]
    pub fn allocate(&mut self, bytes: usize) -> Outcome {
        self.heap
            .allocate(&mut self.window, self.classes.records(), bytes)
            .ok_or(Fault::HEAP_EXHAUSTED)
    }

    /// An object of which only the header is written.
    #[inline]
    fn begin(&mut self, class: u32, flags: u8, words: usize) -> Outcome {
        let object = self.allocate(words * WORD)?;
        object.put(0, Object(NATIVE.header(class, flags) as usize));
        Ok(object)
    }

    /// An object with its header and length, and how many words its elements take.
    #[inline]
    fn begin_repeated(
        &mut self,
        class: u32,
        fixed_words: usize,
        element: Representation,
        length: usize,
    ) -> Outcome<(Object, usize)> {
        if length as u64 > Layout::max_length(NATIVE) {
            return Err(invalid_size(length));
        }
        let words = Layout::element_words(NATIVE, element, length as u64) as usize;
        let object = self.begin(class, 0, fixed_words + words)?;
        object.put(fixed_words - 1, Object::count(length));
        Ok((object, words))
    }

    /// An instance of a built-in class that has no repeated slot.
    pub fn record(&mut self, class: Builtin, fields: &[Object]) -> Outcome {
        debug_assert_eq!(fields.len(), class.fields().len());
        let flags = if class.parent() == Some(Builtin::Function) { word::CALLABLE } else { 0 };
        let object = self.begin(class.id(), flags, 1 + fields.len())?;
        object.put_all(1, fields);
        Ok(object)
    }

    /// A copy of a closure, with `flags`.
    pub fn copy_closure(&mut self, closure: Object, flags: u8) -> Outcome {
        let words = self.classes.record(closure.class()).words_of(closure);
        let copy = self.begin(closure.class(), flags, words)?;
        copy.put_all(1, closure.words(1, words - 1));
        Ok(copy)
    }

    #[inline]
    fn begin_vector(&mut self, length: usize) -> Outcome {
        let empty = self.module.get(module::EMPTY_VECTOR);
        if length == 0 && empty != 0 {
            return Ok(Object(empty));
        }
        Ok(self.begin_repeated(Builtin::Vector.id(), ELEMENTS, Representation::Object, length)?.0)
    }

    pub fn vector(&mut self, elements: &[Object]) -> Outcome {
        let vector = self.begin_vector(elements.len())?;
        vector.put_all(ELEMENTS, elements);
        Ok(vector)
    }

    pub fn filled_vector(&mut self, length: usize, fill: Object) -> Outcome {
        let vector = self.begin_vector(length)?;
        vector.fill(ELEMENTS, length, fill);
        Ok(vector)
    }

    pub fn vector_from_buffer(&mut self, start: usize, end: usize) -> Outcome {
        let start = start.min(end);
        let vector = self.begin_vector(end - start)?;
        vector.put_all(ELEMENTS, &self.buffer[start..end]);
        Ok(vector)
    }

    pub fn string(&mut self, bytes: &[u8]) -> Outcome {
        let (string, words) =
            self.begin_repeated(Builtin::String.id(), ELEMENTS, Representation::U8, bytes.len())?;
        string.put(ELEMENTS + words - 1, Object(0));
        string.put_all(ELEMENTS, bytes);
        Ok(string)
    }

    /// The address of the zeroed elements of a new string or traced block.
    pub fn raw_block(&mut self, class: Builtin, length: usize) -> Outcome<usize> {
        let element = class.repeated().expect("a block has elements");
        let (block, words) = self.begin_repeated(class.id(), ELEMENTS, element, length)?;
        block.fill(ELEMENTS, words, Object(0));
        if class == Builtin::TracedBlock {
            self.heap.add_traced(block);
        }
        Ok(block.address_of(ELEMENTS))
    }

    pub fn weak(&mut self, target: Object) -> Outcome {
        let weak = self.record(Builtin::Weak, &[target])?;
        self.heap.add_weak(weak);
        Ok(weak)
    }

    pub fn ephemeron(&mut self, key: Object, value: Object) -> Outcome {
        let ephemeron = self.record(Builtin::Ephemeron, &[key, value])?;
        self.heap.add_ephemeron(ephemeron);
        Ok(ephemeron)
    }

    pub fn instance(&mut self, class: Object, length: usize) -> Outcome {
        let id = classes::id_of(self.expect(class, Builtin::Class)?);
        let record = *self.classes.record(id);
        let is_abstract = classes::has_flag(class, class_flags::ABSTRACT);
        if is_abstract || record.fixed_words == 0 || (id as usize) < Builtin::ALL.len() {
            return Err(Fault::of(Cause::InvalidClass, class));
        }
        let fixed = record.fixed_words;
        let object = match record.element() {
            Some(element) => {
                let (object, words) = self.begin_repeated(id, fixed, element, length)?;
                let is_object = element == Representation::Object;
                object.fill(fixed, words, if is_object { Object::UNBOUND } else { Object(0) });
                object
            }
            None if length == 0 => self.begin(id, 0, fixed)?,
            None => return Err(invalid_size(length)),
        };
        object.fill(1, fixed - 1 - usize::from(record.repeated != 0), Object(0));
        record.object_words().for_each(|word| object.put(word, Object::UNBOUND));
        Ok(object)
    }

    pub fn arguments(&mut self) -> Outcome {
        let arguments = self.mutator().arguments();
        let strings = arguments.iter().map(|argument| self.string(argument));
        let strings = strings.collect::<Outcome<Vec<_>>>()?;
        self.vector(&strings)
    }

    /// Stores through the write barrier.
    pub fn store(&mut self, object: Object, index: usize, value: Object) {
        object.put(index, value);
        if object.has_flag(word::WATCHED) {
            self.heap.remember_word(object, object.address_of(index), value);
        }
    }

    pub fn store_element(&mut self, vector: Object, index: usize, value: Object) {
        debug_assert!(index < vector.length());
        self.store(vector, ELEMENTS + index, value);
    }
}

/// The value is the size if that is a tagged integer's worth.
pub(crate) fn invalid_size(size: usize) -> Fault {
    let tagged = Object::count(size);
    let fits = tagged.untagged() == size as isize;
    Fault::of(Cause::AllocationSize, if fits { tagged } else { Object::FALSE })
}
