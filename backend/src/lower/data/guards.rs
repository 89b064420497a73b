//! The table from which the runtime keeps the guards of an open module.

use super::Datum;
use crate::{FuncId, low::Word, lower::Unit};
use milkwood_runtime::abi::guarded;

impl Unit<'_> {
    /// A row for each generic function with a guard that the code reads.
    pub(super) fn guarded_rows(&mut self) -> Vec<[Word; guarded::WORDS as usize]> {
        let (module, mut rows) = (self.module, Vec::new());
        for (&generic, guards) in module.open.iter().flat_map(|open| &open.guards) {
            let address = |method: &FuncId| {
                self.data.declared.get(&Datum::Variable(*guards.get(method)?)).copied()
            };
            let addresses: Vec<_> = module.generics[generic].methods.iter().map(address).collect();
            if addresses.iter().any(Option::is_some) {
                let mut row = [self.word(0_u64); guarded::WORDS as usize];
                let words = addresses.into_iter().map(|it| it.map_or(row[0], Word::from));
                let words: Vec<_> = words.collect();
                row[guarded::VARIABLES as usize] = self.word_table("guards", &words);
                row[guarded::GENERIC as usize] = self.datum(Datum::Generic(generic));
                row[guarded::METHODS as usize] = self.method_vector(generic);
                rows.push(row);
            }
        }
        rows
    }
}
