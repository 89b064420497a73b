//! Cuts a module into units, which threads can compile at once.

use super::Generator;
use crate::low::{Definition, Module, Symbol};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// A module is cut if its functions have this many values.
const VALUES_TO_CUT: usize = crate::threshold(9_000);
/// It then gets about this many units, unless they would be larger than the next.
const USUAL_UNITS: usize = 6;
const MOST_UNIT_VALUES: usize = crate::threshold(12_000);

pub(crate) struct Partition {
    pub units: Vec<Unit>,
    /// The functions that Cranelift compiles.
    quick: EntitySet<Symbol>,
    /// A unique name for each internal symbol that another unit than its own refers to.
    shared: FxHashMap<Symbol, String>,
}

pub(crate) struct Unit {
    pub generator: Generator,
    /// What it defines, its functions first.
    pub symbols: Vec<Symbol>,
}

impl Partition {
    /// Cuts up `shares`, which have all the functions, if it may. The result does not depend on the
    /// number of threads.
    pub fn new(module: &Module, shares: Vec<Unit>, may_cut: bool) -> Self {
        let size = |&symbol: &Symbol| module.body(symbol).map_or(0, |body| body.values.len());
        let (mut units, mut quick) = (Vec::new(), EntitySet::new());
        for Unit { generator, symbols } in shares {
            let total: usize = symbols.iter().map(size).sum();
            let limit = match may_cut && total >= VALUES_TO_CUT {
                true => (total / USUAL_UNITS).min(MOST_UNIT_VALUES),
                false => usize::MAX,
            };
            let (mut unit, mut filled) = (Vec::new(), 0);
            for symbol in symbols {
                if filled >= limit {
                    units.push(Unit { generator, symbols: std::mem::take(&mut unit) });
                    filled = 0;
                }
                filled += size(&symbol);
                unit.push(symbol);
                quick.extend(generator.is_quick().then_some(symbol));
            }
            units.push(Unit { generator, symbols: unit });
        }
        let mut partition = Self { units, quick, shared: FxHashMap::default() };
        let shared = partition.place_data(module);
        partition.name(module, &shared);
        partition
    }

    /// Puts each datum in the unit that is nearest to it, and returns what several units name.
    fn place_data(&mut self, module: &Module) -> EntitySet<Symbol> {
        let is_exported = |&symbol: &Symbol| {
            let data = &module[symbol];
            !data.is_internal() && data.is_defined() && module.function(symbol).is_none()
        };
        self.units[0].symbols.extend(module.symbols.keys().filter(is_exported));
        let (mut homes, mut shared) = (SecondaryMap::<_, Option<usize>>::new(), EntitySet::new());
        let members = self.units.iter().enumerate();
        let mut placed: Vec<_> =
            members.flat_map(|(unit, all)| all.symbols.iter().map(move |&it| (it, unit))).collect();
        placed.iter().for_each(|&(symbol, unit)| homes[symbol] = Some(unit));
        let mut scanned = 0;
        while let Some(&(user, unit)) = placed.get(scanned) {
            scanned += 1;
            for symbol in module.references(user) {
                match homes[symbol] {
                    Some(home) if home != unit => _ = shared.insert(symbol),
                    None if module[symbol].is_defined() => {
                        homes[symbol] = Some(unit);
                        placed.push((symbol, unit));
                        self.units[unit].symbols.push(symbol);
                    }
                    _ => {}
                }
            }
        }
        shared
    }

    fn name(&mut self, module: &Module, shared: &EntitySet<Symbol>) {
        let external = module.symbols.values().filter(|data| !data.is_internal());
        let mut taken: FxHashSet<_> = external.map(|data| data.name.clone()).collect();
        for symbol in shared.iter().filter(|&symbol| module[symbol].is_internal()) {
            let mut name = module[symbol].name.clone();
            while !taken.insert(name.clone()) {
                name = format!("{name}.{}", symbol.as_u32());
            }
            self.shared.insert(symbol, name);
        }
    }

    pub fn is_cut(&self) -> bool {
        self.units.len() > 1
    }

    pub fn is_quick(&self, function: Symbol) -> bool {
        self.quick.contains(function)
    }

    pub fn shared_name(&self, symbol: Symbol) -> Option<&str> {
        self.shared.get(&symbol).map(String::as_str)
    }

    /// The name of each unit's table of call sites, if the module asks for them.
    pub fn call_site_tables(&self, module: &Module) -> Vec<String> {
        let mut all =
            self.units.iter().flat_map(|unit| &unit.symbols).map(|&symbol| &module[symbol]);
        let list = all.find(|data| matches!(data.definition, Definition::CallSites));
        let names =
            |list: &str| (0..self.units.len()).map(|unit| format!("{list}.{unit}")).collect();
        list.map(|list| names(&list.name)).unwrap_or_default()
    }

    /// The names that are global only so that the units can refer to each other.
    pub fn internal_names(&self, module: &Module) -> Vec<String> {
        self.shared.values().cloned().chain(self.call_site_tables(module)).collect()
    }
}
