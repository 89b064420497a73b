//! What the units of a module know of each other, and how one names the globals of another.

use super::{Unit, data::Data, records::Records, routines::Routines};
use cranelift_entity::{PrimaryMap, entity_impl};
use inkwell::{
    GlobalVisibility,
    module::Linkage,
    values::{GlobalValue, IntValue},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Passes from each unit to the next, so it holds nothing of LLVM's.
#[derive(Default)]
pub(super) struct Ledger {
    /// How many units have been made.
    pub units: usize,
    pub routines: Routines,
    pub data: Data,
    pub records: Records,
    /// A module that is not cut has no need of the names.
    symbols: PrimaryMap<Symbol, Option<Arc<str>>>,
    taken: FxHashSet<Arc<str>>,
}

/// A global that any unit may refer to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Symbol(u32);
entity_impl!(Symbol);

/// The symbols that one unit has declared.
#[derive(Default)]
pub(super) struct Globals<'c> {
    declared: FxHashMap<Symbol, GlobalValue<'c>>,
    /// The names that are global only for the sake of other units.
    pub internal: Vec<String>,
}

impl<'c> Unit<'c> {
    /// Takes the first declaration of a global.
    pub(super) fn new_symbol(&mut self, global: GlobalValue<'c>) -> Symbol {
        let name = self.is_cut.then(|| {
            let mut name: Arc<str> = global.get_name().to_string_lossy().into();
            if global.get_linkage() != Linkage::External {
                // LLVM has made it unique only within this unit.
                while self.module.names.contains_key(&name)
                    || !self.ledger.taken.insert(name.clone())
                {
                    name = format!("{name}.{}", self.ledger.symbols.len()).into();
                }
                self.expose(global, &name);
                self.globals.internal.push(name.to_string());
            }
            name
        });
        let symbol = self.ledger.symbols.push(name);
        self.globals.declared.insert(symbol, global);
        symbol
    }

    /// Takes a later unit's declaration, which is made just as the first was.
    pub(super) fn redeclare(&mut self, symbol: Symbol, global: GlobalValue<'c>) {
        if global.get_linkage() != Linkage::External {
            self.expose(global, self.name_of(symbol));
        }
        self.globals.declared.insert(symbol, global);
    }

    pub(super) fn declaration(&self, symbol: Symbol) -> Option<GlobalValue<'c>> {
        self.globals.declared.get(&symbol).copied()
    }

    /// The address of data that this unit or an earlier one defines.
    pub(super) fn symbol_address(&mut self, symbol: Symbol) -> IntValue<'c> {
        let global = self.declaration(symbol).unwrap_or_else(|| {
            let global = self.import(self.name_of(symbol));
            global.set_visibility(GlobalVisibility::Hidden);
            global
        });
        self.globals.declared.insert(symbol, global);
        self.address_of(global)
    }

    /// Data of another object. The type has no size, so LLVM assumes nothing about its extent.
    pub(super) fn import(&self, name: &str) -> GlobalValue<'c> {
        self.free_name(name);
        let global = self.llvm.add_global(self.word_type.array_type(0), None, name);
        global.set_alignment(self.word.bytes());
        global
    }

    /// Lets the other objects of the same program or library refer to `global` as `name`.
    pub(super) fn expose(&self, global: GlobalValue<'c>, name: &str) {
        if global.get_name().to_bytes() != name.as_bytes() {
            self.free_name(name);
            global.set_name(name);
        }
        global.set_linkage(Linkage::External);
        global.set_visibility(GlobalVisibility::Hidden);
    }

    fn name_of(&self, symbol: Symbol) -> &str {
        self.ledger.symbols[symbol].as_deref().expect("a module with a second unit is cut")
    }
}
