//! Reading and writing slots and elements, with the write barrier.

use super::class_sets::{Subject, Wanted};
use crate::{
    Representation, SlotId,
    ir::Hints,
    low::{Call, Effects, Symbol},
    lower::{
        Unit,
        code::{
            Code, Odds,
            fragments::Fragment,
            memory::{Address, Region},
            routines::Routine,
        },
    },
};
use milkwood_primitives::emitter::{Scalar, Service, Val};
use milkwood_runtime::model::{
    Layout,
    word::{TAG_BITS, WATCHED},
};

/// Where the classes that are known when compiling keep a slot.
#[derive(Clone, Copy)]
pub(in crate::lower) enum Position {
    Fixed(u32),
    /// In the word that a table of 32-bit numbers gives for the class id, less the second field.
    Listed(Symbol, u32),
}

impl<'c> Unit<'c> {
    fn common_word(&self, slot: SlotId, ids: &[u32]) -> Option<u32> {
        let classes = self.classes;
        let mut words = ids
            .iter()
            .filter_map(|&id| classes.shape(classes.with_id(id)).words.get(&slot).copied());
        let first = words.next()?;
        words.all(|word| word == first).then_some(first)
    }

    fn position(&mut self, slot: SlotId) -> Position {
        if let Some(&known) = self.tables.slot_positions.get(&slot) {
            return known;
        }
        let owner = self.module.slots[slot].owner;
        let ids = &self.classes.family(owner).members;
        let position = match (self.common_word(slot, ids), ids.first(), ids.last()) {
            (None, Some(&first), Some(&last)) => {
                let mut words = vec![0; (last - first + 1) as usize];
                for &id in ids.iter() {
                    let shape = self.classes.shape(self.classes.with_id(id));
                    words[(id - first) as usize] = shape.words[&slot];
                }
                Position::Listed(self.number_table("slot-words", &words), first)
            }
            (word, ..) => Position::Fixed(word.unwrap_or(self.classes.shape(owner).words[&slot])),
        };
        self.tables.slot_positions.insert(slot, position);
        position
    }
}

impl<'c> Code<'_, 'c> {
    /// The word of a fixed slot, or of the length of a repeated one.
    fn slot_word(&mut self, object: Val, slot: SlotId, subject: Subject) -> Val {
        let known = self.unit.subject_ids(subject);
        if let Some(word) = known.as_ref().and_then(|ids| self.unit.common_word(slot, ids)) {
            return self.word(word);
        }
        let position = self.unit.position(slot);
        let listed = |code: &mut Self| match position {
            Position::Fixed(word) => code.word(word),
            Position::Listed(table, first) => {
                let pointer = code.pointer_to(table);
                let id = code.header_class_id(object);
                let id = code.own_id(id);
                let index = code.subtract(id, first);
                let from = code.element(
                    Address { pointer, region: Region::Frozen },
                    Scalar::Int(32),
                    index,
                );
                let word = code.read(Scalar::Int(32), from);
                code.to_word(word)
            }
        };
        let owner = self.unit.module.slots[slot].owner;
        if known.is_some() || !self.unit.classes.family(owner).is_open {
            return listed(self);
        }
        let id = self.header_class_id(object);
        let is_known = match self.unit.module.is_resident() {
            true => {
                let plan = self.unit.plan(Wanted::Class(owner), None);
                self.is_among(id, &plan)
            }
            false => {
                let own = self.own_id(id);
                self.is_known_class(own)
            }
        };
        self.either(is_known, Odds::Usually, listed, |code| {
            let slots = &code.unit.module.classes[owner].slots;
            let index = slots.iter().position(|&other| other == slot).unwrap_or(slots.len());
            let owner = code.unit.classes.id(owner);
            let arguments = [id, code.shared_id(owner), code.word(index as u64)];
            code.service(Service::SlotWord, &arguments)
        })
    }

    /// The address of a fixed slot, or with `index` of an element.
    pub fn slot_address(
        &mut self,
        object: Val,
        slot: SlotId,
        index: Option<Val>,
        subject: Subject,
    ) -> Address {
        let word = self.slot_word(object, slot, subject);
        let Some(index) = index else { return self.field_at(object, word, Region::Slot(slot)) };
        let first = self.add(word, 1);
        let start = self.field_at(object, first, Region::Slot(slot));
        self.element(
            start,
            self.unit.stored_type(self.unit.module.slots[slot].representation),
            index,
        )
    }

    pub fn load_slot(&mut self, slot: SlotId, from: Address) -> Val {
        let representation = self.unit.module.slots[slot].representation;
        let stored = self.read(self.unit.stored_type(representation), from);
        self.widen(stored, representation)
    }

    pub fn store_slot(&mut self, object: Val, slot: SlotId, to: Address, value: Val, hints: Hints) {
        let stored = self.narrow_for(value, slot);
        self.assign(stored, to, !hints.no_barrier);
        self.barrier(object, slot, to, value, hints);
    }

    pub fn barrier(&mut self, object: Val, slot: SlotId, to: Address, value: Val, hints: Hints) {
        let is_object = self.unit.module.slots[slot].representation == Representation::Object;
        // A constant is not on the heap.
        if is_object && !hints.no_barrier && self.known(value).is_none() {
            let address = self.word_of_pointer(to.pointer);
            self.fragment(Fragment::Barrier, &[object, address, value]);
        }
    }

    pub fn expand_barrier(&mut self, object: Val, address: Val, value: Val) {
        self.when_watched(object, |code| {
            let traced = code.is_on_heap(value);
            code.when(traced, Odds::Unknown, |code| code.remember(object, address, value));
        });
    }

    pub fn slot_length(&mut self, object: Val, slot: SlotId, subject: Subject) -> Val {
        let word = self.slot_word(object, slot, subject);
        let from = self.field_at(object, word, Region::Frozen);
        let end = (Layout::max_length(self.unit.word) + 1) << TAG_BITS;
        let tagged = self.read_below(self.word_type(), from, end);
        self.unbox_integer(tagged)
    }

    pub fn has_flag(&mut self, object: Val, flag: u8) -> Val {
        let header = self.field(object, 0, Region::Header);
        let flags = self.read(Scalar::Int(8), header);
        self.has_any(flags, u32::from(flag))
    }

    pub fn when_watched(&mut self, object: Val, body: impl FnOnce(&mut Self)) {
        let watched = self.has_flag(object, WATCHED);
        self.when(watched, Odds::Seldom, body);
    }

    /// The runtime gets `value` rather than read it, so no slot need be stored or loaded again.
    fn remember(&mut self, object: Val, address: Val, value: Val) {
        let headers = self.unit.alias_region(Region::Header).expect("headers are apart");
        let call = Call {
            effects: Effects::Within(headers),
            ..self.routine_call(Routine::Remember, None)
        };
        self.emit_call(call, &self.after_context(&[object, address, value]));
    }

    pub fn define_remember(&mut self) {
        let arguments = self.parameters();
        self.service(Service::RememberWord, &arguments);
        self.ret(&[]);
    }

    /// A value as memory or C holds it.
    pub fn narrow(&mut self, value: Val, representation: Representation) -> Val {
        let stored = self.unit.stored_type(representation);
        self.resize(value, stored)
    }

    /// The inverse of [`Self::narrow`].
    pub fn widen(&mut self, stored: Val, representation: Representation) -> Val {
        use Representation::{I8, I16, I32};
        let ty = self.unit.scalar(representation.into());
        match representation {
            I8 | I16 | I32 => self.signed_resize(stored, ty),
            _ => self.resize(stored, ty),
        }
    }
}
