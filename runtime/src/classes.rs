//! Class records, what follows from them, and classes made at run time.

use crate::abi::{Cause, REPEATED_SLOT, class_flags, class_record};
use crate::context::Context;
use crate::errors::{Fault, Outcome};
use crate::model::{self, Builtin, Layout, Representation, Types};
use crate::object::{NATIVE, Object, WORD, field_of, items, scatter};
use alloc::{borrow::Cow, boxed::Box, vec, vec::Vec};
use core::{cell::OnceCell, iter, mem::offset_of};

pub(crate) const NAME: usize = field_of(Builtin::Class, "name");
pub(crate) const FLAGS: usize = field_of(Builtin::Class, "flags");
const SUPERCLASSES: usize = field_of(Builtin::Class, "superclasses");
const SLOTS: usize = field_of(Builtin::Class, "slots");

const BITS: usize = usize::BITS as usize;
/// As many as a 32-bit header can tell apart.
pub(crate) const MAX_CLASSES: usize = 1 << 24;

/// See `abi::class_record`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Record {
    pub fixed_words: usize,
    pub repeated: usize,
    pub references: usize,
    pub class: Object,
    pub signature: Object,
}

const _: () = {
    assert!(offset_of!(Record, fixed_words) == class_record::FIXED_WORDS as usize * WORD);
    assert!(offset_of!(Record, repeated) == class_record::REPEATED as usize * WORD);
    assert!(offset_of!(Record, references) == class_record::REFERENCES as usize * WORD);
    assert!(offset_of!(Record, class) == class_record::CLASS as usize * WORD);
    assert!(offset_of!(Record, signature) == class_record::SIGNATURE as usize * WORD);
    assert!(size_of::<Record>() == class_record::WORDS as usize * WORD);
};

impl Record {
    /// A record without objects. A bitmap that needs more than a word is added to `bitmaps`.
    pub fn new(
        fixed: &[Representation],
        repeated: Option<Representation>,
        bitmaps: &mut Vec<Box<[usize]>>,
    ) -> Self {
        let layout = Layout::new(NATIVE, fixed.iter().copied(), repeated);
        let fixed_words = layout.fixed_words as usize;
        let mut bitmap = vec![0; fixed_words.div_ceil(BITS)].into_boxed_slice();
        for (&slot, &word) in iter::zip(fixed, &layout.slot_words) {
            let is_object = usize::from(slot == Representation::Object);
            bitmap[word as usize / BITS] |= is_object << (word as usize % BITS);
        }
        let references = match *bitmap {
            [only] => only,
            _ => bitmaps.push_mut(bitmap).as_ptr() as usize,
        };
        let repeated = repeated.map_or(0, |element| element as usize + 1);
        Self { fixed_words, repeated, references, class: Object(0), signature: Object(0) }
    }

    pub fn element(&self) -> Option<Representation> {
        Representation::ALL.get(self.repeated.wrapping_sub(1)).copied()
    }

    /// The indices of the fixed words that hold objects.
    pub fn object_words(&self) -> impl Iterator<Item = usize> {
        let bitmap = match self.fixed_words.div_ceil(BITS) {
            0 | 1 => core::slice::from_ref(&self.references),
            // SAFETY: such a record holds the address of a bitmap that lasts as long as it does.
            words => unsafe { items(self.references, words) },
        };
        (1..self.fixed_words).filter(|word| bitmap[word / BITS] >> (word % BITS) & 1 != 0)
    }

    /// The length of the repeated slot, which the class must have.
    pub fn length_of(&self, object: Object) -> usize {
        object.get(self.fixed_words - 1).untagged() as usize
    }

    #[inline]
    pub fn words_of(&self, object: Object) -> usize {
        match self.element() {
            None => self.fixed_words,
            Some(element) => {
                let length = self.length_of(object) as u64;
                self.fixed_words + Layout::element_words(NATIVE, element, length) as usize
            }
        }
    }
}

pub(crate) fn id_of(class: Object) -> u32 {
    class.first().untagged() as u32
}

pub(crate) fn is_type(object: Object) -> bool {
    object.builtin().and_then(Builtin::parent) == Some(Builtin::Type)
}

/// What follows from a class's superclasses.
pub(crate) struct Lineage {
    pub precedence: Vec<u32>,
    owners: Vec<u32>,
    /// An open hash table of the precedence list, at most half full.
    ancestors: Box<[Option<Ancestor>]>,
    /// The word of each slot of each owner, in order. For a repeated slot it is the length's.
    slot_words: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Ancestor {
    id: u32,
    /// Its part of `slot_words`.
    first_slot: u32,
    slot_count: u32,
}

impl Lineage {
    /// Where `id` is in `ancestors`, or would go.
    #[inline]
    fn position(&self, id: u32) -> usize {
        let mask = self.ancestors.len() - 1;
        let mut index = scatter(id.into()) & mask;
        while self.ancestors[index].is_some_and(|ancestor| ancestor.id != id) {
            index = (index + 1) & mask;
        }
        index
    }

