//! The table of classes, and classes made at run time.

mod lineage;
mod record;

pub(crate) use record::Record;

use crate::abi::{Cause, class_flags};
use crate::context::Context;
use crate::errors::{Fault, Outcome};
use crate::model::{Builtin, Types};
use crate::object::{Object, field_of};
use alloc::{borrow::Cow, boxed::Box, vec::Vec};
use core::{cell::OnceCell, iter};
use lineage::Lineage;

pub(crate) const NAME: usize = field_of(Builtin::Class, "name");
const FLAGS: usize = field_of(Builtin::Class, "flags");
const SUPERCLASSES: usize = field_of(Builtin::Class, "superclasses");
const SLOTS: usize = field_of(Builtin::Class, "slots");

/// As many as a 32-bit header can tell apart.
pub(crate) const MAX_CLASSES: usize = 1 << 24;

pub(crate) fn id_of(class: Object) -> u32 {
    class.first().untagged() as u32
}

/// Whether a class object has one of `abi::class_flags`.
pub(crate) fn has_flag(class: Object, flag: i64) -> bool {
    class.get(FLAGS).untagged() as i64 & flag != 0
}

pub(crate) fn is_type(object: Object) -> bool {
    object.builtin().and_then(Builtin::parent) == Some(Builtin::Type)
}

pub(crate) struct Classes {
    /// The module's own, until a class is made.
    records: Cow<'static, [Record]>,
    lineages: Vec<OnceCell<Box<Lineage>>>,
    bitmaps: Vec<Box<[usize]>>,
}

impl Classes {
    pub fn new(records: &'static [Record]) -> Self {
        let lineages = iter::repeat_with(OnceCell::new).take(records.len()).collect();
        Self { records: Cow::Borrowed(records), lineages, bitmaps: Vec::new() }
    }

    /// Adds the classes of an open module.
    pub fn append(&mut self, records: &[Record]) {
        self.records.to_mut().extend_from_slice(records);
        self.lineages.resize_with(self.records.len(), OnceCell::new);
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub fn record(&self, id: u32) -> &Record {
        &self.records[id as usize]
    }

    /// The class object that programs see for `id`, or `#f` if there is none.
    pub fn object(&self, id: u32) -> Object {
        let class = self.records.get(id as usize).map(|record| record.class);
        class.filter(|class| class.0 != 0).unwrap_or(Object::FALSE)
    }

    /// Whether `id` or an ancestor is built in, other than the root of the hierarchy.
    fn is_special(&self, id: u32) -> bool {
        let is_special =
            |&id: &u32| (id as usize) < Builtin::ALL.len() && id != Builtin::Object.id();
        self.precedence(id).iter().any(is_special)
    }
}

impl Context {
    pub fn make_class(&mut self, name: Object, superclasses: Object, slots: Object) -> Outcome {
        self.expect(name, Builtin::String)?;
        let codes = self.expect(slots, Builtin::String)?.bytes();
        let root = [self.classes.object(Builtin::Object.id())];
        let parents = match self.expect(superclasses, Builtin::Vector)?.elements() {
            [] => &root,
            parents => parents,
        };
        let invalid = Fault::of(Cause::InvalidClass, superclasses);
        let mut direct = Vec::new();
        for &parent in parents {
            direct.push(id_of(self.expect(parent, Builtin::Class)?));
            if has_flag(parent, class_flags::SEALED) {
                return Err(Fault::of(Cause::Sealed, parent));
            }
        }
        let id = self.classes.records.len();
        if id == MAX_CLASSES || direct.iter().any(|&parent| self.classes.is_special(parent)) {
            return Err(invalid);
        }
        let (lineage, slots) = self.classes.derive(id as u32, &direct, codes).ok_or(invalid)?;

        // The copies keep later stores into the arguments from changing the class.
        let (parents, codes) = (self.vector(parents)?, self.string(codes)?);
        let fields = [Object::count(id), name, parents, codes, Object::integer(0)];
        let class = self.record(Builtin::Class, &fields)?;
        self.heap.keep_for_ever(class);
        let record = Record::new(&slots.fixed, slots.repeated, &mut self.classes.bitmaps);
        self.classes.records.to_mut().push(Record { class, ..record });
        self.classes.lineages.push(lineage.into());
        self.class_records = self.classes.records.as_ptr() as usize;
        Ok(class)
    }

    pub fn precedence(&mut self, class: Object) -> Outcome {
        let ids = self.classes.precedence(id_of(self.expect(class, Builtin::Class)?));
        let classes: Vec<_> = ids.iter().map(|&id| self.classes.object(id)).collect();
        self.vector(&classes)
    }
}
