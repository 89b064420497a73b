//! Making objects.

use super::classes::Shape;
use crate::{
    Builtin, Cause, ClassId, Place, Representation, SlotId,
    ir::Packing,
    low::{Contents, Op, Word},
    lower::{
        Unit,
        code::{
            Code, Odds, Origin,
            fragments::Fragment,
            memory::{Address, Region},
            routines::Routine,
        },
    },
};
use milkwood_primitives::emitter::{Emitter, Scalar, Service, Val, Vals};
use milkwood_runtime::{
    abi::{MAX_INLINE_BYTES, context},
    model::{
        Layout, field,
        word::{CALLABLE, FALSE},
    },
};

/// A fill of at most this many elements is written out.
const UNROLLED: u64 = 8;
/// More constant elements than this are copied from a table.
const MOST_STORED_CONSTANTS: usize = 32;

/// A class, and for a vector how it is packed.
type Kind = (ClassId, Option<Packing>);

impl Unit<'_> {
    fn element_of(&self, (class, packing): Kind) -> Option<Representation> {
        packing.map(Packing::representation).or(self.classes.shape(class).layout.repeated)
    }
}

impl<'c> Code<'_, 'c> {
    /// An instance with these fixed slots, followed by its elements.
    pub fn new_instance(&mut self, kind: Kind, operands: &[Val]) -> Val {
        let shape = self.unit.classes.shape(kind.0);
        let (slots, elements) = operands.split_at(shape.fixed_slots.len());
        let length = self.word(elements.len() as u64);
        let (object, start) = self.begin_instance(kind, shape, slots, length);
        if let Some((slot, start)) = shape.repeated.zip(start) {
            let stored: Vec<_> =
                elements.iter().map(|&it| self.as_element(it, slot, kind.1)).collect();
            self.write_elements(start, &stored);
        }
        object
    }

    fn write_elements(&mut self, start: Address, values: &[Val]) {
        let is_constant = |code: &Self, value| code.known(value).is_some();
        let copies =
            values.iter().filter(|&&it| is_constant(self, it)).count() > MOST_STORED_CONSTANTS;
        if copies {
            let (size, mut entries) = (self.type_of(values[0]).bits() / 8, Contents::default());
            values.iter().for_each(|&it| entries.push(self.known(it).unwrap_or(Word::ZERO), size));
            let table = self.unit.add_table("elements", entries);
            let pointer = self.pointer_to(table);
            let bytes = self.word(values.len() as u64 * u64::from(size));
            self.copy(start, Address { pointer, region: Region::Frozen }, bytes);
        }
        for (index, &value) in (0_u64..).zip(values) {
            if !(copies && is_constant(self, value)) {
                let index = self.word(index);
                let to = self.element(start, self.type_of(value), index);
                self.write(value, to);
            }
        }
    }

    fn as_element(&mut self, value: Val, slot: SlotId, packing: Option<Packing>) -> Val {
        match packing {
            Some(packing) => self.pack(value, packing),
            None => self.narrow_for(value, slot),
        }
    }

    /// An instance from its fixed slots, its length and what to fill it with.
    pub fn new_filled(&mut self, kind: Kind, operands: &[Val]) -> Val {
        let (shape, word) = (self.unit.classes.shape(kind.0), self.unit.word);
        let (Some(slot), &[ref slots @ .., length, fill]) = (shape.repeated, operands) else {
            unreachable!("the verifier demands a repeated slot, a length and a fill")
        };
        let most = self.word(Layout::max_length(word));
        let invalid = self.unsigned_less(most, length);
        self.when(invalid, Odds::Unknown, |code| {
            let (lost, tagged) = (code.exceeds_integers(length), code.box_integer(length));
            let nothing = code.word(FALSE);
            let value = code.select(lost, nothing, tagged);
            code.signal(Cause::AllocationSize, value, nothing);
        });
        let (object, start) = self.begin_instance(kind, shape, slots, length);
        let stored = self.as_element(fill, slot, kind.1);
        self.fill(start.expect("it has a repeated slot"), length, stored);
        object
    }

    pub fn new_builtin(&mut self, class: Builtin, fields: &[Val]) -> Val {
        let layout = &self.unit.classes.shape(class.into()).layout;
        let bytes = self.words_to_bytes(layout.fixed_words);
        let flags = if class.parent() == Some(Builtin::Function) { CALLABLE } else { 0 };
        let object = self.begin_object(bytes, class.id(), flags);
        for (&word, &value) in layout.slot_words.iter().zip(fields) {
            self.write_field(value, object, word, Region::Frozen);
        }
        object
    }

    /// An instance that lacks only its elements, and where those start.
    fn begin_instance(
        &mut self,
        kind @ (class, packing): Kind,
        shape: &Shape,
        slots: &[Val],
        length: Val,
    ) -> (Val, Option<Address>) {
        let Layout { ref slot_words, fixed_words, .. } = shape.layout;
        let repeated = self.unit.element_of(kind);
        let words = match repeated {
            Some(element) => {
                let elements = self.element_words(element, length);
                self.add(elements, fixed_words)
            }
            None => self.word(fixed_words),
        };
        let (calls, bytes) = (self.unit.module.classes[class].calls, self.words_to_bytes(words));
        let flags = if calls.is_some() { CALLABLE } else { 0 };
        let classes = self.unit.classes;
        let id = if packing.is_some() { classes.vector_id(packing) } else { classes.id(class) };
        let object = self.begin_object(bytes, id, flags);
        if let Some(function) = calls {
            let entry = self.unit.entry_of(function);
            let entry = self.val(entry);
            self.write_field(entry, object, field::ENTRY, Region::Frozen);
        }
        for ((&slot, &word), &value) in shape.fixed_slots.iter().zip(slot_words).zip(slots) {
            let stored = self.narrow_for(value, slot);
            self.write_field(stored, object, word, Region::Slot(slot));
        }
        let Some(slot) = shape.repeated else { return (object, None) };
        let (tagged, region) =
            (self.box_integer(length), packing.map_or(Region::Slot(slot), Region::Packed));
        self.write_field(tagged, object, fixed_words - 1, Region::Frozen);
        if repeated.is_some_and(|element| element.bytes(self.unit.word) == 1) {
            // The zero that ends the bytes is in the last word.
            let (last, zero) = (self.subtract(words, 1), self.word(0));
            let to = self.field_at(object, last, region);
            self.write(zero, to);
        }
        (object, Some(self.field(object, fixed_words, region)))
    }

    /// Follows `Layout::element_words`.
    fn element_words(&mut self, element: Representation, length: Val) -> Val {
        let (size, word) = (element.bytes(self.unit.word), self.unit.word.bytes());
        if size == word {
            return length;
        }
        let bytes = self.multiply(length, size);
        let rounded = self.add(bytes, u32::from(size == 1) + word - 1);
        self.unsigned_shift_right(rounded, word.ilog2())
    }

    /// An object of which only the header is written.
    fn begin_object(&mut self, bytes: Val, class_id: u32, flags: u8) -> Val {
        let object = self.take_room(bytes);
        let id = self.shared_id(class_id);
        let shift = self.unit.word.class_shift();
        let header = self.shift_left(id, shift);
        let header = self.or(header, u32::from(flags));
        self.write_field(header, object, 0, Region::Header);
        object
    }

    fn take_room(&mut self, bytes: Val) -> Val {
        match (self.unit.optimising(), self.origin) {
            (true, Origin::Fixed(place)) => {
                self.builder.value(Op::Allocate(place.as_u32()), &[bytes], self.word_type())
            }
            _ => self.fragment(Fragment::Bump, &[bytes]).expect("it has a result"),
        }
    }

    /// Spells out each [`Op::Allocate`], once they have been merged.
    pub fn expand_allocations(&mut self) {
        for block in std::mem::take(&mut self.builder.body.layout) {
            let (insts, terminator, location) = self.builder.take(block);
            self.start(block);
            for inst in insts {
                let Op::Allocate(place) = inst.op else {
                    self.builder.push(inst);
                    continue;
                };
                (self.origin, self.builder.location) =
                    (Origin::Fixed(Place::from_u32(place)), inst.location);
                self.expand_bump(inst.operands[0]);
                // The object is the one parameter of the block where the two paths meet.
                let join = self.builder.current_block();
                self.builder.body.blocks[join].parameters = inst.results;
            }
            self.builder.location = location;
            self.builder.end(terminator);
        }
    }

    pub fn expand_bump(&mut self, bytes: Val) -> Val {
        self.unit.require_heap();
        let [cursor, limit] = [context::CURSOR, context::LIMIT].map(|it| self.read_context(it));
        let end = self.add(cursor, bytes);
        let full = if self.known_word(bytes).is_some_and(|bytes| bytes <= MAX_INLINE_BYTES) {
            self.unsigned_less(limit, end)
        } else {
            // The sum might wrap.
            let room = self.subtract(limit, cursor);
            self.unsigned_less(room, bytes)
        };
        let refill = |code: &mut Self| {
            let place = code.place();
            code.call_routine(Routine::Allocate, &[bytes, place])[0]
        };
        self.either(full, Odds::NearlyNever, refill, |code| {
            code.write_context(end, context::CURSOR);
            cursor
        })
    }

    pub fn define_allocate(&mut self) {
        let [bytes, place] = self.parameter_array();
        self.origin = Origin::Index(place);
        let object = self.checked_service(Service::Allocate, &[bytes]);
        self.ret(&[object]);
    }

    /// Stores `value` in `count` elements of its own type.
    pub fn fill(&mut self, start: Address, count: Val, value: Val) {
        let ty = self.type_of(value);
        if let Some(count @ ..=UNROLLED) = self.known_word(count) {
            for index in 0..count {
                let index = self.word(index);
                let to = self.element(start, ty, index);
                self.write(value, to);
            }
        } else if ty == Scalar::Int(8) {
            self.builder.effect(Op::Fill, &[start.pointer, value, count]);
        } else if ty.bits() == self.unit.word.bits() {
            // LLVM makes much code of such a loop, so there is only one.
            let word = self.word_type();
            let (address, word) =
                (self.word_of_pointer(start.pointer), self.reinterpret(value, word));
            self.call_routine(Routine::Fill, &[address, count, word]);
        } else {
            self.fill_loop(start, count, value);
        }
    }

    pub fn define_fill(&mut self) {
        let [address, count, word] = self.parameter_array();
        let start = self.field(address, 0, Region::Any);
        self.fill_loop(start, count, word);
        self.ret(&[]);
    }

    fn fill_loop(&mut self, start: Address, count: Val, value: Val) {
        let zero = self.word(0);
        let remains = |code: &mut Self, index: &[Val]| code.not_equal(index[0], count);
        self.while_loop(&[zero], remains, |code, index| {
            let to = code.element(start, code.type_of(value), index[0]);
            code.write(value, to);
            Vals::from_slice(&[code.add(index[0], 1)])
        });
    }

    pub fn narrow_for(&mut self, value: Val, slot: SlotId) -> Val {
        self.narrow(value, self.unit.module.slots[slot].representation)
    }
}
