//! Puts constants, variables and class records in memory, when code first names them.
//!
//! The lowering lays them out as it does for an object file. They last as long as the session.

use super::{
    State,
    arena::{self, Arena},
    code::routines::Start,
    unit::Unit,
};
use crate::{
    Builtin, Cause, ClassId, ConstId, Constant, Error, FuncId, Representation, Type, VarId,
    WordSize,
    driver::compile::resident,
    low::{self, Definition, Word},
    lower::resident::{Datum, FIXED_IDS, Lowered, Placement, Request, Shared},
};
use cranelift_entity::SecondaryMap;
use milkwood_runtime::model::word;
use rustc_hash::FxHashMap;
use std::mem;

/// It goes by the session's ids.
#[derive(Default)]
pub(super) struct Statics {
    addresses: FxHashMap<Datum, usize>,
    /// The objects that a variable or a generic function may turn out to hold.
    objects: FxHashMap<usize, Datum>,
    /// Room that C knows of already.
    pub reserved: FxHashMap<Datum, usize>,
    class_ids: FxHashMap<ClassId, u32>,
    /// By id. One that the program has made itself has none.
    classes: Vec<Option<ClassId>>,
    arena: Arena,
}

impl Statics {
    pub fn address(&self, datum: Datum) -> Option<usize> {
        self.addresses.get(&datum).copied()
    }

    pub fn object_at(&self, address: usize) -> Option<Datum> {
        self.objects.get(&address).copied()
    }

    pub fn class_with_id(&self, id: u32) -> Option<ClassId> {
        *self.classes.get(id as usize)?
    }

    /// Zeroed room for an array.
    pub fn reserve(&mut self, bytes: u64) -> Result<usize, Error> {
        self.arena.allocate(bytes, arena::ALIGNMENT)
    }
}

impl State {
    /// Makes what every unit starts from, and gives the runtime what it needs of the program.
    pub(super) fn make_base(&mut self) -> Result<(), Error> {
        (0..FIXED_IDS).try_for_each(|_| self.runtime.add_class().map(drop))?;
        let entries = Shared::dispatch_entries().map(|_| self.code.trampolines.add(0));
        let entries: Vec<_> = entries.into_iter().collect::<Result<_, _>>()?;
        let placement = Placement {
            resolve_entry: entries[0].address() as u64,
            places: self.places.clone(),
            owner: self.engine as u64,
            addresses: [(Datum::Record, self.runtime.record() as u64)].into_iter().collect(),
            ..Placement::default()
        };
        let mut base = Unit::base(&self.program, placement);
        let causes = Cause::ALL.iter().map(|&cause| (Datum::Cause(cause), Datum::Cause(cause)));
        base.wants.data.extend(causes);
        self.base = Some(base.clone());
        self.place(&mut base)?;
        let empty = base.placement.addresses
            [&Datum::of(ConstId::EMPTY_VECTOR, &base.module[ConstId::EMPTY_VECTOR])];
        self.base = Some(base);
        let addresses: Vec<_> = entries.iter().map(|it| it.address()).collect();
        // SAFETY: both last as long as the session, and the entries get their code next.
        unsafe { self.runtime.provide(empty as usize, &addresses) };
        self.code.dispatch_entries = entries;
        self.compile_dispatch_entries()
    }

    pub(super) fn new_unit(&self) -> Unit {
        self.base.clone().expect("the first entry has been added")
    }

    /// Tells a unit where all is that it has named so far, and first makes what is missing.
    pub(super) fn place(&mut self, unit: &mut Unit) -> Result<(), Error> {
        let wants = mem::take(&mut unit.wants);
        let data = wants.data.iter().map(|&(_, datum)| datum);
        let classes = wants.classes.iter().filter_map(|&class| unit.class_origins[class]);
        let classes: Vec<_> =
            classes.filter(|it| !self.statics.class_ids.contains_key(it)).collect();
        self.place_data(&Vec::from_iter(data), &classes)?;
        for (own, datum) in wants.data {
            unit.placement.addresses.insert(own, self.statics.addresses[&datum] as u64);
        }
        wants.classes.into_iter().try_for_each(|class| self.number_class(unit, class).map(drop))?;
        for callee in wants.callees {
            let function = unit.function_origins[callee].expect("it is the session's");
            let cell = self.routine(function, Start::Direct).cell();
            unit.placement.cells.insert(callee, cell as u64);
        }
        Ok(())
    }

