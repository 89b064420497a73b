//! Names the constants, variables and arrays.
//!
//! A datum is declared when something names it and filled later, so cycles and long chains need
//! no recursion.

mod arrays;
mod guards;
pub(super) mod records;
mod statics;

use crate::{
    Cause, ClassId, ConstId, Constant, FuncId, GenericId, GlobalId, ObjectId, Representation, Type,
    VarId, WordSize,
    low::{self, Contents, Definition, Linkage, Symbol, Word},
    lower::{
        Unit,
        code::routines::{Routine, internal_name},
    },
};
use indexmap::IndexMap;
use milkwood_runtime::model::word;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Datum {
    /// A symbol, a boxed float, a C string, or a type other than a class.
    Plain(ConstId),
    Object(ObjectId),
    /// The symbol for a cause, if it is no constant of the module.
    Cause(Cause),
    Function(FuncId),
    Signature(FuncId),
    Generic(GenericId),
    Class(ClassId),
    Variable(VarId),
    Array(GlobalId),
    /// What the module tells the runtime. It is filled last, and so is the next.
    Record,
    /// The class ids of an open module.
    Ids,
}

impl Datum {
    /// What holds a constant that needs memory.
    pub fn of(id: ConstId, constant: &Constant) -> Self {
        match *constant {
            Constant::Address(array) => Self::Array(array),
            Constant::Function(function) => Self::Function(function),
            Constant::Generic(generic) => Self::Generic(generic),
            Constant::Object(object) => Self::Object(object),
            Constant::Class(class) => Self::Class(class),
            _ => Self::Plain(id),
        }
    }
}

#[derive(Default)]
pub(super) struct Data {
    pub declared: IndexMap<Datum, Symbol, FxBuildHasher>,
    defined: usize,
}

impl<'c> Unit<'c> {
    /// The word of a constant, or the bits of a raw float.
    pub(super) fn constant_bits(&mut self, constant: ConstId) -> Word {
        let data = &self.module[constant];
        if let Some(bits) = data.bits(self.word) {
            return Word::Bits(bits);
        }
        match *data {
            Constant::Code(function) => self.c_function(function).into(),
            Constant::Undefined => self.word(word::UNBOUND),
            Constant::Double(bits) if let Some(tagged) = self.tagged_double(bits) => {
                self.word(tagged)
            }
            _ => self.datum(Datum::of(constant, data)),
        }
    }

    fn tagged_double(&self, bits: u64) -> Option<u64> {
        word::tag_double(bits).filter(|_| self.word == WordSize::Bits64)
    }

    /// Whether other objects can be equivalent to this one.
    pub(super) fn is_boxed_number(&self, constant: ConstId) -> bool {
        match self.module[constant] {
            Constant::Double(bits) => self.tagged_double(bits).is_none(),
            Constant::Single(_) => true,
            _ => false,
        }
    }

    pub(super) fn integer(&self, number: i64) -> Word {
        self.word((number as u64) << word::TAG_BITS | word::INTEGER_TAG)
    }

    pub(super) fn boolean(&self, truth: bool) -> Word {
        self.word(if truth { word::TRUE } else { word::FALSE })
    }

    pub(super) fn datum(&mut self, datum: Datum) -> Word {
        match datum {
            Datum::Object(object) if self.module.is_link(object) => self.link(object),
            _ => self.placed(datum).unwrap_or_else(|| self.global(datum).into()),
        }
    }

    pub(super) fn class_object(&mut self, class: ClassId) -> Word {
        self.datum(Datum::Class(class))
    }

    pub(super) fn function_object(&mut self, function: FuncId) -> Word {
        self.datum(Datum::Function(function))
    }

    pub(super) fn empty_vector(&mut self) -> Word {
        self.constant_bits(ConstId::EMPTY_VECTOR)
    }

    /// What the closures of `function` hold. The runtime can then ask for its signature.
    pub(super) fn entry_of(&mut self, function: FuncId) -> Word {
        if let Some(entry) = self.placed_entry(function).or_else(|| self.imported_entry(function)) {
            return entry;
        }
        self.global(Datum::Signature(function));
        self.routine_address(Routine::Entry(function))
    }

