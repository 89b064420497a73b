//! Open modules, which join the context of their program's first module.

use crate::abi::module;
use crate::classes::Record;
use crate::context::{Context, Module};
use crate::model::{Builtin, Representation, field};
use crate::object::{NATIVE, Object, items};
use crate::{Failure, classes::MAX_CLASSES, errors::Site};
use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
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
}

impl Module {
    fn imports<'a>(self) -> &'a [Self] {
        // SAFETY: the record gives the table's address and length.
        unsafe { items(self.get(module::IMPORTS), self.get(module::IMPORT_COUNT)) }
    }

    /// The module that has the built-in classes of its program.
    pub fn first(self) -> Self {
        self.imports().first().copied().unwrap_or(self)
    }

    fn has_joined(self) -> bool {
        !self.owner().load(Ordering::Acquire).is_null()
    }

    fn class_records<'a>(self) -> &'a [Record] {
        // SAFETY: as in `imports`.
        unsafe { items(self.get(module::CLASSES), self.get(module::CLASS_COUNT)) }
    }

    /// This module and its imports, as far as they have yet to join, each after its imports.
    fn newcomers(self) -> Vec<Self> {
        let (mut order, mut seen) = (Vec::new(), BTreeSet::from([self.0]));
        let mut path = vec![(self, self.imports().iter())];
        while let Some((module, imports)) = path.last_mut() {
            match imports.find(|import| !import.has_joined() && seen.insert(import.0)) {
                Some(&import) => path.push((import, import.imports().iter())),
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
    pub fn begin_with_own_module(&mut self) {
        if self.module.get(module::ID_COUNT) != 0 {
            self.relocate(self.module);
        }
        self.queue_start(self.module);
    }

    /// Takes in an open module and its imports.
    pub fn join(&mut self, module: Module) -> Result<(), Failure> {
        let newcomers = module.newcomers();
        let is_stranger = |module: &Module| module.first().0 != self.module.0;
        if newcomers.iter().flat_map(|it| it.imports().iter().chain([it])).any(is_stranger) {
            return Err(Failure::plain("the program's parts do not have the same first part"));
        }
        let added: usize = newcomers.iter().map(|it| it.class_records().len()).sum();
        if self.classes.records().len() + added > MAX_CLASSES {
            return Err(Failure::plain("the program has too many classes"));
        }
        // Two parts may import each other, so all need their ids before any is relocated.
        for module in &newcomers {
            module.set(module::FIRST_ID, self.classes.records().len());
            self.classes.append(module.class_records());
        }
        self.class_records = self.classes.records().as_ptr() as usize;
        for &module in &newcomers {
            self.relocate(module);
            self.queue_start(module);
            module.owner().store(self, Ordering::Release);
        }
        self.parts.later.extend(newcomers);
        Ok(())
    }

    fn queue_start(&mut self, module: Module) {
        let functions = [module::EXTEND, module::INITIALISE].map(|index| Object(module.get(index)));
        for (queue, function) in self.parts.pending.iter_mut().zip(functions) {
            queue.extend((function.0 != 0).then_some(function));
        }
    }

    /// The next function that starts a module, or `#f`.
    pub fn next_to_start(&mut self) -> Object {
        self.parts.pending.iter_mut().find_map(VecDeque::pop_front).unwrap_or(Object::FALSE)
    }

    /// Where an error that `module` signals is. Open modules number their places together, since a
    /// callee reports the place of its call.
    pub fn site(&self, module: Module, place: usize) -> Site {
        let first_place = |module: &Module| module.get(module::FIRST_PLACE);
        let mut later = self.parts.later.iter().rev();
        let module = later.find(|it| first_place(it) < place).copied().unwrap_or(module.first());
        Site { module, place: place - first_place(&module) }
    }

    /// Puts the program's class ids and symbols in place of the module's own, and numbers its places.
    fn relocate(&mut self, module: Module) {
        module.set(module::FIRST_PLACE, self.parts.places);
        self.parts.places += module.get(module::PLACE_COUNT);
        let ids = self.resolve_ids(module);
        let symbols = self.share_symbols(module);
        let share = |holder: Object, word: usize| {
            if let Some(&symbol) = symbols.get(&holder.get(word)) {
                holder.put(word, symbol);
            }
        };
        // SAFETY: the record gives the table's address and length.
        let objects: &[Object] =
            unsafe { items(module.get(module::OBJECTS), module.get(module::OBJECT_COUNT)) };
        for &object in objects {
            let (id, flags) = (ids[object.header_class() as usize], object.get(0).0 as u8);
            object.put(0, Object(NATIVE.header(id, flags) as usize));
            if id == Builtin::Class.id() {
                let own = object.first().untagged() as usize;
                object.put(field::FIRST as usize, Object::count(ids[own] as usize));
            }
            let record = self.classes.record(id);
            record.object_words().for_each(|word| share(object, word));
            if record.element() == Some(Representation::Object) {
                (record.fixed_words..record.words_of(object)).for_each(|word| share(object, word));
            }
        }
        module.variables().iter().for_each(|&variable| share(Object(variable as usize), 0));
    }

    /// Fills the module's tables of ids, and returns the program's id for each of its own.
    fn resolve_ids(&mut self, module: Module) -> Vec<u32> {
        let table = Object(module.get(module::IDS));
        let resolve = |own: usize| {
            let (home, position) = (Module(table.get(2 * own).0 as _), table.get(2 * own + 1).0);
            let id = if home.0.is_null() { 0 } else { home.get(module::FIRST_ID) } + position;
            table.put(2 * own + 1, Object(id));
            id as u32
        };
        let ids: Vec<_> = (0..module.get(module::ID_COUNT)).map(resolve).collect();
        let beyond = ids.iter().max().map_or(0, |&greatest| greatest as usize + 1);
        if module.get(module::LAST_OWN_ID) != 0 {
            let mut own_ids = vec![u32::MAX; beyond + 1].into_boxed_slice();
            (0..).zip(&ids).for_each(|(own, &id)| own_ids[id as usize] = own);
            module.set(module::OWN_IDS, self.parts.own_ids.push_mut(own_ids).as_ptr() as usize);
            module.set(module::LAST_OWN_ID, beyond);
        }
        ids
    }

    /// Interns the module's symbols, and returns those that the program had already, with its own.
    fn share_symbols(&mut self, module: Module) -> BTreeMap<Object, Object> {
        let later = if module.0 == self.module.0 { &[] } else { module.symbols() };
        let pairs = later.iter().map(|&own| (own, self.intern_constant(own)));
        pairs.filter(|(own, shared)| own != shared).collect()
    }
}
