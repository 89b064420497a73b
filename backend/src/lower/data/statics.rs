//! The objects that are emitted as data. Every target is little-endian.

use super::Datum;
use crate::{
    Builtin, ClassId, ConstId, Constant, FuncId, GenericId, Representation, Signature, SlotId,
    ir::display_name,
    low::{Contents, Linkage, Symbol, Word},
    lower::{Unit, code::routines::internal_name},
};
use milkwood_runtime::{
    abi::{REPEATED_SLOT, class_flags, signature_flags},
    model::{Layout, field, word},
};

type Words = Vec<Word>;

impl<'c> Unit<'c> {
    pub fn declare_object(&mut self, datum: Datum) -> Symbol {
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
        self.add_object(internal_name(name, role))
    }

    /// The name of the symbol that `datum` is, if it is one.
    pub fn symbol_name(&self, datum: Datum) -> Option<&'c str> {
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

    fn add_object(&mut self, name: String) -> Symbol {
        self.require_heap();
        self.add_words(name, Linkage::Private)
    }

    /// `fields` are the words between the header and the length.
    fn fill_object(
        &mut self,
        symbol: Symbol,
        class: ClassId,
        fields: &[Word],
        elements: Option<&Contents>,
    ) {
        let is_function = self.classes.hierarchy.is_subclass(class, Builtin::Function.into());
        let flags = word::STATIC | word::WATCHED | if is_function { word::CALLABLE } else { 0 };
        let header = self.word(self.word.header(self.classes.id(class), flags));
        let mut contents = Contents::of_words(&[&[header], fields].concat(), self.word);
        if let Some((elements, element)) = elements.zip(self.classes.shape(class).layout.repeated) {
            let length = elements.bytes.len() as u64 / u64::from(element.bytes(self.word));
            contents.push(self.integer(length as i64), self.word.bytes());
            let words = Layout::element_words(self.word, element, length);
            let end = contents.bytes.len() + (words * u64::from(self.word.bytes())) as usize;
            contents.append(elements);
            contents.bytes.resize(end, 0);
        }
        self.fill(symbol, contents);
        self.add_to_relocate(symbol);
    }

    pub fn define_object(&mut self, datum: Datum, symbol: Symbol) {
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
        self.fill_object(symbol, class, &fields, elements.as_ref());
    }

    /// The whole words that hold a constant in a fixed slot.
    fn slot_words(&mut self, constant: ConstId) -> Words {
        match self.module[constant] {
            Constant::F32(bits) => self.split(bits.into(), Representation::F32),
            Constant::F64(bits) => self.split(bits, Representation::F64),
            _ => vec![self.constant_bits(constant)],
        }
    }

    fn split(&self, bits: u64, float: Representation) -> Words {
        let words = 0..float.bytes(self.word).div_ceil(self.word.bytes());
        words.map(|index| self.word(bits >> (index * self.word.bits()))).collect()
    }

    fn plain_fields(&mut self, constant: ConstId) -> Words {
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

    fn signature_fields(&mut self, name: &str, signature: &Signature, method_flags: i64) -> Words {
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

    pub fn parameter_types(&mut self, signature: &Signature) -> Word {
        let ty = |parameter: &crate::Parameter| match parameter.declared {
            Some(declared) => self.constant_bits(declared),
            None => self.class_object(Builtin::Object.into()),
        };
        let types: Words = signature.required.iter().map(ty).collect();
        self.vector(&types)
    }

    /// A vector that alternates the methods of `generic` and their specialisers.
    pub fn method_vector(&mut self, generic: GenericId) -> Word {
        let module = self.module;
        let method = |&method: &FuncId| {
            [
                self.function_object(method),
                self.parameter_types(&module.functions[method].signature),
            ]
        };
        let methods: Words = module.generics[generic].methods.iter().flat_map(method).collect();
        self.vector(&methods)
    }

    fn generic_fields(&mut self, generic: GenericId) -> Words {
        let data = &self.module.generics[generic];
        self.require_dispatch();
        let fields = self.signature_fields(&data.name, &data.signature, 0);
        let signature = self.add_object(internal_name(&data.name, ".signature"));
        self.fill_object(signature, Builtin::Signature.into(), &fields, None);
        vec![
            self.resolve_entry(),
            self.word(0_u64),
            self.boolean(false),
            self.word(data.signature.required.len() as u64),
            self.word(field::surplus_mask(data.signature.takes_more())),
            fields[0],
            signature.into(),
            self.method_vector(generic),
            self.boolean(data.sealed),
        ]
    }

    fn class_fields(&mut self, class: ClassId) -> Words {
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

    fn string(&mut self, bytes: &[u8]) -> Word {
        self.sequence(Builtin::String, Contents::of_bytes(bytes))
    }

    pub fn vector_of(&mut self, constants: impl Iterator<Item = ConstId>) -> Word {
        let elements: Words = constants.map(|constant| self.constant_bits(constant)).collect();
        self.vector(&elements)
    }

    pub fn vector(&mut self, elements: &[Word]) -> Word {
        if elements.is_empty() {
            return self.empty_vector();
        }
        self.sequence(Builtin::Vector, Contents::of_words(elements, self.word))
    }

    /// Equal parts of the lowering's own objects are one, since nothing changes them.
    fn sequence(&mut self, class: Builtin, elements: Contents) -> Word {
        let key = (class, elements);
        if let Some(&known) = self.tables.sequences.get(&key) {
            return known.into();
        }
        let symbol = self.add_object(internal_name("", ".part"));
        self.fill_object(symbol, class.into(), &[], Some(&key.1));
        self.tables.sequences.insert(key, symbol);
        symbol.into()
    }
}

fn flags<const N: usize>(flags: [(bool, i64); N]) -> i64 {
    flags.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).sum()
}
