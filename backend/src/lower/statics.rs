//! The objects that are emitted as data. Every target is little-endian.

use super::{
    Unit,
    data::Datum,
    routines::{Routine, internal_name},
};
use crate::{
    Builtin, ClassId, ConstId, Constant, Elements, FuncId, GenericId, Representation, Signature,
    SlotId, ir::display_name,
};
use inkwell::{
    module::Linkage,
    types::{BasicType, StructType},
    values::{ArrayValue, GlobalValue, IntValue},
};
use milkwood_runtime::{
    abi::{REPEATED_SLOT, class_flags, signature_flags},
    model::{Layout, word},
};

type Words<'c> = Vec<IntValue<'c>>;

impl<'c> Unit<'c> {
    pub(super) fn declare_object(&mut self, datum: Datum) -> GlobalValue<'c> {
        let module = self.module;
        let (name, role) = match datum {
            Datum::Object(object) => {
                (module.objects[object].name.as_deref().unwrap_or(""), ".object")
            }
            _ if let Some(name) = self.symbol_name(datum) => (name, ".symbol"),
            Datum::Function(function) => (&*module.functions[function].name, ".closure"),
            Datum::Signature(function) => (&*module.functions[function].name, ".signature"),
            Datum::Generic(generic) => (&*module.generics[generic].name, ".generic"),
            Datum::Class(class) => (&*module.classes[class].name, ".class"),
            _ => ("", ".constant"),
        };
        let length =
            if let Datum::Object(it) = datum { module.objects[it].elements.len() } else { 0 };
        self.add_object(&internal_name(name, role), self.class_of(datum), length)
    }

    /// The name of the symbol that `datum` is, if it is one.
    pub(super) fn symbol_name(&self, datum: Datum) -> Option<&'c str> {
        match datum {
            Datum::Plain(constant) if let Constant::Symbol(name) = &self.module[constant] => {
                Some(name)
            }
            Datum::Cause(cause) => Some(cause.name()),
            _ => None,
        }
    }

    fn class_of(&self, datum: Datum) -> ClassId {
        let class = match datum {
            Datum::Plain(constant) => self.module.class_of(constant),
            Datum::Object(object) => Some(self.module.objects[object].class),
            Datum::Function(function) => self.module.functions[function].class,
            Datum::Cause(_) => Some(Builtin::Symbol.into()),
            Datum::Signature(_) => Some(Builtin::Signature.into()),
            Datum::Generic(_) => Some(Builtin::Generic.into()),
            Datum::Class(_) => Some(Builtin::Class.into()),
            _ => None,
        };
        class.expect("the datum is an object")
    }

    fn add_object(&mut self, name: &str, class: ClassId, length: usize) -> GlobalValue<'c> {
        self.require_heap();
        let ty = self.object_type(class, length);
        let global = self.add_internal(name, ty);
        global.set_linkage(Linkage::Private);
        global.set_alignment(self.word.bytes());
        global
    }

    /// The fixed words, the elements, and the zeros that fill the last word.
    fn object_type(&self, class: ClassId, length: usize) -> StructType<'c> {
        let Layout { fixed_words, repeated, .. } = self.classes.shape(class).layout;
        let mut parts = vec![self.word_type.array_type(fixed_words).into()];
        if let Some(element) = repeated {
            let words = Layout::element_words(self.word, element, length as u64);
            let used = length as u64 * u64::from(element.bytes(self.word));
            let padding = words * u64::from(self.word.bytes()) - used;
            parts.push(self.llvm_type(self.stored_type(element)).array_type(length as u32).into());
            parts.push(self.context.i8_type().array_type(padding as u32).into());
        }
        self.context.struct_type(&parts, true)
    }

    /// `fields` are the words between the header and the length.
    fn fill_object(
        &mut self,
        global: GlobalValue<'c>,
        class: ClassId,
        fields: &[IntValue<'c>],
        elements: Option<ArrayValue<'c>>,
    ) {
        let is_function = self.classes.hierarchy.is_subclass(class, Builtin::Function.into());
        let flags = word::STATIC | word::WATCHED | if is_function { word::CALLABLE } else { 0 };
        let mut words = vec![self.word(self.word.header(self.classes.id(class), flags))];
        words.extend(fields);
        words.extend(elements.map(|elements| self.integer(elements.get_type().len().into())));
        let mut parts = vec![self.word_type.const_array(&words).into()];
        if let Some(elements) = elements {
            let ty = global.get_value_type().into_struct_type();
            let padding = ty.get_field_type_at_index(2).expect("elements are padded");
            parts.extend([elements.into(), padding.const_zero()]);
        }
        global.set_initializer(&self.context.const_struct(&parts, true));
    }

    pub(super) fn define_object(&mut self, datum: Datum, global: GlobalValue<'c>) {
        let (class, mut elements) = (self.class_of(datum), None);
        let fields = match datum {
            Datum::Object(object) => {
                let (data, shape) = (&self.module.objects[object], self.classes.shape(class));
                elements = shape.layout.repeated.map(|it| self.elements(&data.elements, it));
                let entry = self.module.classes[class].calls.map(|it| self.entry_of(it));
                let slots = data.slots.iter().flat_map(|&slot| self.slot_words(slot));
                entry.into_iter().chain(slots).collect()
            }
            _ if let Some(name) = self.symbol_name(datum) => vec![self.string(name.as_bytes())],
            Datum::Plain(constant) => self.plain_fields(constant),
            Datum::Function(function) => {
                let mut fields = vec![self.entry_of(function)];
                let words = self.classes.shape(class).layout.fixed_words as usize;
                fields.resize(words - 1, self.boolean(false));
                fields
            }
            Datum::Signature(function) => {
                let data = &self.module.functions[function];
                let flags = flags([
                    (data.uses_next, signature_flags::NEXT_METHOD),
                    (data.is_sealed, signature_flags::SEALED),
                ]);
                self.signature_fields(&data.name, &data.signature, flags)
            }
            Datum::Generic(generic) => self.generic_fields(generic),
            Datum::Class(class) => self.class_fields(class),
            _ => unreachable!("the datum is an object"),
        };
        self.fill_object(global, class, &fields, elements);
    }

    /// The whole words that hold a constant in a fixed slot.
    fn slot_words(&mut self, constant: ConstId) -> Words<'c> {
        match self.module[constant] {
            Constant::F32(bits) => self.split(bits.into(), Representation::F32),
            Constant::F64(bits) => self.split(bits, Representation::F64),
            _ => vec![self.constant_bits(constant)],
        }
    }

    fn split(&self, bits: u64, float: Representation) -> Words<'c> {
        let words = 0..float.bytes(self.word).div_ceil(self.word.bytes());
        words.map(|index| self.word(bits >> (index * self.word.bits()))).collect()
    }

    fn plain_fields(&mut self, constant: ConstId) -> Words<'c> {
        let (least, greatest) = (self.word.min_integer(), self.word.max_integer());
        match &self.module[constant] {
            Constant::Single(bits) => self.split((*bits).into(), Representation::F32),
            Constant::Double(bits) => self.split(*bits, Representation::F64),
            Constant::Singleton(only) => vec![self.constant_bits(*only)],
            Constant::Subclass(class) => vec![self.class_object(*class)],
            Constant::Union(members) => vec![self.vector_of(members.iter().copied())],
            Constant::Exactly(classes) => {
                let visible =
                    classes.iter().map(|&class| self.classes.visible(class)).collect::<Vec<_>>();
                let members: Words =
                    visible.into_iter().map(|class| self.class_object(class)).collect();
                vec![self.vector(&members)]
            }
            Constant::IntegerRange(min, max) => {
                let bound = |bound: &Option<i64>| match *bound {
                    Some(bound) => self.integer(bound.clamp(least, greatest)),
                    None => self.boolean(false),
                };
                vec![bound(min), bound(max)]
            }
            other => unreachable!("{other:?} is no plain object"),
        }
    }

    fn signature_fields(
        &mut self,
        name: &str,
        signature: &Signature,
        method_flags: i64,
    ) -> Words<'c> {
        let keywords = signature.keywords.as_ref();
        let flags = flags([
            (signature.rest, signature_flags::REST),
            (keywords.is_some(), signature_flags::KEYS),
            (keywords.is_some_and(|keywords| keywords.allow_others), signature_flags::ALL_KEYS),
        ]);
        vec![
            self.string(display_name(name).as_bytes()),
            self.parameter_types(signature),
            self.vector_of(signature.keyword_symbols().iter().copied()),
            self.integer(flags | method_flags),
        ]
    }

    pub(super) fn parameter_types(&mut self, signature: &Signature) -> IntValue<'c> {
        let ty = |parameter: &crate::Parameter| match parameter.declared {
            Some(declared) => self.constant_bits(declared),
            None => self.class_object(Builtin::Object.into()),
        };
        let types: Words = signature.required.iter().map(ty).collect();
        self.vector(&types)
    }

    fn generic_fields(&mut self, generic: GenericId) -> Words<'c> {
        let module = self.module;
        let data = &module.generics[generic];
        self.require_dispatch();
        let method = |&method: &FuncId| {
            [
                self.function_object(method),
                self.parameter_types(&module.functions[method].signature),
            ]
        };
        let methods: Words = data.methods.iter().flat_map(method).collect();
        let fields = self.signature_fields(&data.name, &data.signature, 0);
        let signature =
            self.add_object(&internal_name(&data.name, ".signature"), Builtin::Signature.into(), 0);
        self.fill_object(signature, Builtin::Signature.into(), &fields, None);
        self.add_to_relocate(|unit| unit.new_symbol(signature));
        vec![
            self.routine_address(Routine::Resolve),
            self.word(0_u64),
            self.boolean(false),
            fields[0],
            self.address_of(signature),
            self.vector(&methods),
            self.boolean(data.sealed),
        ]
    }

    fn class_fields(&mut self, class: ClassId) -> Words<'c> {
        let module = self.module;
        let data = &module.classes[class];
        let superclasses: Words =
            data.superclasses.iter().map(|&it| self.class_object(it)).collect();
        let code = |&slot: &SlotId| {
            let slot = &module.slots[slot];
            slot.representation as u8 | if slot.repeated { REPEATED_SLOT } else { 0 }
        };
        let codes: Vec<_> = data.slots.iter().chain(&data.repeated).map(code).collect();
        let flags = [(data.is_abstract, class_flags::ABSTRACT), (data.sealed, class_flags::SEALED)];
        vec![
            self.integer(self.classes.id(class).into()),
            self.string(display_name(&data.name).as_bytes()),
            self.vector(&superclasses),
            self.string(&codes),
            self.integer(self::flags(flags)),
        ]
    }

    fn string(&mut self, bytes: &[u8]) -> IntValue<'c> {
        let elements = self.elements(&Elements::Bytes(bytes.into()), Representation::U8);
        self.sequence(Builtin::String, elements)
    }

    pub(super) fn vector_of(&mut self, constants: impl Iterator<Item = ConstId>) -> IntValue<'c> {
        let elements: Words = constants.map(|constant| self.constant_bits(constant)).collect();
        self.vector(&elements)
    }

    pub(super) fn vector(&mut self, elements: &[IntValue<'c>]) -> IntValue<'c> {
        if elements.is_empty() {
            return self.empty_vector();
        }
        self.sequence(Builtin::Vector, self.word_type.const_array(elements))
    }

    /// Equal parts of the lowering's own objects are one, since nothing changes them.
    fn sequence(&mut self, class: Builtin, elements: ArrayValue<'c>) -> IntValue<'c> {
        if let Some(&known) = self.tables.sequences.get(&elements) {
            return known;
        }
        let length = elements.get_type().len() as usize;
        let global = self.add_object(&internal_name("", ".part"), class.into(), length);
        self.fill_object(global, class.into(), &[], Some(elements));
        self.add_to_relocate(|unit| unit.new_symbol(global));
        let address = self.address_of(global);
        self.tables.sequences.insert(elements, address);
        address
    }
}

fn flags<const N: usize>(flags: [(bool, i64); N]) -> i64 {
    flags.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).sum()
}