    pub(super) fn variable(&mut self, variable: VarId) -> Word {
        self.datum(Datum::Variable(variable))
    }

    pub(super) fn array(&mut self, array: GlobalId) -> Symbol {
        self.global(Datum::Array(array))
    }

    pub(super) fn global(&mut self, datum: Datum) -> Symbol {
        if let Some(&known) = self.data.declared.get(&datum) {
            return known;
        }
        let symbol = self.import_datum(datum).unwrap_or_else(|| self.declare_datum(datum));
        self.data.declared.insert(datum, symbol);
        symbol
    }

    fn declare_datum(&mut self, datum: Datum) -> Symbol {
        let symbol = match datum {
            Datum::Variable(variable) => {
                let data = &self.module.variables[variable];
                let alignment = Representation::from(data.ty).bytes(self.word);
                let (name, data) = (internal_name(&data.name, ""), low::Data::new(alignment));
                self.low.add(name, Linkage::Internal, Definition::Data(data))
            }
            Datum::Array(array) => self.declare_array(array),
            Datum::Plain(constant) if let Constant::CString(_) = &self.module[constant] => {
                self.add_constant("text", low::Data { is_mergeable: true, ..low::Data::new(1) })
            }
            Datum::Record => self.add_words("mw..module".into(), Linkage::Internal),
            Datum::Ids => self.add_words("mw..ids".into(), Linkage::Internal),
            _ => self.declare_object(datum),
        };
        self.publish_datum(datum, symbol);
        symbol
    }

    /// Writable data that is aligned to a word.
    pub(super) fn add_words(&mut self, name: String, linkage: Linkage) -> Symbol {
        self.low.add(name, linkage, Definition::Data(low::Data::new(self.word.bytes())))
    }

    /// Read-only data of the lowering's own.
    pub(super) fn add_table(&mut self, name: &str, contents: Contents) -> Symbol {
        let data = low::Data { contents: Some(contents), ..low::Data::new(self.word.bytes()) };
        self.add_constant(name, data)
    }

    fn add_constant(&mut self, name: &str, data: low::Data) -> Symbol {
        let data = Definition::Data(low::Data { is_constant: true, ..data });
        self.low.add(internal_name("", &format!(".{name}")), Linkage::Private, data)
    }

    pub(super) fn fill(&mut self, symbol: Symbol, contents: Contents) {
        let Definition::Data(data) = &mut self.low[symbol].definition else {
            unreachable!("the symbol is data")
        };
        data.contents = Some(contents);
    }

    pub(super) fn fill_words(&mut self, symbol: Symbol, words: &[Word]) {
        self.fill(symbol, Contents::of_words(words, self.word));
    }

    /// Returns whether there was one.
    pub(super) fn define_next_datum(&mut self) -> bool {
        let Data { declared, defined } = &mut self.data;
        let Some((&datum, &symbol)) = declared.get_index(*defined) else { return false };
        *defined += 1;
        match datum {
            _ if self.imports(datum) => {}
            Datum::Variable(variable) => {
                let (data, mut contents) = (&self.module.variables[variable], Contents::default());
                let bytes = Representation::from(data.ty).bytes(self.word);
                contents.push(self.constant_bits(data.initial), bytes);
                if data.is_per_thread {
                    contents.push(Word::ZERO, bytes);
                    self.add_thread_variable(symbol);
                }
                self.fill(symbol, contents);
                if data.ty == Type::Object {
                    self.add_root(symbol);
                }
            }
            Datum::Array(array) => self.define_array(array, symbol),
            Datum::Plain(constant) if let Constant::CString(bytes) = &self.module[constant] => {
                self.fill(symbol, Contents::of_bytes([bytes, &[0][..]].concat()));
            }
            Datum::Record | Datum::Ids => {}
            _ => self.define_object(datum, symbol),
        }
        true
    }
}
