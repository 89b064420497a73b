//! The symbol table. It stays empty until a program first looks a name up.

use crate::object::{Object, scatter};
use crate::{context::Context, errors::Outcome, model::Builtin};
use alloc::{vec, vec::Vec};

#[derive(Default)]
pub(crate) struct Symbols {
    /// Oldest first, starting with the module's.
    all: Vec<Object>,
    exact: Index<false>,
    folded: Index<true>,
}

/// An open hash table of the oldest symbol with each name. It catches up with new symbols when
/// it is asked, so a program that never folds case pays nothing for that.
#[derive(Default)]
struct Index<const FOLD: bool> {
    slots: Vec<Object>,
    seen: usize,
}

fn name_of<'a>(symbol: Object) -> &'a [u8] {
    symbol.first().bytes()
}

impl<const FOLD: bool> Index<FOLD> {
    fn find(&mut self, all: &[Object], name: &[u8]) -> Option<Object> {
        if self.slots.len() <= 2 * all.len() {
            *self = Self {
                slots: vec![Object::FALSE; (2 * all.len() + 64).next_power_of_two()],
                seen: 0,
            };
        }
        for &symbol in &all[self.seen..] {
            let slot = self.slot(name_of(symbol));
            *slot = slot.present().unwrap_or(symbol);
        }
        self.seen = all.len();
        self.slot(name).present()
    }

    fn slot(&mut self, name: &[u8]) -> &mut Object {
        let hash = name.iter().fold(0_u64, |hash, byte| {
            let byte = if FOLD { byte.to_ascii_lowercase() } else { *byte };
            (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        let matches =
            |other: &[u8]| if FOLD { other.eq_ignore_ascii_case(name) } else { other == name };
        let mask = self.slots.len() - 1;
        let mut index = scatter(hash) & mask;
        while self.slots[index].present().is_some_and(|symbol| !matches(name_of(symbol))) {
            index = (index + 1) & mask;
        }
        &mut self.slots[index]
    }
}

impl Context {
    fn symbol_table(&mut self) -> &mut Symbols {
        if self.symbols.all.is_empty() {
            self.symbols.all.extend_from_slice(self.module.symbols());
        }
        &mut self.symbols
    }

    /// When case is folded, the oldest match wins.
    fn find_symbol(&mut self, name: &[u8], fold: bool) -> Option<Object> {
        let Symbols { all, exact, folded } = self.symbol_table();
        if fold { folded.find(all, name) } else { exact.find(all, name) }
    }

    fn add_symbol(&mut self, symbol: Object) -> Object {
        self.symbols.all.push(symbol);
        self.heap.keep_for_ever(symbol);
        symbol
    }

    pub fn intern(&mut self, string: Object, fold: bool) -> Outcome {
        let name = self.expect(string, Builtin::String)?.bytes();
        if let Some(symbol) = self.find_symbol(name, fold) {
            return Ok(symbol);
        }
        let name = self.string(name)?;
        let symbol = self.record(Builtin::Symbol, &[name])?;
        Ok(self.add_symbol(symbol))
    }

    /// The symbol of the same name as one that was emitted as data, or else that one.
    pub fn intern_constant(&mut self, symbol: Object) -> Object {
        let known = self.find_symbol(name_of(symbol), false);
        known.unwrap_or_else(|| *self.symbols.all.push_mut(symbol))
    }

    pub fn resolve_symbol(&mut self, symbol: Object) -> Object {
        self.find_symbol(name_of(symbol), true).unwrap_or_else(|| self.add_symbol(symbol))
    }

    pub fn all_symbols(&mut self) -> Outcome {
        let all = self.symbol_table().all.clone();
        self.vector(&all)
    }
}
