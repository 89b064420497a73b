//! The record in which a module describes itself.

use crate::abi::{context, module, place, thread_variable};
use crate::classes::Record;
use crate::object::{Object, items};
use crate::{program::Program, views::Symbol};
use core::ffi::{CStr, c_char};
use core::sync::atomic::{AtomicPtr, Ordering};

/// The address of a record that is as `abi::module` describes, and that outlives every use, as do
/// the tables that it names. Generated code is what supplies one.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(crate) struct Module(*mut usize);

impl Module {
    /// # Safety
    /// `address` is zero, or that of such a record.
    pub unsafe fn at(address: usize) -> Option<Self> {
        (address != 0).then_some(Self(address as *mut usize))
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// Any word but the owner.
    #[inline]
    pub fn get(self, index: u32) -> usize {
        assert!(index != module::OWNER && index < module::WORDS);
        // SAFETY: the record has this word.
        unsafe { self.0.add(index as usize).read() }
    }

    /// # Safety
    /// This thread owns the module, and `word` is what `abi::module` says of `index`.
    pub unsafe fn set(self, index: u32, word: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.0.add(index as usize).write(word) }
    }

    pub fn owner<'a>(self) -> &'a AtomicPtr<Program> {
        // SAFETY: the record has this word, which is only ever accessed atomically.
        unsafe { AtomicPtr::from_ptr(self.0.add(module::OWNER as usize).cast()) }
    }

    pub fn has_joined(self) -> bool {
        !self.owner().load(Ordering::Acquire).is_null()
    }

    pub fn has_objects(self) -> bool {
        self.get(module::CLASSES) != 0
    }

    /// The module that has the built-in classes of its program.
    pub fn first(self) -> Self {
        self.imports().first().copied().unwrap_or(self)
    }

    /// # Safety
    /// These two words give the address and the length of a table of `T`.
    unsafe fn table<T>(self, address: u32, count: u32) -> &'static [T] {
        // SAFETY: as the caller promises, and no such table changes.
        unsafe { items(self.get(address), self.get(count)) }
    }

    pub fn imports(self) -> &'static [Self] {
        // SAFETY: see `abi::module`.
        unsafe { self.table(module::IMPORTS, module::IMPORT_COUNT) }
    }

    pub fn class_records(self) -> &'static [Record] {
        if !self.has_objects() {
            return &[];
        }
        // SAFETY: see `abi::module`.
        unsafe { self.table(module::CLASSES, module::CLASS_COUNT) }
    }

    pub fn symbols(self) -> &'static [Symbol] {
        // SAFETY: see `abi::module`.
        unsafe { self.table(module::SYMBOLS, module::SYMBOL_COUNT) }
    }

    pub fn variables(self) -> &'static [*mut Object] {
        // SAFETY: see `abi::module`.
        unsafe { self.table(module::ROOTS, module::ROOT_COUNT) }
    }

    pub fn thread_variables(self) -> &'static [ThreadVariable] {
        // SAFETY: see `abi::module`.
        unsafe { self.table(module::THREAD_VARIABLES, module::THREAD_VARIABLE_COUNT) }
    }

    /// The addresses of an open module's constants.
    pub fn constants(self) -> &'static [usize] {
        // SAFETY: see `abi::module`.
        unsafe { self.table(module::OBJECTS, module::OBJECT_COUNT) }
    }

    /// # Safety
    /// `index` is zero, or that of one of its places.
    pub unsafe fn place(self, index: usize) -> Option<[u32; place::FIELDS as usize]> {
        let places = self.get(module::PLACES) as *const [u32; place::FIELDS as usize];
        // SAFETY: as the caller promises.
        (index != 0 && !places.is_null()).then(|| unsafe { places.add(index).read() })
    }

    /// # Safety
    /// `offset` is that of a name in one of its places.
    pub unsafe fn name(self, offset: u32) -> &'static [u8] {
        let name = (self.get(module::NAMES) + offset as usize) as *const c_char;
        // SAFETY: such an offset leads to a C string.
        unsafe { CStr::from_ptr(name) }.to_bytes()
    }
}

/// The address of data that is as `abi::thread_variable` describes, and outlives every use. Its
/// initial value is among a module's variables.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct ThreadVariable(pub *mut usize);

impl ThreadVariable {
    pub fn initial(self) -> Object {
        // SAFETY: see the type.
        unsafe { Object::from_word(self.0.add(thread_variable::INITIAL as usize).read()) }
    }

    /// # Safety
    /// No code has used it yet, and no other variable has this index.
    pub unsafe fn set_index(self, index: usize) {
        let word = context::THREAD_VARIABLES as usize + index;
        // SAFETY: see the type.
        unsafe { self.0.add(thread_variable::WORD as usize).write(word) }
    }
}
