//! Making and changing objects. Nothing here collects: see [`Context::build`].

use crate::abi::{Cause, class_flags, module};
use crate::context::Context;
use crate::errors::{Fault, Outcome};
use crate::heap::Heap;
use crate::model::{Builtin, Layout, Representation, field, word};
use crate::object::{NATIVE, Object, WORD, items};
use crate::views::{Class, Vector, View};
use alloc::vec::Vec;
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Relaxed, Release};

const ELEMENTS: usize = field::ELEMENTS as usize;

impl Context {
    pub fn expect<V: View>(&self, object: Object) -> Outcome<V> {
        V::of(object).ok_or_else(|| self.wrong_type(object, V::CLASS))
    }

    pub fn wrong_type(&self, object: Object, class: Builtin) -> Fault {
        Fault::new(Cause::WrongType, object, self.classes.object(class.id()))
    }

    /// The address of room for an object.
    ///
    /// # Safety
    /// An object of just that size is filled in there before the next collection.
    #[inline]
    pub unsafe fn allocate(&mut self, bytes: usize) -> Outcome<usize> {
        // SAFETY: as the caller promises.
        self.window
            .bump(bytes)
            .or_else(|| unsafe { self.refill(bytes) })
            .ok_or(Fault::HEAP_EXHAUSTED)
    }

    /// # Safety
    /// As for [`Self::allocate`].
    #[inline(never)]
    unsafe fn refill(&mut self, bytes: usize) -> Option<usize> {
        if let Some(room) = self.local.allocate(&mut self.window, bytes) {
            return Some(room);
        }
        let program = self.program();
        // SAFETY: as the caller promises, and the window and the classes are this heap's.
        unsafe {
            let mut heap = program.heap();
            let room =
                heap.allocate((&mut self.window, &mut self.local), self.classes.records(), bytes);
            if self.window.limit != 0 && program.has_company.load(Relaxed) {
                heap.stock_up(&mut self.local, self.classes.records());
            }
            heap.is_due().then(|| program.is_due.store(true, Relaxed));
            room
        }
    }

    /// Takes something else that counts towards the next collection.
    pub fn with_room<T>(&mut self, take: impl FnOnce(&mut Heap) -> T) -> T {
        let (program, mut heap) = (self.program(), self.heap());
        let taken = take(&mut heap);
        heap.is_due().then(|| program.is_due.store(true, Relaxed));
        taken
    }

    /// An object of which only the header is written.
    ///
    /// # Safety
    /// The flags and the size suit the class, and the caller fills in the rest at once.
    #[inline]
    unsafe fn begin(&mut self, class: u32, flags: u8, words: usize) -> Outcome {
        // SAFETY: as the caller promises.
        unsafe {
            let object = Object::from_word(self.allocate(words * WORD)?);
            object.put_word(0, NATIVE.header(class, flags) as usize);
            Ok(object)
        }
    }

    /// An object with its header and length, and how many words its elements take.
    ///
    /// # Safety
    /// As for [`Self::begin`].
    #[inline]
    unsafe fn begin_repeated(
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
        // SAFETY: as the caller promises, and the length is the last fixed word.
        unsafe {
            let object = self.begin(class, 0, fixed_words + words)?;
            object.put(fixed_words - 1, Object::count(length));
            Ok((object, words))
        }
    }

    /// An instance of a built-in class that has no repeated slot.
    ///
    /// # Safety
    /// The words are what the class expects in its fields.
    pub unsafe fn record(&mut self, class: Builtin, fields: &[usize]) -> Outcome {
        debug_assert_eq!(fields.len(), class.fields().len());
        let flags = if class.parent() == Some(Builtin::Function) { word::CALLABLE } else { 0 };
        // SAFETY: as the caller promises.
        unsafe {
            self.begin(class.id(), flags, 1 + fields.len()).inspect(|it| it.put_all(1, fields))
        }
    }

    /// A copy of a closure, with `flags`.
    ///
    /// # Safety
    /// It is a closure, and the flags suit one.
    pub unsafe fn copy_closure(&mut self, closure: Object, flags: u8) -> Outcome {
        // SAFETY: the copy has the same class and size.
        unsafe {
            let words = self.classes.record(closure.class()).words_of(closure);
            let copy = self.begin(closure.class(), flags, words)?;
            copy.put_all(1, closure.slice::<MaybeUninit<usize>>(1, words - 1));
            Ok(copy)
        }
    }

    /// # Safety
    /// The caller fills in the elements at once.
    #[inline]
    unsafe fn begin_vector(&mut self, length: usize) -> Outcome {
        let empty = self.module.get(module::EMPTY_VECTOR);
        // SAFETY: as the caller promises, and the empty vector is a constant.
        unsafe {
            if length == 0 && empty != 0 {
                return Ok(Object::from_word(empty));
            }
            Ok(self
                .begin_repeated(Builtin::Vector.id(), ELEMENTS, Representation::Object, length)?
                .0)
        }
    }

    pub fn vector(&mut self, elements: &[Object]) -> Outcome {
        // SAFETY: these are its elements.
        unsafe { self.begin_vector(elements.len()).inspect(|it| it.put_all(ELEMENTS, elements)) }
    }

    /// A vector of what some slots hold, which other threads may be changing.
    ///
    /// # Safety
    /// They hold objects.
    pub unsafe fn copy_of(&mut self, slots: &[AtomicUsize]) -> Outcome {
        // SAFETY: as the caller promises, and every element is filled.
        unsafe {
            if !self.has_company() {
                return self.vector(items(slots.as_ptr() as usize, slots.len()));
            }
            let vector = self.begin_vector(slots.len())?;
            (ELEMENTS..)
                .zip(slots)
                .for_each(|(index, it)| vector.put_word(index, it.load(Relaxed)));
            Ok(vector)
        }
    }

