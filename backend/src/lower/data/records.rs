//! The tables that describe a module to the runtime, and those that its own code reads.

use super::Datum;
use crate::{
    Builtin, Cause, ClassId, ConstId, Constant, FuncId, Place, Representation, SlotId,
    ir::{Module, Packing, Startup, display_name},
    low::{Contents, Symbol, Word},
    lower::{
        Unit,
        code::routines::Routine,
        objects::{classes::packing_of, slots::Position},
        parts::Sharing,
    },
};
use indexmap::IndexSet;
use milkwood_runtime::abi::{REGISTER_ARGUMENTS, class_record, module, place};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// What the code has turned out to need from the runtime.
#[derive(Default)]
pub(in crate::lower) struct Records {
    has_heap: bool,
    pub dispatches: bool,
    roots: Vec<Symbol>,
    thread_variables: Vec<Symbol>,
    /// Each has the index after its position, since 0 is the unknown place. A function
    /// stands in for a place that names none.
    places: IndexSet<(Place, Option<FuncId>), FxBuildHasher>,
    pub sharing: Sharing,
}

/// What is made only once.
#[derive(Default)]
pub(in crate::lower) struct Tables {
    memberships: FxHashMap<Vec<u32>, Symbol>,
    pub slot_positions: FxHashMap<SlotId, Position>,
    pub sequences: FxHashMap<(Builtin, Contents), Symbol>,
    pub symbol_cells: FxHashMap<ConstId, Symbol>,
}

impl<'c> Unit<'c> {
    pub fn module_record(&mut self) -> Word {
        self.datum(Datum::Record)
    }

    /// Notes that the module has objects, which the runtime must be able to describe.
    pub fn require_heap(&mut self) {
        self.records.has_heap = true;
    }

    pub fn has_heap(&self) -> bool {
        self.records.has_heap
    }

    pub fn require_dispatch(&mut self) {
        (self.records.has_heap, self.records.dispatches) = (true, true);
    }

    pub fn add_root(&mut self, variable: Symbol) {
        self.require_heap();
        self.records.roots.push(variable);
    }

    pub fn add_thread_variable(&mut self, variable: Symbol) {
        self.records.thread_variables.push(variable);
    }

    pub fn place_index(&mut self, place: Place, function: Option<FuncId>) -> u32 {
        let is_named = self.module.place_data(place).is_some_and(|data| data.function.is_some());
        match (place, function.filter(|_| !is_named)) {
            (Place::UNKNOWN, None) => 0,
            key if self.site.is_some() => self.resident_place(key),
            key => self.records.places.insert_full(key).0 as u32 + 1,
        }
    }

    /// A vector of the symbol for each cause.
    pub fn cause_symbols(&mut self) -> Word {
        let symbol = |&cause: &Cause| {
            let known = self.module.find_constant(&Constant::Symbol(cause.name().into()));
            self.datum(known.map_or(Datum::Cause(cause), Datum::Plain))
        };
        let symbols: Vec<_> = Cause::ALL.iter().map(symbol).collect();
        self.vector(&symbols)
    }

    /// A byte for each id from the first of `ids` to the last, which is 1 if it is among them.
    pub fn membership_table(&mut self, ids: &[u32]) -> Symbol {
        if let Some(&known) = self.tables.memberships.get(ids) {
            return known;
        }
        let mut bytes = vec![0; (ids[ids.len() - 1] - ids[0] + 1) as usize];
        ids.iter().for_each(|id| bytes[(id - ids[0]) as usize] = 1);
        let table = self.add_table("members", Contents::of_bytes(bytes));
        *self.tables.memberships.entry(ids.into()).or_insert(table)
    }

    pub fn number_table(&mut self, name: &str, numbers: &[u32]) -> Symbol {
        let bytes = numbers.iter().flat_map(|number| number.to_le_bytes());
        self.add_table(name, Contents::of_bytes(Vec::from_iter(bytes)))
    }

    pub fn word_table(&mut self, name: &str, words: &[Word]) -> Word {
        self.add_table(name, Contents::of_words(words, self.word)).into()
    }

    pub fn symbol_table(&mut self, name: &str, symbols: &[Symbol]) -> Word {
        self.word_table(name, &Vec::from_iter(symbols.iter().copied().map(Word::from)))
    }

