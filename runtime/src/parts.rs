//! Open modules, which join the program of their first module.

use crate::abi::{MAX_THREAD_VARIABLES, module};
use crate::context::Context;
use crate::model::{Builtin, Representation, field};
use crate::module::{Module, ThreadVariable};
use crate::object::{NATIVE, Object, sort_distinct};
use crate::program::{Program, Sharing};
use crate::views::{Symbol, View};
use crate::{Failure, classes::MAX_CLASSES, errors::Site};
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
    /// Those of all modules, in the order of their words in a context.
    pub thread_variables: Vec<ThreadVariable>,
}

impl Module {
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

impl Program {
    /// Takes in the module that it was made for, whose entry by this thread is to start it.
    ///
    /// # Safety
    /// No other thread has the program or the module yet.
    pub unsafe fn begin_with_own_module(&self, thread: usize) {
        // SAFETY: as the caller promises.
        unsafe {
            if self.module.get(module::ID_COUNT) != 0 {
                self.relocate(self.module);
            }
            if self.sharing != Sharing::Plain {
                self.add_thread_variables(self.module.thread_variables());
                self.startup.queue(self.module);
                self.startup.assign(self.module, thread);
            }
        }
    }

    /// # Safety
    /// All other threads are stopped, and there is room for these, which no code has used.
    pub unsafe fn add_thread_variables(&self, variables: &[ThreadVariable]) {
        // SAFETY: as the caller promises.
        unsafe {
            let all = &mut (*self.parts.get()).thread_variables;
            (all.len()..).zip(variables).for_each(|(index, variable)| variable.set_index(index));
            all.extend_from_slice(variables);
        }
    }
}

impl Context {
    /// Takes in an open module and its imports, unless another thread is first.
    ///
    /// # Safety
    /// As for [`Self::alone`]. The thread is about to enter the module.
    pub unsafe fn join(&mut self, module: Module) -> Result<(), Failure> {
        let (startup, thread) = (&self.program().startup, self.token.number);
        loop {
            // SAFETY: as the caller promises.
            unsafe {
                let join = |context: &mut Self| match module.has_joined() {
                    true => Some(Ok(())),
                    false => (!startup.is_run_by_another(thread)).then(|| context.take_in(module)),
                };
                match self.alone(join) {
                    Some(outcome) => return outcome,
                    None => self.away(|| startup.wait()),
                }
            }
        }
    }

    /// # Safety
    /// It is alone, and the module has not joined.
    unsafe fn take_in(&mut self, module: Module) -> Result<(), Failure> {
        let (program, newcomers) = (self.program(), module.newcomers());
        let is_stranger = |module: &Module| module.first() != self.module;
        let total = |count: fn(&Module) -> usize| newcomers.iter().map(count).sum::<usize>();
        let known_variables = self.parts.thread_variables.len();
        if newcomers.iter().flat_map(|it| it.imports().iter().chain([it])).any(is_stranger) {
            return Err(Failure::plain("the program's parts do not have the same first part"));
        } else if self.home().is_threaded
            && newcomers.iter().any(|it| it.get(module::IS_THREADED) == 0)
        {
            return Err(Failure::plain(
                "the first part is compiled with `--shared-heap`, and another is not",
            ));
        } else if self.classes.records().len() + total(|it| it.class_records().len()) > MAX_CLASSES
        {
            return Err(Failure::plain("the program has too many classes"));
        } else if known_variables + total(|it| it.thread_variables().len()) > MAX_THREAD_VARIABLES {
            return Err(Failure::plain("the program has too many thread variables"));
        }
        // SAFETY: no other thread runs or has the modules. Relocation gives their classes these ids.
        unsafe {
            // Two parts may import each other, so all need their ids before any is relocated.
            for module in &newcomers {
                module.set(module::FIRST_ID, self.classes.records().len());
                self.classes.get_mut().append(module.class_records());
            }
            for &module in &newcomers {
                program.relocate(module);
                program.add_thread_variables(module.thread_variables());
                program.startup.queue(module);
            }
            program.startup.assign(module, self.token.number);
            self.announce_tables(known_variables);
            let owner = core::ptr::from_ref(program).cast_mut();
            newcomers.iter().for_each(|it| it.owner().store(owner, Ordering::Release));
            self.parts.get_mut().later.extend(newcomers);
        }
        Ok(())
    }

    /// Tells every context of new classes, and of the thread variables from `first_variable` on.
    ///
    /// # Safety
    /// It is alone.
    pub unsafe fn announce_tables(&mut self, first_variable: usize) {
        // SAFETY: as the caller promises.
        for context in unsafe { self.others() }.map(|it| it.0).chain([self]) {
            context.class_records = context.classes.records().as_ptr() as usize;
            context.initialise_thread_variables(first_variable);
        }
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
}

impl Program {
    /// Puts the program's class ids and symbols in place of the module's own, and numbers its places.
    ///
    /// # Safety
    /// No other thread runs. The module never has, and it and its imports have their first ids.
    unsafe fn relocate(&self, module: Module) {
        // SAFETY: as the caller promises.
        let (parts, classes) = unsafe { (&mut *self.parts.get(), &*self.classes.get()) };
        // SAFETY: the module is this thread's.
        let ids = unsafe {
            module.set(module::FIRST_PLACE, parts.places);
            parts.resolve_ids(module)
        };
        parts.places += module.get(module::PLACE_COUNT);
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
                let record = classes.record(id);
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
        self.dispatcher.lock().guards.join(module, &ids);
    }

    /// Interns the module's symbols, and returns the sorted words of those that the program had.
    fn intern_symbols(&self, module: Module) -> Vec<usize> {
        let later = if module == self.module { &[] } else { module.symbols() };
        // SAFETY: they were emitted as data.
        let replaced = later.iter().filter(|&&own| unsafe { self.intern_constant(own) } != own);
        let mut words = replaced.map(|own| own.object().word()).collect();
        sort_distinct(&mut words);
        words
    }
}

impl Parts {
    /// Fills the module's tables of ids, and returns the program's id for each of its own.
    ///
    /// # Safety
    /// As for [`Program::relocate`].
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
            // SAFETY: the module is this thread's, and the program keeps the table.
            unsafe {
                module.set(module::OWN_IDS, self.own_ids.push_mut(own_ids).as_ptr() as usize);
                module.set(module::LAST_OWN_ID, beyond);
            }
        }
        ids
    }
}
