//! Module variables and arrays.

use super::Debug;
use crate::{
    Place,
    ir::{Linkage, display_name},
    lower::{Unit, data::Datum},
};
use inkwell::debug_info::{DIGlobalVariableExpression, DIType};

impl<'c> Unit<'c> {
    pub(super) fn describe_globals(&mut self, debug: &mut Debug<'c>) {
        for (&datum, &symbol) in &self.ledger.data.declared {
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
            let described = debug.global(display_name(name), ty, place);
            let kind = self.context.get_kind_id("dbg");
            let global =
                self.declaration(symbol).expect("a module with debug information is whole");
            global.set_metadata(described.as_metadata_value(self.context), kind);
        }
        // It has no storage: its type tells the pretty-printer about the classes.
        let directory = self.class_directory(debug);
        debug.global("mw_classes", directory, Place::UNKNOWN);
    }
}

impl<'c> Debug<'c> {
    fn global(&mut self, name: &str, ty: DIType<'c>, at: Place) -> DIGlobalVariableExpression<'c> {
        let ((file, line), builder) = (self.file_and_line(at), &self.builder);
        builder.create_global_variable_expression(
            self.root, name, "", file, line, ty, true, None, None, 0,
        )
    }
}