    /// Code that needs no context has no use for them.
    pub fn define_records(&mut self) {
        if !self.data.declared.contains_key(&Datum::Record) {
            return;
        }
        let mut record = [self.word(0_u64); module::WORDS as usize];
        let mut set = |index: u32, word| record[index as usize] = word;
        let Startup { extend, initialise } = self.module.startup;
        for (index, function) in [(module::EXTEND, extend), (module::INITIALISE, initialise)] {
            function.inspect(|&function| set(index, self.constant_bits(function)));
        }
        let guarded = self.guarded_rows();
        if !guarded.is_empty() {
            set(module::GUARDED, self.word_table("guarded", guarded.as_flattened()));
            set(module::GUARDED_COUNT, self.word(guarded.len() as u64));
        }
        let described = self.described_ids();
        if self.records.has_heap {
            set(module::EMPTY_VECTOR, self.empty_vector());
            let instantiated = &self.classes.instantiated;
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
            let roots = std::mem::take(&mut self.records.roots);
            set(module::ROOTS, self.symbol_table("roots", &roots));
            set(module::ROOT_COUNT, self.word(roots.len() as u64));
            set(module::IS_THREADED, self.word(self.is_threaded));
            let own = std::mem::take(&mut self.records.thread_variables);
            if !own.is_empty() {
                set(module::THREAD_VARIABLES, self.symbol_table("thread-variables", &own));
                set(module::THREAD_VARIABLE_COUNT, self.word(own.len() as u64));
            }
            let symbols =
                self.data.declared.iter().filter(|&(&it, _)| self.symbol_name(it).is_some());
            let symbols: Vec<_> = symbols.map(|(_, &symbol)| symbol).collect();
            set(module::SYMBOLS, self.symbol_table("symbols", &symbols));
            set(module::SYMBOL_COUNT, self.word(symbols.len() as u64));
        }
        if !self.records.places.is_empty() {
            let (places, names) = self.place_tables();
            set(module::PLACES, places.into());
            set(module::PLACE_COUNT, self.word(self.records.places.len() as u64));
            set(module::NAMES, names.into());
        }
        set(module::CALL_SITES, self.call_site_tables());
        self.describe_part(&mut record);
        let symbol = self.global(Datum::Record);
        self.fill_words(symbol, &record);
    }

    pub fn class_record(&mut self, id: u32) -> [Word; class_record::WORDS as usize] {
        let class = self.classes.with_id(id);
        let mut record = [self.word(0_u64); _];
        let mut set = |index: u32, word| record[index as usize] = word;
        let emitted = |unit: &Self, datum| {
            unit.placed(datum).or_else(|| unit.data.declared.get(&datum).copied().map(Word::from))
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
    fn references(&mut self, class: ClassId) -> Word {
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

    fn place_tables(&mut self) -> (Symbol, Symbol) {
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
        while let Some(&(next, stand_in)) = self.records.places.get_index(rows.len() - 1) {
            let caller = module.place_data(next).map_or(0, |it| self.place_index(it.caller, None));
            let row = place_row(module, (next, stand_in), caller, &mut offset_of);
            rows.push(row);
        }
        let names = self.add_table("names", Contents::of_bytes(names));
        (self.number_table("places", rows.as_flattened()), names)
    }
}

/// The fields of a place, as `abi::place` lists them. A function stands in if it names none.
pub(in crate::lower) fn place_row<'m>(
    module: &'m Module,
    (at, stand_in): (Place, Option<FuncId>),
    caller: u32,
    mut offset_of: impl FnMut(&'m str) -> u32,
) -> [u32; place::FIELDS as usize] {
    let (data, mut row) = (module.place_data(at), [0; _]);
    let function = data.and_then(|data| data.function).or(stand_in);
    let function = function.map_or("", |it| display_name(&module.functions[it].name));
    row[place::FILE as usize] = offset_of(data.map_or("", |it| &module.files[it.file].name));
    row[place::FUNCTION as usize] = offset_of(function);
    if let Some(data) = data {
        (row[place::LINE as usize], row[place::COLUMN as usize]) = (data.line, data.column);
        row[place::CALLER as usize] = caller;
    }
    row
}