    pub fn filled_vector(&mut self, length: usize, fill: Object) -> Outcome<Vector> {
        // SAFETY: every element is filled.
        unsafe {
            let vector = self.begin_vector(length)?;
            vector.fill(ELEMENTS, length, fill.word());
            Ok(Vector::unchecked(vector))
        }
    }

    /// # Safety
    /// The buffer has objects from `start` to `end`.
    pub unsafe fn vector_from_buffer(&mut self, start: usize, end: usize) -> Outcome {
        let words = start.min(end)..end;
        // SAFETY: as the caller promises.
        unsafe {
            self.begin_vector(words.len()).inspect(|it| it.put_all(ELEMENTS, &self.buffer[words]))
        }
    }

    pub fn string(&mut self, bytes: &[u8]) -> Outcome {
        // SAFETY: the bytes and the zeros after them fill it.
        unsafe {
            let (string, words) = self.begin_repeated(
                Builtin::String.id(),
                ELEMENTS,
                Representation::U8,
                bytes.len(),
            )?;
            string.put_word(ELEMENTS + words - 1, 0);
            string.put_all(ELEMENTS, bytes);
            Ok(string)
        }
    }

    /// # Safety
    /// The class has only a repeated slot, which is raw.
    unsafe fn zeroed(&mut self, class: Builtin, length: usize) -> Outcome {
        let element = class.repeated().expect("a block has elements");
        // SAFETY: as the caller promises.
        unsafe {
            let (block, words) = self.begin_repeated(class.id(), ELEMENTS, element, length)?;
            block.fill(ELEMENTS, words, 0);
            Ok(block)
        }
    }

    /// The address of that many zeroed bytes.
    pub fn untraced_block(&mut self, bytes: usize) -> Outcome<usize> {
        // SAFETY: a string is only bytes.
        Ok(unsafe { self.zeroed(Builtin::String, bytes) }?.address_of(ELEMENTS))
    }

    /// The address of that many zeroed words, which the collector reads.
    pub fn traced_block(&mut self, words: usize) -> Outcome<usize> {
        // SAFETY: a traced block is only raw words.
        let block = unsafe {
            self.zeroed(Builtin::TracedBlock, words).inspect(|&it| self.heap().add_traced(it))
        };
        Ok(block?.address_of(ELEMENTS))
    }

    pub fn weak(&mut self, target: Object) -> Outcome {
        // SAFETY: that is its field, and the collector is told of it.
        unsafe {
            self.record(Builtin::Weak, &[target.word()]).inspect(|&it| self.heap().add_weak(it))
        }
    }

    pub fn ephemeron(&mut self, key: Object, value: Object) -> Outcome {
        let fields = [key.word(), value.word()];
        // SAFETY: those are its fields, and the collector is told of it.
        unsafe {
            self.record(Builtin::Ephemeron, &fields).inspect(|&it| self.heap().add_ephemeron(it))
        }
    }

    pub fn instance(&mut self, class: Object, length: usize) -> Outcome {
        let view = self.expect::<Class>(class)?;
        let (id, record) = (view.id(), *self.classes.record(view.id()));
        let fixed = record.fixed_words();
        if view.has(class_flags::ABSTRACT) || fixed == 0 || (id as usize) < Builtin::ALL.len() {
            return Err(Fault::of(Cause::InvalidClass, class));
        }
        // SAFETY: the record describes the class, and every word is filled.
        unsafe {
            let object = match record.element() {
                Some(element) => {
                    let (object, words) = self.begin_repeated(id, fixed, element, length)?;
                    let is_object = element == Representation::Object;
                    object.fill(fixed, words, if is_object { Object::UNBOUND.word() } else { 0 });
                    object
                }
                None if length == 0 => self.begin(id, 0, fixed)?,
                None => return Err(invalid_size(length)),
            };
            object.fill(1, fixed - 1 - usize::from(record.is_repeated()), 0);
            record.object_words().for_each(|word| object.put(word, Object::UNBOUND));
            Ok(object)
        }
    }

    pub fn arguments(&mut self) -> Outcome {
        let arguments = self.program().mutator().arguments();
        let strings = arguments.iter().map(|argument| self.string(argument));
        let strings = strings.collect::<Outcome<Vec<_>>>()?;
        self.vector(&strings)
    }

    /// Stores through the write barrier. A thread that reads the value sees all that came before.
    ///
    /// # Safety
    /// The object has this slot, which no slice borrows, and `value` is what its class expects.
    pub unsafe fn store(&mut self, object: Object, index: usize, value: Object) {
        // SAFETY: as the caller promises.
        unsafe {
            object.atomic(index).store(value.word(), Release);
            if object.has_flag(word::WATCHED) {
                self.remember_word(object, object.address_of(index), value);
            }
        }
    }

    /// # Safety
    /// No slice borrows the element, and `value` is what the vector's holder expects there.
    pub unsafe fn store_element(&mut self, vector: Vector, index: usize, value: Object) {
        assert!(index < vector.len());
        // SAFETY: as the caller promises.
        unsafe { self.store(vector.object(), ELEMENTS + index, value) }
    }
}

/// The value is the size if that is a tagged integer's worth.
pub(crate) fn invalid_size(size: usize) -> Fault {
    let tagged = Object::count(size);
    let fits = tagged.untagged() == size as isize;
    Fault::of(Cause::AllocationSize, if fits { tagged } else { Object::FALSE })
}