    /// Returns the class's id if that is new.
    fn number_class(&mut self, unit: &mut Unit, own: ClassId) -> Result<Option<u32>, Error> {
        let class = unit.class_origins[own].expect("it is the session's");
        let known = self.statics.class_ids.get(&class).copied();
        let id = known
            .or(class.builtin().map(Builtin::id))
            .map_or_else(|| self.runtime.add_class(), Ok)?;
        unit.placement.class_ids[own] = Some(id);
        if let Some(calls) = unit.module.classes[own].calls {
            let function: FuncId = unit.function_origins[calls].expect("it is the session's");
            unit.placement.entries.insert(calls, self.entry_of(function)? as u64);
        }
        if known.is_none() {
            let classes = &mut self.statics.classes;
            classes.resize(classes.len().max(id as usize + 1), None);
            classes[id as usize] = Some(class);
            self.statics.class_ids.insert(class, id);
        }
        Ok(known.is_none().then_some(id))
    }

    /// Makes those of `data` that are missing, the records of `classes`, and all that they lead to.
    pub(super) fn place_data(&mut self, data: &[Datum], classes: &[ClassId]) -> Result<(), Error> {
        let missing: Vec<_> = data.iter().copied().filter(|&it| !self.is_placed(it)).collect();
        if missing.is_empty() && classes.is_empty() {
            return Ok(());
        }
        let mut unit = self.new_unit();
        missing.iter().for_each(|&datum| _ = unit.datum(&self.program, datum));
        classes.iter().for_each(|&class| _ = unit.class(&self.program, class));
        let (mut new, mut next) = (FxHashMap::default(), 0);
        while let Some(&(own, datum)) = unit.wants.data.get(next) {
            next += 1;
            if self.is_placed(datum) {
                unit.placement.addresses.insert(own, self.statics.addresses[&datum] as u64);
            } else {
                unit.fill(&self.program, (own, datum));
                new.insert(own, datum);
            }
        }
        let mut described = Vec::new();
        for class in mem::take(&mut unit.wants.classes) {
            described.extend(self.number_class(&mut unit, class)?.map(|id| (class, id)));
        }
        let wanted: Vec<_> =
            unit.wants.data.iter().map(|it| it.0).filter(|it| new.contains_key(it)).collect();
        let classes: Vec<_> = described.iter().map(|it| it.0).collect();
        unit.extend_hierarchy();
        let lowered =
            resident::lower_data(unit.view(), &Request::Data(&wanted, &classes), &self.options)?;
        let addresses = self.load(&lowered, &new, &unit)?;
        for (&(_, id), record) in described.iter().zip(&lowered.records) {
            let words = record.map(|word| match word {
                Word::Bits(bits) => bits as usize,
                Word::Address(symbol) => addresses[symbol],
            });
            // SAFETY: the lowering has made it, and no code has had the id.
            unsafe { self.runtime.describe_class(id, words) };
        }
        for (own, symbol) in lowered.data {
            self.register(new[&own], addresses[symbol])?;
        }
        Ok(())
    }

    /// The program itself may have made a symbol.
    fn is_placed(&mut self, datum: Datum) -> bool {
        self.statics.addresses.contains_key(&datum)
            || (symbol_name(&self.program.module, datum)
                .and_then(|name| self.runtime.find_symbol(name)))
            .inspect(|&address| _ = self.statics.addresses.insert(datum, address))
            .is_some()
    }

