//! Raw data: arrays, and constants as memory holds them.

use crate::{
    Elements, GlobalId, Representation, ir,
    low::{Contents, Data, Definition, Linkage, Symbol},
    lower::{Unit, code::routines::internal_name},
};

/// What C compilers may assume of an array, and what vector instructions like.
const ARRAY_ALIGNMENT: u32 = 16;

impl Unit<'_> {
    pub fn declare_array(&mut self, array: GlobalId) -> Symbol {
        let data = &self.module.globals[array];
        let own = Data { is_constant: !data.mutable, ..Data::new(ARRAY_ALIGNMENT) };
        let (name, linkage, definition) = match data.linkage {
            ir::Linkage::Internal => (internal_name(&data.name, ""), Linkage::Internal, own),
            ir::Linkage::Export => (data.name.to_string(), Linkage::Host, own),
            ir::Linkage::Extern => (data.name.to_string(), Linkage::Host, Data::new(1)),
        };
        self.low.add(name, linkage, Definition::Data(definition))
    }

    pub fn define_array(&mut self, array: GlobalId, symbol: Symbol) {
        let data = &self.module.globals[array];
        if data.linkage != ir::Linkage::Extern {
            let given = self.elements(&data.initial, data.element);
            let others = data.length.saturating_sub(data.initial.len() as u64);
            let zeros = others * u64::from(data.element.bytes(self.word));
            self.fill(symbol, Contents { zeros, ..given });
        }
    }

    pub fn elements(&mut self, elements: &Elements, element: Representation) -> Contents {
        if let Elements::Bytes(bytes) = elements {
            return Contents::of_bytes(&**bytes);
        }
        let mut contents = Contents::default();
        for &constant in elements.constants() {
            contents.push(self.constant_bits(constant), element.bytes(self.word));
        }
        contents
    }
}
