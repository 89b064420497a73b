//! The types of values, and the layouts of classes. `scripts/milkwood_gdb.py` knows these names.

use super::Debug;
use crate::{
    ClassId, Representation, WordSize,
    ir::display_name,
    low::debug::{Encoding, Type, TypeData},
    lower::{Unit, objects::classes::FIXED_IDS},
};

/// A name, a type and the word at which it starts.
type Member<'a> = (&'a str, Type, u32);

impl Debug<'_> {
    pub(super) fn scalar_type(&mut self, scalar: Representation, word: WordSize) -> Type {
        use {Encoding::*, Representation::*};
        let (name, encoding) = match scalar {
            Object => ("bits", Unsigned),
            Word => ("word", Signed),
            F32 => ("f32", Float),
            F64 => ("f64", Float),
            I8 => ("i8", Signed),
            I16 => ("i16", Signed),
            I32 => ("i32", Signed),
            U8 => ("u8", Unsigned),
            U16 => ("u16", Unsigned),
            U32 => ("u32", Unsigned),
            Pointer => {
                let target = self.scalar_type(Word, word);
                return self.pointer_to(target);
            }
        };
        let bits = 8 * u64::from(scalar.bytes(word));
        let number = self.info.types.push(TypeData::Number { name, bits, encoding });
        match scalar {
            Object => self.info.types.push(TypeData::Alias { name: "mw_object", of: number }),
            _ => number,
        }
    }

    fn pointer_to(&mut self, target: Type) -> Type {
        self.info.types.push(TypeData::Pointer(target))
    }

    pub(super) fn array_type(&mut self, element: Representation, length: u64) -> Type {
        self.info.types.push(TypeData::Array { element: self.ty(element), length })
    }

    fn structure(&mut self, name: &str, members: &[Member], words: u32, word: WordSize) -> Type {
        let bits = |words| u64::from(words) * u64::from(word.bits());
        let members = members.iter().map(|&(name, ty, at)| (name.into(), ty, bits(at))).collect();
        self.info.types.push(TypeData::Struct { name: name.into(), bits: bits(words), members })
    }
}

impl<'c> Unit<'c> {
    /// A structure whose word `id` points to an instance of that class, if there can be one.
    pub(super) fn class_directory(&mut self, debug: &mut Debug<'c>) -> Type {
        let mut ids = self.classes.instantiated.to_vec();
        // An open module learns its other ids only when it runs.
        ids.retain(|&id| id < FIXED_IDS || self.module.open.is_none());
        let names: Vec<_> = ids.iter().map(|id| format!("id{id}")).collect();
        let mut members = Vec::new();
        for (&id, name) in ids.iter().zip(&names) {
            let instance = self.instance_type(debug, self.classes.with_id(id));
            members.push((name.as_str(), debug.pointer_to(instance), id));
        }
        let count = self.classes.count().max(ids.last().map_or(0, |id| id + 1));
        debug.structure("mw_classes", &members, count, self.word)
    }

    fn instance_type(&mut self, debug: &mut Debug<'c>, class: ClassId) -> Type {
        let (module, shape) = (self.module, self.classes.shape(class));
        let (data, layout) = (&module.classes[class], &shape.layout);
        let name = data.calls.map_or(&data.name, |function| &module.functions[function].name);
        let builtin = class.builtin().map_or(&[][..], |builtin| builtin.fields());
        let fields = builtin.iter().map(|field| (field.name, field.representation));
        // Slots are named module-wide, so most begin with the name of their owner.
        let slots = shape.fixed_slots.iter().map(|&slot| {
            let slot = &module.slots[slot];
            let own_part = slot.name.rsplit('.').next().unwrap_or_default();
            (display_name(own_part), slot.representation)
        });
        let fixed = fields.chain(slots).zip(&layout.slot_words);
        let mut members: Vec<_> = fixed.map(|((name, ty), &at)| (name, debug.ty(ty), at)).collect();
        if let Some(element) = layout.repeated {
            members.push(("size", debug.ty(Representation::Object), layout.fixed_words - 1));
            members.push(("elements", debug.array_type(element, 0), layout.fixed_words));
        }
        debug.structure(display_name(name), &members, layout.fixed_words, self.word)
    }
}
