//! The types of values, and the layouts of classes. `scripts/milkwood_gdb.py` knows these names.

use super::Debug;
use crate::{
    ClassId, Representation, WordSize,
    ir::display_name,
    lower::{Unit, classes::FIXED_IDS},
};
use inkwell::{
    AddressSpace,
    debug_info::{DIFlags, DIFlagsConstants, DIType},
};

const DW_ATE_FLOAT: u32 = 4;
const DW_ATE_SIGNED: u32 = 5;
const DW_ATE_UNSIGNED: u32 = 7;

/// A name, a type and the word at which it starts.
type Member<'a, 'c> = (&'a str, DIType<'c>, u32);

impl<'c> Debug<'c> {
    pub(super) fn scalar_type(&mut self, scalar: Representation, word: WordSize) -> DIType<'c> {
        use Representation::*;
        let (name, encoding) = match scalar {
            Object => ("bits", DW_ATE_UNSIGNED),
            Word => ("word", DW_ATE_SIGNED),
            F32 => ("f32", DW_ATE_FLOAT),
            F64 => ("f64", DW_ATE_FLOAT),
            I8 => ("i8", DW_ATE_SIGNED),
            I16 => ("i16", DW_ATE_SIGNED),
            I32 => ("i32", DW_ATE_SIGNED),
            U8 => ("u8", DW_ATE_UNSIGNED),
            U16 => ("u16", DW_ATE_UNSIGNED),
            U32 => ("u32", DW_ATE_UNSIGNED),
            Pointer => {
                let target = self.scalar_type(Word, word);
                return self.pointer_to(target, word);
            }
        };
        let bits = 8 * u64::from(scalar.bytes(word));
        let basic = self.builder.create_basic_type(name, bits, encoding, DIFlags::ZERO);
        let (basic, file) = (basic.expect("it has a name").as_type(), self.file(None));
        match scalar {
            Object => {
                self.builder.create_typedef(basic, "mw_object", file, 0, self.root, 0).as_type()
            }
            _ => basic,
        }
    }

    fn pointer_to(&self, target: DIType<'c>, word: WordSize) -> DIType<'c> {
        let space = AddressSpace::default();
        self.builder.create_pointer_type("", target, word.bits().into(), 0, space).as_type()
    }

    pub(super) fn array_type(&self, element: Representation, length: u64) -> DIType<'c> {
        let (element, indices) = (self.ty(element), 0..length as i64);
        let bits = length.saturating_mul(element.get_size_in_bits());
        self.builder.create_array_type(element, bits, 0, &[indices]).as_type()
    }

    fn structure(
        &mut self,
        name: &str,
        members: &[Member<'_, 'c>],
        words: u32,
        word: WordSize,
    ) -> DIType<'c> {
        let (file, scope, flags) = (self.file(None), self.root, DIFlags::ZERO);
        let bits = |words| u64::from(words) * u64::from(word.bits());
        let member = |&(name, ty, at): &Member<'_, 'c>| {
            self.builder
                .create_member_type(scope, name, file, 0, 0, 0, bits(at), flags, ty)
                .as_type()
        };
        let (members, size) = (members.iter().map(member).collect::<Vec<_>>(), bits(words));
        let builder = &self.builder;
        builder
            .create_struct_type(scope, name, file, 0, size, 0, flags, None, &members, 0, None, "")
            .as_type()
    }
}

impl<'c> Unit<'c> {
    /// A structure whose word `id` points to an instance of that class, if there can be one.
    pub(super) fn class_directory(&mut self, debug: &mut Debug<'c>) -> DIType<'c> {
        let mut ids = self.classes.instantiated.to_vec();
        // An open module learns its other ids only when it runs.
        ids.retain(|&id| id < FIXED_IDS || !self.module.is_open());
        let names: Vec<_> = ids.iter().map(|id| format!("id{id}")).collect();
        let mut members = Vec::new();
        for (&id, name) in ids.iter().zip(&names) {
            let instance = self.instance_type(debug, self.classes.by_id[id as usize]);
            members.push((name.as_str(), debug.pointer_to(instance, self.word), id));
        }
        debug.structure("mw_classes", &members, self.classes.count(), self.word)
    }

    fn instance_type(&mut self, debug: &mut Debug<'c>, class: ClassId) -> DIType<'c> {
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
