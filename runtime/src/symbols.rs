//! The symbol table. It stays empty until a program first looks a name up.

use crate::object::{Object, scatter};
use crate::views::{Symbol, Text, View};
use crate::{context::Context, errors::Outcome, model::Builtin, program::Program, sync::Locked};
use alloc::{vec, vec::Vec};

#[derive(Default)]
pub(crate) struct Symbols {
    /// Oldest first, starting with the module's.
    all: Vec<Symbol>,
    exact: Index<false>,
    folded: Index<true>,
}

/// An open hash table of the oldest symbol with each name. It catches up with new symbols when
/// it is asked, so a program that never folds case pays nothing for that.
#[derive(Default)]
struct Index<const FOLD: bool> {
    slots: Vec<Option<Symbol>>,
    seen: usize,
}

impl<const FOLD: bool> Index<FOLD> {
    fn find(&mut self, all: &[Symbol], name: &[u8]) -> Option<Symbol> {
        if self.slots.len() <= 2 * all.len() {
            *self = Self { slots: vec![None; (2 * all.len() + 64).next_power_of_two()], seen: 0 };
        }
        for &symbol in &all[self.seen..] {
            let slot = self.slot(symbol.name().bytes());
            slot.get_or_insert(symbol);
        }
        self.seen = all.len();
        *self.slot(name)
    }

    fn slot(&mut self, name: &[u8]) -> &mut Option<Symbol> {
        let hash = name.iter().fold(0_u64, |hash, byte| {
            let byte = if FOLD { byte.to_ascii_lowercase() } else { *byte };
            (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        let matches =
            |other: &[u8]| if FOLD { other.eq_ignore_ascii_case(name) } else { other == name };
        let mask = self.slots.len() - 1;
        let mut index = scatter(hash) & mask;
        while self.slots[index].is_some_and(|symbol| !matches(symbol.name().bytes())) {
            index = (index + 1) & mask;
        }
        &mut self.slots[index]
    }
}

impl Symbols {
    /// When case is folded, the oldest match wins.
    pub fn find(&mut self, name: &[u8], fold: bool) -> Option<Symbol> {
        let Self { all, exact, folded } = self;
        if fold { folded.find(all, name) } else { exact.find(all, name) }
    }
}

impl Program {
    pub fn symbol_table(&self) -> Locked<'_, Symbols> {
        let mut symbols = self.symbols.lock();
        if symbols.all.is_empty() {
            symbols.all.extend_from_slice(self.module.symbols());
        }
        symbols
    }

    /// The symbol of the same name as one that was emitted as data, or else that one.
    ///
    /// # Safety
    /// It was emitted as data, so it is never freed.
    pub unsafe fn intern_constant(&self, symbol: Symbol) -> Symbol {
        let mut table = self.symbol_table();
        table.find(symbol.name().bytes(), false).unwrap_or_else(|| *table.all.push_mut(symbol))
    }
}

impl Context {
    fn add_symbol(&mut self, table: &mut Symbols, symbol: Symbol) -> Symbol {
        self.heap().keep_for_ever(symbol.object());
        *table.all.push_mut(symbol)
    }

    pub fn intern(&mut self, string: Object, fold: bool) -> Outcome {
        let (name, mut table) =
            (self.expect::<Text>(string)?.bytes(), self.program().symbol_table());
        if let Some(symbol) = table.find(name, fold) {
            return Ok(symbol.object());
        }
        let name = self.string(name)?;
        // SAFETY: a symbol has only its name.
        let symbol = unsafe { Symbol::unchecked(self.record(Builtin::Symbol, &[name.word()])?) };
        Ok(self.add_symbol(&mut table, symbol).object())
    }

    pub fn resolve_symbol(&mut self, symbol: Symbol) -> Object {
        let mut table = self.program().symbol_table();
        let known = table.find(symbol.name().bytes(), true);
        known.unwrap_or_else(|| self.add_symbol(&mut table, symbol)).object()
    }

    pub fn all_symbols(&mut self) -> Outcome {
        let all = Vec::from_iter(self.program().symbol_table().all.iter().map(|it| it.object()));
        self.vector(&all)
    }
}
