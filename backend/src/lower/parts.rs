//! What an open module does otherwise: it shares data by name, and learns its class ids and its
//! symbols when it joins a program.
//!
//! Its code still numbers the classes that it knows as a closed module would. It turns the id in a
//! header into such an *own* id to test it, and the other way round to make an object. So parts
//! that never saw each other link together, and one lowering serves closed and open modules.

use super::{
    Unit,
    code::{Code, Odds, memory::Region, routines::internal_name},
    data::Datum,
    objects::classes::FIXED_IDS,
};
use crate::{
    ClassId, ConstId, FuncId, GenericId, GlobalId, ObjectId, Place, VarId,
    ir::{self, Counted, Interface},
    low::{Linkage, Symbol, Word},
};
use cranelift_entity::SecondaryMap;
use milkwood_primitives::emitter::{Emitter, Scalar, Service, Val, Vals};
use milkwood_runtime::{abi::module, model::word::FALSE};

#[derive(Default)]
pub(super) struct Sharing {
    /// The position of each shared class among the class records of the module that has it.
    positions: SecondaryMap<ClassId, Option<u32>>,
    translates_ids: bool,
    objects: Vec<Symbol>,
}

/// A name for the linker.
struct Shared {
    symbol: String,
    is_imported: bool,
}

impl<'c> Unit<'c> {
    /// Declares all that other modules may name.
    pub(super) fn declare_shared(&mut self) {
        let module = self.module;
        let Some(open) = &module.open else { return };
        for (index, interface) in open.interfaces().enumerate() {
            let classes = interface.classes.iter().filter(|class| class.builtin().is_none());
            for (position, &class) in (if index == 0 { FIXED_IDS } else { 0 }..).zip(classes) {
                self.records.sharing.positions[class] = Some(position);
            }
        }
        self.module_record();
        self.require_heap();
        if open.imports.is_empty() {
            self.require_dispatch();
        }
        open.roots.iter().for_each(|&constant| _ = self.constant_bits(constant));
        open.exports.ids::<VarId>().for_each(|variable| _ = self.variable(variable));
        for class in open.exports.classes.iter().map(|&class| &module.classes[class]) {
            let Some(function) = class.calls else { continue };
            self.entry_of(function);
            if class.slots.len() == usize::from(module.functions[function].uses_next) {
                self.function_object(function);
            }
        }
    }

    /// What `name` calls something, in the module that has `id`.
    fn shared_with<I: Counted>(
        &self,
        id: I,
        name: impl FnOnce(&Interface) -> Option<String>,
    ) -> Option<Shared> {
        let open = self.module.open.as_ref()?;
        let import = open.import(id);
        Some(Shared {
            symbol: name(import.unwrap_or(&open.exports))?,
            is_imported: import.is_some(),
        })
    }

    fn shared<I: Counted>(&self, id: I) -> Option<Shared> {
        self.shared_with(id, |owner| owner.symbol_of(id))
    }

    /// Names something that a class has.
    fn shared_of(&self, class: ClassId, what: &str) -> Option<Shared> {
        let builtin = class.builtin().map(|builtin| builtin.id());
        let position = builtin.or(self.records.sharing.positions[class])?;
        self.shared_with(class, |owner| Some(owner.symbol(format_args!("{what}{position}"))))
    }

    fn shared_datum(&self, datum: Datum) -> Option<Shared> {
        let module = self.module;
        match datum {
            Datum::Object(object) => self.shared::<ObjectId>(object),
            Datum::Generic(generic) => self.shared::<GenericId>(generic),
            Datum::Variable(variable) => self.shared::<VarId>(variable),
            Datum::Array(array) if module.globals[array].linkage == ir::Linkage::Internal => {
                self.shared::<GlobalId>(array)
            }
            Datum::Class(class) if !module.classes[class].hidden => {
                self.shared_of(class, ClassId::KIND)
            }
            Datum::Function(function) => {
                self.shared_of(module.functions[function].class?, FuncId::KIND)
            }
            Datum::Record => {
                let symbol = module.open.as_ref()?.exports.record_symbol();
                Some(Shared { symbol, is_imported: false })
            }
            _ => None,
        }
    }

    /// Whether another module defines `datum`.
    pub(super) fn imports(&self, datum: Datum) -> bool {
        match datum {
            Datum::Array(array) => self.module.imports(array),
            _ => self.shared_datum(datum).is_some_and(|shared| shared.is_imported),
        }
    }

    /// Declares `datum`, if another module has it under a name of milkwood's own.
    pub(super) fn import_datum(&mut self, datum: Datum) -> Option<Symbol> {
        let shared = self.shared_datum(datum).filter(|it| it.is_imported)?;
        Some(self.add_words(shared.symbol, Linkage::Part))
    }

    /// Lets other modules use a datum that this one defines.
    pub(super) fn publish_datum(&mut self, datum: Datum, symbol: Symbol) {
        self.publish(self.shared_datum(datum), symbol);
    }

    fn publish(&mut self, shared: Option<Shared>, symbol: Symbol) {
        if let Some(shared) = shared {
            let data = &mut self.low[symbol];
            (data.name, data.linkage) = (shared.symbol, Linkage::Part);
        }
    }

    fn shared_entry(&self, function: FuncId) -> Option<Shared> {
        self.shared_of(self.module.functions[function].class?, "entry")
    }

    /// The entry of the closures of `function`, if another module has it.
    pub(super) fn imported_entry(&mut self, function: FuncId) -> Option<Word> {
        let shared = self.shared_entry(function).filter(|shared| shared.is_imported)?;
        Some(self.external(&shared.symbol, Linkage::Part, self.uniform_signature()).into())
    }