    pub fn inherits(&self, ancestor: u32) -> bool {
        self.ancestors[self.position(ancestor)].is_some()
    }

    pub fn slot_word(&self, owner: u32, index: usize) -> Option<u32> {
        let owner = self.ancestors[self.position(owner)]?;
        (index < owner.slot_count as usize)
            .then(|| self.slot_words[owner.first_slot as usize + index])
    }
}

/// The slots of a class, inherited ones included.
struct Slots {
    fixed: Vec<Representation>,
    repeated: Option<Representation>,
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

    #[inline]
    pub fn lineage(&self, id: u32) -> &Lineage {
        match self.lineages[id as usize].get() {
            Some(lineage) => lineage,
            None => self.derive_with_ancestors(id),
        }
    }

    /// Does not recurse, since a hierarchy may be deep and the stack nearly exhausted.
    #[cold]
    fn derive_with_ancestors(&self, id: u32) -> &Lineage {
        let mut pending = vec![id];
        while let Some(&class) = pending.last() {
            let direct = self.direct_superclasses(class);
            match direct.iter().find(|&&parent| self.lineages[parent as usize].get().is_none()) {
                Some(&parent) => pending.push(parent),
                None => {
                    let derived = self.derive(class, &direct, self.slot_codes(class));
                    let (lineage, _) = derived.expect("the verifier checks a module's classes");
                    _ = self.lineages[class as usize].set(lineage);
                    pending.pop();
                }
            }
        }
        self.lineage(id)
    }

    fn direct_superclasses(&self, id: u32) -> Vec<u32> {
        let Some(class) = self.object(id).present() else {
            let parent =
                Builtin::ALL.get(id as usize).map_or(Some(Builtin::Object), |b| b.parent());
            return parent.map(Builtin::id).into_iter().collect();
        };
        if id_of(class) != id {
            return vec![id_of(class)];
        }
        class.get(SUPERCLASSES).elements().iter().map(|&parent| id_of(parent)).collect()
    }

    fn slot_codes(&self, id: u32) -> &[u8] {
        let class = self.object(id).present().filter(|&class| id_of(class) == id);
        class.and_then(|class| class.get(SLOTS).present()).map_or(&[], Object::bytes)
    }

    /// `None` if the superclasses conflict, a code is unknown, or two slots are repeated.
    fn derive(&self, id: u32, direct: &[u32], codes: &[u8]) -> Option<(Box<Lineage>, Slots)> {
        let precedence = model::linearise(id, direct, |parent| self.precedence(parent))?;
        let own = (!codes.is_empty()).then_some(id);
        let owners = model::slot_owners(own, direct, |parent| &self.lineage(parent).owners);
        let codes_of = |owner| if owner == id { codes } else { self.slot_codes(owner) };
        let all_codes = || owners.iter().flat_map(|&owner| codes_of(owner));

        let mut slots = Slots { fixed: Vec::new(), repeated: None };
        for &code in all_codes() {
            let representation = *Representation::ALL.get(usize::from(code & !REPEATED_SLOT))?;
            if code & REPEATED_SLOT == 0 {
                slots.fixed.push(representation);
            } else if slots.repeated.replace(representation).is_some() {
                return None;
            }
        }
        let layout = Layout::new(NATIVE, slots.fixed.iter().copied(), slots.repeated);
        let mut fixed_words = layout.slot_words.into_iter();
        let word_of = |code: &u8| match code & REPEATED_SLOT {
            0 => fixed_words.next(),
            _ => Some(layout.fixed_words - 1),
        };
        let mut lineage = Box::new(Lineage {
            ancestors: vec![None; (2 * precedence.len()).next_power_of_two()].into(),
            slot_words: all_codes().map(word_of).collect::<Option<_>>()?,
            precedence: Vec::new(),
            owners: Vec::new(),
        });
        let mut enter = |id, first_slot, slot_count| {
            let position = lineage.position(id);
            lineage.ancestors[position] = Some(Ancestor { id, first_slot, slot_count });
            first_slot + slot_count
        };
        for &ancestor in &precedence {
            enter(ancestor, 0, 0);
        }
        owners.iter().fold(0, |first, &owner| enter(owner, first, codes_of(owner).len() as u32));
        (lineage.precedence, lineage.owners) = (precedence, owners);
        Some((lineage, slots))
    }

    /// Whether `id` or an ancestor is built in, other than the root of the hierarchy.
    pub fn is_special(&self, id: u32) -> bool {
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
            if parent.get(FLAGS).untagged() as i64 & class_flags::SEALED != 0 {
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
