//! The tables that describe a module to the runtime, and those that its own code reads.

use super::{
    Unit, classes::packing_of, data::Datum, ledger::Symbol, parts::Sharing, routines::Routine,
    slots::Position,
};
use crate::{
    Cause, ClassId, ConstId, Constant, Place, Representation, SlotId,
    ir::{Packing, Startup, display_name},
};
use indexmap::IndexSet;
use inkwell::values::{ArrayValue, GlobalValue, IntValue, PointerValue};
use milkwood_runtime::{
    abi::{REGISTER_ARGUMENTS, class_record, module, place},
    model::field,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// What the units have found out that the last one must tell the runtime.
#[derive(Default)]
pub(super) struct Records {
    has_heap: bool,
    dispatches: bool,
    roots: Vec<Symbol>,
    /// Each has the index after its position, since 0 is the unknown place.
    places: IndexSet<Place, FxBuildHasher>,
    pub sharing: Sharing,
}

/// What a unit makes once, and keeps to itself.
#[derive(Default)]
pub(super) struct Tables<'c> {
    memberships: FxHashMap<Vec<u32>, PointerValue<'c>>,
    pub slot_positions: FxHashMap<SlotId, Position<'c>>,
    pub sequences: FxHashMap<ArrayValue<'c>, IntValue<'c>>,
    pub symbol_cells: FxHashMap<ConstId, GlobalValue<'c>>,
}

impl<'c> Unit<'c> {
    pub(super) fn module_record(&mut self) -> IntValue<'c> {
        self.datum(Datum::Record)
    }

    /// Notes that the module has objects, which the runtime must be able to describe.
    pub(super) fn require_heap(&mut self) {
        self.ledger.records.has_heap = true;
    }

    pub(super) fn require_dispatch(&mut self) {
        (self.ledger.records.has_heap, self.ledger.records.dispatches) = (true, true);
    }

    pub(super) fn add_root(&mut self, variable: Symbol) {
        self.require_heap();
        self.ledger.records.roots.push(variable);
    }

    pub(super) fn place_index(&mut self, place: Place) -> u32 {
        if place == Place::UNKNOWN {
            0
        } else {
            self.ledger.records.places.insert_full(place).0 as u32 + 1
        }
    }

    /// The address of a symbol for each cause.
    pub(super) fn cause_symbols(&mut self) -> IntValue<'c> {
        let symbol = |&cause: &Cause| {
            let known = self.module.find_constant(&Constant::Symbol(cause.name().into()));
            self.datum(known.map_or(Datum::Cause(cause), Datum::Plain))
        };
        let symbols: Vec<_> = Cause::ALL.iter().map(symbol).collect();
        if !self.module.is_open() {
            return self.word_table("causes", &symbols);
        }
        // The runtime puts the program's symbols into objects.
        self.vector(&symbols).const_add(self.word(field::ELEMENTS * self.word.bytes()))
    }

    /// A byte for each id from the first of `ids` to the last, which is 1 if it is among them.
    pub(super) fn membership_table(&mut self, ids: &[u32]) -> PointerValue<'c> {
        if let Some(&known) = self.tables.memberships.get(ids) {
            return known;
        }
        let mut bytes = vec![0; (ids[ids.len() - 1] - ids[0] + 1) as usize];
        ids.iter().for_each(|id| bytes[(id - ids[0]) as usize] = 1);
        let table = self.add_table("members", self.context.const_string(&bytes, false));
        *self.tables.memberships.entry(ids.into()).or_insert(table.as_pointer_value())
    }

    pub(super) fn number_table(&self, name: &str, numbers: &[u32]) -> PointerValue<'c> {
        let ty = self.context.i32_type();
        let numbers: Vec<_> = numbers.iter().map(|&it| ty.const_int(it.into(), false)).collect();
        self.add_table(name, ty.const_array(&numbers)).as_pointer_value()
    }

    pub(super) fn word_table(&self, name: &str, words: &[IntValue<'c>]) -> IntValue<'c> {
        self.address_of(self.add_table(name, self.word_type.const_array(words)))
    }

    pub(super) fn symbol_table(&mut self, name: &str, symbols: &[Symbol]) -> IntValue<'c> {
        let addresses: Vec<_> = symbols.iter().map(|&symbol| self.symbol_address(symbol)).collect();
        self.word_table(name, &addresses)
    }

    /// Code that needs no context has no use for them.
    pub(super) fn define_records(&mut self) {
        if !self.ledger.data.declared.contains_key(&Datum::Record) {
            return;
        }
        let mut record = [self.word(0_u64); module::WORDS as usize];
        let mut set = |index: u32, word| record[index as usize] = word;
        let Startup { extend, initialise } = self.module.startup;
        for (index, function) in [(module::EXTEND, extend), (module::INITIALISE, initialise)] {
            function.inspect(|&function| set(index, self.constant_bits(function)));
        }
        let described = self.described_ids();
        if self.ledger.records.has_heap {
            set(module::EMPTY_VECTOR, self.empty_vector());
            let instantiated = &self.classes.instantiated;
            for &id in described.iter().filter(|id| instantiated.binary_search(id).is_ok()) {
                self.class_object(self.classes.visible(self.classes.by_id[id as usize]));
            }
            self.drain();
        }
        if self.ledger.records.dispatches {
            set(module::RESOLVE_ENTRY, self.routine_address(Routine::Resolve));
            for position in 0..REGISTER_ARGUMENTS {
                let entry = self.routine_address(Routine::Probe(position));
                set(module::DISPATCH_ENTRIES + position as u32, entry);
            }
            self.drain();
        }
        if self.ledger.records.has_heap {
            let records: Vec<_> = described.iter().flat_map(|&id| self.class_record(id)).collect();
            set(module::CLASSES, self.word_table("classes", &records));
            set(module::CLASS_COUNT, self.word(described.len() as u64));
            let roots = std::mem::take(&mut self.ledger.records.roots);
            set(module::ROOTS, self.symbol_table("roots", &roots));
            set(module::ROOT_COUNT, self.word(roots.len() as u64));
            let symbols =
                self.ledger.data.declared.iter().filter(|&(&it, _)| self.symbol_name(it).is_some());
            let symbols: Vec<_> = symbols.map(|(_, &symbol)| symbol).collect();
            set(module::SYMBOLS, self.symbol_table("symbols", &symbols));
            set(module::SYMBOL_COUNT, self.word(symbols.len() as u64));
        }
        if !self.ledger.records.places.is_empty() {
            let (places, names) = self.place_tables();
            set(module::PLACES, places.const_to_int(self.word_type));
            set(module::PLACE_COUNT, self.word(self.ledger.records.places.len() as u64));
            set(module::NAMES, self.address_of(names));
        }
        set(module::FRAMES, self.frame_table());
        self.describe_part(&mut record);
        self.global(Datum::Record).set_initializer(&self.word_type.const_array(&record));
    }

    fn class_record(&mut self, id: u32) -> [IntValue<'c>; class_record::WORDS as usize] {
        let class = self.classes.by_id[id as usize];
        let mut record = [self.word(0_u64); _];
        let mut set = |index: u32, word| record[index as usize] = word;
        let emitted = |unit: &mut Self, datum| {
            let symbol = *unit.ledger.data.declared.get(&datum)?;
            Some(unit.symbol_address(symbol))
        };
        let visible = self.classes.visible(class);
        if let Some(object) = emitted(self, Datum::Class(visible)) {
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
    fn references(&self, class: ClassId) -> IntValue<'c> {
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
        while let Some(&next) = self.ledger.records.places.get_index(rows.len() - 1) {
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
