//! Open modules, which join the context of their program's first module.

use crate::abi::module;
use crate::context::Context;
use crate::model::{Builtin, Representation, field};
use crate::module::Module;
use crate::object::{NATIVE, Object, sort_distinct};
use crate::views::{Symbol, View};
use crate::{Failure, classes::MAX_CLASSES, errors::Site};
use alloc::collections::VecDeque;
use alloc::{boxed::Box, vec, vec::Vec};
use core::sync::atomic::Ordering;

#[derive(Default)]
pub(crate) struct Parts {
    /// Those that have joined the first module.
    pub later: Vec<Module>,
    /// How many places they have, with the first module.
    places: usize,
    /// The memory of each module's `OWN_IDS`.
    own_ids: Vec<Box<[u32]>>,
    /// The functions that have yet to run: those that change earlier modules, and initialisers.
    pending: [VecDeque<Object>; 2],
    pub guards: crate::dispatch::Guards,
}

impl Module {
    fn has_joined(self) -> bool {
        !self.owner().load(Ordering::Acquire).is_null()
    }

    /// This module and its imports, as far as they have yet to join, each after its imports.
    fn newcomers(self) -> Vec<Self> {
        let (mut order, mut seen) = (Vec::new(), vec![self]);
        let mut path = vec![(self, self.imports().iter())];
        while let Some((module, imports)) = path.last_mut() {
            match imports.find(|import| !import.has_joined() && !seen.contains(import)) {
                Some(&import) => {
                    seen.push(import);
                    path.push((import, import.imports().iter()));
                }
                None => {
                    order.push(*module);
                    path.pop();
                }
            }
        }
        order
    }
}

impl Context {
    /// Takes in the module that the context was made for, if that has objects.
    ///
    /// # Safety
    /// This thread has just become its owner.
    pub unsafe fn begin_with_own_module(&mut self) {
        // SAFETY: as the caller promises.
        unsafe {
            if self.module.get(module::ID_COUNT) != 0 {
                self.relocate(self.module);
            }
            self.queue_start(self.module);
        }
    }

    /// Takes in an open module and its imports.
    ///
    /// # Safety
    /// It has not joined, and no other thread uses it or its imports. `own` is the pointer that
    /// `self` was borrowed from, which outlasts the borrow.
    pub unsafe fn join(&mut self, module: Module, own: *mut Self) -> Result<(), Failure> {
        let newcomers = module.newcomers();
        let is_stranger = |module: &Module| module.first() != self.module;
        if newcomers.iter().flat_map(|it| it.imports().iter().chain([it])).any(is_stranger) {
            return Err(Failure::plain("the program's parts do not have the same first part"));
        }
        let added: usize = newcomers.iter().map(|it| it.class_records().len()).sum();
        if self.classes.records().len() + added > MAX_CLASSES {
            return Err(Failure::plain("the program has too many classes"));
        }
        // Two parts may import each other, so all need their ids before any is relocated.
        for module in &newcomers {
            // SAFETY: the module is this thread's, and relocation gives its classes these ids.
            unsafe {
                module.set(module::FIRST_ID, self.classes.records().len());
                self.classes.append(module.class_records());
            }
        }
        self.class_records = self.classes.records().as_ptr() as usize;
        for &module in &newcomers {
            // SAFETY: it is new, and all have their first ids.
            unsafe {
                self.relocate(module);
                self.queue_start(module);
            }
            module.owner().store(own, Ordering::Release);
        }
        self.parts.later.extend(newcomers);
        Ok(())
    }

    /// # Safety
    /// The module is this context's, and is relocated.
    unsafe fn queue_start(&mut self, module: Module) {
        for (queue, index) in
            self.parts.pending.iter_mut().zip([module::EXTEND, module::INITIALISE])
        {
            let word = Some(module.get(index)).filter(|&word| word != 0);
            // SAFETY: it is one of the module's constants.
            queue.extend(word.map(|word| unsafe { Object::from_word(word) }));
        }
    }

    /// The next function that starts a module, or `#f`.
    pub fn next_to_start(&mut self) -> Object {
        if self.parts.pending[0].is_empty() {
            self.arm_guards();
        }
        self.parts.pending.iter_mut().find_map(VecDeque::pop_front).unwrap_or(Object::FALSE)
    }

