//! The one table of places that all the units of a running program share.

use crate::{
    FuncId, Place,
    lower::{Unit, data::records::place_row},
};
use milkwood_runtime::abi::place;
use rustc_hash::FxHashMap;
use std::sync::PoisonError;

type Row = [u32; place::FIELDS as usize];

/// It keeps only what it needs to give a place the same index again.
#[derive(Default)]
pub(crate) struct Places {
    indices: FxHashMap<Row, u32>,
    offsets: FxHashMap<Box<str>, u32>,
    name_bytes: u32,
    /// What the runtime has yet to be told of.
    pub new_rows: Vec<Row>,
    pub new_names: Vec<u8>,
}

impl Places {
    fn offset_of(&mut self, name: &str) -> u32 {
        if let Some(&known) = self.offsets.get(name) {
            return known;
        }
        let offset = self.name_bytes;
        self.new_names.extend(name.bytes().chain([0]));
        self.name_bytes += name.len() as u32 + 1;
        self.offsets.insert(name.into(), offset);
        offset
    }

    fn index_of(&mut self, row: Row) -> u32 {
        let next = self.indices.len() as u32 + 1;
        *self.indices.entry(row).or_insert_with(|| {
            self.new_rows.push(row);
            next
        })
    }
}

impl Unit<'_> {
    pub(in crate::lower) fn resident_place(&mut self, key: (Place, Option<FuncId>)) -> u32 {
        if let Some(&known) = self.site.as_ref().and_then(|site| site.places.get(&key)) {
            return known;
        }
        let caller =
            self.module.place_data(key.0).map_or(0, |it| self.place_index(it.caller, None));
        let site = self.site.as_mut().expect("the unit is resident");
        let mut places = site.placement.places.lock().unwrap_or_else(PoisonError::into_inner);
        let row = place_row(self.module, key, caller, |name| places.offset_of(name));
        *site.places.entry(key).or_insert(places.index_of(row))
    }
}