    /// Lets other modules use an entry that this one defines.
    pub(super) fn publish_entry(&mut self, function: FuncId, entry: Symbol) {
        self.publish(self.shared_entry(function), entry);
    }

    /// Notes an object that is emitted as data.
    pub(super) fn add_to_relocate(&mut self, object: Symbol) {
        self.records.sharing.objects.extend(self.module.open.is_some().then_some(object));
    }

    /// The own id of each class that the module has the record of, in the order of the records.
    pub(super) fn described_ids(&self) -> Vec<u32> {
        let module = self.module;
        let mut ids: Vec<_> = (0..self.classes.count()).collect();
        if module.is_open() {
            let class = |id: u32| self.classes.by_id[id as usize];
            ids.retain(|&id| !module.imports_class(class(id)));
            let position = |id| self.records.sharing.positions[class(id)].unwrap_or(u32::MAX);
            ids.sort_by_key(|&id| if id < FIXED_IDS { id } else { position(id) });
        }
        ids
    }

    /// Fills the words of the module record that only an open module has.
    pub(super) fn describe_part(&mut self, record: &mut [Word]) {
        let module = self.module;
        let Some(open) = &module.open else { return };
        let last = open.imports.len();
        let import = |it: &Interface| Word::from(self.add_words(it.record_symbol(), Linkage::Part));
        let mut records: Vec<_> = open.imports.iter().map(import).collect();
        records.push(self.module_record());

        // For each own id, a module record and a position among its classes.
        let pair = |(id, &class): (u32, &ClassId)| match self.records.sharing.positions[class] {
            Some(position) => [records[open.owner(class)], self.word(position)],
            None => [self.word(0_u64), self.word(id)],
        };
        let mut pairs: Vec<_> = (0..).zip(&self.classes.by_id).map(pair).collect();
        for (position, id) in (0_u32..).zip(self.described_ids()) {
            pairs[id as usize] = [records[last], self.word(position)];
        }
        let ids = self.global(Datum::Ids);
        self.fill_words(ids, pairs.as_flattened());

        let objects = std::mem::take(&mut self.records.sharing.objects);
        let mut set = |index: u32, word| record[index as usize] = word;
        set(module::IMPORTS, self.word_table("imports", &records[..last]));
        set(module::IMPORT_COUNT, self.word(last as u64));
        set(module::IDS, ids.into());
        set(module::ID_COUNT, self.word(self.classes.count()));
        set(module::OBJECTS, self.symbol_table("objects", &objects));
        set(module::OBJECT_COUNT, self.word(objects.len() as u64));
        set(module::LAST_OWN_ID, self.word(self.records.sharing.translates_ids));
    }
}

impl<'c> Code<'_, 'c> {
    /// The own id for an id from a header. One that the module does not know gives a number beyond
    /// all own ids.
    pub fn own_id(&mut self, id: Val) -> Val {
        if self.unit.module.open.is_none() {
            return id;
        }
        self.unit.records.sharing.translates_ids = true;
        let record = self.module_record();
        let [table, last] = [module::OWN_IDS, module::LAST_OWN_ID]
            .map(|index| self.read_field(record, index, Region::Frozen));
        let is_listed = self.unsigned_less(id, last);
        let (index, table) =
            (self.select(is_listed, id, last), self.field(table, 0, Region::Frozen));
        let from = self.element(table, Scalar::Int(32), index);
        let own = self.read(Scalar::Int(32), from);
        self.to_word(own)
    }

    /// The id that headers and the runtime have for an own id.
    pub fn shared_id(&mut self, own: u32) -> Val {
        if self.unit.module.open.is_none() || own < FIXED_IDS {
            return self.word(own);
        }
        let table = self.unit.datum(Datum::Ids);
        let table = self.val(table);
        self.read_field(table, 2 * own + 1, Region::Frozen)
    }

    /// The number that the runtime has for a place.
    pub fn shared_place(&mut self, place: Place) -> Val {
        let index = self.place_index(place);
        if self.unit.module.open.is_none() || index == 0 {
            return self.word(index);
        }
        let record = self.module_record();
        let first = self.read_field(record, module::FIRST_PLACE, Region::Frozen);
        self.add(first, index)
    }

    /// The program's symbol of the same name, which may be that of another module.
    pub fn shared_symbol(&mut self, symbol: ConstId, name: &str) -> Val {
        let unit = &mut *self.unit;
        let cell = unit.tables.symbol_cells.get(&symbol).copied().unwrap_or_else(|| {
            let cell = unit.add_words(internal_name(name, ".cell"), Linkage::Internal);
            let initial = unit.constant_bits(symbol);
            unit.fill_words(cell, &[initial]);
            unit.add_root(cell);
            *unit.tables.symbol_cells.entry(symbol).or_insert(cell)
        });
        let cell = self.val(cell);
        self.read_field(cell, 0, Region::Frozen)
    }

    fn module_record(&mut self) -> Val {
        let record = self.unit.module_record();
        self.val(record)
    }

    /// Runs the initialisers, if this entry from C is the one that brought the module in.
    pub fn start_module(&mut self) {
        let record = self.module_record();
        let is_due = self.read_field(record, module::IS_DUE, Region::Any);
        let is_due = self.not_equal(is_due, 0);
        self.when(is_due, Odds::Seldom, |code| {
            let no = code.word(0);
            code.write_field(no, record, module::IS_DUE, Region::Any);
            let first = code.service(Service::NextToStart, &[]);
            let remains = |code: &mut Self, state: &[Val]| code.not_equal(state[0], FALSE);
            code.while_loop(&[first], remains, |code, state| {
                let call = code.pass_uniformly(state[0], &[]);
                code.call_entry(&call);
                Vals::from_slice(&[code.service(Service::NextToStart, &[])])
            });
        });
    }
}