    fn register(&mut self, datum: Datum, address: usize) -> Result<(), Error> {
        self.statics.addresses.insert(datum, address);
        let module = &self.program.module;
        match datum {
            // SAFETY: it is static, and holds an object.
            Datum::Variable(it) if module.variables[it].ty == Type::Object => unsafe {
                self.runtime.add_variable(address);
                if module.variables[it].is_per_thread {
                    self.runtime.add_thread_variable(address)?;
                }
            },
            Datum::Variable(_) | Datum::Array(_) | Datum::Signature(_) => {}
            _ => _ = self.statics.objects.insert(address, datum),
        }
        if symbol_name(module, datum).is_some() {
            // SAFETY: it is static, and the program has no other of its name.
            unsafe { self.runtime.add_symbol(address) };
        }
        Ok(())
    }

    /// Copies the data of a module to memory, and returns the address of each symbol.
    fn load(
        &mut self,
        lowered: &Lowered,
        new: &FxHashMap<Datum, Datum>,
        unit: &Unit,
    ) -> Result<SecondaryMap<low::Symbol, usize>, Error> {
        let mut addresses = SecondaryMap::new();
        for &(own, symbol) in &lowered.data {
            addresses[symbol] = self.statics.reserved.remove(&new[&own]).unwrap_or(0);
        }
        let mut defined = Vec::new();
        for (symbol, data) in &lowered.low.symbols {
            match &data.definition {
                Definition::Data(low::Data { contents: Some(contents), alignment, .. }) => {
                    if addresses[symbol] == 0 {
                        let bytes = contents.bytes.len() as u64 + contents.zeros;
                        addresses[symbol] =
                            self.statics.arena.allocate(bytes, *alignment as usize)?;
                    }
                    defined.push((symbol, contents));
                }
                _ => addresses[symbol] = unit.externs[&data.name],
            }
        }
        for (symbol, contents) in defined {
            let start = addresses[symbol] as *mut u8;
            // SAFETY: the room is for these contents, and nothing has used it.
            unsafe {
                start.copy_from_nonoverlapping(contents.bytes.as_ptr(), contents.bytes.len());
                for it in &contents.addresses {
                    start.add(it.offset).cast::<usize>().write_unaligned(addresses[it.symbol]);
                }
            }
        }
        Ok(addresses)
    }

    pub(super) fn assign(&mut self, variable: VarId, value: ConstId) -> Result<(), Error> {
        let data = &mut self.program.module.variables[variable];
        let Some(address) = self.statics.address(Datum::Variable(variable)) else {
            data.initial = value;
            return Ok(());
        };
        let (bytes, bits) =
            (Representation::from(data.ty).bytes(WordSize::NATIVE), self.bits_of(value)?);
        // SAFETY: the variable is this large, and the verifier has matched the types.
        unsafe {
            (address as *mut u8)
                .copy_from_nonoverlapping(bits.to_le_bytes().as_ptr(), bytes as usize)
        };
        if self.program.module.variables[variable].is_per_thread {
            self.runtime.reset_thread_variable(address);
        }
        Ok(())
    }

    fn bits_of(&mut self, constant: ConstId) -> Result<u64, Error> {
        let module = &self.program.module;
        let c_name = match module[constant] {
            ref it if let Some(bits) = it.bits(WordSize::NATIVE) => return Ok(bits),
            Constant::Double(bits) if let Some(tagged) = word::tag_double(bits) => {
                return Ok(tagged);
            }
            Constant::Code(function) => Some(&module.functions[function].name),
            Constant::Address(array) => Some(&module.globals[array])
                .filter(|it| it.linkage == crate::ir::Linkage::Extern)
                .map(|it| &it.name),
            _ => None,
        };
        if let Some(address) = c_name.and_then(|name| self.program.address_of(name, usize::MAX)) {
            return Ok(address as u64);
        }
        let datum = Datum::of(constant, &module[constant]);
        self.place_data(&[datum], &[])?;
        Ok(self.statics.addresses[&datum] as u64)
    }
}

fn symbol_name(module: &crate::ir::Module, datum: Datum) -> Option<&str> {
    match datum {
        Datum::Plain(constant) if let Constant::Symbol(name) = &module[constant] => Some(name),
        Datum::Cause(cause) => Some(cause.name()),
        _ => None,
    }
}
