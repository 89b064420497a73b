//! The tables that describe a module to the runtime, and those that its own code reads.

use super::{Unit, classes::packing_of, data::Datum, routines::Routine, slots::Position};
use crate::{
    Cause, ClassId, Place, Representation, SlotId,
    ir::{Packing, Startup, display_name},
};
use indexmap::IndexSet;
use inkwell::values::{ArrayValue, GlobalValue, IntValue, PointerValue};
use milkwood_runtime::{
    abi::{REGISTER_ARGUMENTS, class_record, module, place},
    model::field,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The symbol of what the module tells the runtime.
pub(crate) const MODULE_RECORD: &str = "mw..module";

#[derive(Default)]
pub(super) struct Records<'c> {
    module: Option<GlobalValue<'c>>,
    has_heap: bool,
    dispatches: bool,
    roots: Vec<IntValue<'c>>,
    /// Each has the index after its position, since 0 is the unknown place.
    places: IndexSet<Place, FxBuildHasher>,
    memberships: FxHashMap<Vec<u32>, PointerValue<'c>>,
    pub slot_positions: FxHashMap<SlotId, Position<'c>>,
    pub sequences: FxHashMap<ArrayValue<'c>, IntValue<'c>>,
}

impl<'c> Unit<'c> {
    pub(super) fn module_record(&mut self) -> IntValue<'c> {
        let global = self.records.module.unwrap_or_else(|| {
            self.add_internal(MODULE_RECORD, self.word_type.array_type(module::WORDS))
        });
        self.records.module = Some(global);
        self.address_of(global)
    }

    /// Notes that the module has objects, which the runtime must be able to describe.
    pub(super) fn require_heap(&mut self) {
        self.records.has_heap = true;
    }

    pub(super) fn require_dispatch(&mut self) {
        (self.records.has_heap, self.records.dispatches) = (true, true);
    }

    pub(super) fn add_root(&mut self, variable: GlobalValue<'c>) {
        self.require_heap();
        self.records.roots.push(self.address_of(variable));
    }

    pub(super) fn place_index(&mut self, place: Place) -> u32 {
        if place == Place::UNKNOWN {
            0
        } else {
            self.records.places.insert_full(place).0 as u32 + 1
        }
    }

    /// The address of a symbol for each cause.
    pub(super) fn cause_symbols(&mut self) -> IntValue<'c> {
        let symbols = Cause::ALL.iter().map(|cause| self.datum(Datum::Symbol(cause.name())));
        let symbols: Vec<_> = symbols.collect();
        if !self.module.is_open() {
            return self.word_table("causes", &symbols);
        }
        // The runtime puts the program's symbols into objects.
        self.vector(&symbols).const_add(self.word(field::ELEMENTS * self.word.bytes()))
    }

    /// A byte for each id from the first of `ids` to the last, which is 1 if it is among them.
    pub(super) fn membership_table(&mut self, ids: &[u32]) -> PointerValue<'c> {
        if let Some(&known) = self.records.memberships.get(ids) {
            return known;
        }
        let mut bytes = vec![0; (ids[ids.len() - 1] - ids[0] + 1) as usize];
        ids.iter().for_each(|id| bytes[(id - ids[0]) as usize] = 1);
        let table = self.add_table("members", self.context.const_string(&bytes, false));
        *self.records.memberships.entry(ids.into()).or_insert(table.as_pointer_value())
    }

    pub(super) fn number_table(&self, name: &str, numbers: &[u32]) -> PointerValue<'c> {
        let ty = self.context.i32_type();
        let numbers: Vec<_> = numbers.iter().map(|&it| ty.const_int(it.into(), false)).collect();
        self.add_table(name, ty.const_array(&numbers)).as_pointer_value()
    }

    pub(super) fn word_table(&self, name: &str, words: &[IntValue<'c>]) -> IntValue<'c> {
        self.address_of(self.add_table(name, self.word_type.const_array(words)))
    }

    /// Code that needs no context has no use for them.
    pub(super) fn define_records(&mut self) {
        let Some(global) = self.records.module else { return };
        let mut record = [self.word(0_u64); module::WORDS as usize];
        let mut set = |index: u32, word| record[index as usize] = word;
        let Startup { extend, initialise } = self.module.startup;
        for (index, function) in [(module::EXTEND, extend), (module::INITIALISE, initialise)] {
            function.inspect(|&function| set(index, self.constant_bits(function)));
        }
        let described = self.described_ids();
        if self.records.has_heap {
            set(module::EMPTY_VECTOR, self.empty_vector());
            let instantiated = self.classes.instantiated.clone();
            for &id in described.iter().filter(|id| instantiated.binary_search(id).is_ok()) {
                self.class_object(self.classes.visible(self.classes.by_id[id as usize]));
            }
            self.drain();
        }
        if self.records.dispatches {
            set(module::RESOLVE_ENTRY, self.routine_address(Routine::Resolve));
            for position in 0..REGISTER_ARGUMENTS {
                let entry = self.routine_address(Routine::Probe(position));
                set(module::DISPATCH_ENTRIES + position as u32, entry);
            }
            self.drain();
        }
        if self.records.has_heap {
            let records: Vec<_> = described.iter().flat_map(|&id| self.class_record(id)).collect();
            set(module::CLASSES, self.word_table("classes", &records));
            set(module::CLASS_COUNT, self.word(described.len() as u64));
            set(module::ROOTS, self.word_table("roots", &self.records.roots));
            set(module::ROOT_COUNT, self.word(self.records.roots.len() as u64));
            let symbols =
                self.data.declared.iter().filter(|(it, _)| matches!(it, Datum::Symbol(_)));
            let symbols: Vec<_> = symbols.map(|(_, &symbol)| self.address_of(symbol)).collect();
            set(module::SYMBOLS, self.word_table("symbols", &symbols));
            set(module::SYMBOL_COUNT, self.word(symbols.len() as u64));
        }
        if !self.records.places.is_empty() {
            let (places, names) = self.place_tables();
            set(module::PLACES, places.const_to_int(self.word_type));
            set(module::PLACE_COUNT, self.word(self.records.places.len() as u64));
            set(module::NAMES, self.address_of(names));
        }
        self.describe_part(global, &mut record);
        global.set_initializer(&self.word_type.const_array(&record));
    }

    fn class_record(&mut self, id: u32) -> [IntValue<'c>; class_record::WORDS as usize] {
        let class = self.classes.by_id[id as usize];
        let mut record = [self.word(0_u64); _];
        let mut set = |index: u32, word| record[index as usize] = word;
        let emitted =
            |unit: &Self, datum| unit.data.declared.get(&datum).map(|&it| unit.address_of(it));
        if let Some(object) = emitted(self, Datum::Class(self.classes.visible(class))) {
            set(class_record::CLASS, object);
        }
        let calls = self.module.classes[class].calls;
        if let Some(signature) =
            calls.and_then(|function| emitted(self, Datum::Signature(function)))
        {
            set(class_record::SIGNATURE, signature);
        }
        if self.classes.instantiated.binary_search(&id).is_ok() {
            let layout = &self.classes.shape(class).layout;
            set(class_record::FIXED_WORDS, self.word(layout.fixed_words));
            let repeated = packing_of(id).map(Packing::representation).or(layout.repeated);
            set(class_record::REPEATED, self.word(repeated.map_or(0, |it| it as u32 + 1)));
            set(class_record::REFERENCES, self.references(class));
        }
        record
    }

    /// The bitmap of the fixed words that hold objects, or its address if it is long.
    fn references(&mut self, class: ClassId) -> IntValue<'c> {
        let (shape, bits) = (self.classes.shape(class), self.word.bits());
        let builtin = class.builtin().map_or(&[][..], |builtin| builtin.fields());
        let slots = shape.fixed_slots.iter().map(|&slot| self.module.slots[slot].representation);
        let representations = builtin.iter().map(|field| field.representation).chain(slots);
        let mut bitmap = vec![0_u64; shape.layout.fixed_words.div_ceil(bits) as usize];
        for (representation, word) in representations.zip(&shape.layout.slot_words) {
            let is_object = u64::from(representation == Representation::Object);
            bitmap[(word / bits) as usize] |= is_object << (word % bits);
        }
        match &bitmap.into_iter().map(|word| self.word(word)).collect::<Vec<_>>()[..] {
            &[only] => only,
            words => self.word_table("references", words),
        }
    }

    fn place_tables(&mut self) -> (PointerValue<'c>, GlobalValue<'c>) {
        let (module, mut names, mut offsets) = (self.module, Vec::new(), FxHashMap::default());
        let mut offset_of = |name: &'c str| {
            *offsets.entry(name).or_insert_with(|| {
                let offset = names.len() as u32;
                names.extend(name.bytes().chain([0]));
                offset
            })
        };
        let mut rows = vec![[0; place::FIELDS as usize]];
        // The callers of inlined code join the list meanwhile.
        while let Some(&next) = self.records.places.get_index(rows.len() - 1) {
            let data = module.place_data(next).expect("only the unknown place has no data");
            let function = data.function.map_or("", |it| display_name(&module.functions[it].name));
            let mut row = rows[0];
            row[place::FILE as usize] = offset_of(&module.files[data.file].name);
            row[place::FUNCTION as usize] = offset_of(function);
            row[place::LINE as usize] = data.line;
            row[place::COLUMN as usize] = data.column;
            row[place::CALLER as usize] = self.place_index(data.caller);
            rows.push(row);
        }
        let names = self.add_table("names", self.context.const_string(&names, false));
        (self.number_table("places", rows.as_flattened()), names)
    }
}