    /// Where an error that `module` signals is. Open modules number their places together, since a
    /// callee reports the place of its call.
    ///
    /// # Safety
    /// `place` is what code of `module` reports.
    pub unsafe fn site(&self, module: Module, place: usize) -> Site {
        let first_place = |module: &Module| module.get(module::FIRST_PLACE);
        let mut later = self.parts.later.iter().rev();
        let module = later.find(|it| first_place(it) < place).copied().unwrap_or(module.first());
        // SAFETY: that is the module whose places include it.
        unsafe { Site::new(module, place - first_place(&module)) }
    }

    /// Puts the program's class ids and symbols in place of the module's own, and numbers its places.
    ///
    /// # Safety
    /// The module is this thread's and has never run. It and its imports have their first ids.
    unsafe fn relocate(&mut self, module: Module) {
        // SAFETY: the module is this thread's.
        let ids = unsafe {
            module.set(module::FIRST_PLACE, self.parts.places);
            self.resolve_ids(module)
        };
        self.parts.places += module.get(module::PLACE_COUNT);
        let replaced = self.intern_symbols(module);
        let mut slots = Vec::from(module.variables());
        for &address in module.constants() {
            // SAFETY: it is a constant that no code has seen. Once it has the program's id, it is
            // an object that the record describes.
            unsafe {
                let object = Object::from_word(address);
                let (id, flags) = (ids[object.header_class() as usize], object.get_word(0) as u8);
                object.put_word(0, NATIVE.header(id, flags) as usize);
                if id == Builtin::Class.id() {
                    let own = object.first().untagged() as usize;
                    object.put(field::FIRST as usize, Object::count(ids[own] as usize));
                }
                let record = self.classes.record(id);
                let is_traced = record.element() == Some(Representation::Object);
                let end = if is_traced { record.words_of(object) } else { 0 };
                let words = record.object_words().chain(record.fixed_words()..end);
                let own =
                    words.filter(|&word| replaced.binary_search(&object.get_word(word)).is_ok());
                slots.extend(own.map(|word| object.address_of(word) as *mut Object));
            }
        }
        for slot in slots {
            // SAFETY: the slot holds an object, and a symbol is never freed, so needs no barrier.
            unsafe {
                if replaced.binary_search(&(*slot).word()).is_ok() {
                    *slot = self.intern_constant(Symbol::unchecked(*slot)).object();
                }
            }
        }
        self.parts.guards.join(module, &ids);
    }

    /// Fills the module's tables of ids, and returns the program's id for each of its own.
    ///
    /// # Safety
    /// As for [`Self::relocate`].
    unsafe fn resolve_ids(&mut self, module: Module) -> Vec<u32> {
        let pairs = module.get(module::IDS) as *mut [usize; 2];
        // SAFETY: the table has this pair, which starts with a module record or zero.
        let resolve = |own: usize| unsafe {
            let [home, id] = &mut *pairs.add(own);
            *id += Module::at(*home).map_or(0, |home| home.get(module::FIRST_ID));
            *id as u32
        };
        let ids: Vec<_> = (0..module.get(module::ID_COUNT)).map(resolve).collect();
        let beyond = ids.iter().max().map_or(0, |&greatest| greatest as usize + 1);
        if module.get(module::LAST_OWN_ID) != 0 {
            let mut own_ids = vec![u32::MAX; beyond + 1].into_boxed_slice();
            (0..).zip(&ids).for_each(|(own, &id)| own_ids[id as usize] = own);
            // SAFETY: the module is this thread's, and the context keeps the table.
            unsafe {
                module.set(module::OWN_IDS, self.parts.own_ids.push_mut(own_ids).as_ptr() as usize);
                module.set(module::LAST_OWN_ID, beyond);
            }
        }
        ids
    }

    /// Interns the module's symbols, and returns the sorted words of those that the program had.
    fn intern_symbols(&mut self, module: Module) -> Vec<usize> {
        let later = if module == self.module { &[] } else { module.symbols() };
        // SAFETY: they were emitted as data.
        let replaced = later.iter().filter(|&&own| unsafe { self.intern_constant(own) } != own);
        let mut words = replaced.map(|own| own.object().word()).collect();
        sort_distinct(&mut words);
        words
    }
}
