//! The table of classes, and classes made at run time.

mod lineage;
mod record;

pub(crate) use record::Record;

use crate::abi::{Cause, class_flags};
use crate::context::Context;
use crate::errors::{Fault, Outcome};
use crate::model::{Builtin, Types};
use crate::object::Object;
use crate::views::{Class, Text, Vector, View};
use alloc::{borrow::Cow, boxed::Box, vec::Vec};
use core::iter;
use lineage::Lazy;

/// As many as a 32-bit header can tell apart.
pub(crate) const MAX_CLASSES: usize = 1 << 24;

pub(crate) fn is_type(object: Object) -> bool {
    object.builtin().and_then(Builtin::parent) == Some(Builtin::Type)
}

pub(crate) struct Classes {
    /// The module's own, until a class is made.
    records: Cow<'static, [Record]>,
    lineages: Vec<Lazy>,
    bitmaps: Vec<Box<[usize]>>,
}

impl Classes {
    /// # Safety
    /// They describe the objects of the context that gets them.
    pub unsafe fn new(records: &'static [Record]) -> Self {
        let lineages = iter::repeat_with(Lazy::default).take(records.len()).collect();
        Self { records: Cow::Borrowed(records), lineages, bitmaps: Vec::new() }
    }

    /// Adds the classes of an open module.
    ///
    /// # Safety
    /// Its objects get the ids that its classes have here.
    pub unsafe fn append(&mut self, records: &[Record]) {
        self.records.to_mut().extend_from_slice(records);
        self.lineages.resize_with(self.records.len(), Lazy::default);
    }

    /// # Safety
    /// The record describes the objects with this id, of which there are none so far.
    #[cfg(not(milkwood_standalone))]
    pub unsafe fn describe(&mut self, id: u32, record: Record) {
        self.records.to_mut()[id as usize] = record;
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub fn record(&self, id: u32) -> &Record {
        &self.records[id as usize]
    }

    /// The class object that programs see for `id`, or `#f` if there is none.
    pub fn object(&self, id: u32) -> Object {
        self.class(id).map_or(Object::FALSE, Class::object)
    }

    pub fn class(&self, id: u32) -> Option<Class> {
        self.records.get(id as usize)?.class()
    }

    /// Whether `id` or an ancestor is built in, other than the root of the hierarchy.
    fn is_special(&self, id: u32) -> bool {
        let is_special =
            |&id: &u32| (id as usize) < Builtin::ALL.len() && id != Builtin::Object.id();
        self.precedence(id).iter().any(is_special)
    }
}

impl Context {
    /// # Safety
    /// It is [alone](Self::alone).
    pub unsafe fn make_class(
        &mut self,
        name: Object,
        superclasses: Object,
        slots: Object,
    ) -> Outcome {
        self.expect::<Text>(name)?;
        let codes = self.expect::<Text>(slots)?.bytes();
        let mut parents = self.expect::<Vector>(superclasses)?.to_vec();
        if parents.is_empty() {
            parents.push(self.classes.object(Builtin::Object.id()));
        }
        let invalid = Fault::of(Cause::InvalidClass, superclasses);
        let mut direct = Vec::new();
        for &parent in &parents {
            let class = self.expect::<Class>(parent)?;
            direct.push(class.id());
            if class.has(class_flags::SEALED) {
                return Err(Fault::of(Cause::Sealed, parent));
            }
        }
        let id = self.classes.records.len();
        if id == MAX_CLASSES || direct.iter().any(|&parent| self.classes.is_special(parent)) {
            return Err(invalid);
        }
        let (lineage, slots) = self.classes.derive(id as u32, &direct, codes).ok_or(invalid)?;

        // The copies keep later stores into the arguments from changing the class.
        let (parents, codes) = (self.vector(&parents)?, self.string(codes)?);
        let fields = [Object::count(id), name, parents, codes, Object::integer(0)];
        // SAFETY: those are the fields of a class.
        let class =
            unsafe { Class::unchecked(self.record(Builtin::Class, &fields.map(Object::word))?) };
        self.heap().keep_for_ever(class.object());
        // SAFETY: as the caller promises. The program keeps the class, the bitmap and the record alike.
        unsafe {
            let classes = self.classes.get_mut();
            let record = Record::new(class, &slots.fixed, slots.repeated, &mut classes.bitmaps);
            classes.records.to_mut().push(record);
            classes.lineages.push_mut(Lazy::default()).set(lineage);
            self.announce_tables(usize::MAX);
        }
        Ok(class.object())
    }

    pub fn precedence(&mut self, class: Object) -> Outcome {
        let ids = self.classes.precedence(self.expect::<Class>(class)?.id());
        let classes: Vec<_> = ids.iter().map(|&id| self.classes.object(id)).collect();
        self.vector(&classes)
    }
}
