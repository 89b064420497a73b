//! What optimised code takes for granted, and who breaks it.
//!
//! A unit registers before it is compiled, so a change meanwhile keeps it from being installed.
//! Whoever changes something says so first. What the running program keeps changing is no longer
//! assumed, but a user at the prompt may redefine as often as they like.

use super::{Engine, State, callbacks, profile, unit::Unit};
use crate::{
    ClassId, Constant, FuncId, GenericId, Type, VarId, WordSize,
    ir::{Inst, display_name},
    lower::resident::Datum,
    optimise::Writer,
};
use milkwood_runtime::{Resident, model::word};
use rustc_hash::FxHashMap;
use std::{cell::Cell, rc::Rc};

/// Running code may break an assumption this often, or write a variable so often, before it is
/// no longer made.
const MOST_CHANGES: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Assumption {
    /// It keeps its value.
    Variable(VarId),
    /// It keeps its methods.
    Methods(GenericId),
}

#[derive(Default)]
pub(super) struct Assumptions(FxHashMap<Assumption, Rc<Watch>>);

/// Code that writes a variable has the address of its watch.
pub(super) struct Watch {
    pub engine: *const Engine,
    pub subject: Assumption,
    changes: Cell<u32>,
    /// The numbers of the units that rely on it. Some may be gone.
    dependents: Cell<Vec<u32>>,
}

/// What a variable holds.
pub(super) enum Value {
    Immediate(Constant),
    Static(Datum),
    Instance(ClassId),
}

impl Watch {
    pub fn is_given_up(&self) -> bool {
        self.changes.get() > MOST_CHANGES
    }
}

impl State {
    fn watch(&mut self, subject: Assumption) -> &Rc<Watch> {
        let (engine, (changes, dependents)) = (self.engine, Default::default());
        let new = || Rc::new(Watch { engine, subject, changes, dependents });
        self.assumptions.0.entry(subject).or_insert_with(new)
    }

    pub(super) fn rely_on(&mut self, assumption: Assumption, unit: u32) {
        let mut dependents = self.watch(assumption).dependents.take();
        if dependents.len() == dependents.capacity() {
            dependents.retain(|&unit| self.code.is_valid(unit));
        }
        dependents.extend(Some(unit).filter(|it| dependents.last() != Some(it)));
        self.watch(assumption).dependents.set(dependents);
    }

    /// Invalidates the code that relies on it.
    pub(super) fn break_assumption(&mut self, assumption: Assumption) {
        let Some(watch) = self.assumptions.0.get(&assumption).cloned() else { return };
        let mut dependents = watch.dependents.take();
        dependents.retain(|&unit| self.code.is_valid(unit));
        if dependents.is_empty() {
            return;
        }
        watch.changes.update(|changes| changes + u32::from(self.runtime.is_running()));
        let module = &self.program.module;
        let reason = match assumption {
            Assumption::Variable(it) => {
                format!("`{}` has changed", display_name(&module.variables[it].name))
            }
            Assumption::Methods(it) => {
                format!("the methods of `{}` have changed", display_name(&module.generics[it].name))
            }
        };
        dependents.into_iter().for_each(|unit| self.invalidate(unit, &reason));
    }

    /// Code is about to write the variable of this watch.
    pub(super) fn note_write(&mut self, watch: &Watch) {
        let before = watch.changes.get();
        self.break_assumption(watch.subject);
        watch.changes.set(before + 1);
    }

    /// Code is about to add a method to this object, or remove one.
    pub(super) fn note_change_of_methods(&mut self, object: usize) {
        if let Some(Datum::Generic(generic)) = self.statics.object_at(object) {
            self.break_assumption(Assumption::Methods(generic));
        }
    }

    /// Has code say so before `inst` changes what others may assume.
    pub(super) fn announce(&mut self, unit: &mut Unit, writer: &mut Writer, inst: &Inst) {
        if let Some(own) = inst.op.written_variable() {
            let variable = unit.variable_origins[own].expect("it is the session's");
            if !self.is_mutable(variable) {
                let watch = unit.address(Rc::as_ptr(self.watch(Assumption::Variable(variable))));
                writer.effect(unit.observer(callbacks::write(), 1, 0), &[watch]);
            }
        } else if profile::changes_methods(&unit.module, inst) {
            let engine = unit.address(self.engine);
            writer.effect(
                unit.observer(callbacks::change_methods(), 1, 1),
                &[engine, inst.operands[0]],
            );
        } else if !self.is_threaded && profile::starts_thread(&unit.module, inst.op) {
            let engine = unit.address(self.engine);
            writer.effect(unit.observer(callbacks::start_thread(), 1, 0), &[engine]);
        }
    }

    /// Whether nothing will be assumed of it again, so that code may write it without a word.
    pub(super) fn is_mutable(&self, variable: VarId) -> bool {
        let data = &self.program.module.variables[variable];
        data.ty != Type::Object
            || data.is_per_thread
            || self.is_given_up(Assumption::Variable(variable))
    }

    pub(super) fn is_given_up(&self, assumption: Assumption) -> bool {
        self.assumptions.0.get(&assumption).is_some_and(|watch| watch.is_given_up())
    }

    pub(super) fn make_mutable(&mut self, variable: VarId) {
        self.break_assumption(Assumption::Variable(variable));
        self.watch(Assumption::Variable(variable)).changes.set(MOST_CHANGES + 1);
    }

    pub(super) fn stable_value(&self, variable: VarId) -> Option<Value> {
        let address = self
            .statics
            .address(Datum::Variable(variable))
            .filter(|_| !self.is_mutable(variable))?;
        // SAFETY: the variable holds an object, and is a root.
        let (object, class) = unsafe {
            let object = (address as *const usize).read();
            (object, Resident::class_of(object))
        };
        let bits = object as u64;
        Some(match Constant::from_bits(bits, Type::Object, WordSize::NATIVE) {
            _ if bits == word::UNBOUND => return None,
            Some(constant) => Value::Immediate(constant),
            None if bits & WordSize::NATIVE.pointer_mask() == word::DOUBLE_TAG => {
                Value::Immediate(Constant::Double(word::untag_double(bits)))
            }
            None => match self.statics.object_at(object) {
                Some(datum) if !matches!(datum, Datum::Cause(_)) => Value::Static(datum),
                _ => Value::Instance(self.statics.class_with_id(class)?),
            },
        })
    }

    /// The methods that a generic function has just now, if they are all functions of the session.
    pub(super) fn stable_methods(&mut self, generic: GenericId) -> Option<Vec<FuncId>> {
        let address = self.statics.address(Datum::Generic(generic));
        let address = address.filter(|_| !self.is_given_up(Assumption::Methods(generic)))?;
        // SAFETY: it is static.
        let methods = unsafe { self.runtime.methods(address) }?;
        let function = |method| match self.statics.object_at(method)? {
            Datum::Function(function) => Some(function),
            _ => None,
        };
        methods.into_iter().map(function).collect()
    }
}
