//! Module variables and arrays.

use super::Debug;
use crate::{
    Place,
    ir::{Linkage, display_name},
    low::{
        Symbol,
        debug::{Global, Type},
    },
    lower::{Unit, data::Datum},
};

impl<'c> Unit<'c> {
    pub(super) fn describe_globals(&mut self, debug: &mut Debug<'c>) {
        for (&datum, &symbol) in &self.data.declared {
            let (name, ty, place) = match datum {
                _ if self.imports(datum) => continue,
                Datum::Variable(variable) => {
                    let data = &self.module.variables[variable];
                    (&data.name, debug.ty(data.ty.into()), data.place)
                }
                Datum::Array(array) if self.module.globals[array].linkage != Linkage::Extern => {
                    let data = &self.module.globals[array];
                    (&data.name, debug.array_type(data.element, data.length), data.place)
                }
                _ => continue,
            };
            debug.global(Some(symbol), display_name(name), ty, place);
        }
        // It has no storage: its type tells the pretty-printer about the classes.
        let directory = self.class_directory(debug);
        debug.global(None, "mw_classes", directory, Place::UNKNOWN);
    }
}

impl Debug<'_> {
    fn global(&mut self, symbol: Option<Symbol>, name: &str, ty: Type, at: Place) {
        let (file, line) = self.file_and_line(at);
        self.info.globals.push(Global { symbol, name: name.into(), ty, file, line });
    }
}
