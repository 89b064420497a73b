//! The guards behind which an open module calls methods directly.
//!
//! A guard is a variable that is true while every call that the module would send to one method
//! has just the applicable methods that it was compiled with.

use super::methods::{Generic, Method};
use crate::abi::{guarded, module};
use crate::classes::Classes;
use crate::model::{may_overlap, same_specialisers};
use crate::object::{Object, items, sort_distinct};
use crate::{context::Context, module::Module, views::View};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct Guards {
    /// The modules that have joined, and whose guards are still all false.
    waiting: Vec<Guarding>,
    armed: Vec<Guarding>,
}

struct Guarding {
    module: Module,
    /// The sorted ids of the classes that it knows.
    classes: Vec<u32>,
}

/// A row of a module's table, as [`guarded`] describes it.
#[repr(C)]
struct Guarded {
    generic: Object,
    methods: Object,
    variables: usize,
}

const _: () = assert!(size_of::<Guarded>() == guarded::WORDS as usize * size_of::<usize>());

impl Guarded {
    fn methods(&self) -> &[Method] {
        // SAFETY: the compiler made the vector.
        unsafe { Method::all_in(self.methods) }
    }

    /// Gives each guard of the methods that are `chosen` a value.
    fn set(&self, value: Object, mut chosen: impl FnMut(Method) -> bool) {
        // SAFETY: the table has a word for each method.
        let variables: &[Option<&AtomicUsize>] =
            unsafe { items(self.variables, self.methods().len()) };
        for (variable, &method) in variables.iter().zip(self.methods()) {
            // A boolean needs no barrier.
            if let Some(variable) = variable.filter(|it| it.load(Relaxed) != value.word())
                && chosen(method)
            {
                variable.store(value.word(), Relaxed);
            }
        }
    }
}

impl Guarding {
    fn rows(&self) -> &[Guarded] {
        // SAFETY: the record describes such a table.
        unsafe { items(self.module.get(module::GUARDED), self.module.get(module::GUARDED_COUNT)) }
    }

    /// Whether it matters to the guard of `method` that one for `types` has come or gone.
    fn is_affected(&self, classes: &Classes, method: Method, types: &[Object]) -> bool {
        may_overlap(classes, &self.classes, method.specialisers(), types)
    }
}

impl Guards {
    /// `classes` are the ids of those that the module knows.
    pub fn join(&mut self, module: Module, classes: &[u32]) {
        if module.get(module::GUARDED_COUNT) != 0 {
            let mut classes = classes.iter().map(|&id| id as usize).collect();
            sort_distinct(&mut classes);
            let classes = classes.into_iter().map(|id| id as u32).collect();
            self.waiting.push(Guarding { module, classes });
        }
    }

    /// Precedes the addition or removal of a method for `types`.
    pub(super) fn break_for(&self, classes: &Classes, generic: Generic, types: &[Object]) {
        for guarding in &self.armed {
            for row in guarding.rows().iter().filter(|row| row.generic == generic.object()) {
                row.set(Object::FALSE, |method| guarding.is_affected(classes, method, types));
            }
        }
    }
}

impl Context {
    /// Makes those guards of new modules true that the methods of the program allow.
    pub(crate) fn arm_guards(&mut self) {
        let (classes, guards) = (&*self.classes, &mut self.program().dispatcher.lock().guards);
        let lacks = |methods: &[Method], method: &Method| {
            !methods.iter().any(|other| {
                other.function() == method.function()
                    && same_specialisers(classes, other.specialisers(), method.specialisers())
            })
        };
        for guarding in guards.waiting.drain(..) {
            for row in guarding.rows() {
                // SAFETY: the row starts with a generic function.
                let actual = unsafe { Generic::unchecked(row.generic) }.methods();
                let added = actual.iter().filter(|it| lacks(row.methods(), it));
                let changed: Vec<_> =
                    added.chain(row.methods().iter().filter(|it| lacks(actual, it))).collect();
                row.set(Object::TRUE, |method| {
                    !changed
                        .iter()
                        .any(|it| guarding.is_affected(classes, method, it.specialisers()))
                });
            }
            guards.armed.push(guarding);
        }
    }
}
